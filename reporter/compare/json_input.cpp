#include "reporter/compare/json_input.h"

namespace warpwise::reporter::compare {

// The parser and a document's destructor are safe at any depth, but its memory is not.
Document parse_json(std::istream& stream) {
  constexpr size_t kMaxDepth = 64;
  constexpr size_t kMaxBytes = size_t{1} << 30;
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
  Document document = with_json_errors([&] { return Document::parse(text); });
  const auto version = count_at(document, "schema_version");
  if (!version || !document.contains("kernels"))
    throw InputError("it is not the JSON of `warpwise report` or `inspect`");
  if (*version > kSchemaVersion)
    throw InputError("its schema_version is " + std::to_string(*version) + ". Read it with a newer warpwise");
  return document;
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

}  // namespace warpwise::reporter::compare
