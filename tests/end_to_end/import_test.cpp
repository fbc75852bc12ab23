// `report` and `compare` on other profilers' files.

#include <fstream>

#include "reporter/import/csv_text.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class Import : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    output_of("cp " SOURCE_FOLDER "/tests/fuzz/inputs/import/* .");
  }
  void run_sql(const std::string& sql) {
    write("q.sql", sql);
    output_of(
        R"py(python3 -c 'import sqlite3; sqlite3.connect("nsys.sqlite").executescript(open("q.sql").read())')py");
  }
};

TEST_F(Import, EveryReferenceSampleGivesItsFigures) {
  const std::string folder = kReferenceData + "other-profilers/";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "the reference data is absent";
  std::ifstream table(folder + "expected.csv");
  std::string line;
  int samples = 0;
  for (std::getline(table, line); std::getline(table, line); ++samples) {
    const std::vector<std::string> expected = reporter::import::split_fields(line, ',');
    const Json found = report(folder + expected[0]);
    std::set<Json> names;
    for (const Json& kernel : found["kernels"]) names.insert(kernel["name"]);
    uint64_t copies = 0;
    for (const Json& total : found["transfers"])
      copies += total["kind"] == "memset" ? 0 : total["count"].get<uint64_t>();
    const Json& time = found["time"][0];
    const Json figures = {time["ordinal"],   found["launches"], names.size(),    found["gpu_ns"], copies,
                          time["window_ns"], time["kernel_ns"], time["copy_ns"], time["idle_ns"]};
    for (size_t column = 1; column < expected.size(); ++column)
      EXPECT_EQ(figures[column - 1].dump(), expected[column]) << line;
    expect_members(found, R"({"mode": "imported", "complete": true})");
  }
  EXPECT_GE(samples, 9);
}

TEST_F(Import, TorchProfilerKeepsEveryDigitAndNamesLinesOperatorsAndRanges) {
  const Json found = report("torch.json --by line");
  expect_members(found["time"][0],
                 R"({"pid": 51, "rank": 3, "window_ns": 371875, "kernel_ns": 30500, "copy_ns": 2000})");
  EXPECT_EQ(found["time"][0]["idle_by_cause"]["allocation"], 90000);
  expect_members(kernel_of(found, "scale<float>"),
                 R"({"static_shared_bytes": null, "dynamic_shared_bytes": null, "shared_bytes": 49152,
      "theoretical_occupancy": 0.25, "achieved_source": "estimated", "local_bytes": null})");
  expect_members(kernel_of(found, "scale<float>")["call_site"],
                 R"({"file": "train.py", "line": 10, "called": "scale"})");
  expect_members(kernel_of(found, "scale_backward")["call_site"], R"({"file": "train.py", "line": 20})");
  expect_members(kernel_of(found, "orphan"),
                 R"({"launches": 1, "total_ns": 0, "grid": null, "call_site": null})");
  EXPECT_THAT(found["lines"].dump(), HasSubstr(R"("function":"aten::item")"));
  expect_members(report("torch.json --by range")["ranges"][0],
                 R"({"name": "ProfilerStep#1", "launches": 2})");
  // Values then lie across the edges of the parser's window.
  output_of(
      R"((head -n 2 torch.json; yes '{"ph": "i", "name": "mark", "ts": 1.5},' | head -n 500000; tail -n +3 torch.json) > long.json)");
  EXPECT_EQ(report("long.json --by line")["kernels"], found["kernels"]);
  EXPECT_EQ(json_of("gzip -c torch.json | warpwise report - --by line")["kernels"], found["kernels"]);
}

TEST_F(Import, NsightSystemsKeepsProcessesApartAndNeverShowsTheEnvironment) {
  const Json found = report("nsys.sqlite --by range");
  expect_members(kernel_of(found, "scale<float>"),
                 R"({"launches": 2, "total_ns": 3000, "theoretical_occupancy": 1})");
  expect_members(found["time"][0], R"({"pid": 61, "window_ns": 2400, "copy_ns": 500})");
  expect_members(found["ranges"][1], R"({"name": "solve", "total_ns": 1000})");
  EXPECT_EQ(json_of("cat nsys.sqlite | warpwise report - --by range"), found);
  for (const std::string format : {"text", "json", "csv", "markdown", "html", "perfetto", "cuda-profile"})
    EXPECT_THAT(output_of("warpwise report nsys.sqlite --format " + format), Not(HasSubstr("secret")));
  output_of("cmp nsys.sqlite " SOURCE_FOLDER "/tests/fuzz/inputs/import/nsys.sqlite");
}

TEST_F(Import, NothingInADatabasesSchemaIsTrusted) {
  run_sql(R"(DROP TABLE NVTX_EVENTS;
      CREATE VIEW NVTX_EVENTS AS WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT x AS start FROM n;
      ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL ADD COLUMN graphNodeId AS (length(hex(zeroblob(900000000))));
      UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET end = 'late';)");
  const Json found = report("nsys.sqlite");
  expect_members(found, R"({"launches": 2, "complete": false, "transfers": []})");
  EXPECT_EQ(found["kernels"][0]["graph_launches"], 0);
}

TEST_F(Import, NsightComputeGivesMeasuredOccupancyAndTheBottleneck) {
  expect_members(report("ncu_details.csv")["kernels"][0],
                 R"({"grid": [4096,1,1], "total_ns": 1234560, "static_shared_bytes": 4000,
      "achieved_occupancy": 0.9125, "achieved_source": "measured", "bottleneck": "compute", "tensor_throughput": null})");
  const Json raw = report("ncu_raw.csv");
  expect_members(kernel_of(raw, "histogram"),
                 R"({"total_ns": 52000, "bottleneck": "atomics", "achieved_source": null})");
  expect_members(kernel_of(raw, "gemm"), R"({"total_ns": null, "bottleneck": "tensor"})");
  EXPECT_EQ(raw["time"][0]["window_ns"], nullptr);
  expect_refusal("warpwise report ncu_raw.csv --from 1", "start times. Nsight Compute records none");
  expect_refusal("warpwise report ncu_raw.csv -o t.pftrace", "--format perfetto needs start times");
}

TEST_F(Import, NvprofsKilobyteIsToldFromItsThroughput) {
  const Json binary = report("nvprof.csv");
  expect_members(
      binary["kernels"][0],
      R"({"launches": 2, "total_ns": 500000, "static_shared_bytes": 1088, "dynamic_shared_bytes": 16})");
  expect_members(binary["transfers"][0], R"({"count": 1, "bytes": 4194304})");
  output_of(
      "sed 's/976.562500/1000.000000/' nvprof.csv > decimal.csv; cat nvprof.csv decimal.csv > joined.csv");
  EXPECT_EQ(report("decimal.csv")["transfers"][0]["bytes"], 4000000);
  const Json joined = report("joined.csv");
  EXPECT_EQ(joined["transfers"][0]["bytes"], 8194304);
  EXPECT_EQ(joined["runs"][0]["processes"], 2);
}

TEST_F(Import, ACutFileIsReadAsFarAsItGoesAndCalledIncomplete) {
  for (const std::string command :
       {"head -c 700 torch.json", "gzip -c torch.json | head -c -60", "head -c -20 nvprof.csv",
        "head -c -9 ncu_raw.csv", "head -c -512 nsys.sqlite"}) {
    const Json found = json_of(command + " | warpwise report -");
    EXPECT_EQ(found["complete"], false) << command;
    EXPECT_GE(found["launches"], 1) << command;
  }
}

TEST_F(Import, NsightSystemsFindsTheGpuThatAProcessNumbersOtherwise) {
  run_sql(R"(
      DROP TABLE IF EXISTS TARGET_INFO_CUDA_GPU; DROP TABLE IF EXISTS TARGET_INFO_GPU;
      CREATE TABLE TARGET_INFO_GPU(id, name, smCount, computeMajor, computeMinor);
      INSERT INTO TARGET_INFO_GPU VALUES (0, 'for the display', 4, 6, 1), (5, 'for computing', 132, 9, 0);
      CREATE TABLE TARGET_INFO_CUDA_DEVICE AS
          SELECT DISTINCT 5 AS gpuId, deviceId AS cudaId, globalPid >> 24 & 16777215 AS pid
          FROM CUPTI_ACTIVITY_KIND_KERNEL;)");
  EXPECT_EQ(report("nsys.sqlite")["kernels"][0]["device"], "for computing");
}

TEST_F(Import, NsightComputesDetailsPageIsReadHoweverItIsPrinted) {
  const auto kernel = [&](const std::string& duration, const std::string& more = "") {
    write(
        "n.csv",
        R"csv("ID","Process ID","Kernel Name","Block Size","Grid Size","CC","Metric Name","Metric Unit","Metric Value","Rule Name","Rule Description"
0,9,k,"(256, 1, 1)","(4096, 1, 1)",9.0,Compute (SM) Throughput,%,70
0,9,k,"(256, 1, 1)","(4096, 1, 1)",9.0,)csv" +
            duration + '\n' + more);
    const Json found = report("n.csv");
    expect_members(found, R"({"complete": true, "launches": 1, "gpu_ns": 1420832})");
    return found["kernels"][0];
  };
  for (const char* duration :
       {R"(Duration,ns,"14,20,832")", "Duration,ns,1'420'832", "Duration,ns,1\u2019420\u2019832",
        "Duration (gpu__time_duration.sum),ns,1420832"})
    kernel(duration);
  const std::string plain = "Duration,ns,1420832";
  const std::string row = R"csv(0,9,k,"(256, 1, 1)","(4096, 1, 1)",9.0,)csv";
  kernel(plain, "GPU ID,GPU Name,NUMA ID\n0,Quadro P620,0\n1,H100,0\n");
  EXPECT_THAT(
      kernel(plain, row + "DRAM Throughput,%,5\n" + row +
                        ",,,Pipes,FP64 is the highest-utilized pipeline (69.5%)\n")["bottleneck_reason"]
          .dump(),
      HasSubstr("Use float"));
  const std::string wasteful = row + "DRAM Throughput,%,88\n" + row +
                               ",,,UncoalescedGlobalAccess,3 excessive sectors (67% of the total\n" + row;
  EXPECT_EQ(kernel(plain, wasteful + "L1/TEX Hit Rate,%,5\n")["bottleneck"], "memory-access");
  EXPECT_EQ(kernel(plain, wasteful + "L1/TEX Hit Rate,%,64\n")["bottleneck"], "dram");
  expect_refusal("echo packed > a.ncu-repz; warpwise report a.ncu-repz", "ncu --import a.ncu-repz");
}

TEST_F(Import, TimesOfDifferentToolsAreOnlyUnsure) {
  for (const std::string other : {"torch.json", "ncu_details.csv", "nvprof.csv"}) {
    const Json found = json_of("warpwise compare " + other + " nsys.sqlite");
    EXPECT_EQ(found["outcome"], "unsure") << other;
    expect_members(found["kernels"][0], R"({"mangled_name": "_Z5scaleIfEvPT_", "verdict": "unsure"})");
  }
  output_of(
      "warpwise report torch.json --format json -o base.json; sed 's/\"dur\": 20.5/\"dur\": 90/' torch.json "
      "> slow.json");
  EXPECT_EQ(shell("warpwise compare base.json slow.json").status, 1);
  expect_refusal("cp torch.json copy.json; warpwise report torch.json copy.json", "is a copy of");
}

TEST_F(Import, WhatCannotBeReadGetsTheCommandThatMakesAReadableFile) {
  const std::pair<std::string, const char*> files[] = {
      {"NVIDIA Tegra Profiler Report 2025", "nsys export --type sqlite --output report.sqlite 'a b'"},
      {std::string("NVR\0\1", 5), "ncu --import 'a b' --csv"},
      {"SQLite format 3 CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY(_id_ INTEGER",
       "nvprof --import-profile 'a b' --print-gpu-trace"},
      {"\"Type\",\"Time(%)\",\"Time\",\"Calls\"\n", "nvprof --print-gpu-trace --csv"},
      {"Time (%),Total Time (ns),Instances\n", "nsys export"},
      {"  Name  Self CPU %  Self CPU\n", "export_chrome_trace"},
      {"==PROF== Connected to process 5\n  Duration us 5\n", "ncu --set full --csv"},
      {R"({"traceEvents": []})", "ProfilerActivity.CUDA"},
      {R"({"traceEvents": [")" + std::string(9 << 20, 'x'), "limit of 2 MiB"},
      {R"({"traceEvents": )" + std::string(100, '['), "limit of 64"}};
  for (const auto& [text, command] : files) {
    write("a b", text);
    expect_refusal("warpwise report 'a b'", command);
  }
  expect_refusal(
      R"((echo '{"traceEvents": ['; head -c 80M /dev/zero | tr '\0' ' ') | gzip > bomb; warpwise report bomb)",
      "over the limit");
}

}  // namespace
}  // namespace warpwise::tests
