#include "reporter/render/markup.h"

#include "text/plain_text.h"

namespace warpwise::reporter {
namespace {

std::string with_entities(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char letter : printable(text)) {
    escaped += special.find(letter) == std::string_view::npos ? std::string(1, letter)
                                                              : "&#" + std::to_string(letter) + ";";
  }
  return escaped;
}

}  // namespace

std::string xml_text(std::string_view text) { return with_entities(text, "<>&\"'"); }

std::string markdown_text(std::string_view text) {
  // An underscore within a word is no emphasis, and the raw text stays readable with those left alone.
  std::string escaped = with_entities(text, "<>&|`*[]\\~$!@");
  std::string kept;
  for (size_t at = 0; at < escaped.size(); ++at) {
    const bool opens =
        escaped[at] == '_' && (at == 0 || std::isalnum(static_cast<unsigned char>(escaped[at - 1])) == 0);
    kept.append(opens ? "\\" : "") += escaped[at];
  }
  return kept;
}

}  // namespace warpwise::reporter
