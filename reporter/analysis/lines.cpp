#include "reporter/analysis/lines.h"

#include <algorithm>

namespace warpwise::reporter {
namespace {

class LineTotals {
 public:
  void add_by_site(const ProcessTime& time) {
    for (const account::Account* account : time.accounts) {
      for (const account::SiteCost& site_cost : account->site_costs) {
        const Cost& cost = site_cost.all;
        Line& line = line_at(time.process.call_site(site_cost.site),
                             cost.gpu_ns + cost.idle_ns() + site_cost.replayed_ns);
        Cost& copies = line.copies ? *line.copies : line.copies.emplace();
        // A graph's kernels count for the lines that captured them.
        const bool launches = site_cost.operation.is_kernel();
        line.launches += launches ? cost.count - site_cost.replayed_launches : site_cost.replayed_launches;
        if (site_cost.operation.is_gpu_work() && !site_cost.operation.is_kernel()) copies += cost;
        add_known(line.gpu_ns, launches ? cost.gpu_ns - std::min(cost.gpu_ns, site_cost.replayed_ns)
                                        : site_cost.replayed_ns);
        add_known(line.idle_ns, cost.idle_ns());
        add_known(line.idle_after_ns, cost.after_ns);
      }
    }
  }

  void add_by_kernel(const Analyses& all, const Process& process) {
    const auto& subtotals = all.get<KernelAnalysis>().of(process).subtotals;
    // In the order of the entries, since that of their addresses varies.
    for (const Entry& entry : all.recording.entries) {
      const auto subtotal = subtotals.find(&entry);
      if (subtotal == subtotals.end()) continue;
      const std::optional<uint64_t> total_ns = subtotal->second.total_ns(subtotal->second.sample_ns());
      Line& line = line_at(all.recording.call_site_of(entry.launch), total_ns.value_or(0));
      line.launches += subtotal->second.launches;
      add_known(line.gpu_ns, total_ns);
    }
  }

  std::vector<Line> take() {
    std::vector<Line> lines;
    for (auto& [place, entry] : lines_) {
      if (entry.line.launches > 0 || entry.line.weight_ns() > 0) lines.push_back(std::move(entry.line));
    }
    std::ranges::stable_sort(lines, std::greater(), &Line::weight_ns);
    return lines;
  }

 private:
  struct Total {
    Line line;
    uint64_t called_ns = 0;
  };

  // A line that calls several functions is shown with the costliest.
  Line& line_at(const std::optional<CallSite>& site, uint64_t cost_ns) {
    Total& entry = lines_[site.value_or(CallSite{}).place()];
    if (!entry.line.site ||
        (site && !site->called.empty() && (entry.line.site->called.empty() || cost_ns > entry.called_ns))) {
      entry.line.site = site;
      entry.called_ns = cost_ns;
    }
    return entry.line;
  }

  std::map<decltype(CallSite().place()), Total> lines_;
};

}  // namespace

std::vector<Line> summarise_lines(const Analyses& all, const std::vector<ProcessTime>& processes) {
  LineTotals totals;
  for (const ProcessTime& time : processes) {
    if (time.coverage().has_costs_by_site()) {
      totals.add_by_site(time);
    } else {
      totals.add_by_kernel(all, time.process);
    }
  }
  return totals.take();
}

}  // namespace warpwise::reporter
