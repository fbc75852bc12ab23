#include "formats/code_reader.h"

#include <boost/algorithm/hex.hpp>
#include <charconv>

#include "formats/plan_values.h"
#include "text/plain_text.h"

namespace warpwise::formats {
namespace {

using namespace toml_file;

constexpr uint32_t kMaxArgumentBytes = 32764;
constexpr uint32_t kMaxItems = 1024;

ArgumentPlace place_in(Node node, Keys keys = {}) {
  ArgumentPlace place;
  keys["argument"] = [&](Node value) {
    place.argument = number_of(value, kMaxArgumentBytes) - 1;
    if (place.argument == UINT32_MAX) refuse(value.source(), "arguments are counted from 1");
  };
  keys["offset"] = [&](Node value) { place.offset = number_of(value, kMaxArgumentBytes); };
  read_table(node, keys, {"argument", "offset"});
  return place;
}

// The place has 0 bytes unless the table says otherwise.
ArgumentPlace sized_place_in(Node node, Keys keys) {
  uint32_t bytes = 0;
  keys["bytes"] = [&](Node value) { bytes = number_of(value, sizeof(uint64_t)); };
  ArgumentPlace place = place_in(node, std::move(keys));
  place.bytes = bytes;
  return place;
}

// As text, since TOML's integers are signed.
uint64_t bits_in(Node node) {
  const std::string text = lower_case(trimmed(text_of(node)));
  const char* end = text.data() + text.size();
  uint64_t bits = 0;
  if (!text.starts_with("0x") || std::from_chars(text.data() + 2, end, bits, 16).ptr != end)
    refuse(node.source(), R"(this must be a number such as "0x200")");
  return bits;
}

ConstantArgument constant_of(Node node) {
  ConstantArgument constant;
  constant.place = sized_place_in(node, {{"value", [&](Node value) { constant.value = bits_in(value); }}});
  return constant;
}

std::pair<ArgumentPlace, std::string> named_place_of(Node node) {
  std::string name;
  const ArgumentPlace place = sized_place_in(node, {{"name", [&](Node value) { name = text_of(value); }}});
  return {place, name};
}

PointerArgument::Range range_of(Node node) {
  const toml::array& ends = list_of(node, "[0, 4096]");
  if (ends.size() != 2 || !ends.is_homogeneous<int64_t>())
    refuse(node.source(), "a range is two whole numbers");
  return {ends[0].value_or<int64_t>(0), ends[1].value_or<int64_t>(0)};
}

BoundedArgument bounded_of(Node node) {
  BoundedArgument bounded;
  bounded.place = sized_place_in(node, {{"between", [&](Node value) {
                                           const auto [least, most] = range_of(value);
                                           bounded.least = least;
                                           bounded.most = most;
                                         }}});
  if (bounded.place.bytes == 0) refuse(node.source(), "a bounded argument has 1 to 8 bytes");
  return bounded;
}

PointerArgument pointer_of(Node node) {
  PointerArgument pointer;
  pointer.place =
      place_in(node, {{"written", [&](Node value) { pointer.is_written = flag_of(value); }},
                      {"restrict", [&](Node value) { pointer.is_restrict = flag_of(value); }},
                      {"range", [&](Node value) { pointer.range = range_of(value); }},
                      {"sure_access", [&](Node value) { pointer.sure_access = range_of(value); }}});
  return pointer;
}

std::string bytes_in(Node node) {
  try {
    return boost::algorithm::unhex(std::string(trimmed(text_of(node))));
  } catch (const boost::algorithm::hex_decode_error&) {
    refuse(node.source(), "this must be pairs of hexadecimal digits");
  }
}

}  // namespace

Keys CodeReader::keys() {
  constexpr const char* kPlaces = "[{ argument = 1, offset = 0 }]";
  Specialisation& made_for = code_.made_for;
  return {{"may_round_differently", [&](Node value) { code_.may_round_differently = flag_of(value); }},
          {"items", [&](Node value) { items_ = number_of(value, kMaxItems); }},
          {"swaps_axes", [&](Node value) { swaps_axes_ = flag_of(value); }},
          {"min_blocks", [&](Node value) { made_for.min_blocks = number_of(value); }},
          {"any_block_up_to", [&](Node value) { made_for.any_block_up_to = number_of(value); }},
          {"names",
           [&](Node value) {
             for (auto& entry : each_of(value, kPlaces, named_place_of)) names_.insert(std::move(entry));
           }},
          {"only_grid", [&](Node value) { made_for.grid = grid_of(value); }},
          {"constants", [&](Node value) { made_for.constants = each_of(value, kPlaces, constant_of); }},
          {"pointers", [&](Node value) { made_for.pointers = each_of(value, kPlaces, pointer_of); }},
          {"offsets",
           [&](Node value) {
             made_for.offsets = each_of(value, kPlaces, [](Node one) { return place_in(one); });
           }},
          {"bounds", [&](Node value) { made_for.bounds = each_of(value, kPlaces, bounded_of); }},
          {"bounded_grid", [&](Node value) { made_for.bounded_grid = grid_of(value); }},
          {"machine_code", [&](Node value) { code_.machine_code = lower_case(trimmed(text_of(value))); }},
          {"variables", [&](Node value) { code_.variables = each_of(value, R"(["table"])", text_of); }},
          {"checksum", [&](Node value) { checksum_ = lower_case(trimmed(text_of(value))); }},
          {"cubin", [&](Node value) { code_.cubin = bytes_in(value); }}};
}

void CodeReader::finish(Rule& rule, Node node) {
  if (rule.evidence == Evidence::kProved || (rule.evidence == Evidence::kChecked && code_.cubin.empty())) {
    if (!code_.cubin.empty() || items_ || code_.made_for != Specialisation())
      refuse(node.source(), "only a recompiled rule has code and conditions");
    return;
  }
  if (items_) code_.made_for.remapping = {rule.variant.block, swaps_axes_, *items_};
  rule.names = std::move(names_);
  const bool is_possible = items_ != 0U && !(items_ && code_.made_for.any_block_up_to != 0) &&
                           code_.made_for.pointers.size() <= Specialisation::kMaxPointers;
  rule.variant.code = std::make_shared<const Code>(std::move(code_));
  if (!is_possible || rule.checksum() != checksum_) {
    refuse(node.source(),
           "this rule's code or conditions have changed since tune wrote them, so the code may be wrong for "
           "the launches that it covers. Remove the rule, or tune again");
  }
}

}  // namespace warpwise::formats
