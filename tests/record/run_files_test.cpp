#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>
#include <sstream>

#include "headroom/error.hpp"
#include "headroom/trace.hpp"
#include "record/files.hpp"
#include "record/run_csv.hpp"
#include "record/run_json.hpp"
#include "temporary_folder.hpp"

namespace headroom {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

std::string json_of(const Run& run) {
  std::ostringstream out;
  write_json(out, run);
  return out.str();
}

std::string csv_of(const Run& run) {
  std::ostringstream out;
  write_csv(out, run);
  return out.str();
}

// Initialised by position, so that a field added in the middle of a record breaks this test.
Run run_with_every_field(const std::string& text, double x, std::int64_t n) {
  const ClockedRate rate{FlopRate{x}, Hertz{2 * x}};
  const Finding finding{
      FindingId::lost_reuse, Basis::measured, text, "next", {{text, -x}}, {text}, x, 12, {0}};
  const DeviceRecord device{text,
                            DeviceKind::cpu,
                            "host",
                            0,
                            "uuid",
                            "driver",
                            Spec{Capability{9, 0}, 132, Hertz{x}, Hertz{1}, Hertz{2}, 5120, 3,
                                 Bytes{4}, Bytes{5}, Bytes{6}, Bytes{7}, Watts{8}, "pro", "AVX3"},
                            Peaks{{{MathUnit::fp64, rate}}, Bandwidth{x}},
                            Ceilings{{{MathUnit::tensor_tf32, rate}},
                                     {{DataPath::l2, Bandwidth{x}}},
                                     {{Delay::launch, Seconds{x}}}},
                            {ProbeReading{"l2", "zeros", text, x, 0, Hertz{x}, Bytes{x}}}};
  const Result result{
      0,
      Problem{Op::gemm, DType::bf16, DType::f32, Layout::tn, {n, 2, 3}, Fill::zeros},
      text,
      Timing::sustained,
      "set",
      Seconds{x},
      {Seconds{x}, Seconds{1}},
      Flops{0},
      Bytes{x},
      false,
      x,
      Hertz{x},
      {Hertz{x}, Hertz{3}},
      PowerState{Watts{x}, 60, {"power"}},
      text,
      LaunchShape{{n, 2, 3}, {4, 5, 6}, 168, Bytes{0}},
      Tiling{n, 256, 2, 3, true},
      MathUnit::split_fp16,
      {Experiment{ExperimentKind::other_algorithm, {n}, Seconds{x}, Hertz{x}, text}},
      FlopRate{x},
      Bandwidth{x},
      Seconds{x},
      true,
      {{"sectors", x}},
      Bound::latency,
      x,
      {GapFactor{"clock", x}},
      {finding}};
  return {"bench", "1.0", "2030-01-01T00:00:00Z", {device}, {result}, {finding}, {text}, true};
}

std::string arbitrary_text() {
  const std::vector<std::string> pieces{"a", "é",  "😀", "\"", "\\", ",",
                                        ";", "\n", "=",  "'",  " ",  "\x01"};
  std::string text = "k";
  for (int count = *rc::gen::inRange(0, 8); count > 0; --count) {
    text.insert(0, *rc::gen::elementOf(pieces));
  }
  return text;
}

double arbitrary_positive() {
  const auto mantissa = static_cast<double>(*rc::gen::inRange<std::int64_t>(1, 1LL << 53));
  return std::ldexp(mantissa, *rc::gen::inRange(-200, 200));
}

TEST(RunJson, RoundTripsWithoutLoss) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = arbitrary_text();
    const double x = arbitrary_positive();
    const auto n = *rc::gen::inRange<std::int64_t>(1, INT64_MAX);
    const std::string json = json_of(run_with_every_field(text, x, n));
    const headroom::Run back = run_from_json(json);
    RC_ASSERT(json_of(back) == json);
    const Result& row = back.results.at(0);
    RC_ASSERT(row.kernel == text && row.samples.at(0).value == x && row.problem.shape.at(0) == n);
    RC_ASSERT(row.verified.has_value() && row.flops.has_value() && row.looped_in_kernel);
    RC_ASSERT(back.devices.at(0).ceilings.math.at(MathUnit::tensor_tf32).clock->value == 2 * x);
  }));
}

TEST(RunJson, HasFlatRoofsAndRows) {
  const std::string json = json_of(run_with_every_field("k", 2, 1));
  EXPECT_THAT(json, HasSubstr(R"("peaks": {"dram": 2, "fp64": 2}, "peak_clocks": {"fp64": 4})"));
  EXPECT_THAT(json, HasSubstr(R"("ceilings": {"l2": 2, "launch": 2, "tensor_tf32": 2})"));
  EXPECT_THAT(json, HasSubstr(R"({"device": 0, "op": "gemm", "impl": "k", "dtype": "bf16")"));
}

TEST(RunJson, LeavesOutWhatIsUnknownAndStaysValid) {
  const headroom::Run run{.devices = {{.name = "\xff"}},
                          .results = {{.seconds = Seconds{1}, .error = NAN}}};
  EXPECT_THAT(
      json_of(run),
      HasSubstr(
          R"({"device": 0, "op": "custom", "seconds": 1, "origin": "imported", "findings": []})"));
  EXPECT_EQ(run_from_json(json_of(run)).devices.at(0).name, "\uFFFD");
}

TEST(RunJson, OpensATraceInWhichNothingRanBetweenItsGemms) {
  const Traced traced{.calls = 2, .total = Seconds{2}, .reuse = Reuse{}};
  const headroom::Run run{
      .devices = {{.name = "GPU"}},
      .results = {{.seconds = Seconds{1}, .traced = std::make_shared<Traced>(traced)}}};
  EXPECT_EQ(run_from_json(json_of(run)).results.at(0).traced->reuse.value().other_kernels,
            Seconds{});
}

TEST(RunJson, DropsAFindingAboutRowsThatWereCutOut) {
  const headroom::Run run =
      run_from_json(R"({"schema": 1, "devices": [{}], "results": [{"seconds": 1}],
      "findings": [{"id": "cliff", "results": [0, 4]}, {"id": "unaligned", "results": [0]}]})");
  ASSERT_EQ(run.findings.size(), 1U);
  EXPECT_EQ(run.findings[0].id, FindingId::unaligned);
}

TEST(RunJson, ReadsWhatOtherProgramsMakeOfIt) {
  const headroom::Run run = run_from_json(
      "\xef\xbb\xbf"
      R"({"results": [{"seconds": 1, "shape": [4096.0], "clock": null, "mine": {"results": [1]}}],
          "devices": [{"peaks": {"fp4": 1, "dram": 2}}], "schema": 1})");
  EXPECT_EQ(run.results.at(0).problem.shape, Shape{4096});
  EXPECT_EQ(run.devices.at(0).peaks.dram, Bandwidth{2});
}

TEST(RunJson, NamesWhatIsWrong) {
  const auto with_row = [](const std::string& row) {
    return R"({"schema": 1, "devices": [{}], "results": [{"seconds": 1}, )" + row + "]}";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[]", "no \"schema\""},
      {R"({"schema": 1, )", "not valid JSON"},
      {R"({"results": [{"op": "new"}], "schema": 2})", "schema 2"},
      {R"({"schema": 1, "results": 3})", "results is 3, but must be a list"},

      {std::string(100'000, '['), "32 deep"},
      {with_row("{}"), "results[1] has no \"seconds\""},
      {with_row(R"({"seconds": 0})"), "results[1].seconds is 0"},
      {with_row(R"({"seconds": 1, "shape": [4, -4]})"), "results[1].shape[1] is -4"},
      {with_row(R"({"seconds": 1, "dtype": "f8"})"), "one of u8, f16"},
      {with_row(R"({"seconds": 1, "device": 1})"), "results[1].device is 1"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { run_from_json(bad.first); },
                ThrowsMessage<InputError>(HasSubstr(bad.second)));
  }
}

TEST(RunJson, IsStreamedOnlyFromAWholeFileOfOurOwn) {
  const TemporaryFolder folder;
  const auto opened = [&](const std::string& text) {
    write_file(folder / "run.json", [&](std::ostream& out) { out << text; });
    return open_saved_run(folder / "run.json");
  };
  const std::string json = json_of(run_with_every_field("k", 2, 1));
  EXPECT_EQ(json_of(opened(json).value()), json);
  EXPECT_FALSE(opened(json.substr(0, json.size() / 2)));
  EXPECT_FALSE(opened(json + json));
  EXPECT_FALSE(opened("m,n,k,time\n"));
  EXPECT_FALSE(open_saved_run(folder.path()));
}

TEST(RunCsv, KeepsAUsersTextFromBeingAFormula) {
  const std::string csv = csv_of(run_with_every_field("=SUM(1,\"2\")", 2, 1));
  EXPECT_THAT(csv, HasSubstr(R"csv(,"'=SUM(1,""2"")",)csv"));
  EXPECT_THAT(csv, Not(HasSubstr("\"=")));
}

TEST(RunCsv, GivesARowItsGapAndTheFindingsOfItsSweep) {
  headroom::Run run = run_with_every_field("k", 0.5, 1);
  run.findings.push_back({.id = FindingId::cliff, .results = {0}});
  EXPECT_THAT(csv_of(run), testing::HasSubstr(",clock=0.5,lost-reuse|cliff,"));
}

TEST(RunCsv, ListsRoofsWhenThereAreNoResults) {
  headroom::Run run = run_with_every_field("k", 2, 1);
  run.results.clear();
  run.findings.clear();
  run.devices[0].probes = {{.ceiling = "tensor_tf32", .condition = "zeros", .value = 3},
                           {.ceiling = "read_curve", .value = 5, .working_set = Bytes{64}}};
  EXPECT_EQ(csv_of(run),
            "device,device_name,device_kind,host,roof,name,value,unit,clock,condition,working_set\n"
            "0,k,cpu,host,peak,fp64,2,FLOP/s,4,,\n"
            "0,k,cpu,host,peak,dram,2,B/s,,,\n"
            "0,k,cpu,host,ceiling,tensor_tf32,2,FLOP/s,4,,\n"
            "0,k,cpu,host,ceiling,l2,2,B/s,,,\n"
            "0,k,cpu,host,ceiling,launch,2,s,,,\n"
            "0,k,cpu,host,probe,tensor_tf32,3,FLOP/s,,zeros,\n"
            "0,k,cpu,host,probe,read_curve,5,B/s,,,64\n");
}

TEST(Files, AFailedWriteLeavesTheOldContentAndNoLitter) {
  const TemporaryFolder folder;
  const std::string path = folder / "run.json";
  write_file(path, [](std::ostream& out) { out << "old"; });
  const auto failing = [](std::ostream& out) { (out << "new").setstate(std::ios::badbit); };
  EXPECT_THROW(write_file(path, failing), InputError);
  require_writable(folder / "other.json");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(folder.files().size(), 1U);
}

TEST(Files, AWriteKeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  write_file(folder / "real", [](std::ostream&) {});
  fs::permissions(folder / "real", fs::perms::owner_all);
  fs::create_symlink("real", folder / "link");
  write_file(folder / "link", [](std::ostream& out) { out << "new"; });
  EXPECT_EQ(read_file(folder / "real"), "new");
  EXPECT_EQ(fs::status(folder / "real").permissions(), fs::perms::owner_all);
}

TEST(Files, BadPathsAndHugeInputsAreRefusedAtOnce) {
  const TemporaryFolder folder;
  for (const std::string& path : {folder.path(), folder / "absent/run.json", folder / "absent/"}) {
    EXPECT_THAT([&] { require_writable(path); }, ThrowsMessage<InputError>(HasSubstr(path)));
    EXPECT_THAT([&] { read_file(path); }, ThrowsMessage<InputError>(HasSubstr(path)));
  }
  write_file(folder / "sparse", [](std::ostream&) {});
  std::filesystem::resize_file(folder / "sparse", 3ULL << 30);
  EXPECT_THAT([&] { read_file(folder / "sparse"); }, ThrowsMessage<InputError>(HasSubstr("2 GiB")));
}

}  // namespace
}  // namespace headroom
