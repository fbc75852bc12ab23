#pragma once

#include "reporter/analysis/activity.h"
#include "reporter/analysis/calls.h"
#include "reporter/analysis/copies.h"
#include "reporter/analysis/kernels.h"
#include "reporter/analysis/memory.h"
#include "reporter/analysis/ranges.h"
#include "reporter/analysis/samples.h"
#include "reporter/analysis/times.h"

namespace warpwise::reporter {

// A recording with every analysis of its rows.
class Analyses {
 public:
  // `origins` are a file's runs as an earlier pass found them; only a window needs that.
  Analyses(std::shared_ptr<Shared> shared, const ReadOptions& given,
           std::span<const Recording::RunState> origins = {})
      : recording(std::move(shared)),
        options(given),
        analyses_(made_with(given, std::type_identity<decltype(analyses_)>())),
        origins_(origins) {}

  // The batches of one file, in order. Throws InputError at one that contradicts the format.
  void add(const proto::Batch& batch);
  void end_file();
  // Takes in the next file, whose first run becomes `first_run`. Both files must have ended.
  void merge(Analyses file, size_t first_run);
  // All that has been added so far, costliest configuration first, with no advice yet.
  [[nodiscard]] Summary snapshot() const;

  template <typename Analysis>
  [[nodiscard]] const Analysis& get() const {
    return std::get<Analysis>(analyses_);
  }

  Recording recording;
  ReadOptions options;

 private:
  template <typename... Analysis>
  static std::tuple<Analysis...> made_with(const ReadOptions& given,
                                           std::type_identity<std::tuple<Analysis...>> /*list*/) {
    return {Analysis(given)...};
  }
  template <typename Visit>
  void for_each_analysis(Visit visit) const;
  template <typename Row>
  void add_rows(Source& source, Rows<Row> rows);
  template <typename Row>
  void add_table(Source& source, const proto::Columns<Row>& table);
  void end(Source& source);

  // Each snapshot may read what those before it have put in the summary.
  std::tuple<KernelAnalysis, SampleAnalysis, CopyAnalysis, RangeAnalysis, TimeAnalysis, MemoryAnalysis,
             CallAnalysis, ActivityAnalysis>
      analyses_;
  std::span<const Recording::RunState> origins_;
  IdResolver resolver_;
  std::set<Source*> open_sources_;
};

// What a window counts from. A file that has grown a run since the earlier pass has no origin for it.
inline uint64_t origin_ns(std::span<const Recording::RunState> runs, size_t run) {
  return run < runs.size() ? runs[run].first_launch_ns : 0;
}

}  // namespace warpwise::reporter
