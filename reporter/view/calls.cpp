#include "reporter/model/calls.h"

#include "reporter/view/report.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kScreenCalls = 24;
constexpr size_t kScreenSums = 14;
constexpr size_t kSumsBelowLine = 5;

// Its time, share, launches and idle time.
void add_cost(std::vector<Cell>& cells, const CallCost& cost, const Summary& summary) {
  const std::optional<double> gpu_ns = cost.launches > 0 || cost.timed_ns ? cost.timed_ns : std::nullopt;
  cells.insert(cells.end(),
               {Cell::duration(gpu_ns, cost.is_sampled, cost.launches > 0 ? "-" : ""),
                Cell::share(gpu_ns ? std::optional(summary.share(*gpu_ns)) : std::nullopt),
                cost.launches > 0 ? Cell::count(cost.launches) : Cell::figure(""),
                Cell::duration(cost.idle_ns > 0 ? std::optional(cost.idle_ns) : std::nullopt, false, "")});
}

Table cost_table(std::vector<Table::Column> names) {
  names.insert(names.end(), {{"Kernel time"}, {"Share"}, {"Launches", Table::kWide}, {"Idle caused"}});
  return {std::move(names)};
}

void add_caveats(Section& section, const CallProfile& profile) {
  if (profile.host_samples == 0 &&
      std::ranges::any_of(profile.calls, [](const Call& call) { return call.own.idle_ns > 0; }))
    section.say("Idle caused: in the call, or in the host code before it.", Style::kDim);
  for (const std::string& caveat : profile.caveats) section.say(caveat + '.', Style::kDim);
}

bool only_holds_memory(const CallCost& cost) {
  return cost.peak_bytes > 0 && cost.launches == 0 && cost.weight_ns() == 0;
}

// Whether the call is a package's, and hands nearly all of its cost on to one other.
bool only_passes_on(const CallProfile& profile, size_t place) {
  const Call& call = profile.calls[place];
  const bool is_inner_operator = call.frame.kind == CallFrame::kOperator && call.parent &&
                                 profile.calls[*call.parent].frame.kind == CallFrame::kOperator;
  const bool is_of_package = call.frame.kind == CallFrame::kPython && !call.frame.is_users;
  return (is_inner_operator || is_of_package) && call.frame.module.empty() && call.end > place + 1 &&
         profile.calls[place + 1].all.timed_ns == call.all.timed_ns &&
         profile.calls[place + 1].all.weight_ns() >= call.all.weight_ns() / 100 * 99;
}

// The tree less the calls that only pass their cost on. What was below those moves up.
CallProfile shortened(const CallProfile& profile) {
  CallProfile kept;
  std::vector<std::optional<size_t>> nearest_kept(profile.calls.size());
  for (size_t place = 0; place < profile.calls.size(); ++place) {
    const Call& call = profile.calls[place];
    const std::optional<size_t> parent = call.parent ? nearest_kept[*call.parent] : std::nullopt;
    nearest_kept[place] =
        only_passes_on(profile, place) || only_holds_memory(call.all) ? parent : kept.calls.size();
    if (nearest_kept[place] == parent) continue;
    kept.calls.push_back({call.frame, parent, parent ? kept.calls[*parent].depth + 1 : 0, 0, call.all});
  }
  return kept;
}

Section tree_section(const Summary& summary, const CallProfile& whole, const ViewOptions& options) {
  const CallProfile tree = options.shows_every_level ? whole : shortened(whole);
  const std::vector<size_t> shown = costliest_calls(tree, options.shown(tree.calls.size(), kScreenCalls));
  Table table = cost_table({{"Call"}, {"Line"}});
  for (const size_t place : shown) {
    const Call& call = tree.calls[place];
    // Markdown would drop spaces.
    std::string indent;
    for (size_t level = 0; level < call.depth; ++level)
      indent += options.medium == Medium::kTerminal ? " " : "\u00a0\u00a0";
    Table::Row& row = table.rows.emplace_back(
        Table::Row{{Cell::name(indent + call.frame.name),
                    {call.frame.kind == CallFrame::kRange ? "(a range)" : fitted(call.frame.place(), 26)}},
                   call.frame.is_users ? Style::kBold : Style::kPlain});
    add_cost(row.cells, call.shown_cost(), summary);
  }
  Section section{"calls", "Calls", {std::move(table)}};
  if (shown.size() < tree.calls.size())
    section.say(options.and_more(counted(tree.calls.size() - shown.size(), "cheaper call")), Style::kDim);
  if (tree.calls.size() < whole.calls.size())
    section.say("Calls in packages that only lead to one other are left out; --depth N shows every level.",
                Style::kDim);
  return section;
}

Section sums_section(const Summary& summary, const CallProfile& profile, const ViewOptions& options) {
  const bool is_by_module = options.by == Grouping::kModule;
  std::vector<CallSum> sums = is_by_module ? sums_by_module(profile) : sums_by_operator(profile);
  std::erase_if(sums, [](const CallSum& sum) { return only_holds_memory(sum.own); });
  const std::string noun = is_by_module ? "module" : "operator";
  if (std::ranges::all_of(sums, [](const CallSum& sum) {
        const std::string name = sum.module + sum.operation;
        return name.empty() || name == CallFrame::unknown().name;
      }))
    return {
        "calls",
        "",
        {Sentence{"The recording names no " + noun + " of PyTorch or XLA; --by call shows what it has."}}};
  const size_t shown = options.shown(sums.size(), kScreenSums);
  Table table = cost_table({{is_by_module ? "Module" : "Operator"}});
  if (is_by_module) table.columns.push_back({"With inner modules"});
  for (const CallSum& sum : std::span(sums).first(shown)) {
    const std::string name = sum.module + sum.operation;
    std::vector<Cell>& cells =
        table.rows
            .emplace_back(Table::Row{{Cell::name(name.empty() ? "(outside every " + noun + ")" : name)}})
            .cells;
    add_cost(cells, sum.own, summary);
    if (is_by_module) cells.push_back(Cell::duration(sum.all.timed_ns, sum.all.is_sampled, ""));
  }
  Section section{"calls", "Calls", {std::move(table)}};
  if (shown < sums.size())
    section.say(options.and_more(counted(sums.size() - shown, "more " + noun)), Style::kDim);
  return section;
}

Section wrapper_section(const Summary& summary, const CallProfile& profile) {
  const std::optional<LaunchWrapper> wrapper = launch_wrapper(profile);
  if (!wrapper) return {};
  const std::string place = wrapper->line.place();
  Table table =
      cost_table({{"Callers of " + fitted(place.empty() ? wrapper->line.name : place, 30)}, {"Line"}});
  // A kernel's own cost has no idle time.
  table.columns.pop_back();
  const size_t shown = std::min(wrapper->callers.size(), kSumsBelowLine);
  for (const auto& [frame, cost] : std::span(wrapper->callers).first(shown)) {
    table.rows.push_back({{Cell::name(frame.name), {fitted(frame.place(), 26)}}});
    add_cost(table.rows.back().cells, cost, summary);
    table.rows.back().cells.pop_back();
  }
  Section section{
      "below-line", "Callers of the line that launches most of the kernel time", {std::move(table)}};
  if (shown < wrapper->callers.size()) section.say("--by call shows all.", Style::kDim);
  return section;
}

}  // namespace

Section calls_section(const Summary& summary, const ViewOptions& options) {
  if (!is_of_calls(options.by) || !summary.calls || summary.calls->calls.empty()) return {};
  Section section = options.by == Grouping::kCall ? tree_section(summary, *summary.calls, options)
                                                  : sums_section(summary, *summary.calls, options);
  if (std::holds_alternative<Table>(section.blocks.front())) add_caveats(section, *summary.calls);
  return section;
}

Section below_line_section(const Summary& summary, const ViewOptions& options) {
  if (options.by != Grouping::kKernel || options.shows_details || !summary.calls) return {};
  const std::optional<size_t> line = dominant_line(*summary.calls);
  std::vector<CallSum> sums = line ? sums_below(*summary.calls, *line) : std::vector<CallSum>();
  std::erase_if(sums, [](const CallSum& sum) { return sum.own.launches == 0; });
  if (!line || sums.size() < 2) return wrapper_section(summary, *summary.calls);
  Table table =
      cost_table({{"Below " + fitted(summary.calls->calls[*line].frame.place(), 30)}, {"Operator"}});
  for (const CallSum& sum : std::span(sums).first(std::min(sums.size(), kSumsBelowLine))) {
    table.rows.push_back({{Cell::name(sum.module.empty() ? "(no module)" : sum.module),
                           Cell::name(fitted(sum.operation, 40))}});
    add_cost(table.rows.back().cells, sum.own, summary);
  }
  Section section{"below-line", "Below the line with most of the kernel time", {std::move(table)}};
  if (sums.size() > kSumsBelowLine)
    section.say("--by call, --by module and --by operator show all.", Style::kDim);
  return section;
}

}  // namespace warpwise::reporter
