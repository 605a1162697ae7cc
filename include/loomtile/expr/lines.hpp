// An operator may be defined on *lines*, the runs of elements along one axis, where a definition of
// single elements would repeat much work. In place of `at` it has:
//
//   line_axis
//   strided_lanes               how many lines are best taken at once, if they are not adjacent
//   along_lines(result, x)      computes `lines` of the result from the same of its first operand
//
// That runs on every target, as a kernel that no other operator joins.
#pragma once

#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Some lines side by side, each in a lane. Compilers vectorise a loop over adjacent ones.
template <class T, int Lanes, bool AreAdjacent = false, class Wide = double>
struct lines {
  using wide = Wide;  ///< see core/wide.hpp
  using value_type = std::remove_const_t<T>;
  static constexpr int lanes = Lanes;

  /// The first starts at `start` and runs along `axis`. The others follow along `across`.
  LOOMTILE_HOST_DEVICE lines(const tensor_ref& tensor, const position& start, int axis, int across)
      : data(static_cast<T*>(tensor.data)),
        length(tensor.shape[axis]),
        step(tensor.strides[axis]),
        pitch(tensor.strides[across]) {
    // A constant count of turns lets a GPU keep `start` in registers.
    for (int own = 0; own < max_rank; ++own)
      data += own < tensor.shape.rank() ? start[own] * tensor.strides[own] : 0;
  }

  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE T& operator()(index_t place, int lane) const {
    return data[place * step + (AreAdjacent ? lane : lane * pitch)];
  }

  T* data;
  index_t length;
  index_t step;
  index_t pitch;
};

/// Any further operands are only measured.
template <int Axis>
struct line_op : op_base {
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;
  static constexpr int line_axis = Axis;
  static constexpr int strided_lanes = 1;

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    map.is_measured = place > 0;
    if (place > 0) return;
    map.follow(0, Axis, 0);
    map.read_any(Axis);
    map.follow(Axis + 1, map.operand.rank(), Axis + 1);
    map.indivisible = 1U << Axis;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
