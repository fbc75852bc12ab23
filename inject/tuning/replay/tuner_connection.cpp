#include "inject/tuning/replay/tuner_connection.h"

#include <protozero/pbf_reader.hpp>

#include "formats/plan.h"
#include "inject/platform/wire_fields.h"

namespace warpwise::inject {
namespace {

namespace tuning = wire::tuning;
using protozero::pbf_reader;

// The serialised Opening whose `field` is filled in by `write`.
template <typename Write>
std::string opening_with(int field, Write write) {
  std::string content;
  pbf_writer content_writer(content);
  write(content_writer);
  std::string opening;
  pbf_writer(opening).add_message(field, content);
  return opening;
}

Dim3 read_extent(pbf_reader message) {
  Dim3 extent{0, 0, 0};
  while (message.next()) {
    switch (message.tag()) {
      case wire::Dim3::kXFieldNumber: extent.x = message.get_uint32(); break;
      case wire::Dim3::kYFieldNumber: extent.y = message.get_uint32(); break;
      case wire::Dim3::kZFieldNumber: extent.z = message.get_uint32(); break;
      default: message.skip();
    }
  }
  return extent;
}

Variant read_variant(pbf_reader message) {
  Variant variant;
  Code code;
  std::string cubin;
  while (message.next()) {
    switch (message.tag()) {
      case tuning::Variant::kGridFieldNumber: variant.grid = read_extent(message.get_message()); break;
      case tuning::Variant::kBlockFieldNumber: variant.block = read_extent(message.get_message()); break;
      case tuning::Variant::kCarveOutPercentFieldNumber:
        variant.carve_out_percent = message.get_uint32();
        break;
      case tuning::Variant::kConditionsFieldNumber:
        code = *formats::parse_plan(message.get_bytes()).rules.at(0).variant.code;
        break;
      case tuning::Variant::kCubinFieldNumber: cubin = message.get_bytes(); break;
      default: message.skip();
    }
  }
  code.cubin = std::move(cubin);
  if (!code.cubin.empty()) variant.code = std::make_shared<Code>(std::move(code));
  return variant;
}

std::vector<uint64_t> read_words(pbf_reader& message) {
  const auto packed = message.get_packed_uint64();
  return {packed.begin(), packed.end()};
}

std::vector<MemoryRange> read_ranges(pbf_reader& message) {
  const std::vector<uint64_t> ends = read_words(message);
  std::vector<MemoryRange> ranges;
  for (size_t index = 0; index + 1 < ends.size(); index += 2)
    ranges.push_back({ends[index], ends[index + 1] - ends[index]});
  return ranges;
}

void put_description(pbf_writer& answer, const Description& description) {
  using Message = tuning::Description;
  pbf_writer out(answer, tuning::Answer::kDescriptionFieldNumber);
  put(out, Message::kCodeFieldNumber, description.code);
  for (const std::string& unit : description.ptx) put(out, Message::kPtxFieldNumber, unit);
  put(out, Message::kWhyNoPtxFieldNumber, description.why_no_ptx);
  put(out, Message::kMaxThreadsPerBlockFieldNumber, description.max_threads_per_block);
  put(out, Message::kRegistersFieldNumber, description.registers);
  put(out, Message::kStaticSharedBytesFieldNumber, description.static_shared_bytes);
  put(out, Message::kCapabilityFieldNumber, description.capability);
  put(out, Message::kSmsFieldNumber, description.sms);
  put(out, Message::kModulePrintsFieldNumber, description.module_prints);
  put(out, Message::kDriverVersionFieldNumber, description.driver_version);
  for (const std::string& path : description.libraries) put(out, Message::kLibrariesFieldNumber, path);
  put(out, Message::kMachineCodeFieldNumber, description.machine_code);
  put(out, Message::kLocalBytesFieldNumber, description.local_bytes);
  put(out, Message::kIsCompiledByDriverFieldNumber, description.is_compiled_by_driver);
}

}  // namespace

Wanted TunerConnection::say_hello(bool has_other_ranks) {
  socket_.send(opening_with(tuning::Opening::kHelloFieldNumber, [&](pbf_writer& out) {
    put(out, tuning::Hello::kVersionFieldNumber, std::string(WARPWISE_VERSION));
    put(out, tuning::Hello::kHasOtherRanksFieldNumber, has_other_ranks);
  }));
  const std::string reply = socket_.receive().value_or("");
  Wanted wanted;
  for (pbf_reader message(reply); message.next();) {
    switch (message.tag()) {
      case tuning::Wanted::kKernelsFieldNumber: wanted.kernels.insert(message.get_bytes()); break;
      case tuning::Wanted::kIsSurveyFieldNumber: wanted.is_survey = message.get_bool(); break;
      default: message.skip();
    }
  }
  return wanted;
}

void TunerConnection::send(const SurveyedLaunch& seen_launch) {
  socket_.send(opening_with(tuning::Opening::kSurveyedFieldNumber, [&](pbf_writer& out) {
    using Message = tuning::SurveyedLaunch;
    put(out, Message::kKernelFieldNumber, seen_launch.kernel);
    put(out, Message::kGridFieldNumber, seen_launch.grid);
    put(out, Message::kBlockFieldNumber, seen_launch.block);
    for (const std::string& bytes : seen_launch.arguments) put(out, Message::kArgumentsFieldNumber, bytes);
  }));
}

void TunerConnection::send(const OfferedLaunch& offer) {
  socket_.send(opening_with(tuning::Opening::kOfferFieldNumber, [&](pbf_writer& out) {
    using Message = tuning::Offer;
    put(out, Message::kKernelFieldNumber, offer.kernel);
    put(out, Message::kGpuFieldNumber, offer.gpu);
    put(out, Message::kGridFieldNumber, offer.original.grid);
    put(out, Message::kBlockFieldNumber, offer.original.block);
    put(out, Message::kDynamicSharedBytesFieldNumber, offer.dynamic_shared_bytes);
    put(out, Message::kLaunchesFieldNumber, offer.launches);
    put(out, Message::kWhyNotFieldNumber, offer.why_not);
    for (const std::string& bytes : offer.arguments) put(out, Message::kArgumentsFieldNumber, bytes);
    std::vector<uint64_t> words;
    for (const auto& [extent, is_mapped] : offer.allocations)
      words.insert(words.end(), {extent.first, extent.end, is_mapped ? 1U : 0U});
    out.add_packed_uint64(Message::kAllocationsFieldNumber, words.begin(), words.end());
  }));
}

std::optional<Order> TunerConnection::receive_order() {
  const auto bytes = socket_.receive();
  if (!bytes) return std::nullopt;
  Order order;
  for (pbf_reader message(*bytes); message.next();) {
    switch (message.tag()) {
      case tuning::Order::kKindFieldNumber: order.kind = static_cast<OrderKind>(message.get_enum()); break;
      case tuning::Order::kCountFieldNumber: order.count = message.get_uint64(); break;
      case tuning::Order::kVariantFieldNumber: order.variant = read_variant(message.get_message()); break;
      case tuning::Order::kOutputsFieldNumber: order.outputs = read_ranges(message); break;
      case tuning::Order::kPtxFieldNumber: order.ptx = message.get_bytes(); break;
      case tuning::Order::kPolledPointersFieldNumber: order.polled_pointers = read_words(message); break;
      case tuning::Order::kMayPollAnywhereFieldNumber: order.may_poll_anywhere = message.get_bool(); break;
      case tuning::Order::kWritesOnlyThroughArgumentsFieldNumber:
        order.writes_only_through_arguments = message.get_bool();
        break;
      default: message.skip();
    }
  }
  return order;
}

void TunerConnection::send(const Answer& answer) {
  std::string bytes;
  pbf_writer out(bytes);
  put(out, tuning::Answer::kStatusFieldNumber, static_cast<int>(answer.status));
  put(out, tuning::Answer::kWhyFieldNumber, answer.why);
  out.add_packed_uint64(tuning::Answer::kDurationsNsFieldNumber, answer.durations_ns.begin(),
                        answer.durations_ns.end());
  put(out, tuning::Answer::kCubinFieldNumber, answer.cubin);
  if (answer.description) put_description(out, *answer.description);
  socket_.send(std::move(bytes));
}

}  // namespace warpwise::inject
