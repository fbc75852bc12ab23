#include "reporter/view/report.h"

namespace warpwise::reporter {
namespace {

struct ListedSection {
  MakeSection* make;
  std::optional<Medium> only_in;
  std::optional<Medium> not_in;
};

// The page has cards of its own for the heading, the kernels and the advice.
constexpr ListedSection kSections[] = {
    {heading_section, Medium::kTerminal},
    {losses_section},
    {out_of_memory_section},
    {leak_section},
    {rejections_section},
    {time_section},
    {phases_section},
    {startup_section},
    {host_code_section},
    {no_kernels_section},
    {below_line_section, {}, Medium::kPage},
    {lines_section},
    {ranks_section},
    {ranges_section},
    {calls_section},
    {kernels_section, Medium::kTerminal},
    {graphs_section, Medium::kPage},
    {copies_section, {}, Medium::kMarkdown},
    {memory_section},
    {details_section, Medium::kTerminal},
    {source_section, Medium::kTerminal},
    {bottlenecks_section, Medium::kTerminal},
    {hot_lines_section},
    {advice_section, {}, Medium::kPage},
    {notes_section},
};

constexpr MakeSection* kSectionsOfMemory[] = {heading_section, losses_section, out_of_memory_section,
                                              leak_section,    memory_section, notes_section};

MakeSection* section_of(Grouping by) {
  return is_of_calls(by)          ? calls_section
         : by == Grouping::kLine  ? lines_section
         : by == Grouping::kRange ? ranges_section
                                  : nullptr;
}

// In a terminal, the table that was asked for comes before the usual ones.
std::vector<ListedSection> in_order(const ViewOptions& options) {
  std::vector<ListedSection> sections(std::begin(kSections), std::end(kSections));
  const auto asked = std::ranges::find(sections, section_of(options.by), &ListedSection::make);
  if (asked != sections.end() && options.medium == Medium::kTerminal)
    std::rotate(std::ranges::find(sections, &time_section, &ListedSection::make), asked, std::next(asked));
  return sections;
}

}  // namespace

View report_view(const Summary& summary, const ViewOptions& options) {
  View view;
  for (const auto& [make, only_in, not_in] : in_order(options)) {
    if (only_in.value_or(options.medium) != options.medium || not_in == options.medium) continue;
    if (options.by == Grouping::kMemory && std::ranges::count(kSectionsOfMemory, make) == 0) continue;
    if (Section section = make(summary, options); !section.blocks.empty()) view.push_back(std::move(section));
  }
  return view;
}

}  // namespace warpwise::reporter
