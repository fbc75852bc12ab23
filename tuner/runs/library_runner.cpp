#include "tuner/runs/library_runner.h"

#include "formats/plan.h"

namespace warpwise::tuner {
namespace {

using wire::tuning::Order;

Order order_of(Order::Kind kind, uint64_t count) {
  Order order;
  order.set_kind(kind);
  order.set_count(count);
  return order;
}

void set_extent(wire::Dim3& target, Dim3 extent) {
  target.set_x(extent.x);
  target.set_y(extent.y);
  target.set_z(extent.z);
}

Dim3 extent_of(const wire::Dim3& extent) { return {extent.x(), extent.y(), extent.z()}; }

}  // namespace

Answer LibraryRunner::ask(const Order& order, Duration timeout) {
  socket_.send(order.SerializeAsString());
  const Duration left = std::max<Duration>(deadline_ - Clock::now(), {});
  const auto bytes = socket_.receive(std::chrono::ceil<std::chrono::milliseconds>(std::min(timeout, left)));
  Answer answer;
  if (bytes && answer.ParseFromString(*bytes)) return answer;
  if (socket_.has_timed_out() && left < timeout) throw TimeIsUp();
  answer.set_status(socket_.has_timed_out() ? Answer::HUNG : Answer::FAULTED);
  answer.set_why(socket_.has_timed_out() ? "the program did not answer" : "the program ended");
  return answer;
}

Answer LibraryRunner::describe(Duration timeout) { return ask(order_of(Order::DESCRIBE, 0), timeout); }

Answer LibraryRunner::assemble(const std::string& ptx, Duration drain_time, Duration timeout) {
  Order order = order_of(Order::ASSEMBLE, drain_time.count());
  order.set_ptx(ptx);
  return ask(order, timeout);
}

Answer LibraryRunner::begin(Duration drain_time, const MemoryUse& use, Duration timeout) {
  Order order = order_of(Order::BEGIN, drain_time.count());
  order.set_writes_only_through_arguments(use.writes_only_through_arguments);
  order.mutable_polled_pointers()->Add(use.polled_pointers.begin(), use.polled_pointers.end());
  order.set_may_poll_anywhere(use.may_poll_anywhere);
  for (const formats::Extent& output : use.outputs) {
    order.add_outputs(output.first);
    order.add_outputs(output.end);
  }
  return ask(order, timeout);
}

Answer LibraryRunner::run(const Variant& variant, uint64_t repeats, Duration timeout) {
  Order order = order_of(Order::RUN, repeats);
  wire::tuning::Variant& given = *order.mutable_variant();
  set_extent(*given.mutable_grid(), variant.grid);
  set_extent(*given.mutable_block(), variant.block);
  if (variant.carve_out_percent) given.set_carve_out_percent(*variant.carve_out_percent);
  if (variant.code) {
    auto code = std::make_shared<Code>(*variant.code);
    given.set_cubin(std::exchange(code->cubin, {}));
    formats::Rule rule{
        .evidence = formats::Evidence::kRecompiled, .grids = {variant.grid}, .variant = variant};
    rule.variant.code = code;
    given.set_conditions(formats::plan_text({.rules = {rule}}));
  }
  return ask(order, timeout);
}

void LibraryRunner::finish(uint64_t launches) {
  socket_.send(order_of(Order::FINISH, launches).SerializeAsString());
}

OfferedLaunch launch_of(const wire::tuning::Offer& offer) {
  OfferedLaunch launch{offer.kernel(),
                       offer.gpu(),
                       {extent_of(offer.grid()), extent_of(offer.block())},
                       offer.dynamic_shared_bytes(),
                       offer.launches(),
                       offer.why_not(),
                       {offer.arguments().begin(), offer.arguments().end()}};
  for (int index = 0; index + 2 < offer.allocations_size(); index += 3)
    launch.allocations.push_back(
        {{offer.allocations(index), offer.allocations(index + 1)}, offer.allocations(index + 2) != 0});
  return launch;
}

SurveyedLaunch surveyed_launch_of(const wire::tuning::SurveyedLaunch& seen_launch) {
  return {seen_launch.kernel(),
          seen_launch.has_grid() ? std::optional(extent_of(seen_launch.grid())) : std::nullopt,
          extent_of(seen_launch.block()),
          {seen_launch.arguments().begin(), seen_launch.arguments().end()}};
}

}  // namespace warpwise::tuner
