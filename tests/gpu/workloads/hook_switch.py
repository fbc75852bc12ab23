"""Takes the interposer out of a running program's launches, and puts it back.

The CUDA libraries keep the driver's entry points in tables. Writing the driver's own addresses there leaves
nothing of warpwise in a launch, so one process can be timed with and without it.
"""

import ctypes
import sys
from collections.abc import Iterator
from ctypes import CFUNCTYPE, c_char_p, c_int, c_uint64, c_void_p

PER_THREAD_STREAM = 2


def entry_points() -> dict[int, int]:
    """The driver's address for each of the interposer's."""
    libc, driver = ctypes.CDLL("libc.so.6"), ctypes.CDLL("libcuda.so.1")
    dlvsym = CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_char_p)(("dlvsym", libc))
    real_dlsym = CFUNCTYPE(c_void_p, c_void_p, c_char_p)(dlvsym(libc._handle, b"dlsym", b"GLIBC_2.34"))
    look_up = CFUNCTYPE(c_int, c_char_p, c_void_p, c_int, c_uint64, c_void_p)
    hooked = look_up(("cuGetProcAddress_v2", driver))
    real = look_up(real_dlsym(driver._handle, b"cuGetProcAddress_v2"))
    version = c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    pairs = {}
    for name in (b"cuLaunchKernel", b"cuLaunchKernelEx"):
        pairs[real_dlsym(None, name)] = real_dlsym(driver._handle, name)
        for flags in (0, PER_THREAD_STREAM):
            found = c_uint64(), c_uint64()
            for ask, address in zip((hooked, real), found):
                ask(name, ctypes.byref(address), version, flags, None)
            pairs[found[0].value] = found[1].value
    return pairs


def library_data() -> Iterator[tuple[int, int]]:
    """The writable memory of every other shared library, with the unnamed part that follows it."""
    with open("/proc/self/maps") as maps:
        lines = [line.split() for line in maps]
    for before, (span, access, *rest) in zip(lines, lines[1:]):
        start, end = (int(address, 16) for address in span.split("-"))
        path = before[-1] if len(rest) == 3 and before[0].endswith(f"-{start:x}") else rest[-1]
        if access == "rw-p" and ".so" in path and "libwarpwise" not in path:
            yield start, end


class HookSwitch:
    def __init__(self) -> None:
        self.real = entry_points()
        self.places: dict[int, int] = {}
        for start, end in library_data():
            memory = ctypes.string_at(start, end - start)
            for hook in self.real:
                offset = -1
                while (offset := memory.find(hook.to_bytes(8, sys.byteorder), offset + 1)) >= 0:
                    self.places[start + offset] = hook

    def turn(self, on: bool) -> None:
        for place, hook in self.places.items():
            c_uint64.from_address(place).value = hook if on else self.real[hook]
