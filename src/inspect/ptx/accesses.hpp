#pragma once

#include <array>
#include <optional>
#include <span>

#include "inspect/ptx/alignments.hpp"

namespace headroom::inspect::ptx {

enum class Space { global, shared, local, constant, generic };
enum class Direction { load, store, atomic };

/// A tile that a whole warp moves, as `wmma` does: `lines` runs of `line_bytes` each.
struct WarpTile {
  int lines = 0;
  int line_bytes = 0;
  int element_bytes = 0;
  bool is_operand = false;  ///< Of a product; else it holds the sums.
  int lanes_on_a_line = 1;
  std::string_view stride{};  ///< In elements; empty if the lines lie side by side.
};

struct Access {
  Space space = Space::generic;
  Direction direction = Direction::load;
  std::string_view base{};  ///< A register, a symbol or a number.
  std::int64_t offset = 0;
  int bytes = 0;                  ///< For each lane.
  std::string_view bytes_used{};  ///< Of `cp.async`: a smaller size, or a predicate that skips it.
  int lanes = 32;                 ///< Those that give an address.
  bool merges = false;            ///< See ProbeFlag.
  bool may_widen = false;         ///< The assembler can join it to its neighbours.
  bool is_joined = false;
  bool loops_if_shared = false;  ///< See `loops_in`.
  std::optional<WarpTile> tile{};
};

/// Only loads of operands from shared memory take a tile in pieces of 16 bytes.
Access as_made_in(Space space, Access access);

/// Whether it is an atomic that this memory lacks, which becomes a compare-and-swap loop.
bool loops_in(Space space, const Access& access);

/// Absent for an instruction that touches no memory, or whose addresses cannot be followed.
std::optional<Access> access_of(const Instruction& instruction);

/// The access of each instruction of a basic block, as the assembler will make them:
/// it joins neighbouring words of shared memory into one wider access, which the first stands for.
std::vector<std::optional<Access>> accesses_in(std::span<const Instruction> basic_block,
                                               const Alignments& alignments);

/// The m, n and k of a tensor instruction.
std::optional<std::array<int, 3>> shape_of(const Instruction& instruction);

}  // namespace headroom::inspect::ptx
