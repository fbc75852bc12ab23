#include "os/mapped_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <boost/interprocess/file_mapping.hpp>
#include <filesystem>

#include "text/input_error.h"

namespace warpwise::os {

MappedFile::MappedFile(const std::string& path) {
  namespace mapping = boost::interprocess;
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) throw InputError("cannot read " + path + ": " + error.message());
  try {
    if (size > 0)
      region_ =
          mapping::mapped_region(mapping::file_mapping(path.c_str(), mapping::read_only), mapping::read_only);
  } catch (const mapping::interprocess_exception& failure) {
    throw InputError("cannot read " + path + ": " + failure.what());
  }
}

void MappedFile::release(std::string_view part) {
  const size_t into_page = reinterpret_cast<uintptr_t>(part.data()) % getpagesize();
  madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

}  // namespace warpwise::os
