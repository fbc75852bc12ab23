"""Puts an installation of warpwise into the wheel, which pip unpacks in the same layout.

WARPWISE_INSTALLATION names one that is already made. Without it, one is built here.
WARPWISE_WHEEL_PLATFORM is the tag of the systems on which that is known to run.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class InstallationHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="warpwise-wheel-")
        installation = Path(os.environ.get("WARPWISE_INSTALLATION") or self.build(Path(self.scratch.name)))
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + os.environ.get("WARPWISE_WHEEL_PLATFORM", "linux_x86_64")
        build_data["shared_scripts"][str(installation / "bin/warpwise")] = "warpwise"
        for folder in ("lib", "share"):
            build_data["shared_data"][str(installation / folder)] = folder

    def build(self, scratch: Path) -> Path:
        jobs = os.environ.get("JOBS", len(os.sched_getaffinity(0)))
        for arguments in (
            ["-S", self.root, "-B", scratch / "build", "-DWARPWISE_TESTS=OFF", "-DWARPWISE_EXAMPLES=OFF"],
            ["--build", scratch / "build", "--target", "manual", "library", "-j", jobs],
            ["--install", scratch / "build", "--strip", "--prefix", scratch / "installation"],
        ):
            subprocess.run(["cmake", *map(str, arguments)], check=True)
        return scratch / "installation"
