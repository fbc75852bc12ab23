#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>

#include "cli/destination.h"
#include "occupancy/gpus.h"
#include "reporter/calculator/sweep.h"
#include "reporter/model/units.h"
#include "reporter/render/calculator.h"
#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::cli {
namespace {

namespace calculator = reporter::calculator;

Syntax occupancy_syntax() {
  return {"occupancy",
          "",
          "Calculates how many blocks of a kernel run at once, what limits them, and what would lift that. "
          "It needs\n"
          "no GPU. A SIZE is N, WxH or WxHxD.",
          "  warpwise occupancy --gpu h100 --block 256 --registers 40\n"
          "  warpwise occupancy --gpu 'rtx 4090' --problem 1920x1080\n"
          "  warpwise occupancy --cc 8.6 --block 128 --sweep registers\n",
          {{"gpu", "NAME", "a GPU, such as a100, 'rtx 3080' or 'jetson tx2'"},
           {"cc", "X.Y", "a compute capability: 8.6, 86, sm_86 or sm_90a"},
           {"sms", "N", "the number of SMs, in place of the GPU's own"},
           {"block", "SIZE", "threads a block (default: a suggestion)"},
           {"registers", "N", "registers a thread (default 32)"},
           {"shared", "BYTES", "shared memory a block, static and dynamic; 48K is 49152"},
           {"shared-per-thread", "BYTES", "shared memory that grows with the block"},
           {"barriers", "N", "named barriers a block, which limit blocks from 9.0 on"},
           {"grid", "SIZE", "blocks a grid, for the waves and the tail"},
           {"problem", "SIZE", "elements to cover, one a thread; gives the block and the grid"},
           {"sweep", "AXIS", "draw occupancy against one of: block, registers or shared"},
           {"list", nullptr, "list the known GPUs"},
           {"format", "FORMAT", "text (default), json or csv"},
           kOutputOption,
           kForceOption}};
}

std::optional<occupancy::Extent> extent_of(const Arguments& arguments, const std::string& option,
                                           uint64_t most) {
  const auto given = arguments.text(option);
  if (!given) return std::nullopt;
  std::string text(trimmed(lower_case(*given)));
  // As Nsight Compute, a debugger or source code shows it: (384, 1, 1), [384,1,1] or dim3(16, 16).
  if (text.starts_with("dim3")) text.erase(0, 4);
  if (text.size() > 2 && std::string_view("([{").find(text.front()) != std::string_view::npos &&
      std::string_view(")]}").find(text.back()) != std::string_view::npos) {
    text = text.substr(1, text.size() - 2);
    std::ranges::replace(text, ',', 'x');
  }
  // "1,024" is a number and "16,16" is two, but "128,128" could be either.
  const bool by_commas = text.find_first_of("x*") == std::string::npos && !reporter::parse_size(text);
  if (std::ranges::count(text, ',') == 1 && reporter::parse_size(text) && text.find(',') > 1 &&
      option != "block") {
    arguments.refuse(option, "a plain number or WxH, as a comma could mean either");
  }
  Words parts;
  boost::split(parts, text,
               [&](char letter) { return by_commas ? letter == ',' : letter == 'x' || letter == '*'; });
  occupancy::Extent extent = {1, 1, 1};
  for (size_t axis = 0; axis < parts.size(); ++axis) {
    const uint64_t size = reporter::parse_size(parts[axis]).value_or(0);
    if (axis == extent.size() || size == 0 || size > most)
      arguments.refuse(option, fmt::format("N, WxH or WxHxD, each from 1 to {}", most));
    extent[axis] = size;
  }
  return extent;
}

std::optional<Dim3> dim3_of(const Arguments& arguments, const std::string& option) {
  const auto extent = extent_of(arguments, option, UINT32_MAX);
  if (!extent) return std::nullopt;
  return Dim3{static_cast<uint32_t>((*extent)[0]), static_cast<uint32_t>((*extent)[1]),
              static_cast<uint32_t>((*extent)[2])};
}

calculator::Question gpu_question(const Arguments& arguments) {
  arguments.refuse_together("gpu", "cc");
  if (const auto name = arguments.text("gpu")) {
    if (const auto gpu = occupancy::find_gpu(*name)) {
      if (!gpu->note.empty() && !arguments.has("sms")) tell(std::string(gpu->name) + ": " + gpu->note);
      return {std::string(gpu->name) + (gpu->slice.empty() ? "" : " MIG " + gpu->slice),
              occupancy::find_limits(gpu->capability).value(), gpu->sms};
    }
    Words nearest;
    for (const occupancy::Gpu& gpu : occupancy::nearest_gpus(*name, 5)) nearest.emplace_back(gpu.name);
    throw InputError(fmt::format(
        "no GPU is known as '{}'. The nearest are {}. --list shows all, and --cc with --sms describes any",
        *name, reporter::joined(nearest, ", ")));
  }
  const auto text = arguments.text("cc");
  if (!text) arguments.misuse("name the GPU with --gpu or --cc");
  if (const auto limits = occupancy::find_limits(occupancy::parse_capability(*text).value_or(0)))
    return {.limits = *limits};
  Words known;
  for (const occupancy::Limits& limits : occupancy::all_limits())
    known.push_back(occupancy::capability_name(limits.capability));
  arguments.refuse("cc", "one of " + reporter::joined(known, ", "));
}

calculator::Question question_of(const Arguments& arguments) {
  arguments.refuse_together("grid", "problem");
  const auto count = [&](const char* option, uint64_t least, uint64_t most, uint32_t otherwise) {
    return static_cast<uint32_t>(arguments.number(option, least, most).value_or(otherwise));
  };
  calculator::Question question = gpu_question(arguments);
  if (arguments.has("sms")) question.sms = count("sms", 1, 100'000, 0);
  question.kernel = {.registers = count("registers", 0, 100'000, calculator::kAssumedRegisters),
                     .shared_bytes = count("shared", 0, UINT32_MAX, 0),
                     .shared_bytes_per_thread = count("shared-per-thread", 0, INT32_MAX, 0),
                     .barriers = count("barriers", 0, 16, 0)};
  question.assumes_registers = !arguments.has("registers");
  question.block = dim3_of(arguments, "block");
  question.grid = dim3_of(arguments, "grid");
  question.problem = extent_of(arguments, "problem", uint64_t{1} << 50);
  return question;
}

std::string gpu_list() {
  std::string text;
  for (const occupancy::Gpu& gpu : occupancy::all_gpus()) {
    text += fmt::format("{:<30}{:>5}{:>5} SMs\n", gpu.name, occupancy::capability_name(gpu.capability),
                        gpu.sms ? std::to_string(*gpu.sms) : "?");
  }
  return text;
}

}  // namespace

int occupancy_command(const Words& words) {
  const auto arguments = Arguments::parse(occupancy_syntax(), words);
  if (!arguments) return 0;
  if (!arguments->operands().empty())
    arguments->misuse("'" + arguments->operands().front() +
                      "' belongs to no option; quote a name that has spaces");
  const std::string format = arguments->format({"text", "json", "csv"});
  const Destination destination(*arguments, output_kind("occupancy", format), {});
  const auto write = [&](const auto& result) {
    if (format == "text") return destination.write(render_text(result, destination.terminal()));
    destination.write(format == "json" ? render_json(result) : render_csv(result));
  };
  if (arguments->has("list")) {
    arguments->refuse_together("list", "format");
    destination.write(gpu_list());
    return 0;
  }
  const calculator::Answer answer = calculator::answer(question_of(*arguments));
  if (!arguments->has("sweep")) {
    write(answer);
    return 0;
  }
  const auto axis =
      static_cast<calculator::Axis>(arguments->choice_index("sweep", {"block", "registers", "shared"}));
  write(calculator::sweep(answer, axis));
  if (answer.question.assumes_registers && axis != calculator::Axis::kRegisters)
    tell(fmt::format("assuming {} registers a thread; --registers sets them", calculator::kAssumedRegisters));
  if (!answer.question.block && axis != calculator::Axis::kBlock)
    tell("assuming a block of " + to_string(answer.block) + "; --block sets it");
  return 0;
}

}  // namespace warpwise::cli
