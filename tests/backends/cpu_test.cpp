#include <gmock/gmock.h>

#include <thread>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "backends/backends.hpp"
#include "backends/cpu/buffer.hpp"
#include "backends/cpu/host.hpp"
#include "backends/cpu/loops.hpp"
#include "backends/cpu/probes.hpp"
#include "backends/cpu/races.hpp"
#include "backends/cpu/yardsticks.hpp"
#include "headroom/error.hpp"
#include "simd_targets.hpp"
#include "temporary_folder.hpp"

namespace headroom::cpu {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Host : public testing::Test {
 protected:
  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root / file).parent_path());
    std::ofstream(root / file) << text << '\n';
  }

  TemporaryFolder root;
};

TEST_F(Host, TheTightestControlGroupOfVersion2Applies) {
  write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB");
  write("proc/self/cgroup", "0::/job/step");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000");
  write("sys/fs/cgroup/job/step/memory.max", "max");
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
  EXPECT_EQ(available_memory(root.path()), 8000 * kibibyte);

  write("sys/fs/cgroup/job/cpu.max", "250000 100000");
  write("sys/fs/cgroup/job/memory.max", "5000");
  write("sys/fs/cgroup/job/memory.stat", "anon_thp 7\nanon 1000\nfile 3000");
  EXPECT_EQ(cpu_quota(root.path()), 2.5);
  EXPECT_EQ(available_memory(root.path()), Bytes{4000});
}

TEST_F(Host, ControlGroupsOfVersion1Apply) {
  write("proc/meminfo", "MemAvailable: 8000 kB");
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n3:memory:/job");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "300000");
  write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "6000");
  EXPECT_EQ(cpu_quota(root.path()), 3);
  EXPECT_EQ(available_memory(root.path()), Bytes{6000});
}

TEST_F(Host, ASharedCacheCountsOnce) {
  for (const std::string cpu : {"0", "1", "2"}) {
    const auto add = [&](const char* index, const char* level, const char* type, const char* size,
                         const std::string& sharers) {
      const std::string folder = "sys/devices/system/cpu/cpu" + cpu + "/cache/index" + index;
      write(folder + "/level", level);
      write(folder + "/type", type);
      write(folder + "/size", size);
      write(folder + "/shared_cpu_list", sharers);
    };
    add("0", "1", "Data", "48K", cpu);
    add("1", "1", "Instruction", "32K", cpu);
    add("2", "3", "Unified", "1024K", "0-2");
  }
  EXPECT_EQ(cache_sizes({0, 1, 2}, 2, root.path()),
            (CacheSizes{96 * kibibyte, std::nullopt, mebibyte}));
}

TEST(CpuDevice, NoticesThreadsThatTakeItsCores) {
  const auto device = open_cpu();
  std::vector<std::jthread> others(4 * allowed_cpus().size());
  for (std::jthread& other : others) {
    other = std::jthread([](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
      }
    });
  }
  EXPECT_THAT(device->warnings(), testing::ElementsAre(testing::HasSubstr("Other work")));
}

class CpuBackend : public OnEachTarget {};
INSTANTIATE_TEST_SUITE_P(, CpuBackend, OnEachTarget::all(), OnEachTarget::name);

TEST_P(CpuBackend, NamesTheTargetThatRuns) {
  EXPECT_EQ(simd_target(), hwy::TargetName(GetParam()));
}

TEST_P(CpuBackend, AReadSeesEveryWord) {
  const Buffer data(5 * loop_block_bytes);
  data.fill(Fill::random, DType::f64, 1);
  std::uint64_t all = 0;
  for (std::int64_t i = 0; i < data.bytes() / 8; ++i) all ^= data.data<std::uint64_t>()[i];
  for (const int streams : {1, 2, 4, 8}) {
    EXPECT_EQ(read_loop(data.data(), data.bytes(), streams, 3), all);
    EXPECT_EQ(read_loop(data.data(), data.bytes(), streams, 2), 0U);
  }
}

TEST_P(CpuBackend, EveryCopyAndWriteReachesEveryByte) {
  const Buffer source(300'008);
  const Buffer target(source.bytes());
  source.fill(Fill::random, DType::u8, 1);
  for (const Variant& variant : copy_variants(target, source)) {
    target.poison();
    variant.launch();
    EXPECT_EQ(std::memcmp(target.data(), source.data(), source.bytes()), 0) << variant.kernel;
  }
  for (const Variant& variant : write_variants(target)) {
    target.fill(Fill::zeros, DType::u8, 0);
    variant.launch();
    const auto* words = target.data<std::uint64_t>();
    EXPECT_EQ(std::count(words, words + target.bytes() / 8, 0), 0) << variant.kernel;
  }
}

TEST_P(CpuBackend, ContendersPassTheCheckThatDoingNothingFails) {
  for (const Problem& problem : std::vector<Problem>{
           {.op = Op::gemv, .dtype = DType::f32, .layout = Layout::n, .shape = {67, 131}},
           {.op = Op::gemv, .dtype = DType::f64, .layout = Layout::t, .shape = {67, 131}},
           {.op = Op::transpose, .dtype = DType::f32, .shape = {67, 131}},
           {.op = Op::transpose, .dtype = DType::bf16, .shape = {3, 1001}},
           {.op = Op::transpose, .dtype = DType::f64, .shape = {5, 7}, .batch = 9},
           {.op = Op::permute, .dtype = DType::u8, .shape = {70, 5, 9}, .order = {1, 2, 0}},
           {.op = Op::gemm, .dtype = DType::f32, .layout = Layout::nt, .shape = {33, 21, 50}},
           {.op = Op::gemm, .dtype = DType::f64, .layout = Layout::tn, .shape = {33, 21, 50}},
           {.op = Op::fma, .dtype = DType::f32, .shape = {37, 5, 100}},
           {.op = Op::fma, .dtype = DType::f64, .shape = {19, 29, 3}}}) {
    SCOPED_TRACE(name_of(problem.op));
    const Race race = prepare_race(problem, gibibyte);
    EXPECT_FALSE(race.candidates.empty() && race.notes.empty());
    for (const Race::Candidate& candidate : race.candidates) {
      if (!candidate.verify) continue;
      for (const Variant& variant : candidate.variants) {
        EXPECT_TRUE(candidate.verify(variant.launch).passed) << variant.kernel;
      }
      EXPECT_FALSE(candidate.verify([] {}).passed);
    }
  }
}

TEST(CpuRaces, RefuseWhatDoesNotFitOrExist) {
  Problem gemv{.op = Op::gemv, .dtype = DType::f32, .shape = {1024, 1024}};
  EXPECT_THAT([&] { prepare_race(gemv, mebibyte); },
              ThrowsMessage<InputError>(HasSubstr("1 MiB is free")));
  gemv.dtype = DType::f16;
  EXPECT_THAT([&] { prepare_race(gemv, gibibyte); },
              ThrowsMessage<InputError>(HasSubstr("no f16 gemv")));
}

TEST(CpuProbes, EachCacheProbeFitsItsLevelAndOutgrowsTheOneBelow) {
  const Spec spec{.processors = 2, .l1 = 96 * kibibyte, .l2 = 2 * mebibyte, .l3 = 32 * mebibyte};
  std::map<DataPath, Bytes> sizes;
  for (const Probe& probe : make_probes(spec, 20 * mebibyte)) {
    if (const auto* path = std::get_if<DataPath>(&probe.target)) {
      sizes[*path] = probe.prepare().working_set.value();
    }
  }
  EXPECT_LT(sizes.at(DataPath::l1), spec.l1);
  EXPECT_GT(sizes.at(DataPath::l2), spec.l1);
  EXPECT_LT(sizes.at(DataPath::l2), spec.l2);
  EXPECT_GT(sizes.at(DataPath::l3), spec.l2);
  EXPECT_LT(sizes.at(DataPath::l3), spec.l3);
  EXPECT_LE(sizes.at(DataPath::dram_read), 10 * mebibyte);
}

TEST(CpuDevice, TimesTheLaunchesThatItIsAskedFor) {
  const auto device = open_cpu();
  int launches = 0;
  EXPECT_GT(device->time([&] { ++launches; }, {.launches = 1000}).seconds, Seconds{});
  device->time([&] { ++launches; }, {.is_cold = true});
  EXPECT_EQ(launches, 1001);
}

}  // namespace
}  // namespace headroom::cpu
