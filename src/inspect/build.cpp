#include "inspect/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "headroom/error.hpp"
#include "inspect/compile/constants.hpp"
#include "inspect/compile/resources.hpp"
#include "model/occupancy.hpp"
#include "model/text.hpp"

namespace headroom::inspect {
namespace {

Entry entry_for(const Signature& kernel) {
  return {.symbol = kernel.symbol, .row = {.impl = kernel.instance, .kernel = kernel.declared}};
}

Entry entry_for(const PlannedLaunch& planned, const Program& program) {
  const KernelLaunch& launch = planned.launch;
  Entry entry;
  try {
    const Signature& kernel = program.kernel_for(launch);
    entry = entry_for(kernel);
    entry.binding = bind_arguments(launch, kernel);
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
  entry.planned = &planned;
  entry.row.impl = launch.name + launch.template_arguments;
  entry.row.set = launch.setting;
  entry.row.launch = {launch.grid, launch.block};
  entry.inspection.launch_line = launch.text;
  entry.inspection.variables = {launch.variables.begin(), launch.variables.end()};
  return entry;
}

/// Rows of one heat differ in `impl`: by their blocks, their grids or, failing that, their order.
void tell_apart(std::vector<Entry>& heat) {
  const auto extent = [](const std::array<std::int64_t, 3>& sizes) {
    return fmt::format("{}{}{}", sizes[0],
                       sizes[1] + sizes[2] > 2 ? fmt::format("x{}", sizes[1]) : "",
                       sizes[2] > 1 ? fmt::format("x{}", sizes[2]) : "");
  };
  std::map<std::string, std::vector<Result*>> namesakes;
  for (Entry& entry : heat) namesakes[entry.row.impl].push_back(&entry.row);
  for (const auto& [name, rows] : namesakes) {
    for (int way = 0; rows.size() > 1; ++way) {
      std::set<std::string> taken;
      for (Result* row : rows) {
        const std::string detail = way == 0   ? "block " + extent(row->launch->block)
                                   : way == 1 ? "grid " + extent(row->launch->grid)
                                              : std::to_string(taken.size() + 1);
        row->impl = fmt::format("{} ({})", name, detail);
        taken.insert(row->impl);
      }
      if (taken.size() == rows.size()) break;
    }
  }
}

std::vector<std::vector<Entry>> heats_of(const Request& request, const Program& program) {
  std::vector<std::vector<Entry>> heats;
  for (const Heat& heat : request.heats) {
    auto& entries = heats.emplace_back();
    for (const PlannedLaunch& planned : heat) entries.push_back(entry_for(planned, program));
    tell_apart(entries);
  }
  if (!heats.empty()) return heats;
  for (const Signature& kernel : program.kernels) heats.push_back({entry_for(kernel)});
  return heats;
}

/// Each kernel that is launched, with its largest block.
std::map<std::string, int> kernels_of(const Build& built) {
  std::map<std::string, int> kernels;
  for (const auto& heat : built.heats) {
    for (const Entry& entry : heat) {
      if (entry.state == Entry::State::failed) continue;
      const double threads = entry.row.launch ? threads_per_block(*entry.row.launch) : 1;
      int& most = kernels[entry.symbol];
      most = std::max(most, static_cast<int>(std::clamp(threads, 1.0, 1024.0)));
    }
  }
  return kernels;
}

std::vector<std::string> symbols_of(const std::map<std::string, int>& kernels) {
  std::vector<std::string> symbols;
  symbols.reserve(kernels.size());
  for (const auto& [symbol, threads] : kernels) symbols.push_back(symbol);
  return symbols;
}

void place_on_gpu(Entry& entry, const ptx::Function& kernel, const DeviceRecord& gpu) {
  Compiled& compiled = entry.inspection.compiled;
  LaunchShape& shape = *entry.row.launch;
  const Bytes dynamic{static_cast<double>(entry.planned->launch.shared_bytes)};
  shape.registers = compiled.registers;
  shape.shared_memory = dynamic < Bytes{0} ? dynamic : compiled.shared_memory + dynamic;
  try {
    require_legal(shape, kernel, gpu);
  } catch (const InputError& error) {
    return entry.fail(error.what());
  }
  if (const auto occupancy = occupancy_of(gpu.spec, shape)) {
    compiled.occupancy = occupancy->share;
    compiled.waves = occupancy->waves;
  }
}

void describe_entries(Build& built, const Assembled& assembled, const DeviceRecord& gpu,
                      const std::string& architecture) {
  const ptx::Module& module = built.program.module;
  std::map<std::string, std::pair<Compiled, ptx::Tally>> known;
  for (auto& heat : built.heats) {
    for (Entry& entry : heat) {
      if (entry.state == Entry::State::failed) continue;
      const ptx::Function& kernel = *module.find(entry.symbol);
      if (!known.contains(entry.symbol)) {
        known[entry.symbol] = {resources_of(module, kernel, assembled.log, assembled.cubin),
                               ptx::static_tally(module, kernel)};
      }
      std::tie(entry.inspection.compiled, entry.tally) = known.at(entry.symbol);
      entry.inspection.compiled.architecture = architecture;
      entry.inspection.declaration = built.sources.line_at(kernel.place);
      if (entry.planned != nullptr) place_on_gpu(entry, kernel, gpu);
    }
  }
}

/// Returns the assembler's reason for each kernel whose copy it refuses.
std::map<std::string, std::string> add_instrumented(Build& built,
                                                    std::map<std::string, int> kernels,
                                                    const Nvcc::Output& probes, const Nvcc& nvcc) {
  const ptx::Module probe_module = ptx::parse_module(probes.product);
  const auto assemble_copy = [&](const std::map<std::string, int>& chosen) {
    if (!probes.succeeded) return probes;
    built.instrumented = ptx::instrument(built.program.module, chosen, probe_module);
    Nvcc::Output copy = nvcc.own_to_cubin("counting", built.instrumented.text, symbols_of(chosen));
    built.instrumented_cubin = copy.product;
    return copy;
  };
  std::map<std::string, std::string> refusals;
  if (kernels.empty() || assemble_copy(kernels).succeeded) return refusals;
  std::erase_if(kernels, [&](const auto& kernel) {
    const Nvcc::Output alone = assemble_copy({kernel});
    const std::string& log = alone.log;
    const std::size_t start = log.rfind('\n', std::min(log.find("error"), log.find("fatal"))) + 1;
    if (!alone.succeeded) refusals[kernel.first] = log.substr(start, log.find('\n', start) - start);
    return !alone.succeeded;
  });
  if (!kernels.empty()) assemble_copy(kernels);
  return refusals;
}

}  // namespace

std::string architecture_for(Capability capability) {
  return fmt::format("sm_{}{}{}", capability.major, capability.minor,
                     capability.major >= 9 ? "a" : "");
}

Request read_request_and_constants(const std::string& path, const KernelFlags& command_line,
                                   const std::function<Capability()>& capability) {
  if (is_ptx_file(path)) return read_request(path, command_line);
  return read_request(path, command_line, [&](const Request& request, const auto& names) {
    return constants_of(path, names, Nvcc(architecture_for(capability()), request.compiler_flags));
  });
}

Build build(const Request& request, const DeviceRecord& gpu, Probes probes) {
  const Nvcc nvcc(architecture_for(*gpu.spec.capability), request.compiler_flags);
  auto probe_ptx = std::async(probes == Probes::with ? std::launch::async : std::launch::deferred,
                              [&] { return nvcc.own_to_ptx("probes", ptx::probe_source()); });
  Build built{.program = compile_program(request, nvcc)};
  built.heats = heats_of(request, built.program);
  const std::map<std::string, int> kernels = kernels_of(built);
  const std::vector<std::string> symbols = symbols_of(kernels);
  built.sources = Sources(built.program, {symbols.begin(), symbols.end()});

  auto assembling = std::async(std::launch::async, assemble, std::cref(built.program),
                               std::cref(symbols), std::cref(nvcc));
  std::map<std::string, std::string> refusals;
  if (probes == Probes::with) refusals = add_instrumented(built, kernels, probe_ptx.get(), nvcc);
  Assembled assembled = assembling.get();
  describe_entries(built, assembled, gpu, nvcc.architecture());
  built.cubin = std::move(assembled.cubin);
  for (auto& heat : built.heats) {
    for (Entry& entry : heat) {
      if (entry.state == Entry::State::failed || !refusals.contains(entry.symbol)) continue;
      entry.state = Entry::State::uncountable;
      entry.trouble = fmt::format("it does not compile ({})", trimmed(refusals.at(entry.symbol)));
    }
  }
  return built;
}

Result Build::row_of(const Entry& entry, const ptx::Tally& tally, Inspection inspection) const {
  inspection.counts = tally.totals;
  for (const auto& [place, counts] : tally.lines) {
    auto line = sources.line_at(place);
    if (!line || counts.empty()) continue;
    line->counts = counts;
    inspection.lines.push_back(std::move(*line));
  }
  std::ranges::stable_sort(inspection.lines, {}, &SourceLine::source);
  for (const auto& [place, instruction] : tally.uncounted) {
    inspection.uncounted.push_back(fmt::format("{} at {}", instruction, sources.text_of(place)));
  }
  Result row = entry.row;
  row.origin = Origin::compiled;
  if (inspection.was_compared == true) row.verified = !inspection.difference;
  row.inspection = std::make_shared<const Inspection>(std::move(inspection));
  return row;
}

}  // namespace headroom::inspect
