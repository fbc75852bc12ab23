#include <sstream>

#include "reporter/render/html.h"
#include "reporter/render/markup.h"

namespace warpwise::reporter {
namespace {

constexpr std::string_view kPage =
#include "reporter/page.inc"
    ;

// In JSON a '<' stands only inside a string, and with none no name can end the element or open a comment.
std::string script_text(const std::string& json) {
  std::string text;
  text.reserve(json.size());
  for (const char letter : json) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

std::string preformatted(const std::string& plain) {
  std::istringstream lines(plain);
  std::string text;
  for (std::string line; std::getline(lines, line);) text += xml_text(line) + '\n';
  return text;
}

}  // namespace

std::string html_page(const std::string& title, const std::string& json, const std::string& plain) {
  // Marks are sought in the template alone, and in its order, so that a user's text is never taken for one.
  std::string page;
  std::string_view rest = kPage;
  const auto fill = [&](std::string_view mark, const std::string& text) {
    const size_t at = rest.find(mark);
    page.append(rest.substr(0, at)).append(text);
    rest.remove_prefix(at + mark.size());
  };
  fill("{{title}}", xml_text(title));
  fill("{{plain}}", preformatted(plain));
  fill("{{data}}", script_text(json));
  return page.append(rest);
}

}  // namespace warpwise::reporter
