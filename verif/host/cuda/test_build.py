import subprocess
import sys

import pytest

from gridloom.host.cuda import (
    ProgramOptions,
    capture,
    find_nvcc,
    include_folder,
    require_nvcc,
    source_files,
)
from gridloom.host.cuda._flags import sort_flags
from gridloom.host.cuda.operations import Launch, Load
from gridloom.spec.errors import InputError, InputWarning, ToolError


def test_an_old_program_in_several_files_builds_with_its_makefiles_flags(programs):
    folder = programs / "old"
    before = sorted(folder.rglob("*"))
    flags = f"-rdc=true -G -arch sm_20 --default-stream per-thread -DOFFSET=3 -lm -lcuda -I{folder}"
    sources = [folder / name for name in ("main.cu", "other.cu", "plain.c")]
    with pytest.warns(InputWarning, match="sm_75 instead of sm_20"):
        run = capture(sources, ProgramOptions(flags=(flags + "/include").split()))
    assert run.stdout == b"1980000 1 32\none two 10 12 10 5321 1\n"
    assert sorted(folder.rglob("*")) == before
    (load,) = [operation for operation in run.operations if isinstance(operation, Load)]
    (launch,) = [operation for operation in run.operations if isinstance(operation, Launch)]
    assert launch.stream != 0 and load.registers[launch.kernel] > 8
    assert str(folder) not in load.text and not load.fused


def test_kernels_of_one_name_in_two_files_stay_apart(tmp_path):
    kernel = '#include <cstdio>\nstatic __global__ void say() {{ printf("{}"); }}\n'
    main = "void other(); int main() { other(); say<<<1, 1>>>(); cudaDeviceSynchronize(); }"
    (tmp_path / "a b.cu").write_text(kernel.format("first") + main)
    (tmp_path / "c.cu").write_text(kernel.format("second") + "void other() { say<<<1, 1>>>(); }")
    assert capture([tmp_path / "a b.cu", tmp_path / "c.cu"]).stdout == b"secondfirst"


def test_the_cache_notices_a_changed_header_and_one_that_hides_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "far away").mkdir()
    source = '#include <stdio.h>\n#include "word.h"\nint main() { puts(WORD); return 0; }'
    (tmp_path / "main.c").write_text(source)
    for header, word in (("far away/word.h", "a"), ("far away/word.h", "b"), ("word.h", "c")):
        (tmp_path / header).write_text(f'#define WORD "{word}"')
        run = capture("main.c", ProgramOptions(flags=["-I", "far away"]))
        assert run.stdout.decode() == f"{word}\n"


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("a.cu", "\nint main() { return oops; }", r'(?s)does not compile.*a.cu\(2\).*"oops"'),
        ("a.c", "#include <absent.h>", r"a.c:1.*absent.h"),
        ("a.c", "int absent(); int main() { return absent(); }", "(?s)does not link.*absent"),
        ("a.txt", "", "files end in .cu"),
    ],
)
def test_a_build_error_has_the_compilers_words(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        capture(tmp_path / name)


@pytest.mark.parametrize(
    "given, kept",
    [
        ("-O3 -c -o a.o -cudart static -lcublas -lm -l cuda", "-O3 -lm -arch=sm_75"),
        ("-gencode arch=compute_35,code=sm_35 -gencode=arch=compute_86,code=sm_86", "-arch=sm_86"),
        ("-arch=native -Xcompiler -c -link", "-Xcompiler -c -arch=sm_90"),
        ("-dc -lineinfo -x cu", "-lineinfo -arch=sm_75 -rdc=true"),
    ],
)
def test_flags_are_sorted(given, kept):
    assert sort_flags(given.split()).common == tuple(kept.split())


def test_products_are_fused_under_the_flags_with_which_a_gpu_fuses_them():
    fused = ["", "-O0", "-G -dopt on", "-Xptxas -O1", "--use_fast_math", "-g", "-fmad true"]
    apart = ["-G", "-fmad=false", "--fmad false", "-Xptxas -O0", "-Xptxas -g"]
    apart += ["-Xptxas --fmad=false", "--ptxas-options=-v,--opt-level=0"]
    assert [flags for flags in fused + apart if sort_flags(flags.split()).fused] == fused


@pytest.mark.parametrize("flag", ["-ptx", "-arch"])
def test_a_flag_that_cannot_work_is_named(flag):
    with pytest.raises(InputError, match=f"the flag {flag} "):
        sort_flags([flag])


def test_an_nvcc_that_is_too_old_is_not_taken(tmp_path, monkeypatch):
    nvcc = tmp_path / "nvcc"
    monkeypatch.setenv("GRIDLOOM_NVCC", str(nvcc))
    nvcc.write_text("#!/bin/sh\necho Cuda compilation tools, release 12.4, V12.4.131\n")
    nvcc.chmod(0o755)
    assert find_nvcc().version == "12.4.131"
    nvcc.write_text(nvcc.read_text().replace("12.4", "11.8"))
    with pytest.raises(ToolError, match=r"GRIDLOOM_NVCC.*no nvcc 12 or later"):
        require_nvcc()


def test_the_operations_import_without_the_interpreter():
    code = "import sys, gridloom.host.cuda.operations; print(*sys.modules)"
    assert "interpreter" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_program_that_needs_relocatable_code_and_the_old_wait_builds_as_it_is(tmp_path):
    (tmp_path / "main.cu").write_text(
        "#include <cstdio>\n__global__ void parent(); __global__ void child(int* p) { *p = 7; }"
        'int main() { parent<<<1, 1>>>(); printf("%d\\n", cudaDeviceSynchronize()); }'
    )
    (tmp_path / "parent.cu").write_text(
        "#include <cstdio>\n__global__ void child(int*); __device__ int words[2];"
        "__global__ void parent() { child<<<1, 1>>>(words); cudaMemsetAsync(words + 1, 1, 2);"
        'cudaDeviceSynchronize(); printf("%d %d ", words[0], words[1]); }'
    )
    options = ProgramOptions(flags=["-G", "--default-stream=per-thread"])
    assert capture(sorted(tmp_path.iterdir()), options).stdout == b"7 257 0\n"


def test_a_programs_files_include_its_headers(programs):
    files = source_files([programs / "nested.cu"])
    assert files[0] == programs / "nested.cu" and include_folder() / "gridloom/wait.cuh" in files
