#pragma once

#include "reporter/compare/matching.h"
#include "reporter/compare/policy.h"

namespace warpwise::reporter::compare {

struct Breach {
  std::shared_ptr<const KernelName> name;  // null unless it is a kernel's
  std::string text;
  std::string subject = "the step";  // in place of a name
};

struct BudgetResult {
  std::vector<Breach> breaches;
  // Budgets that match no kernel, or whose figure the recording lacks. They must not pass unnoticed.
  std::vector<std::string> unchecked;
  size_t budgets = 0;
};

BudgetResult check_budgets(const Side& side, const Policy& policy);

}  // namespace warpwise::reporter::compare
