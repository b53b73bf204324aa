#include "inspect/ptx/accesses.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "model/text.hpp"

namespace headroom::inspect::ptx {
namespace {

constexpr int widest_access = 16;

Space space_of(const Instruction& instruction) {
  if (instruction.has("global")) return Space::global;
  if (instruction.has("shared")) return Space::shared;
  if (instruction.has("local")) return Space::local;
  return instruction.has("const") ? Space::constant : Space::generic;
}

int element_bits(const Instruction& instruction) {
  int bits = 0;
  for (const std::string_view part : instruction.opcode) bits = std::max(bits, bits_of(part));
  return bits;
}

int lane_bytes(const Instruction& instruction) {
  const int elements = instruction.has("v8")   ? 8
                       : instruction.has("v4") ? 4
                       : instruction.has("v2") ? 2
                                               : 1;
  return elements * element_bits(instruction) / 8;
}

/// `address` is "[base]" or "[base+offset]".
std::optional<Access> at(std::string_view address, Access access) {
  if (address.size() < 3 || !address.starts_with('[') || access.bytes < 1 || access.bytes > 32) {
    return std::nullopt;
  }
  address = address.substr(1, address.size() - 2);
  const std::size_t sign = std::min(address.find_first_of("+-", 1), address.size());
  access.base = trimmed(address.substr(0, sign));
  if (sign == address.size()) return access;
  const auto offset = integer_in(trimmed(address.substr(address[sign] == '+' ? sign + 1 : sign)));
  if (!offset) return std::nullopt;
  access.offset = *offset;
  return access;
}

std::optional<Access> atomic_access(const Instruction& instruction, Access access) {
  const std::size_t address = instruction.name() == "atom" ? 1 : 0;
  const bool is_integer = std::ranges::none_of(instruction.opcode, [](std::string_view part) {
    return bits_of(part) > 0 && contains(part, "f");
  });
  access.direction = Direction::atomic;
  // Shared memory counts the lanes of an increment. For one global address, the assembler has the
  // warp reduce its integers first.
  const bool swaps = instruction.has("cas") || instruction.has("exch");
  access.merges = is_integer && !swaps &&
                  (access.space != Space::shared ||
                   (instruction.has("add") && instruction.operand(address + 1) == "1"));
  // Shared memory itself computes only on 32-bit integers.
  access.loops_if_shared = !swaps && !instruction.has("async") && (!is_integer || access.bytes > 4);
  return at(instruction.operand(address), access);
}

std::optional<Access> tile_access(const Instruction& instruction, Access access) {
  const auto shape = shape_of(instruction);
  const int bits = element_bits(instruction);
  if (!shape || bits < 8) return std::nullopt;
  const auto [m, n, k] = *shape;
  int lines = instruction.has("b") ? k : m;
  int length = instruction.has("a") ? k : n;
  if (instruction.has("col")) std::swap(lines, length);
  const bool stores = instruction.has("store");
  access.direction = stores ? Direction::store : Direction::load;
  access.tile = {lines,    length * bits / 8,
                 bits / 8, instruction.has("a") || instruction.has("b"),
                 1,        instruction.operand(2)};
  access.bytes = std::min(widest_access, access.tile->line_bytes);
  return at(instruction.operand(stores ? 0 : 1), access);
}

/// Joins the members of `group`, which differ only in their offsets.
void widen(std::map<std::int64_t, std::optional<Access>*> group, const Alignments& alignments) {
  const Access like = **group.begin()->second;
  for (int wide = widest_access; wide > like.bytes; wide /= 2) {
    for (auto first = group.begin(); first != group.end();) {
      const std::int64_t offset = first->first;
      const auto last = group.lower_bound(offset + wide);
      if (std::distance(first, last) * like.bytes != wide ||
          !alignments.is_aligned(like.base, offset, wide)) {
        ++first;
        continue;
      }
      std::optional<Access>* earliest = first->second;
      for (auto member = first; member != last; ++member) {
        earliest = std::min(earliest, member->second);
        member->second->reset();
      }
      *earliest = like;
      (*earliest)->offset = offset;
      (*earliest)->bytes = wide;
      (*earliest)->is_joined = true;
      first = group.erase(first, last);
    }
  }
}

}  // namespace

std::optional<Access> access_of(const Instruction& instruction) {
  if (instruction.has("param") || instruction.has("bulk")) return std::nullopt;
  const std::string_view name = instruction.name();
  Access access{.space = space_of(instruction), .bytes = lane_bytes(instruction)};
  if (name == "ld" || name == "ldu" || name == "st") {
    const bool stores = name == "st";
    access.direction = stores ? Direction::store : Direction::load;
    access.merges = !stores;
    access.may_widen = access.space == Space::shared && instruction.guard.empty() &&
                       !instruction.has("volatile") && !instruction.has("async") &&
                       access.bytes >= 4;
    return at(instruction.operand(stores ? 0 : 1), access);
  }
  if (name == "atom" || name == "red") return atomic_access(instruction, access);
  if (name == "ldmatrix" || name == "stmatrix") {
    const bool stores = name == "stmatrix";
    access.direction = stores ? Direction::store : Direction::load;
    access.bytes = widest_access;
    access.lanes = instruction.has("x1") ? 8 : instruction.has("x2") ? 16 : 32;
    return at(instruction.operand(stores ? 0 : 1), access);
  }
  if (name == "cp" && instruction.has("global")) {
    access.bytes = static_cast<int>(integer_in(instruction.operand(2)).value_or(0));
    access.bytes_used = instruction.operand(3);
    return at(instruction.operand(1), access);
  }
  if (name == "wmma" && !instruction.has("mma")) return tile_access(instruction, access);
  return std::nullopt;
}

bool loops_in(Space space, const Access& access) {
  return access.direction == Direction::atomic &&
         (access.bytes < 4 || (space == Space::shared && access.loops_if_shared));
}

Access as_made_in(Space space, Access access) {
  if (!access.tile || (space == Space::shared && access.tile->is_operand)) return access;
  // Four lanes share a line, each with a register of operands or a pair of sums.
  WarpTile& tile = *access.tile;
  const int bytes = tile.is_operand ? std::max(4, tile.element_bytes) : 2 * tile.element_bytes;
  if (tile.line_bytes % (4 * bytes) != 0 || tile.lines % 8 != 0) return access;
  tile.lanes_on_a_line = 4;
  access.bytes = bytes;
  return access;
}

std::vector<std::optional<Access>> accesses_in(std::span<const Instruction> basic_block,
                                               const Alignments& alignments) {
  std::vector<std::optional<Access>> accesses(basic_block.size());
  std::map<std::string_view, std::size_t> set_at;
  // Accesses may be joined while their base keeps its value, and nothing goes the other way.
  std::map<std::tuple<std::string_view, std::size_t, std::size_t, int>,
           std::map<std::int64_t, std::optional<Access>*>>
      groups;
  std::size_t turns = 0;
  Direction direction = Direction::load;
  for (std::size_t i = 0; i < basic_block.size(); ++i) {
    const auto& access = accesses[i] = access_of(basic_block[i]);
    if (access && (access->space == Space::shared || access->space == Space::generic)) {
      if (std::exchange(direction, access->direction) != access->direction) ++turns;
      if (access->may_widen) {
        groups[{access->base, set_at[access->base], turns, access->bytes}].emplace(access->offset,
                                                                                   &accesses[i]);
      }
    }
    for (const std::string_view result : basic_block[i].results()) set_at[result] = i + 1;
  }
  for (auto& [key, group] : groups) widen(std::move(group), alignments);
  return accesses;
}

std::optional<std::array<int, 3>> shape_of(const Instruction& instruction) {
  constexpr int largest = 256;
  for (const std::string_view part : instruction.opcode) {
    const std::size_t n = part.find('n');
    const std::size_t k = part.find('k');
    if (!part.starts_with('m') || n > k || k == std::string_view::npos) continue;
    const auto size = [&](std::size_t letter, std::size_t end) {
      const auto value = integer_in(part.substr(letter + 1, end - letter - 1)).value_or(0);
      return value > largest ? 0 : static_cast<int>(value);
    };
    const std::array shape{size(0, n), size(n, k), size(k, part.size())};
    if (std::ranges::min(shape) > 0) return shape;
  }
  return std::nullopt;
}

}  // namespace headroom::inspect::ptx
