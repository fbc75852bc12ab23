#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace warpwise::tuner {

// What a run wrote to stdout, as a hash of each line.
class ProgramOutput {
 public:
  void add(std::string_view bytes);

  // Where these runs agree with each other and this one differs: the line, from 1. A line that tells a time
  // or a rate does not count, since a faster run is meant to change it.
  [[nodiscard]] std::optional<size_t> first_difference(std::span<const ProgramOutput> plain_runs) const;
  // Whether they have equally many lines, without which none is compared.
  static bool are_comparable(std::span<const ProgramOutput> plain_runs);

 private:
  [[nodiscard]] size_t size() const { return hashes_.size() + (line_.empty() ? 0 : 1); }
  [[nodiscard]] size_t hash_of_line(size_t index) const;

  std::vector<size_t> hashes_;
  std::string line_;  // that has not ended
};

}  // namespace warpwise::tuner
