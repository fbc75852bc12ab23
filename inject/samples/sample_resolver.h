#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "inject/record/recording.h"
#include "inject/samples/cubin.h"

namespace warpwise::inject {

// The samples of one instruction with one stall.
struct InstructionSamples {
  uint64_t cubin = 0;         // its checksum
  std::string_view function;  // CUPTI's copy, which stays
  uint64_t offset = 0;
  wire::Stall stall = wire::STALL_OTHER;
  uint64_t count = 0;
  uint64_t not_issued = 0;
};

// Turns the samples of instructions into those of source lines, so that a trace needs no machine code. Any
// thread may add to it, and the writer thread does the work.
class SampleResolver {
 public:
  using Checksum = std::function<uint64_t(std::string_view cubin)>;
  SampleResolver(Recording& recording, Checksum checksum)
      : recording_(recording), checksum_(std::move(checksum)) {}

  // Code that was compiled at run time exists nowhere else, so this copies it.
  void loaded(uint32_t module, std::string_view cubin);
  void unloaded(uint32_t module);
  void add(std::vector<InstructionSamples> samples);

  // The rest is for the writer thread.
  // While sampling goes on, code that has been unloaded may have more samples to come.
  void resolve(bool is_sampling);
  // Gives the recording what has been resolved.
  void queue();
  [[nodiscard]] uint64_t samples_of(const std::string& kernel) const;

 private:
  struct Module {
    uint32_t id = 0;
    size_t size = 0;
    bool has_lines = false;
    std::string bytes;  // until it has samples
    std::optional<uint64_t> checksum;
    std::unique_ptr<Cubin> cubin;
  };
  Cubin* cubin_of(uint64_t checksum);

  Recording& recording_;
  Checksum checksum_;
  std::mutex mutex_;
  std::list<Module> new_modules_;
  std::vector<uint32_t> unloaded_;
  std::vector<InstructionSamples> new_samples_;
  std::array<std::atomic<size_t>, 2> kept_bytes_{};  // without and with lines

  std::list<Module> modules_;
  std::map<std::string, KernelSamples, std::less<>> resolved_;
  std::map<std::string, uint64_t, std::less<>> totals_;
};

}  // namespace warpwise::inject
