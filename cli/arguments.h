#pragma once

#include <map>
#include <optional>

#include "cli/commands.h"

namespace warpwise::cli {

struct Option {
  const char* name;   // "output,o" has a short form
  const char* value;  // its name in the help; null for a switch; ending in "..." if it takes several
  const char* help;   // null for an option that only warpwise itself gives
};

struct Syntax {
  const char* command;
  const char* operands;  // as the help shows them
  const char* purpose;
  const char* examples;
  std::vector<Option> options;
  bool operands_end_options = false;  // what follows the first operand is another program's
};

// A command line. Each reader throws an InputError that names the option and what it takes.
class Arguments {
 public:
  // Empty if the user asked for the help, which has then been printed.
  static std::optional<Arguments> parse(const Syntax& syntax, const Words& words);

  [[nodiscard]] const Words& operands() const { return operands_; }
  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] Words list(const std::string& name) const;
  // The operands and the values of these options: all that an output must not replace.
  [[nodiscard]] Words inputs(const Words& names) const;
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::optional<uint64_t> number(const std::string& name, uint64_t least, uint64_t most) const;
  [[nodiscard]] std::optional<uint64_t> duration_ns(const std::string& name) const;
  // The one of `choices` that the value is, in any letter case; the first if the option is absent.
  [[nodiscard]] std::string choice(const std::string& name, const Words& choices) const;
  [[nodiscard]] size_t choice_index(const std::string& name, const Words& choices) const;
  // The choice of --format. Without that option, the one of `formats` that the name given to -o suggests.
  [[nodiscard]] std::string format(const Words& formats) const;

  void refuse_together(const std::string& one, const std::string& other) const;
  [[noreturn]] void refuse(const std::string& name, const std::string& wanted) const;
  [[noreturn]] void misuse(const std::string& message) const;

 private:
  std::string command_;
  std::map<std::string, Words> values_;
  Words operands_;
};

}  // namespace warpwise::cli
