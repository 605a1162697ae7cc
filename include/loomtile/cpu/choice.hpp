// How the CPU runs a step.
#pragma once

#include "loomtile/cpu/atoms/all.hpp"
#include "loomtile/cpu/tile/shape.hpp"
#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An epilogue that runs apart costs about five cycles for each vector, so sums of fewer
/// multiply-adds than this have it inline.
inline constexpr index_t short_sum = 256;

/// The loops of a formula's result. Its columns are the vector axis.
struct formula_loops {
  friend constexpr bool operator==(const formula_loops&, const formula_loops&) = default;

  int rows = -1;              ///< the axis that the compiled loop takes beside that, if any
  bool shares_reads = false;  ///< the rows read some of the same elements
  bool pads_in_place =
      false;              ///< tiles read through pads, which is worth it where they do little else
  int row_step = 0;       ///< between the rows of a register tile, if they are not adjacent
  int tile[max_rank]{};   ///< by axis: what a register tile spans
  int block[max_rank]{};  ///< by axis: those that a schedule wants computed together, or zero
};

constexpr int vectors_in_tile(const formula_loops& loops, int rank, int lanes) {
  index_t count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= loops.tile[axis];
  return static_cast<int>(count / max_of(loops.row_step, 1) / lanes);
}

/// What comes to the cache while a tile is summed: the next block's weights, or the next tile's
/// inputs.
enum class prefetched : std::uint8_t { nothing, weights, inputs };

/// For the lean core. `inputs` are those of each output's filter, and zero where there is no core.
struct lean_channels {
  int inputs = 0;
  int outputs = 0;  ///< zero for any other core
  /// They fill half a register at most, so each has two lanes, which sum every second input. The
  /// epilogue then takes two positions at once.
  bool is_doubled = false;
};

/// The members that do not apply to a core keep their defaults.
struct cpu_choice : core_choice {
  int mr = 0;
  int nr = 0;
  int atom = float_atom;
  bool has_short_sums = false;  ///< so its epilogue is inlined
  bool rounds = false;          ///< it rounds both factors to bf16
  bool by_matrices = false;     ///< it uses the atom's `matrix_form`
  bool per_channel = false;     ///< each output channel reads only the same input channel
  bool slides = false;          ///< a tile loads each input once for all its windows
  int pass_depth = 0;           ///< unless it is zero, the kernel is `depthwise_rows` of this depth
  int joined_terms = 0;         ///< see `direct_shape`
  int most_spare = any_spare;   ///< see `direct_shape`
  prefetched prefetches = prefetched::nothing;
  int streams = 1;              ///< of weights, see `outer_product`
  bool in_parts = false;        ///< its sums are too long for one float
  bool joins_items = false;     ///< its images may be small, so tiles run on from one to the next
  bool has_pieces = false;      ///< its rows may be narrow, so lanes may hold items or runs of rows
  bool changes_layout = false;  ///< it is worth the code that transposes in whole registers
  bool by_subimages = false;    ///< Winograd takes those of groups and dilations in turn
  bool falls_back = false;      ///< from Winograd to the direct core, on small images
  int input_lanes = 0;          ///< of the vectors in which Winograd transforms its inputs
  int patch = 0;                ///< the side of Winograd's patch; see `winograd_patch`
  map_kind map = map_kind::none;  ///< of a core that only moves or interpolates elements
  bool is_separated = false;      ///< a pool on the window core takes a pass for each axis
  bool skips_zeros = false;       ///< a filter on the window core leaves out weights of zero
  unsigned reduced = 0;           ///< a bit for each axis that a reduction reduces

  image_border border{};  ///< see `step_problem::border`
  formula_loops loops{};
  lean_channels lean{};

  constexpr tile_shape tile() const { return {static_cast<dim>(vector_axis), lanes, mr, nr}; }

  constexpr bool is_lean() const { return lean.outputs > 0; }
  constexpr bool is_winograd_1d() const { return core == core_kind::winograd && patch == 0; }

  constexpr bool same_loops(const cpu_choice& other) const {
    return core_choice::same_loops(other) && mr == other.mr && nr == other.nr &&
           patch == other.patch && pass_depth == other.pass_depth && loops == other.loops;
  }
};

constexpr bool rounds_factors(const step_problem& problem) {
  return problem.demanded.is(setting::precision, arithmetic::bf16);
}

using cpu_candidate = candidate_for<cpu_choice>;
using cpu_candidate_list = candidate_list<cpu_choice>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
