#include "reporter/render/calculator.h"

#include <fmt/core.h>

#include <cmath>

#include "reporter/model/units.h"
#include "reporter/render/json_value.h"
#include "reporter/view/limiters.h"
#include "text/plain_text.h"

namespace warpwise::reporter::calculator {
namespace {

using occupancy::Resource;

constexpr uint64_t kSharedWithoutOptIn = uint64_t{48} << 10;

std::string question_text(const Answer& answer, const Terminal& terminal) {
  const Question& question = answer.question;
  std::string gpu = "compute capability " + occupancy::capability_name(question.limits.capability);
  if (!question.gpu_name.empty()) gpu = question.gpu_name + ", " + gpu;
  if (question.sms) gpu += ", " + counted(*question.sms, "SM");
  std::string text = terminal.paragraph("GPU        ", gpu);
  text += terminal.paragraph(
      "Block      ",
      fmt::format("{}{} in {}{}", answer.block.dimensions() > 1 ? to_string(answer.block) + " = " : "",
                  counted(answer.block.volume(), "thread"), counted(answer.occupancy.warps_per_block, "warp"),
                  question.block ? "" : " (suggested)"));
  text += terminal.paragraph(
      "Uses       ",
      fmt::format("{} a thread{}, {} of shared memory a block", counted(answer.demand.registers, "register"),
                  question.assumes_registers ? " (assumed: give --registers, from nvcc -Xptxas -v)" : "",
                  counted(answer.demand.shared_bytes, "byte")));
  if (answer.demand.shared_bytes > kSharedWithoutOptIn && !answer.obstacle) {
    text += terminal.paragraph(
        "           ",
        "Over 48 KiB must be dynamic, and allowed by cudaFuncAttributeMaxDynamicSharedMemorySize.");
  }
  if (answer.grid) {
    text += terminal.paragraph(
        "Grid       ",
        fmt::format("{}{}{}", answer.grid->dimensions() > 1 ? to_string(*answer.grid) + " = " : "",
                    counted(answer.grid->volume(), "block"),
                    answer.needs_grid_stride
                        ? ": the most this GPU allows, so the kernel needs a grid-stride loop"
                        : ""));
  }
  return text;
}

std::string limits_text(const Answer& answer) {
  std::string text = "Blocks that an SM has room for, by\n";
  for (const Resource resource : occupancy::kResources) {
    const auto blocks = answer.occupancy.allowed_by(resource);
    // Nothing else is worked out for a block that is too large.
    if (!blocks && (resource == Resource::kBarriers || answer.occupancy.allowed_by(Resource::kWarps) == 0U))
      continue;
    text += fmt::format("  {:<9} {:>8}{}\n", occupancy::resource_name(resource),
                        blocks ? std::to_string(*blocks) : "no limit",
                        answer.occupancy.limited_by(resource) ? "  <- the limit" : "");
  }
  return text;
}

std::string whole_gpu_text(const Answer& answer, const Terminal& terminal) {
  if (answer.obstacle) return "";
  if (!answer.resident_blocks)
    return terminal.paragraph("Whole GPU  ", "give --gpu or --sms for the resident threads and the waves");
  std::string text = terminal.paragraph(
      "Whole GPU  ", fmt::format("{} and {} at once; the smallest grid that fills it is {}",
                                 counted(*answer.resident_blocks, "block"),
                                 counted(*answer.resident_blocks * answer.demand.threads, "thread"),
                                 count_text(*answer.resident_blocks)));
  if (!answer.waves) return text;
  const occupancy::Waves& waves = *answer.waves;
  const std::string tail =
      waves.tail_blocks == 0
          ? "no tail"
          : fmt::format("a tail of {} that is {} full", counted(waves.tail_blocks, "block"),
                        percent_text(static_cast<double>(waves.tail_blocks) /
                                     static_cast<double>(waves.blocks_per_wave)));
  text += terminal.paragraph(
      "Waves      ", fmt::format("{:.2f}: {} full, and {}", waves.count, count_text(waves.whole), tail));
  return text +
         terminal.paragraph("Achieved   ", fmt::format("~{}, estimated from a model",
                                                       percent_text(answer.estimated_achieved.value_or(0))));
}

struct NextStep {
  const char* resource;
  const char* unit;
  occupancy::Step step;
};

std::vector<NextStep> next_steps(const Answer& answer) {
  std::vector<NextStep> steps;
  if (answer.fewer_registers) steps.push_back({"registers", "registers", *answer.fewer_registers});
  if (answer.less_shared) steps.push_back({"shared", "bytes of shared memory", *answer.less_shared});
  if (answer.other_block) steps.push_back({"block", "threads a block", *answer.other_block});
  return steps;
}

Json answer_json(const Answer& answer) {
  const Question& question = answer.question;
  const occupancy::Occupancy& occupancy = answer.occupancy;
  Json json = {{"gpu", json_of(question.gpu_name)},
               {"compute_capability", occupancy::capability_name(question.limits.capability)},
               {"sms", json_of(question.sms)},
               {"block", json_of(answer.block)},
               {"block_suggested", !question.block},
               {"grid", json_of(answer.grid)},
               {"needs_grid_stride", answer.needs_grid_stride},
               {"registers", answer.demand.registers},
               {"registers_assumed", question.assumes_registers},
               {"shared_bytes", answer.demand.shared_bytes},
               {"warps_per_block", occupancy.warps_per_block},
               {"blocks_per_sm", occupancy.blocks_per_sm},
               {"warps_per_sm", occupancy.warps_per_sm()},
               {"occupancy", occupancy.fraction()},
               {"limiters", limiter_names(occupancy)},
               {"reason", json_of(answer.obstacle)},
               {"resident_blocks", json_of(answer.resident_blocks)},
               {"resident_threads",
                answer.resident_blocks ? Json(*answer.resident_blocks * answer.demand.threads) : Json()},
               {"waves", answer.waves ? Json(answer.waves->count) : Json()},
               {"tail_blocks", answer.waves ? Json(answer.waves->tail_blocks) : Json()},
               {"estimated_achieved_occupancy", json_of(answer.estimated_achieved)}};
  return json;
}

}  // namespace

std::string exact_percent(double fraction) { return fmt::format("{:g}%", std::round(fraction * 1000) / 10); }

std::string render_text(const Answer& answer, const Terminal& terminal) {
  const occupancy::Occupancy& occupancy = answer.occupancy;
  std::string text = question_text(answer, terminal) + '\n';
  text += terminal.paragraph("Occupancy  ",
                             fmt::format("{}: {} per SM, {} of {} warps", exact_percent(occupancy.fraction()),
                                         counted(occupancy.blocks_per_sm, "block"), occupancy.warps_per_sm(),
                                         occupancy.max_warps_per_sm),
                             Style::kBold);
  if (answer.obstacle) text += terminal.paragraph("Cannot run ", *answer.obstacle, Style::kRed);
  text += whole_gpu_text(answer, terminal);
  std::vector<std::string> steps;
  for (const NextStep& next : next_steps(answer)) {
    steps.push_back(fmt::format("at {} {}: {}", count_text(next.step.value), next.unit,
                                exact_percent(next.step.occupancy.fraction())));
  }
  if (!steps.empty()) text += terminal.paragraph("Next step  ", joined(steps, "; "));
  return text + '\n' + limits_text(answer);
}

std::string render_json(const Answer& answer) {
  Json json = document("occupancy", answer_json(answer));
  for (const Resource resource : occupancy::kResources) {
    json["limits"][std::string(occupancy::resource_name(resource))] =
        json_of(answer.occupancy.allowed_by(resource));
  }
  json["next_steps"] = Json::array();
  for (const NextStep& next : next_steps(answer)) {
    json["next_steps"].push_back({{"change", next.resource},
                                  {"value", next.step.value},
                                  {"occupancy", next.step.occupancy.fraction()}});
  }
  return json_text(json);
}

std::string render_csv(const Answer& answer) {
  const auto plain = [](const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  const Json json = answer_json(answer);
  std::vector<std::string> keys{"schema_version"};
  std::vector<std::string> cells{std::to_string(kSchemaVersion)};
  for (const auto& member : json.items()) {
    // A list becomes its parts, a single value itself, and null nothing.
    std::vector<std::string> parts;
    for (const Json& part : member.value()) parts.push_back(plain(part));
    keys.push_back(member.key());
    cells.push_back(csv_field(joined(parts, member.key() == "limiters" ? " " : "x")));
  }
  return joined(keys, ",") + '\n' + joined(cells, ",") + '\n';
}

}  // namespace warpwise::reporter::calculator
