#pragma once

#include "reporter/advice/ranking.h"
#include "reporter/view/section.h"

namespace warpwise::reporter {

enum class Medium : uint8_t { kTerminal, kMarkdown, kPage };
enum class Grouping : uint8_t { kKernel, kLine, kRange, kRank, kMemory, kCall, kModule, kOperator };
// Whether its groups are sums over the tree of calls.
constexpr bool is_of_calls(Grouping by) { return by >= Grouping::kCall; }

struct ViewOptions {
  Medium medium = Medium::kTerminal;
  Grouping by = Grouping::kKernel;  // The summary must have those groups.
  std::optional<size_t> top;        // rows; if empty, what fits one screen
  bool keeps_order = false;         // The user has sorted, so kernels are not ranked by their total time.
  bool shows_details = false;       // The user has picked kernels, and gets all that is known of them.
  bool shows_every_level = false;   // of the tree of calls

  // How many of a list's items to show, given the most that suits a terminal.
  [[nodiscard]] size_t shown(size_t count, size_t on_screen) const {
    return std::min(count, medium == Medium::kPage       ? 1000
                           : medium == Medium::kMarkdown ? 20
                                                         : top.value_or(on_screen));
  }
  // How many letters of a name to show, given what suits a terminal. The page wraps long names.
  [[nodiscard]] size_t width(size_t on_screen) const { return medium == Medium::kPage ? 1000 : on_screen; }
  // "and 3 more lines; --top N shows them."
  [[nodiscard]] std::string and_more(const std::string& rest) const {
    return "and " + rest +
           (medium == Medium::kTerminal ? "; --top N shows them." : "; --format json lists all.");
  }
};

// The sections that have something to say.
View report_view(const Summary& summary, const ViewOptions& options);

// Each makes one section, which has no blocks if there is nothing to say. report.cpp gives their order.
using MakeSection = Section(const Summary&, const ViewOptions&);
MakeSection heading_section, out_of_memory_section, leak_section, memory_section, losses_section,
    rejections_section, time_section, phases_section, startup_section, host_code_section, no_kernels_section,
    ranks_section, lines_section, ranges_section, calls_section, below_line_section, kernels_section,
    graphs_section, copies_section, details_section, source_section, hot_lines_section, bottlenecks_section,
    advice_section, notes_section;

}  // namespace warpwise::reporter
