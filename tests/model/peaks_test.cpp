#include "model/peaks.hpp"

#include <gmock/gmock.h>

#include "headroom/error.hpp"
#include "model/card_names.hpp"
#include "model/claims.hpp"
#include "model/text.hpp"
#include "model/work.hpp"

namespace headroom {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

double giga(const Peaks& peaks, MathUnit unit) { return peaks.math.at(unit).rate.value / 1e9; }

DeviceRecord card(std::string_view name) { return record_of(find_card(name)); }

DeviceRecord as_driver_reports(std::string name, Capability capability, int processors) {
  DeviceRecord device{
      .name = std::move(name),
      .ordinal = 0,
      .spec = {.capability = capability, .processors = processors, .clock = Hertz{1.98e9}}};
  complete_from_catalogue(device);
  return device;
}

TEST(Peaks, AreLanesTimesTwoTimesTheClock) {
  const Peaks peaks =
      peaks_of({.capability = Capability{3, 2}, .processors = 1, .clock = Hertz{852e6}});
  EXPECT_NEAR(giga(peaks, MathUnit::fp32), 327.2, 0.05);
  EXPECT_NEAR(giga(peaks, MathUnit::fp64), 13.6, 0.05);
  EXPECT_EQ(peaks.math.size(), 2U);
  EXPECT_FALSE(peaks.dram);
}

TEST(Peaks, DependOnMoreThanTheCapability) {
  EXPECT_NEAR(giga(card("3090").peaks, MathUnit::tensor_fp16), 71e3, 500);
  EXPECT_NEAR(giga(card("3090").peaks, MathUnit::tensor_fp16_acc16), 142e3, 500);
  EXPECT_NEAR(giga(card("A6000").peaks, MathUnit::tensor_fp16), 154.8e3, 100);
  EXPECT_FALSE(card("GTX 1660").peaks.math.contains(MathUnit::tensor_fp16));
  EXPECT_EQ(card("K80 board").peaks.dram, 2 * *card("K80").peaks.dram);
}

TEST(Peaks, OfALiveCardTakeItsTensorClockFromTheCatalogue) {
  const Peaks peaks = as_driver_reports("NVIDIA H100 80GB HBM3", {9, 0}, 132).peaks;
  EXPECT_NEAR(giga(peaks, MathUnit::tensor_fp16), 989.4e3, 100);
  EXPECT_NEAR(giga(peaks, MathUnit::tensor_fp64), 66.9e3, 100);
  EXPECT_NEAR(peaks.dram->value, 3352e9, 1e9);
}

TEST(Peaks, OfAnUnlistedCardFollowFromItsCapabilityAndItsName) {
  const DeviceRecord laptop = as_driver_reports("NVIDIA GeForce RTX 4095 Laptop GPU", {8, 9}, 76);
  EXPECT_DOUBLE_EQ(giga(laptop.peaks, MathUnit::tensor_fp16), 76 * 512 * 1.98);
  EXPECT_FALSE(laptop.peaks.dram);
  EXPECT_THAT(caveats_of(laptop), Contains(HasSubstr("not in the catalogue")));

  const DeviceRecord future = as_driver_reports("NVIDIA X900", {42, 0}, 500);
  EXPECT_TRUE(future.peaks.math.empty());
  EXPECT_THAT(caveats_of(future), Contains(HasSubstr("No rates are known")));
}

TEST(Peaks, FollowTheUsersFigures) {
  DeviceRecord device = card("H100 SXM");
  apply_overrides({.spec = {.clock = Hertz{1e9}}, .dram = Bandwidth{1e12}}, device);
  EXPECT_DOUBLE_EQ(giga(device.peaks, MathUnit::tensor_fp16), 132 * 4096);
  EXPECT_EQ(device.peaks.dram, Bandwidth{1e12});

  DeviceRecord bare;
  EXPECT_THAT([&] { apply_overrides({.spec = {.processors = 4}}, bare); },
              ThrowsMessage<InputError>(HasSubstr("--cc and --clock-mhz")));
}

TEST(Catalogue, EveryCardHasPeaksAndAnswersToItsOwnName) {
  for (const Card& entry : catalogue()) {
    const DeviceRecord device = record_of(entry);
    EXPECT_TRUE(device.peaks.math.contains(MathUnit::fp32) && device.peaks.dram) << entry.name;
    EXPECT_LE(entry.spec.base_clock, entry.spec.clock) << entry.name;
    EXPECT_EQ(&find_card(entry.name), &entry);
    std::string squeezed = lowercase(entry.name);
    std::replace(squeezed.begin(), squeezed.end(), ' ', '-');
    EXPECT_EQ(&find_card("NVIDIA " + squeezed), &entry);
  }
}

TEST(Catalogue, MatchesNamesAsPeopleAndDriversWriteThem) {
  for (const auto& [written, listed] : std::map<std::string, std::string>{
           {"3090", "GeForce RTX 3090"},
           {"rtx3090ti", "GeForce RTX 3090 Ti"},
           {"NVIDIA H100 80GB HBM3", "H100 SXM5"},
           {"h100 sxm", "H100 SXM5"},
           {"NVIDIA A100-SXM4-80GB", "A100 SXM4 80GB"},
           {"NVIDIA A100 80GB PCIe", "A100 PCIe 80GB"},
           {"Tesla V100-SXM2-32GB", "Tesla V100 SXM2"},
           {"NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada"},
           {"GTX Titan X", "GeForce GTX TITAN X"},
           {"t4", "Tesla T4"},
           {"H200", "H200 SXM"},
           {"NVIDIA H200 NVL", "H200 NVL"},
           {"NVIDIA GH200 480GB", "GH200 96GB"},
           {"AMD Instinct MI300X", "Instinct MI300X"},
           {"NVIDIA A10G", "A10G"},
           {"NVIDIA GeForce RTX 4060 Laptop GPU", "GeForce RTX 4060 Laptop"},
           {"GK20A", "Tegra K1"}}) {
    EXPECT_EQ(find_card(written).name, listed);
  }
  EXPECT_THAT([] { find_card("H100"); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("H100 PCIe"), HasSubstr("H100 SXM5"))));
  EXPECT_THAT([] { find_card("RTX 3095"); },
              ThrowsMessage<InputError>(HasSubstr("nearest: GeForce RTX 3090")));
  EXPECT_THROW(find_card("A10X"), InputError);
  EXPECT_THROW(find_card(""), InputError);
}

TEST(Claims, AreTracedToTheirConvention) {
  const auto account = [](const char* rate, const char* name) {
    return account_for(parse_rate(rate), card(name));
  };
  EXPECT_THAT(account("163 GFLOPS", "TK1"), HasSubstr("FMA as one"));
  EXPECT_THAT(account("380 GFLOPS", "TK1"),
              AllOf(HasSubstr("No convention"), HasSubstr("990 MHz")));
  EXPECT_THAT(account("472 GFLOPS", "Jetson Nano"), HasSubstr("FP16"));
  EXPECT_THAT(account("1979 TFLOPS", "H100 SXM"), HasSubstr("sparsity"));
  EXPECT_THAT(account("142 TFLOPS", "3090"), HasSubstr("FP16 accumulate"));
  EXPECT_THAT(account("4612 GFLOPS", "GTX 980"), HasSubstr("base clock"));
  EXPECT_THAT(account("872 GB/s", "3090"), HasSubstr("GiB/s"));
}

TEST(Work, CountsEachOperandOnce) {
  const Work gemv = work_of({.op = Op::gemv, .dtype = DType::f32, .shape = {5672, 10864}}).value();
  EXPECT_EQ(gemv.bytes(), Bytes{246'548'576});
  EXPECT_EQ(gemv.flops, Flops{2.0 * 5672 * 10864});
  EXPECT_THROW(work_of({.op = Op::gemm, .dtype = DType::f16, .shape = {8, 8}}), InputError);
}

}  // namespace
}  // namespace headroom
