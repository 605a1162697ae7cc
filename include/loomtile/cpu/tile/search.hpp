// What the cores' searches for a register tile share.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/cost.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One side of a register tile: what a directive leaves of the sizes from 1 to `most`.
struct tile_side {
  /// The directive counts `unit` for each position or vector.
  constexpr tile_side(const settings& demanded, setting which, index_t unit, index_t most)
      : last(static_cast<int>(most)) {
    if (!demanded.has(which)) return;
    const bool is_possible =
        demanded[which] % unit == 0 && demanded[which] / unit <= max_tile_vectors;
    last = is_possible ? first = static_cast<int>(demanded[which] / unit) : 0;
  }

  int first = 1;
  int last;
};

/// Each position takes a general-purpose register for its address.
inline constexpr int max_mr = 8;

/// The tallest tile of a width that leaves registers for its shorter side and one more operand.
constexpr int usual_mr(const processor& cpu, int nr) {
  const int holding_weights = (cpu.registers - nr - 1) / nr;
  const int holding_inputs = (cpu.registers - 1) / (nr + 1);
  return static_cast<int>(min_of(max_of(holding_weights, holding_inputs), max_mr));
}

/// The usual tile is the one that most layers choose, so its micro-kernel is likely to be compiled
/// anyway. Any other must be faster by this factor.
inline constexpr double margin_for_other_tiles = 1.02;

struct costed_tile {
  int mr = 0;
  int nr = 0;
  double cost = 0;
};

/// The cheapest tile among those that fit the registers, or else the smallest that is allowed. Its
/// `mr` is 0 if none is. A micro-kernel with a pool is not shared, so no tile of it is preferred.
/// For each width, `costs_for(nr)` gives the function from `mr` to cycles.
constexpr costed_tile cheapest_tile(const processor& cpu, tile_side mr, tile_side nr,
                                    bool is_shared, auto costs_for) {
  costed_tile best;
  for (int n = nr.first; n <= nr.last; ++n) {
    const int fitting = cpu.registers / n;
    const bool is_smallest =
        n == nr.first && fitting < mr.first && mr.first * n <= max_tile_vectors;
    const int tallest = is_smallest         ? (mr.last < mr.first ? 0 : mr.first)
                        : fitting < mr.last ? fitting
                                            : mr.last;
    if (tallest < mr.first) break;
    const auto cost_of = costs_for(n);
    const int usual = usual_mr(cpu, n);
    for (int m = tallest; m >= mr.first; --m) {
      const double cost = cost_of(m) * (m == usual || !is_shared ? 1 : margin_for_other_tiles);
      if (best.mr == 0 || cost < best.cost) best = {m, n, cost};
    }
  }
  return best;
}

/// Keeps the cheapest of the choices that it is shown, as a candidate.
class cheapest {
 public:
  explicit constexpr cheapest(const step_problem& problem) : problem_(problem) {}

  constexpr bool found() const { return best_.choice.lanes > 0; }
  constexpr const cpu_candidate& candidate() const { return best_; }

  /// Returns the choice, for the core to fill in the rest, or null if an earlier one is cheaper.
  constexpr cpu_choice* take(core_kind core, dim axis, int lanes, const costed_tile& tile) {
    if (tile.mr == 0 || (found() && tile.cost >= best_.cost)) return nullptr;
    const settings& demanded = problem_.demanded;
    // Bytes are transposed in about a third of the time of floats.
    const double width = is_byte(problem_.input_type) ? 0.3 : 1;
    best_ = {{{.core = core,
               .vector_axis = static_cast<int>(axis),
               .lanes = lanes,
               .channel_granule = tile.nr * (axis == dim::c ? lanes : 1),
               .band_rows = demanded.has(setting::tile_h) ? demanded[setting::tile_h] : 0,
               .parallel = parallel_axes(demanded)},
              tile.mr,
              tile.nr},
             tile.cost,
             image_axes_for(problem_.form, problem_.rank)[axis],
             (axis == dim::c ? 0.7 : 1.5) * width * size_of(typical(problem_.input)),
             2 * width * size_of(typical(problem_.output))};
    best_.choice.rounds = rounds_factors(problem_);
    return &best_.choice;
  }

 private:
  const step_problem& problem_;
  cpu_candidate best_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
