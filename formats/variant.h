#pragma once

#include <memory>
#include <string>

#include "formats/specialisation.h"

namespace warpwise {

// A kernel that was compiled again. It has the name and the parameters of the original.
struct Code {
  formats::Specialisation made_for;
  std::string cubin;
  // Of the original's module. Before the cubin is loaded, each one's address must replace its placeholder.
  std::vector<std::string> variables;
  // It is not known which multiplies and adds the original fuses, so its rule is only checked.
  bool may_round_differently = false;
  std::string source;  // not kept in a plan
  // A hash of the original's machine code. Before format 3 a plan had none, and its code is not to be
  // trusted.
  std::string machine_code;

  // A probe sets this variable where the original calls printf.
  static constexpr const char* kPrintFlag = "warpwise_would_print";
  static constexpr uint64_t placeholder(size_t variable) { return 0x7761727077000000 + variable; }
};

// One way to run a launch. The search proposes it, replay times it, the plan stores it and apply launches it.
struct Variant {
  Dim3 grid;
  Dim3 block;
  std::optional<uint32_t> carve_out_percent;  // empty leaves the choice to the program or the driver
  std::shared_ptr<const Code> code;           // null for the program's own

  auto operator<=>(const Variant&) const = default;
};

}  // namespace warpwise
