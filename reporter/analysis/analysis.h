#pragma once

#include <span>

#include "reporter/analysis/id_resolver.h"
#include "reporter/analysis/options.h"

namespace warpwise::reporter {

class Analyses;

template <typename Row>
using Rows = std::span<const Row>;

// An analysis adds up rows in memory that does not grow with their number. It is a class with:
//
//   explicit Analysis(const ReadOptions&);
//   static bool is_wanted(const ReadOptions&);
//   void add(Source&, Rows<Row>);                       for each type of row that it uses
//   void merge(Analysis& file, const Moves&);           takes over what it made of the next file
//   void snapshot(const Analyses&, Summary&) const;     at any time
//
// It gets the rows within the window, and all spans and memory events. A row is one of proto/tables.h, a
// wire::GraphLaunch, a proto::Measurement, a wire::KernelSamples or a wire::Rejection. One with `void
// end(Source&)` is told when a source has no more.

// What an analysis keeps for a process or an entry. It is empty if no row was of that.
template <typename Key, typename Value>
const Value& kept_for(const std::unordered_map<const Key*, Value>& kept, const Key& key) {
  static const Value none{};
  const auto found = kept.find(&key);
  return found == kept.end() ? none : found->second;
}

}  // namespace warpwise::reporter
