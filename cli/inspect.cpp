#include <fmt/core.h>

#include <set>

#include "binary/device_code.h"
#include "binary/kernel_builds.h"
#include "cli/destination.h"
#include "cli/input_files.h"
#include "ingest/kernel_name.h"
#include "os/mapped_file.h"
#include "reporter/model/pattern.h"
#include "reporter/model/units.h"
#include "reporter/render/json_value.h"
#include "text/input_error.h"
#include "tuner/inspection.h"
#include "tuner/recompile/prelude.h"

namespace warpwise::cli {
namespace {

using reporter::Json;
using reporter::Style;
using tuner::Inspection;

Syntax inspect_syntax() {
  return {"inspect",
          "FILE",
          "Says which kernels `tune` can prove safe to launch in another shape, which it can recompile, and "
          "why not the\n"
          "others. FILE is an executable, a library, an object file, a fatbin, a cubin or PTX; - is stdin. "
          "It needs no GPU.",
          "  warpwise inspect ./app\n"
          "  warpwise inspect ./app --kernel gemm --format cuda\n",
          {{"format", "FORMAT", "text (default), json, or cuda: the kernels as CUDA C++"},
           {"kernel", "REGEX", "only the kernels whose name matches"},
           kOutputOption,
           kForceOption}};
}

std::string text_of(const Inspection& inspection, const reporter::Terminal& terminal) {
  std::string text;
  size_t reshapable = 0;
  for (const bool is_proved : {true, false}) {
    for (const auto& [name, verdict, code, why_not_recompilable, translation] : inspection.kernels) {
      if (verdict.free_axes.any() != is_proved) continue;
      reshapable += is_proved ? 1 : 0;
      text += terminal.styled(is_proved ? Style::kGreen : Style::kYellow,
                              is_proved ? "reshapable  " : "fixed       ") +
              terminal.styled(Style::kBold, ingest::name_kernel(name)->brief) + "\n" +
              terminal.paragraph("            ", verdict.reason) +
              terminal.paragraph("            ", why_not_recompilable.empty()
                                                     ? "recompilable"
                                                     : "not recompilable: " + why_not_recompilable);
    }
  }
  text += terminal
              .paragraph("", fmt::format("{} of {} can be reshaped, and {} recompiled. {}", reshapable,
                                         reporter::counted(inspection.kernels.size(), "kernel"),
                                         std::ranges::count(inspection.kernels, "",
                                                            &Inspection::KernelVerdict::why_not_recompilable),
                                         tuner::kRaceAssumption))
              .insert(0, text.empty() ? "" : "\n");
  for (const std::string& note : inspection.notes) text += terminal.paragraph("", note);
  return text;
}

Json builds_json(const binary::KernelBuilds& builds, const std::string& mangled_name) {
  Json list = Json::array();
  const auto kernel = builds.by_name.find(mangled_name);
  if (kernel == builds.by_name.end()) return list;
  for (const auto& [architecture, build] : kernel->second) {
    list.push_back({{"arch", to_string(architecture)},
                    {"registers", build.registers},
                    {"static_shared_bytes", build.static_shared_bytes},
                    {"local_bytes", build.local_bytes},
                    {"max_threads_per_block", reporter::json_of(build.max_threads)}});
    if (!build.object.empty()) list.back()["object"] = build.object;
  }
  return list;
}

Json json_of(const Inspection::KernelVerdict& kernel, const binary::KernelBuilds& builds) {
  const occupancy::FreeAxes& free_axes = kernel.verdict.free_axes;
  Json pairs = Json::object();
  for (size_t axis = 0; axis < free_axes.grid_axis.size(); ++axis) {
    if (const auto grid_axis = free_axes.grid_axis[axis])
      pairs[std::string(1, occupancy::kAxisNames[axis])] = std::string(1, occupancy::kAxisNames[*grid_axis]);
  }
  const auto limit = [](uint64_t most) { return most == UINT64_MAX ? Json() : Json(most); };
  return {{"name", ingest::name_kernel(kernel.mangled_name)->full},
          {"mangled_name", kernel.mangled_name},
          {"reshapable", free_axes.any()},
          {"reason", kernel.verdict.reason},
          {"recompilable", kernel.why_not_recompilable.empty()},
          {"why_not_recompilable", reporter::json_of(kernel.why_not_recompilable)},
          {"code", reporter::json_of(kernel.code)},
          {"pairs", pairs},
          {"max_threads", limit(free_axes.max_threads)},
          {"max_blocks", limit(free_axes.max_blocks)},
          {"builds", builds_json(builds, kernel.mangled_name)}};
}

std::string json_of(const Inspection& inspection, const binary::KernelBuilds& builds) {
  Json kernels = Json::array();
  for (const Inspection::KernelVerdict& kernel : inspection.kernels)
    kernels.push_back(json_of(kernel, builds));
  return reporter::json_text(reporter::document(
      "inspection",
      {{"assumption", tuner::kRaceAssumption}, {"notes", inspection.notes}, {"kernels", kernels}}));
}

std::string cuda_of(const Inspection& inspection, const std::string& path) {
  if (inspection.kernels.empty()) throw InputError("found no kernel to translate in " + path);
  std::string text;
  std::string refusal;
  for (const Inspection::KernelVerdict& kernel : inspection.kernels) {
    if (!kernel.translation.empty()) {
      text += kernel.translation;
    } else {
      refusal = ingest::name_kernel(kernel.mangled_name)->brief +
                " cannot be translated: " + kernel.why_not_recompilable;
      if (inspection.kernels.size() > 1) tell(refusal);
    }
  }
  if (text.empty()) throw InputError(refusal);
  return tuner::recompile::kPrelude + text;
}

}  // namespace

int inspect_command(const Words& words) {
  const auto arguments = Arguments::parse(inspect_syntax(), words);
  if (!arguments) return 0;
  if (arguments->operands().size() != 1) arguments->misuse("name one file, as in: warpwise inspect ./app");
  const std::string format = arguments->format({"text", "json", "cuda"});
  const reporter::Pattern filter(arguments->text("kernel").value_or(""));
  const auto matches = [&](const std::string& mangled_name) {
    return filter.matches(*ingest::name_kernel(mangled_name));
  };
  const Destination destination(*arguments, output_kind("inspect", format), arguments->operands());
  const std::string path = as_file(arguments->operands().front());
  Inspection inspection;
  binary::KernelBuilds builds;
  const os::MappedFile file(path);
  try {
    inspection = tuner::inspect(file.bytes(),
                                [&](const std::string& name) { return format == "cuda" && matches(name); });
    if (format == "json" && binary::is_compiled(file.bytes()))
      builds = binary::kernel_builds_in(file.bytes(), os::MappedFile::release);
  } catch (const std::exception& error) {
    throw InputError("cannot inspect " + path + ": " + error.what());
  }
  // Machine code may hold kernels that the PTX beside it does not.
  std::set<std::string> listed;
  for (const Inspection::KernelVerdict& kernel : inspection.kernels) listed.insert(kernel.mangled_name);
  for (const auto& [name, by_architecture] : builds.by_name) {
    if (!listed.contains(name)) inspection.kernels.push_back({name, {.reason = "it has no PTX"}});
  }
  std::erase_if(inspection.kernels,
                [&](const Inspection::KernelVerdict& kernel) { return !matches(kernel.mangled_name); });
  destination.write(format == "cuda"   ? cuda_of(inspection, path)
                    : format == "json" ? json_of(inspection, builds)
                                       : text_of(inspection, destination.terminal()));
  return 0;
}

}  // namespace warpwise::cli
