#include "reporter/render/calls.h"

#include "reporter/render/csv.h"
#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

Json with_cost(Json json, const CallProfile& profile, const CallCost& cost) {
  json.update({{"launches", cost.launches},
               {"gpu_ns", json_of(cost.gpu_ns())},
               {"idle_ns", json_of(profile.idle_ns(cost))},
               {"sampled", cost.is_sampled},
               {"peak_bytes", json_of(profile.peak_bytes(cost))}});
  return json;
}

}  // namespace

Json call_json(const CallProfile& profile, size_t place) {
  const Call& call = profile.calls[place];
  return with_cost({{"id", place},
                    {"parent", json_of(call.parent)},
                    {"kind", CallFrame::kKindNames[call.frame.kind]},
                    {"name", call.frame.name},
                    {"file", json_of(call.frame.file)},
                    {"line", call.frame.line == 0 ? Json() : Json(call.frame.line)},
                    {"yours", call.frame.is_users}},
                   profile, call.shown_cost());
}

Json groups_json(const CallProfile& profile, Grouping by) {
  if (by == Grouping::kCall) {
    Json list = Json::array();
    for (size_t place = 0; place < profile.calls.size(); ++place) list.push_back(call_json(profile, place));
    return list;
  }
  const bool is_by_module = by == Grouping::kModule;
  return list_of(is_by_module ? sums_by_module(profile) : sums_by_operator(profile), [&](const CallSum& sum) {
    Json json = with_cost({{"name", json_of(sum.module + sum.operation)}}, profile, sum.own);
    if (is_by_module) json["with_inner_gpu_ns"] = json_of(sum.all.gpu_ns());
    return json;
  });
}

std::string groups_csv(const CallProfile& profile, Grouping by) {
  std::string text = by == Grouping::kCall ? "id,parent,kind,name,file,line,yours," : "name,";
  text += by == Grouping::kModule ? "launches,gpu_ns,idle_ns,sampled,peak_bytes,with_inner_gpu_ns\n"
                                  : "launches,gpu_ns,idle_ns,sampled,peak_bytes\n";
  for (const Json& group : groups_json(profile, by)) {
    for (const Json& value : group) text += csv_cell(value) + ',';
    text.back() = '\n';
  }
  return text;
}

void write_folded(const CallProfile& profile, std::ostream& out) {
  std::string path;
  std::vector<size_t> ends{0};  // of the path, by its number of frames
  for (const Call& call : profile.calls) {
    // The format has no way to escape its separator.
    std::string label = printable(call.frame.label());
    std::ranges::replace(label, ';', ',');
    ends.resize(call.depth + 1);
    path.erase(ends.back()).append(call.depth == 0 ? "" : ";").append(label);
    ends.push_back(path.size());
    if (call.own.timed_ns > 0U) out << path << ' ' << call.own.timed_ns.value_or(0) << '\n';
  }
}

}  // namespace warpwise::reporter
