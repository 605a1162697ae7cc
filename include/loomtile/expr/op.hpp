// What an operator must provide. An operator is an empty type that derives from `op_base` and has:
//
//   name, kind, arity
//   shape(why, types...)    the result's type, or a fault in `why`. It runs while compiling, with
//                           unknown extents, and again when data is bound.
//   apply(values...)        an element-wise operator's meaning, for scalars and vectors alike
//   at(index, operands...)  any other operator's meaning: one element of its result
//   fault_in(values...)     optional: the fault that `apply` meets with these values, if any
//
// Meanings are LOOMTILE_HOST_DEVICE. That is enough to run it on every target. The members of
// `op_base` tell the planner more.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "loomtile/core/element.hpp"
#include "loomtile/core/extents.hpp"
#include "loomtile/core/fault.hpp"
#include "loomtile/core/message.hpp"
#include "loomtile/core/name.hpp"
#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int max_operands = 6;

/// What a shape rule knows of a value.
struct tensor_type {
  dtype element = dtype::f32;
  extents shape;
  unsigned dyn_axes = 0;  ///< a bit for each axis that is `dyn`, even once its extent is known

  constexpr int rank() const { return shape.rank(); }
  constexpr index_t operator[](int axis) const { return shape[axis]; }
  constexpr bool is_dyn(int axis) const { return ((dyn_axes >> axis) & 1U) != 0; }
  /// Only a static 1 stretches to meet another extent.
  constexpr bool broadcasts(int axis) const { return shape[axis] == 1 && !is_dyn(axis); }
};

/// Records a shape rule's fault: `return refuse(why, {...});`.
constexpr tensor_type refuse(message& why, phrases reason) {
  why.add(reason);
  return {};
}

/// Whether two extents can be equal, as far as is known.
constexpr bool may_equal(index_t a, index_t b) { return a == b || a == dyn || b == dyn; }

enum class op_kind : std::uint8_t {
  input,
  param,
  literal,
  elementwise,
  reindexing,
  windowed,
  reducing
};

/// A computation that targets have tuned cores for.
enum class pattern : std::uint8_t {
  none,
  convolution,     ///< of operand 0 by the weights in operand 1, over `window`, in `groups`
  matrix_product,  ///< of the rows of operand 0 with the rows of operand 1
  pooling          ///< `init`, `step` and `finish` over `window`, in each channel
};

/// For each axis of a re-indexing's operand, the axis of the result that it becomes part of. Axes
/// that share one are merged in their order.
struct axis_map {
  int result_axis[max_rank]{};
  bool permutes = false;  ///< no axes merge, so the result is a view whatever the strides
};

struct op_base {
  static constexpr pattern form = pattern::none;
  static constexpr window_spec window{};
  static constexpr index_t groups = 1;
  static constexpr axis_map axes{};
  /// Where not negative, operands after the first are vectors along this axis of the result.
  /// Otherwise operands broadcast as in NumPy.
  static constexpr int vector_axis = -1;
  /// Whether it is the sum of its two operands, so that a core may start its sums from one.
  static constexpr bool adds = false;
  /// A function of one operand that never decreases and keeps NaN, or a pool that picks the largest
  /// value. The first can wait until after the second, when there are fewer values.
  static constexpr bool keeps_order = false;
  /// Adds the options as they are spelled, each after a comma. Operators that differ must differ
  /// in name or in this text.
  static constexpr void describe(message& /*text*/) {}
};

/// An operator's type as a value.
struct op_info {
  std::string_view name;
  std::string_view options;
  op_kind kind;
  int arity;
  pattern form;
  window_spec window;
  index_t groups;
  axis_map axes;
  int vector_axis;
  bool keeps_order;
  tensor_type (*shape)(message& why, const tensor_type* operands);

  constexpr bool is_leaf() const { return kind <= op_kind::literal; }
};

template <class Op>
[[gnu::flatten]] LOOMTILE_COMPACT constexpr tensor_type apply_shape_rule(
    message& why, const tensor_type* operands) {
  if constexpr (Op::arity == 0) {
    return {};
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Op::shape(why, operands[I]...);
    }(std::make_index_sequence<Op::arity>{});
  }
}

template <class Op>
constexpr message describe_options() {
  message text;
  Op::describe(text);
  return text;
}

template <class Op>
inline constexpr auto options_of =
    first_characters<name, describe_options<Op>().size>(describe_options<Op>().view());

template <class Op>
inline constexpr op_info info_of{Op::name,
                                 options_of<Op>.view(),
                                 Op::kind,
                                 Op::arity,
                                 Op::form,
                                 Op::window,
                                 Op::groups,
                                 Op::axes,
                                 Op::vector_axis,
                                 Op::keeps_order,
                                 &apply_shape_rule<Op>};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
