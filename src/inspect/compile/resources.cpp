#include "inspect/compile/resources.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "inspect/compile/signature.hpp"
#include "inspect/ptx/accesses.hpp"
#include "inspect/ptx/effort.hpp"
#include "model/text.hpp"

namespace headroom::inspect {
namespace {

/// The part of the log from one kernel's name to the next's. It covers the functions that it calls.
std::string_view log_of(std::string_view log, std::string_view symbol) {
  constexpr std::string_view start = "Compiling entry function '";
  const std::size_t first = log.find(std::string(start).append(symbol) + '\'');
  if (first == std::string_view::npos) return {};
  return log.substr(first, log.find(start, first + 1) - first);
}

/// The sum of the numbers that stand before `words`.
Bytes total_before(std::string_view log, std::string_view words) {
  Bytes total;
  for (std::size_t at = 0; (at = log.find(words, at)) != std::string_view::npos; ++at) {
    const std::size_t first = log.rfind(' ', at - 1) + 1;
    total += Bytes{static_cast<double>(ptx::integer_in(log.substr(first, at - first)).value_or(0))};
  }
  return total;
}

template <class Record>
Record record_at(std::string_view file, std::size_t offset) {
  Record record{};
  if (offset <= file.size() && sizeof record <= file.size() - offset) {
    std::memcpy(&record, file.data() + offset, sizeof record);
  }
  return record;
}

Bytes section_size(std::string_view elf, const std::string& name) {
  const auto header = record_at<Elf64_Ehdr>(elf, 0);
  const auto section = [&](std::size_t i) {
    return record_at<Elf64_Shdr>(elf, header.e_shoff + i * header.e_shentsize);
  };
  const std::size_t names = section(header.e_shstrndx).sh_offset;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    if (elf.substr(std::min(names + section(i).sh_name, elf.size())).starts_with(name + '\0')) {
      return Bytes{static_cast<double>(section(i).sh_size)};
    }
  }
  return {};
}

}  // namespace

Compiled resources_of(const ptx::Module& module, const ptx::Function& kernel, std::string_view log,
                      std::string_view cubin) {
  log = log_of(log, kernel.name);
  Compiled compiled{.registers = static_cast<int>(total_before(log, " registers").value),
                    .shared_memory = total_before(log, " bytes smem"),
                    .local_memory = std::max(total_before(log, " bytes stack frame"),
                                             total_before(log, " bytes cumulative stack size")),
                    .spill_stores = total_before(log, " bytes spill stores"),
                    .spill_loads = total_before(log, " bytes spill loads"),
                    .code = section_size(cubin, ".text." + std::string(kernel.name))};
  for (const Parameter& parameter : signature_of(kernel).parameters) {
    // A `double` passed by value to a kernel of floats is as likely a slip as a literal is.
    compiled.takes_doubles |=
        parameter.kind == Parameter::Kind::pointer && parameter.number == Number::f64;
  }
  for (const ptx::Function* function : module.reached_from(kernel)) {
    // The maths library reads tables of doubles, and printf passes them through local memory.
    std::set<ptx::Place> with_tables;
    for (const ptx::Instruction& instruction : function->instructions) {
      if (instruction.operand(1).starts_with("__cudart")) with_tables.insert(instruction.place);
    }
    for (const ptx::Instruction& instruction : function->instructions) {
      const auto access = ptx::access_of(instruction);
      const bool reads_table = instruction.has("nc") &&
                               (with_tables.contains(instruction.place) || !function->is_kernel);
      compiled.takes_doubles |=
          access && instruction.has("f64") && !reads_table && access->space != ptx::Space::local;
      if (const auto unit = ptx::tensor_unit_of(instruction)) compiled.tensor_unit = unit;
    }
  }
  return compiled;
}

}  // namespace headroom::inspect
