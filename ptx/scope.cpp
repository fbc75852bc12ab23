#include "ptx/scope.h"

namespace warpwise::ptx {

void Scope::declare(const Variable& variable) {
  if (variable.count) {
    families_.emplace(variable.name, &variable);
  } else {
    names_.emplace(variable.name, Symbol{.kind = Symbol::Kind::kVariable, .variable = &variable});
  }
}

void Scope::declare(std::string_view name, const Function& function) {
  names_.emplace(name, Symbol{.kind = Symbol::Kind::kFunction, .function = &function});
}

std::optional<Symbol> Scope::find(std::string_view name) const {
  const auto is_earlier = [&](std::string_view declared) { return declared.data() <= name.data(); };
  const size_t stem = name.find_last_not_of("0123456789") + 1;
  const auto family = stem == name.size() ? families_.end() : families_.find(name.substr(0, stem));
  if (family != families_.end() && is_earlier(family->first)) {
    uint32_t member = 0;
    for (const char digit : name.substr(stem)) member = 10 * member + (digit - '0');
    if (member < family->second->count)
      return Symbol{.kind = Symbol::Kind::kVariable, .member = member, .variable = family->second};
  }
  const auto single = names_.find(name);
  return single != names_.end() && is_earlier(single->first) ? std::optional(single->second) : std::nullopt;
}

}  // namespace warpwise::ptx
