#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <unordered_map>

namespace warpwise::reporter {

// Writes Perfetto's TrackEvent packets as they come. Perfetto sorts them by time itself.
class PerfettoWriter {
 public:
  using Id = uint64_t;

  // Slices on one of Perfetto's tracks must nest, and kernels need not. So a row is as many tracks of one
  // name as its overlaps take, and Perfetto shows those as one.
  struct Row {
    Id parent = 0;
    std::string name;
    std::multimap<uint64_t, Id> tracks;  // by the end of their last slice
  };
  // Encoded, so that those of a configuration are made once for all its launches.
  struct Arguments {
    std::string bytes;
  };

  explicit PerfettoWriter(std::ostream& out);

  // `parent` is 0 at the top.
  Id add_track(Id parent, const std::string& name, bool counts_bytes = false);
  Id event_name(const std::string& name);

  void add_count(Arguments& arguments, const std::string& name, uint64_t value);
  void add_fraction(Arguments& arguments, const std::string& name, double value);
  void add_text(Arguments& arguments, const std::string& name, const std::string& value);

  void slice(Row& row, uint64_t start_ns, uint64_t duration_ns, Id name, const Arguments& arguments);
  void instant(Row& row, uint64_t time_ns, Id name, const Arguments& arguments);
  void counter(Id track, uint64_t time_ns, uint64_t value);

 private:
  using Table = std::unordered_map<std::string, Id>;

  template <typename Fill>
  void packet(Fill fill);
  template <typename Fill>
  void add_argument(Arguments& arguments, const std::string& name, Fill fill);
  Id intern(Table& table, uint32_t field, const std::string& text);
  Id free_track(Row& row, uint64_t start_ns, uint64_t end_ns);
  void event(int type, Id track, uint64_t time_ns, Id name, const Arguments& arguments);

  std::ostream& out_;
  std::string packet_;
  std::string event_;
  bool has_begun_ = false;
  Id tracks_ = 0;
  Table event_names_;
  Table argument_names_;
  Table argument_texts_;
};

}  // namespace warpwise::reporter
