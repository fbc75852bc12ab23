#include <filesystem>
#include <set>
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

// Unpacks the tarball, moves it to "the prefix", and leaves the build's warpwise off the PATH.
class Tarball : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    output_of("cpack --config " BUILD_FOLDER
              "/CPackConfig.cmake -B package && tar xf package/*.tar.gz && "
              "rm -r package && mv warpwise-" WARPWISE_VERSION "-linux-x86_64 'the prefix'");
  }

  std::string installed(const std::string& command) {
    return output_of(R"(P="$PWD/the prefix"; PATH="$P/bin:${PATH#*:}"; set -e; )" + command);
  }

  // What bash offers for the last of the words.
  std::string completed(const std::string& words) {
    return installed(
        R"(set +e; source "$P/share/bash-completion/completions/warpwise"; COMP_WORDS=(warpwise )" + words +
        R"(); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _warpwise warpwise "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}")");
  }

  std::vector<std::string> words_of(const std::string& command) {
    std::istringstream text(installed(command));
    return {std::istream_iterator<std::string>(text), {}};
  }
};

TEST_F(Tarball, RecordsReportsAndComparesWithItsOwnLibraryAlsoThroughALink) {
  installed(R"(warpwise run -q -o t.wwtrace -- fake_app launch=7
      warpwise report t.wwtrace --format json -o base.json
      warpwise compare base.json t.wwtrace)");
  expect_members(Json::parse(read("base.json")), R"({"complete": true, "mode": "full", "launches": 7})");
  EXPECT_THAT(installed(R"(ln -s "$P/bin/warpwise" link; ./link run -q -- printenv CUDA_INJECTION64_PATH)"),
              HasSubstr("the prefix/lib/libwarpwise.so"));
  EXPECT_THAT(installed(R"(readelf -d "$P/bin/warpwise" "$P/lib/libwarpwise.so")"), Not(HasSubstr("PATH")));
}

TEST_F(Tarball, HoldsWhatInstallingDoes) {
  EXPECT_EQ(installed("cmake --install " BUILD_FOLDER R"( --prefix other >/dev/null; diff -r other "$P")"),
            "");
}

TEST_F(Tarball, ItsSchemaDecodesATrace) {
  EXPECT_THAT(installed(R"(trace=$RECORDED/vector_add.wwtrace
      head -c $((16 + $(od -An -tu4 -j12 -N4 $trace))) $trace | tail -c +17 | zstd -d |
        protoc -I "$P/share/warpwise" --decode warpwise.wire.Batch proto/events.proto)"),
              HasSubstr("vector_add"));
}

TEST_F(Tarball, ItsCMakeModuleGatesAnotherProject) {
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
      project(user NONE)
      enable_testing()
      include("the prefix/share/warpwise/cmake/WarpwiseGate.cmake")
      find_program(WARPWISE warpwise REQUIRED)
      add_warpwise_gate(speed BASELINE ${RECORDINGS}/fake_app.json COMMAND fake_app launch=100))");
  EXPECT_THAT(installed("cmake -G Ninja -B user -DRECORDINGS=$RECORDINGS; ctest --test-dir user"),
              HasSubstr("0 tests failed out of 2"));
}

TEST_F(Tarball, ItsManPageAndCompletionHaveEveryOptionOfEveryCommand) {
  const std::string manual = installed(
      R"(LC_ALL=C groff -man -Tascii -ww -rLL=500n -P-cbou "$P/share/man/man1/warpwise.1" 2>warnings)");
  EXPECT_EQ(read("warnings"), "");
  const auto commands = words_of("warpwise --help | awk '/^  [a-z]+  / { print $1 }'");
  ASSERT_THAT(commands, testing::IsSupersetOf({"run", "report", "doctor"}));
  for (const std::string& command : commands) {
    const size_t start = manual.find("warpwise " + command + " [OPTIONS]");
    ASSERT_NE(start, std::string::npos) << command;
    const std::string section = manual.substr(start, manual.find("\nWARPWISE ", start) - start);
    std::string all;
    for (const std::string& option :
         words_of("warpwise " + command + R"( --help | grep -oP '^  (-. \[ )?\K--[^ ]+')")) {
      EXPECT_THAT(section, testing::ContainsRegex("\n +(-., )?" + option + "[ \n]")) << command;
      all.append(all.empty() ? "" : " ").append(option);
    }
    EXPECT_EQ(completed(command + " --"), all + "\n");
  }
}

TEST_F(Tarball, EveryOptionThatTakesANameHasItsValuesCompleted) {
  const auto options = words_of(R"sh(for command in $(warpwise --help | awk '/^  [a-z]+  / { print $1 }'); do
      warpwise $command --help | sed -nE "s/^  (--[a-z-]+) (FORMAT|KEY|GROUP|NAME|AXIS|X.Y) .*/$command \1/p"; done)sh");
  ASSERT_GT(options.size(), 20U);
  for (size_t at = 0; at < options.size(); at += 2)
    EXPECT_NE(completed(options[at] + " " + options[at + 1] + " ''"), "\n") << options[at + 1];
}

TEST_F(Tarball, EveryLinkOfItsManualLeadsToAFileAndAHeading) {
  const auto links = words_of(R"sh(cd "$P/share/doc/warpwise"; for page in README.md docs/*.md; do
      for link in $(grep -oP '\]\(\K(?!https?:)[^)]+' $page); do
        file=${link%#*}; file=$(dirname $page)/${file:-$(basename $page)}
        [[ -e $file ]] && { [[ $link != *#* ]] ||
          sed -nE 's/^#+ //p' $file | tr -cd '[:alnum:]_ \n-' | tr 'A-Z ' a-z- | grep -qx -- "${link#*#}"; } &&
          echo good || echo "$page:$link"
      done; done)sh");
  EXPECT_GT(links.size(), 50U);
  EXPECT_THAT(std::set(links.begin(), links.end()), testing::Each(std::string("good")));
}

TEST_F(Tarball, HoldsTheNoticeOfEachLibrary) {
  if (!std::filesystem::exists("/usr/share/doc/libdw-dev/copyright"))
    GTEST_SKIP() << "this system keeps no notices of its packages";
  const auto notices = words_of(R"(grep -oP '`\K[\w.-]+\.txt' "$P/share/doc/warpwise/docs/licenses.md")");
  ASSERT_GT(notices.size(), 15U);
  for (const std::string& notice : notices)
    EXPECT_GT(read("the prefix/share/doc/warpwise/licenses/" + notice).size(), 1000U) << notice;
}

TEST_F(Tarball, CompletesCommandsAndValuesAndLeavesTheRestToBash) {
  EXPECT_EQ(completed("re"), "report\n");
  EXPECT_EQ(completed("help occ"), "occupancy\n");
  EXPECT_THAT(completed("report --format ''"),
              testing::AllOf(testing::StartsWith("text json "), HasSubstr(" github-benchmark")));
  EXPECT_EQ(completed("compare --format = ju"), "junit\n");
  EXPECT_EQ(completed("report --sort na"), "name\n");
  EXPECT_EQ(completed("compare --gate registers,sh"), "registers,shared registers,shape\n");
  EXPECT_EQ(completed("occupancy --sweep ="), "block registers shared\n");
  EXPECT_EQ(completed("occupancy --cc 9"), "9.0\n");
  EXPECT_EQ(completed("occupancy --gpu dgx"), "dgx-spark\n");
  EXPECT_EQ(completed("report --output ''"), "\n");
  EXPECT_EQ(completed("run -- app --li"), "\n");
}

}  // namespace
}  // namespace warpwise::tests
