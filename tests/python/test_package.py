"""The installed Python package on the fake driver. scripts/test-wheel runs this."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import warpwise
from tests.python.notebook import notebook

PRELUDE = """import ctypes, json, subprocess, warpwise
def launch(count):
    for _ in range(count):
        ctypes.CDLL("libtorch_cpu.so").launch()
"""


class Package(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def execute(self, *command, status=0):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def program(self, text, *launcher, status=0):
        (self.folder / "app.py").write_text(PRELUDE + text)
        return self.execute(*launcher, sys.executable, "app.py", status=status)

    def test_the_module_is_the_command_and_load_gives_its_figures(self):
        self.program("launch(5)", sys.executable, "-m", "warpwise", "run", "-o", "t.wwtrace", "--")
        trace = self.folder / "t.wwtrace"
        printed = self.execute("warpwise", "report", trace, "--format", "json").stdout
        self.assertEqual(warpwise.load(trace), json.loads(printed))
        self.assertEqual(warpwise.load(trace, "--by", "line")["lines"][0]["line"], 4)
        with self.assertRaisesRegex(warpwise.WarpwiseError, "absent"):
            warpwise.load("absent")

    def test_the_program_under_the_module_gets_the_signals_that_it_would_alone(self):
        ignored = ("grep", "SigIgn", "/proc/self/status")
        wrapped = self.execute(sys.executable, "-m", "warpwise", "run", "-q", "--", *ignored)
        self.assertEqual(wrapped.stdout, self.execute(*ignored).stdout)

    def test_a_package_without_its_command_says_how_to_install_it(self):
        for part in Path(warpwise.__file__).parent.parent.glob("warpwise*"):
            shutil.copytree(part, self.folder / part.name)
        done = self.execute(sys.executable, "-m", "warpwise", status=125)
        self.assertRegex(done.stderr, r"^warpwise: .* lacks bin/warpwise.*--target")

    def test_the_notices_are_installed(self):
        self.assertTrue(Path(sys.prefix, "share/doc/warpwise/licenses/libdw.txt").exists())

    def test_each_part_has_its_own_launches_and_is_complete(self):
        done = self.program(
            """
with warpwise.profile() as first:
    launch(3)
launch(100)
subprocess.run(["fake_app", "launch=50"], stdout=subprocess.DEVNULL)
subprocess.run("warpwise run -q -o child.wwtrace -- fake_app launch=50".split(), stdout=subprocess.DEVNULL)
with warpwise.profile(quiet=True) as second:
    launch(7)
print(json.dumps([[part.load()[key] for key in ("launches", "complete")] for part in (first, second)]))
"""
        )
        self.assertEqual(json.loads(done.stdout), [[3, True], [7, True]])
        self.assertEqual(done.stderr.count("the trace is in"), 1, done.stderr)
        launches = sorted(warpwise.load(trace)["launches"] for trace in self.folder.glob("*.wwtrace"))
        self.assertEqual(launches, [10, 50])
        (time,) = warpwise.load(next(self.folder.glob("warpwise.*.wwtrace")))["time"]
        self.assertGreater(time["idle_by_cause"]["unknown"], time["idle_by_cause"]["host_code"])

    def test_a_part_after_cuda_has_started_needs_attach_and_says_so(self):
        late = "launch(2)\nwith warpwise.profile() as part:\n    launch(1)\nprint(part.load()['launches'])"
        self.assertIn("Call warpwise.attach() before", self.program(late, status=1).stderr)
        self.assertEqual(self.program("warpwise.attach('t.wwtrace')\n" + late).stdout, "1\n")
        self.assertIn("t.wwtrace exists", self.program("warpwise.attach('t.wwtrace')", status=1).stderr)

    def test_a_worker_that_runs_the_script_again_records_nothing(self):
        text = """import multiprocessing
warpwise.attach("t.wwtrace")
with warpwise.profile():
    launch(2)
if __name__ == "__main__":
    worker = multiprocessing.get_context("spawn").Process(target=launch, args=(5,))
    worker.start()
    worker.join()
    print(worker.exitcode)
"""
        self.assertEqual(self.program(text).stdout, "0\n")
        self.assertEqual([warpwise.load(trace)["launches"] for trace in self.folder.glob("*.wwtrace")], [2])

    def test_a_short_part_has_its_counters_and_its_graphs(self):
        text = """
with warpwise.profile() as part:
    launch(3)
    ctypes.CDLL("libtorch_cpu.so").replay(4)
found = part.load()
print(found["launches"], found["complete"], {kernel["achieved_source"] for kernel in found["kernels"]})
"""
        self.assertRegex(self.program(text).stdout, "^7 True .*measured")

    def test_under_run_a_part_is_a_capture_range(self):
        text = "launch(2)\nwith warpwise.profile():\n    launch(6)\nlaunch(2)"
        self.program(text, "warpwise", "run", "--capture-range", "-o", "t.wwtrace", "--")
        self.assertEqual([warpwise.load(trace)["launches"] for trace in self.folder.glob("*.wwtrace")], [6])

    def test_a_trace_that_the_environment_names_gets_the_parts(self):
        self.program("with warpwise.profile():\n    launch(6)\nlaunch(2)", "env", "WARPWISE_OUTPUT=t.wwtrace")
        self.assertEqual(warpwise.load(self.folder / "t.wwtrace")["launches"], 6)

    def test_an_exception_passes_through_and_a_part_without_cuda_says_so(self):
        done = self.program("with warpwise.profile():\n    raise KeyError('mine')", status=1)
        self.assertRegex(done.stderr, "(?s)CUDA has not started.*KeyError: 'mine'")

    def test_the_cupti_of_a_python_package_is_found(self):
        fake = Path(os.environ["LD_LIBRARY_PATH"])
        for name, folder in (("libcupti.so.13", "nvidia/cu13/lib"), ("libtorch_cpu.so", "framework")):
            (self.folder / "site-packages" / folder).mkdir(parents=True)
            (self.folder / "site-packages" / folder / name).write_bytes((fake / name).read_bytes())
        text = """
framework = ctypes.CDLL(__file__.replace("app.py", "site-packages/framework/libtorch_cpu.so"))
with warpwise.profile():
    framework.launch()
print({line.split("/", 1)[1] for line in open("/proc/self/maps") if "libcupti" in line})
"""
        self.assertRegex(self.program(text).stdout, r"^\{[^,]*site-packages/nvidia/cu13/lib/libcupti[^,]*\}$")

    def test_a_cell_shows_its_page(self):
        with notebook(str(self.folder)) as run:
            run("%load_ext warpwise\n" + PRELUDE + "launch(2)")
            for count in (3, 4):
                outputs = run(f"%%warpwise\nlaunch({count})\nkept = {count}")
                self.assertRegex(outputs["text/html"], r"^<iframe [^<>]*srcdoc=[^<>]*></iframe>$")
                self.assertIn(f"&quot;launches&quot;:{count},", outputs["text/html"])
                self.assertIn(f"{count} launches", outputs["text/plain"])
            self.assertEqual(run("kept")["text/plain"], "4")
            failed = run("%%warpwise\nlaunch(1)\nraise KeyError('mine')")
            self.assertEqual((failed["status"], "text/html" in failed), ("error", True))

    def test_a_notebook_that_has_started_cuda_is_told_to_restart(self):
        with notebook(str(self.folder)) as run:
            run(PRELUDE + "launch(1)")
            self.assertIn("restart the kernel", run("%load_ext warpwise")["stderr"])
