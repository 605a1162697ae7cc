// What an operator must provide. An operator is an empty type that derives from `op_base` and has:
//
//   name, kind, arity
//   shape(why, types...)    the result's type, or a fault in `why`. It runs while compiling, with
//                           unknown extents, and again when data is bound.
//   apply(values...)        an element-wise operator's meaning, for scalars and vectors alike
//   at(index, operands...)  any other operator's meaning: one element of its result
//   access(map, place, types)   which elements of operand `place` that `at` reads; see access.hpp.
//                           Element-wise and windowed operators need none.
//   fault_in(values...)     optional: the fault that `apply` or `at` meets with the same arguments
//   run_on_cpu(result, operands...), run_on_cuda(stream, result, operands...)
//                           optional, for an opaque operator: kernels of its own, on views
//
// Meanings are LOOMTILE_HOST_DEVICE. That is enough to run it on every target. The members of
// `op_base` tell the planner more.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "loomtile/core/element.hpp"
#include "loomtile/core/extents.hpp"
#include "loomtile/core/fault.hpp"
#include "loomtile/core/message.hpp"
#include "loomtile/core/name.hpp"
#include "loomtile/expr/access.hpp"
#include "loomtile/expr/hash.hpp"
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

/// Nodes' ids depend on these values, so new ones go last.
enum class op_kind : std::uint8_t {
  input,
  param,
  literal,
  elementwise,
  reindexing,
  windowed,
  reducing,
  opaque,
  choice  ///< if_else, whose operands after the first are computed only if they are chosen
};

/// A computation that targets have tuned cores for.
enum class pattern : std::uint8_t {
  none,
  convolution,     ///< of operand 0 by the weights in operand 1, over `window`, in `groups`
  matrix_product,  ///< of the rows of operand 0 with the rows of operand 1
  pooling          ///< over `window`, in each channel: `init`, `step` and `finish`, or a `functor`
};

/// Whether it sums products of data and weights.
constexpr bool has_weights(pattern form) {
  return form == pattern::convolution || form == pattern::matrix_product;
}

inline constexpr int endless_bound = 0x7FFFFFFF;

/// Part of an axis, as ONNX's Slice takes it: negative bounds count from the end, and are clamped.
struct cut {
  LOOMTILE_HOST_DEVICE constexpr index_t first(index_t extent) const {
    return placed(begin, extent, 0);
  }
  constexpr index_t count(index_t extent) const {
    if (extent == dyn || extent == 0) return extent;
    const index_t distance = placed(end, extent, step < 0 ? -1 : 0) - first(extent);
    return step < 0 ? ceil_div(max_of(-distance, 0), -index_t{step})
                    : ceil_div(max_of(distance, 0), step);
  }
  LOOMTILE_HOST_DEVICE constexpr index_t placed(index_t bound, index_t extent,
                                                index_t lowest) const {
    const bool endless = bound == endless_bound || bound <= -endless_bound;
    const index_t place = endless     ? (bound < 0 ? -max_elements : max_elements)
                          : bound < 0 ? bound + extent
                                      : bound;
    return max_of(lowest, min_of(place, step < 0 ? extent - 1 : extent));
  }

  int begin = 0;
  int end = 0;
  int step = 1;
};

/// How a result's elements lie among its operands', which lets the two share memory.
enum class arrangement : std::uint8_t {
  unknown,
  permutes,  ///< reorders axes, or adds or drops those of extent 1; always a view
  merges,    ///< axes that become one are merged in their order
  reshapes,  ///< the first operand's elements in the same order; any others are only measured
  slices,
  joins,    ///< the operands lie side by side
  overlays  ///< the result is one of the operands after the first
};

struct axis_map {
  constexpr bool keeps_axes() const { return how >= arrangement::slices; }

  arrangement how = arrangement::unknown;
  int result_axis[max_rank]{0, 1, 2, 3, 4, 5};  ///< where each of the operand's axes goes
  int axis = 0;                                 ///< the axis that is sliced or joined
  cut part{};
};

/// Answers of `op_base::follows`.
inline constexpr int needs_all = -1;
inline constexpr int cannot_split = -2;

struct op_base {
  static constexpr bool is_built_in = true;
  static constexpr pattern form = pattern::none;
  static constexpr window_spec window{};
  static constexpr index_t groups = 1;
  static constexpr axis_map axes{};
  /// Where not negative, operands after the first are vectors along this axis of the result.
  /// Otherwise operands broadcast as in NumPy.
  static constexpr int vector_axis = -1;
  /// Whether it is the sum of its two operands, so that a core may start its sums from one.
  static constexpr bool adds = false;
  /// True for a function of one operand that never decreases and keeps NaN, such as relu, and for a
  /// max pool. Such a function can be moved after such a pool, where there are fewer values.
  static constexpr bool keeps_order = false;
  /// Whether `apply` is right for vectors that hold its other element types as floats.
  static constexpr bool converts = false;
  /// A bit for each operand that makes `apply` cheaper if the compiler knows its value. A literal
  /// there is always written into the kernel.
  static constexpr unsigned folds_literals = 0;
  /// Whether operand 1 must be finite and not zero.
  static constexpr bool has_scale = false;
  /// A bit for each axis along which a one-operand operator can be vectorised: the axis `follows`
  /// one of the operand's, and `at` also works if the operand's elements are vectors of floats.
  static constexpr unsigned lane_axes = 0;
  /// What a reducing or opaque operator reads. It gives the operand's axis that is read at the same
  /// index as the result's `axis`, or `needs_all` if there is none.
  static constexpr int follows(int /*operand*/, int /*axis*/, const tensor_type* /*operands*/) {
    return cannot_split;
  }
  /// Adds the options as they are spelled, each after a comma. Built-in operators that differ must
  /// differ in name or in this text.
  static constexpr void describe(message& /*text*/) {}
};

/// The axis of an element-wise operator's operand that moves with `axis` of the result, or
/// `needs_all` where the operand is broadcast.
constexpr int moving_axis(int vector_axis, int place, const tensor_type& operand, int rank,
                          int axis) {
  const int own = axis - (place > 0 && vector_axis >= 0 ? vector_axis : rank - operand.rank());
  return own >= 0 && own < operand.rank() && !operand.broadcasts(own) ? own : needs_all;
}

/// An operator whose meaning is a user's function object. The target calls that itself, on
/// `Op::cells(index, operand)` unless the operator is element-wise.
template <class Op>
concept has_functor = requires { typename Op::functor; };

/// Converts a number that a function object returned to the operator's result type.
template <class Op, class Value>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE inline auto as_result(Value value) {
  if constexpr (std::is_arithmetic_v<Value>) {
    return static_cast<typename Op::result_type>(value);
  } else {
    return value;
  }
}

struct own_kernels {
  bool on_cpu = false;
  bool on_cuda = false;
};

template <class Op>
concept has_cpu_kernel = requires { &Op::run_on_cpu; };
template <class Op>
concept has_cuda_kernel = requires { &Op::run_on_cuda; };

using shape_rule = tensor_type (*)(message& why, const tensor_type* operands);
using access_rule = void (*)(access_map& map, int place, const tensor_type* operands);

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
  unsigned lane_axes;
  bool keeps_order;
  bool adds;
  bool is_built_in;
  bool converts;
  bool has_scale;
  bool has_functor;
  own_kernels kernels;
  unsigned folds_literals;
  bool has_access_rule;
  access_rule access;
  const void* literal;  ///< a literal's value; otherwise null
  node_id hash = 0;     ///< of its kind, name and options

  constexpr op_info named(std::string_view new_name) const {
    op_info op = *this;
    op.name = new_name;
    op.hash = mix(mix(static_cast<node_id>(kind), new_name), options);
    return op;
  }
  constexpr bool is_leaf() const { return kind <= op_kind::literal; }
  /// How many of a re-indexing's operands, from the first, give it elements.
  constexpr int sources() const { return axes.how == arrangement::reshapes ? 1 : arity; }
};

template <class Op, std::size_t... Place>
[[gnu::flatten]] LOOMTILE_COMPACT constexpr tensor_type apply_shape_rule(
    message& why, const tensor_type* operands) {
  return Op::shape(why, operands[Place]...);
}

/// An operator's shape rule as a plain function, or null for a leaf.
template <class Op, class Places = std::make_index_sequence<Op::arity>>
inline constexpr shape_rule shape_rule_of = nullptr;
template <class Op, std::size_t First, std::size_t... Rest>
inline constexpr shape_rule shape_rule_of<Op, std::index_sequence<First, Rest...>> =
    &apply_shape_rule<Op, First, Rest...>;

template <class Op>
constexpr message describe_options() {
  message text;
  Op::describe(text);
  return text;
}

template <class Op>
inline constexpr auto options_of =
    first_characters<name, describe_options<Op>().size>(describe_options<Op>().view());

/// A user's operator may use any name for a member of its own, so the default stands in for it.
template <class Op>
using built_in_or_base = std::conditional_t<Op::is_built_in, Op, op_base>;

template <class Op>
constexpr const void* literal_of() {
  if constexpr (Op::kind == op_kind::literal) return &Op::value;
  return nullptr;
}

template <class Op>
concept has_access_rule = requires { &built_in_or_base<Op>::access; };

template <class Op>
constexpr access_rule access_rule_of() {
  if constexpr (has_access_rule<Op>) return &Op::access;
  return nullptr;
}

template <class Op>
inline constexpr op_info info_of = op_info{{},
                                           options_of<Op>.view(),
                                           Op::kind,
                                           Op::arity,
                                           Op::form,
                                           Op::window,
                                           Op::groups,
                                           Op::axes,
                                           Op::vector_axis,
                                           Op::is_built_in ? Op::lane_axes : 0,
                                           Op::keeps_order,
                                           Op::adds,
                                           Op::is_built_in,
                                           Op::converts,
                                           Op::has_scale,
                                           has_functor<Op>,
                                           {has_cpu_kernel<Op>, has_cuda_kernel<Op>},
                                           built_in_or_base<Op>::folds_literals,
                                           has_access_rule<Op>,
                                           access_rule_of<Op>(),
                                           literal_of<Op>()}
                                       .named(Op::name);

}  // namespace loomtile::inline LOOMTILE_ISA::detail
