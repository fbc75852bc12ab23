// Recompiled rules, from the real NVRTC to the simulated GPU.

#include "tests/end_to_end/simulated_gpu.h"
#include "text/checksum.h"

namespace warpwise::tests {
namespace {

using formats::PointerArgument;
using formats::Specialisation;

class Recompile : public SimulatedGpu {
 protected:
  // Returns tune's messages on one line.
  std::string tune(const std::string& words, const std::string& options = "",
                   const std::string& variables = "") {
    return simulated(variables + " warpwise tune --runs 2 -o p.toml " + options + " -- scaling_app " + words +
                     " 2>&1 >outputs | tr -s ' \\n' ' '")
        .out;
  }

  // With a rule for each of these. Returns how many of the four launches ran new code.
  int new_launches(const std::vector<Specialisation>& rules, const std::string& words) {
    if (code_.empty()) {
      output_of("strings " BUILD_FOLDER
                "/simulated_gpu/scaling_app -w | sed -n '/^\\.version/,/^}/p' > k.ptx");
      code_ = json_of("warpwise inspect k.ptx")["kernels"][0]["code"];
    }
    formats::Plan made;
    for (const Specialisation& made_for : rules) {
      made.rules.push_back({"scale",
                            code_,
                            "NVIDIA H100 80GB HBM3",
                            formats::Evidence::kRecompiled,
                            true,
                            {256},
                            {{4}},
                            {.block = {256},
                             .code = std::make_shared<Code>(
                                 Code{made_for, "\177ELF", variables_, false, "", machine_code_})}});
    }
    write("p.toml", formats::plan_text(made));
    const Outcome applied = simulated("warpwise apply p.toml -- scaling_app " + words);
    EXPECT_EQ(applied.out, simulated("scaling_app " + words).out) << words;
    const int count = std::stoi(applied.err);
    EXPECT_THAT(applied.err, HasSubstr(std::to_string(count) + " launches changed, " +
                                       std::to_string((words == "waiter" ? 5 : 4) - count) + " skipped"));
    message_ = applied.err;
    return count;
  }

  const Specialisation constant_{.constants = {{{2, 0, 4}, 3}}};
  const Specialisation apart_{
      .pointers = {{{0}, false, true, {}, {{0, 4}}}, {{1}, true, false, {}, {{0, 4}}}}, .offsets = {{3}}};
  std::vector<std::string> variables_;
  std::string machine_code_ = hash_text("");  // the simulated GPU shows none for PTX
  std::string message_;                       // of the last `apply`

 private:
  std::string code_;
};

TEST_F(Recompile, WritesARuleThatAssumesNoMoreThanPaysAndApplyNeedsNoCompiler) {
  const std::string messages = tune("", "--keep kept");
  EXPECT_THAT(messages, HasSubstr("320 us to 80.0 us (4.00x), recompiled"));
  EXPECT_THAT(messages, HasSubstr("__launch_bounds__(256) and a second pass of the compiler."));
  EXPECT_THAT(read("p.toml"), HasSubstr("\nformat = 3\n"));
  ASSERT_EQ(plan().rules.size(), 1);
  EXPECT_EQ(plan().rules[0].variant.code->made_for, Specialisation());
  EXPECT_EQ(output_of("sort -u outputs"), simulated("scaling_app").out);
  EXPECT_THAT(read("kept/rule-1.cu"), HasSubstr("__global__ void __launch_bounds__(256) scale("));
  EXPECT_THAT(simulated("WARPWISE_NVRTC=/none warpwise apply p.toml -- scaling_app").err, HasSubstr("4 new"));
}

TEST_F(Recompile, ReachesLaunchesThatRewriteTheirValuesAndGraphsThatAreUpdated) {
  for (const std::string words : {"rewrites update", "rewrites set"}) {
    EXPECT_THAT(tune(words), HasSubstr("(4.00x), recompiled")) << words;
    EXPECT_EQ(output_of("sort -u outputs"), simulated("scaling_app " + words).out);
  }
  EXPECT_THAT(tune("rewrites lazy"), HasSubstr("recompiled, it gives another result"));
  EXPECT_THAT(plan().rules, testing::IsEmpty());
}

TEST_F(Recompile, ReplaysAKernelWithAPrintfOnlyWhereItPrintsNothing) {
  EXPECT_THAT(tune("printf"), HasSubstr("(4.00x), recompiled"));
  EXPECT_THAT(tune("printf prints"), HasSubstr("its launches print, which a trial would repeat"));
  EXPECT_EQ(output_of("grep -c 'an error' outputs"), "8\n");  // four launches in each of two runs
}

TEST_F(Recompile, OneRuleServesAKernelOfManyBlocksAndGrids) {
  EXPECT_THAT(tune("wavefront rewrites"),
              testing::ContainsRegex(R"(scale, in 200 shapes: [^:]*\(4.00x\), recompiled)"));
  EXPECT_THAT(simulated("warpwise apply p.toml -- scaling_app wavefront").err,
              HasSubstr("204 launches changed, 0 skipped"));
  expect_refusal("sed 's/any_block_up_to = 200/any_block_up_to = 300/' p.toml | warpwise apply - -- true",
                 "have changed since tune wrote them");
}

TEST_F(Recompile, TimesAKernelWhoseAtomicsVaryItsResultAndLeavesItsRuleOff) {
  const std::string messages = tune("atomics");
  EXPECT_THAT(messages, HasSubstr("Nothing worth changing that is proved."));
  EXPECT_THAT(messages, testing::ContainsRegex("x\\), in trials, unchecked.*the result was not checked"));
  EXPECT_EQ(plan().rules.at(0).evidence, formats::Evidence::kUnchecked);
  EXPECT_THAT(simulated("warpwise apply p.toml -- scaling_app atomics").err, HasSubstr("0 new"));
  EXPECT_THAT(
      simulated("sed 's/enabled = false/enabled = true/' p.toml | warpwise apply - -- scaling_app atomics")
          .err,
      HasSubstr("4 new"));
}

TEST_F(Recompile, TakesThePtxOfACubinThatIsMadeAtRunTime) {
  for (const std::string words : {"nvrtc", "linked", "lto"}) {
    EXPECT_THAT(tune(words), HasSubstr("(4.00x), recompiled")) << words;
    EXPECT_THAT(simulated("warpwise apply p.toml -- scaling_app " + words).err, HasSubstr("4 new")) << words;
  }
}

TEST_F(Recompile, DoesNotTakeThePtxOfALinkThatWasGivenUp) {
  EXPECT_THAT(tune("relinked"), HasSubstr("Nothing could be tried."));
}

TEST_F(Recompile, SaysWhatWasTriedOrWhyNothingWas) {
  EXPECT_THAT(tune("", "--no-recompile"), HasSubstr("Nothing could be tried."));
  EXPECT_THAT(tune("", "", "WARPWISE_NVRTC=/none"), HasSubstr("pip install nvidia-cuda-nvrtc"));
  EXPECT_THAT(tune("pascal"), HasSubstr("built for a GPU before sm_70"));
  EXPECT_THAT(tune("faulty"),
              testing::ContainsRegex("ended that run: recompiled, it faulted.*None of 2 recompiled"));
  EXPECT_THAT(tune("telling"), HasSubstr("line 3 of the program's output differs"));
  EXPECT_THAT(plan().rules, testing::IsEmpty());
}

TEST_F(Recompile, WhereAConditionFailsTheOriginalRuns) {
  Specialisation ranged = apart_;
  for (PointerArgument& pointer : ranged.pointers) pointer.range = {0, 4096};
  for (const std::string way : {"", " update", " set"}) {
    SCOPED_TRACE(way);
    EXPECT_EQ(new_launches({constant_}, "alias grid" + way), 4);
    EXPECT_EQ(new_launches({constant_}, "factor" + way), 3);
    EXPECT_EQ(new_launches({{.grid = Dim3{4}}}, "grid" + way), 3);
    EXPECT_EQ(new_launches({apart_}, "factor" + way), 4);
    for (const std::string words : {"alias", "pooled", "offset", "host", "unknown", "mapped"})
      EXPECT_EQ(new_launches({apart_}, words + way), 3) << words;
    for (const std::string words : {"pooled", "mapped"})
      EXPECT_EQ(new_launches({ranged}, words + way), 4) << words;
    for (const std::string words : {"overlap", "mapped twice"})
      EXPECT_EQ(new_launches({ranged}, words + way), 3) << words;
  }
}

TEST_F(Recompile, APointerIsCreditedToTheAllocationThatItsAccessesGoTo) {
  Specialisation biased = apart_;
  biased.pointers[0].sure_access = {-8192, -8188};
  EXPECT_EQ(new_launches({biased}, ""), 0);
  Specialisation bounded = apart_;
  bounded.bounds = {{{2, 0, 4}, 2, 4}};
  EXPECT_EQ(new_launches({bounded}, "factor"), 3);
}

TEST_F(Recompile, AGraphGetsItsOwnCodeBackOnceItsMemoryIsMappedTwice) {
  Specialisation ranged = apart_;
  for (PointerArgument& pointer : ranged.pointers) pointer.range = {0, 4096};
  EXPECT_EQ(new_launches({ranged}, "later mapped"), 4);
  EXPECT_EQ(new_launches({ranged}, "later mapped twice"), 3);
  EXPECT_THAT(message_, HasSubstr("3 new"));
  EXPECT_EQ(new_launches({ranged, constant_}, "later mapped twice"), 4);
  EXPECT_EQ(new_launches({ranged}, "later cut"), 3);
  EXPECT_EQ(new_launches({ranged}, "later device"), 0);
  EXPECT_EQ(new_launches({constant_}, "later device"), 4);
}

TEST_F(Recompile, LoadsNoCodeWhileAKernelWaits) {
  EXPECT_EQ(new_launches({constant_}, "waiter"), 4);
  // Code that shares variables cannot be loaded ahead of the original.
  variables_ = {"shared"};
  EXPECT_LT(new_launches({constant_}, "waiter"), 4);
  EXPECT_THAT(message_, HasSubstr("could not be loaded while the GPU was busy"));
  EXPECT_EQ(new_launches({constant_}, ""), 4);
}

TEST_F(Recompile, ARuleServesOnlyTheMachineCodeThatItWasMadeFor) {
  machine_code_ = hash_text("fused otherwise");
  EXPECT_EQ(new_launches({constant_}, ""), 0);
  EXPECT_THAT(message_, testing::AllOf(HasSubstr("whose code has changed"), Not(HasSubstr("Tune again"))));
  machine_code_.clear();  // as in format 2
  EXPECT_EQ(new_launches({constant_}, ""), 0);
  EXPECT_THAT(message_, HasSubstr("were not applied. Tune again\n"));
}

TEST_F(Recompile, TheNextRuleServesWhereTheFirstFailsAndTheTraceSaysWhichRan) {
  EXPECT_EQ(new_launches({constant_, apart_}, "factor"), 4);
  for (const std::string mode : {"", "--light"}) {
    EXPECT_EQ(
        simulated("warpwise run -q -o t.wwtrace --plan p.toml " + mode + " -- scaling_app factor").status, 0);
    std::map<Json, int> launches;
    const Json found = report();
    for (const Json& kernel : found["kernels"]) launches[kernel["plan_rule"]] = kernel["launches"];
    EXPECT_EQ(launches, (std::map<Json, int>{{1, 3}, {2, 1}})) << mode;
  }
  EXPECT_THAT(
      simulated("FAKE_FAILS=cuModuleLoadData FAKE_FAILS_FROM=2 warpwise apply p.toml -- scaling_app").err,
      HasSubstr("4 skipped: 4 whose new shape or code the driver refused"));
}

TEST_F(Recompile, OutlivesAnotherContextAndIsLoadedAgainForANewOne) {
  EXPECT_EQ(new_launches({apart_}, "helper"), 4);
  EXPECT_EQ(new_launches({constant_}, "remade"), 4);
  // The third load is the one for the new context.
  EXPECT_THAT(
      simulated("FAKE_FAILS=cuModuleLoadData FAKE_FAILS_FROM=3 warpwise apply p.toml -- scaling_app remade")
          .err,
      HasSubstr("3 launches changed, 1 skipped"));
}

TEST_F(Recompile, AnEditedRuleIsRefusedButMayBeTurnedOff) {
  new_launches({constant_, apart_}, "");
  for (const std::string edit :
       {"s/0x3/0x5/", "s/written = true/written = false/", "s/7f454c46/7f454c47/", "/argument = 4/d"}) {
    expect_refusal("sed '" + edit + "' p.toml > q.toml; warpwise apply q.toml -- true",
                   "have changed since tune wrote them");
  }
  EXPECT_THAT(
      simulated("sed 's/enabled = true/enabled = false/; s/$/\\r/' p.toml | warpwise apply - -- scaling_app")
          .err,
      HasSubstr("0 new"));
}

TEST_F(Recompile, InspectSaysWhichKernelsTranslateAndPrintsCudaThatNvccCompiles) {
  write("k.ptx", R"(.version 8.0 .target sm_90 .address_size 64
    .extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
    .extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
    .extern .func other();
    .global .u32 counter;
    .entry good(.param .u64 p) {
      .shared .u32 word; .param .b64 a; .param .b32 c;
      st.param.b64 [a], 0; st.param.b32 [c], 0; st.global.u32 [counter], 1; st.shared.u32 [word], 1;
      call (c), vprintf, (a, a); call __assertfail, (a, a, c, a, a); ret;
    }
    .entry bad() { call other; ret; })");
  const Json kernels = json_of("warpwise inspect k.ptx")["kernels"];
  expect_members(kernels[0], R"({"recompilable": true, "why_not_recompilable": null})");
  expect_members(
      kernels[1],
      R"({"recompilable": false, "why_not_recompilable": "it calls other, whose code is not in the module"})");
  expect_refusal("warpwise inspect k.ptx --kernel bad --format cuda",
                 "bad cannot be translated: it calls other");
  expect_refusal("warpwise inspect k.ptx --kernel absent --format cuda",
                 "found no kernel to translate in k.ptx");
  EXPECT_THAT(
      output_of("warpwise inspect k.ptx --kernel good --format cuda -o k.cu && " TOOLKIT_LIBRARY_FOLDER
                "/../bin/nvcc -ptx k.cu -o -"),
      testing::ContainsRegex("entry good.*vprintf.*__assertfail"));
}

}  // namespace
}  // namespace warpwise::tests
