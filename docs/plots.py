"""Replace a shipped study's plots in the manual with a sweep's: python docs/plots.py DIR..."""

import json
import shutil
import sys
from pathlib import Path

PAGES = Path(__file__).parent / "studies"


def refresh(out: Path) -> None:
    sweep = json.loads((out / "sweep.json").read_text())
    if any(row["status"] != "ok" for row in sweep["rows"]):
        sys.exit(f"{out}: some points failed, so its plots are incomplete")
    folder = PAGES / sweep["study"]
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.svg"):
        old.unlink()
    for plot in sorted(out.glob("plots/*.svg")):
        print(shutil.copy(plot, folder), "(quick size)" if sweep["quick"] else "(full size)")


if __name__ == "__main__":
    for name in sys.argv[1:] or sys.exit(__doc__):
        refresh(Path(name))
