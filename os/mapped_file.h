#pragma once

#include <boost/interprocess/mapped_region.hpp>
#include <string>
#include <string_view>

namespace warpwise::os {

class MappedFile {
 public:
  // Throws InputError.
  explicit MappedFile(const std::string& path);

  [[nodiscard]] std::string_view bytes() const {
    return {static_cast<const char*>(region_.get_address()), region_.get_size()};
  }
  // Takes these bytes out of the process's memory, until they are read again.
  static void release(std::string_view part);

 private:
  boost::interprocess::mapped_region region_;
};

}  // namespace warpwise::os
