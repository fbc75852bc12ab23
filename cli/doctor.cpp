#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "cli/destination.h"
#include "cli/doctor_trials.h"
#include "reporter/render/json_value.h"
#include "text/plain_text.h"

namespace warpwise::cli {
namespace {

using doctor::Check;
using doctor::Status;

constexpr unsigned kProbeLimitSeconds = 120;

Syntax doctor_syntax() {
  return {"doctor",
          "",
          "Checks the driver, the GPUs, CUPTI, the counters and other profilers, by recording one small\n"
          "kernel on each visible GPU, and says how to fix what does not work.",
          "  warpwise doctor\n"
          "  warpwise doctor --strict --format json -o health.json\n",
          {{"format", "FORMAT", "text (default) or json"},
           kOutputOption,
           kForceOption,
           {"strict", nullptr, "exit with 1 unless every check passes"},
           // With these it is the test program that the checks run.
           {"probe", "FILE", nullptr},
           {"launches", "N", nullptr}}};
}

const char* name_of(Status status) {
  constexpr const char* kNames[] = {"ok", "warning", "failed", "skipped"};
  return kNames[static_cast<size_t>(status)];
}

std::string as_text(const std::vector<Check>& checks) {
  std::string text;
  for (const Check& check : checks) {
    text += fmt::format("{:<9}{:<17}{}\n", name_of(check.status), check.name, printable(check.detail));
    if (!check.fix.empty()) text += fmt::format("{:<26}Fix: {}\n", "", check.fix);
  }
  return text;
}

std::string as_json(const std::vector<Check>& checks, bool all_pass) {
  reporter::Json entries;
  for (const Check& check : checks) {
    entries.push_back({{"name", check.name},
                       {"status", name_of(check.status)},
                       {"detail", printable(check.detail)},
                       {"fix", reporter::json_of(check.fix)}});
  }
  return reporter::json_text(reporter::document("doctor", {{"ok", all_pass}, {"checks", entries}}));
}

int be_probe(const Arguments& arguments, const std::string& path) {
  // Appending can harm no file that was named by mistake.
  std::ofstream findings(path, std::ios::app);
  if (!findings) arguments.refuse("probe", "a file that can be written");
  // A driver in trouble may never return.
  alarm(kProbeLimitSeconds);
  doctor::run_probe(findings, arguments.number("launches", 1, UINT32_MAX).value_or(1));
  return 0;
}

}  // namespace

int doctor_command(const Words& words) {
  const auto arguments = Arguments::parse(doctor_syntax(), words);
  if (!arguments) return 0;
  if (!arguments->operands().empty()) arguments->misuse("doctor takes no operands");
  if (const auto path = arguments->text("probe")) return be_probe(*arguments, *path);
  const std::string format = arguments->format({"text", "json"});
  const Destination destination(*arguments, output_kind("doctor", format), {});

  const std::vector<Check> checks = doctor::diagnose(gather_evidence());
  const bool all_pass =
      std::ranges::all_of(checks, [](const Check& check) { return check.status == Status::kOk; });
  destination.write(format == "json" ? as_json(checks, all_pass) : as_text(checks));
  return arguments->has("strict") && !all_pass ? 1 : 0;
}

}  // namespace warpwise::cli
