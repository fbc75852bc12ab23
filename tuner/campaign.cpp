#include "tuner/campaign.h"

#include <algorithm>

#include "proto/input_error.h"

namespace warpwise::tuner {
namespace {

Verdict prove(const std::string& kernel, const std::vector<std::string>& units) {
  try {
    binary::PtxModule module;
    for (const std::string& unit : units) module.add(unit);
    if (const binary::PtxFunction* function = module.kernel(kernel)) return Prover(module).verdict(*function);
    return {.reason = "its module's PTX does not have it exactly once"};
  } catch (const InputError& error) {
    return {.reason = error.what()};
  }
}

}  // namespace

using namespace std::chrono_literals;
using proto::tuning::Answer;
using proto::tuning::Order;

Campaign::Campaign(const Profile& survey, Settings settings, OnTrial on_trial)
    : settings_(settings),
      on_trial_(std::move(on_trial)),
      // The program may have queued all its work before the launch that is on offer.
      drain_time_(2 * std::chrono::nanoseconds(survey.gpu_ns) + 3s) {
  for (Target& target : choose_targets(survey)) studies_.emplace_back(std::move(target));
}

void Campaign::begin_run() {
  for (Study& study : studies_) study.begin_run();
}

std::vector<std::string> Campaign::wanted() const {
  std::vector<std::string> kernels;
  for (const Study& study : studies_) {
    if (study.is_open()) kernels.push_back(study.target().costliest.kernel);
  }
  return kernels;
}

Verdict Campaign::verdict_on(const std::string& kernel, const proto::tuning::Description& description) {
  if (!description.why_no_ptx.empty()) return {.reason = description.why_no_ptx};
  const auto [place, is_new] = verdicts_.try_emplace({kernel, description.code});
  if (is_new) place->second = prove(kernel, description.ptx);
  return place->second;
}

void Campaign::prepare(Study& study, const Ask& ask) {
  const Answer answer = ask({Order::Kind::kDescribe}, 1min);
  if (answer.status == Answer::Status::kDone) {
    study.prepare(answer.description, verdict_on(study.target().costliest.kernel, answer.description),
                  settings_.tries_unproved);
    return;
  }
  study.close(answer.why);
  if (answer.status != Answer::Status::kNotThisKernel) throw ProcessLost{answer.why};
}

// Of what is left, its share of the time of all that have not been searched.
std::chrono::nanoseconds Campaign::allowance_for(const Study& study) const {
  uint64_t waiting_ns = 0;
  for (const Study& other : studies_) {
    if (&other == &study || (other.is_open() && !other.record())) waiting_ns += other.target().total_ns;
  }
  const double share = static_cast<double>(study.target().total_ns) / static_cast<double>(waiting_ns);
  return std::chrono::duration_cast<std::chrono::nanoseconds>((settings_.budget - spent_) * share);
}

uint64_t Campaign::consider(const proto::tuning::Offer& offer, const Ask& ask) {
  const auto study = std::ranges::find_if(studies_, [&](const Study& one) {
    const Target& target = one.target();
    const bool has_same_shared = offer.dynamic_shared_bytes == target.costliest.dynamic_shared_bytes;
    return target.covers(offer.kernel, offer.gpu, offer.original.grid, offer.original.block) &&
           (has_same_shared || !settings_.tries_unproved);
  });
  if (study == studies_.end() || !study->is_open()) return UINT64_MAX;

  if (study->count(offer.launches) == 0) {
    const Clock::time_point start = Clock::now();
    const Ask shown = [&](const Order& order, std::chrono::milliseconds patience) {
      on_trial_(*study, spent_ + (Clock::now() - start));
      return ask(order, patience);
    };
    try {
      if (!offer.why_not.empty()) study->close(offer.why_not);
      if (study->is_open() && !study->is_prepared()) prepare(*study, shown);
      if (study->is_open() && spent_ >= settings_.budget)
        study->close("the budget was spent before its turn");
      if (study->is_open()) study->visit(offer, shown, Clock::now() + allowance_for(*study), drain_time_);
    } catch (const ProcessLost&) {
      spent_ += Clock::now() - start;
      throw;
    }
    spent_ += Clock::now() - start;
  }
  // The launches to let go by are shared among its grids.
  return study->is_open() ? (std::max<uint64_t>(study->count(0), 1) - 1) / study->target().grids.size()
                          : UINT64_MAX;
}

}  // namespace warpwise::tuner
