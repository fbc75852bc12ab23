#include "inject/samples/cubin.h"

#include <algorithm>

#include "inject/samples/instructions.h"
#include "os/framework_module.h"

namespace warpwise::inject {

Cubin::Cubin(std::string bytes)
    : bytes_(std::move(bytes)), sections_(binary::sections_of(bytes_)), lines_(bytes_) {
  for (const binary::CubinFunction& function : binary::symbols_of(bytes_).functions)
    functions_by_start_[{function.section, function.offset}] = &(functions_[function.name] = function);
}

// A kernel's section ends in the functions that it calls and that were not inlined.
const binary::CubinFunction& Cubin::function_at(const binary::CubinFunction& named, uint64_t offset) const {
  const auto after = functions_by_start_.upper_bound({named.section, offset});
  return offset < named.offset || after == functions_by_start_.begin() ? named : *std::prev(after)->second;
}

// The innermost line that is not a library's or, with none, the innermost of all.
SourceLine Cubin::users_line(const binary::CubinFunction& function, uint64_t offset) const {
  const std::vector<binary::CubinLines::Line> lines = lines_.at(function.section, function.offset, offset);
  if (lines.empty()) return {};
  auto line =
      std::ranges::find_if(lines, [](const auto& each) { return !os::is_library_source(each.file->path); });
  if (line == lines.end()) line = lines.begin();
  return {*line->file, line->number};
}

// The compiler's own routines, as for pow or a division, have no lines. One counts for the line that calls
// it, if only one does.
SourceLine Cubin::line_at(const binary::CubinFunction& named, uint64_t offset) {
  const binary::CubinFunction& function = function_at(named, offset);
  SourceLine line = users_line(function, offset);
  if (line.number != 0 || function.offset == 0) return line;
  if (const auto [known, is_new] = calling_lines_.try_emplace(&function); !is_new) return known->second;
  const std::string_view section = sections_[function.section].contents;
  std::vector<SourceLine> callers;
  for (uint64_t at = 0; at < section.size(); at += Instructions::kBytes) {
    if (Instructions(section).calls(at, function.offset)) callers.push_back(line_at(named, at));
  }
  if (!callers.empty() && std::ranges::count(callers, callers.front()) == std::ssize(callers))
    line = callers.front();
  return calling_lines_[&function] = line;
}

SamplePlace Cubin::place_of(std::string_view function, uint64_t offset, wire::Stall stall) {
  SamplePlace place{.stall = stall};
  const auto found = functions_.find(function);
  if (found == functions_.end()) return place;
  const binary::CubinFunction& named = found->second;
  const Instructions code(sections_[named.section].contents);
  offset += named.offset;
  place.line = line_at(named, offset);
  if (stall != wire::STALL_LONG_SCOREBOARD && stall != wire::STALL_SHORT_SCOREBOARD &&
      stall != wire::STALL_MEMORY_FENCE) {
    place.instruction = code.kind_at(offset);
  } else if (const auto awaited = code.awaited_by(offset, stall);
             awaited && *awaited >= function_at(named, offset).offset) {
    place.instruction = code.kind_at(*awaited);
    place.awaited = line_at(named, *awaited);
  }
  return place;
}

}  // namespace warpwise::inject
