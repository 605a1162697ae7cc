// Picks a formula's vector axis and register tile, and describes its loops.
#pragma once

#include <string>
#include <utility>

#include "loomtile/cpu/cost.hpp"
#include "loomtile/cpu/formula/reads.hpp"
#include "loomtile/cpu/map/candidates.hpp"
#include "loomtile/formula/text.hpp"
#include "loomtile/plan/variations.hpp"
#include "loomtile/reference/generic_candidates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Estimates for a formula whose vectors run along one axis of its result.
class formula_search {
 public:
  constexpr formula_search(const step_problem& problem, const processor& cpu, int columns)
      : formula_(*problem.formula),
        asked_(problem.demanded),
        cpu_(cpu),
        columns_(columns),
        packing_(4 / lane_size_of(formula_)),
        lanes_(cpu.lanes * packing_) {
    const int fewest = 4 * packing_;
    const index_t tile = round_up(asked_for(columns), fewest);
    while (lanes_ > fewest && (lanes_ > guess(columns) || tile % lanes_ != 0)) lanes_ /= 2;
  }

  /// For the whole result.
  constexpr double cycles() const {
    const index_t length = guess(columns_);
    const double results = count_of(variables_below(formula_.rank));
    double each = 0;
    double staged = 0;
    for (int node = 0; node < formula_.size; ++node) {
      if (formula_[node].is_index()) continue;
      each += turns_of(node) * cycles_of(node);
      const read_in_lanes read(formula_, node, columns_, lanes_);
      if (formula_[node].kind == node_kind::read && read.axis >= 0 &&
          read.axis != formula_[node].arity - 1)
        staged += elements_read(node);
    }
    if (count_of(variables_below(formula_.rank) & ~variables_below(columns_ + 1)) > 1)
      staged += 2 * results;
    return results / real(length) * (real(ceil_div(length, lanes_)) * (1 + each) + row_cycles) +
           staged * transposing_cycles;
  }

  constexpr cpu_choice choice() const {
    cpu_choice chosen;
    chosen.vector_axis = columns_;
    chosen.lanes = lanes_ / packing_;
    formula_loops& loops = chosen.loops;
    const int most = most_vectors();
    int left = most;
    for (int axis = 0; axis < formula_.rank; ++axis) {
      loops.block[axis] = static_cast<int>(min_of(asked_for(axis), 1 << 20));
      loops.tile[axis] = asked_for(axis) > 0 ? part_that_fits(axis, left)
                         : axis == columns_  ? 0
                                             : unrolled(axis, loops);
      left = static_cast<int>(max_of(left / max_of(loops.tile[axis], 1), 1));
    }
    const int rows = pick_rows(loops);
    loops.rows = rows;
    loops.shares_reads = rows >= 0 && shared_by(rows) > 0;
    const bool tiles_rows =
        rows >= 0 && asked_for(rows) == 0 && loops.tile[rows] == 1 && has_loops();
    if (tiles_rows && loops.tile[columns_] == 0) skew(loops, rows, left);
    if (loops.tile[columns_] == 0) {
      const bool is_known = formula_.variables[columns_].extent != dyn;
      const int wanted = tiles_rows && loops.shares_reads && guess(rows) >= 4
                             ? (left >= 12 && is_known ? 3 : 2)
                         : !is_known                  ? 2
                         : has_loops() && !tiles_rows ? 8
                                                      : 4;
      loops.tile[columns_] = with_little_overlap(min_of(wanted, left), guess(columns_), lanes_);
      left /= loops.tile[columns_];
    }
    if (tiles_rows && loops.row_step == 0) {
      const int wanted =
          loops.shares_reads ? left : (turns_of_loops() > 16 ? 8 : 4) / loops.tile[columns_];
      loops.tile[rows] = with_little_overlap(min_of(wanted, left), guess(rows), 1);
    }
    loops.tile[columns_] *= lanes_;
    loops.pads_in_place =
        loops.row_step == 0 && pads_in_place() &&
        2 * margin_of(formula_, columns_) + granule_of_lanes(formula_, columns_, lanes_) <=
            loops.tile[columns_];
    for (int axis = 0; axis < formula_.rank; ++axis) {
      if (loops.block[axis] <= loops.tile[axis]) loops.block[axis] = 0;
    }
    for (int axis = 0; axis < formula_.rank; ++axis) {
      if (axis != columns_ && loops.tile[axis] > 1 &&
          (guess(axis) <= short_axis || axis < formula_.rank - 2))
        chosen.whole_axes |= 1U << axis;
    }
    return chosen;
  }

 private:
  static constexpr index_t short_axis = 4;
  static constexpr double row_cycles = 6;

  constexpr index_t asked_for(int axis) const {
    const auto which = static_cast<setting>(static_cast<int>(setting::tile_n) + axis);
    return asked_.has(which) ? asked_[which] : 0;
  }

  /// A variable's extent, or what it is likely to be. The first of many axes is likely a batch.
  constexpr index_t guess(int variable) const {
    const index_t extent = formula_.variables[variable].extent;
    return extent != dyn                        ? max_of(extent, 1)
           : variable == 0 && formula_.rank > 3 ? 1
           : variable < formula_.rank           ? 256
                                                : 32;
  }
  constexpr double count_of(variable_set set) const {
    double count = 1;
    for (; set != 0; set &= set - 1) count *= real(guess(std::countr_zero(set)));
    return count;
  }
  /// How often a node is computed for one result.
  constexpr double turns_of(int node) const {
    return count_of(formula_.variables_around(node) & ~variables_below(formula_.rank));
  }
  constexpr double turns_of_loops() const {
    return count_of(variables_below(formula_.variable_count) & ~variables_below(formula_.rank));
  }
  constexpr bool has_loops() const { return formula_[formula_.root()].height > 0; }

  constexpr double cycles_of(int node) const {
    const formula_node& own = formula_[node];
    if (own.kind == node_kind::apply) return is_costly(*own.op) ? 6 : 0.4;
    if (own.kind != node_kind::read) return own.kind == node_kind::literal ? 0 : 0.5;
    const read_in_lanes read(formula_, node, columns_, lanes_);
    if (read.kind == read_kind::uniform) return 0.5;
    if (guess(columns_) < lanes_) return 4.0 * lanes_;
    if (read.kind == read_kind::gathered) return packing_ == 4 ? 16 : 1.5 * lanes_;
    const lane_pattern pattern =
        index_in_lanes(formula_, own.arguments[read.axis], columns_, lanes_).pattern;
    return pattern.is_adjacent() ? 0.5 : pattern.is_compact() ? 2 : lanes_;
  }

  constexpr double elements_read(int read) const {
    variable_ranges box;
    for (int variable = 0; variable < formula_.variable_count; ++variable)
      box[variable].high = guess(variable) - 1;
    double count = 1;
    for (const int index : formula_[read])
      count *= formula_[index].is_index() ? real(hull_of(formula_, index, box).size()) : 256;
    return count;
  }

  /// The vectors of a register tile. An innermost reduction holds one or two registers for each.
  /// Long computations keep the processor busy with few, and would take long to compile with many.
  constexpr int most_vectors() const {
    // Each vector of a stencil inlines its function, which is short only if the window is small.
    if (formula_.is_stencil())
      return count_of(formula_.variables_of_loop(formula_.rank)) <= 9 ? 4 : 1;
    int held = 0;
    double cycles = 0;
    for (int node = 0; node < formula_.size; ++node) {
      const formula_node& own = formula_[node];
      if (own.kind == node_kind::reduce && own.height == 1) held += own.finds_index() ? 2 : 1;
      if (!own.is_index()) cycles += cycles_of(node);
    }
    const index_t for_code = max_of(static_cast<index_t>(112 / (cycles + 1)), cycles < 48 ? 2 : 1);
    const index_t for_registers =
        !has_loops() ? 8 : min_of((cpu_.registers - 4) / max_of(held, 1), 24);
    return static_cast<int>(max_of(min_of(for_code, for_registers), 1));
  }

  /// Up to `most` units, of which the last tile along an axis computes few for a second time.
  static constexpr int with_little_overlap(index_t most, index_t extent, index_t unit) {
    const index_t units = ceil_div(extent, unit);
    index_t count = max_of(min_of(most, extent / unit), 1);
    while (count > 2 && 8 * round_up(units, count) > 9 * units) --count;
    return static_cast<int>(count);
  }

  /// The largest divisor of a schedule's tile that fits, in vectors along the columns.
  constexpr int part_that_fits(int axis, int left) const {
    const index_t unit = axis == columns_ ? lanes_ : 1;
    const index_t whole = ceil_div(asked_for(axis), unit);
    const index_t extent = formula_.variables[axis].extent;
    index_t part = min_of(min_of(whole, left), extent == dyn ? whole : extent / unit);
    while (part > 1 && whole % part != 0) --part;
    return static_cast<int>(max_of(part, 1));
  }

  /// A tile spans a short axis, or a short period, if choices depend on it or its reads are shared.
  /// With no reductions, it takes two of a longer axis that several reads do without.
  constexpr int unrolled(int axis, const formula_loops& so_far) const {
    bool is_compared = false;
    for (const formula_node& node : formula_)
      is_compared =
          is_compared || (node.kind == node_kind::coordinate && has_bit(node.variables, axis));
    const index_t extent = formula_.variables[axis].extent;
    const index_t period = period_of(formula_, axis);
    const bool spans =
        extent > 0 && extent <= short_axis && (is_compared || period > 1 || shared_by(axis) > 0);
    const bool pairs_up = !has_loops() && extent > 1 && shared_by(axis) >= 2;
    const index_t wanted = spans                                                     ? extent
                           : period > 1 && period <= min_of(short_axis, guess(axis)) ? period
                           : pairs_up                                                ? 2
                                                                                     : 1;
    index_t all = wanted;
    for (int before = 0; before < axis; ++before) all *= max_of(so_far.tile[before], 1);
    return all <= 2 * short_axis ? static_cast<int>(wanted) : 1;
  }

  /// The loads of vectors that results along an axis have in common, if others there differ.
  constexpr double shared_by(int axis) const {
    double shared = 0;
    for (int node = 0; node < formula_.size; ++node) {
      const formula_node& own = formula_[node];
      if (own.kind == node_kind::read && has_bit(own.variables, columns_) &&
          !has_bit(own.variables, axis))
        shared += turns_of(node);
    }
    return shared;
  }

  /// Where a read slides along the rows as it does along the columns, as in a correlation, rows
  /// that are a vector apart share those loads too. That is worth computing some rows twice.
  constexpr void skew(formula_loops& loops, int rows, int left) const {
    bool slides = false;
    for_each_whole_index(formula_, [&](int index) {
      const repetition along_rows = repetition_of(formula_, index, rows);
      slides = slides || (repetition_of(formula_, index, columns_) == repetition{1, 1} &&
                          along_rows.period == 1 && along_rows.advance * along_rows.advance == 1);
    });
    const index_t extent = formula_.variables[rows].extent;
    if (!slides || !loops.shares_reads || guess(columns_) < 2 * index_t{lanes_}) return;
    double least = 1.7 * real(extent);
    for (int height = 2; 2 * height <= left && index_t{height} * lanes_ <= extent; ++height) {
      const double cost = real(round_up(extent, index_t{height} * lanes_)) * (1 + 1.0 / height);
      if (cost >= least) continue;
      least = cost;
      loops.row_step = lanes_;
      loops.tile[rows] = height * lanes_;
      loops.tile[columns_] =
          static_cast<int>(min_of(min_of(left / height, 4), guess(columns_) / lanes_));
    }
  }

  /// A padded copy of each block costs about a cycle for each vector, and cannot overlap the rest.
  constexpr bool pads_in_place() const {
    double cycles = 0;
    bool has_pads = false;
    for (int node = 0; node < formula_.size; ++node) {
      const formula_node& own = formula_[node];
      if (!own.is_index()) cycles += turns_of(node) * cycles_of(node);
      if (own.kind != node_kind::read || !formula_.operands[own.number].border.is_given) continue;
      has_pads = true;
      const operand_border& border = formula_.operands[own.number].border;
      const read_in_lanes read(formula_, node, columns_, lanes_);
      for (const int index : own) {
        if (read.kind == read_kind::gathered || !formula_[index].is_index()) return false;
      }
      if (read.kind == read_kind::uniform) continue;
      if (repetition_of(formula_, own.arguments[read.axis], columns_) != repetition{1, 1} ||
          max_of(border.before[read.axis], border.after[read.axis]) >= lanes_ ||
          (border.kind == border_kind::wrap && border.added(read.axis) > 0))
        return false;
    }
    return has_pads && cycles < 48;
  }

  /// In reductions it is the axis that shares most, and otherwise the last.
  constexpr int pick_rows(const formula_loops& loops) const {
    int rows = -1;
    double most = 0;
    for (int axis = 0; axis < formula_.rank; ++axis) {
      if (axis == columns_ || guess(axis) <= loops.tile[axis]) continue;
      const double shared = has_loops() ? shared_by(axis) : 0;
      if (shared >= most) rows = axis, most = shared;
    }
    return rows;
  }

  const formula_view& formula_;
  const settings& asked_;
  const processor& cpu_;
  int columns_;
  int packing_;  ///< lanes in the room of a float
  int lanes_;
};

constexpr cpu_candidate_list formula_candidates(const step_problem& problem, const processor& cpu) {
  const settings& asked = problem.demanded;
  if (problem.rank == 0 || asked.has(setting::algorithm))
    return generic_candidates<cpu_choice>(problem, "a formula of this kind");
  step_problem without_loops = problem;
  for (int axis = 0; axis < problem.rank; ++axis)
    without_loops.demanded.clear(static_cast<setting>(static_cast<int>(setting::tile_n) + axis));
  if (!asked.has(setting::vector_axis) || asked[setting::vector_axis] < problem.rank)
    without_loops.demanded.clear(setting::vector_axis);
  cpu_candidate_list candidates =
      generic_candidates<cpu_choice>(without_loops, "along that axis, the formula");
  if (candidates.count == 0) return candidates;

  int best = -1;
  double least = 0;
  for (int axis = problem.rank - 1; axis >= 0; --axis) {
    if (!asked.allows(setting::vector_axis, axis)) continue;
    const double cycles = formula_search(problem, cpu, axis).cycles();
    if (best < 0 || cycles < least) best = axis, least = cycles;
  }
  cpu_choice choice = formula_search(problem, cpu, best).choice();
  choice.parallel = parallel_axes(asked);
  const double penalty = transposing_cycles * size_of(typical(problem.output));
  candidates.list[0] = {choice, least, problem.rank - 1, penalty, penalty};
  return candidates;
}

/// `cpu_choice::lanes` is for floats. A register holds more of narrow integers.
constexpr int lanes_in(const step_problem& problem, const cpu_choice& choice) {
  return choice.lanes * 4 / lane_size_of(*problem.formula);
}

/// Other shapes of the register tile, and vectors along other axes. A record spells these with a
/// `dim`, so only the first four axes take part.
constexpr variation_list formula_variations(const step_problem& problem, const cpu_choice& choice) {
  variation_list list;
  const auto tile_of = [](int axis, int size) {
    return set_to(along(setting::tile_n, static_cast<dim>(axis)), size);
  };
  const int columns = choice.vector_axis;
  const int rows = choice.loops.rows;
  const int named = static_cast<int>(min_of(problem.rank, 4));
  constexpr std::pair<int, int> tiles[] = {{8, 1}, {4, 2}, {2, 4}, {1, 2}, {6, 2}, {4, 1}, {1, 16}};
  for (const auto& [height, vectors] : tiles) {
    const directive width = tile_of(columns, vectors * lanes_in(problem, choice));
    const directive along_columns = set_to(setting::vector_axis, columns);
    const bool has_rows = rows >= 0 && rows < named;
    if (has_rows && columns < named) {
      list.add({along_columns, tile_of(rows, height), width});
    } else if (has_rows) {
      list.add({tile_of(rows, height)});
    } else if (columns < named) {
      list.add({along_columns, width});
    }
  }
  for (int axis = named - 1; axis >= 0; --axis) {
    if (axis != columns) list.add({set_to(setting::vector_axis, axis)});
    if (axis != columns && axis != rows) list.add({tile_of(axis, 2)});
  }
  return list;
}

inline std::string describe_formula_loops(const step_problem& problem, const cpu_choice& choice) {
  const formula_view& formula = *problem.formula;
  const formula_loops& loops = choice.loops;
  const int lanes = lanes_in(problem, choice);
  loop_nest nest(choice);
  const auto loop_over = [&](int axis) {
    nest.loop({formula.variables[axis].name,
               loops.block[axis] > 0 ? join({" in blocks of ", loops.block[axis], ","}) : "",
               loops.tile[axis] > 1 ? join({" in tiles of ", loops.tile[axis]}) : "",
               axis == loops.rows && loops.row_step > 0
                   ? join({", taking values ", loops.row_step, " apart together"})
                   : "",
               axis == choice.vector_axis ? join({", as vectors of ", lanes, " lanes"}) : "",
               ((choice.parallel >> axis) & 1U) != 0 ? " (parallel)" : ""});
  };
  for (int axis = 0; axis < formula.rank; ++axis) {
    if (axis != choice.vector_axis && axis != loops.rows) loop_over(axis);
  }
  if (loops.rows >= 0) loop_over(loops.rows);
  loop_over(choice.vector_axis);
  nest.line(
      {"compute ", counted(vectors_in_tile(loops, formula.rank, lanes), "vector"), " in registers",
       formula[formula.root()].height > 0 ? ", with the loops of the reductions around them" : ""});
  for (int node = 0; node < formula.size; ++node) {
    if (formula[node].kind != node_kind::read) continue;
    const read_in_lanes read(formula, node, choice.vector_axis, lanes);
    const bool is_transposed = read.axis >= 0 && read.axis != formula[node].arity - 1;
    if (!is_transposed && (read.kind != read_kind::gathered || lane_size_of(formula) == 1))
      continue;
    std::string indices;
    for (const int index : formula[node])
      indices += join({indices.empty() ? "" : ", ",
                       formula[index].is_index() ? text_of_index(formula, index).view() : "data"});
    const std::string line =
        join({"the read at (", indices,
              is_transposed ? ") needs a transposed copy of each block, if its tensor is dense"
                            : ") gathers its lanes one at a time"});
    if (nest.text().find(line) == std::string::npos) nest.line({line});
  }
  return nest.text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
