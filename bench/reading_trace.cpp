// Makes the traces that bench/reading.py reads, from a real recording, and gives it the time to beat.
//
//   reading_trace launches MODEL COUNT [RANK] > OUT  the model's launches again and again, with fresh noise
//   reading_trace configurations MODEL COUNT > OUT   its kernels under new names, each with ten grids
//   reading_trace unpack TRACE                       only decompresses, and prints the bytes

#include <algorithm>
#include <fstream>
#include <iostream>
#include <map>
#include <random>

#include "collector/trace_writer.h"
#include "text/input_error.h"

namespace warpwise {
namespace {

constexpr uint64_t kRowsPerBatch = 8192;
constexpr uint32_t kGridsPerKernel = 10;
constexpr uint32_t kLaunchesPerConfiguration = 10;
constexpr uint64_t kClockStepNs = 32;

struct Model {
  proto::Batch definitions;
  std::vector<proto::Launch> launches;
};

Model read_model(std::istream& file) {
  Model model;
  proto::read_trace(file, [&](const proto::Batch& batch) {
    model.definitions.records.MergeFrom(batch.records);
    std::ranges::copy(batch.measurements, std::back_inserter(model.definitions.measurements));
    batch.tables.of<proto::Launch>().for_each(
        [&](const proto::Launch& row) { model.launches.push_back(row); });
  });
  if (model.launches.empty()) throw InputError("the model has no launch");
  wire::Batch& definitions = model.definitions.records;
  definitions.clear_process_end();
  definitions.clear_run_end();
  definitions.clear_trace_end();
  return model;
}

class Writer {
 public:
  explicit Writer(const Model& model)
      : process_id_(model.definitions.records.process_id()), now_ns_(model.launches[0].start_ns) {
    file_.begin();
  }

  void write(proto::Batch& batch) {
    batch.records.set_process_id(process_id_);
    file_.receive(1, batch, frames_.encode(batch.serialised()));
    batch.clear();
  }

  // Without noise, zstd would find the repeats and the file would be nothing like a real one.
  void launch(proto::Launch row) {
    row.start_ns = now_ns_ + noisy(1500, 0.3) / kClockStepNs * kClockStepNs;
    row.duration_ns = noisy(row.duration_ns, 0.02) / kClockStepNs * kClockStepNs;
    // Converting the GPU's clock leaves a fifth of the real durations a nanosecond off.
    if (row.duration_ns > 0 && random_() % 5 == 0) row.duration_ns += random_() % 2 * 2 - 1;
    row.host_ns = noisy(row.host_ns, 0.1);
    now_ns_ = row.start_ns + row.duration_ns;
    rows_.append(row);
    if (++launches_ % kRowsPerBatch == 0) write(rows_);
  }

  void finish() {
    rows_.records.set_process_end(true);
    write(rows_);
    file_.end();
    if (const auto failure = file_.failure()) throw InputError(*failure);
  }

 private:
  uint64_t noisy(uint64_t value, double spread) {
    return static_cast<uint64_t>(static_cast<double>(value) * std::max(1 + spread * normal_(random_), 0.1));
  }

  uint64_t process_id_;
  uint64_t now_ns_;
  uint64_t launches_ = 0;
  collector::TraceWriter file_{"/dev/stdout"};
  proto::FrameEncoder frames_;
  proto::Batch rows_;
  std::mt19937_64 random_{1};
  std::normal_distribution<double> normal_;
};

void write_launches(Model model, uint64_t count) {
  Writer writer(model);
  writer.write(model.definitions);
  for (uint64_t index = 0; index < count; ++index)
    writer.launch(model.launches[index % model.launches.size()]);
  writer.finish();
}

void write_configurations(const Model& model, uint64_t count) {
  Writer writer(model);
  const wire::Batch& real = model.definitions.records;
  std::map<uint32_t, wire::Kernel> kernels;
  for (const wire::Kernel& kernel : real.kernels()) kernels[kernel.id()] = kernel;
  proto::Batch batch;
  *batch.records.mutable_process() = real.process();
  *batch.records.mutable_devices() = real.devices();
  for (uint32_t index = 0; index < count; ++index) {
    const uint32_t number = index / kGridsPerKernel;
    wire::Configuration& added = *batch.records.add_configurations() =
        real.configurations(static_cast<int>(number) % real.configurations_size());
    if (index % kGridsPerKernel == 0) {
      wire::Kernel& kernel = *batch.records.add_kernels() = kernels.at(added.kernel());
      kernel.set_id(number + 1);
      kernel.set_mangled_name("_ZN5solve7stencilIfLi" + std::to_string(number) + "EEEvPKT_PS1_i");
    }
    added.set_id(index + 1);
    added.set_kernel(number + 1);
    added.mutable_grid()->set_x(added.grid().x() + index % kGridsPerKernel);
    if ((index + 1) % kRowsPerBatch == 0) writer.write(batch);
  }
  writer.write(batch);
  for (uint64_t index = 0; index < count * kLaunchesPerConfiguration; ++index) {
    const uint64_t place = index % count;
    writer.launch({.configuration = static_cast<uint32_t>(place + 1),
                   .duration_ns = model.launches[place % model.launches.size()].duration_ns});
  }
  writer.finish();
}

void unpack(std::istream& file) {
  proto::FrameDecoder decoder;
  std::vector<char> piece(size_t{1} << 18);
  uint64_t bytes = 0;
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    decoder.append({piece.data(), static_cast<size_t>(file.gcount())});
    while (const auto frame = decoder.next()) bytes += frame->batch.size();
  }
  std::cout << bytes << '\n';
}

void run(const std::vector<std::string>& words) {
  const char* usage =
      "usage: reading_trace launches|configurations MODEL COUNT [RANK], or reading_trace unpack TRACE";
  if (words.size() < 2) throw InputError(usage);
  std::ifstream file(words[1], std::ios::binary);
  if (!file) throw InputError("cannot open " + words[1]);
  if (words[0] == "unpack") return unpack(file);
  if (words.size() < 3) throw InputError(usage);
  Model model = read_model(file);
  if (words.size() > 3) {
    model.definitions.records.mutable_process()->set_rank(static_cast<uint32_t>(std::stoul(words[3])));
    model.definitions.records.set_process_id(std::stoul(words[3]) + 1);
  }
  if (words[0] == "launches") return write_launches(model, std::stoull(words[2]));
  if (words[0] != "configurations") throw InputError(usage);
  write_configurations(model, std::stoull(words[2]));
}

}  // namespace
}  // namespace warpwise

int main(int count, char** words) {
  try {
    warpwise::run({words + 1, words + count});
    if (!std::cout.flush()) throw warpwise::InputError("cannot write the trace");
  } catch (const std::exception& error) {
    std::cerr << "reading_trace: " << error.what() << '\n';
    return 2;
  }
}
