"""A report in a real browser."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

needs_chromium = pytest.mark.skipif(
    not shutil.which("chromium"), reason="needs Chromium on the PATH"
)


def canvases_drawn(page: Path) -> int:
    """How many timelines the page's script drew. It must throw nothing."""
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--disable-sync", "--enable-logging=stderr"]
    flags += [f"--user-data-dir={page.parent / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["chromium", *flags, "--dump-dom", page.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Uncaught" not in done.stderr
    return len(re.findall(r'<canvas [^>]*width="\d+"', done.stdout))
