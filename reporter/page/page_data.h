#pragma once

#include "reporter/page/html.h"
#include "reporter/render/json.h"
#include "reporter/view/section.h"

// A page's data is the JSON of `report` or `compare`, with the view's sections and what the charts need.
// model.d.ts describes it.
namespace warpwise::reporter {

// The page around its data, which `write_data` gives as pieces of JSON. `plain` is shown where scripts may
// not run.
using JsonSink = std::function<void(std::string_view)>;
void write_page(std::ostream& out, const std::string& title, const std::string& plain,
                const std::function<void(const JsonSink&)>& write_data);

// Without the members that are null, and with fractions rounded, which keeps the data of 10,000
// configurations small.
std::string page_text(Json value);

template <typename Items>
auto first_of(const Items& items, size_t count) {
  return std::span(items).first(std::min(items.size(), count));
}

// An object's text, ready for more members.
inline std::string left_open(Json object) {
  std::string text = page_text(std::move(object));
  text.back() = ',';
  return text;
}

// The last members of the page's data, and its end: the kernels, their curves, and the advice that points at
// them.
void write_kernels(const Summary& summary, const JsonSink& write);
Json section_json(const Section& section);
Json timeline_json(const StepTimeline& timeline);
// What `tune` found and tried.
Json plan_json(const HtmlOptions& options, const Summary& summary);

}  // namespace warpwise::reporter
