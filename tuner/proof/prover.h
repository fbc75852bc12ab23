#pragma once

#include <memory>

#include "binary/ptx_module.h"
#include "occupancy/reshape.h"

namespace warpwise::tuner {

inline constexpr const char* kRaceAssumption = "The proof assumes that a kernel has no data race.";

// What is known of a kernel. As it is made here, that is nothing.
struct Verdict {
  occupancy::Freedom freedom;  // proved
  std::string reason;          // for the freedom, or for there being none
  // The axes that the kernel is known never to read.
  std::array<bool, 3> ignores_thread{};
  std::array<bool, 3> ignores_block{};
  bool may_read_grid_size = true;
  bool is_irreversible = false;  // it prints, or changes something else that no trial can put back

  // Says how threads of this launch repeat each other's work. Empty if they are not known to.
  [[nodiscard]] std::string repetition_in(Dim3 grid, Dim3 block) const;
};

// Decides whether kernels can tell apart two shapes that cover the same threads.
class Prover {
 public:
  explicit Prover(const binary::PtxModule& module);
  ~Prover();
  Prover(const Prover&) = delete;
  Prover& operator=(const Prover&) = delete;

  // Throws InputError for damaged PTX.
  Verdict verdict(const binary::PtxFunction& kernel);

 private:
  struct Function;
  Function& analysed(const binary::PtxFunction& function);
  std::vector<Function*> reachable_from(const binary::PtxFunction& kernel);

  const binary::PtxModule& module_;
  std::map<const binary::PtxFunction*, std::unique_ptr<Function>> functions_;
};

}  // namespace warpwise::tuner
