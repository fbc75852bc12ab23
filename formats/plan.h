#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/variant.h"
#include "occupancy/reshape.h"

// What `tune` writes and `apply` follows. docs/tuning.md describes the file.
namespace warpwise::formats {

inline constexpr int kPlanVersion = 3;
// How every plan that `tune` writes begins.
inline constexpr std::string_view kPlanHeading = "# Launch shapes for `warpwise apply`.";

enum class Evidence : uint8_t {
  kChecked,     // replayed: faster, with identical memory
  kProved,      // that, and the kernel's code cannot tell the two shapes apart
  kRecompiled,  // replayed, and compiled from the kernel's own PTX under conditions that are tested at each
                // launch
  kUnchecked,   // recompiled and faster, but the kernel's result varies from run to run, so none was compared
};
inline constexpr std::array<std::string_view, 4> kEvidenceNames = {"checked", "proved", "recompiled",
                                                                   "unchecked"};
constexpr std::string_view name_of(Evidence evidence) {
  return kEvidenceNames.at(static_cast<size_t>(evidence));
}

struct Gain {
  uint64_t before_ns = 0;
  uint64_t after_ns = 0;

  [[nodiscard]] double speedup() const {
    return after_ns == 0 ? 1 : static_cast<double>(before_ns) / static_cast<double>(after_ns);
  }
  bool operator==(const Gain&) const = default;
};

struct Rule {
  std::string kernel;  // mangled
  std::string code;    // a hash
  std::string gpu;
  Evidence evidence = Evidence::kChecked;
  bool enabled = true;
  Dim3 block;
  std::vector<Dim3> grids;  // that were timed, with the old block; one if it is a checked shape
  // What runs instead. Any but a checked shape works out the grid for each launch, and ignores the one here.
  Variant variant;

  occupancy::FreeAxes free_axes;      // of a proved rule
  uint32_t dynamic_shared_bytes = 0;  // of a checked shape

  // The GPU time of the launches that it covers in a whole run or, if it is unchecked, of its trials.
  std::optional<Gain> gain;
  std::string source;                          // where the kernel is launched
  std::map<ArgumentPlace, std::string> names;  // as in the source, where debug information has them

  // Whether it gives the same result on any data. Any other is written disabled.
  [[nodiscard]] bool is_exact() const {
    return evidence == Evidence::kProved || evidence == Evidence::kRecompiled;
  }
  [[nodiscard]] bool serves_any_block() const {
    return variant.code && variant.code->made_for.any_block_up_to != 0;
  }
  // Such a rule covers just the launch that was checked.
  [[nodiscard]] bool is_checked_shape() const { return evidence == Evidence::kChecked && !variant.code; }
  // What suits one size of launch may not suit another. That is no risk where only the arguments are assumed.
  [[nodiscard]] bool suits_any_grid() const {
    return serves_any_block() ||
           (variant.code && !variant.code->made_for.remapping && variant.code->made_for.min_blocks == 0);
  }
  // Its code is from a release that could change results with it, so it is never applied.
  [[nodiscard]] bool is_outdated() const { return variant.code && variant.code->machine_code.empty(); }
  [[nodiscard]] bool is_applied() const { return enabled && !is_outdated(); }
  // How to run such a launch of its kernel. Empty if the rule does not cover its shape.
  [[nodiscard]] std::optional<Variant> variant_for(Dim3 grid, Dim3 launch_block, uint32_t shared_bytes) const;
  // Of a rule with code: over its code, and all on which it depends that the code is right.
  [[nodiscard]] std::string checksum() const;
  bool operator==(const Rule&) const = default;
};

struct Choice {
  const Rule* rule = nullptr;  // null if none covers the launch
  Variant variant;
};
// Of the rules for one kernel that cover a launch, those whose timed grids come nearest, and of equals the
// first. One that serves any block comes last. The first whose conditions hold is the one to follow.
using Choices = std::array<Choice, 3>;
Choices choose_rules(std::span<const Rule* const> rules, Dim3 grid, Dim3 block, uint32_t shared_bytes);

// A variant that was run from the same state as the original.
struct Trial {
  Variant variant;
  std::optional<uint64_t> duration_ns;  // empty if it failed
  std::optional<double> occupancy;      // theoretical
  std::string failure;                  // "differs", "faulted", "hung" or "refused"

  bool operator==(const Trial&) const = default;
};

// All that was tried on one launch, whether or not a rule came of it.
struct Search {
  std::string kernel;  // mangled
  std::string gpu;
  Dim3 grid;
  Dim3 block;
  std::vector<Trial> trials;  // the original is the first

  bool operator==(const Search&) const = default;
};

struct Plan {
  // Of whole runs with the rules that `tune` enabled.
  std::optional<Gain> gpu_gain;
  std::optional<Gain> wall_gain;
  std::vector<Rule> rules;
  std::vector<Search> searches;
  int format = kPlanVersion;  // of the file that it was read from

  bool operator==(const Plan&) const = default;

  // Whether the GPU time that is saved can account for the change in wall time. If not, that is noise.
  [[nodiscard]] bool explains_wall_gain() const;
};

// Throws an InputError that has the file and the line.
Plan read_plan(const std::string& path);
Plan parse_plan(std::string_view text);
std::string plan_text(const Plan& plan);

// The shell command that runs a program with the plan at `path`.
std::string apply_line(const std::string& path, const std::vector<std::string>& command);

}  // namespace warpwise::formats
