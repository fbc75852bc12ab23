#include "tuner/inspection.h"

#include <fmt/format.h>

#include <set>

#include "binary/device_code.h"
#include "binary/elf_file.h"
#include "binary/fatbin.h"
#include "ptx/code_hash.h"
#include "ptx/listing.h"
#include "text/input_error.h"
#include "tuner/recompile/translation.h"

namespace warpwise::tuner {
namespace {

using binary::FatbinEntry;

class Inspector {
 public:
  std::function<bool(const std::string&)> wants_translation;
  std::function<bool(const std::string&)> wants_only_verdict;

  void read_ptx(std::string_view text) {
    ptx::Module module;
    module.add(std::string(text));
    prove_kernels(module);
  }

  void read_cubin(std::string_view cubin) {
    for (const std::string_view name : binary::symbols_of(cubin).kernels) without_ptx_.emplace(name);
    ptx::Module module;
    for (std::string& text : binary::debug_ptx_of(cubin))
      ptx_targets_.insert(module.add(std::move(text)).target);
    prove_kernels(module);
  }

  // Relocatable units may call into each other, so they are proved together.
  void read_fatbins(const std::vector<binary::Fatbin>& fatbins, bool are_linked) {
    for (const binary::Fatbin& fatbin : fatbins) {
      has_lto_ir_ = has_lto_ir_ || fatbin.has_lto_ir;
      const FatbinEntry* cubin = nullptr;
      bool has_ptx = false;
      for (const FatbinEntry& entry : fatbin.entries) {
        const bool is_ptx = entry.kind == FatbinEntry::Kind::kPtx;
        (is_ptx ? ptx_targets_ : cubin_targets_).insert(to_string(entry.architecture));
        has_ptx = has_ptx || is_ptx;
        if (!is_ptx) cubin = &entry;
        if (is_ptx && are_linked) linked_[entry.architecture].add(entry.unpacked());
        if (is_ptx && !are_linked) read_ptx(entry.unpacked());
      }
      if (cubin != nullptr && !has_ptx) read_cubin(cubin->unpacked());
    }
  }

  void read_device_code(const binary::DeviceCode& code) {
    read_fatbins(code.relocatable, true);
    for (const auto& entry : linked_) prove_kernels(entry.second);
    linked_.clear();
    read_fatbins(code.linked, false);
  }

  Inspection finish() {
    if (wants_only_verdict) return std::move(inspection_);
    const size_t with_ptx = inspection_.kernels.size();
    for (const std::string& name : without_ptx_) {
      if (!indices_.contains(name))
        inspection_.kernels.push_back(
            {name,
             {.reason = "it has no PTX; nvcc embeds that with -arch, or -gencode with code=compute_XX"}});
    }
    constexpr const char* kLtoIr =
        "LTO-IR, which becomes PTX and machine code only when it is linked. Inspect the linked program";
    if (has_lto_ir_ && inspection_.kernels.empty())
      throw InputError(std::string("its kernels are ") + kLtoIr);
    if (has_lto_ir_) inspection_.notes.push_back(fmt::format("Some of its code is {}.", kLtoIr));
    if (with_ptx == 0 && inspection_.kernels.empty() && ptx_targets_.empty() && !cubin_targets_.empty())
      throw InputError(
          fmt::format("it holds no kernels and no PTX. They may come from a shared library, a file or NVRTC, "
                      "which `tune` sees as they are loaded. {}",
                      binary::kHowToEmbedPtx));
    if (inspection_.kernels.size() > with_ptx)
      inspection_.notes.push_back(
          fmt::format("A kernel with no PTX cannot be proved. {}", binary::kHowToEmbedPtx));
    std::erase_if(cubin_targets_, [&](const std::string& target) { return ptx_targets_.contains(target); });
    if (with_ptx > 0 && !cubin_targets_.empty()) {
      inspection_.notes.push_back(
          fmt::format("The verdicts are for the PTX for {}. The machine code for {} has no PTX of its own "
                      "beside it, and `tune` proves nothing of code that was compiled from other PTX.",
                      fmt::join(ptx_targets_, ", "), fmt::join(cubin_targets_, ", ")));
    }
    return std::move(inspection_);
  }

 private:
  void prove_kernels(const ptx::Module& module) {
    Prover prover(module);
    for (const ptx::Unit& unit : module.units()) {
      for (const ptx::Function* kernel : unit.kernels()) {
        if (wants_only_verdict) {
          if (wants_only_verdict(std::string(kernel->name)))
            add({std::string(kernel->name), prover.verdict(*kernel)}, unit.target);
          continue;
        }
        Inspection::KernelVerdict inspected{std::string(kernel->name), prover.verdict(*kernel),
                                            ptx::code_hash(module, *kernel)};
        try_translation(module, *kernel, inspected);
        add(std::move(inspected), unit.target);
      }
    }
  }

  void try_translation(const ptx::Module& module, const ptx::Function& kernel,
                       Inspection::KernelVerdict& inspected) const {
    try {
      const recompile::KernelCode code(module, kernel);
      std::string text = recompile::translate(code, recompile::find_accesses(code)).text;
      if (wants_translation && wants_translation(inspected.mangled_name))
        inspected.translation = std::move(text);
      inspected.why_not_recompilable.clear();
    } catch (const recompile::Untranslatable& error) {
      inspected.why_not_recompilable = error.what();
    }
  }

  void add(Inspection::KernelVerdict kernel, const std::string& target) {
    const auto [entry, is_new] = indices_.emplace(kernel.mangled_name, inspection_.kernels.size());
    if (is_new) {
      inspection_.kernels.push_back(std::move(kernel));
      return;
    }
    std::string& why_not = inspection_.kernels[entry->second].why_not_recompilable;
    if (why_not.empty() && !kernel.why_not_recompilable.empty())
      why_not = kernel.why_not_recompilable + ", in its PTX for " + target;
    Verdict& first = inspection_.kernels[entry->second].verdict;
    if (first.free_axes.any() && !kernel.verdict.free_axes.any()) {
      first = std::move(kernel.verdict);
      first.reason += ", in its PTX for " + target;
    }
  }

  Inspection inspection_;
  std::map<binary::Architecture, ptx::Module> linked_;
  bool has_lto_ir_ = false;
  std::map<std::string, size_t> indices_;
  std::set<std::string> without_ptx_;
  std::set<std::string> ptx_targets_;
  std::set<std::string> cubin_targets_;
};

Inspection inspect_with(Inspector& inspector, std::string_view file) {
  if (binary::is_cubin(file)) {
    inspector.read_cubin(file);
  } else if (binary::is_compiled(file)) {
    inspector.read_device_code(binary::device_code_in(file));
  } else if (const auto units = ptx::units_in(file); !units.empty()) {
    for (const std::string& unit : units) inspector.read_ptx(unit);
  } else if (file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff")) {
    throw InputError("it is UTF-16 text, and PTX must be ASCII or UTF-8");
  } else {
    throw InputError(
        file.empty() ? "it is empty"
                     : "it is not an executable, a library, a fatbin, or PTX, which starts with .version");
  }
  return inspector.finish();
}

}  // namespace

Inspection inspect(std::string_view file, const std::function<bool(const std::string&)>& wants_translation) {
  Inspector inspector;
  inspector.wants_translation = wants_translation;
  return inspect_with(inspector, file);
}

Inspection prove(std::string_view file, const std::function<bool(const std::string&)>& is_wanted) {
  Inspector inspector;
  inspector.wants_only_verdict = is_wanted;
  return inspect_with(inspector, file);
}

}  // namespace warpwise::tuner
