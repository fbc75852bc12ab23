#pragma once

#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "reporter/model/gpu_time.h"

namespace warpwise::reporter::account {

// What one operation at one site has cost. Sites are still ids here, since their lines come last in a trace.
struct SiteCost {
  uint32_t site = 0;
  Operation operation;
  bool is_python = false;
  bool works_for_python = false;  // its thread only does what a Python thread has asked of it
  bool is_autotuning = false;     // some of its launches are a compiler's or an autotuner's
  uint32_t key = site;  // equal for the calls that a loop repeats, and 0 where their code is unknown
  uint32_t first = 0;   // the place of the first with that key and operation, which counts the steps of all
  Cost all;
  Cost steady;
  uint64_t steps = 0;
  uint64_t sampled_ns = 0;  // the host code before it that samples cover
  uint64_t longest_stall_ns = 0;
  uint32_t stall_range = 0;
  uint32_t stall_after = 0;  // a site
  // For which its GPU work ran or was waited for, less warpwise's own time and the wait for its first.
  uint64_t window_ns = 0;
  uint64_t runs = 0;  // how often it came after a step without it
  // Of a graph's launch, the kernels whose capture is known. Of a capture, what its kernels did later.
  uint64_t replayed_launches = 0;
  uint64_t replayed_ns = 0;

  uint64_t last_step = 0;      // of any place that it counts the steps of
  uint64_t own_last_step = 0;  // 0 for none
};

class SiteCosts {
 public:
  uint32_t place_of(uint32_t site, Operation operation) {
    const uint64_t key = index_of(site, operation);
    if (key == last_key_) return last_place_;
    const auto [known, added] = places_.try_emplace(key, site_costs_.size());
    if (added) site_costs_.push_back({.site = site, .operation = operation, .first = known->second});
    last_key_ = key;
    return last_place_ = known->second;
  }
  // For a new place, where a loop need not repeat the very site.
  void set_key(uint32_t place, uint32_t key) {
    SiteCost& cost = site_costs_[place];
    cost.key = key;
    cost.first = firsts_.try_emplace(index_of(key, cost.operation), place).first->second;
  }
  SiteCost& operator[](uint32_t place) { return site_costs_[place]; }
  const SiteCost& operator[](uint32_t place) const { return site_costs_[place]; }
  std::vector<SiteCost> take() { return std::move(site_costs_); }

  // What follows is a new step after the warm-up, or else no such step.
  void enter_step(bool is_steady) {
    is_steady_ = is_steady;
    ++step_;
    in_step_.clear();
  }
  [[nodiscard]] bool is_steady() const { return is_steady_; }
  void add(uint32_t place, uint64_t Cost::*figure, uint64_t amount) {
    site_costs_[place].all.*figure += amount;
    if (is_steady_) site_costs_[place].steady.*figure += amount;
  }
  void count(uint32_t place, uint64_t amount = 1) {
    add(place, &Cost::count, amount);
    SiteCost& site_cost = site_costs_[site_costs_[place].first];
    if (is_steady_ && site_cost.last_step != step_) ++site_cost.steps;
    site_cost.last_step = step_;
    const uint64_t last_step = std::exchange(site_costs_[place].own_last_step, step_);
    if (last_step == step_) return;
    if (last_step + 1 < step_) ++site_costs_[place].runs;
    in_step_.push_back(place);
  }
  // The places that have been counted since `enter_step`.
  [[nodiscard]] std::span<const uint32_t> in_step() const { return in_step_; }

 private:
  static uint64_t index_of(uint32_t number, Operation operation) {
    return uint64_t{number} << 8 | operation.kind << 2U | (operation.is_pinned ? 2U : 0U) |
           (operation.is_large ? 1U : 0U);
  }

  std::vector<SiteCost> site_costs_;
  std::unordered_map<uint64_t, uint32_t> places_;
  std::unordered_map<uint64_t, uint32_t> firsts_;
  uint64_t last_key_ = UINT64_MAX;
  uint32_t last_place_ = 0;
  uint64_t step_ = 2;  // so that a place's first count is a run
  std::vector<uint32_t> in_step_;
  bool is_steady_ = false;
};

}  // namespace warpwise::reporter::account
