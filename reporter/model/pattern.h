#pragma once

#include <memory>
#include <string>

#include "reporter/model/summary.h"

namespace re2 {
class RE2;
}

namespace warpwise::reporter {

// A user's regular expression for kernels.
class Pattern {
 public:
  // Throws InputError.
  explicit Pattern(const std::string& expression);

  // Searches the full, the short and the mangled name.
  [[nodiscard]] bool matches(const KernelName& name) const;
  [[nodiscard]] const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

}  // namespace warpwise::reporter
