#include "reporter/read/file_kind.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "proto/frame.h"
#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

bool has(std::string_view text, const char* pattern) {
  return RE2::PartialMatch({text.data(), text.size()}, RE2(pattern, RE2::Latin1));
}

// `advice` may hold the file's name as {}.
void refuse_if(bool is_so, const char* advice, const std::string& path) {
  if (is_so) throw InputError(fmt::format(fmt::runtime(advice), shell_word(path)));
}

}  // namespace

FileKind kind_of_file(std::string_view start, const std::string& path) {
  if (start.front() == proto::kMagic.front()) return FileKind::kTrace;
  refuse_if(
      start.starts_with("NVIDIA Tegra Profiler Report"),
      "it is a report of Nsight Systems. Export it with: nsys export --type sqlite --output report.sqlite {}",
      path);
  refuse_if(start.starts_with({"NVR\0", 4}) || start.starts_with({"NVP\0", 4}) || path.ends_with(".ncu-repz"),
            "it is a report of Nsight Compute. Export it with: ncu --import {} --csv --page raw "
            "--print-units base > report.csv",
            path);
  refuse_if(start.starts_with("\177ELF"),
            "it is a binary file of compiled code. Record it with: warpwise run -- {0}, or list its kernels "
            "with: warpwise inspect {0}",
            path);
  if (start.starts_with("SQLite format 3")) {
    refuse_if(has(start, "CREATE TABLE CUPTI_ACTIVITY_KIND_[A-Z_]+ ?\\(_id_"),
              "it is a file of nvprof or the Visual Profiler. Export it with: nvprof --import-profile {} "
              "--print-gpu-trace --csv --log-file report.csv",
              path);
    return FileKind::kNsightSystems;
  }
  const std::string_view text = trimmed(without_byte_order_mark(start));
  if (text.starts_with('{'))
    return has(text, R"("traceEvents"\s*:)") ? FileKind::kTorchProfiler : FileKind::kJson;
  if (has(text, R"(^\[\s*\{)")) return FileKind::kTorchProfiler;

  if (has(text, R"((?i)\bID\b.*\bKernel Name\b|\bKernel Name\b.*\bID\b)")) return FileKind::kNsightCompute;
  if (has(text, R"((?i)\bStart"? ?[,;\t|] ?"?Duration\b)")) return FileKind::kNvprof;
  if (has(text, "(?i)_profile_log_version|gputime")) return FileKind::kLog;
  refuse_if(has(text, R"(Time \(%\)|Total Time \(ns\)|Start \(ns\))"),
            "it is a table of nsys stats. Export the report itself with: nsys export --type sqlite --output "
            "report.sqlite REPORT.nsys-rep",
            path);
  refuse_if(has(text, "Self CPU %"),
            "it is a summary table of torch.profiler. Save the trace with: "
            "prof.export_chrome_trace(\"trace.json\")",
            path);
  // These readers name the command if they find no table.
  if (has(text, R"(==PROF==|==ERROR==|Kernel Name.*Invocations)")) return FileKind::kNsightCompute;
  return has(text, R"(NVPROF is profiling|==\d+== Profiling|Time\(%\))") ? FileKind::kNvprof : FileKind::kLog;
}

}  // namespace warpwise::reporter
