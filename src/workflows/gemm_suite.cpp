#include "workflows/gemm_suite.hpp"

#include <array>
#include <utility>

#include "workflows/seeded_draws.hpp"

namespace headroom {
namespace {

using enum Layout;

Shape cube(std::int64_t size) { return {size, size, size}; }

class GemmSuite {
 public:
  explicit GemmSuite(std::uint64_t seed) : draws_(seed) {}

  void add_f16_sets() {
    for (const int size : {4095, 4097, 4100, 8191, 10001}) add("unaligned", nn, cube(size));
    add("unaligned", nt, {8192, 50257, 768});
    for (const int size : {2304, 2560, 4104, 4352}) add("waves", nn, cube(size));
    for (const int tokens : {16, 128, 8192}) add("nt", nt, {tokens, 14336, 4096});
    add("nt", nt, {256, 256, 262144});
    for (const Layout layout : {nt, tn, tt}) add("layouts", layout, cube(8192));
    add("layouts", nn, cube(8192), DType::bf16);
    add("mma-sync", nn, cube(8192)).options.force_mma_sync = true;
    for (int i = 0; i < 100; ++i) add_random("random", DType::f16, 128, 8);
  }

  /// Outputs by inputs, of GPT-2, Llama 2 7B, Llama 3 in 1B, 8B and 70B, and Qwen2 7B.
  void add_weights() {
    constexpr std::array<std::pair<int, int>, 12> weights{{{2304, 768},
                                                           {768, 3072},
                                                           {11008, 4096},
                                                           {8192, 2048},
                                                           {2048, 8192},
                                                           {6144, 4096},
                                                           {4096, 4096},
                                                           {14336, 4096},
                                                           {4096, 14336},
                                                           {28672, 8192},
                                                           {18944, 3584},
                                                           {3584, 18944}}};
    for (const auto& [n, k] : weights) {
      for (const int tokens : {1, 16, 64, 256, 1024}) add("weights", nt, {tokens, n, k});
      add("weights", nt, {static_cast<std::int64_t>(draws_.log_uniform(2, 1024)), n, k});
    }
  }

  /// Attention's two products, and squares from large to tiny.
  void add_batches() {
    const auto add_batch = [&](const char* set, std::int64_t batch, Shape shape) {
      add(set, nn, std::move(shape)).problem.batch = batch;
    };
    for (const int odd : {1, 0}) {
      const char* set = odd == 1 ? "odd-batches" : "batches";
      for (const auto& [batch, tokens] : {std::pair{96, 1024 - odd}, {768, odd == 1 ? 197 : 200}}) {
        add_batch(set, batch, {tokens, tokens, 64});
        add_batch(set, batch, {tokens, 64, tokens});
      }
      add_batch(set, 16, cube(2048 - odd));
      if (odd == 1) add_batch(set, 65536, cube(16));
    }
    for (const int size : {64, 256, 512}) add_batch("batches", 2 * 16384 / size, cube(size));
  }

  void add_f32_sets() {
    for (const int size : {4096, 4097, 6000, 8191, 8192, 12288, 16384}) {
      add("f32-squares", nn, cube(size), DType::f32);
    }
    // GPT-2 on 8 x 1024 tokens, whose blocks keep their weights as inputs by outputs, and ViT-B/16
    // on 64 images.
    for (const auto& [inputs, outputs] :
         {std::pair{768, 2304}, {768, 768}, {768, 3072}, {3072, 768}}) {
      add_layer(8 * 1024, inputs, outputs, nn);
      add_layer(64 * 197, inputs, outputs, nt);
    }
    add_layer(8 * 1024, 768, 50257, nt);
    add_layer(64, 768, 1000, nt);
    for (int i = 0; i < 50; ++i) add_random("f32-random", DType::f32, 64, 1);
    add("f32-wide", nn, cube(4096), DType::f32).problem.fill = Fill::wide;
  }

  /// One block each is fair, since who goes first alternates.
  void add_sustained_squares() {
    for (int size = 1024; size <= 40960; size += 1024) {
      SamplingPlan& plan = add("squares", nn, cube(size)).plan;
      plan.timing = Timing::sustained;
      plan.blocks = 1;
    }
  }

  std::vector<Job> jobs;

 private:
  Job& add(const char* set, Layout layout, Shape shape, DType dtype = DType::f16) {
    jobs.push_back(make_job(Op::gemm, dtype, layout, std::move(shape), DeviceKind::cuda));
    jobs.back().set = set;
    return jobs.back();
  }

  void add_random(const char* set, DType dtype, double least, std::int64_t multiple) {
    Shape shape(3);
    for (std::int64_t& size : shape) {
      size = static_cast<std::int64_t>(draws_.log_uniform(least, 16384)) / multiple * multiple;
    }
    add(set, std::array{nn, nt, tn, tt}.at(draws_.below(4)), shape, dtype);
  }

  /// The forward product, and those that give the gradients of its input and of its weights.
  void add_layer(int tokens, int inputs, int outputs, Layout forward) {
    add("f32-models", forward, {tokens, outputs, inputs}, DType::f32);
    add("f32-models", forward == nn ? nt : nn, {tokens, inputs, outputs}, DType::f32);
    add("f32-models", tn,
        forward == nn ? Shape{inputs, outputs, tokens} : Shape{outputs, inputs, tokens},
        DType::f32);
  }

  SeededDraws draws_;
};

}  // namespace

std::vector<Job> gemm_suite(std::uint64_t seed) {
  GemmSuite suite(seed);
  suite.add_f16_sets();
  suite.add_weights();
  suite.add_batches();
  suite.add_f32_sets();
  suite.add_sustained_squares();  // Last, because they heat the GPU.
  return std::move(suite.jobs);
}

}  // namespace headroom
