#include "workflows/bench.hpp"

#include <algorithm>
#include <charconv>
#include <memory>

#include "cli/commands.hpp"
#include "cli/flag_value.hpp"
#include "cli/measuring.hpp"
#include "model/named.hpp"
#include "model/parse.hpp"
#include "model/work.hpp"
#include "workflows/suites.hpp"

namespace headroom::cli {
namespace {

using Arguments = std::vector<std::string>;

struct BenchFlags {
  Arguments shapes, sizes, dtypes, layouts, impls, sets, threads, chains, steps;
  Argument order, batch, accumulate, timing, budget, seed;
  bool suite = false;
  bool mma_sync = false;
  MeasuringFlags measuring;
};

/// The values of a flag that may be repeated, or list several between commas.
auto parse_list(std::string_view flag, const Arguments& arguments, const auto& parse) {
  std::vector<decltype(parse(std::string_view()))> values;
  for (const std::string& argument : arguments) {
    for (const std::string_view item : split(argument, ',')) {
      auto value = parse_flag(flag, item, parse);
      if (std::ranges::count(values, value) == 0) values.push_back(std::move(value));
    }
  }
  return values;
}

std::vector<std::int64_t> parse_ranges(std::string_view flag, const Arguments& arguments) {
  std::vector<std::int64_t> all;
  for (const std::string& argument : arguments) {
    const auto sizes = parse_flag(flag, argument, parse_sizes);
    all.insert(all.end(), sizes.begin(), sizes.end());
  }
  return all;
}

/// For a gemv "8x16,384x8" is two shapes; for a gemm it is one.
std::vector<std::string_view> split_shapes(std::string_view text, int rank) {
  const auto pieces = split(text, ',');
  const auto is_shape = [rank](std::string_view piece) {
    return std::ranges::count(piece, 'x') == rank - 1 && !piece.starts_with('0');
  };
  return std::ranges::all_of(pieces, is_shape) ? pieces : std::vector{text};
}

std::uint64_t parse_seed(std::string_view text) {
  std::uint64_t seed = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), seed);
  if (error == std::errc{} && stop == text.end()) return seed;
  throw InputError(in_quotes(text) + " is not a whole number, such as 7");
}

BenchRequest request_of(Op op, const BenchFlags& flags) {
  BenchRequest request{.op = op,
                       .dtypes = parse_list("--dtype", flags.dtypes, parse_dtype),
                       .accumulate = parse_if_given("--accumulate", flags.accumulate, parse_dtype),
                       .layouts = parse_list("--layout", flags.layouts, parse_name<Layout>),
                       .timing = parse_if_given("--timing", flags.timing, parse_name<Timing>),
                       .budget = parse_if_given("--budget", flags.budget, parse_seconds),
                       .impls = parse_list("--impl", flags.impls, lowercase),
                       .force_mma_sync = flags.mma_sync,
                       .suite = flags.suite || !flags.sets.empty(),
                       .sets = parse_list("--set", flags.sets, lowercase),
                       .threads = parse_ranges("--threads", flags.threads),
                       .chains = parse_ranges("--chains", flags.chains),
                       .steps = parse_ranges("--steps", flags.steps)};
  // Moving bytes is the same work whatever they stand for.
  for (DType& type : request.dtypes) {
    if (only_moves_bytes(op) && bits_of(type) == 8) type = DType::u8;
  }
  if (flags.seed) {
    if (!request.suite) throw InputError("--seed picks a suite's random shapes; add --suite");
    request.seed = parse_flag("--seed", *flags.seed, parse_seed);
  }
  if (flags.order) request.order = parse_flag("--order", *flags.order, parse_order);
  if (flags.batch) request.batch = parse_flag("--batch", *flags.batch, parse_size);
  int rank = op == Op::gemm || op == Op::fma ? 3 : 2;
  for (const std::string& text : flags.shapes) {
    if (op == Op::permute) rank = std::max(2, static_cast<int>(request.order.size()));
    for (const std::string_view shape : split_shapes(text, rank)) {
      request.shapes.push_back(
          parse_flag("--shape", shape, op == Op::permute ? parse_tensor_shape : parse_shape));
    }
  }
  for (const std::int64_t size : parse_ranges("--size", flags.sizes)) {
    request.shapes.emplace_back(rank, size);
  }
  return request;
}

void add_suite_options(Command command, Op op, BenchFlags& flags) {
  command.add_flag("--suite", flags.suite, "Run the sets that our kernel is judged on");
  command.add_option("--set", "LIST", flags.sets,
                     "Run only these: " + joined(suite_sets(op), ", "));
  command.add_option("--seed", "N", flags.seed, "Of the suite's random shapes (default: 1)");
}

void add_permute_options(Command command, BenchFlags& flags) {
  command.add_option("--shape", "AxBx...", flags.shapes,
                     "The input's sizes, up to 8, the slowest first; repeatable");
  command.add_option("--order", "AXES", flags.order,
                     "The input's axes as the output has them: 0,2,1,3 (default: reversed)");
  add_suite_options(command, Op::permute, flags);
}

void add_matrix_options(Command command, Op op, BenchFlags& flags) {
  command.add_option("--shape", op == Op::gemm ? "MxNxK" : "ROWSxCOLS", flags.shapes,
                     "A row-major shape; repeatable");
  command.add_option("--size", "RANGE", flags.sizes,
                     "Square sizes: 4096, 1024:8192:1024, 256:8192:x2, or a list");
  if (op != Op::gemv) {
    command.add_option("--batch", "N", flags.batch, "Such problems in one call (default: 1)");
  }
  if (op != Op::transpose) {
    command.add_option("--layout", "LIST", flags.layouts,
                       op == Op::gemv ? "n for Ax (default), t for A'x"
                                      : "nn (default), nt, tn, tt; t is a transposed operand");
    command.add_option(
        "--accumulate", "TYPE", flags.accumulate,
        op == Op::gemv ? "f32, or f64 for f64" : "f32, or f64 for f64; f16 as cublasHgemm does");
  }
  command.add_option("--impl", "LIST", flags.impls, "Time only these: headroom, cublas, openblas");
  if (op == Op::gemm) {
    command.add_flag("--mma-sync", flags.mma_sync, "Use our mma.sync kernel even on Hopper");
  }
  add_suite_options(command, op, flags);
}

void add_fma_options(Command command, BenchFlags& flags) {
  command.add_option("--shape", "TxCxS", flags.shapes,
                     "Threads, chains and steps at once; repeatable");
  command.add_option("--threads,--size", "RANGE", flags.threads,
                     "Threads; on a CPU, vector lanes of work");
  command.add_option("--chains", "RANGE", flags.chains, "Independent chains in each thread");
  command.add_option("--steps", "RANGE", flags.steps, "FMAs for each element loaded");
}

void add_op_command(Command parent, Op op, const std::string& description,
                    const std::string& dtypes, const std::vector<std::string>& examples) {
  Command command = parent.add_command(std::string(name_of(op)), description, examples);
  const auto flags = std::make_shared<BenchFlags>();
  if (op == Op::fma) {
    add_fma_options(command, *flags);
  } else if (op == Op::permute) {
    add_permute_options(command, *flags);
  } else {
    add_matrix_options(command, op, *flags);
  }
  command.add_option("--dtype", "LIST", flags->dtypes, dtypes);
  command.add_option("--timing", "NAME", flags->timing, "cold (default), hot or sustained");
  command.add_option("--budget", "TIME", flags->budget,
                     "Sample each row for this long, such as 2s (default: until it is precise)");
  add_measuring_options(command, flags->measuring);

  command.on_run([op, flags] {
    const BenchRequest request = request_of(op, *flags);
    const auto sweep = [&](Session& session) { bench(session, request); };
    return run_measuring("bench", flags->measuring, sweep);
  });
}

}  // namespace

void add_bench_command(Command program) {
  const Command bench = program.add_command(
      "bench", "Time gemv, transpose, permute, gemm or fma against its limit and its rival",
      {"headroom bench gemv --shape 5672x10864", "headroom bench gemm --size 1024:40960:1024"});
  add_op_command(bench, Op::gemv, "A matrix-vector product, beside a plain read of the same bytes",
                 "f32 (default), f64; on a GPU also f16, bf16",
                 {"headroom bench gemv --shape 5672x10864 --layout n,t",
                  "headroom bench gemv --suite --csv gemv.csv"});
  add_op_command(bench, Op::transpose, "A transpose, beside a plain copy of the same bytes",
                 "f32 (default), u8, f16, bf16, f64",
                 {"headroom bench transpose --shape 10001x9999 --dtype f64",
                  "headroom bench transpose --suite --set random --seed 7"});
  add_op_command(bench, Op::permute,
                 "A tensor's axes reordered, beside a plain copy of the same bytes",
                 "f32 (default), u8, f16, bf16, f64",
                 {"headroom bench permute --shape 8x1024x12x64 --order 0,2,1,3 --dtype bf16",
                  "headroom bench permute --suite --seed 7"});
  add_op_command(bench, Op::gemm, "A matrix product; a sweep's cliffs are found and named",
                 "GPU: f16 (default), bf16, tf32, f32, f64. CPU: f32 (default), f64",
                 {"headroom bench gemm --size 1024:40960:1024",
                  "headroom bench gemm --shape 8192x50257x768 --layout nt",
                  "headroom bench gemm --shape 1024x1024x64 --dtype f32 --batch 96"});
  add_op_command(bench, Op::fma, "A loop of FMAs, from memory-bound to compute-bound",
                 "f32 (default), f64",
                 {"headroom bench fma", "headroom bench fma --steps 1:1024:x2 --chains 1,4"});
}

}  // namespace headroom::cli
