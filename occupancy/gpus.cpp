#include "occupancy/gpus.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>

namespace warpwise::occupancy {
namespace {

constexpr std::string_view kBrands[] = {"nvidia", "geforce", "tesla", "jetson", "gtx", "rtx"};
// Words that name a board or its memory, and not another chip.
constexpr std::string_view kPackaging[] = {
    "sxm",         "hbm",  "pcie",   "generation", "blackwell", "gpu",  "edition", "server",
    "workstation", "with", "design", "pg509",      "pg506",     "fhhl", "dgxs",    "nvgpu"};
constexpr std::string_view kBoardCodes[] = {"200", "210", "232", "242", "ac", "ls", "n"};
constexpr size_t kLongestName = 100;

// The SMs of MIG slices, as `nvidia-smi mig -lgip` lists them. A slice of one part comes with one share of
// the memory or with two, and on some GPUs the second kind has more SMs.
struct Slices {
  std::string_view gpu;
  std::array<uint32_t, 6> sms;               // of the two kinds of 1g, then of 2g, 3g, 4g and 7g
  std::array<std::string_view, 2> memories;  // of the two kinds, where their SMs differ
};
constexpr Slices kSlices[] = {{"A100", {14, 14, 28, 42, 56, 98}},
                              {"A800", {14, 14, 28, 42, 56, 98}},
                              {"A30", {14, 14, 28, 0, 56, 0}},
                              {"H100", {16, 26, 32, 60, 64, 132}, {"10gb", "20gb"}},
                              {"H100 NVL", {16, 26, 32, 60, 64, 132}, {"12gb", "24gb"}},
                              {"H100 PCIe", {14, 14, 30, 46, 62, 114}},
                              {"H200", {16, 26, 32, 60, 64, 132}, {"18gb", "35gb"}}};

using NameWords = std::vector<std::string>;

bool is_memory_size(std::string_view word) {
  const size_t unit = word.find_first_not_of("0123456789");
  return unit != 0 && unit != std::string_view::npos &&
         (word.substr(unit) == "gb" || (word.substr(unit) == "g" && unit > 1));
}

bool is_packaging(std::string_view word) {
  return is_memory_size(word) || std::ranges::count(kBoardCodes, word) > 0 ||
         std::ranges::any_of(kPackaging, [&](auto known) { return word.starts_with(known); });
}

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const unsigned char letter : name.substr(0, kLongestName)) {
    if (std::isalnum(letter) != 0) {
      words.back() += static_cast<char>(std::tolower(letter));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  for (size_t index = 0; index < words.size(); ++index) {
    const std::string next = index + 1 < words.size() ? words[index + 1] : "";
    if ((words[index] == "max" && next == "q") ||
        (next == "gb" && words[index].size() <= 3 && is_memory_size(words[index] + next))) {
      words[index] += next;
      words.erase(words.begin() + static_cast<std::ptrdiff_t>(index) + 1);
    }
    if (words[index] == "maxq" || words[index] == "mobile" || words[index] == "notebook")
      words[index] = "laptop";
  }
  words.erase(std::unique(words.begin(), words.end()), words.end());
  return words;
}

std::string key_of(const std::vector<std::string>& words) {
  std::string key = std::accumulate(words.begin(), words.end(), std::string());
  for (const std::string_view brand : kBrands) {
    if (key.starts_with(brand)) key.erase(0, brand.size());
  }
  return key;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column <= to.size(); ++column) {
      const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

// The boards whose names add a word such as "12GB" or "PCIe" to this one's, and that have other SMs.
std::string namesakes_of(const Gpu& gpu, bool (*is_added_word)(std::string_view)) {
  const NameWords own = words_of(gpu.name);
  std::string text;
  for (const Gpu& other : all_gpus()) {
    NameWords words = words_of(other.name);
    if (other.sms && other.sms != gpu.sms && std::erase_if(words, is_added_word) > 0 && words == own)
      text.append(text.empty() ? "" : ", ").append(other.name).append(" has " + std::to_string(*other.sms));
  }
  return text;
}

std::optional<FoundGpu> find_board(NameWords words) {
  bool is_bare = true;
  bool has_other_memory = false;
  while (true) {
    const auto gpu = std::ranges::find(all_gpus(), key_of(words),
                                       [](const Gpu& one) { return key_of(words_of(one.name)); });
    if (gpu != all_gpus().end()) {
      FoundGpu found{*gpu};
      if (has_other_memory && !namesakes_of(*gpu, is_memory_size).empty()) found.sms.reset();
      const std::string namesakes = is_bare && found.sms ? namesakes_of(*gpu, is_packaging) : "";
      if (!namesakes.empty()) found.note = "Cards of this name differ in their SMs: the " + namesakes + ".";
      return found;
    }
    // Packaging words go one at a time. Sizes and "PCIe" go last, since "H100 PCIe" is another chip.
    const auto rank = [](const std::string& word) {
      return !is_packaging(word) ? 3 : word == "pcie" ? 2 : is_memory_size(word) ? 1 : 0;
    };
    const auto spare = std::ranges::min_element(words.rbegin(), words.rend(), {}, rank);
    if (spare == words.rend() || !is_packaging(*spare)) return std::nullopt;
    is_bare = false;
    has_other_memory = has_other_memory || is_memory_size(*spare);
    words.erase(std::next(spare).base());
  }
}

// The profile is its words, such as "1g" and "10gb".
std::optional<uint32_t> sms_of_slice(std::string_view gpu, std::span<const std::string> profile) {
  constexpr std::string_view kParts[] = {"1g", "1g", "2g", "3g", "4g", "7g"};
  const auto* slices = std::ranges::find(kSlices, gpu, &Slices::gpu);
  if (slices == std::end(kSlices) || profile.empty()) return std::nullopt;
  for (size_t column = 0; column < std::size(kParts); ++column) {
    const std::string_view memory = column < slices->memories.size() ? slices->memories[column] : "";
    const bool has_memory = memory.empty() || (profile.size() > 1 && profile[1] == memory);
    if (profile[0] == kParts[column] && has_memory && slices->sms[column] > 0) return slices->sms[column];
  }
  return std::nullopt;
}

}  // namespace

std::optional<FoundGpu> find_gpu(std::string_view name) {
  const NameWords words = words_of(name);
  const auto mig = std::ranges::find(words, "mig");
  std::optional<FoundGpu> found = find_board({words.begin(), mig});
  if (found && mig != words.end()) {
    for (auto word = std::next(mig); word != words.end(); ++word)
      found->slice += (found->slice.empty() ? "" : ".") + *word;
    found->sms = sms_of_slice(found->name, {std::next(mig), words.end()});
    found->note.clear();
  }
  if (found && !found->sms) found->note = "Its number of SMs is not known; --sms gives it.";
  return found;
}

std::vector<Gpu> nearest_gpus(std::string_view name, size_t count) {
  const std::string key = key_of(words_of(name));
  std::vector<Gpu> gpus(all_gpus().begin(), all_gpus().end());
  std::ranges::stable_sort(gpus, {}, [&](const Gpu& gpu) {
    const std::string known = key_of(words_of(gpu.name));
    const bool contained = key.size() > 2 && known.size() > 2 &&
                           (known.find(key) != std::string::npos || key.starts_with(known));
    return std::pair(!contained, edit_distance(key, known));
  });
  gpus.resize(std::min(count, gpus.size()));
  return gpus;
}

}  // namespace warpwise::occupancy
