// An operator may be defined on *lines*, the runs of elements along one axis, where a definition of
// single elements would repeat much work. In place of `at` it has:
//
//   line_axis                   of the result
//   strided_lanes               how many lines are best taken at once, if they are not adjacent
//   along_lines(result, x)      computes `lines` of the result from the same of its first operand
//
// A *scan* is such an operator that carries a state from each element to the next. It has instead:
//
//   carried<Lines>              the type of the values that it holds for a line
//   held, kept                  how many those are, and how many of the first are its state
//   start(team, values, result, operands...)          gives the state its initial value
//   along_lines(team, values, result, operands...)    goes on from the state, and leaves the last
//
// Value `i` of a lane is `values[i * lanes + lane]`. A stream keeps the state between its blocks.
//
// All that runs on every target, as a kernel that no other operator joins.
#pragma once

#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A tensor as if it were broadcast to `rank` axes, as in NumPy. Its stride is zero along those
/// that it lacks, or where its extent is 1.
LOOMTILE_SHARED_COMPACT tensor_ref broadcast_to_rank(const tensor_ref& tensor, int rank) {
  tensor_ref wider{tensor.data, {}, {}};
  for (int own = tensor.shape.rank() - rank; own < tensor.shape.rank(); ++own) {
    const index_t extent = own < 0 ? 1 : tensor.shape[own];
    wider.shape.push_back(extent);
    wider.strides.push_back(extent == 1 ? 0 : tensor.strides[own]);
  }
  return wider;
}

/// Some lines side by side, each in a lane. Compilers vectorise a loop over adjacent ones.
template <class T, int Lanes, bool AreAdjacent = false, class Wide = double>
struct lines {
  using wide = Wide;  ///< see core/wide.hpp
  using value_type = std::remove_const_t<T>;
  static constexpr int lanes = Lanes;

  lines() = default;
  /// The first starts at `start` and runs along `axis`. The others follow along `across`.
  LOOMTILE_HOST_DEVICE lines(const tensor_ref& tensor, const position& start, int axis, int across)
      : data(static_cast<T*>(tensor.data)),
        length(tensor.shape[axis]),
        step(tensor.strides[axis]),
        pitch(tensor.strides[across]),
        layer(tensor.strides[0]) {
    // A constant count of turns lets a GPU keep `start` in registers.
    for (int own = 0; own < max_rank; ++own)
      data += own < tensor.shape.rank() ? start[own] * tensor.strides[own] : 0;
  }

  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE T& operator()(index_t place, index_t lane) const {
    return data[place * step + (AreAdjacent ? lane : lane * pitch)];
  }

  T* data;
  index_t length;
  index_t step;
  index_t pitch;
  index_t layer;  ///< the stride of axis 0
};

template <int Axis>
struct line_op : op_base {
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;
  static constexpr int line_axis = Axis;
  static constexpr int strided_lanes = 1;
  /// How many operands it reads. Any further ones are only measured.
  static constexpr int lines_read = 1;
  /// A bit for each axis of the result of which one call computes all.
  static constexpr unsigned whole_axes = 1U << Axis;
  /// Whether each element of a line is a vector of *features*, along the last axis. A call then
  /// takes one line, and finds the features where it would the lanes.
  static constexpr bool has_features = false;

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    map.is_measured = place > 0;
    if (place > 0) return;
    map.follow(0, Axis, 0);
    map.read_any(Axis);
    map.follow(Axis + 1, map.operand.rank(), Axis + 1);
    map.indivisible = 1U << Axis;
  }
};

/// Where an operator's lines start, given the extents of its result.
template <class Op>
constexpr extents starts_of_lines(extents shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (((Op::whole_axes >> axis) & 1U) != 0) shape[axis] = 1;
  }
  if (Op::has_features) shape[shape.rank() - 1] = 1;
  return shape;
}

/// The threads that take a line together, each some of its features. `Caller` calls operators, as
/// `host_source` does. This team is one thread.
template <class Caller>
struct lone_thread : Caller {
  LOOMTILE_HOST_DEVICE static int member() { return 0; }
  LOOMTILE_HOST_DEVICE static int size() { return 1; }
  LOOMTILE_HOST_DEVICE static void wait() {}
  LOOMTILE_HOST_DEVICE static auto broadcast(auto constant) { return constant; }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
