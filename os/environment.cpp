#include "os/environment.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <sstream>

namespace warpwise::os {
namespace {

bool is_library(const std::string& path) {
  return std::filesystem::path(path).filename().string().starts_with("libwarpwise.so");
}

// The loader splits at spaces and colons alike.
Words entries_of(std::string list) {
  std::ranges::replace(list, ':', ' ');
  std::istringstream words(list);
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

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

std::string Environment::get(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? "" : found->second;
}

void Environment::inject_library(const std::string& name) {
  if (get(name).empty() || is_library(get(name))) set(name, find_library());
}

bool Environment::preloads_library() const {
  return std::ranges::any_of(entries_of(get("LD_PRELOAD")), is_library);
}

void Environment::preload_library(const std::filesystem::path& scratch) {
  std::filesystem::path library = find_library();
  if (library.string().find_first_of(" :") != std::string::npos) {
    std::filesystem::create_symlink(library, scratch / library.filename());
    library = scratch / library.filename();
  }
  // Two copies of the library would record each launch twice, and an older one may not know every setting.
  std::string libraries;
  for (const std::string& entry : entries_of(get("LD_PRELOAD"))) {
    if (!is_library(entry)) libraries += entry + ":";
  }
  set("LD_PRELOAD", libraries + library.string());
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
