#include <re2/re2.h>

#include <cmath>
#include <utility>

#include "reporter/import/csv_table.h"
#include "reporter/import/readers.h"
#include "reporter/model/units.h"
#include "text/plain_text.h"

namespace warpwise::reporter::import {
namespace {

// A size as the file has it. Whether a kilobyte is 1,000 or 1,024 bytes depends on nvprof's version, which
// the file does not give.
struct ScaledSize {
  std::optional<double> decimal, binary;

  [[nodiscard]] std::optional<double> bytes(bool is_binary) const { return is_binary ? binary : decimal; }
};

struct NvprofRow {
  Profile::Work work;
  std::optional<Profile::Configuration> kernel;
  ScaledSize size, static_shared, dynamic_shared;
};

class NvprofReader {
 public:
  Profile read(std::istream& stream) {
    const bool has_table = table_.read(stream,
                                       {{"start", "name", "duration"},
                                        [&] { start_table(); },
                                        [&] { read_row(); },
                                        [&](std::string_view text) { read_remark(text); }},
                                       profile_);
    if (!has_table)
      throw InputError(
          "it is from nvprof, but has no table of launches. Record with: nvprof --print-gpu-trace --csv "
          "--log-file app.csv ./app");
    end_table();
    if (profile_.processes.empty() && !profile_.why_cut && profile_.damaged_count == 0)
      throw InputError(
          "it is from nvprof, but has no GPU work. Record with: nvprof --print-gpu-trace --csv --log-file "
          "app.csv ./app");
    if (profile_.processes.size() > 1)
      profile_.notes.push_back("its " + counted(profile_.processes.size(), "table") +
                               " are taken for the processes of one run");
    if (migrations_ > 0)
      profile_.notes.push_back(
          counted(migrations_, "row of unified memory is", "rows of unified memory are") +
          " not counted as copies");
    return std::move(profile_);
  }

 private:
  void read_remark(std::string_view text) {
    static const RE2 application(R"(==(\d+)== Profiling application: ([^\s,;"]+))");
    uint32_t pid = 0;
    std::string program;
    if (RE2::PartialMatch(std::string(text), application, &pid, &program)) {
      next_facts_.set_pid(pid);
      next_facts_.set_program(program);
    }
    if (text.find("records have invalid timestamps") != std::string_view::npos ||
        text.find("were dropped") != std::string_view::npos)
      profile_.leave_out("those of which nvprof says " + fitted(text, 200));
  }

  void start_table() {
    end_table();
    facts_ = std::exchange(next_facts_, {});
    units_.clear();
  }

  void end_table() {
    if (rows_.empty()) return;
    Profile::Process& process = profile_.processes[profile_.processes.size()];
    process.facts = facts_;
    const bool is_binary = std::exchange(votes_for_binary_, 0) >= 0;
    for (NvprofRow& row : rows_) {
      row.work.bytes = std::llround(row.size.bytes(is_binary).value_or(0));
      if (row.kernel) {
        row.kernel->static_shared_bytes = size_of(row.static_shared.bytes(is_binary));
        row.kernel->dynamic_shared_bytes = size_of(row.dynamic_shared.bytes(is_binary));
        row.work.configuration = profile_.id_of(*row.kernel);
      }
      process.work.push_back(row.work);
    }
    rows_.clear();
  }

  [[nodiscard]] std::string_view unit(std::string_view heading) const {
    const size_t index = table_.column(heading).value_or(units_.size());
    return index < units_.size() ? std::string_view(units_[index]) : "";
  }
  [[nodiscard]] std::optional<double> number(const std::string& heading) const {
    return table_.number(table_[heading]);
  }

  [[nodiscard]] ScaledSize scaled(const std::string& heading, double most) const {
    const auto value = number(heading);
    if (!value) return {};
    const ScaledSize size{*value * unit_of_size(unit(heading), 1000),
                          *value * unit_of_size(unit(heading), 1024)};
    if (size.binary > most) throw InputError("a size is too large");
    return size;
  }

  [[nodiscard]] std::optional<Dim3> extent(const std::string& heading) const {
    const auto axis = [&](const char* name) { return table_.whole(table_[heading + name]).value_or(0); };
    const Dim3 found{axis(" x"), axis(" y"), axis(" z")};
    return std::min({found.x, found.y, found.z}) > 0 ? std::optional(found) : std::nullopt;
  }

  uint32_t device() {
    static const RE2 numbered(R"((.*) \((\d{1,3})\))");
    std::string name(table_["device"]);
    uint32_t ordinal = 0;
    RE2::FullMatch(std::string(name), numbered, &name, &ordinal);
    profile_.devices[ordinal].name = name;
    return ordinal;
  }

  // A copy's throughput has a larger unit than its size, so only one reading of the two fits its duration.
  void vote(const NvprofRow& row) {
    const ScaledSize rate = scaled("throughput", 1e30);
    if (!rate.decimal || !row.size.decimal || row.work.duration_ns == 0) return;
    const auto error = [&](bool is_binary) {
      return std::abs(rate.bytes(is_binary).value_or(0) * static_cast<double>(row.work.duration_ns) / 1e9 /
                          row.size.bytes(is_binary).value_or(1) -
                      1);
    };
    votes_for_binary_ += error(true) < error(false) ? 1 : error(false) < error(true) ? -1 : 0;
  }

  void read_row() {
    static const RE2 correlation(R"( \[\d+\]$)");
    if (units_.empty()) return void(units_ = table_.cells());
    // The program's own output may follow the table.
    if (table_.cells().size() < 3 &&
        (table_["start"].empty() || std::isdigit(static_cast<unsigned char>(table_["start"][0])) == 0))
      return;
    std::string name(table_["name"]);
    if (name.empty()) throw InputError("it has no name");
    if (name.starts_with("[Unified Memory")) return void(++migrations_);
    const bool is_transfer = name.starts_with("[CUDA mem");
    // A call of the API, or an NVTX mark.
    if (!is_transfer && table_["grid x"].empty() && table_["stream"].empty()) return;
    for (const char* heading : {"start", "duration"}) table_.note_mark(table_[heading]);
    const auto start = number("start");
    const auto duration = number("duration");
    if (!start || !duration) throw InputError("it has no time");
    NvprofRow row;
    if (is_transfer) {
      row.work = transfer_named(name + ' ' + std::string(table_["srcmemtype"]) + ' ' +
                                std::string(table_["dstmemtype"]));
      row.size = scaled("size", 1e18);
      if (!row.size.decimal) row.work.flags |= wire::TRANSFER_UNSIZED;
    } else {
      RE2::Replace(&name, correlation, "");
      row.kernel = {profile_.names.id_of(name),
                    device(),
                    extent("grid"),
                    extent("block"),
                    std::nullopt,
                    table_.whole(table_["registers per thread"])};
      row.static_shared = scaled("static smem", UINT32_MAX);
      row.dynamic_shared = scaled("dynamic smem", UINT32_MAX);
    }
    row.work.start_ns = time_of(*start * unit_of_time(unit("start")));
    row.work.duration_ns = time_of(*duration * unit_of_time(unit("duration")));
    row.work.device = static_cast<uint16_t>(device());
    row.work.stream = table_.whole(table_["stream"]).value_or(0);
    vote(row);
    rows_.push_back(row);
  }

  Profile profile_{"nvprof",
                   "It has only kernels and copies. `warpwise run` would add the causes of idle time, your "
                   "lines and measured occupancy"};
  CsvTable table_;
  wire::Process facts_, next_facts_;
  std::vector<std::string> units_;
  std::deque<NvprofRow> rows_;
  int64_t votes_for_binary_ = 0;
  size_t migrations_ = 0;
};

}  // namespace

Profile read_nvprof(std::istream& stream) { return NvprofReader().read(stream); }

}  // namespace warpwise::reporter::import
