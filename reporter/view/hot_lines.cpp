#include "reporter/view/hot_lines.h"

#include <fmt/core.h>

#include <map>

#include "reporter/model/selection.h"
#include "reporter/names/distinct_names.h"
#include "reporter/names/stalls.h"
#include "reporter/view/source_text.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kKernelsWithHotLines = 3;
constexpr size_t kHotLinesOfKernel = 3;
constexpr double kLeastKernelShare = 0.1;
constexpr double kLeastHotShare = 0.1;
constexpr size_t kAnnotatedLines = 20;
constexpr size_t kWidestSource = 200;
constexpr const char* kWhereStallsLand =
    "Shares are of the kernel's sampled warps. A stall counts for the line that waits, which may come after "
    "its cause.";

std::string how_to_get_lines(const Configuration& kernel) {
  const std::string& framework = kernel.origin.framework;
  if (framework == "Numba") return "For its lines, pass lineinfo=True to cuda.jit.";
  if (framework == "Triton") return "For its lines, unset TRITON_DISABLE_LINE_INFO.";
  return "For its lines, compile it with -lineinfo, which does not slow it.";
}

std::string why_no_samples(const Summary& summary, const Configuration& kernel) {
  return kernel.samples ? "it has only " + counted(kernel.samples->count, "sample") : summary.why_no_samples;
}

// The hot lines of one file, each with its neighbours.
void add_file(Table& table, const std::map<uint32_t, const HotLine*>& hot, const SourceText& source,
              Medium medium) {
  std::map<uint32_t, const HotLine*> shown = hot;
  for (const auto& [number, line] : hot) {
    if (number > source.lines.size()) continue;
    shown.try_emplace(std::max(number - 1, 1U));
    // A gap of one line takes no less room than that line.
    if (hot.contains(number + 3)) shown.try_emplace(number + 1);
  }
  const auto text_of = [&](uint32_t number) {
    return number <= source.lines.size() ? source.lines[number - 1] : "";
  };
  size_t margin = SIZE_MAX;
  for (const auto& [number, line] : shown) margin = std::min(margin, text_of(number).find_first_not_of(' '));
  for (const auto& [number, line] : shown) {
    const std::string whole = text_of(number);
    const size_t start = std::min(whole.find_first_not_of(' '), whole.size());
    std::string text;
    for (size_t column = margin; column < start && column < kWidestSource; ++column)
      text += medium == Medium::kTerminal ? " " : "\u00a0";
    text += fitted(whole.substr(start), kWidestSource);
    table.rows.push_back({{{place_text({hot.begin()->second->file, number})},
                           Cell::share(line == nullptr ? std::nullopt : std::optional(line->share)),
                           Cell::name(text),
                           {line == nullptr ? "" : why_it_stalls(*line)}},
                          line == nullptr                 ? Style::kDim
                          : line->share >= kLeastHotShare ? Style::kBold
                                                          : Style::kPlain});
  }
}

}  // namespace

Section annotated_source(const Summary& summary, const Configuration& kernel, Medium medium) {
  Section section{"source", "Inside the kernel"};
  const KernelSamples* samples = kernel.usable_samples();
  if (samples == nullptr) {
    if (const std::string why = why_no_samples(summary, kernel); !why.empty())
      section.say("No lines or stalls: " + why + ".");
    return section;
  }
  section.say(fmt::format("By {}: {}.", counted(samples->count, "sample"), stalls_text(*samples)));
  if (samples->lines.empty()) {
    if (kernel.origin.library.empty()) section.say(how_to_get_lines(kernel));
    return section;
  }
  const std::span lines = std::span(samples->lines).first(std::min(samples->lines.size(), kAnnotatedLines));
  Table table{{{"Line"}, {"Share"}, {"Source"}, {"Mostly"}}, 2};
  std::map<std::string_view, std::map<uint32_t, const HotLine*>> files;
  for (const HotLine& line : lines) files[line.file][line.line] = &line;
  std::vector<std::string> remarks;
  // The file with the hottest line comes first.
  for (const HotLine& line : lines) {
    const auto file = files.extract(line.file);
    if (file.empty()) continue;
    const SourceText source = source_of(line, samples->time_ns);
    if (!source.why_none.empty())
      remarks.push_back(fmt::format("{} {}, so its text is not shown.", line.file, source.why_none));
    add_file(table, file.mapped(), source, medium);
  }
  section.blocks.emplace_back(std::move(table));
  section.say(kWhereStallsLand, Style::kDim);
  for (std::string& remark : remarks) section.say(std::move(remark), Style::kDim);
  return section;
}

Section source_section(const Summary& summary, const ViewOptions& options) {
  Section section{.id = "source", .is_footnote = true};
  if (!options.shows_details) return section;
  const std::vector<KernelGroup> kernels = group_by_kernel(summary, true);
  for (const KernelGroup& kernel : std::span(kernels).first(options.shown(kernels.size(), 5))) {
    const Configuration& first = *kernel.configurations.front();
    const Section own = annotated_source(summary, first, options.medium);
    if (own.blocks.empty()) continue;
    section.say("");
    section.say("Inside " + first.name->brief, Style::kBold);
    section.blocks.insert(section.blocks.end(), own.blocks.begin(), own.blocks.end());
  }
  return section;
}

Section hot_lines_section(const Summary& summary, const ViewOptions& options) {
  if (options.shows_details || options.by != Grouping::kKernel ||
      std::ranges::none_of(summary.configurations,
                           [](const Configuration& entry) { return entry.usable_samples() != nullptr; }))
    return {};
  const DistinctNames names(summary);
  Table table{{{"Inside kernels"}, {"Line"}, {"Share"}, {"Mostly"}}};
  const Configuration* without_lines = nullptr;
  size_t listed = 0;
  for (const KernelGroup& group : group_by_kernel(summary, false)) {
    const Configuration& kernel = *group.configurations.front();
    const KernelSamples* samples = kernel.usable_samples();
    if (summary.share(group.weight_ns) < kLeastKernelShare || kernel.is_autotuning ||
        listed == kKernelsWithHotLines)
      break;
    if (samples == nullptr || (samples->lines.empty() && !kernel.origin.library.empty())) continue;
    ++listed;
    if (samples->lines.empty()) {
      without_lines = &kernel;
      table.rows.push_back({{Cell::name(names[*kernel.name]),
                             {"(all)"},
                             Cell::share(samples->main.share),
                             {std::string(stall_words(samples->main.stall))}}});
    }
    for (const HotLine& line :
         std::span(samples->lines).first(std::min(samples->lines.size(), kHotLinesOfKernel))) {
      const bool is_first = &line == samples->lines.data();
      if (!is_first && line.share < kLeastHotShare) break;
      table.rows.push_back(
          {{Cell::name(is_first || options.medium == Medium::kPage ? names[*kernel.name] : ""),
            {fitted(place_text(line), options.width(30))},
            Cell::share(line.share),
            {why_it_stalls(line)}}});
    }
  }
  if (table.rows.empty()) return {};
  Section section{"hot-lines", "Inside the costliest kernels", {std::move(table)}};
  section.say(std::string("Shares are of each kernel's samples, and count for the line that waits.") +
                  (without_lines != nullptr              ? " " + how_to_get_lines(*without_lines)
                   : options.medium == Medium::kTerminal ? " --kernel REGEX shows the source."
                                                         : ""),
              Style::kDim);
  return section;
}

}  // namespace warpwise::reporter
