#pragma once

#include "tuner/recompile/compiler.h"
#include "tuner/search/code_space.h"
#include "tuner/search/local_search.h"

namespace warpwise::tuner {

// A kernel that has been found to translate.
struct Recompilable {
  // Throws Untranslatable or InputError.
  Recompilable(std::shared_ptr<const ptx::Module> whole, const ptx::Function& kernel);

  const std::shared_ptr<const ptx::Module> module;
  const recompile::KernelCode code;
  const recompile::Accesses accesses;
};

// The kernel's own code, but that it sets Code::kPrintFlag in place of calling printf. Null if that does not
// compile.
std::shared_ptr<const Code> print_probe(const Recompilable& kernel, uint32_t max_threads,
                                        const recompile::Compiler& compiler);

// Finds the fastest code for one target that assumes no more than pays. It keeps what it has compiled and
// timed, so that it can go on in a fresh run after a fault.
class CodeSearch {
 public:
  struct Facts {
    Description kernel;
    std::vector<SurveyedLaunch> surveyed;
    bool has_one_grid = false;
    bool works_alone = false;
    bool works_alone_but_for_atomics = false;
    uint32_t any_block_up_to = 0;
  };
  struct Trials {
    const OfferedLaunch& launch;
    uint64_t original_ns;
    Measure measure;
    Clock::time_point deadline;
    std::function<void()> meanwhile;
  };

  CodeSearch(std::shared_ptr<const Recompilable> kernel, Facts facts, recompile::Compiler compiler)
      : kernel_(std::move(kernel)), facts_(std::move(facts)), compiler_(std::move(compiler)) {}

  // Returns the fastest variant and, if that needs constants, the fastest that needs none. It lets out what
  // `measure` throws, and never tries that variant again.
  std::vector<Variant> search(const Trials& trials);
  // The order of its atomics varies as it is, so other threads may as well do its work.
  void ignore_order_of_atomics() { facts_.works_alone |= facts_.works_alone_but_for_atomics; }
  // For a search at another launch.
  void forget_times();

  [[nodiscard]] size_t variants_run() const;
  // Of the first that did not compile, or empty.
  [[nodiscard]] const std::string& compile_error() const { return compile_error_; }

 private:
  struct Entry {
    Variant variant;
    std::optional<uint64_t> duration_ns;
    bool has_run = false;
  };
  using Entries = std::map<Specialisation, Entry>;
  using Tried = const Entries::value_type*;  // null if it cannot run

  // What may be compiled of a wish, for this launch.
  std::optional<Specialisation> made_valid(Specialisation wish, const OfferedLaunch& launch);
  [[nodiscard]] Dim3 largest_block(const OfferedLaunch& launch) const {
    return facts_.any_block_up_to == 0 ? launch.original.block : Dim3{facts_.any_block_up_to};
  }
  [[nodiscard]] bool must_stay_resident() const;
  [[nodiscard]] bool fits(const std::string& cubin) const;
  void compile(const std::vector<Specialisation>& batch, const Trials& trials);
  std::vector<Tried> try_all(const std::vector<Specialisation>& wishes, const Trials& trials);
  template <typename Filter>
  [[nodiscard]] Tried fastest(Filter filter) const;
  void explore(const Trials& trials);
  void explore_remappings(Specialisation centre, const Trials& trials);
  Tried simplified(Tried winner, const Trials& trials);
  Tried without_harmless(Tried winner, const std::vector<Removal>& removals, double limit_ns,
                         const Trials& trials);

  std::shared_ptr<const Recompilable> kernel_;
  Facts facts_;
  recompile::Compiler compiler_;
  std::optional<recompile::PointerFacts> pointer_facts_;  // of the launch that is being searched
  Entries entries_;
  std::string compile_error_;
};

}  // namespace warpwise::tuner
