// The kernel of a formula that no built-in operator says: its two compiled loops, for the driver.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/cpu/formula/driver.hpp"
#include "loomtile/cpu/formula/machine.hpp"
#include "loomtile/cpu/formula/writers.hpp"
#include "loomtile/cpu/map/loop.hpp"
#include "loomtile/reference/definition.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where each vector of a register tile lies, counted from the first.
template <int Count>
struct tile_members {
  constexpr tile_members(const formula_loops& loops, int rank, int columns, int lanes) {
    const int across = loops.tile[columns] / lanes;
    for (int member = 0; member < Count; ++member) {
      of[member][columns] = member % across * lanes;
      for (int axis = rank - 1, rest = member / across; axis >= 0; --axis) {
        if (axis == columns) continue;
        const int step = axis == loops.rows && loops.row_step > 0 ? loops.row_step : 1;
        of[member][axis] = rest % (loops.tile[axis] / step) * step;
        rest /= loops.tile[axis] / step;
      }
    }
  }

  int of[Count][max_rank]{};
};

constexpr bool has_costly_operator(const formula_view& formula) {
  bool has_one = false;
  for (const formula_node& node : formula)
    has_one = has_one || (node.kind == node_kind::apply && is_costly(*node.op));
  return has_one;
}

/// A formula's loops for one register tile, whatever its epilogue.
template <class Formula, class V, int Columns, formula_loops Loops>
struct formula_plan {
  using formula_type = Formula;
  using vector = V;
  using value_type = typename node_of<Formula, Formula::view.root()>::type;
  static constexpr formula_view view = Formula::view;
  static constexpr int columns = Columns;
  static constexpr int rows = Loops.rows;
  static constexpr int tile_vectors = vectors_in_tile(Loops, view.rank, V::lanes);
  static constexpr tile_members<tile_vectors> members{Loops, view.rank, Columns, V::lanes};
  static constexpr read_groups<view.size> groups{view, Columns, V::lanes};

  /// Where a tile has whole periods, the compiler can work out the remainders in it.
  template <int Axis>
  static constexpr int granule = [] {
    if (Axis >= view.rank) return 1;
    if (Axis == Columns) return granule_of_lanes(view, Columns, V::lanes);
    const index_t period = period_of(view, Axis);
    return Loops.tile[Axis] % period == 0 ? static_cast<int>(period) : 1;
  }();

  /// Costly operators are long chains of instructions, which should take turns.
  static constexpr formula_loop in_tiles() {
    if constexpr (has_costly_operator(view)) {
      return &in_interleaved_tiles;
    } else {
      return &in_plain_tiles;
    }
  }
  [[gnu::flatten]] LOOMTILE_KERNEL static void in_plain_tiles(const formula_call& call) {
    for_all_tiles(call);
  }
  [[gnu::flatten]] LOOMTILE_INTERLEAVED_KERNEL static void in_interleaved_tiles(
      const formula_call& call) {
    for_all_tiles(call);
  }

  /// It copies the cursors, since any store would make the compiler read them again.
  LOOMTILE_INLINE static void for_all_tiles(const formula_call& call) {
    formula_cursor cursors[groups.count + 1];
    for_each_below<groups.count>([&](int group)
                                     LOOMTILE_INLINE { cursors[group] = call.groups[group]; });
    const result_cursor output = call.output;
    const variable_extents ends = *call.extents;
    const interval all_rows = rows < 0 ? interval{0, 1} : call.wanted[max_of(rows, 0)];
    const index_t height = rows < 0 ? 1 : Loops.tile[max_of(rows, 0)];
    const tiles_of_row row(call.wanted[Columns], ends[Columns]);
    variables at = first_of<true>(call, std::make_integer_sequence<int, view.rank>{});
    const auto compute_at = [&](auto machine, index_t column) LOOMTILE_INLINE {
      at.of[Columns] = aligned<Columns>(column);
      compute_passes(machine, at, output);
    };
    // Along both axes, the last tile overlaps the one before it.
    for (index_t first = all_rows.begin; first < all_rows.end; first += height) {
      if constexpr (rows >= 0) {
        if constexpr (!spans<rows>)
          at.of[rows] = aligned<rows>(min_of(first, all_rows.end - height));
      }
      // With no condition around it, the other tiles can reuse this one's addresses.
      if constexpr (margin > 0)
        compute_at(machine_for<load_mode::edge_tile>(cursors, ends), row.first);
      LOOMTILE_PLAIN_LOOP
      for (index_t column = row.inner.begin; column < row.inner.end; column += width)
        compute_at(machine_for<inner_mode>(cursors, ends), min_of(column, row.last_inner));
      if constexpr (margin > 0) {
        if (row.has_right_edge)
          compute_at(machine_for<load_mode::edge_tile>(cursors, ends), row.last);
      }
    }
  }

  [[gnu::flatten]] LOOMTILE_KERNEL static void in_vectors(const formula_call& call) {
    using machine = vector_machine<formula_plan, load_mode::one_vector>;
    const interval all_rows = rows < 0 ? interval{0, 1} : call.wanted[max_of(rows, 0)];
    const interval wanted = call.wanted[Columns];
    variables at = first_of<false>(call, std::make_integer_sequence<int, view.rank>{});
    for (index_t row = all_rows.begin; row < all_rows.end; ++row) {
      if constexpr (rows >= 0) at.of[rows] = row;
      for (index_t next = wanted.begin; next < wanted.end; next = at.of[Columns] + V::lanes) {
        // The last vector starts earlier, if that makes it whole.
        const index_t start = at.of[Columns] = aligned<Columns>(
            max_of(min_of(next, round_up(wanted.end, granule<Columns>) - V::lanes), wanted.begin));
        const interval real{max_of(wanted.begin - start, 0), min_of(wanted.end - start, V::lanes)};
        const machine one(call.groups, *call.extents,
                          {real, call.has_unit_strides && real.size() == V::lanes});
        formula_evaluator<Formula, machine>(one).evaluate(
            at, [&](int /*member*/, auto value) LOOMTILE_INLINE {
              value_type* const to =
                  reinterpret_cast<value_type*>(call.output.origin) + offset_in(call.output, at.of);
              if (real.size() == V::lanes) return all_lanes{}.store(value, to);
              value_type all[V::lanes];
              all_lanes{}.store(value, all);
              for (index_t lane = real.begin; lane < real.end; ++lane) to[lane] = all[lane];
            });
      }
    }
  }

 private:
  using variables = variable_values<view.variable_count>;
  template <load_mode Mode>
  using machine_for = vector_machine<formula_plan, Mode>;
  static constexpr load_mode inner_mode =
      Loops.pads_in_place ? load_mode::padded_tile : load_mode::plain_tile;
  static constexpr index_t width = Loops.tile[Columns];
  static constexpr index_t margin = Loops.pads_in_place ? margin_of(view, Columns) : 0;

  /// Where the tiles of a row start. A tile is wider than both margins, so only the first and the
  /// last need to meet the padding. The one before the last moves back to stay clear of it.
  struct tiles_of_row {
    LOOMTILE_INLINE tiles_of_row(interval wanted, index_t extent)
        : first(wanted.begin),
          last(wanted.end - width),
          last_inner(margin == 0 ? last
                                 : min_of(last, (extent - margin - width + granule<Columns>) /
                                                        granule<Columns> * granule<Columns> -
                                                    granule<Columns>)),
          has_right_edge(last > first && (last > last_inner || last < margin)),
          inner{margin > 0 ? first + width : first, has_right_edge ? last : wanted.end} {}

    index_t first, last, last_inner;
    bool has_right_edge;
    interval inner;
  };

  /// Rows that are not adjacent leave gaps, which further passes fill.
  LOOMTILE_INLINE static void compute_passes(const auto& machine, variables at,
                                             const result_cursor& output) {
    if constexpr (Loops.row_step == 0) {
      compute_tile(machine, at, output);
    } else {
      LOOMTILE_PLAIN_LOOP
      for (int pass = 0; pass < Loops.row_step; ++pass, ++at.of[rows])
        compute_tile(machine, at, output);
    }
  }

  /// Nothing is stored before all is loaded, so that the members can share their loads.
  template <class Machine>
  LOOMTILE_INLINE static void compute_tile(const Machine& machine, const variables& at,
                                           const result_cursor& output) {
    using evaluator = formula_evaluator<Formula, Machine>;
    typename evaluator::result_type values[tile_vectors];
    evaluator(machine).evaluate(
        at, [&](int member, auto value) LOOMTILE_INLINE { values[member] = value; });
    value_type* const first =
        reinterpret_cast<value_type*>(output.origin) + offset_in(output, at.of);
    for_each_below<tile_vectors>([&](int member) LOOMTILE_INLINE {
      all_lanes{}.store(values[member], first + offset_in(output, members.of[member]));
    });
  }

  template <int Axis>
  LOOMTILE_INLINE static index_t aligned(index_t start) {
    return static_cast<index_t>(static_cast<std::size_t>(start) / granule<Axis> * granule<Axis>);
  }

  /// A tile that spans an axis starts at zero, and the compiler then knows each member's place.
  template <int Axis>
  static constexpr bool spans = view.variables[Axis].extent == Loops.tile[Axis];

  template <bool InTiles, int... Axis>
  LOOMTILE_INLINE static variables first_of(const formula_call& call,
                                            std::integer_sequence<int, Axis...> /*axes*/) {
    return {{(!InTiles      ? call.wanted[Axis].begin
              : spans<Axis> ? 0
                            : aligned<Axis>(call.wanted[Axis].begin))...}};
  }

  LOOMTILE_INLINE static index_t offset_in(const result_cursor& output, const auto* at) {
    index_t offset = 0;
    for_each_below<view.rank>([&](int axis) LOOMTILE_INLINE {
      offset += at[axis] * (axis == Columns ? 1 : output.strides[axis]);
    });
    return offset;
  }
};

template <class Step, class V, cpu_choice Choice, index_t L1Bytes>
class formula_kernel : public kernel_base {
  using formula_type = typename Step::core::op;
  static constexpr int lane_size = lane_size_of(formula_type::view);
  using lanes = typename V::template register_of<
      std::conditional_t<lane_size == 1, i8, std::conditional_t<lane_size == 2, i16, float>>>;
  using plan = formula_plan<formula_type, lanes, Choice.vector_axis, Choice.loops>;

  using value_type = typename plan::value_type;
  static constexpr bool has_epilogue = !std::same_as<typename Step::before, detail::epilogue<>>;

  /// The copy with a fast way for every layout takes long to compile. It is for what is sure to be
  /// transposed.
  template <class T, bool Transposes>
  static constexpr matrix_copy copy_for() {
    if constexpr (Transposes) {
      return matrix_copy_of<T>;
    } else {
      return small_matrix_copy_of<T>;
    }
  }

  template <int Group>
  static constexpr matrix_copy copy_for_group() {
    constexpr read_group group = plan::groups.groups[Group];
    constexpr formula_node read = plan::view[group.read];
    if constexpr (group.adjacent_axis < 0 && !plan::view.operands[read.number].border.is_given) {
      return nullptr;
    } else {
      return copy_for<element_of<read.type>, group.adjacent_axis != read.arity - 1>();
    }
  }

  static constexpr auto write() {
    if constexpr (has_epilogue) {
      return &write_through_epilogue;
    } else {
      return &write_by_copying;
    }
  }

  static constexpr const map_program* epilogue() {
    if constexpr (has_epilogue) {
      return &map_program_of<V, typename Step::value_type, stored_value<value_type>,
                             step_formula<Step>>;
    } else {
      return nullptr;
    }
  }

  template <class = std::make_integer_sequence<int, plan::groups.count>>
  struct parts;
  template <int... Group>
  struct parts<std::integer_sequence<int, Group...>> {
    static constexpr read_group groups[] = {plan::groups.groups[Group]..., {}};
    static constexpr matrix_copy copies[] = {copy_for_group<Group>()..., nullptr};
  };

  static constexpr formula_config config{
      .formula = plan::view,
      .groups = parts<>::groups,
      .group_count = plan::groups.count,
      .copies = parts<>::copies,
      .extents_in = &loop_extents_of<Step>,
      .columns = Choice.vector_axis,
      .loops = Choice.loops,
      .granules = {plan::template granule<0>, plan::template granule<1>, plan::template granule<2>,
                   plan::template granule<3>, plan::template granule<4>, plan::template granule<5>},
      .lanes = lanes::lanes,
      .l1_bytes = L1Bytes,
      .in_tiles = plan::in_tiles(),
      .in_vectors = &plan::in_vectors,
      .write = write(),
      .epilogue = epilogue(),
      .copy = copy_for<value_type, (!has_epilogue && Choice.vector_axis != Step::rank - 1)>()};

 public:
  static index_t scratch_bytes(const step_call& call) {
    return formula_driver::scratch_bytes(config, call);
  }
  static void run(const step_call& call) { formula_driver::run(config, call); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
