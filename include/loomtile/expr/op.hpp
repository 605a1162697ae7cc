// What an operator must provide. An operator is an empty type that derives from `op_base` and has:
//
//   name, kind, arity
//   shape(why, types...)    the result's type, or a fault in `why`. It runs while compiling, with
//                           unknown extents, and again when data is bound.
//   apply(values...)        an element-wise operator's meaning, for scalars and vectors alike
//   at(index, operands...)  any other operator's meaning: one element of its result. For an
//                           operator that computes whole lines instead, see lines.hpp.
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

/// The most that a formula or a scan reads, and the most that any other operator has. Nodes' ids
/// depend on the second, since a longer `concat` is made in groups.
inline constexpr int max_operands = 16;
inline constexpr int max_arity = 6;

/// What a shape rule knows of a value.
struct tensor_type {
  dtype element = dtype::f32;  ///< The type of its elements.
  extents shape;               ///< Its extents. While compiling, any may be `dyn`.
  unsigned dyn_axes = 0;  ///< A bit for each axis that is `dyn`, even once its extent is known.

  /// The number of axes.
  constexpr int rank() const { return shape.rank(); }
  /// The extent of an axis.
  constexpr index_t operator[](int axis) const { return shape[axis]; }
  /// Whether an axis was declared `dyn`.
  constexpr bool is_dyn(int axis) const { return ((dyn_axes >> axis) & 1U) != 0; }
  /// Whether an axis stretches to meet another extent. Only a static 1 does.
  constexpr bool broadcasts(int axis) const { return shape[axis] == 1 && !is_dyn(axis); }
};

/// A tensor's size, with each `dyn` extent counted as 1.
constexpr index_t static_bytes(const tensor_type& type) {
  return static_count(type.shape) * size_of(type.element);
}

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
  choice,  ///< if_else, whose operands after the first are computed only if they are chosen
  formula,
  term  ///< a part of a formula, before `compute` has taken it in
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

struct op_base {
  static constexpr bool is_built_in = true;
  static constexpr pattern form = pattern::none;
  static constexpr window_spec window{};
  static constexpr index_t groups = 1;
  /// Where not negative, operands after the first are vectors along this axis of the result.
  /// Otherwise operands broadcast as in NumPy.
  static constexpr int vector_axis = -1;
  /// Whether it is the sum of its two operands, so that a core may start its sums from one.
  static constexpr bool adds = false;
  /// True for a function of one operand that never decreases and keeps NaN, such as relu, and for a
  /// max pool. Such a function can be moved after such a pool, where there are fewer values.
  static constexpr bool keeps_order = false;
  /// A bit for each operand that makes `apply` cheaper if the compiler knows its value. A literal
  /// there is always written into the kernel.
  static constexpr unsigned folds_literals = 0;
  /// Whether `apply` takes only an instruction or two, so that several steps may each compute it.
  static constexpr bool is_cheap = false;
  /// Whether it sums products of operands 0 and 1 along one axis of each, whose other axes are the
  /// result's own. An operator with weights says so by its `form` instead.
  static constexpr bool contracts = false;
  /// Whether operand 1 must be finite and not zero.
  static constexpr bool has_scale = false;
  /// For a scan that goes forwards: the axis along which it can go on from where it left off.
  static constexpr int resumes_along = -1;
  /// Where not zero, the place of the operand whose value it pads with.
  static constexpr int padding_operand = 0;
  /// True for a mean that leaves its padding out, so that no value can stand for that.
  static constexpr bool skips_padding = false;
  /// Given if it only adds rows and columns to an image.
  static constexpr image_border border{};
  /// Adds the options as they are spelled, each after a comma. Built-in operators that differ must
  /// differ in name or in this text. Nodes' ids depend on both, so neither may ever change.
  static constexpr void describe(message& /*text*/) {}
};

/// These tell how a built-in element-wise operator runs on vectors of integers. One that `selects`
/// only compares its operands, or passes one of them on, so it cannot overflow.
template <class Op>
concept selects = Op::is_built_in && Op::only_selects;
/// It faults where operand 1 is an integer zero.
template <class Op>
concept divides = Op::is_built_in && Op::needs_divisor;
/// It is operand 0 over operand 1.
template <class Op>
concept gives_quotient = Op::is_built_in && Op::is_quotient;
/// It is as accurate as the manual says even if its operand is off by a unit in the last place.
template <class Op>
concept forgives_rounding = Op::is_built_in && Op::forgives_rounding;
/// It names a cheaper operator for an operand that is never positive.
template <class Op>
concept gains_from_sign = Op::is_built_in && requires { typename Op::if_never_positive; };
/// It rounds `in_steps(x, scale)`, and names a cheaper operator for a scale of one.
template <class Op>
concept quantizes = Op::is_built_in && requires { typename Op::if_unit_scale; };
/// Its `apply` takes no vector of integers.
template <class Op>
concept is_scalar_on_integers = Op::is_built_in && Op::takes_single_integers;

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
  bool by_lines = false;  ///< it has no other definition, so every target must use them
};

template <class Op>
concept defined_on_lines = Op::is_built_in && requires { Op::line_axis; };

template <class Op>
concept is_scan = defined_on_lines<Op> && requires { Op::kept; };

template <class Op>
concept has_cpu_kernel = requires { &Op::run_on_cpu; };
template <class Op>
concept has_cuda_kernel = requires { &Op::run_on_cuda; };

template <class Op>
inline constexpr own_kernels own_kernels_of =
    defined_on_lines<Op> ? own_kernels{true, true, true}
                         : own_kernels{has_cpu_kernel<Op>, has_cuda_kernel<Op>};

using shape_rule = tensor_type (*)(message& why, const tensor_type* operands);
using access_rule = void (*)(access_map& map, int place, const tensor_type* operands);

struct formula_view;

/// In a formula's `options`, this and a letter stand for an operand, with `a` for the first.
inline constexpr char operand_mark = '\x1A';

/// An operator's type as a value.
struct op_info {
  std::string_view name;
  std::string_view options;
  op_kind kind;
  int arity;
  pattern form;
  window_spec window;
  index_t groups;
  int vector_axis;
  bool keeps_order;
  bool adds;
  bool is_built_in;
  bool divides;
  bool has_scale;
  bool has_functor;
  own_kernels kernels;
  unsigned folds_literals;
  bool is_cheap;
  bool only_selects;
  bool contracts;
  int resumes_along;
  int padding_operand;
  bool skips_padding;
  image_border border;
  bool has_access_rule;
  access_rule access;
  const void* literal;          ///< a literal's value; otherwise null
  const formula_view* formula;  ///< a formula, or a term's syntax; otherwise null
  node_id hash = 0;             ///< of its kind, name and options

  constexpr op_info named(std::string_view new_name) const {
    op_info op = *this;
    op.name = new_name;
    op.hash = mix(mix(static_cast<node_id>(kind), new_name), options);
    return op;
  }
  /// Whether it is the built-in operator of this name.
  constexpr bool is(std::string_view wanted) const { return is_built_in && name == wanted; }
  constexpr bool is_leaf() const { return kind <= op_kind::literal; }
  /// Whether its result may share memory with its operands.
  constexpr bool only_reindexes() const {
    return kind == op_kind::reindexing || kind == op_kind::choice;
  }
};

/// As `a == b`. Under -fsanitize=undefined, g++ can tell that two addresses are equal while
/// compiling, but not that they differ.
constexpr bool is_same_operator(const op_info* a, const op_info* b) {
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
  if (std::is_constant_evaluated() && !__builtin_constant_p(a == b)) return false;
#endif
  return a == b;
}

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

/// It is no `name`, or nvcc would spell the size of a user's equally long name by way of `Op`.
template <std::size_t Size>
struct options_text {
  constexpr std::string_view view() const { return {chars, Size - 1}; }
  char chars[Size]{};
};

template <class Op>
inline constexpr auto options_of =
    first_characters<options_text, describe_options<Op>().size>(describe_options<Op>().view());

/// A user's operator may use any name for a member of its own, so the default stands in for it.
template <class Op>
using built_in_or_base = std::conditional_t<Op::is_built_in, Op, op_base>;

template <class Op>
constexpr const void* literal_of() {
  if constexpr (Op::kind == op_kind::literal) return &Op::value;
  return nullptr;
}

template <class Op>
constexpr const formula_view* view_of_formula() {
  if constexpr (Op::kind >= op_kind::formula) return &Op::view;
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
                                           Op::vector_axis,
                                           Op::keeps_order,
                                           Op::adds,
                                           Op::is_built_in,
                                           divides<Op>,
                                           Op::has_scale,
                                           has_functor<Op>,
                                           own_kernels_of<Op>,
                                           built_in_or_base<Op>::folds_literals,
                                           built_in_or_base<Op>::is_cheap,
                                           selects<Op>,
                                           built_in_or_base<Op>::contracts,
                                           built_in_or_base<Op>::resumes_along,
                                           built_in_or_base<Op>::padding_operand,
                                           built_in_or_base<Op>::skips_padding,
                                           built_in_or_base<Op>::border,
                                           has_access_rule<Op>,
                                           access_rule_of<Op>(),
                                           literal_of<Op>(),
                                           view_of_formula<Op>()}
                                       .named(Op::name);

}  // namespace loomtile::inline LOOMTILE_ISA::detail
