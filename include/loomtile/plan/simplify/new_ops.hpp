// The operators that `simplify` may add to a graph: as values while it works, and then as types.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "loomtile/ops/contraction/conv_transpose.hpp"
#include "loomtile/ops/contraction/summed_product.hpp"
#include "loomtile/ops/elementwise/arithmetic.hpp"
#include "loomtile/ops/elementwise/float_functions.hpp"
#include "loomtile/ops/reindexing/gather.hpp"
#include "loomtile/ops/reindexing/layout.hpp"
#include "loomtile/ops/reindexing/parts.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Arithmetic on weights and biases, whose first axis is the filter. An operand of another shape
/// than the result has one value for each filter, along whichever axis is not 1.
template <class Op>
struct by_filter : Op {
  static constexpr void describe(message& text) { text.add({", by filter"}); }
  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    for (int axis = 0; axis < map.operand.rank(); ++axis) {
      if (map.operand[axis] != 1) map.add({axis, map.operand == map.result ? axis : 0});
    }
  }
};

struct negate_op : float_function_op {
  static constexpr std::string_view name = "negate";
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V x) {
    return -x;
  }
};

/// An axis that is `Stride` times as long as its input, less `Cropped`, of which `Before` come
/// first.
template <int Stride, int Before, int Cropped>
inline constexpr transposed_axis spread_axis{{Stride, Stride, 1, Before, Cropped - Before}};

template <int RowStride, int RowsBefore, int RowsCropped, int Stride, int Before, int Cropped>
struct spread_phases_op : interleave_phases_op<spread_axis<RowStride, RowsBefore, RowsCropped>,
                                               spread_axis<Stride, Before, Cropped>, 1, true> {};

enum class new_op : std::uint8_t {
  none,
  multiply_by_filter,
  add_by_filter,
  negate_by_filter,
  add,
  multiply,
  bias_add,
  silu,
  spread_phases,   ///< its numbers are those of `spread_phases_op`
  summed_product,  ///< its numbers are the axis, and whether that stays
  gather,          ///< its number is the axis
  reshape,         ///< its numbers are the extents
  transpose,       ///< its numbers are the permutation
  slice,           ///< its numbers are the axis, the begin, the end and the step
  concat           ///< its numbers are the axis and the arity
};

struct op_recipe {
  constexpr op_recipe& with(index_t number) {
    numbers[count++] = static_cast<int>(number);
    return *this;
  }

  new_op kind = new_op::none;
  int count = 0;
  int numbers[max_rank]{};
};

template <new_op Kind, int... Numbers>
auto op_made_from() {
  if constexpr (Kind == new_op::multiply_by_filter) return by_filter<multiply_op>{};
  if constexpr (Kind == new_op::add_by_filter) return by_filter<add_op>{};
  if constexpr (Kind == new_op::negate_by_filter) return by_filter<negate_op>{};
  if constexpr (Kind == new_op::add) return add_op{};
  if constexpr (Kind == new_op::multiply) return multiply_op{};
  if constexpr (Kind == new_op::bias_add) return bias_add_op<1>{};
  if constexpr (Kind == new_op::silu) return silu_op{};
  if constexpr (Kind == new_op::spread_phases) return spread_phases_op<Numbers...>{};
  if constexpr (Kind == new_op::summed_product) return summed_product_op<Numbers...>{};
  if constexpr (Kind == new_op::gather) return gather_op<Numbers...>{};
  if constexpr (Kind == new_op::reshape) return reshape_op<Numbers...>{};
  if constexpr (Kind == new_op::transpose) return transpose_op<Numbers...>{};
  if constexpr (Kind == new_op::slice) return slice_op<Numbers...>{};
  if constexpr (Kind == new_op::concat) return concat_op<Numbers...>{};
}

/// Stands in for a new operator until it has a type. No rule matches it.
struct pending_op : op_base {
  static constexpr std::string_view name = "pending";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 0;
};

/// What later rules see of a new operator.
constexpr const op_info& info_for(new_op kind) {
  return kind == new_op::add        ? info_of<add_op>
         : kind == new_op::bias_add ? info_of<bias_add_op<1>>
         : kind == new_op::silu     ? info_of<silu_op>
                                    : info_of<pending_op>;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
