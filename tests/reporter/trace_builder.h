#pragma once

#include <string>
#include <vector>

#include "proto/batch_stream.h"
#include "proto/frame.h"

namespace warpwise::tests {

// The ids that TraceBuilder::process defines.
enum TestKernel : uint8_t { kSolve = 1, kPack = 2, kAllReduce = 3 };
enum TestRange : uint8_t { kStep = 1, kForward = 2, kBackward = 3, kInputOutput = 4 };

// Writes a trace as a library and a collector would.
class TraceBuilder {
 public:
  // Starts a batch that defines a process, with one GPU and a configuration for each TestKernel.
  TraceBuilder& process(uint32_t pid, std::optional<uint32_t> rank = std::nullopt,
                        uint64_t earlier_launches = 0) {
    flush();
    batch_.set_process_id(2 * pid + 1);
    batch_.set_launch_count(earlier_launches);
    if (earlier_launches > 0) batch_.mutable_earlier()->set_launches(earlier_launches);
    wire::Process& facts = *batch_.mutable_process();
    facts.set_pid(pid);
    facts.set_host("node");
    facts.set_program("/bin/train");
    facts.set_mode(wire::MODE_FULL);
    if (rank) facts.set_rank(*rank);
    wire::Device& device = *batch_.add_devices();
    device.set_id(1);
    device.set_name("NVIDIA H100 80GB HBM3");
    for (const char* name : {"solve", "pack", "ncclDevKernel_AllReduce"}) add_kernel(name);
    for (const char* path : {"step", "step/forward", "step/backward", "step/in/out"}) {
      wire::Range& range = *batch_.add_ranges();
      range.set_id(batch_.ranges_size());
      range.set_path(path);
    }
    return *this;
  }

  TraceBuilder& add(const proto::Launch& launch) {
    rows_.append(launch);
    return lose(1);
  }
  TraceBuilder& copy(proto::Transfer transfer) {
    transfer.device = 1;
    rows_.append(transfer);
    batch_.set_transfer_count(batch_.transfer_count() + 1);
    return *this;
  }
  TraceBuilder& span(const proto::Span& span) {
    rows_.append(span);
    batch_.set_span_count(batch_.span_count() + 1);
    return *this;
  }
  TraceBuilder& call(const proto::Call& call) {
    rows_.append(call);
    batch_.set_call_count(batch_.call_count() + 1);
    return *this;
  }
  // Defines the sites from 1 to `count`. Each is the line of app.cu that has its number.
  TraceBuilder& sites(uint32_t count) {
    for (uint32_t line = 1; line <= count; ++line) {
      wire::CallStack& stack = *batch_.add_sites();
      stack.set_site(line);
      wire::Frame& frame = *stack.add_frames();
      frame.set_module("/bin/train");
      frame.set_function("main");
      frame.set_file("/src/app.cu");
      frame.set_line(line);
    }
    return *this;
  }
  // One after the other.
  TraceBuilder& launches(TestKernel kernel, uint64_t count, uint64_t duration_ns = 1000) {
    for (; count > 0; --count, now_ns_ += duration_ns) add({kernel, now_ns_, duration_ns});
    return *this;
  }
  TraceBuilder& lose(uint64_t launches) {
    batch_.set_launch_count(batch_.launch_count() + launches);
    return *this;
  }
  TraceBuilder& ends() {
    batch_.set_process_end(true);
    return *this;
  }
  TraceBuilder& continues() {
    batch_.set_process_continues(true);
    return *this;
  }

  wire::Batch& batch() { return batch_; }
  std::string bytes() {
    batch_.set_trace_end(true);
    flush();
    return bytes_;
  }

 private:
  void add_kernel(const char* name) {
    wire::Kernel& kernel = *batch_.add_kernels();
    kernel.set_id(batch_.kernels_size());
    kernel.set_mangled_name(name);
    kernel.set_registers(64);
    kernel.set_static_shared_bytes(0);
    wire::Configuration& configuration = *batch_.add_configurations();
    configuration.set_id(kernel.id());
    configuration.set_kernel(kernel.id());
    configuration.set_device(1);
    for (const auto& [extent, x] :
         {std::pair(configuration.mutable_grid(), 4096), {configuration.mutable_block(), 256}}) {
      extent->set_x(x);
      extent->set_y(1);
      extent->set_z(1);
    }
  }

  void flush() {
    if (batch_.ByteSizeLong() > 0) bytes_ += proto::FrameEncoder().encode(batch_.SerializeAsString());
    batch_.Clear();
  }

  std::string bytes_ = proto::stream_header();
  wire::Batch batch_;
  proto::RowAppender rows_{batch_};
  uint64_t now_ns_ = 1'000'000;
};

}  // namespace warpwise::tests
