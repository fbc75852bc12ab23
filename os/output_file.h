#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace warpwise::os {

// Opens `path` for writing, for its owner alone, and keeps other warpwise processes out of it for as long as
// the descriptor lives. What the file holds stays until clear_file. Returns -1 and sets errno on failure:
// EWOULDBLOCK means that another process is writing it.
int claim_file(const std::string& path);
// As claim_file, for a file that must not exist yet; EEXIST means that it does.
int claim_new_file(const std::string& path);
// Whether a process has claimed it, and so is still writing it.
bool is_claimed(const std::string& path);

// Whether replacing the file would destroy nothing but a file of that kind. It also holds if there is no
// regular file.
bool is_empty_or_starts_with(const std::string& path, std::string_view magic);
bool is_empty_or_starts_with(const std::string& path, std::span<const std::string_view> magics);

// These return false and set errno on failure. A cleared file is for its owner alone, as a new one is.
bool clear_file(int descriptor);
// Makes sure that a file can grow to this size, as far as its file system can promise that.
bool reserve_room(int descriptor, uint64_t size);
bool write_all(int descriptor, std::string_view bytes);

// The process's rank in its job, from the variables of torchrun, Open MPI, PMI or Slurm.
std::optional<uint32_t> job_rank(const std::function<const char*(const char*)>& environment);

// Replaces %p by the process id, %h by the host's name, %r by the rank (0 outside a job), %d by `context` if
// that is not negative, and %% by %.
std::string expand_path(std::string_view pattern, int context = -1);

// The pattern that expand_path turns into exactly `path`.
std::string literal_pattern(std::string_view path);

std::string host_name();

}  // namespace warpwise::os
