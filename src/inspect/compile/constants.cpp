#include "inspect/compile/constants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <utility>

#include "inspect/compile/extended_file.hpp"
#include "inspect/ptx/module.hpp"

namespace headroom::inspect {
namespace {

/// Variables whose initial values show in the PTX. The compiler refuses them unless `name` is a
/// constant number; `double(...)` refuses a macro such as `32, 8`. The type is a Scalar::Type.
std::string probe_for(const std::string& name, const std::string& probe) {
  const std::string is_real = fmt::format("((double)(decltype({}))0.5 == 0.5)", name);
  return fmt::format(
      "__device__ double {0}_real = double({1}); "
      "__device__ long long {0}_integer = {2} ? 0 : (long long)({1}); "
      "__device__ int {0}_type = 2 * {2} + (sizeof({1}) > 4);",
      probe, name, is_real);
}

/// PTX writes an integer in decimal, a double as "0d" and its bits, and nothing for zero.
std::uint64_t bits_of(const ptx::Module& module, const std::string& variable) {
  const auto found = std::ranges::find(module.variables, variable, &ptx::Variable::name);
  const std::string text(found == module.variables.end() ? "" : found->initializer);
  return text.starts_with("0d") ? std::strtoull(&text[2], nullptr, 16)
                                : std::strtoull(text.c_str(), nullptr, 10);
}

}  // namespace

Bindings constants_of(const std::string& path, const std::set<std::string>& names,
                      const Nvcc& nvcc) {
  std::map<std::string, std::string> probes;
  std::map<std::string, std::string> lines;
  for (const std::string& name : names) {
    const std::string probe = fmt::format("headroom_constant_{}", lines.size());
    probes[name] = probe;
    lines[probe] = probe_for(name, probe);
  }
  ExtendedFile file = compile_extended(path, std::move(lines), nvcc);
  const ptx::Module module = ptx::parse_module(std::move(file.ptx));

  Bindings constants;
  for (const auto& [name, probe] : probes) {
    if (file.refusals.contains(probe)) continue;
    constants[name] =
        FileConstant{{.type = static_cast<Scalar::Type>(bits_of(module, probe + "_type")),
                      .integer = static_cast<std::int64_t>(bits_of(module, probe + "_integer")),
                      .real = std::bit_cast<double>(bits_of(module, probe + "_real"))}};
  }
  return constants;
}

}  // namespace headroom::inspect
