#include <gtest/gtest.h>

#include <sstream>
#include <type_traits>

#include "headroom/headroom.hpp"

// A program written against the first release's docs. It must keep compiling as it is.
namespace {

using namespace headroom;

[[maybe_unused]] double measure_as_documented(const GpuCallable& on_gpu,
                                              const CpuCallable& on_cpu) {
  const std::int64_t n = 64;
  const auto is_right = [](const auto& run_once) {
    run_once();
    return true;
  };
  Run run =
      measure(on_gpu, {.flops = Flops{2.0 * n}, .read = Bytes{8.0 * n}, .written = Bytes{4.0 * n}});
  run =
      measure(on_cpu, {.op = Op::gemv, .dtype = DType::f16, .layout = Layout::t, .shape = {n, n}});
  run = measure(on_cpu, {.op = Op::gemm, .dtype = DType::bf16, .shape = {n, n, n}},
                {.timing = Timing::cold, .budget = Seconds{1}, .restore = [] {}});
  run = measure({{"naive", on_cpu, is_right}, {"tiled", on_cpu, is_right}},
                {.op = Op::transpose, .shape = {n, n}}, {.timing = Timing::hot, .rivals = true});
  save_run(run, "a.json");
  run = load_run("a.json");
  run.devices = measure_ceilings(DeviceKind::cuda, CeilingsFrom::new_probes).devices;
  return run.results[0].fraction_of_limit.value();
}

static_assert(std::is_same_v<decltype(Result::seconds), Seconds>);
static_assert(std::is_same_v<decltype(Result::verified), std::optional<bool>>);
static_assert(std::is_base_of_v<std::exception, InputError> &&
              std::is_base_of_v<std::exception, UnavailableError>);

TEST(ReleasedNames, ARunBuiltByHandIsDiagnosedAndWritten) {
  headroom::Run run{.devices = {gpu_named("RTX 3090")}};
  run.results.push_back(
      {.device = 0,
       .problem = {Op::gemm, DType::f32, DType::f32, Layout::nn, {4096, 4096, 4096}, Fill::random},
       .impl = "mine",
       .timing = Timing::sustained,
       .seconds = Seconds{7.72e-3},
       .flops = Flops{2.0 * 4096 * 4096 * 4096},
       .bytes = Bytes{12.0 * 4096 * 4096},
       .verified = true});
  diagnose(run);
  const Result& row = run.results[0];
  EXPECT_NEAR(row.fraction_of_limit.value(), 0.5, 0.005);
  EXPECT_EQ(row.bound, Bound::compute);
  EXPECT_EQ(row.gap.back().factor, "unexplained");
  EXPECT_EQ(row.findings.at(0).id, FindingId::below_limit);
  EXPECT_EQ(row.findings.at(0).basis, Basis::inferred);
  EXPECT_NE(text_report(run, {.width = 100, .color = false}).find("below-limit"),
            std::string::npos);

  std::ostringstream json;
  std::ostringstream others;
  write_json(json, run);
  write_csv(others, run);
  write_html(others, run);
  EXPECT_EQ(run_from_json(json.str()).results.at(0).findings.at(0).message,
            row.findings[0].message);
  EXPECT_NE(others.str().find("mine"), std::string::npos);
}

}  // namespace
