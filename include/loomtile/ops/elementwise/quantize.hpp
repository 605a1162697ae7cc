// Converts between floats and narrow integers, as ONNX's QuantizeLinear and DequantizeLinear do.
#pragma once

#include <cfloat>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "loomtile/expr/subexpression.hpp"
#include "loomtile/ops/elementwise/arithmetic.hpp"
#include "loomtile/ops/elementwise/cast.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The operands are the value, a scale, and unless it is `lit<0>` a zero point of type `T`.
template <class T, int Axis, bool HasZero>
struct scaling_op : op_base {
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = HasZero ? 3 : 2;
  static constexpr int vector_axis = Axis < 0 ? max_rank : Axis;
  static constexpr bool has_scale = true;

  static constexpr void describe(message& text) {
    text.add({HasZero ? "" : ", 0", ", ", dtype_of<T>, ", axis<", Axis, ">"});
  }

  /// `block` is the `block_size`, or zero.
  static constexpr bool check(message& why, int block, const tensor_type& x,
                              const tensor_type& scale, const auto&... zero) {
    if (!check_float(why, "scale", scale)) return false;
    if (((zero.element != dtype_of<T>) || ...)) why.add({"the zero point must hold ", dtype_of<T>});
    for (const tensor_type& each : {scale, zero...}) {
      const bool is_one_number =
          block == 0 && (each.rank() == 0 || (each.rank() == 1 && each.broadcasts(0)));
      if (!why.empty() || is_one_number || !check_axis(why, Axis, x)) continue;
      extents wanted = block == 0 ? extents{x[Axis]} : x.shape;
      if (block > 0 && x[Axis] != dyn) wanted[Axis] = ceil_div(x[Axis], block);
      bool fits = each.rank() == wanted.rank();
      for (int axis = 0; fits && axis < wanted.rank(); ++axis)
        fits = may_equal(each[axis], wanted[axis]);
      if (!fits)
        why.add(
            {"a scale or zero point is ", each.shape, ". For axis ", Axis, " of the input ",
             x.shape, " make it ", wanted,
             block == 0 && each.dyn_axes == 0 ? " or one number, or choose another axis<N>" : ""});
    }
    return why.empty();
  }

  template <class X, class... Zero>
  LOOMTILE_HOST_DEVICE static fault fault_in(X /*x*/, float scale, Zero... /*zero*/) {
    return scale != 0 && is_finite(scale) ? fault::none : fault::bad_scale;
  }
};

/// How a `quantize` divides by its scale.
enum class division : std::uint8_t { exact, by_reciprocal, by_one };

template <class T, int Axis, bool HasZero, division Divides>
struct rounding_op : scaling_op<T, Axis, HasZero> {
  using if_unit_scale = rounding_op<T, Axis, HasZero, division::by_one>;

  static constexpr std::string_view name = "quantize";
  static constexpr float lowest = std::numeric_limits<T>::min();
  static constexpr float highest = std::numeric_limits<T>::max();

  static constexpr void describe(message& text) {
    scaling_op<T, Axis, HasZero>::describe(text);
    if (Divides == division::by_reciprocal) text.add({", by the reciprocal"});
  }

  static constexpr tensor_type shape_in_blocks(message& why, int block, const tensor_type& x,
                                               const auto&... rest) {
    return check_float(why, "input", x) && rounding_op::check(why, block, x, rest...)
               ? tensor_type{dtype_of<T>, x.shape}
               : tensor_type{};
  }
  static constexpr tensor_type shape(message& why, const auto&... operands) {
    return shape_in_blocks(why, 0, operands...);
  }

  /// What is rounded.
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V in_steps(V x, [[maybe_unused]] V scale) {
    if constexpr (Divides == division::exact) {
      return quotient(x, scale);
    } else if constexpr (Divides == division::by_reciprocal) {
      return x * clamp(quotient(V(1), scale), V(-FLT_MAX), V(FLT_MAX));
    } else {
      return x;
    }
  }

  template <class V, class... Zero>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(V x, V scale, Zero... zero) {
    constexpr float rounder = 0x1.8p23F;  // a sum with it rounds to an integer, with ties to even
    const V low = (V(lowest) - ... - as_float(zero));
    const V high = (V(highest) - ... - as_float(zero));
    const V result = value_barrier(clamp(in_steps(x, scale), low, high) + V(rounder)) -
                     (V(rounder) - ... - as_float(zero));
    return static_cast<std::conditional_t<float_vector<V>, V, T>>(result);
  }
};

template <class T, int Axis, bool HasZero>
using quantize_op = rounding_op<T, Axis, HasZero, division::exact>;
/// Quantises the result of an integer convolution or `linear`. It multiplies by the scale's
/// reciprocal, which a whole tile shares, since a division for each element would take longer than
/// a short sum.
template <class T, int Axis, bool HasZero>
using requantize_op = rounding_op<T, Axis, HasZero, division::by_reciprocal>;

/// Whether only element-wise operators and pools lie between the root and some integer sums.
template <class X>
static constexpr bool follows_integer_sums(X /*value*/) {
  if constexpr (!refused<X>) {
    for (upstream_walk<X::list::entry.size> walk(X::list::entry, X::root::id); walk.has_next();) {
      const basic_node_info<node_id>& node = *walk.next().node;
      if (has_weights(node.op->form)) {
        if (node.type->element == dtype::i32) return true;
      } else if (!is_byte(node.type->element) &&
                 (node.op->kind == op_kind::elementwise || node.op->form == pattern::pooling)) {
        walk.follow(node);
      }
    }
  }
  return false;
}

template <class T, int Axis, bool HasZero>
struct dequantize_op : scaling_op<T, Axis, HasZero> {
  static constexpr std::string_view name = "dequantize";
  static constexpr bool is_cheap = true;

  static constexpr tensor_type shape_in_blocks(message& why, int block, const tensor_type& x,
                                               const auto&... rest) {
    if (!is_narrow_integer(x.element) && x.element != dtype::i32)
      return refuse(
          why, {"the input is ", x.element, x.shape, ". It must hold u8, i8, u16, i16 or i32"});
    return dequantize_op::check(why, block, x, rest...) ? tensor_type{dtype::f32, x.shape}
                                                        : tensor_type{};
  }
  static constexpr tensor_type shape(message& why, const auto&... operands) {
    return shape_in_blocks(why, 0, operands...);
  }

  LOOMTILE_CALLS_EITHER
  template <class X, class V, class... Zero>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(X x, V scale, Zero... zero) {
    if constexpr (std::integral<X>) {
      return exact_product(static_cast<float>((i64{x} - ... - zero)), scale);
    } else if constexpr (std::same_as<T, i32> && HasZero) {
      return exact_product(difference(x.to_integers(), zero...), scale);
    } else {
      return exact_product((as_float(x) - ... - zero), scale);
    }
  }

 private:
  /// `a - b` as floats, rounded once. Floats hold the differences of both halves exactly.
  template <class V>
  LOOMTILE_INLINE static auto difference(V a, V b) {
    const V low[] = {a.template wrapped_to<u16>(), b.template wrapped_to<u16>()};
    return as_float(a - low[0]) - as_float(b - low[1]) + as_float(low[0] - low[1]);
  }
};

/// `Op` with a scale for each block along its axis.
template <class Op, int Block>
struct in_blocks : op_base {
  static constexpr std::string_view name = Op::name;
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = Op::arity;
  static constexpr bool has_scale = true;

  static constexpr void describe(message& text) {
    Op::describe(text);
    describe_list(text, "block_size", {Block});
  }
  static constexpr tensor_type shape(message& why, const auto&... operands) {
    return Op::shape_in_blocks(why, Block, operands...);
  }

  LOOMTILE_HOST_DEVICE static position block_of(position index) {
    index[Op::vector_axis] /= Block;
    return index;
  }
  LOOMTILE_HOST_DEVICE static fault fault_in(const position& index, const auto& x,
                                             const auto&... rest) {
    return Op::fault_in(x[index], rest[block_of(index)]...);
  }
  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x, const auto&... rest) {
    return Op::apply(x[index], rest[block_of(index)]...);
  }
};

/// Stands for the call until `lowering` turns it into one of the operators above.
template <template <class, int, bool> class Op, class T, int Axis, int Block>
struct scaling_call {
  static constexpr std::string_view name = Op<u8, 0, false>::name;
  using stored_type = T;
  template <bool HasZero>
  using op =
      std::conditional_t<Block == 0, Op<T, Axis, HasZero>, in_blocks<Op<T, Axis, HasZero>, Block>>;
};

template <class E>
concept zero_literal = is_literal<E> && E::root::op::value == 0;

template <class Call>
inline constexpr bool scales = false;
template <template <class, int, bool> class Op, class T, int Axis, int Block>
inline constexpr bool scales<scaling_call<Op, T, Axis, Block>> = true;
template <class Call>
concept is_scaling_call = scales<Call>;

template <class Call, class Scale>
using scale_in = decltype(in_type_of<Call, Scale, literal_expr<float, 1>>());

template <class Scale>
concept unusable_scale =
    is_literal<Scale> && (Scale::root::op::written.mantissa == 0 ||
                          Scale::root::op::written.exponent == number::not_finite);

template <class Call, class Zero>
concept needs_no_zero = zero_literal<Zero> || half_float<typename Call::stored_type>;

// These are three specialisations and not one function, because a function would lengthen the
// compiler's trace of an error.
template <is_scaling_call Call, class X, class Scale, class Zero>
  requires unusable_scale<scale_in<Call, Scale>>
struct lowering<Call, X, Scale, Zero>
    : refusal<message{Call::name, ": the scale is lit<",
                      scale_in<Call, Scale>::root::info.op->options.substr(2),
                      ">. It must be finite and not zero"}> {
  using type = refused_expr;
};
template <is_scaling_call Call, class X, class Scale, class Zero>
  requires(!unusable_scale<scale_in<Call, Scale>> && needs_no_zero<Call, Zero>)
struct lowering<Call, X, Scale, Zero> {
  using type = decltype(apply<typename Call::template op<false>, X, scale_in<Call, Scale>>());
};
template <is_scaling_call Call, class X, class Scale, class Zero>
  requires(!unusable_scale<scale_in<Call, Scale>> && !needs_no_zero<Call, Zero>)
struct lowering<Call, X, Scale, Zero> {
  using zero = decltype(in_type_of<Call, Zero, literal_expr<typename Call::stored_type, 0>>());
  using type = decltype(apply<typename Call::template op<true>, X, scale_in<Call, Scale>, zero>());
};

template <class T>
struct quantize_signature {
  static constexpr std::string_view name = "quantize";
  static constexpr std::string_view usage = "x | quantize<u8>(scale, zero)";
  static constexpr int arity = 3;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::block_size};
  template <options Options, class X, class...>
  using op = std::conditional_t<
      follows_integer_sums(X{}),
      scaling_call<requantize_op, T, Options.axis_or(1, type_of<X>.rank()), Options.block_size>,
      scaling_call<quantize_op, T, Options.axis_or(1, type_of<X>.rank()), Options.block_size>>;
};

struct dequantize_signature {
  static constexpr std::string_view name = "dequantize";
  static constexpr std::string_view usage = "x | dequantize(scale, zero)";
  static constexpr int arity = 3;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::block_size};
  template <options Options, class X, class...>
  using op = scaling_call<dequantize_op, element_t<X>, Options.axis_or(1, type_of<X>.rank()),
                          Options.block_size>;
};

}  // namespace detail

/// `x | quantize<u8>(scale, zero, options...)`
/// `x / scale`, rounded with ties to even, plus `zero`, saturated. Scale and zero point are each
/// one number, or a vector along axis 1 or `axis<N>`, or with `block_size<N>` one for each block.
template <class T>
  requires element<T> && (detail::is_narrow_integer(detail::dtype_of<T>))
inline constexpr detail::operator_function<detail::quantize_signature<T>> quantize{};

/// `x | dequantize(scale, zero, options...)`
/// `(x - zero) * scale`, with the options of `quantize`. A convolution or `linear` of two of these
/// is summed in integers, and then scaled.
inline constexpr detail::operator_function<detail::dequantize_signature> dequantize{};

}  // namespace loomtile::inline LOOMTILE_ISA
