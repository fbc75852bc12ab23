#include "reporter/view/recording.h"

#include <fmt/core.h>

#include "reporter/names/call_site.h"
#include "reporter/view/report.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

constexpr size_t kMaxListedRejections = 5;

// Why no kernel was launched, where the recording does not tell.
std::vector<std::string> likely_causes(const Summary& summary) {
  if (summary.launches > 0 || !summary.selection.empty() || !summary.rejections.empty() ||
      !summary.complete || summary.mode == Mode::kLog || summary.mode == Mode::kImported)
    return {};
  if (summary.mode == Mode::kNone) {
    return {
        "No process started CUDA: the program may have fallen back to the CPU, or failed before its GPU "
        "work.",
        "There is no NVIDIA driver here (try nvidia-smi).",
        "The work ran in a container, under sudo or on another node, which warpwise's environment does not "
        "reach."};
  }
  return {"CUDA failed to start, or the binary has no code for this GPU: check the program's CUDA errors.",
          "The program ended before its first launch, or only copies data.",
          "Its launches fell outside --delay, --duration or --capture-range."};
}

}  // namespace

std::string devices_text(const Summary& summary) {
  std::map<std::string, size_t> counts;
  for (const Device& device : summary.devices) {
    if (!device.gpu.name.empty()) ++counts[device.gpu.name];
  }
  std::vector<std::string> names;
  names.reserve(counts.size());
  for (const auto& [name, count] : counts)
    names.push_back(count == 1 ? name : fmt::format("{} x {}", count, name));
  return joined(names, ", ");
}

std::vector<std::string> loss_texts(const Summary& summary) {
  const char* bound = summary.complete ? "" : "at least ";
  std::vector<std::string> texts;
  if (summary.lost_launches() + summary.lost_transfers() > 0) {
    texts.push_back(fmt::format("{}{} and {} ran but are in none of these figures", bound,
                                counted(summary.lost_launches(), "launch", "launches"),
                                counted(summary.lost_transfers(), "copy", "copies")));
  }
  if (summary.lost.of<proto::Span>() > 0)
    texts.push_back(bound + counted(summary.lost.of<proto::Span>(), "NVTX range is", "NVTX ranges are") +
                    " missing from the timeline");
  if (summary.lost.of<proto::Call>() > 0)
    texts.push_back(bound +
                    counted(summary.lost.of<proto::Call>(), "wait, allocation or load is",
                            "waits, allocations and loads are") +
                    " missing, and that time counts as host code");
  if (summary.lost.of<proto::HostSample>() > 0)
    texts.push_back(
        bound +
        counted(summary.lost.of<proto::HostSample>(), "row of host samples is", "rows of host samples are") +
        " missing");
  if (summary.lost.of<proto::MemoryEvent>() > 0)
    texts.push_back(
        bound +
        counted(summary.lost.of<proto::MemoryEvent>(), "allocation or free is", "allocations and frees are") +
        " missing, so the figures for memory are unknown");
  return texts;
}

std::vector<std::string> note_texts(const Summary& summary) {
  std::vector<std::string> texts = summary.notes;
  if (summary.launches > 0 && summary.is_sampled())
    texts.emplace_back(
        "the light mode does not see copies, or kernels launched from the device. It cannot tell idle time "
        "or steps");
  if (summary.lost_launches() + summary.lost_transfers() > 0 && summary.main_time() != nullptr)
    texts.emplace_back("the time of what was lost counts as idle");
  return texts;
}

Section heading_section(const Summary& summary, const ViewOptions& /*options*/) {
  std::vector<std::string> title;
  const Run& first = summary.runs.front();
  if (!first.command.empty()) title.push_back(fitted(joined(first.command, " "), 70));
  if (const std::string devices = devices_text(summary); !devices.empty()) title.push_back(devices);

  std::string facts = counted(summary.launches, "launch", "launches");
  const bool is_sampled = summary.is_sampled() || summary.has_sampled_graphs;
  if (summary.gpu_ns)
    facts += fmt::format(", {}{} of GPU time", duration_text(static_cast<double>(*summary.gpu_ns)),
                         is_sampled ? "*" : "");
  if (summary.runs.size() > 1) {
    facts += fmt::format(" in {} runs", summary.runs.size());
  } else {
    if (first.wall_ns)
      facts += fmt::format(" in a run of {}", duration_text(static_cast<double>(*first.wall_ns)));
    if (first.processes > 1) facts += fmt::format(", {} processes", first.processes);
  }
  if (const int status = summary.runs.back().exit_status.value_or(0); status != 0)
    facts += fmt::format(", exit status {}", status);
  if (!summary.selection.empty()) facts += "; " + summary.selection;
  return {"heading", joined(title, " on "), {Sentence{facts}}};
}

Section losses_section(const Summary& summary, const ViewOptions& /*options*/) {
  Section section{.id = "losses", .is_footnote = true};
  for (const std::string& reason : summary.why_incomplete)
    section.say(reason + ".", Style::kYellow, "incomplete: ");
  for (const std::string& loss : loss_texts(summary)) section.say(loss + ".", Style::kYellow, "lost: ");
  return section;
}

Section rejections_section(const Summary& summary, const ViewOptions& options) {
  Section section{.id = "rejected", .title = "Rejected by CUDA, and never run", .style = Style::kRed};
  const size_t count = summary.rejections.size();
  const size_t shown = std::max(options.shown(count, 0), std::min(count, kMaxListedRejections));
  for (const Rejection& rejection : std::span(summary.rejections).first(shown)) {
    section.say(
        fmt::format("{}{}: {}{}.", launch_text(rejection),
                    rejection.count > 1 ? fmt::format(" ({} times)", count_text(rejection.count)) : "",
                    rejection.reason.value_or(
                        rejection.error +
                        ", though its shape breaks no limit; an earlier error may have ended the context"),
                    rejection.call_site ? ". From " + call_site_text(*rejection.call_site) : ""),
        Style::kPlain, "  ");
  }
  if (shown < count)
    section.say(fmt::format("and {} more; --format json lists all.", count - shown), Style::kPlain, "  ");
  return section;
}

Section no_kernels_section(const Summary& summary, const ViewOptions& /*options*/) {
  Section section{"no-kernels"};
  if (!summary.configurations.empty()) return section;
  const bool is_whole = summary.complete && summary.lost_launches() == 0;
  section.say(summary.launches > 0         ? "No kernel matches."
              : !summary.selection.empty() ? "No kernel was launched in that time."
              : is_whole                   ? "No kernel was launched."
                                           : "The recording is incomplete, and holds no launch.",
              Style::kBold);
  const std::vector<std::string> causes = likely_causes(summary);
  if (!causes.empty()) section.say("Likely causes:");
  for (const std::string& cause : causes) section.say(cause, Style::kPlain, "  - ");
  return section;
}

Section copies_section(const Summary& summary, const ViewOptions& options) {
  if (summary.transfers.empty() || (options.by == Grouping::kRank && !summary.configurations.empty()))
    return {};
  Table table{{{"Kind"}, {"Count"}, {"Size"}, {"Time"}}};
  std::vector<std::string> parts;
  for (const Transfers& total : summary.transfers) {
    const std::string kind(kTransferNames[total.kind]);
    const Cell size = Cell::figure(total.bytes ? bytes_text(*total.bytes) : "-", total.bytes);
    const Cell time = Cell::duration(total.total_ns);
    table.rows.push_back({{Cell::name(kind), Cell::count(total.count), size, time}});
    parts.push_back(fmt::format("{} {}{}{}", count_text(total.count), kind,
                                size.value ? ", " + size.text : "", time.value ? " in " + time.text : ""));
  }
  if (options.medium == Medium::kPage) return {"copies", "Copies and memsets", {table}};
  // A table would take too much of the one screen.
  return {.blocks = {Sentence{joined(parts, "; ") + ".", Style::kPlain, "Copies: "}}, .is_footnote = true};
}

Section notes_section(const Summary& summary, const ViewOptions& /*options*/) {
  Section section{"notes"};
  for (const std::string& note : note_texts(summary)) section.say(note + ".", Style::kDim, "note: ");
  return section;
}

}  // namespace warpwise::reporter
