#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

namespace warpwise::tests {

using testing::HasSubstr;
using testing::Not;

inline const std::string kRecordings = SOURCE_FOLDER "/tests/recordings/";
// Reference data that is not part of the project. Tests that need it are skipped where it is absent.
inline const std::string kReferenceData = SOURCE_FOLDER "/../shared/data/";

std::string read_file(const std::filesystem::path& path);

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

// A test that runs shell commands in an empty folder of its own. The commands find warpwise and the fake
// driver's programs on the PATH, the library as $LIBRARY, and real recordings under $RECORDED and
// $RECORDINGS.
class Sandbox : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  Outcome shell(const std::string& command);
  // Fails the test unless the command succeeds.
  std::string output_of(const std::string& command);
  // The same, with the functions of waiting.sh, and any command that fails ends the script.
  std::string script(const std::string& commands);
  bool has_program(const std::string& name) { return shell("command -v " + name).status == 0; }
  // Fails the test unless the command exits with 2, prints nothing, and has `reason` in its message.
  void expect_refusal(const std::string& command, const std::string& reason);

  void write(const std::string& name, const std::string& text);
  [[nodiscard]] std::string read(const std::string& name) const { return read_file(folder_ / name); }
  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const { return folder_ / name; }

 private:
  std::filesystem::path folder_;
};

}  // namespace warpwise::tests
