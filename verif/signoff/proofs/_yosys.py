"""`yosys -ql LOG SCRIPT` for SymbiYosys, on the native Yosys that also emits the design."""

import os
import sys

if __name__ == "__main__":
    from pyosys import libyosys

    _, log, script = sys.argv[1:]
    # An error goes to the standard output, like all else. SymbiYosys reads only the exit status.
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644), sys.stdout.fileno())
    libyosys.run_pass(f"script {script}")
