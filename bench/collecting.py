"""How many launches `warpwise collect` takes in a second of one core, from 16 senders at once. Needs no GPU.

Usage: python3 -m bench.collecting [LAUNCHES_OF_EACH_SENDER]

The streams are encoded beforehand and sent as fast as the collector takes them. It writes its trace, and
keeps its metrics, as always. A batch is what a process sends in a quarter of a second.
"""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.gpu.harness import BUILD, WARPWISE, report_of

SENDERS = 16
ROUNDS = 5
BATCHES = {"a tight loop": 25_000, "a training step": 6_000, "an idle server": 100}


def encode(launches: int, batch: int) -> bytes:
    return subprocess.check_output([BUILD / "bin/collecting_sender", str(launches), str(batch)])


def send(path: Path, stream: bytes) -> None:
    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(str(path))
        peer.sendall(stream)


def collect(streams: list[bytes], launches: int) -> float:
    """Returns the collector's CPU seconds, once its trace is seen to hold every launch."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        core = str(max(os.sched_getaffinity(0)))
        command = ["taskset", "-c", core, WARPWISE, "collect", "--socket", "socket", "-o", "node.wwtrace"]
        collector = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE)
        try:
            assert collector.stderr is not None and b"collecting" in collector.stderr.readline()
            with ThreadPoolExecutor(len(streams)) as pool:
                list(pool.map(send, [folder / "socket"] * len(streams), streams))
        finally:
            collector.terminate()
        _, status, usage = os.wait4(collector.pid, 0)
        report = report_of(*map(str, folder.glob("*.wwtrace")))
    found = (status, report["complete"], report["lost_launches"], report["launches"])
    if found != (0, True, 0, launches):
        raise SystemExit(f"expected {launches} launches; status, complete, lost and launches are {found}")
    return float(usage.ru_utime + usage.ru_stime)


def main() -> None:
    each = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    subprocess.check_call(["cmake", "--build", BUILD, "--target", "collecting_sender"], stdout=sys.stderr)
    total = SENDERS * each
    print(f"{SENDERS} senders, {total:,} launches, none lost; median and range of {ROUNDS} rounds")
    for name, batch in BATCHES.items():
        streams = [encode(each, batch) for _ in range(SENDERS)]
        rates = [total / collect(streams, total) / 1e6 for _ in range(ROUNDS)]
        print(
            f"{name:16}{batch:7,} a batch {statistics.median(rates):6.1f} million launches a CPU second "
            f"({min(rates):.1f} to {max(rates):.1f}), {sum(map(len, streams)) / total:.1f} bytes a launch"
        )


if __name__ == "__main__":
    main()
