"""Runs a program with a time limit, and says where it was if it hangs."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

LIMIT_S = float(os.environ.get("WARPWISE_LIMIT", "150"))


def with_descendants(process: int) -> list[int]:
    found = [process]
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):  # it has just ended
            if f"\nPPid:\t{process}\n" in status.read_text():
                found += with_descendants(int(status.parent.name))
    return found


def kill(processes: Sequence[int]) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


def stacks_of(process: int) -> str:
    debugger = shutil.which("gdb") or shutil.which("cuda-gdb")
    if not debugger:
        return f"Process {process}: install gdb or cuda-gdb to see its stacks."
    command = ("timeout", "-s", "KILL", "20", debugger, "-nx", "-q", "-p", str(process))
    # cuda-gdb skips the commands given with -batch and -ex after it attaches.
    done = subprocess.run(command, input=b"thread apply all backtrace\n", capture_output=True, check=False)
    return f"Process {process}:\n{(done.stdout + done.stderr).decode(errors='replace')}"


def run_with_limit(
    command: Sequence[str], environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True) as program:
        try:
            output, errors = program.communicate(timeout=LIMIT_S)
        except subprocess.TimeoutExpired:
            processes = with_descendants(program.pid)
            stacks = "\n".join(stacks_of(process) for process in processes)
            # One that stayed on the GPU would keep every later test from reading counters.
            kill(processes)
            raise AssertionError(f"{' '.join(command)} ran for over {LIMIT_S:g} s.\n{stacks}") from None
    return subprocess.CompletedProcess(command, program.returncode, output, errors)
