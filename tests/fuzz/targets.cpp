#include "tests/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "binary/device_code.h"
#include "binary/elf_file.h"
#include "binary/kernel_builds.h"
#include "collector/metrics.h"
#include "collector/rotating_trace.h"
#include "formats/plan.h"
#include "formats/profile_log_writer.h"
#include "inject/samples/cubin.h"
#include "inject/tuning/relaunch/loaded_code.h"
#include "os/output_file.h"
#include "proto/frame.h"
#include "reporter/advice/advise.h"
#include "reporter/import/readers.h"
#include "reporter/read/inputs.h"
#include "reporter/render/csv.h"
#include "reporter/render/json.h"
#include "reporter/render/terminal.h"
#include "reporter/view/report.h"
#include "text/input_error.h"
#include "text/plain_text.h"
#include "tuner/inspection.h"

namespace warpwise::tests {
namespace {

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

// The path of a file in memory, which holds `bytes` until the next call.
std::string file_of(std::string_view bytes) {
  static const int descriptor = memfd_create("input", MFD_CLOEXEC);
  require(
      os::clear_file(descriptor) && lseek(descriptor, 0, SEEK_SET) == 0 && os::write_all(descriptor, bytes),
      "the input can be written");
  return "/proc/self/fd/" + std::to_string(descriptor);
}

// A trace, a CUDA_PROFILE log or another profiler's file.
void read_recording(std::string_view bytes) {
  const reporter::Summary summary =
      reporter::with_advice(reporter::read_summary({file_of(bytes)}, {.by_call = true}));
  const auto by = bytes.size() % 3 == 0 ? reporter::Grouping::kCall : reporter::Grouping::kKernel;
  std::ostringstream json;
  reporter::write_json_report(summary, json, by);
  require(nlohmann::json::accept(json.str()), "a report is valid JSON");
  reporter::render_csv(summary);
  const std::string text = reporter::Terminal().draw(
      reporter::report_view(summary, {.by = by, .shows_details = bytes.size() % 2 == 0}));
  require(text.find('\x1b') == std::string::npos, "a report cannot control the terminal");
}

// A fuzzer cannot get past checksums, so some targets take bare batches with "\n--\n" between them.
std::vector<std::string_view> batches_in(std::string_view bytes) {
  constexpr std::string_view kDivider = "\n--\n";
  std::vector<std::string_view> batches;
  while (!bytes.empty()) {
    batches.push_back(bytes.substr(0, bytes.find(kDivider)));
    bytes.remove_prefix(std::min(batches.back().size() + kDivider.size(), bytes.size()));
  }
  return batches;
}

void read_batches(std::string_view bytes) {
  static proto::FrameEncoder encoder;
  std::string trace = proto::stream_header();
  for (const std::string_view batch : batches_in(bytes)) trace += encoder.encode(batch);
  read_recording(trace);
}

// What `collect` does with a process's batches.
void collect_batches(std::string_view bytes) {
  collector::Metrics metrics(2);
  collector::RotatingTrace trace({.path = "/dev/null", .file_bytes = 1000, .total_bytes = 10000},
                                 [](const std::string&) {});
  trace.begin();
  proto::Batch batch;
  for (const std::string_view serialised : batches_in(bytes)) {
    proto::parse_batch(serialised, batch);
    trace.receive(1, batch, serialised);
    metrics.receive(1, batch, serialised);
    metrics.scrape(0);
  }
  trace.end_stream(1, false);
  metrics.end_stream(1, false);
  require(trace.finish(), "a stream cannot make writing fail");
}

struct Received {
  std::string frames;
  std::string fault;

  bool operator==(const Received&) const = default;
};

Received receive(std::string_view bytes, size_t piece_bytes) {
  Received received;
  proto::FrameDecoder decoder;
  proto::Batch batch;
  try {
    for (size_t start = 0; start < bytes.size(); start += piece_bytes) {
      decoder.append(bytes.substr(start, piece_bytes));
      while (const auto frame = decoder.next()) {
        proto::parse_batch(frame->batch, batch);
        received.frames += frame->framed;
      }
    }
  } catch (const InputError& error) {
    received.fault = error.what();
  }
  return received;
}

// What arrives on the collector's socket.
void read_stream(std::string_view bytes) {
  const Received whole = receive(bytes, bytes.size());
  require(whole == receive(bytes, 1 + bytes.size() % 16), "it does not matter how a stream is cut");
  if (!whole.fault.empty()) throw InputError(whole.fault);
}

void read_log_config(std::string_view bytes) {
  formats::LogOptions options;
  formats::apply_log_config(bytes, options);
  if (options.warnings.size() > 100) options.warnings.resize(100);
  const formats::LogWriter writer(options, 0);
  std::istringstream log(writer.header(0, "GPU", 1) +
                         writer.row(proto::Launch{.duration_ns = 1500}, {.mangled_name = "k"}));
  size_t launches = 0;
  reporter::import::read_profile_log(
      log, 2, "log", [&](const proto::Batch& batch) { launches += batch.tables.of<proto::Launch>().size(); });
  require(launches == 1, "a log is read back, whatever its config");
}

// A fatbin, a cubin or PTX.
void read_device_code(std::string_view bytes) {
  if (binary::is_compiled(bytes)) binary::kernel_builds_in(bytes, [](std::string_view /*part*/) {});
  for (const auto& kernel : tuner::inspect(bytes).kernels)
    require(!kernel.verdict.reason.empty(), "a verdict has a reason");
  if (binary::is_cubin(bytes)) {
    inject::Cubin cubin{std::string(bytes)};
    for (const binary::CubinFunction& function : binary::symbols_of(bytes).functions)
      require(cubin.place_of(function.name, 256, wire::STALL_LONG_SCOREBOARD).stall ==
                  wire::STALL_LONG_SCOREBOARD,
              "a sample keeps its stall");
  }
  const inject::LoadedCode code({bytes}, {.ptx = 90, .binary = 90});
  for (const ptx::Unit& unit : code.ptx().units()) {
    for (const ptx::Function* kernel : unit.kernels())
      require(!code.code_hash(kernel->name).empty(), "a kernel has a hash");
  }
}

void read_plan(std::string_view bytes) {
  const formats::Plan plan = formats::read_plan(file_of(bytes));
  for (const formats::Rule& rule : plan.rules) {
    for (const Dim3 grid : rule.grids) {
      const auto variant = rule.variant_for(grid, rule.block, rule.dynamic_shared_bytes);
      require(!variant || occupancy::is_legal_grid(variant->grid), "a rule gives only legal grids");
    }
  }
  const std::string text = formats::plan_text(plan);
  try {
    require(formats::plan_text(formats::read_plan(file_of(text))) == text,
            "a plan is read back as it was written");
  } catch (const InputError& error) {
    require(false, error.what());
  }
}

constexpr FuzzTarget kTargets[] = {
    {"trace", read_recording},    {"batches", read_batches},  {"stream", read_stream},
    {"collect", collect_batches}, {"log", read_recording},    {"log_config", read_log_config},
    {"fatbin", read_device_code}, {"elf", read_device_code},  {"ptx", read_device_code},
    {"plan", read_plan},          {"import", read_recording},
};

}  // namespace

std::span<const FuzzTarget> fuzz_targets() { return kTargets; }

}  // namespace warpwise::tests
