#pragma once

#include <toml++/toml.h>

#include <functional>
#include <map>

// TOML that people edit. Every fault is an InputError with the file and the line.
namespace warpwise::formats::toml_file {

using Node = const toml::node&;
using Keys = std::map<std::string, std::function<void(Node)>>;

toml::table parse(const std::string& path, uint32_t max_mib);
// Of text that warpwise has just written itself.
toml::table parse_text(std::string_view text);

[[noreturn]] void refuse(const toml::source_region& where, std::string_view why);

// Keys match in any letter case, and an unknown one is refused.
void read_table(Node node, const Keys& keys, std::initializer_list<const char*> required = {});

const toml::array& list_of(Node node, const char* example);
uint64_t count_of(Node node, uint64_t most = UINT64_MAX);
bool flag_of(Node node);
std::string text_of(Node node);

}  // namespace warpwise::formats::toml_file
