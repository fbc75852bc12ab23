#include "binary/argument_names.h"

#include <dwarf.h>

#include <optional>
#include <vector>

namespace warpwise::binary {
namespace {

constexpr int kMaxNesting = 16;

std::optional<Dwarf_Die> referred(Dwarf_Die entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Die target;
  if (dwarf_formref_die(dwarf_attr_integrate(&entry, name, &attribute), &target) == nullptr)
    return std::nullopt;
  return target;
}

std::vector<Dwarf_Die> children_of(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child))
    children.push_back(child);
  return children;
}

std::string_view name_of(Dwarf_Die entry) {
  const char* name = dwarf_diename(&entry);
  return name == nullptr ? "" : name;
}

// The way from a variable, a member or an array's element to those of its bytes, such as ".origin[2]".
std::optional<std::string> path_in(Dwarf_Die holder, uint64_t offset, uint64_t bytes, int nesting) {
  std::optional<Dwarf_Die> type = referred(holder, DW_AT_type);
  Dwarf_Word size = 0;
  if (!type || nesting == kMaxNesting || dwarf_peel_type(&*type, &*type) != 0 ||
      dwarf_aggregate_size(&*type, &size) != 0 || offset + bytes > size)
    return std::nullopt;
  const int tag = dwarf_tag(&*type);
  if (tag == DW_TAG_array_type) {
    std::optional<Dwarf_Die> element = referred(*type, DW_AT_type);
    if (!element || dwarf_aggregate_size(&*element, &size) != 0 || size == 0 ||
        children_of(*type).size() != 1)
      return "";
    return "[" + std::to_string(offset / size) + "]" +
           path_in(*type, offset % size, bytes, nesting + 1).value_or("");
  }
  if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type) return "";
  // nvcc's wrapper of a lambda has numbers for the names of its captures.
  if (name_of(*type).starts_with("__nv_")) return std::nullopt;
  for (Dwarf_Die member : children_of(*type)) {
    Dwarf_Attribute attribute;
    Dwarf_Word start = 0;
    if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &start) != 0 ||
        start > offset)
      continue;
    if (const auto path = path_in(member, offset - start, bytes, nesting + 1))
      return name_of(member).empty() ? *path : "." + std::string(name_of(member)) + *path;
  }
  return std::nullopt;
}

}  // namespace

std::string name_in_argument(Dwarf_Die function, uint32_t argument, uint64_t offset, uint64_t bytes) {
  std::vector<Dwarf_Die> parameters;
  for (Dwarf_Die child : children_of(referred(function, DW_AT_abstract_origin).value_or(function))) {
    if (dwarf_tag(&child) == DW_TAG_formal_parameter) parameters.push_back(child);
  }
  const auto path =
      argument < parameters.size() ? path_in(parameters[argument], offset, bytes, 0) : std::nullopt;
  if (!path) return "";
  // nvcc keeps the parameters' names only in a template.
  const std::string_view name = name_of(parameters[argument]);
  return (name.starts_with("__cuda_") ? "" : std::string(name)) + *path;
}

}  // namespace warpwise::binary
