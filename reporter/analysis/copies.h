#pragma once

#include "reporter/analysis/analysis.h"

namespace warpwise::reporter {

// The copies and memsets of each kind.
class CopyAnalysis {
 public:
  explicit CopyAnalysis(const ReadOptions& /*options*/) {}
  static bool is_wanted(const ReadOptions& /*options*/) { return true; }

  void add(Source& /*source*/, Rows<proto::Transfer> transfers) {
    for (const proto::Transfer& transfer : transfers) {
      add({transfer.kind, transfer.copies(),
           transfer.is(wire::TRANSFER_UNSIZED) ? std::nullopt : std::optional(transfer.bytes),
           transfer.is(wire::TRANSFER_UNTIMED) ? std::nullopt : std::optional(transfer.duration_ns)});
    }
  }

  void merge(CopyAnalysis& file, const Moves& /*moves*/) {
    for (const auto& [kind, total] : file.totals_) add(total);
  }

  void snapshot(const Analyses& /*all*/, Summary& summary) const {
    for (const auto& [kind, total] : totals_) summary.transfers.push_back(total);
  }

 private:
  void add(const Transfers& more) {
    Transfers& total = totals_.try_emplace(more.kind, Transfers{more.kind}).first->second;
    total.count += more.count;
    add_known(total.bytes, more.bytes);
    add_known(total.total_ns, more.total_ns);
  }

  std::map<wire::TransferKind, Transfers> totals_;
};

}  // namespace warpwise::reporter
