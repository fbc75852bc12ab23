#include "reporter/names/distinct_names.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr int kMaxDifferences = 4;

struct Spelling {
  const KernelName* name;
  std::vector<std::string_view> words;

  [[nodiscard]] std::string_view word(size_t index) const { return index < words.size() ? words[index] : ""; }
};

// What several names may have in common, in a column that cuts their middle out.
struct Stem {
  std::string_view start;
  std::string_view end;
  std::string_view tile;
  bool is_cut = false;

  [[nodiscard]] auto key() const { return std::pair(start, end); }
};

// Libraries' kernels have long names that differ only in the middle, those for matrices mostly by their tile.
Stem stem_of(std::string_view name) {
  constexpr size_t kLongestUncut = 44;
  constexpr size_t kKeptLetters = 16;
  static const RE2 tiled(R"(((?:[^\W_]+_){2}[^\W_]+)_\w*?_tile(?:size)?(\d+x\d+x\d+)\w{20,})");
  static const RE2 plain(R"(\w+)");
  re2::StringPiece start;
  re2::StringPiece tile;
  if (name.find("_tile") != std::string_view::npos &&
      RE2::FullMatch({name.data(), name.size()}, tiled, &start, &tile))
    return {{start.data(), start.size()}, "", {tile.data(), tile.size()}, true};
  if (name.size() <= kLongestUncut || !RE2::FullMatch({name.data(), name.size()}, plain)) return {name};
  return {name.substr(0, kKeptLetters), name.substr(name.size() - kKeptLetters), "", true};
}

// Scopes are left out, so that c10::Half is one word, Half.
Spelling spelling_of(const KernelName* name) {
  static const RE2 word(R"((?:\w+::)*(#?\w+))");
  static const RE2 part_of_word(R"(([A-Z]*[a-z\d]+|[A-Z]+))");
  Spelling spelling{name};
  const Stem stem = stem_of(name->brief);
  if (!stem.tile.empty()) spelling.words.push_back(stem.tile);
  re2::StringPiece rest(name->full);
  for (re2::StringPiece found; RE2::FindAndConsume(&rest, stem.is_cut ? part_of_word : word, &found);)
    spelling.words.emplace_back(found.data(), found.size());
  return spelling;
}

// NOLINTNEXTLINE(misc-no-recursion): its depth is bounded.
void tell_apart(const std::vector<const Spelling*>& alike, const std::string& so_far, int depth,
                std::unordered_map<const KernelName*, std::string>& differences) {
  size_t index = 0;
  const size_t longest =
      std::ranges::max(alike, {}, [](const Spelling* one) { return one->words.size(); })->words.size();
  while (index < longest && std::ranges::all_of(alike, [&](const Spelling* one) {
           return one->word(index) == alike[0]->word(index);
         }))
    ++index;
  const std::string lead = so_far.empty() ? "" : so_far + ", ";
  if (index == longest || depth == kMaxDifferences) {
    for (size_t at = 0; at < alike.size(); ++at)
      differences[alike[at]->name] = alike.size() == 1 ? so_far : lead + "no. " + std::to_string(at + 1);
    return;
  }
  std::map<std::string_view, std::vector<const Spelling*>> groups;
  for (const Spelling* one : alike) groups[one->word(index)].push_back(one);
  for (const auto& [word, group] : groups)
    tell_apart(group, lead + (word.empty() ? "-" : fitted(word, 30)), depth + 1, differences);
}

std::vector<const KernelName*> names_in(const Summary& summary) {
  std::vector<const KernelName*> names(summary.configurations.size());
  std::ranges::transform(summary.configurations, names.begin(),
                         [](const Configuration& entry) { return entry.name.get(); });
  return names;
}

}  // namespace

DistinctNames::DistinctNames(const Summary& summary) : DistinctNames(names_in(summary)) {}

DistinctNames::DistinctNames(const std::vector<const KernelName*>& names) {
  using Named = std::pair<decltype(Stem().key()), const KernelName*>;
  std::vector<Named> stems;
  stems.reserve(names.size());
  for (const KernelName* name : names) stems.emplace_back(stem_of(name->brief).key(), name);
  std::ranges::sort(stems, {}, [](const Named& one) { return std::tie(one.first, one.second->mangled); });
  stems.erase(std::unique(stems.begin(), stems.end()), stems.end());
  for (auto first = stems.begin(), end = first; first != stems.end(); first = end) {
    end = std::find_if(first, stems.end(), [&](const Named& one) { return one.first != first->first; });
    if (end - first == 1) continue;
    std::vector<Spelling> spellings(end - first);
    std::transform(first, end, spellings.begin(), [](const Named& one) { return spelling_of(one.second); });
    std::vector<const Spelling*> alike(spellings.size());
    std::ranges::transform(spellings, alike.begin(), [](const Spelling& one) { return &one; });
    tell_apart(alike, "", 0, differences_);
  }
}

std::string DistinctNames::operator[](const KernelName& name) const {
  const auto found = differences_.find(&name);
  if (found == differences_.end()) return name.brief;
  const Stem stem = stem_of(name.brief);
  return std::string(stem.start) + (stem.is_cut ? ".. [" : " [") + found->second + "]";
}

}  // namespace warpwise::reporter
