#include "os/environment.h"

#include <unistd.h>

namespace warpwise::os {

std::filesystem::path find_library() {
  const std::filesystem::path folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const char* relative : {"../lib/libwarpwise.so", "libwarpwise.so"}) {
    if (std::filesystem::exists(folder / relative)) return std::filesystem::canonical(folder / relative);
  }
  throw std::runtime_error("cannot find libwarpwise.so. Put it beside the command, in " + folder.string() +
                           ", or in ../lib from there");
}

Environment::Environment() {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables_.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
}

void Environment::set_unless_set(const std::string& name, const std::string& value) {
  if (variables_[name].empty()) variables_[name] = value;
}

void Environment::preload_library(const std::filesystem::path& scratch) {
  std::filesystem::path library = find_library();
  if (library.string().find_first_of(" :") != std::string::npos) {
    std::filesystem::create_symlink(library, scratch / library.filename());
    library = scratch / library.filename();
  }
  std::string& libraries = variables_["LD_PRELOAD"];
  // Two copies of the library would record each launch twice.
  if (libraries.find("libwarpwise.so") == std::string::npos)
    libraries += (libraries.empty() ? "" : ":") + library.string();
  std::string& sanitizer = variables_["ASAN_OPTIONS"];
  sanitizer.insert(0, sanitizer.empty() ? "verify_asan_link_order=0" : "verify_asan_link_order=0:");
}

Words Environment::words() const {
  Words words;
  words.reserve(variables_.size());
  for (const auto& [name, value] : variables_) words.push_back(std::string(name).append("=").append(value));
  return words;
}

}  // namespace warpwise::os
