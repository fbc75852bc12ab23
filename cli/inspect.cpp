#include <fmt/core.h>

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>
#include <filesystem>

#include "cli/destination.h"
#include "cli/input_files.h"
#include "reporter/model/pattern.h"
#include "reporter/model/units.h"
#include "reporter/names/short_name.h"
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
           kOutputOption}};
}

Inspection inspect_file(const std::string& path,
                        const std::function<bool(const std::string&)>& wants_translation) {
  namespace mapping = boost::interprocess;
  try {
    if (std::filesystem::file_size(path) == 0) return tuner::inspect("");
    const mapping::mapped_region file(mapping::file_mapping(path.c_str(), mapping::read_only),
                                      mapping::read_only);
    return tuner::inspect({static_cast<const char*>(file.get_address()), file.get_size()}, wants_translation);
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError("cannot read " + path + ": " + error.code().message());
  } catch (const std::exception& error) {
    throw InputError("cannot inspect " + path + ": " + error.what());
  }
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
              terminal.styled(Style::kBold, reporter::name_kernel(name)->brief) + "\n" +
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
                                                            &Inspection::Kernel::why_not_recompilable),
                                         tuner::kRaceAssumption))
              .insert(0, text.empty() ? "" : "\n");
  for (const std::string& note : inspection.notes) text += terminal.paragraph("", note);
  return text;
}

Json json_of(const Inspection::Kernel& kernel) {
  const occupancy::FreeAxes& free_axes = kernel.verdict.free_axes;
  Json pairs = Json::object();
  for (size_t axis = 0; axis < free_axes.grid_axis.size(); ++axis) {
    if (const auto grid_axis = free_axes.grid_axis[axis])
      pairs[std::string(1, occupancy::kAxisNames[axis])] = std::string(1, occupancy::kAxisNames[*grid_axis]);
  }
  const auto limit = [](uint64_t most) { return most == UINT64_MAX ? Json() : Json(most); };
  return {{"name", reporter::name_kernel(kernel.mangled_name)->full},
          {"mangled_name", kernel.mangled_name},
          {"reshapable", free_axes.any()},
          {"reason", kernel.verdict.reason},
          {"recompilable", kernel.why_not_recompilable.empty()},
          {"why_not_recompilable", reporter::json_of(kernel.why_not_recompilable)},
          {"code", reporter::json_of(kernel.code)},
          {"pairs", pairs},
          {"max_threads", limit(free_axes.max_threads)},
          {"max_blocks", limit(free_axes.max_blocks)}};
}

std::string json_of(const Inspection& inspection) {
  Json kernels = Json::array();
  for (const Inspection::Kernel& kernel : inspection.kernels) kernels.push_back(json_of(kernel));
  return reporter::json_text({{"schema_version", reporter::kSchemaVersion},
                              {"assumption", tuner::kRaceAssumption},
                              {"notes", inspection.notes},
                              {"kernels", kernels}});
}

std::string cuda_of(const Inspection& inspection) {
  std::string text;
  std::string refusal = "it has no such kernel";
  for (const Inspection::Kernel& kernel : inspection.kernels) {
    if (!kernel.translation.empty()) {
      text += kernel.translation;
    } else {
      refusal = reporter::name_kernel(kernel.mangled_name)->brief +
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
  const std::string format = arguments->choice("format", {"text", "json", "cuda"});
  const reporter::Pattern filter(arguments->text("kernel").value_or(""));
  const auto matches = [&](const std::string& mangled_name) {
    return filter.matches(*reporter::name_kernel(mangled_name));
  };
  const Destination destination(*arguments, arguments->operands());
  Inspection inspection = inspect_file(as_file(arguments->operands().front()), [&](const std::string& name) {
    return format == "cuda" && matches(name);
  });
  std::erase_if(inspection.kernels,
                [&](const Inspection::Kernel& kernel) { return !matches(kernel.mangled_name); });
  destination.write(format == "cuda"   ? cuda_of(inspection)
                    : format == "json" ? json_of(inspection)
                                       : text_of(inspection, destination.terminal()));
  return 0;
}

}  // namespace warpwise::cli
