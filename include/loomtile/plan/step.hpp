// A step as a type: what a kernel is keyed on. It holds operators and no names or extents, so equal
// layers share one kernel.
#pragma once

#include <concepts>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>

#include "loomtile/expr/typed_op.hpp"
#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class T, int Rank>
struct core_operand {
  using reader = elements<const T, Rank>;
};

template <class Op, class... Operands>
struct core {
  using op = Op;
  template <int Place>
  using reader_at = typename std::tuple_element_t<Place, std::tuple<Operands...>>::reader;
  template <int Place>
  using element_at = std::remove_const_t<typename reader_at<Place>::value_type>;
  using places = std::index_sequence_for<Operands...>;
};

/// A stored tensor that an epilogue reads. `Axes` is as in `operand_access`, up to the step's rank.
template <class T, int... Axes>
struct epilogue_operand {
  using value_type = T;
  static constexpr int rank = sizeof...(Axes);
  static constexpr bool is_number = ((Axes < 0) && ...);

  LOOMTILE_HOST_DEVICE static constexpr int own_axis(int step_axis) {
    constexpr int axes[] = {Axes..., -1};
    return step_axis < 0 ? -1 : axes[step_axis];
  }
  LOOMTILE_HOST_DEVICE static constexpr bool varies(int step_axis) {
    return own_axis(step_axis) >= 0;
  }

  /// The stride along an axis of the step.
  LOOMTILE_HOST_DEVICE static index_t stride(const tensor_ref& tensor, int step_axis) {
    return varies(step_axis) ? tensor.strides[own_axis(step_axis)] : 0;
  }
};

template <int Place, class First, class... Rest>
LOOMTILE_INLINE LOOMTILE_HOST_DEVICE constexpr auto nth(First first, Rest... rest) {
  if constexpr (Place == 0) {
    return first;
  } else {
    return nth<Place - 1>(rest...);
  }
}

/// An argument of an instruction is `computed`, `loaded` or an `inline_literal`. A computed one
/// counts back: 0 is the result of the instruction before, or the value that entered the epilogue.
/// So leading instructions can be taken off an epilogue, and the rest keep their types.
template <int Back>
struct computed {
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto get(const auto& /*source*/, auto... values) {
    return nth<Back>(values...);
  }
};
template <int Place, class Operand>
struct loaded {
  LOOMTILE_CALLS_EITHER
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto get(const auto& source, auto... /*values*/) {
    return source.template load<Place, Operand>();
  }
};

/// A bit for each epilogue operand that is read.
template <class Argument>
inline constexpr unsigned operand_bit = 0;
template <int Place, class Operand>
inline constexpr unsigned operand_bit<loaded<Place, Operand>> = 1U << Place;

template <class Argument>
inline constexpr int distance_back = -1;
template <int Back>
inline constexpr int distance_back<computed<Back>> = Back;

/// Stands in for a quotient by a literal, whose inverse the compiler works out.
struct times_inverse_op : op_base {
  static constexpr op_kind kind = op_kind::elementwise;
  template <class V>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static V apply(V a, V b) {
    return a * quotient(V(1), b);
  }
};

template <class Op, class... Arguments>
struct instruction {
  static constexpr unsigned operands_read = (0U | ... | operand_bit<Arguments>);
  /// The farthest `computed` value that it reads, or -1 if it reads none.
  static constexpr int reads_back = [] {
    int farthest = -1;
    for (const int back : {-1, distance_back<Arguments>...})
      farthest = back > farthest ? back : farthest;
    return farthest;
  }();

  LOOMTILE_CALLS_EITHER
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto get(const auto& source, auto... values) {
    if constexpr (Op::kind == op_kind::literal) {
      return inline_literal<Op>::get(source);
    } else {
      return operator_call<Op>::on(source, Arguments::get(source, values...)...);
    }
  }
};

/// How the CPU calls operators. `as_written` keeps -ffast-math from regrouping the arithmetic of
/// one operator with that of the next.
struct host_source {
  template <class Op, class Operand>
  using reader = typename Operand::reader;

  template <class Op>
  LOOMTILE_INLINE static auto apply(auto... values) {
    if constexpr (requires { Op::fault_in(values...); }) require_no(Op::fault_in(values...));
    if constexpr (has_functor<Op>) {
      static_assert(std::is_invocable_v<typename Op::functor, decltype(values)&...>,
                    "loomtile: on the CPU a function object is given SIMD vectors, so make its "
                    "call operator a template");
      return as_written(as_result<Op>(typename Op::functor{}(values...)));
    } else {
      return as_written(Op::apply(values...));
    }
  }
  template <class Op>
  static auto define(const position& at, const auto&... operands) {
    if constexpr (requires { Op::fault_in(at, operands...); })
      require_no(Op::fault_in(at, operands...));
    if constexpr (has_functor<Op>) {
      return apply<Op>(Op::cells(at, operands...));
    } else {
      return as_written(Op::at(at, operands...));
    }
  }
};

/// Element-wise operators as a straight-line program, for scalars and vectors alike. `source` has
/// `load<Place, Operand>()` for an operand at the current position, `broadcast(constant)`, and
/// `apply<Op>(values...)`. The values at hand are passed on with the latest first.
template <class... Instructions>
struct epilogue;

template <>
struct epilogue<> {
  static constexpr unsigned operands_read = 0;

  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(const auto& /*source*/, auto... values) {
    return nth<0>(values...);
  }
};

template <class First, class... Rest>
struct epilogue<First, Rest...> {
  static constexpr unsigned operands_read = (First::operands_read | ... | Rest::operands_read);

  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto apply(const auto& source, auto... values) {
    return epilogue<Rest...>::apply(source, First::get(source, values...), values...);
  }
};

/// Whether these instructions read nothing earlier than the latest value before the first of them.
template <class... Instructions>
inline constexpr bool need_one_value = [] {
  [[maybe_unused]] int earlier = 0;
  return ((Instructions::reads_back <= earlier++) && ...);
}();

template <class... Operands>
struct epilogue_operand_list {
  static constexpr int size = sizeof...(Operands);

  /// Calls `visit(place, Operand{})` for each.
  LOOMTILE_INLINE static constexpr void for_each([[maybe_unused]] auto visit) {
    [[maybe_unused]] int place = 0;
    (visit(place++, Operands{}), ...);
  }
};

/// `Producer` is the step of `step_call::producer`, or `absent`. For the rest see companions.hpp.
template <class Producer, bool IsCompanion, class... Companions>
struct place_in_stage {
  using producer = Producer;
  static constexpr bool shares_loops = IsCompanion || sizeof...(Companions) > 0;
};

/// One of those. `Places` has a bit for each of its leader's epilogue operands that is its value.
template <class Step, auto Choice, class Producer, unsigned Places, bool Stores, bool IsPaired>
struct companion {
  using step = Step;
  using producer = Producer;
  static constexpr auto choice = Choice;
  static constexpr unsigned places = Places;
  static constexpr bool stores = Stores;
  static constexpr bool is_paired = IsPaired;
};

/// On a device, one step of a launch. `Sources` has a number for each operand of its core, and then
/// of its epilogue: the place of the step in the launch that computes it, or -1 if it is in memory.
template <class Step, auto Choice, int... Sources>
struct launched_step {
  using step = Step;
  static constexpr auto choice = Choice;
  LOOMTILE_HOST_DEVICE static constexpr int source_of(int operand) {
    const int sources[] = {Sources..., -1};
    return sources[operand];
  }
};

/// A device's `Place`. The last step of a launch gets all its steps, and the others none.
template <class... Steps>
struct launch_steps {};

/// output = After(Pool(Before(Core))). Without a pool, `After` is empty.
template <class T, int Rank, class Core, class Before, class Pool, class After, class Operands>
struct step {
  using value_type = T;
  using core = Core;
  using before = Before;
  using pool = Pool;
  using after = After;
  using epilogue_operands = Operands;
  static constexpr int rank = Rank;
  static constexpr bool has_core = !std::same_as<Core, absent>;
  static constexpr bool has_pool = !std::same_as<Pool, absent>;

  static constexpr image_axes axes = [] {
    if constexpr (has_core) return image_axes_for(Core::op::form, Rank);
    return image_axes_for(pattern::none, Rank);
  }();
};

template <class Step>
concept is_formula_step = Step::core::op::kind == op_kind::formula;

template <class Step>
concept is_line_step = defined_on_lines<typename Step::core::op>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
