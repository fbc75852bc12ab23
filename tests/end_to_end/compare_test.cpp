// `warpwise compare` and `report --check`, on a real baseline with one thing changed.

#include <algorithm>

#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

class Compare : public Command {
 protected:
  void SetUp() override {
    Command::SetUp();
    output_of(
        "cp $RECORDINGS/gate/gate_none.0.wwtrace t.wwtrace; warpwise report t.wwtrace --format json -o "
        "base.json");
    changed = Json::parse(read("base.json"));
  }

  Json& kernel(const std::string& name) {
    return *std::ranges::find_if(changed["kernels"],
                                 [&](const Json& entry) { return entry["short_name"] == name; });
  }
  void scale(const std::string& name, double factor) {
    for (const char* key : {"total_ns", "median_ns"})
      kernel(name)[key] = kernel(name)[key].get<double>() * factor;
  }
  void expect(int status, const std::string& text, const std::string& options = "") {
    write("new.json", changed.dump());
    const Outcome outcome = shell("warpwise compare base.json new.json " + options);
    EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(text));
  }

  Json changed;
};

TEST_F(Compare, TakesTracesJsonAndRepeatsAlike) {
  expect(0, "PASS", "--strict");
  const Json from_json = json_of("warpwise compare base.json $RECORDINGS/gate/gate_none.1.wwtrace");
  EXPECT_EQ(from_json, json_of("warpwise compare <(cat t.wwtrace) $RECORDINGS/gate/gate_none.1.wwtrace"));
  const std::string three = "$RECORDINGS/gate/gate_none.[123].wwtrace";
  output_of("warpwise report --runs --format json -o three.json " + three);
  EXPECT_EQ(json_of("warpwise compare three.json t.wwtrace"),
            json_of("warpwise compare --new t.wwtrace --base " + three));
}

TEST_F(Compare, TheTextTellsAlikeNamesApartAndMarksSamples) {
  kernel("edge").update({{"mangled_name", "_Z4tilePf"}, {"name", "tile(float*)"}});
  kernel("copy").update({{"mangled_name", "_Z4tilePd"}, {"name", "tile(double*)"}});
  expect(0, "tile [float]");
  expect(0, "tile [double]");
  EXPECT_THAT(
      output_of("warpwise compare $RECORDINGS/format-1/light.wwtrace $RECORDINGS/format-1/light.wwtrace"),
      testing::ContainsRegex("total GPU time .* [mu]?s\\* .*\\* from a sample of launches"));
}

TEST_F(Compare, TellsABaselineByItsKindAndNotByItsWords) {
  changed["runs"][0]["command"] = {"./solver", "assumption"};
  expect(0, "PASS");
  // As a release that wrote no kind would have it, with the command first.
  changed.erase("kind");
  write("new.json", R"({"runs": )" + changed["runs"].dump() + "," + changed.dump().substr(1));
  EXPECT_THAT(output_of("warpwise compare new.json base.json"), HasSubstr("PASS"));
  changed["kind"] = "comparison";
  expect(2, "not the JSON of `warpwise report` or `inspect`");
}

TEST_F(Compare, FailsOnASlowdownPastTheThresholdAndNamesItsCause) {
  scale("expand", 1.2);
  kernel("expand")["registers"] = 32;
  expect(1, "expand: registers 30 to 32");
  expect(0, "PASS", "--threshold 30%");
  expect(1, R"(failures="1")", "--format junit");
  expect(1, "| FAIL | expand | slower |", "--format markdown");
}

TEST_F(Compare, ASmallKernelOrAStalledLaunchDoesNotFailOnTiming) {
  scale("edge", 1.5);
  expect(0, "PASS");
  kernel("copy")["total_ns"] = kernel("copy")["total_ns"].get<double>() * 1.3;
  expect(3, "median did not follow", "--strict");
}

TEST_F(Compare, AnExactBreachFailsUnlessTheKernelIsFaster) {
  kernel("expand")["theoretical_occupancy"] = 0.5;
  expect(1, "occupancy 100% to 50%");
  scale("expand", 0.7);
  expect(0, "a warning, as it is faster");
}

TEST_F(Compare, FollowsANewShapeAndGatesItOnRequest) {
  kernel("copy")["block"] = {128, 1, 1};
  expect(0, "block 256 to 128");
  expect(1, "block 256 to 128", "--gate registers,shape");
}

TEST_F(Compare, MoreLaunchesFailOnlyWhereTheBaselineAgreesWithItself) {
  kernel("edge")["launches"] = 101;
  expect(1, "launches 100 to 101");
  output_of("cp new.json varied.json");
  kernel("edge")["launches"] = 102;
  expect(1, "launches 100 to 102");
  output_of("warpwise compare --base base.json varied.json --new new.json");
}

TEST_F(Compare, ANewlyRejectedLaunchFails) {
  changed["rejected"] = report("$RECORDED/vector_add.wwtrace")["rejected"];
  expect(1, "is rejected");
  output_of("warpwise compare new.json new.json");
}

TEST_F(Compare, MatchesRenamedKernelsAndAdmitsAmbiguity) {
  kernel("copy")["mangled_name"] = "triton_poi_fused_add_1";
  write("base.json", changed.dump());
  kernel("copy")["mangled_name"] = "triton_poi_fused_add_7";
  expect(0, "5 other kernels are unchanged", "--strict");
  kernel("edge")["mangled_name"] = "triton_poi_fused_add_8";
  expect(3, "cannot be paired", "--strict");
  expect(0, "gone");
}

TEST_F(Compare, PairsAnyOtherRenameByPlaceShapeAndCallerAndSaysSo) {
  kernel("edge")["mangled_name"] = "border";
  expect(0, "border: taken to be edge renamed", "--strict");
  scale("edge", 50);
  expect(1, "| FAIL | border | slower", "--format markdown");
  const Json renamed = changed;
  for (const Json& difference :
       {Json{{"order", 0}}, Json{{"block", {7, 1, 1}}}, Json{{"call_site", {{"function", "other"}}}}}) {
    changed = renamed;
    kernel("edge").update(difference);
    expect(1, "gone");
  }
}

TEST_F(Compare, IsUnsureAcrossGpusAndModes) {
  scale("expand", 2);
  changed["mode"] = "light";
  expect(3, "recording modes", "--strict");
  changed["mode"] = "full";
  changed["devices"][0]["name"] = "NVIDIA H200";
  expect(0, "UNSURE");
  kernel("expand")["local_bytes"] = 8;
  expect(1, "local bytes 0 to 8");
  changed["devices"][0]["compute_capability"] = "8.0";
  expect(0, "exact gates are unsure");
}

TEST_F(Compare, NeverPassesByAccident) {
  expect_refusal("warpwise compare base.json $RECORDED/stencil.wwtrace", "no kernel in common");
  expect_refusal(
      "warpwise report t.wwtrace --top 2 --format json -o top.json; warpwise compare top.json t.wwtrace",
      "left kernels out");
  expect_refusal("head -c 300 base.json > cut.json; warpwise compare cut.json t.wwtrace", "cut.json");
  expect_refusal("(printf '{\"a\":'; yes [ | head -1000) > deep.json; warpwise compare deep.json t.wwtrace",
                 "nested");
  changed["lost_launches"] = 3;
  expect(2, "--allow-incomplete");
  expect(3, "UNSURE", "--allow-incomplete --strict");
  changed["kernels"] = Json::array();
  expect(2, "launched no kernel", "--allow-incomplete");
}

TEST_F(Compare, FollowsItsConfigFile) {
  scale("copy", 1.2);
  write("warpwise.toml", "\xef\xbb\xbf[[kernel]]\r\npattern = 'copy'\r\nthreshold = \"40%\"\r\n");
  expect(0, "PASS");
  write("warpwise.toml", "ignore = ['copy']\n");
  expect(0, "1 kernel is ignored");
  write("warpwise.toml", "\n[[kernel]]\npattern = 'copy'\nmax_regsters = 3\n");
  expect(2, "warpwise.toml, line 4: 'max_regsters'");
  write("warpwise.toml", "threshold = 5\n");
  expect(2, "line 1: this must be a percentage");
}

TEST_F(Compare, BudgetsThatCannotBeCheckedHaveTheirOwnRow) {
  const Json without = json_of("warpwise compare base.json base.json");
  write("warpwise.toml",
        "[[kernel]]\npattern = 'renamed'\nmax_registers = 1\n"
        "[[kernel]]\npattern = 'removed'\nmax_registers = 1");
  const Json with = json_of("warpwise compare base.json base.json");
  EXPECT_EQ(with["total"], without["total"]);
  ASSERT_EQ(with["run"].size(), without["run"].size() + 1);
  EXPECT_EQ(with["run"].back()["why_unsure"],
            "the budget for 'renamed' matches no kernel, the budget for 'removed' matches no kernel");
  expect(3, "budgets", "--strict");
}

TEST_F(Compare, BudgetsNeedNoBaseline) {
  const auto check = [&](const std::string& table) {
    write("warpwise.toml", "[[kernel]]\n" + table);
    return shell("warpwise report t.wwtrace --check").status;
  };
  expect_refusal("warpwise report t.wwtrace --check", "nothing to check");
  EXPECT_EQ(check("pattern = '.'\nmax_registers = 46\nmin_occupancy = 0.625\nmax_time = '1ms'"), 0);
  for (const char* breach :
       {"max_registers = 45", "min_occupancy = '70%'", "max_time = '80us'", "max_total_time = '8ms'"}) {
    EXPECT_EQ(check(std::string("pattern = 'filter'\n") + breach), 1) << breach;
  }
  expect(1, "breaks max_total_time");
  EXPECT_EQ(check("pattern = '.'\nmax_time = '5 '"), 2);
  EXPECT_EQ(check("pattern = 'renamed'\nmax_registers = 1"), 2);
}

}  // namespace
}  // namespace warpwise::tests
