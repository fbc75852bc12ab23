// Replays the seeds of the fuzz targets and what the fuzzer has found.

#include "tests/fuzz/targets.h"
#include "tests/support/sandbox.h"
#include "text/input_error.h"

namespace warpwise::tests {
namespace {

bool is_accepted(const FuzzTarget& target, std::string_view bytes) {
  // With no byte to spare, so that AddressSanitizer sees a read past the end.
  const std::vector<char> exact(bytes.begin(), bytes.end());
  try {
    target.read({exact.data(), exact.size()});
    return true;
  } catch (const InputError&) {
    return false;
  }
}

using Fuzzed = testing::TestWithParam<FuzzTarget>;

TEST_P(Fuzzed, InputsAreAcceptedOrRefusedAsTheirNamesSayAndSurviveACut) {
  const std::filesystem::path inputs = SOURCE_FOLDER "/tests/fuzz/inputs";
  int accepted = 0;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(inputs / GetParam().name)) {
    SCOPED_TRACE(path);
    const std::string bytes = read_file(path);
    const bool is_valid = !path.filename().string().starts_with("refused-");
    EXPECT_EQ(is_accepted(GetParam(), bytes), is_valid);
    accepted += is_valid ? 1 : 0;
    for (size_t eighths = 0; eighths < 8; ++eighths)
      EXPECT_NO_THROW(is_accepted(GetParam(), bytes.substr(0, bytes.size() * eighths / 8)));
  }
  EXPECT_GT(accepted, 0);
}

INSTANTIATE_TEST_SUITE_P(Parsers, Fuzzed, testing::ValuesIn(fuzz_targets()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace warpwise::tests
