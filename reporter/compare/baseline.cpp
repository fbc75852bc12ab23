#include <map>
#include <nlohmann/json.hpp>

#include "reporter/compare/side.h"
#include "reporter/names/short_name.h"

namespace warpwise::reporter::compare {
namespace {

using Document = nlohmann::json;

constexpr size_t kMaxDepth = 64;
constexpr size_t kMaxBytes = size_t{1} << 30;

// The parser and a document's destructor are safe at any depth, but its memory is not.
Document parse(std::istream& stream) {
  std::string text;
  std::vector<char> piece(size_t{1} << 16);
  while (stream.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    if (text.append(piece.data(), stream.gcount()).size() > kMaxBytes)
      throw InputError("it is over the limit of 1 GiB");
  }
  size_t depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[at] == '[' || text[at] == '{') && ++depth > kMaxDepth) {
      throw InputError("it is nested deeper than the limit of 64");
    } else if (!quoted && (text[at] == ']' || text[at] == '}') && depth > 0) {
      --depth;
    }
  }
  return Document::parse(text);
}

template <typename Number>
std::optional<Number> number_at(const Document& object, const char* key, double most = 1e18) {
  if (!object.contains(key) || object[key].is_null()) return std::nullopt;
  const double value = object[key].is_number() ? object[key].get<double>() : -1;
  if (value < 0 || value > most)
    throw InputError(std::string("'") + key + "' is " + object[key].dump().substr(0, 40) +
                     ", which it cannot be");
  return static_cast<Number>(value);
}

std::optional<uint32_t> count_at(const Document& object, const char* key) {
  return number_at<uint32_t>(object, key, UINT32_MAX);
}

std::string text_at(const Document& object, const char* key) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<std::string>() : "";
}

const Document& list_at(const Document& object, const char* key) {
  static const Document empty = Document::array();
  if (object.contains(key) && !object[key].is_array())
    throw InputError(std::string("'") + key + "' is not a list");
  return object.contains(key) ? object[key] : empty;
}

std::optional<Dim3> extent_at(const Document& object, const char* key) {
  if (!object.contains(key) || object[key].is_null()) return std::nullopt;
  const auto [x, y, z] = object[key].get<std::array<uint32_t, 3>>();
  return Dim3{x, y, z};
}

Times times_of(const Document& entry) {
  const auto launches = number_at<uint64_t>(entry, "launches");
  if (!launches) throw InputError("a kernel has no 'launches'");
  Times times{.launches = *launches,
              .total_ns = number_at<uint64_t>(entry, "total_ns"),
              .median_ns = number_at<uint64_t>(entry, "median_ns")};
  if (times.total_ns)
    times.timing = text_at(entry, "timing") == "sampled" ? Timing::kSampled : Timing::kExact;
  return times;
}

class BaselineReader {
 public:
  Summary read(const Document& document) {
    const auto version = count_at(document, "schema_version");
    if (!version || !document.contains("kernels"))
      throw InputError("it is not the JSON of `warpwise report`");
    if (*version > kSchemaVersion)
      throw InputError("its schema_version is " + std::to_string(*version) +
                       ". Read it with a newer warpwise");
    summary_.mode = text_at(document, "mode");
    summary_.complete = document.at("complete").get<bool>();
    summary_.is_partial = document.value("partial", false);
    summary_.lost_launches = number_at<uint64_t>(document, "lost_launches").value_or(0);
    summary_.omitted_configurations = number_at<uint64_t>(document, "omitted_kernels").value_or(0);
    summary_.gaps = list_at(document, "why_incomplete").get<std::vector<std::string>>();
    for (const Document& device : list_at(document, "devices")) add_device(device);
    for (const Document& run : list_at(document, "runs"))
      summary_.runs.push_back({.exit_status = number_at<int>(run, "exit_status", 255)});
    if (summary_.runs.empty()) summary_.runs.emplace_back();
    for (const Document& entry : list_at(document, "kernels")) add_configuration(entry);
    for (const Document& entry : list_at(document, "graphs")) {
      for (Run& run : summary_.runs) add_known(run.gpu_ns, share_of_run(times_of(entry)).total_ns);
    }
    for (const Document& entry : list_at(document, "rejected")) {
      Rejection& added = summary_.rejections.emplace_back(
          Rejection{launch_of(entry), count_at(entry, "count").value_or(1), text_at(entry, "error")});
      if (const std::string reason = text_at(entry, "reason"); !reason.empty()) added.reason = reason;
    }
    return std::move(summary_);
  }

 private:
  void add_device(const Document& device) {
    Gpu gpu{text_at(device, "name"), count_at(device, "sms").value_or(0)};
    if (const auto capability = occupancy::parse_capability(text_at(device, "compute_capability")))
      gpu.limits = occupancy::nearest_limits(*capability);
    summary_.devices.push_back({gpu});
  }

  [[nodiscard]] Times share_of_run(Times times) const {
    if (times.total_ns) *times.total_ns /= summary_.runs.size();
    return times;
  }

  Launch launch_of(const Document& entry) {
    std::string mangled = text_at(entry, "mangled_name");
    if (mangled.empty()) mangled = entry.at("name").get<std::string>();
    auto& name = names_[mangled];
    if (!name) name = name_kernel(mangled);
    return {name,
            gpu_,
            extent_at(entry, "grid"),
            extent_at(entry, "block"),
            extent_at(entry, "cluster"),
            count_at(entry, "registers"),
            count_at(entry, "static_shared_bytes"),
            count_at(entry, "dynamic_shared_bytes"),
            count_at(entry, "local_bytes")};
  }

  void add_configuration(const Document& entry) {
    Configuration& added = summary_.configurations.emplace_back(Configuration{launch_of(entry)});
    added.theoretical_occupancy = number_at<double>(entry, "theoretical_occupancy", 1);
    added.times = times_of(entry);
    for (const Document& run : list_at(entry, "by_run")) added.times_by_run.push_back(times_of(run));
    if (summary_.runs.size() == 1) added.times_by_run = {added.times};
    if (added.times_by_run.size() != summary_.runs.size())
      throw InputError("a kernel's 'by_run' does not match 'runs'");
    for (size_t run = 0; run < summary_.runs.size(); ++run) {
      summary_.runs[run].launches += added.times_by_run[run].launches;
      add_known(summary_.runs[run].gpu_ns, added.times_by_run[run].total_ns);
    }
  }

  Summary summary_;
  std::shared_ptr<const Gpu> gpu_ = std::make_shared<Gpu>();
  std::map<std::string, std::shared_ptr<const KernelName>> names_;
};

}  // namespace

Summary read_baseline(std::istream& stream) {
  try {
    return BaselineReader().read(parse(stream));
  } catch (const Document::exception& error) {
    const std::string_view message = error.what();
    throw InputError(std::string(message.substr(message.find(' ') + 1, 300)));
  }
}

}  // namespace warpwise::reporter::compare
