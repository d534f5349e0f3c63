#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

class Compare : public CommandTest {
 protected:
  Compare() { run("old/a.json", ""); }
  void run(const std::string& file, const std::string& options) const {
    write(file, "");
    EXPECT_EQ(gputlm("run --stats " + file + " --set sm.count=8 " + options + " " +
                     source("testbenches/golden/mix.toml"))
                  .status,
              0);
  }
  /// Writes new/a.json as the old one with a change.
  void edit(const std::function<void(json&)>& change) const {
    json statistics = json::parse(read("old/a.json"));
    change(statistics);
    write("new/a.json", statistics.dump());
  }
};

TEST_F(Compare, ASlowerMachineIsARegressionAndAFasterOneIsNot) {
  run("new/a.json", "--set l2.hit_latency=900");
  const Result slower = gputlm("compare old/a.json new/a.json");
  EXPECT_EQ(slower.status, 1);
  EXPECT_THAT(
      slower.out,
      AllOf(HasSubstr("config: l2.hit_latency from 33 to 900"),
            testing::ContainsRegex("mix +cycles +[0-9]+ +[0-9]+ +\\+[0-9.]+% +\\+1% +REGRESSION")));
  EXPECT_EQ(gputlm("compare new old").status, 0);
  EXPECT_EQ(gputlm("compare new old --tolerance cycles=1%").status, 1);
  EXPECT_EQ(gputlm("compare old new --tolerance '*=inf' --tolerance warp_instructions=0").status,
            0);
}

TEST_F(Compare, TolerancesHoldAtTheirEdgesAndTheLastWins) {
  edit([](json& s) {
    s["kernels"][1]["metrics"]["l2.atomics"] =
        s["kernels"][1]["metrics"]["l2.atomics"].get<int>() - 10;
  });
  const auto status = [this](const std::string& options) {
    return gputlm("compare old new " + options).status;
  };
  EXPECT_EQ(status(""), 0);
  EXPECT_EQ(status("--tolerance '*=0'"), 1);
  EXPECT_EQ(status("--tolerance l2.atomics=9"), 1);
  EXPECT_EQ(status("--tolerance l2.atomics=-10"), 0);
  EXPECT_EQ(status("--tolerance l2.atomics=+0"), 0);
  EXPECT_EQ(status("--tolerance '*=0' --tolerance 'l2.*=1%'"), 0);
  expect_error("compare old new --tolerance cylces=1%", 2, "did you mean 'cycles'");
  expect_error("compare old new --tolerance cycles=much", 2, "is not a tolerance");
}

TEST_F(Compare, WhatHasGoneIsARegressionAndJunitSaysSo) {
  write("old/b <&>.json", read("old/a.json"));
  write("old/other.json", "{}");
  edit([](json& s) { s["kernels"][0]["demangled_name"] = "f<\"x\">"; });
  EXPECT_EQ(gputlm("compare old new --junit j.xml").status, 1);
  EXPECT_THAT(
      read("j.xml"),
      AllOf(HasSubstr(R"(tests="4" failures="2")"), HasSubstr(R"(name="f&lt;&quot;x&quot;&gt;")"),
            HasSubstr("classname=\"b &lt;&amp;&gt;.json\" name=\"(total)\"><failure message=\"it "
                      "went from present to missing")));
}

TEST_F(Compare, UnlikeRunsAreRefused) {
  edit([](json& s) { s["kernels"][0]["isa"] = "sass"; });
  expect_error("compare old new", 2, "from ptx and sass");
  edit([](json& s) { s["kernels"][0]["sampled"] = true; });
  expect_error("compare old new", 2, "sampled");
  edit([](json& s) { s["partial"] = true; });
  expect_error("compare old new", 2, "new/a.json: its run is partial");
  run("new/a.json", "--mode functional");
  expect_error("compare old new", 2, "functional");
  write("new/a.json", "{");
  expect_error("compare old new", 2, "new/a.json");
}

TEST_F(Compare, AKernelThatChangesItsIsaMakesRunsUnlike) {
  for (const int sass_index : {0, 1}) {
    edit([&](json& s) {
      s["kernels"][1]["demangled_name"] = "other";
      s["kernels"][sass_index]["isa"] = "sass";
    });
    write(std::to_string(sass_index) + ".json", read("new/a.json"));
  }
  EXPECT_EQ(gputlm("compare 0.json 0.json").status, 0);
  expect_error("compare 0.json 1.json", 2, "from sass in mix, and the new from ptx");
}

TEST_F(Compare, ASweepsLaunchesIsasAndNewFailuresAreChecked) {
  write("s.toml", "set.sm.count = 8\nworkload.launch = " + source("testbenches/golden/mix.toml"));
  expect_success(gputlm("sweep s.toml --out sweep"));
  const json results = json::parse(read("sweep/results.json"));
  const json& row = results["runs"][0];
  ASSERT_EQ(row.at("launches"), 2);
  const auto patch_row = [&](const char* patch) {
    json patched = row;
    patched.merge_patch(json::parse(patch));
    return patched;
  };
  const auto compare_rows = [&](const std::vector<json>& before, const std::vector<json>& after) {
    json file = results;
    file["runs"] = before;
    write("before.json", file.dump());
    file["runs"] = after;
    write("after.json", file.dump());
    return gputlm("compare before.json after.json").status;
  };
  EXPECT_EQ(compare_rows({row}, {patch_row(R"({"launches": 1})")}), 1);
  const json minimal = patch_row(R"({"launches": null, "ptx_kernels": null})");
  EXPECT_EQ(compare_rows({minimal}, {row}), 0);
  EXPECT_EQ(compare_rows({row}, {minimal}), 0);
  const json mixed = patch_row(R"({"isa": ["ptx", "sass"]})");
  EXPECT_EQ(compare_rows({mixed}, {mixed}), 0);
  EXPECT_EQ(compare_rows({mixed}, {patch_row(R"({"isa": ["ptx", "sass"],
                                                 "ptx_kernels": [{"name": "other"}]})")}),
            2);
  EXPECT_EQ(compare_rows({row}, {row, patch_row(R"({"workload": "b", "status": "failed"})")}), 1);
  EXPECT_EQ(compare_rows({row}, {row, patch_row(R"({"workload": "b", "status": "impossible"})")}),
            0);
}

TEST_F(Compare, AChangeInTheLaunchCountIsARegression) {
  edit([](json& s) { s["kernels"].erase(1); });
  const Result result = gputlm("compare old new");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, testing::ContainsRegex("mix +launches +2 +1 .*REGRESSION"));
  EXPECT_EQ(gputlm("compare old new --tolerance launches=1").status, 0);
}

TEST_F(Compare, AFailedRunFailsEvenWithoutABaseline) {
  edit([](json& s) { s["exit_status"] = 1; });
  EXPECT_EQ(gputlm("compare old new").status, 1);
  write("new/b.json", read("new/a.json"));
  write("new/a.json", read("old/a.json"));
  EXPECT_EQ(gputlm("compare old new").status, 1);
}

TEST_F(Compare, RunsOfDifferentMethodsAreRefused) {
  run("first.json", "--timed 0");
  run("second.json", "--timed 1");
  expect_error("compare first.json second.json", 2, "selected by --timed in launch 0 of mix");
  EXPECT_EQ(gputlm("compare first.json first.json").status, 0);
  run("sample.json", "--sample");
  run("time-only.json", "--sample --time-only");
  expect_error("compare sample.json time-only.json", 2, "without --time-only");
  EXPECT_EQ(statistics("first.json")["method"],
            json::parse(R"({"sample": false, "time_only": false, "timed": ["0"]})"));

  // A program that checks its results fails under --time-only, and can still be compared.
  json failed = statistics("time-only.json");
  failed["exit_status"] = 1;
  write("failed.json", failed.dump());
  EXPECT_EQ(gputlm("compare failed.json failed.json").status, 0);
  EXPECT_EQ(gputlm("compare time-only.json failed.json").status, 1);
}

TEST_F(Compare, StatisticsWithoutExitStatusAndMethodAreCompared) {
  edit([](json& s) {
    s.erase("exit_status");
    s.erase("method");
  });
  EXPECT_EQ(gputlm("compare old new --tolerance '*=0'").status, 0);
  EXPECT_EQ(gputlm("compare new old --tolerance '*=0'").status, 0);
}

TEST_F(Compare, ACountIsSummedHoweverItIsSpelt) {
  edit([](json& s) {
    for (json& kernel : s["kernels"])
      kernel["metrics"]["l2.atomics"] = kernel["metrics"]["l2.atomics"].get<double>();
  });
  EXPECT_EQ(gputlm("compare old new --tolerance '*=0'").status, 0);
}

TEST_F(Compare, JunitCannotReplaceTheResults) {
  const std::string contents = read("old/a.json");
  std::filesystem::create_symlink("old/a.json", directory / "j.xml");
  expect_error("compare old old --junit j.xml", 2, "is the same file as");
  expect_error("compare j.xml j.xml --junit j.xml", 2, "is the same file as");
  EXPECT_TRUE(read("old/a.json") == contents);
}

TEST_F(Compare, DeeplyNestedJsonIsRefused) {
  constexpr std::size_t kDepth = 1000000;
  std::string text = read("old/a.json");
  const std::string key = R"("config": {)";
  text.insert(text.find(key) + key.size(),
              R"("a": {"b\"": )" + std::string(kDepth, '[') + std::string(kDepth, ']') + "},");
  write("new/a.json", text);
  expect_error("compare old new", 2, "nested more than 128 levels");
  edit([](json& s) { s["comment"] = "\"" + std::string(200, '['); });
  EXPECT_EQ(gputlm("compare old new").status, 0);
}

TEST_F(Compare, SweepsAreComparedPointByPoint) {
  const std::string sweep =
      "grid.sm.count = [8, 9]\nworkload.launch = " + source("testbenches/golden/mix.toml") + "\n";
  write("s.toml", sweep);
  expect_success(gputlm("sweep s.toml --out before"));
  write("s.toml", sweep + "set.sm.fp64_latency = 5000");
  expect_success(gputlm("sweep s.toml --out after"));
  EXPECT_EQ(gputlm("compare before before/results.json").status, 0);
  const Result result = gputlm("compare before after");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, HasSubstr("mix sm.count=9"));
  for (const char* operands :
       {"before old/a.json", "old/a.json before/results.json", "before old", "old old/a.json"})
    expect_error(std::string("compare ") + operands, 2, "unlike");
}

}  // namespace
}  // namespace gputlm::test
