#pragma once

#include "proto/batch.h"

namespace warpwise::ingest {

// How far a process's batches go, and how many of its rows they lack.
class Progress {
 public:
  // The batches of one file or connection, in order.
  void add(const proto::Batch& batch) {
    const bool is_first = !std::exchange(has_begun_, true);
    proto::for_each_table([&]<typename Row>() {
      // The collector's statement of a process's memory has no count, and is none of that process's rows.
      const bool is_own = !std::is_same_v<Row, proto::MemoryEvent> || batch.counts.of<Row>() > 0;
      counts_.of<Row>().merge({is_first ? batch.earlier.of<Row>() : UINT64_MAX, batch.counts.of<Row>(),
                               is_own ? batch.tables.of<Row>().size() : 0});
    });
    has_ended_ = has_ended_ || batch.records.process_end();
    // A process can come back to a file that it had left.
    is_cut_ = (is_cut_ || is_first || !batch.tables.empty()) && !batch.records.process_continues();
  }

  // Takes in another file's.
  void merge(const Progress& other) {
    proto::for_each_table([&]<typename Row>() { counts_.of<Row>().merge(other.counts_.of<Row>()); });
    has_ended_ = has_ended_ || other.has_ended_;
    is_cut_ = is_cut_ || other.is_cut_;
  }

  template <typename Row>
  [[nodiscard]] uint64_t read() const {
    return counts_.of<Row>().read;
  }
  template <typename Row>
  [[nodiscard]] uint64_t lost() const {
    const auto& [earlier, total, read] = counts_.of<Row>();
    const uint64_t due = total - std::min(total, earlier);
    return due - std::min(due, read);
  }
  template <typename Row>
  [[nodiscard]] bool has_any() const {
    return counts_.of<Row>().total > 0 || read<Row>() > 0;
  }

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool is_complete() const { return has_ended_ || !is_cut_; }
  [[nodiscard]] bool has_more_elsewhere() const {
    bool has_more = !has_ended_ && !is_cut_;
    proto::for_each_table([&]<typename Row>() { has_more = has_more || counts_.of<Row>().earlier != 0; });
    return has_more;
  }

 private:
  struct Count {
    uint64_t earlier = UINT64_MAX;  // the running total where the files at hand begin
    uint64_t total = 0;
    uint64_t read = 0;

    void merge(const Count& other) {
      *this = {std::min(earlier, other.earlier), std::max(total, other.total), read + other.read};
    }
    bool operator==(const Count&) const = default;
  };

  proto::ByTable<Count> counts_;
  bool has_begun_ = false;
  bool has_ended_ = false;
  bool is_cut_ = false;  // Some file stops without saying that the process goes on in another.
};

}  // namespace warpwise::ingest
