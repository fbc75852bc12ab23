#include "reporter/model/pattern.h"

#include <re2/re2.h>

#include "text/input_error.h"

namespace warpwise::reporter {

Pattern::Pattern(const std::string& expression) : expression_(std::make_shared<RE2>(expression, RE2::Quiet)) {
  if (!expression_->ok())
    throw InputError("'" + expression + "' is not a regular expression: " + expression_->error());
}

bool Pattern::matches(const KernelName& name) const {
  return RE2::PartialMatch(name.brief, *expression_) || RE2::PartialMatch(name.full, *expression_) ||
         RE2::PartialMatch(name.mangled, *expression_);
}

const std::string& Pattern::text() const { return expression_->pattern(); }

}  // namespace warpwise::reporter
