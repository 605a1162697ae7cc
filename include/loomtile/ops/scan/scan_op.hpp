// The operator that runs a cell along an axis.
#pragma once

#include "loomtile/ops/scan/cell.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct scan_form {
  int axis = 0;  ///< of the sequence
  bool in_reverse = false;
  /// The last extent of a state, or `dyn` for the sequence's own.
  index_t last_extent = dyn;
  /// Otherwise each value of the cell is one number, and each element of a state starts a line.
  bool has_features = false;
  int shown = 0;  ///< how many of the first states the result holds
  int arity = 0;
  unsigned weights = 0;  ///< a bit for each operand that is `recurrent_weights`
};

/// Its operands are the initial states, what else the cell reads, and the sequence, which is only
/// measured. All but weights broadcast as in NumPy. Its result has one more axis than the sequence,
/// in front, with an index for each state that is shown.
template <class Cell, scan_form Form>
struct scan_op : line_op<Form.axis + 1> {
  using cell = Cell;
  static constexpr std::string_view name = "scan";
  static constexpr int arity = Form.arity;
  static constexpr bool calls_users_code = Cell::calls_users_code;
  static constexpr int shown = Form.shown;
  static constexpr bool in_reverse = Form.in_reverse;
  static constexpr int resumes_along = in_reverse ? -1 : Form.axis + 1;
  static constexpr int strided_lanes = Form.has_features ? 1 : 4;  ///< to hide a step's latency
  static constexpr int lines_read = arity - 1;
  static constexpr unsigned whole_axes = 1U | 2U << Form.axis;
  static constexpr bool has_features = Form.has_features;

  template <class Result>
  using carried = float;
  static constexpr int held = Cell::offset(Cell::size);
  static constexpr int kept = Cell::offset(Cell::states);

  static constexpr void describe(message& text) {
    text.add({", axis<", Form.axis, ">", in_reverse ? ", in_reverse" : "", ", cell ",
              mix_all(Cell::hash, {static_cast<node_id>(Form.last_extent), shown}) >> 1U});
  }

  static constexpr tensor_type shape(message& why, const auto&... operands) {
    const tensor_type types[] = {operands...};
    extents state = types[arity - 1].shape;
    const int last = state.rank() - 1;
    if (Form.last_extent != dyn) state[last] = Form.last_extent;
    for (int place = 0; place < lines_read; ++place) {
      const tensor_type& read = types[place];
      const int added = state.rank() - read.rank();
      bool fits = added >= 0;
      // Values in the cell have features of their own, which are static.
      for (int axis = 0; fits && !is_weights(place) && axis < read.rank(); ++axis)
        fits =
            read.broadcasts(axis) || may_equal(read[axis], state[added + axis]) ||
            (has_features && added + axis == last && place >= Cell::states && !read.is_dyn(axis));
      if (!fits)
        return refuse(why, {place < Cell::states ? "the initial state " : "the step's operand ",
                            read.shape, " does not broadcast to the states ", state});
    }
    extents result{shown};
    for (const index_t extent : state) result.push_back(extent);
    return {dtype::f32, result};
  }

  /// Each element of the result counts its share of the products as a reduction.
  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    map.is_measured = place == lines_read;
    map.indivisible = ~0U;
    if (is_weights(place)) map.reduce(0, map.operand[0] / (Cell::features * shown));
    const int added = map.result.rank() - map.operand.rank();
    for (int axis = 0; place < lines_read && axis < map.operand.rank(); ++axis) {
      const bool is_mixed = has_features && axis == map.operand.rank() - 1;
      if (is_mixed || added + axis == scan_op::line_axis) {
        map.read_any(axis);
      } else if (!operands[place].broadcasts(axis)) {
        map.add({axis, added + axis});
      }
    }
  }

  LOOMTILE_CALLS_EITHER
  template <class Result, class Lines, class... Rest>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static void start(const auto& team, float* values,
                                                         Result /*result*/, Lines first,
                                                         Rest... rest) {
    const Lines operands[] = {first, rest...};
    constexpr int count = Cell::features * Result::lanes;
    for (int state = 0; state < Cell::states; ++state) {
      for (int i = team.member(); i < count; i += team.size())
        values[state * count + i] = operands[state](0, i);
    }
    team.wait();
  }

  LOOMTILE_CALLS_EITHER
  template <class Result, class Lines, class... Rest>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static void along_lines(const auto& team, float* values,
                                                               Result result, Lines first,
                                                               Rest... rest) {
    const Lines operands[] = {first, rest...};
    for (index_t done = 0; done < result.length; ++done) {
      const index_t step = in_reverse ? result.length - 1 - done : done;
      Cell::compute(team, values, operands, step, std::make_integer_sequence<int, Cell::size>{});
      renew(team, values, result, step, std::make_integer_sequence<int, Cell::states>{});
    }
  }

 private:
  static constexpr bool is_weights(int place) { return ((Form.weights >> place) & 1U) != 0; }

  /// A new state may be another's old one, so all are read before any is written.
  LOOMTILE_CALLS_EITHER
  template <class Result, int... State>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static void renew(
      const auto& team, float* values, const Result& result, index_t step,
      std::integer_sequence<int, State...> /*states*/) {
    constexpr int count = Cell::features * Result::lanes;
    for (int i = team.member(); i < count; i += team.size()) {
      const float fresh[] = {
          Cell::template element<Cell::result(State), Result::lanes>(values, i)...};
      ((values[State * count + i] = fresh[State]), ...);
      for (int state = 0; state < shown; ++state)
        (&result(step, i))[state * result.layer] = fresh[state];
    }
    team.wait();
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
