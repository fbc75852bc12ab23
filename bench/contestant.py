"""Processes that start together and then take turns on the GPU.

A program prints its process id when it is ready. For each line that it then reads, the name of a workload, it
prints the nanoseconds of some steps. It talks through named pipes, as a profiler may hold its output back.
"""

import os
import subprocess
import tempfile

from tests.gpu.harness import Command


class Contestant:
    def __init__(self, wrapper: Command, program: Command) -> None:
        self.folder = tempfile.TemporaryDirectory()
        orders, answers = (f"{self.folder.name}/{name}" for name in ("orders", "answers"))
        os.mkfifo(orders)
        os.mkfifo(answers)
        redirected = ("sh", "-c", f'exec "$@" <{orders} >{answers}', "sh", *program)
        self.process = subprocess.Popen((*wrapper, *redirected), stdout=subprocess.DEVNULL)
        self.orders = open(orders, "w")
        self.answers = open(answers)

    def read_numbers(self) -> list[int]:
        line = self.answers.readline()
        if not line:
            raise RuntimeError(f"{self.process.args!r} has ended")
        return [int(word) for word in line.split()]

    def wait_until_ready(self, cores: set[int]) -> None:
        """Then puts all its threads, and its profiler's, on these cores."""
        for process in {self.process.pid, *self.read_numbers()}:
            for thread in os.listdir(f"/proc/{process}/task"):
                os.sched_setaffinity(int(thread), cores)

    def take_turn(self, workload: str) -> list[int]:
        print(workload, file=self.orders, flush=True)
        return self.read_numbers()


def dismiss(contestants: list[Contestant]) -> None:
    for contestant in contestants:
        contestant.orders.close()
    for contestant in contestants:
        contestant.process.wait(timeout=120)
