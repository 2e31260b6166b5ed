"""Programs that fail or are stopped, and the command."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gridloom.host.cuda import ProgramOptions, capture, read_capture, replay
from gridloom.host.cuda.operations import HostWrite, Launch
from gridloom.host.dependencies import Profile, explain_edge, foresee, list_edges
from gridloom.spec.config import Config
from gridloom.spec.errors import InputError, InputWarning
from gridloom.verif.cuda.accuracy import accuracy

GRIDLOOM = Path(sys.executable).with_name("gridloom")


@pytest.fixture
def faults(programs):
    return programs / "faults.cu"


def line_of(source, comment):
    lines = source.read_text().splitlines()
    return f"{source.name}:{1 + next(n for n, line in enumerate(lines) if comment in line)}"


@pytest.mark.parametrize(
    "mode, message, comment",
    [
        ("crash", "faults crashed with SIGSEGV", "int main"),
        ("status", "faults exited with status 3", "int main"),
        ("overrun", r"launch 1: .*store.*allocation 1 \({}\)", "the allocation"),
        ("spin", "launch 1: .*spin.*budget", "int main"),
        ("driver", "^{}: cuInit is not supported", "the driver call"),
        ("array", "^{}: cudaMallocArray is not supported", "the array call"),
    ],
)
def test_a_failure_is_named_after_what_was_printed(faults, mode, message, comment):
    printed = []
    with pytest.raises(InputError, match=message.format(line_of(faults, comment))):
        capture(faults, ProgramOptions([mode], budget=10_000), echo=printed.append)
    assert b"".join(printed) == b"started\n"


def test_what_kernels_printed_before_a_fault_is_shown(faults):
    printed = []
    with pytest.raises(InputError, match=r"launch 2: .*give_up"):
        capture(faults, ProgramOptions(["trap"]), echo=printed.append)
    assert b"".join(printed) == b"started\nkernel 1\nlast words\n"


def test_a_cooperative_grid_passes_its_barriers(programs):
    run = capture(programs / "together.cu", ProgramOptions(["barrier"], budget=10**6))
    assert run.stdout == b"35\n"


def test_blocks_depend_on_each_other_through_the_heap(programs):
    profile, options = Profile(), ProgramOptions(["heap"])
    run = capture(programs / "together.cu", options, config=Config(), observer=profile)
    assert run.stdout == b"30 20 10 0 "
    rows = list(list_edges(profile.graph()))[2].rows
    pairs = rows[rows["parent_launch"] == 1][["parent_block", "child_block"]]
    assert pairs.tolist() == [(3, 0), (2, 1), (1, 2), (0, 3)]
    graph = foresee(run).graph
    assert accuracy(graph, profile.graph()).missed == 0
    assert "bytes of the device heap" in explain_edge(run, graph, (1, 3), (2, 0))


def test_any_status_is_accepted_on_request(faults):
    assert capture(faults, ProgramOptions(["status"], any_status=True)).complete


def test_an_empty_launch_warns_once_with_its_line(faults):
    with pytest.warns(InputWarning) as caught:
        run = capture(faults, ProgramOptions(["empty"]))
    (message,) = [str(warning.message) for warning in caught]
    assert message.startswith(line_of(faults, "the empty launch")) and "is empty" in message
    assert sum(isinstance(operation, Launch) for operation in run.operations) == 1


def test_the_limit_on_launches_keeps_what_was_printed_and_the_observer_sees_all(faults):
    seen = []
    options = ProgramOptions(["forever"], launches=3)
    run = capture(faults, options, config=Config(), observer=lambda *pair: seen.append(pair))
    assert run.stdout == b"started\nhost 1 host 2 kernel 1\nkernel 2\n" and not run.complete
    assert [operation for operation, _ in seen] == list(run.operations)
    assert [len(outcome.cycles) for _, outcome in seen if outcome] == [1, 1, 1]

    again = []
    replay(run, launches=2, observer=lambda _, outcome: outcome and again.append(outcome.printed))
    assert again == [b"", b"kernel 1\n"]


def test_a_forked_process_is_refused_as_cuda_refuses_it(faults):
    assert capture(faults, ProgramOptions(["fork"])).stdout == b"started\nchild 3\n"


def test_memory_that_is_not_touched_is_not_read(faults):
    run = capture(faults, ProgramOptions(["huge"]))
    assert run.stdout == b"started\n1073741824\n"
    (write,) = [operation for operation in run.operations if isinstance(operation, HostWrite)]
    assert write.data == (7).to_bytes(8, "little")


def test_the_command_passes_arguments_and_streams_through(faults, tmp_path):
    line = [GRIDLOOM, "capture", faults, "--out", "new/file", "--", "echo", "--out", "a b", "--"]
    done = subprocess.run(line, cwd=tmp_path, input=b"in\xff", capture_output=True)
    assert done.stdout == b"started\n[--out][a b][--]in\xff", done.stderr
    assert b"on stderr\n" in done.stderr and b"Captured 1 launch of faults" in done.stderr
    assert read_capture(tmp_path / "new/file").stdout == done.stdout
    assert [path.name for path in tmp_path.rglob("*")] == ["new", "file"]


def test_ctrl_c_leaves_no_process_and_no_file(faults, tmp_path):
    (tmp_path / "file").write_text("old")
    with subprocess.Popen(
        [GRIDLOOM, "capture", faults, "--out", tmp_path / "file", "--", "wait"],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"started\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    "words, message",
    [
        (["missing.cu"], "missing.cu: cannot be read"),
        (["512", "a.cu"], "its arguments go after --"),
        (["out"], "would replace one of the inputs"),
        (["a.cu", "--launches", "0"], "launches must be a whole number from 1"),
        (["a.cu", "--nvcc-flags", "'-G"], "no closing quotation"),
    ],
)
def test_bad_options_are_named(words, message, tmp_path):
    line = [GRIDLOOM, "capture", "--out", "out", *words]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr
