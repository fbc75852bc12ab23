#pragma once

#include <unordered_map>

#include "binary/cubin_lines.h"
#include "inject/record/definitions.h"

namespace warpwise::inject {

// A copy of a loaded module's code, which tells where its samples belong.
class Cubin {
 public:
  // Throws InputError.
  explicit Cubin(std::string bytes);
  Cubin(const Cubin&) = delete;
  Cubin& operator=(const Cubin&) = delete;

  // `offset` counts from the start of the function. What cannot be known stays as in a new SamplePlace.
  [[nodiscard]] SamplePlace place_of(std::string_view function, uint64_t offset, wire::Stall stall);

 private:
  [[nodiscard]] const binary::CubinFunction& function_at(const binary::CubinFunction& named,
                                                         uint64_t offset) const;
  [[nodiscard]] SourceLine users_line(const binary::CubinFunction& function, uint64_t offset) const;
  SourceLine line_at(const binary::CubinFunction& named, uint64_t offset);

  std::string bytes_;
  std::vector<binary::Section> sections_;
  std::unordered_map<std::string_view, binary::CubinFunction> functions_;
  std::map<std::pair<uint32_t, uint64_t>, const binary::CubinFunction*> functions_by_start_;
  binary::CubinLines lines_;
  std::map<const binary::CubinFunction*, SourceLine> calling_lines_;
};

}  // namespace warpwise::inject
