// Python's lines, paths and samples, on each interpreter that scripts/install-pythons has installed, and on
// the system's.

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

constexpr const char* kFakeTorch = R"(from . import autograd
native = autograd.native

class Linear:
    def _call_impl(self):
        return self.forward()
    def forward(self):
        native.launch()
    __call__ = _call_impl

class Buffer:
    def __init__(self):
        native.launch()

def backward(launches, then=lambda: None):
    autograd._engine_run_backward(launches, then)
)";

constexpr const char* kFakeAutograd = R"(import ctypes
native = ctypes.CDLL("libtorch_cpu.so")
def _engine_run_backward(launches, then):
    native.run_backward(launches)
    then()
)";

// A line that launches ends in a comment with how often.
constexpr const char* kProgram = R"py(import asyncio, threading, torch
launch = torch.native.launch
layer = torch.Linear()

def generator():
    for _ in range(2):
        launch()  # 2
        yield

async def coroutine():
    await asyncio.sleep(0)
    launch()  # 1

class Größe:
    def __init__(self):
        layer()  # 300

def far_apart(count):
    values = [
        0,
    ]
    try:
        raise ValueError
    except ValueError:
        launch()  # 3
    for _ in range(count):
        launch()  # 12

for _ in range(300):
    Größe()
list(generator())
asyncio.run(coroutine())
for _ in range(3):
    far_apart(4)
[launch() for _ in range(5)]  # 5
thread = threading.Thread(target=lambda: layer())  # 1
thread.start()
thread.join()
exec(compile("\n" * 5000 + "launch()", "/far.py", "exec"))
for cell in range(1, 9):
    exec(compile("\n" * cell + "launch()", f"/cell{cell}.py", "exec"))
for cell in range(1, 4):
    exec(compile("\n" * cell + "launch()", "/same.py", "exec"))
for step in range(4):
    torch.native.push(b"first")
    torch.backward(7)  # 28
    torch.native.pop()
    torch.native.push(b"second")
    torch.backward(10)  # 40
    torch.native.pop()
print("done")
)py";

class Python : public Command, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    Command::SetUp();
    const std::string version = GetParam();
    const Outcome found = shell(SOURCE_FOLDER "/scripts/conda-tools python-" + version + " --if-installed");
    if (version != "system" && found.status != 0)
      GTEST_SKIP() << "scripts/install-pythons installs Python " << version;
    python_ = version == "system" ? "python3" : found.out.substr(0, found.out.size() - 1) + "/bin/python";
    std::filesystem::create_directories(path_of("site-packages/torch/autograd"));
    write("site-packages/torch/__init__.py", kFakeTorch);
    write("site-packages/torch/autograd/__init__.py", kFakeAutograd);
    write("träin.py", kProgram);
  }

  void run_python(const std::string& options, const std::string& program = "träin.py") {
    EXPECT_EQ(output_of("PYTHONPATH=site-packages warpwise run -q -o t.wwtrace " + options + " -- " +
                        python_ + " " + program),
              "done\n");
  }

  // By file and line, as in "a.py:3".
  std::map<std::string, Json> lines_of_trace() {
    std::map<std::string, Json> found;
    const Json lines = report("t.wwtrace --by line")["lines"];
    for (const Json& line : lines) {
      const std::filesystem::path file = line["file"].is_null() ? "?" : line["file"].get<std::string>();
      found[file.filename().string() + ":" + line["line"].dump()] = line;
    }
    return found;
  }

  // The launches of each path, as in "<module>:3 > Linear.forward:8 > forward".
  std::map<std::string, int> paths_of_trace() {
    std::map<std::string, int> launches;
    std::map<Json, std::string> paths;
    const Json calls = report("t.wwtrace --by call")["calls"];
    for (const Json& call : calls) {
      std::string& path = paths[call["id"]] =
          call["parent"].is_null() ? "" : paths.at(call["parent"]) + " > ";
      const std::string name = call["name"];
      path += call["kind"] == "python" ? name.substr(name.rfind('.') + 1) + ':' + call["line"].dump() : name;
      if (call["kind"] == "kernel") launches[path] = call["launches"];
    }
    return launches;
  }

 private:
  std::string python_;
};

class KnownPython : public Python {};
class OtherPython : public Python {};

TEST_P(KnownPython, EachLaunchBelongsToTheInnermostLineOutsideInstalledPackages) {
  run_python("");
  std::map<std::string, int> expected{
      {"far.py:5001", 1}, {"same.py:2", 1}, {"same.py:3", 1}, {"same.py:4", 1}};
  for (int cell = 1; cell < 9; ++cell)
    expected["cell" + std::to_string(cell) + ".py:" + std::to_string(cell + 1)] = 1;
  std::istringstream program(kProgram);
  int number = 1;
  for (std::string line; std::getline(program, line); ++number) {
    if (const size_t mark = line.find("  # "); mark != std::string::npos)
      expected["träin.py:" + std::to_string(number)] = std::stoi(line.substr(mark + 4));
  }
  std::map<std::string, int> found;
  for (const auto& [place, line] : lines_of_trace()) {
    found[place] = line["launches"];
    if (line["launches"] == 300) {
      EXPECT_THAT(line["called"].get<std::string>(), testing::EndsWith("forward"));
    }
  }
  EXPECT_EQ(found, expected);

  std::map<std::string, int> ranges;
  const Json listed = report("t.wwtrace --by range")["ranges"];
  for (const Json& range : listed) ranges[range["name"].dump()] = range["launches"];
  EXPECT_EQ(ranges["\"first\""], 28);
  EXPECT_EQ(ranges["\"second\""], 40);
}

TEST_P(KnownPython, EachLaunchHasItsWholePathWithItsOperators) {
  write("paths.py", R"(import torch
def inner():
    torch.Linear()()
def step():
    inner()
    for operator in torch.native.add, torch.native.linear, torch.native.add:
        operator()
    torch.backward(2)
for _ in range(20):
    step()
inner()
print("done")
)");
  run_python("", "paths.py");
  const std::map<std::string, int> expected{
      {"<module>:10 > step:5 > inner:3 > forward:8 > forward", 20},
      {"<module>:11 > inner:3 > forward:8 > forward", 1},
      {"<module>:10 > step:7 > aten::add > forward", 40},
      {"<module>:10 > step:7 > aten::linear > aten::addmm > forward", 20},
      {"<module>:10 > step:8 > backward:16 > _engine_run_backward:4 > MulBackward0 > backward", 40}};
  EXPECT_EQ(paths_of_trace(), expected);
}

TEST_P(KnownPython, ALaunchKeepsItsLineWhenThereAreTooManyPaths) {
  write("tree.py", R"(import torch
def branch(depth):
    if depth == 0:
        return torch.native.launch()
    branch(depth - 1)
    branch(depth - 1)
branch(16)
torch.Linear()()
print("done")
)");
  run_python("--no-counters", "tree.py");
  const Json found = report("t.wwtrace --by line");
  EXPECT_THAT(found["notes"].dump(), HasSubstr("too many call paths"));
  ASSERT_EQ(found["lines"].size(), 2);
  expect_members(found["lines"][0], R"({"line": 4, "launches": 65536})");
  expect_members(found["lines"][1], R"({"line": 8, "launches": 1})");
}

TEST_P(KnownPython, EachFaultOfTheHostIsNamedWithItsFunction) {
  if (read_file("/proc/self/syscall").empty())
    GTEST_SKIP() << "this system does not show what a thread waits for";
  std::filesystem::create_directories(path_of("site-packages/torch/utils/data"));
  std::filesystem::create_directories(path_of("site-packages/torch/_dynamo"));
  write("site-packages/torch/utils/data/dataloader.py",
        "import time\ndef __next__():\n    time.sleep(0.02)\n");
  write("site-packages/torch/_dynamo/convert_frame.py",
        "import time\ndef __call__():\n    time.sleep(0.02)\n");
  write("faults.py", R"(import gc, select, threading, time, torch
from torch._dynamo import convert_frame
from torch.utils.data import dataloader
def transform():
    sum(range(1_000_000))
def write():
    select.select([], [], [], 0.02)
def collect():
    gc.collect()
def load():
    dataloader.__next__()
def recompile():
    convert_frame.__call__()
def hog(done):
    while not done: pass
def repeat(fault):
    until = time.monotonic() + 0.4
    while time.monotonic() < until:
        # A backward pass launches from another thread, which then waits for this one.
        torch.backward(1) if fault is write else torch.native.launch()
        fault()
kept = [[] for _ in range(300_000)]
for fault in transform, write, collect, load, recompile:
    repeat(fault)
done = []
threading.Thread(target=hog, args=[done]).start()
repeat(lambda: time.sleep(0.0001))
done.append(True)
print("done")
)");
  run_python("--no-counters", "faults.py");
  const Json time = report()["time"][0];
  std::map<std::string, Json> functions;
  for (const auto& hotspot : time["host_hotspots"].items())
    functions[hotspot.key()] = hotspot.value()["place"]["function"];
  functions.erase("unknown");
  const std::map<std::string, Json> expected{{"running", "transform"}, {"io", "write"},
                                             {"gc", "collect"},        {"loader", "load"},
                                             {"compile", "recompile"}, {"gil", "hog"}};
  EXPECT_EQ(functions, expected) << time;

  run_python("--no-counters --no-host-samples", "träin.py");
  expect_members(report()["time"][0], R"({"host_samples": null, "host_code_by_state": null})");
}

TEST_P(KnownPython, StartUpIsSampledOnceAnotherThreadCanDoNoHarm) {
  write("site-packages/slow.py", "import time\ntime.sleep(0.3)\n");
  write("start.py", R"(import os, threading, time, _ctypes
assert len(os.listdir("/proc/self/task")) == 1
done = threading.Event()
thread = threading.Thread(target=done.wait)
thread.start()
import _decimal
import slow
def threads():
    return len(os.listdir("/proc/self/task"))
assert threads() == 3
if os.fork() == 0:
    os._exit(0)
os.wait()
while threads() > 2:
    time.sleep(0.01)
import _multibytecodec
def read():
    time.sleep(0.3)
read()
done.set()
import torch
torch.native.launch()
print("done")
)");
  run_python("--no-counters", "start.py");
  Json hotspots = report()["time"][0]["startup_hotspots"];
  expect_members(hotspots["import"]["place"], R"({"line": 7})");
  expect_members(hotspots["io"]["place"], R"({"function": "read"})");
}

// The first candidate is launched before anything shows that this is a search.
TEST_P(KnownPython, OnlyAConvolutionThatTimesKernelsIsCudnnsSearch) {
  write("search.py", R"(import torch
for step in range(20):
    torch.native.convolve(step in (0, 10))
torch.native.time_kernels()
print("done")
)");
  run_python("--no-counters", "search.py");
  const std::map<std::string, int> expected{
      {"<module>:3 > aten::convolution > forward", 22},
      {"<module>:3 > aten::convolution > cuDNN's search > candidate", 3000},
      {"<module>:4 > forward", 1},
      {"<module>:4 > candidate", 2}};
  EXPECT_EQ(paths_of_trace(), expected);
  EXPECT_EQ(report()["steps"]["autotuning"], 1);
}

// A file that the program opens gets the lowest free number.
TEST_P(KnownPython, SamplingTakesNoDescriptorAndSurvivesThreadsAndCodeThatComeAndGo) {
  write("churn.py", R"py(import os, threading, time, torch
def deep(depth):
    yield from deep(depth - 1) if depth else [eval("lambda: [x for x in range(50)]")()]
def work():
    torch.native.launch()
    for depth in range(0, 200, 20):
        list(deep(depth))
work()
def open_files():
    links = [os.path.realpath("/proc/self/fd/" + number) for number in os.listdir("/proc/self/fd")]
    return [link for link in links if link.endswith("syscall")]
until = time.monotonic() + 0.5
while time.monotonic() < until:
    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads: thread.start()
    work()
    for thread in threads: thread.join()
    assert not open_files()
print("done")
)py");
  run_python("--no-counters", "churn.py");
  const Json found = report();
  EXPECT_EQ(found["complete"], true);
  EXPECT_GT(found["time"][0]["host_samples"], found["time"][0]["torn_host_samples"]);
}

TEST_P(KnownPython, ALongScriptThatIsEditedAndRunAgainGetsItsNewLines) {
  write("again.py", R"py(import torch
for blank in range(2, 10):
    exec(compile("x = 0" + "\n" * blank + "torch.native.launch()\n" + "x = 1\n" * 200, "/long.py", "exec"))
print("done")
)py");
  run_python("", "again.py");
  auto lines = lines_of_trace();
  for (int line = 3; line < 11; ++line)
    EXPECT_EQ(lines["long.py:" + std::to_string(line)]["launches"], 1) << line;
}

TEST_P(KnownPython, AConstructorKeepsItsNameOnceTheInterpreterSpecialisesTheCall) {
  write("build.py", R"(import torch
for step in range(300):
    torch.Buffer()
print("done")
)");
  run_python("", "build.py");
  EXPECT_EQ(lines_of_trace()["build.py:3"]["called"],
            GetParam() == std::string("3.10") ? "__init__" : "Buffer.__init__");
}

// The first thread stays in backward(), in a call of acquire().
TEST_P(KnownPython, WorkForAnotherThreadIsNotBlamedOnTheOneThatIsInBackward) {
  write("two.py", R"(import sys, threading, time, torch
gate = threading.Lock()
gate.acquire()
def first():
    torch.native.launch()
    torch.backward(5, gate.acquire)
torch.native.launch()
thread = threading.Thread(target=first)
thread.start()
def is_waiting(frame):
    return frame.f_code.co_name == "_engine_run_backward" and frame.f_lineno == 5
while not is_waiting(sys._current_frames()[thread.ident]):
    time.sleep(0.01)
torch.native.run_backward(2)  # a pass within the first thread's
torch.native.communicate()
torch.backward(7)
gate.release()
thread.join()
print("done")
)");
  run_python("--no-counters", "two.py");
  auto lines = lines_of_trace();
  EXPECT_EQ(lines["two.py:6"]["launches"], 5 + 2);
  EXPECT_EQ(lines["?:null"]["launches"], 1 + 7);
}

TEST_P(KnownPython, AKernelsCallSiteIsAPythonLineInTheLightModeToo) {
  run_python("--light");
  const Json found = report();
  expect_members(kernel_of(found, "forward")["call_site"], R"({"line": 16, "module": "python"})");
  expect_members(kernel_of(found, "backward")["call_site"], R"({"line": 46, "called": "backward"})");
}

TEST_P(KnownPython, ADaemonThreadMayLaunchWhileTheInterpreterEnds) {
  write("daemon.py", R"(import threading, time, torch
def launch_for_ever():
    while True:
        torch.native.launch()
torch.native.launch()
threading.Thread(target=launch_for_ever, daemon=True).start()
time.sleep(0.02)
print("done")
)");
  run_python("--no-counters", "daemon.py");
}

TEST_P(OtherPython, RunsAsUsualAndGetsNoLine) {
  run_python("");
  const Json found = report("t.wwtrace --by line");
  EXPECT_THAT(found["notes"].dump(), HasSubstr("Python's lines are not shown, because this is Python 3."));
  ASSERT_EQ(found["lines"].size(), 1);
  expect_members(found["lines"][0], R"({"file": null, "line": null, "launches": 404})");
}

std::string version_name(const testing::TestParamInfo<const char*>& version) {
  std::string name = version.param;
  std::ranges::replace(name, '.', '_');
  return name;
}
INSTANTIATE_TEST_SUITE_P(Versions, KnownPython,
                         testing::Values("system", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"),
                         version_name);
INSTANTIATE_TEST_SUITE_P(Versions, OtherPython, testing::Values("3.9", "3.14t"), version_name);

}  // namespace
}  // namespace warpwise::tests
