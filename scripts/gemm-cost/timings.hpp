#pragma once

#include <cstdint>
#include <istream>
#include <ostream>
#include <sstream>
#include <string>

#include "kernels/gemm/plan.hpp"

// A file of timings has the GPU on its first line. Each further line has a shape, and then pairs of
// a plan's key and its nanoseconds.
namespace headroom::kernels {

/// Calls `visit` with each field of the GPU that a plan or its cost depends on.
void for_each_field(GpuTraits& gpu, auto visit) {
  visit(gpu.capability, gpu.sm_count, gpu.shared_bytes_per_sm, gpu.has_fast_f64,
        gpu.clusters_of_four, gpu.dram_bytes_per_second);
}

void for_each_field(GemmShape& shape, auto visit) {
  auto mode = static_cast<int>(shape.mode);
  visit(shape.m, shape.n, shape.k, shape.batch, mode, shape.a.k_major, shape.a.alignment,
        shape.b.k_major, shape.b.alignment, shape.c_is_whole_vectors);
  shape.mode = static_cast<GemmMode>(mode);
}

void write_fields(std::ostream& out, auto record) {
  for_each_field(record, [&](const auto&... field) { ((out << field << ' '), ...); });
}

template <class Record>
Record read_fields(std::istream& in) {
  Record record;
  for_each_field(record, [&](auto&... field) { (in >> ... >> field); });
  return record;
}

/// Tells a plan from all others of its shape.
inline std::string key_of(const GemmPlan& plan) {
  std::ostringstream key;
  key << (plan.is_direct() ? "d" : "") << plan.tile_rows << (plan.transposed ? 't' : 'x')
      << plan.tile_cols << 'c' << plan.cluster_rows << plan.cluster_cols;
  if (plan.k_splits > 1) key << 'k' << plan.k_splits;
  if (plan.stream_k()) key << 's' << plan.stream_tiles << 'w' << plan.stream_workers;
  return key.str();
}

}  // namespace headroom::kernels
