#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "occupancy/dim3.h"
#include "occupancy/stated_limits.h"
#include "proto/batch.h"
#include "text/input_error.h"

namespace warpwise::reporter::import {

// Gives each distinct text a number, from 1.
class Names {
 public:
  uint32_t id_of(std::string_view text);
  const std::string& operator[](uint32_t id) const { return texts_[id - 1]; }

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, uint32_t> ids_;
};

// What another profiler's file holds, in any order. It takes 48 bytes or less for an event.
struct Profile {
  using Size = std::optional<uint32_t>;

  struct Device {
    std::string name;
    uint32_t sms = 0;
    occupancy::StatedLimits limits;
  };
  struct Configuration {
    uint32_t name = 0;
    uint32_t device = 0;
    std::optional<Dim3> grid, block, cluster;
    Size registers, static_shared_bytes, dynamic_shared_bytes, unsplit_shared_bytes;
    std::optional<double> theoretical_occupancy;

    auto operator<=>(const Configuration&) const = default;
  };
  // A kernel, a copy or a memset.
  struct Work {
    int64_t start_ns = 0;
    uint64_t duration_ns = 0;
    uint64_t bytes = 0;
    uint32_t configuration = 0;  // 0 for a copy
    uint32_t correlation = 0;    // with the call that submitted it; 0 if unknown
    uint32_t stream = 0;
    uint32_t more_copies = 0;  // beyond the first, in a batch
    uint16_t device = 0;       // of a copy
    uint8_t flags = 0;         // as in a batch
    uint8_t kind = wire::TRANSFER_OTHER_COPY;
  };
  struct HostEvent {
    // Of two with the same times, the earlier kind encloses the other.
    enum Kind : uint8_t {
      kUserFrame,
      kRange,
      kOtherFrame,
      kBackward,
      kOperator,
      kCall,
      kGraphLaunch,
      kLaunch,
      kBeginCapture,
      kEndCapture
    };

    int64_t start_ns = 0;
    uint64_t duration_ns = 0;
    uint32_t thread = 0;
    uint32_t name = 0;  // of any but a call
    uint32_t correlation = 0;
    Kind kind = kCall;
    uint8_t call_kind = wire::CALL_OTHER;
    bool is_of_autograd = false;  // a node that its engine runs
  };
  struct Process {
    wire::Process facts;
    std::deque<Work> work;
    std::deque<HostEvent> host;
    std::vector<proto::Measurement> measurements;
  };

  std::string tool;
  std::string what_it_lacks;  // and what a recording would add
  bool has_start_times = true;
  bool may_drop_kernels = false;  // though it keeps their launch calls
  int64_t origin_ns = 0;          // from which its times count
  Names names;
  std::unordered_map<uint32_t, wire::Frame> frames;  // by the name of a frame or an operator
  std::map<uint32_t, Device> devices;                // by ordinal
  std::map<Configuration, uint32_t> configurations;
  std::map<uint64_t, Process> processes;
  std::vector<std::string> notes;
  std::optional<std::string> why_cut;
  size_t damaged_count = 0;
  std::string first_damage;

  uint32_t id_of(const Configuration& configuration) {
    return configurations.try_emplace(configuration, configurations.size() + 1).first->second;
  }
  void leave_out(const std::string& what) {
    if (damaged_count++ == 0) first_damage = what;
  }
};

// What reading a file has shown.
struct FileFacts {
  std::optional<std::string> why_cut;
  bool has_start_times = true;
};

// No time may be further than this from 0, so that sums cannot overflow. It is 73 years.
inline constexpr int64_t kMaxTimeNs = int64_t{1} << 61;
inline constexpr uint32_t kMaxDevice = 4095;

// Of a function of the CUDA runtime or driver, with or without a suffix such as _v7000.
Profile::HostEvent call_event(std::string_view function);

// Of a name in lower case, such as "memcpyhtodasync".
wire::TransferKind transfer_kind_in(std::string_view name);
// Of a name such as "Memcpy HtoD (Pinned -> Device)" or "[CUDA memset]". Sets the kind and the flags.
Profile::Work transfer_named(std::string_view name);

}  // namespace warpwise::reporter::import
