"""The share of a core that `warpwise top` takes to follow eight busy processes. Needs no GPU.

Usage: python3 -m bench.following [LAUNCHES_A_SECOND_OF_EACH]

The streams are encoded beforehand, and sent to a collector at that rate, a batch four times a second. One
`top` follows its trace and one asks at its socket, each in a terminal.
"""

import os
import pty
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.collecting import encode
from tests.gpu.harness import BUILD, WARPWISE

SENDERS = 8
SECONDS = 20
HEADER_BYTES = 12


def frames_of(stream: bytes) -> Iterator[bytes]:
    start, end = 0, HEADER_BYTES
    while end < len(stream):
        end += 4 + struct.unpack_from("<I", stream, end)[0]
        yield stream[start:end]
        start = end


def send_paced(path: Path, stream: bytes) -> None:
    start = time.monotonic()
    frames = list(frames_of(stream))
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(str(path))
        for number, frame in enumerate(frames):
            time.sleep(max(start + number * SECONDS / len(frames) - time.monotonic(), 0))
            peer.sendall(frame)


def follow(folder: Path, *words: str) -> float:
    """Returns the CPU seconds of a `top` that was seen to show all the senders."""
    ours, theirs = pty.openpty()
    top = subprocess.Popen([WARPWISE, "top", *words], cwd=folder, stdin=theirs, stdout=theirs)
    shown, end = b"", time.monotonic() + SECONDS
    while time.monotonic() < end:
        shown += os.read(ours, 65536)
    os.write(ours, b"q")
    _, _, usage = os.wait4(top.pid, 0)
    if shown.split(b"q quits")[-2].count(b"(pid ") != SENDERS:
        raise SystemExit("top did not show every sender")
    return float(usage.ru_utime + usage.ru_stime)


def main() -> None:
    rate = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
    subprocess.check_call(["cmake", "--build", BUILD, "--target", "collecting_sender"], stdout=sys.stderr)
    streams = [encode(rate * SECONDS, rate // 4) for _ in range(SENDERS)]
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(SENDERS + 2) as pool:
        folder = Path(name)
        command = [WARPWISE, "collect", "--socket", "socket", "-o", "node.wwtrace", "--file-size", "1G"]
        collector = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE)
        try:
            assert collector.stderr is not None and b"collecting" in collector.stderr.readline()
            senders = pool.map(send_paced, [folder / "socket"] * SENDERS, streams)
            sources = (["node.wwtrace"], ["--socket", "socket"])
            tops = [pool.submit(follow, folder, *words) for words in sources]
            list(senders)
            of_trace, of_socket = (top.result() / SECONDS for top in tops)
        finally:
            collector.terminate()
        usage = os.wait4(collector.pid, 0)[2]
    print(
        f"{SENDERS} processes, {rate:,} launches a second each. Of one core, top takes {of_trace:.0%} on the",
        f"trace and {of_socket:.0%} on the socket,",
        f"and the collector {(usage.ru_utime + usage.ru_stime) / SECONDS:.0%}.",
    )


if __name__ == "__main__":
    main()
