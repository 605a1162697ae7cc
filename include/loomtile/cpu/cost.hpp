// What the cores' estimates share. The unit is a cycle of a processor core that starts two
// multiply-adds and two vector loads in each, and finishes a multiply-add in four.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/processor.hpp"
#include "loomtile/plan/estimates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Stands in for `dyn` extents in estimates. An image of one row is a signal, and likely long.
constexpr image_extents typical(image_extents shape) {
  return with_guesses(shape, {1, 64, 56, shape.h == 1 ? 384 : 56});
}

constexpr double real(index_t value) { return static_cast<double>(value); }
constexpr double size_of(const image_extents& shape) {
  return real(shape.n * shape.c) * real(shape.h * shape.w);
}

/// How a micro-kernel's inner loop uses the processor.
struct loop_kind {
  bool per_channel = false;
  int sliding_width = 0;  ///< of the window, if the loop slides over it
  int instructions = 1;   ///< for each multiply-add
  int spare_registers = 1;
  int units = 2;  ///< that can run those instructions. Integer additions have one more.
};

/// That of a product with this atom.
constexpr loop_kind loop_with(int atom, const processor& cpu) {
  const int instructions = atom != float_atom ? info_of_atom(atom).instructions
                           : cpu.has_fma      ? 1
                                              : 2;
  return {.instructions = instructions,
          .spare_registers = instructions,
          .units = atom != float_atom && instructions > 1 && cpu.lanes < 16 ? 3 : 2};
}

/// The inner loop's cycles for one term of every sum in a tile.
constexpr double cycles_per_term(const processor& cpu, const tile_shape& tile,
                                 const loop_kind& loop) {
  const int size = tile.mr * tile.nr;
  const double arithmetic = size * loop.instructions;
  const bool slides = loop.sliding_width > 0;
  // The wider a vector along a row, the more often it straddles two cache lines.
  const double input_loads =
      (slides             ? tile.nr * (tile.mr + loop.sliding_width - 1.0) / loop.sliding_width
       : loop.per_channel ? size
                          : tile.mr) *
      (tile.axis == dim::c ? 1
       : tile.lanes >= 16  ? 2
                           : 1.5);
  const int held = slides                                  ? loop.sliding_width
                   : loop.per_channel || tile.nr < tile.mr ? tile.nr
                                                           : tile.mr;
  const int excess = size + held + loop.spare_registers - cpu.registers;
  const double spills = excess > 0 ? 2 * excess : 0;
  const double loads = input_loads + tile.nr + spills;
  const double issue = (arithmetic + loads + (slides ? 1 : 3)) / 4.5;
  // Loads are never quite hidden, and least of all beside 512-bit multiply-adds.
  const double exposed = (cpu.lanes >= 16 ? 0.2 : 0.08) * loads;
  const double ports = larger_of(arithmetic / loop.units, loads / 2);
  const double busiest = ports > issue ? ports : issue;
  return (busiest > 4.4 ? busiest : 4.4) + exposed + spills;
}

/// For each term, where a block's weights overflow the first-level cache. They then come from the
/// second for every tile, and so do the inputs, but for those that a window has just used. Beside
/// 512-bit vectors, inputs are late even where the cache holds a block, though only one.
constexpr double cycles_past_first_level(const processor& cpu, index_t block_bytes,
                                         int block_channels, double fresh_inputs) {
  constexpr index_t for_inputs_and_outputs = 10 * index_t{1024};
  if (block_bytes > cpu.l1_bytes - for_inputs_and_outputs)
    return block_channels / 64.0 + fresh_inputs / 8;
  return cpu.lanes >= 16 && block_bytes > cpu.l1_bytes / 4 ? fresh_inputs / 8 : 0;
}

/// For each term, where a block's weights, the next block's and the inputs crowd the second level.
constexpr double cycles_past_second_level(const processor& cpu, index_t block_bytes,
                                          int block_channels) {
  const double share = real(block_bytes) / real(cpu.l2_bytes);
  return share < 0.5 ? 0 : block_channels / 16.0 * (share < 1 ? share : 1);
}

/// Reading `bytes` once, from wherever they fit.
constexpr double streaming_cycles(const processor& cpu, index_t bytes) {
  if (bytes <= cpu.l2_bytes / 2) return 0;
  return real(bytes) / real(min_of(cpu.l3_bytes_per_cycle, bytes <= cpu.l3_bytes * 3 / 4 ? 16 : 4));
}

/// Arithmetic and streaming overlap, though not perfectly.
constexpr double overlapped(double arithmetic, double streaming) {
  return larger_of(arithmetic, streaming) +
         0.25 * (arithmetic < streaming ? arithmetic : streaming);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
