"""The calls of nvcc that compile and link a program, and their cache."""

import hashlib
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ...spec.errors import InputError, ToolError
from ..native.cache import cached_build
from ..native.programs import banner, run_tool
from ._flags import Flags
from ._nvcc import include_folder, require_nvcc

_WRAPPERS = include_folder() / "wrappers"
_FALLBACKS = include_folder() / "fallbacks"
_DEVICE_SYNCHRONIZE = include_folder() / "restored" / "device_synchronize.h"
RUNTIME = Path(__file__).with_name("runtime")

_NVCC_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN")
_MESSAGE_LINES = 40
_STATISTICS = re.compile(r"\w+ info |\s+\d+ bytes stack frame")
_TEXTURE_REFERENCE = re.compile(rb"(?m)^[ \t]*(?:static |extern )?texture *<")
_CUDA_FUNCTION = re.compile(
    r"(cuda[A-Z]|cu[A-Z]|cu(blas|fft|rand|sparse|solver|dnn)[A-Z]|nv(rtc|tx|ml)[A-Z]|nccl)\w*"
)
_NEEDS_RELOCATION = re.compile(r"requires separate compilation mode|Unresolved extern function")
_NEEDS_SYNCHRONIZE = re.compile(r'calling a __host__ function\("cudaDeviceSynchronize')


class NeedsRelocationError(Exception):
    """A source launches from the device, or calls a device function of another."""


class Builder:
    def __init__(self, flags: Flags, folder: Path) -> None:
        nvcc = require_nvcc()
        self._flags, self._folder, self._nvcc = flags, folder, nvcc.command
        self._scratch = {"TMPDIR": str(folder)}
        self._headers = [
            # nvcc would keep a plain -D from its last step.
            f"-Xcompiler=-DGRIDLOOM_CUDA_MAJOR={nvcc.version.partition('.')[0]}",
            f"-I{_WRAPPERS}",
            f"--pre-include={_WRAPPERS / 'gridloom_before.h'}",
        ]
        self._tools = [str(nvcc.path), nvcc.version, banner("gcc", "--version")]
        self._tools += [os.environ.get(name, "") for name in _NVCC_VARIABLES]
        self._tools += [header.read_text() for header in sorted(_WRAPPERS.rglob("*.h"))]

    def runtime(self) -> Path:
        """The stand-in's objects. Its types are the toolkit's, so each nvcc has its own."""
        flags = [*self._headers, "-w", "-c", "-std=c++17", "-O1"]
        files = sorted([*RUNTIME.glob("*.cpp"), *RUNTIME.glob("*.h")])

        def compile_into(products: Path) -> None:
            sources = [str(file) for file in files if file.suffix == ".cpp"]
            command = [*self._nvcc, *flags, *sources]
            run_tool(command, cwd=products, env=self._scratch)

        key: list[str | bytes] = [*self._tools, *flags, *(file.read_bytes() for file in files)]
        return cached_build("cuda-runtime", key, compile_into)

    def compile(self, source: Path, *restored: Path) -> Path:
        """A folder with a source's object, and its PTX if it has any."""
        flags = self._flags_for(source, restored)
        rule, files = self.files_of(source, *restored)
        contents = [file.read_bytes() for file in files]
        if any(b"texture" in text and _TEXTURE_REFERENCE.search(text) for text in contents):
            flags.append(f"--pre-include={_WRAPPERS / 'gridloom_textures.h'}")

        def compile_into(products: Path) -> None:
            kept = products / "kept"
            kept.mkdir()
            outputs = ["-c", "-Xptxas=-v", "--keep", f"--keep-dir={kept}", "-o", str(kept / "o")]
            succeeded, report = self._try([*flags, *outputs])
            if succeeded:
                (kept / "o").rename(products / "unit.o")
                for ptx, fatbin in zip(kept.glob("*.ptx"), kept.glob("*.fatbin"), strict=True):
                    ptx.rename(products / "unit.ptx")
                    digest = hashlib.sha256(fatbin.read_bytes()).digest()
                    (products / "fatbin.sha256").write_bytes(digest)
            elif not (needs_relocation(report) or needs_synchronize(report)):
                raise _failure(f"{source} does not compile", report)
            # A failure that has a remedy is cached too, or each build would repeat it.
            (products / "report.txt").write_text(report)
            for file in list(kept.iterdir()):
                file.unlink()

        def needs_relocation(report: str) -> bool:
            return not self._flags.relocatable and bool(_NEEDS_RELOCATION.search(report))

        def needs_synchronize(report: str) -> bool:
            return not restored and bool(_NEEDS_SYNCHRONIZE.search(report))

        key: list[str | bytes] = [*self._tools, *flags, rule, *contents]
        product = cached_build("cuda-objects", key, compile_into)
        if (product / "unit.o").exists():
            return product
        if needs_relocation((product / "report.txt").read_text()):
            raise NeedsRelocationError
        return self.compile(source, _DEVICE_SYNCHRONIZE)

    def files_of(self, source: Path, *restored: Path) -> tuple[str, list[Path]]:
        """nvcc's rule for make, and the files in it.

        Asked anew each time, because a new header can hide the one that was found before.
        """
        rule = self._run([*self._flags_for(source, restored), "-M"], f"{source} does not compile")
        words = re.findall(r"(?:\\.|[^\s\\])+", rule.replace("\\\n", " ").partition(" : ")[2])
        files = [source, *(Path(re.sub(r"\\(.)", r"\1", word)) for word in words)]
        return rule, [file for file in files if file.is_file()]

    def _flags_for(self, source: Path, restored: Sequence[Path]) -> list[str]:
        # Old C defines variables in headers, and old C++ is loose with pointers.
        leniency = "-fcommon,-fpermissive"
        flags = [*self._headers, "-w", "-lineinfo", f"-Xcompiler=-g1,{leniency}"]
        flags += [*self._flags.common, *self._flags.language]
        flags += [f"-I{include_folder()}", "-isystem", str(_FALLBACKS)]
        flags += [f"--pre-include={header}" for header in restored]
        return [*flags, os.path.join(".", source) if str(source).startswith("-") else str(source)]

    def link(self, objects: Sequence[Path], runtime: Sequence[Path]) -> str:
        """Returns the device linker's report, if there is relocatable code."""
        inputs = [str(file) for file in (*objects, *runtime, self._stubs(objects))]
        flags, failure, report = ["-w", *self._flags.common], "the program does not link", ""
        if self._flags.relocatable:
            # nvcc looks for the device runtime in lib64, which NVIDIA's wheels call lib.
            flags.append(f"-L{Path(self._nvcc[0]).parent.parent / 'lib'}")
            inputs.append(str(self._folder / "device.o"))
            device_link = ["-dlink", "-Xnvlink=-v", *map(str, objects), "-o", inputs[-1]]
            report = self._run([*device_link, *flags], failure)
        # Fixed addresses, which addr2line can look up as they are.
        flags += ["-cudart=none", "-nodlink", "-Xcompiler=-no-pie,-pthread", "-ldl"]
        flags.append("-lcudadevrt" if self._flags.relocatable else "-cudadevrt=none")
        self._run([*inputs, *flags, "-o", str(self._folder / "program")], failure)
        return report

    def _stubs(self, objects: Sequence[Path]) -> Path:
        """A body for each function of CUDA and its libraries that some objects refer to.

        They are weak, so they stay only where neither the runtime nor the program has its own.
        """
        names = run_tool(["nm", "--undefined-only", *objects]).split()
        lines = ["int gridloom_unsupported(const char*);"] + [
            f'__attribute__((weak)) int {name}() {{ return gridloom_unsupported("{name}"); }}'
            for name in sorted(set(filter(_CUDA_FUNCTION.fullmatch, names)))
        ]
        (self._folder / "stubs.c").write_text("\n".join(lines))
        run_tool([*self._nvcc, "-c", "stubs.c"], cwd=self._folder, env=self._scratch)
        return self._folder / "stubs.o"

    def _run(self, arguments: Sequence[str], failure: str) -> str:
        succeeded, output = self._try(arguments)
        if not succeeded:
            raise _failure(failure, output)
        return output

    def _try(self, arguments: Sequence[str]) -> tuple[bool, str]:
        try:
            done = subprocess.run(
                [*self._nvcc, *arguments],
                env=os.environ | self._scratch,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
            )
        except (OSError, ValueError) as error:
            raise ToolError(f"cannot run nvcc: {error}") from error
        return not done.returncode, done.stdout


def _failure(what: str, output: str) -> InputError:
    """Unlike `run_tool`, it reports the start of the output, where the first error is."""
    lines = [line for line in output.splitlines() if not _STATISTICS.match(line)]
    more = ["..."] * (len(lines) > _MESSAGE_LINES)
    return InputError("\n".join([f"{what}:", *lines[:_MESSAGE_LINES], *more]).rstrip())
