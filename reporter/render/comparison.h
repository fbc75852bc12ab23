#pragma once

#include "reporter/compare/comparison.h"
#include "reporter/render/table.h"

namespace warpwise::reporter {

std::string comparison_text(const compare::Comparison& comparison, const Terminal& terminal);
// Far below GitHub's limit for a step summary, and within that for a comment.
std::string comparison_markdown(const compare::Comparison& comparison);
std::string comparison_json(const compare::Comparison& comparison);
// One self-contained page. The sides must still be there; `base` and `changed` name their files.
std::string comparison_html(const compare::Comparison& comparison, const std::string& base,
                            const std::string& changed);
// With `is_strict`, what is unsure is a failure and not a skipped test.
std::string comparison_junit(const compare::Comparison& comparison, bool is_strict);

// What the formats for people share.
std::string comparison_heading(const compare::Comparison& comparison);
std::string ratio_text(const compare::TimingResult& timing);

}  // namespace warpwise::reporter
