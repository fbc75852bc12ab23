#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace warpwise::os {

using Words = std::vector<std::string>;

// libwarpwise.so, in ../lib or beside the command. Throws if it is in neither.
std::filesystem::path find_library();

// The environment that the application gets: warpwise's own, with changes.
class Environment {
 public:
  Environment();

  void set(const std::string& name, const std::string& value) { variables_[name] = value; }
  // Empty if it is not set.
  [[nodiscard]] std::string get(const std::string& name) const;
  // Points CUDA_INJECTION64_PATH or its like at libwarpwise.so. Another tool's setting stays.
  void inject_library(const std::string& name);
  [[nodiscard]] bool preloads_library() const;
  // Adds libwarpwise.so in place of any other copy, and keeps what is preloaded already, and a program built
  // with AddressSanitizer, working. LD_PRELOAD has no way to quote a space or a colon, so on such a path it
  // gets a link in `scratch`.
  void preload_library(const std::filesystem::path& scratch);

  [[nodiscard]] Words words() const;

 private:
  std::map<std::string, std::string> variables_;
};

}  // namespace warpwise::os
