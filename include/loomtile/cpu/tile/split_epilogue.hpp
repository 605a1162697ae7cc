// Divides a step's epilogue between the micro-kernel and a function of its own.
//
// A leading bias, and a ReLU or clip after it, become arguments of the micro-kernel. Most layers
// have nothing more. Anything else is either inlined, which takes a micro-kernel of its own, or
// runs apart on each tile while that is in the first-level cache.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/tile/writer.hpp"
#include "loomtile/ops/elementwise/activation.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Takes the addition of a `Sum` that varies only by channel off the front of an epilogue.
template <class Epilogue, image_axes Axes, class Sum>
struct without_bias {
  static constexpr int bias = -1;
  using rest = Epilogue;
};

template <class Op, int Place, class Operand, class... Rest, image_axes Axes, class Sum>
  requires(Op::adds && std::same_as<typename Operand::value_type, Sum> && need_one_value<Rest...> &&
           !Operand::varies(Axes[dim::n]) && !Operand::varies(Axes[dim::h]) &&
           !Operand::varies(Axes[dim::w]))
struct without_bias<epilogue<instruction<Op, computed<0>, loaded<Place, Operand>>, Rest...>, Axes,
                    Sum> {
  static constexpr int bias = Place;
  using rest = epilogue<Rest...>;
};

/// Takes a ReLU or a clip off the front of an epilogue.
template <class Epilogue>
struct without_bounds {
  static constexpr int low = -1;
  static constexpr int high = -1;
  using rest = Epilogue;
};

template <class... Rest>
  requires need_one_value<Rest...>
struct without_bounds<epilogue<instruction<relu_op, computed<0>>, Rest...>> {
  static constexpr int low = epilogue_description::zero;
  static constexpr int high = -1;
  using rest = epilogue<Rest...>;
};

template <int Low, int High, class A, class B, class... Rest>
  requires need_one_value<Rest...>
struct without_bounds<
    epilogue<instruction<clip_op, computed<0>, loaded<Low, A>, loaded<High, B>>, Rest...>> {
  static constexpr int low = Low;
  static constexpr int high = High;
  using rest = epilogue<Rest...>;
};

/// Whether each operator takes only a few instructions.
template <class Part>
inline constexpr bool is_short_formula = true;
template <class Op, class... Arguments>
inline constexpr bool is_short_formula<instruction<Op, Arguments...>> =
    built_in_or_base<Op>::is_cheap || std::same_as<Op, hard_swish_op> ||
    std::same_as<Op, hard_sigmoid_op> || std::same_as<Op, leaky_relu_op>;
template <class... Instructions>
inline constexpr bool is_short_formula<epilogue<Instructions...>> =
    (is_short_formula<Instructions> && ...);

/// A step that is not expected to change a layout does without the code for that.
template <class T, bool ChangesLayout>
constexpr matrix_copy staging_copy() {
  if constexpr (ChangesLayout) {
    return matrix_copy_of<T>;
  } else {
    return small_matrix_copy_of<T>;
  }
}

/// A step's output and epilogue operands, as `Epilogue` uses them.
template <class Epilogue, bool ChangesLayout, image_axes Axes, class Operands,
          class = std::make_integer_sequence<int, Operands::size>>
struct tensor_table;

template <class Epilogue, bool ChangesLayout, image_axes Axes, class... Operands, int... Place>
struct tensor_table<Epilogue, ChangesLayout, Axes, epilogue_operand_list<Operands...>,
                    std::integer_sequence<int, Place...>> {
  template <class Operand, int At>
  static constexpr operand_description describe() {
    using T = typename Operand::value_type;
    operand_description operand{{}, sizeof(T), nullptr, Epilogue::is_pooled(At)};
    for (int part = 0; part < 4; ++part) operand.axes.of[part] = Operand::own_axis(Axes.of[part]);
    if constexpr (Epilogue::template reads_tensor<Operand>(At))
      operand.copy = staging_copy<T, ChangesLayout>();
    return operand;
  }

  using element = typename Epilogue::element;
  static constexpr operand_description rows[] = {
      {{{0, 1, 2, 3}}, sizeof(element), staging_copy<element, ChangesLayout>(), false},
      describe<Operands, Place>()...};
};

/// `Sums` is the vector that the micro-kernel sums in.
template <class Step, class Sums, dim Axis, bool HasShortSums, bool ChangesLayout = true,
          bool StartsFromBias = true>
class split_epilogue {
  using T = typename Step::value_type;
  static constexpr bool has_floats =
      std::same_as<typename Step::core::template element_at<0>, float>;
  static constexpr bool multiplies = has_weights(Step::core::op::form);
  using sum_type = std::conditional_t<multiplies && !has_floats, i32, float>;

  template <bool Takes, class Taken>
  using front = std::conditional_t<Takes, Taken, epilogue<>>;
  static constexpr bool takes_bias =
      StartsFromBias && multiplies && std::same_as<sum_type, typename Sums::value_type>;
  using bias = without_bias<front<takes_bias, typename Step::before>, Step::axes, sum_type>;
  using after_bias =
      std::conditional_t<bias::bias == -1, typename Step::before, typename bias::rest>;
  using bounds = without_bounds<front<has_floats, after_bias>>;
  using before = std::conditional_t<bounds::low == -1, after_bias, typename bounds::rest>;

  static constexpr bool is_plain = std::same_as<before, epilogue<>> && !Step::has_pool &&
                                   std::same_as<T, typename Sums::value_type>;
  static constexpr bool reads_operands = (before::operands_read | Step::after::operands_read) != 0;
  using shared = plain_epilogue<Sums, Axis>;
  using own = std::conditional_t<
      is_plain, shared,
      vector_epilogue<
          Sums, Axis,
          epilogue_program<sum_type, T, Step::axes, before, typename Step::pool,
                           typename Step::after,
                           std::conditional_t<reads_operands, typename Step::epilogue_operands,
                                              epilogue_operand_list<>>>>>;
  using tensors = tensor_table<own, ChangesLayout, Step::axes, typename Step::epilogue_operands>;
  static constexpr bool is_inline = is_plain || Step::has_pool || HasShortSums;

  static constexpr tile_finisher apart() {
    if constexpr (!is_inline) return &run_apart<own, Sums, Axis>;
    return nullptr;
  }

 public:
  /// What the micro-kernel is compiled with.
  using inlined = std::conditional_t<is_inline, own, shared>;

  /// Whether what follows the bias and the bounds is a few instructions on floats, which read no
  /// tensor.
  static constexpr bool is_short_activation = std::same_as<T, float> && !Step::has_pool &&
                                              is_short_formula<before> && own::reads_only_numbers();

  static constexpr epilogue_description description{.bias = bias::bias,
                                                    .low = bounds::low,
                                                    .high = bounds::high,
                                                    .has_masks = own::has_masks,
                                                    .apart = apart(),
                                                    .pool = own::pool,
                                                    .operand_count = Step::epilogue_operands::size,
                                                    .tensors = tensors::rows};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
