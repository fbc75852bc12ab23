#pragma once

#include <string_view>
#include <vector>

// Static libraries, as ar makes them. Damage is an InputError.
namespace warpwise::binary {

bool is_archive(std::string_view bytes);
// The contents of its members, which include its tables of symbols and names.
std::vector<std::string_view> members_of(std::string_view archive);

}  // namespace warpwise::binary
