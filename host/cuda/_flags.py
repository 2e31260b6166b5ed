"""From the flags in a program's makefile to those that build it against the stand-in."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...spec.errors import InputError, InputWarning
from ._nvcc import H100_ARCHITECTURE, OLDEST_ARCHITECTURE

_ARCHITECTURE = {"-arch", "--gpu-architecture", "-code", "--gpu-code"}
_ARCHITECTURE |= {"-gencode", "--generate-code"}
_LIBRARY = {"-l", "--library"}
_LANGUAGE = {"-x", "--x"}
_RELOCATABLE = {"-rdc", "--relocatable-device-code"}
# Where the products go, and which runtime they use, is the build's own business.
_REPLACED = {"-o", "--output-file", "-odir", "--output-directory", "-keep-dir", "--keep-dir"}
_REPLACED |= {"-cudart", "--cudart"}
_REPLACED_SWITCHES = {"-c", "--compile", "-keep", "--keep", "-save-temps", "--save-temps"}
_REPLACED_SWITCHES |= {"-link", "--link", "-objtemp", "--objdir-as-tempdir", "-dlto"}
_REPLACED_SWITCHES |= {"--dlink-time-opt", "-MD", "-MMD", "-MP"}
# What follows one of these is not nvcc's to read, whatever it looks like.
_PTXAS = {"-Xptxas", "--ptxas-options"}
_FORWARDED = {"-Xcompiler", "--compiler-options", "-Xlinker", "--linker-options"}
_FORWARDED |= _PTXAS | {"-Xnvlink", "--nvlink-options"}
_FMAD = {"-fmad", "--fmad"}
_OPTIMIZED_DEBUG = {"-dopt", "--dopt"}
_VALUED = _ARCHITECTURE | _LIBRARY | _LANGUAGE | _RELOCATABLE | _REPLACED | _FORWARDED
_VALUED |= _FMAD | _OPTIMIZED_DEBUG
_PTXAS_DOES_NOT_FUSE = re.compile(
    r"(?<![^ ,])--?(fmad[=, ]+false|(O|opt-level)[=, ]*0|g|device-debug)(?![^ ,])"
)
_NO_PROGRAM = re.compile(
    r"--?(ptx|cubin|fatbin|cuda|lib|shared|run|dryrun|dlink|device-link|E|preprocess|MM?|optf|"
    r"options-file|version|V|help|h)"
)
# The stand-in replaces the runtime, and names a call of the others when it is made.
_CUDA_LIBRARY = re.compile(
    r"(cuda|cudart|cudadevrt|cu(blas|blasLt|fft|rand|sparse|solver|dnn|til\w*)|nvrtc|nvToolsExt|"
    r"nvidia-ml|nccl)(_static)?"
)


@dataclass(frozen=True)
class Flags:
    common: tuple[str, ...]
    language: tuple[str, ...]
    """`-x cu`, which would have the linker's inputs compiled."""
    relocatable: bool
    fused: bool
    """Whether ptxas fuses products into sums."""

    def made_relocatable(self) -> "Flags":
        return replace(self, common=(*self.common, "-rdc=true"), relocatable=True)


def sort_flags(words: Sequence[str]) -> Flags:
    common: list[str] = []
    language: tuple[str, ...] = ()
    architectures: set[str] = set()
    relocatable = False
    for name, value, written in _options(words):
        if name in _ARCHITECTURE:
            architectures.update(re.findall(r"(?:sm|compute)_(\d+a?)", value))
            architectures.update(
                [str(H100_ARCHITECTURE)] * (value in ("native", "all", "all-major"))
            )
        elif name in _RELOCATABLE or name in ("-dc", "--device-c"):
            relocatable = value != "false"
        elif name in _LANGUAGE:
            language = ("-x", value)
        elif _NO_PROGRAM.fullmatch(name):
            raise InputError(f"the flag {name} cannot be used: it does not help build a program")
        elif name in _LIBRARY:
            common += [f"-l{one}" for one in value.split(",") if not _CUDA_LIBRARY.fullmatch(one)]
        elif name not in _REPLACED | _REPLACED_SWITCHES:
            common += written
    common += [f"-arch=sm_{_choose(architectures)}", *["-rdc=true"] * relocatable]
    return Flags(tuple(common), language, relocatable, _fuses(words))


def _fuses(words: Sequence[str]) -> bool:
    options = [(name, value) for name, value, _ in _options(words)]
    names = {name for name, _ in options}
    if names & {"-G", "--device-debug"} and not names & _OPTIMIZED_DEBUG:
        return False
    for_ptxas = [f"{name}={value}" for name, value in options if name in _FMAD]
    for_ptxas += [value for name, value in options if name in _PTXAS]
    return not _PTXAS_DOES_NOT_FUSE.search(" ".join(for_ptxas))


def _options(words: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each option's name and value, and the words that it was written in."""
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name in _VALUED and not equals:
            if (following := next(rest, None)) is None:
                raise InputError(f"the flag {name} needs a value")
            yield name, following, [word, following]
        elif word.startswith("-l") and _CUDA_LIBRARY.fullmatch(word[2:].partition(",")[0]):
            yield "-l", word[2:], [word]
        else:
            yield name, value, [word]


def _choose(architectures: set[str]) -> str:
    """The newest that both nvcc and an H100 take. A kernel is interpreted in one form only."""
    usable = [
        one
        for one in architectures
        if OLDEST_ARCHITECTURE <= int(one.rstrip("a")) <= H100_ARCHITECTURE
    ]
    if architectures and not usable:
        named = ", ".join(f"sm_{one}" for one in sorted(architectures))
        warnings.warn(
            InputWarning(
                f"building for sm_{OLDEST_ARCHITECTURE} instead of {named}: the architectures "
                f"are sm_{OLDEST_ARCHITECTURE} to sm_{H100_ARCHITECTURE}"
            ),
            stacklevel=1,
        )
    return max(usable, default=str(OLDEST_ARCHITECTURE))
