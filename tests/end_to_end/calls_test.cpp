// The tree of calls: `--by call`, `--by module`, `--by operator`, and the formats of flame graphs.

#include <protozero/pbf_reader.hpp>
#include <sstream>

#include "tests/reporter/trace_builder.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class Calls : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    output_of("cp " SOURCE_FOLDER "/tests/fuzz/inputs/import/torch_modules.json m.json");
  }
};

// An unknown figure counts as 0.
uint64_t sum_of(const Json& objects, const char* figure, bool only_roots = false) {
  uint64_t sum = 0;
  for (const Json& object : objects) {
    if (!object[figure].is_null() && (!only_roots || object["parent"].is_null()))
      sum += object[figure].get<uint64_t>();
  }
  return sum;
}

// The samples of a profile.proto by their functions, outermost first. `types` gets the names of their values.
std::map<std::string, std::vector<uint64_t>> pprof_samples(const std::string& bytes, std::string& types) {
  const auto messages = [&](int field) {
    std::vector<protozero::data_view> found;
    for (protozero::pbf_reader profile(bytes); profile.next(field);) found.push_back(profile.get_view());
    return found;
  };
  const auto number = [](protozero::data_view view, int field) {
    protozero::pbf_reader message(view);
    return message.next(field) ? message.get_uint64() : 0;
  };
  const std::vector<protozero::data_view> texts = messages(6);
  EXPECT_TRUE(texts.at(0).empty());
  for (const auto type : messages(1)) types += texts.at(number(type, 1)).to_string() + ' ';
  std::map<uint64_t, std::string> functions;
  for (const auto function : messages(5))
    functions[number(function, 1)] = texts.at(number(function, 2)).to_string();
  std::map<uint64_t, std::string> locations;
  for (const auto location : messages(4)) {
    protozero::pbf_reader line(location);
    line.next(4);
    locations[number(location, 1)] = functions.at(number(line.get_view(), 1));
  }
  std::map<std::string, std::vector<uint64_t>> samples;
  for (const auto view : messages(2)) {
    protozero::pbf_reader sample(view);
    std::string path;
    sample.next(1);
    for (const uint64_t location : sample.get_packed_uint64()) path.insert(0, '/' + locations.at(location));
    sample.next(2);
    const auto values = sample.get_packed_uint64();
    std::vector<uint64_t>& sums = samples[path];
    sums.resize(static_cast<size_t>(std::distance(values.begin(), values.end())));
    std::transform(values.begin(), values.end(), sums.begin(), sums.begin(), std::plus());
  }
  return samples;
}

TEST_F(Calls, OfAnImportHaveModulesOperatorsAndRangesButNoPlumbing) {
  EXPECT_EQ(
      output_of("warpwise report m.json --format folded"),
      "main (train.py:1);step *;backward (_tensor.py:570);AddmmBackward0;aten::mm;gemm 150000\n"
      "main (train.py:1);step *;Block.forward (block.py:30);Linear.forward (linear.py:124);aten::linear;"
      "aten::addmm;gemm 200000\n"
      "main (train.py:1);step *;Block.forward (block.py:30);aten::add;add 20000\n"
      "(no call path);earlier 10000\n");
  const Json calls = report("m.json --by call")["calls"];
  expect_members(calls[0], R"({"id": 0, "parent": null, "kind": "python", "name": "main", "file": "train.py",
      "line": 1, "yours": true, "launches": 4, "gpu_ns": 370000, "idle_ns": 270000})");
  expect_members(calls[1], R"({"parent": 0, "kind": "range", "file": null, "line": null})");
  expect_members(calls[3], R"({"parent": 2, "kind": "operator", "idle_ns": 200000})");
  expect_members(calls[5], R"({"parent": 4, "kind": "kernel", "name": "gemm", "idle_ns": 0})");
}

TEST_F(Calls, ALineIsNotSaidToCallWhatBeganItsRange) {
  EXPECT_EQ(kernel_of(report("m.json"), "add")["call_site"]["called"], "decorate_context");
}

TEST_F(Calls, AddUpByModuleAndByOperator) {
  EXPECT_EQ(
      output_of("warpwise report m.json --by module --format csv"),
      "name,launches,gpu_ns,idle_ns,sampled,peak_bytes,with_inner_gpu_ns\n"
      "Linear,2,200000,0,false,,200000\n,1,150000,200000,false,,150000\nBlock,1,20000,70000,false,,220000\n"
      "(no call path),1,10000,0,false,,10000\n");
  const Json operators = report("m.json --by operator")["operators"];
  expect_members(operators[0], R"({"name": "aten::linear", "launches": 2, "gpu_ns": 200000})");
  expect_members(operators[1], R"({"name": "AddmmBackward0", "gpu_ns": 150000})");
  output_of("sed 's/\"Block/\"Linear/; s/: Block_0/: Linear_9/' m.json > nested.json");
  EXPECT_EQ(report("nested.json --by module")["modules"][0]["with_inner_gpu_ns"], 220000);
  EXPECT_THAT(output_of("warpwise report $RECORDED/stencil.wwtrace --by operator"),
              HasSubstr("names no operator of PyTorch or XLA"));
}

TEST_F(Calls, TheDefaultReportGoesBelowALineThatHasMostOfTheTime) {
  for (const char* format : {"text", "markdown"}) {
    EXPECT_THAT(output_of(std::string("warpwise report m.json --format ") + format),
                testing::ContainsRegex("Below train.py:1.*\n(.*\n)?.*Linear .*aten::linear .*200 us .*53%"));
  }
  EXPECT_THAT(output_of("warpwise report $RECORDED/stencil.wwtrace"), Not(HasSubstr("Below")));
}

TEST_F(Calls, ADepthCutsTheTreeAndKeepsItsTime) {
  EXPECT_EQ(output_of("warpwise report m.json --format folded --depth 2"),
            "main (train.py:1);step * 370000\n(no call path);earlier 10000\n");
  expect_members(report("m.json --by call --depth 2")["calls"][3], R"({"id": 3, "parent": 2})");
  EXPECT_THAT(output_of("warpwise report m.json --by call"), Not(HasSubstr("aten::addmm")));
  EXPECT_THAT(output_of("warpwise report m.json --by call --depth 9"), HasSubstr("aten::addmm"));
  expect_refusal("warpwise report m.json --depth 2", "--by call");
  expect_refusal("warpwise report m.json --format folded --kernel gemm", "does not apply");
}

TEST_F(Calls, OfRealRecordingsAddUpToTheirKernelsAndLines) {
  for (const char* files :
       {"$RECORDED/vector_add.wwtrace", "$RECORDINGS/time/cupy.wwtrace", "$RECORDINGS/resnet50_step.wwtrace",
        "$RECORDINGS/format-1/light.wwtrace", "$RECORDINGS/format-1/sampled-graphs.wwtrace",
        "--runs $RECORDINGS/gate/idle_copy.[012].wwtrace",
        "$RECORDED/stencil.wwtrace --from 1ms --to 20ms"}) {
    SCOPED_TRACE(files);
    const Json found = report(files + std::string(" --by call"));
    EXPECT_EQ(sum_of(found["calls"], "launches", true), found["launches"]);
    // Each sampled total is rounded.
    EXPECT_NEAR(static_cast<double>(sum_of(found["calls"], "gpu_ns", true)), found["gpu_ns"].get<double>(),
                10);
    EXPECT_EQ(sum_of(found["calls"], "idle_ns", true),
              sum_of(report(files + std::string(" --by line"))["lines"], "idle_ns"));
  }
}

TEST_F(Calls, OfANativeProgramNameItsCallersAndNotTheRuntime) {
  const std::string folded =
      output_of("warpwise report $RECORDINGS/format-1/sampled-graphs.wwtrace --format folded");
  EXPECT_THAT(folded, HasSubstr("main (graphs.cu:159);replay (graphs.cu:61);cudaGraphLaunch;mix "));
  EXPECT_THAT(folded, Not(HasSubstr("no call path")));
  EXPECT_THAT(output_of("warpwise report $RECORDED/vector_add.wwtrace --format folded"),
              testing::MatchesRegex("(main .vector_add.cu:1[89].;add [0-9]+\n){2}"));
}

TEST_F(Calls, SayWhatIsSampledOrUnknownInEveryFormat) {
  const std::string command = "warpwise report $RECORDINGS/format-1/light.wwtrace --by call --format ";
  for (const char* format : {"text", "json", "csv", "markdown", "html", "folded", "pprof"})
    EXPECT_THAT(output_of(command + format + " 2>&1"), HasSubstr("the path of its first launch")) << format;
  const Json calls = report("$RECORDINGS/format-1/light.wwtrace --by call")["calls"];
  expect_members(calls[0], R"({"sampled": true, "idle_ns": null})");
  expect_members(calls.back(), R"({"gpu_ns": null})");
}

TEST_F(Calls, ForPprofHaveKernelTimeLaunchesAndIdleTime) {
  std::string types;
  auto samples = pprof_samples(output_of("warpwise report m.json --format pprof | gunzip"), types);
  EXPECT_EQ(types, "kernel_time launches idle_time ");
  EXPECT_THAT(samples["/main/step */Block.forward/aten::add/add"], testing::ElementsAre(20000, 1, 0));
  EXPECT_THAT(samples["/main/step */Block.forward/aten::add"], testing::ElementsAre(0, 0, 70000));
  EXPECT_EQ(samples.size(), 6);
  types.clear();
  pprof_samples(output_of("warpwise report $RECORDINGS/format-1/light.wwtrace --format pprof | gunzip"),
                types);
  EXPECT_EQ(types, "kernel_time launches ");
}

TEST_F(Calls, ForPprofAddUpToThePeakOfMemory) {
  std::string types;
  uint64_t bytes = 0;
  const std::string profile =
      output_of("warpwise report $RECORDINGS/memory/kinds.wwtrace --format pprof | gunzip");
  for (const auto& [path, values] : pprof_samples(profile, types)) bytes += values.back();
  EXPECT_THAT(types, testing::EndsWith(" peak_memory "));
  EXPECT_EQ(bytes, report("$RECORDINGS/memory/kinds.wwtrace")["memory"][0]["peak_bytes"]);
}

TEST_F(Calls, KeepAHostileNameAsOneFrame) {
  output_of(R"(sed -i 's/aten::add"/=a;b 1\\n\\u001b[2J|<i>"/' m.json)");
  EXPECT_THAT(output_of("warpwise report m.json --format folded"), HasSubstr(";=a,b 1??[2J|<i>;add 20000\n"));
  EXPECT_THAT(output_of("warpwise report m.json --by operator"), HasSubstr("\n=a;b 1??[2J|<i> "));
  EXPECT_THAT(output_of("warpwise report m.json --by operator --format csv"), HasSubstr("\n\"'=a;b 1??"));
  EXPECT_THAT(output_of("warpwise report m.json --by call --format markdown"), Not(HasSubstr("<i>")));
}

TEST_F(Calls, APathThatIsTooDeepKeepsItsInnerFramesAndSaysSo) {
  std::ostringstream events;
  for (int level = 0; level < 300; ++level) {
    events << R"({"ph": "X", "cat": "python_function", "name": "a.py()" << level
           << R"(): f", "tid": 1, "ts": )" << level << R"(, "dur": )" << 1000 - 2 * level << "},";
  }
  write("deep.json", R"({"traceEvents": [)" + events.str() + R"(
      {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "tid": 1, "ts": 400, "dur": 5, "args": {"correlation": 1}},
      {"ph": "X", "cat": "kernel", "name": "k", "ts": 410, "dur": 5, "args": {"device": 0, "correlation": 1}}]})");
  const Json found = report("deep.json --by call");
  EXPECT_EQ(found["calls"].size(), 257);
  EXPECT_EQ(found["kernels"][0]["call_site"]["line"], 299);
  EXPECT_THAT(found["notes"].dump(), HasSubstr("over 256 frames"));
}

// Its 200 steps compile twice: before the first, and in step 100 for a short batch.
TEST_F(Calls, JaxsAutotuningIsKeptApartAndItsModuleIsNamed) {
  const std::string trace = SOURCE_FOLDER "/tests/recordings/jax_recompiles.wwtrace";
  const Json found = report(trace + " --by module");
  expect_members(found["modules"][0], R"({"name": "jit_train_step", "launches": 48600})");
  expect_members(found["steps"], R"({"count": 200, "autotuning": 1})");
  expect_members(found["steps"]["slowest"][0], R"({"step": 100, "autotunes": true})");
  EXPECT_THAT(found["findings"][0]["message"],
              testing::AllOf(HasSubstr("in step 100"), HasSubstr("new shape")));
  EXPECT_EQ(kernel_of(found, "DelayKernel")["autotuning"], true);
  EXPECT_EQ(kernel_of(found, "input_convert_reduce_fusion")["autotuning"], false);
  EXPECT_THAT(output_of("warpwise report " + trace), Not(HasSubstr("Redzone")));
}

TEST_F(Calls, AWrapperThatLaunchesEverythingShowsItsCallers) {
  const auto report_of = [&](TestKernel second) {
    TraceBuilder trace;
    trace.process(1);
    for (const uint32_t site : {1, 2}) {
      wire::CallStack& stack = *trace.batch().records.add_sites();
      stack.set_site(site);
      const std::tuple<std::string, const char*, uint32_t> frames[] = {
          {"launch" + std::to_string(site), "/src/forall.h", 12},
          {"forall", "/src/forall.h", 30},
          {site == 1 ? "advect" : "diffuse", "/src/app.cu", 10 * site},
          {"main", "/src/app.cu", 99}};
      for (const auto& [function, file, line] : frames) {
        wire::Frame& frame = *stack.add_frames();
        frame.set_module("/bin/train");
        frame.set_function(function);
        frame.set_file(file);
        frame.set_line(line);
      }
      const uint64_t start_ns = uint64_t{10'000} * site;
      trace.add({.configuration = site == 1 ? kSolve : second,
                 .start_ns = start_ns,
                 .duration_ns = site == 1 ? 1000U : 3000U,
                 .thread = 1,
                 .site = site,
                 .call_ns = start_ns});
    }
    write("t.wwtrace", trace.ends().bytes());
    return output_of("warpwise report t.wwtrace | tr -s ' '");
  };
  EXPECT_THAT(report_of(kPack),
              testing::AllOf(HasSubstr("Callers of forall.h:12"),
                             HasSubstr("diffuse app.cu:20 3.00 us 75% 1\nadvect app.cu:10 1.00 us 25% 1\n")));
  EXPECT_THAT(report_of(kSolve), Not(HasSubstr("Callers of")));
}

}  // namespace
}  // namespace warpwise::tests
