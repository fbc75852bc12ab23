"""Records parts of this process."""

import contextlib
import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Optional

from ._command import AnyPath, WarpwiseError, library_path, load, report

_TOO_LATE = (
    "CUDA has already started in this process, so warpwise cannot attach. Call warpwise.attach() before "
    "anything uses CUDA, even torch.cuda.is_available(). In a notebook, restart the kernel and run "
    "%load_ext warpwise first. Or start the program with: warpwise run --capture-range -- python ..."
)
_one_part = threading.Lock()


@functools.cache
def _library() -> ctypes.CDLL:
    # Under `warpwise run` it is the copy that that command has chosen.
    injected = os.environ.get("CUDA_INJECTION64_PATH", "")
    if injected and "libwarpwise" not in injected:
        raise WarpwiseError(f"another tool is injected ({injected}). Run the program without it")
    library = ctypes.CDLL(injected or str(library_path()))
    library.warpwise_is_too_late.restype = ctypes.c_bool
    library.warpwise_end_part.restype = ctypes.c_uint64
    return library


def _own_trace() -> Optional[Path]:
    process, _, path = os.environ.get("WARPWISE_PARTS", "").partition(":")
    return Path(path) if process == str(os.getpid()) else None


def _inject(setting: str, value: str) -> None:
    os.environ[setting] = value
    os.environ["CUDA_INJECTION64_PATH"] = _library()._name
    os.environ.setdefault("NVTX_INJECTION64_PATH", _library()._name)


def attach(trace: Optional[AnyPath] = None) -> None:
    """Makes CUDA load warpwise when it starts. Call it before anything uses CUDA, if `profile` comes later.

    All parts go into `trace`, a new file that is `warpwise.PID.wwtrace` by default. Only the first call
    counts, and under `warpwise run` none does.
    """
    is_child = os.environ.get("WARPWISE_PARTS") and not _own_trace()
    if not is_child and _library().warpwise_is_too_late():
        raise WarpwiseError(_TOO_LATE)
    # A worker of multiprocessing may run its parent's script again.
    if os.environ.get("WARPWISE_PARTS"):
        return
    if os.environ.get("WARPWISE_COLLECTOR") or os.environ.get("WARPWISE_OUTPUT"):
        ways_in = ("CUDA_INJECTION64_PATH", "LD_PRELOAD")
        if not any("libwarpwise" in os.environ.get(name, "") for name in ways_in):
            _inject("WARPWISE_CAPTURE_RANGE", "1")
        return
    path = Path(trace or f"warpwise.{os.getpid()}.wwtrace").absolute()
    if trace and path.exists():
        raise WarpwiseError(f"{path} exists. Remove it, or name another file")
    # A container's process gets the same id each time.
    if path.exists():
        path = path.with_suffix(f".{time.time_ns()}.wwtrace")
    _inject("WARPWISE_PARTS", f"{os.getpid()}:{path}")


class Profile:
    """One recorded part. Its methods work once the part has ended, and take options of `warpwise report`."""

    def __init__(self) -> None:
        self.trace: Optional[Path] = None
        """The file with all of the process's parts. None under `warpwise run`, or if CUDA never started."""
        self.window: tuple[str, ...] = ()
        """The options of `warpwise report` that select this part."""

    def _trace(self) -> Path:
        if self.trace is None:
            raise WarpwiseError(
                "this part has no trace of its own: it has not ended, CUDA has not started, "
                "this is a child process, or `warpwise run` is recording it"
            )
        return self.trace

    def load(self, *options: str) -> dict[str, Any]:
        return load(self._trace(), *self.window, *options)

    def text(self, *options: str) -> str:
        return report(self._trace(), *self.window, *options)

    def html(self, *options: str) -> str:
        return self.text("--format", "html", *options)


@contextlib.contextmanager
def profile(*, quiet: bool = False) -> Iterator[Profile]:
    """Records the CUDA work of a `with` block. At its end it waits for that work, and prints the report."""
    attach()
    if not _one_part.acquire(blocking=False):
        raise WarpwiseError("another part is being recorded. Parts cannot overlap")
    part = Profile()
    start_ns = time.time_ns()
    try:
        _library().warpwise_begin_part()
        yield part
    finally:
        try:
            end_ns = _library().warpwise_end_part()
        finally:  # An interrupt during that wait is raised as it ends.
            _one_part.release()
        if end_ns != 0:
            part.trace = _own_trace()
            part.window = ("--from", f"@{start_ns}e-9", "--to", f"@{end_ns}e-9")
        if not quiet and os.environ.get("WARPWISE_PARTS"):
            _print_report(part)


def _print_report(part: Profile) -> None:
    try:
        text = f"{part.text()}warpwise: the trace is in {part.trace}" if part.trace else None
    except WarpwiseError as error:  # which must not end the program
        text = f"warpwise: {error}"
    why = "CUDA has not started" if _own_trace() else "a parent process has attached warpwise to itself"
    print(text or f"warpwise: nothing was recorded, as {why}", file=sys.stderr)
