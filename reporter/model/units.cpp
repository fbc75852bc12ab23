#include "reporter/model/units.h"

#include <fmt/core.h>

#include <boost/algorithm/string/join.hpp>
#include <charconv>
#include <cmath>
#include <span>

#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

std::string scaled(double value, std::span<const Unit> units) {
  const Unit* unit = units.data();
  while (unit != &units.back() && value >= 999.5 * unit->size) ++unit;
  const double shown = value / unit->size;
  int decimals = shown < 9.995 ? 2 : 1;
  if (shown >= 99.95 || unit == units.data()) decimals = 0;
  return fmt::format("{:.{}f} {}", shown, decimals, unit->name);
}

std::optional<double> parse_with_unit(std::string_view text, std::span<const Unit> units) {
  text = trimmed(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const std::string name = lower_case(trimmed({end, text.end()}));
  for (const Unit& unit : units) {
    if (error == std::errc() && name == unit.name && value >= 0 && value * unit.size < 1e18)
      return value * unit.size;
  }
  return std::nullopt;
}

}  // namespace

std::string duration_text(double nanoseconds) {
  constexpr Unit kUnits[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  return scaled(nanoseconds, kUnits);
}

std::string bytes_text(uint64_t bytes) {
  constexpr Unit kUnits[] = {{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
  return scaled(static_cast<double>(bytes), kUnits);
}

std::string count_text(uint64_t count) {
  return count < 1000 ? std::to_string(count)
                      : fmt::format("{},{:03}", count_text(count / 1000), count % 1000);
}

std::string percent_text(double fraction) {
  if (fraction > 0 && fraction <= 0.005) return "<1%";
  return fmt::format("{:.0f}%", fraction < 1 ? std::min(fraction * 100, 99.0) : fraction * 100);
}

std::string part_text(double fraction) { return fraction > 0.995 ? "all" : percent_text(fraction); }

std::string counted(uint64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return count_text(count) + ' ' + (many.empty() ? std::string(one) + 's' : std::string(many));
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  return boost::algorithm::join(parts, separator);
}

std::optional<uint64_t> parse_duration_ns(std::string_view text) {
  constexpr Unit kUnits[] = {{"", 1e9}, {"s", 1e9},  {"ms", 1e6},   {"us", 1e3}, {"µs", 1e3},
                             {"ns", 1}, {"m", 6e10}, {"min", 6e10}, {"h", 36e11}};
  const auto value = parse_with_unit(text, kUnits);
  return value ? std::optional<uint64_t>(std::llround(*value)) : std::nullopt;
}

std::optional<double> parse_percent(std::string_view text) {
  constexpr Unit kUnits[] = {{"", 0.01}, {"%", 0.01}};
  return parse_with_unit(text, kUnits);
}

std::optional<uint64_t> parse_size(std::string_view text) {
  constexpr Unit kUnits[] = {{"", 1},         {"b", 1},       {"k", 0x1p10},  {"kb", 0x1p10},
                             {"kib", 0x1p10}, {"m", 0x1p20},  {"mb", 0x1p20}, {"mib", 0x1p20},
                             {"g", 0x1p30},   {"gb", 0x1p30}, {"gib", 0x1p30}};
  std::string digits(text);
  for (size_t comma = 0; (comma = digits.find(',')) != std::string::npos; digits.erase(comma, 1)) {
    if (std::min(digits.find_first_not_of("0123456789", comma + 1), digits.size()) != comma + 4)
      return std::nullopt;
  }
  const auto value = parse_with_unit(digits, kUnits);
  // A size such as 1.2 GiB is not meant to the byte.
  if (!value || (*value < 0x1p20 && *value != std::floor(*value))) return std::nullopt;
  return static_cast<uint64_t>(*value);
}

}  // namespace warpwise::reporter
