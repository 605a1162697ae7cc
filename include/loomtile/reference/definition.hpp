// One element of a step's output, from its operators' own definitions. This is the generic core of
// every target.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/formula/definition.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The extents of a formula's variables in a run. Any other step has `absent`.
template <class Step>
auto loop_extents_of([[maybe_unused]] const step_call& call) {
  if constexpr (is_formula_step<Step>) {
    tensor_type types[max_operands];
    for (int place = 0; place < Step::core::op::arity; ++place)
      types[place].shape = call.operand(place).shape;
    return Step::core::op::extents_for(types);
  } else {
    return absent{};
  }
}
template <class Step>
using loop_extents = std::conditional_t<is_formula_step<Step>, variable_extents, absent>;

/// `Tensors` has `operand(place)` and `epilogue_operand(place)`, `unpooled()` for the extents of
/// the core's value, and its `loop_extents` as `loops`. `Caller` calls operators, as `host_source`
/// does.
template <class Step, class Tensors, class Caller>
struct definition {
  const Tensors& tensors;
  Caller caller;

  LOOMTILE_HOST_DEVICE auto at(const position& index) const {
    if constexpr (Step::has_pool) {
      return Step::after::apply(source{caller, tensors, index}, pooled(index));
    } else {
      return before_pool(index);
    }
  }

  /// For a step with no pool, where the core's value is at hand.
  LOOMTILE_HOST_DEVICE auto after_core(const position& index, auto value) const {
    return Step::before::apply(source{caller, tensors, index}, value);
  }

 private:
  struct source : Caller {
    const Tensors& tensors;
    const position& at;

    LOOMTILE_CALLS_EITHER
    template <int Place, class Operand>
    LOOMTILE_HOST_DEVICE auto load() const {
      const tensor_ref& tensor = tensors.epilogue_operand(Place);
      index_t offset = 0;
      LOOMTILE_UNROLL_AXES
      for (int axis = 0; axis < Step::rank; ++axis)
        offset += at[axis] * Operand::stride(tensor, axis);
      return widened(static_cast<const typename Operand::value_type*>(tensor.data)[offset]);
    }

    LOOMTILE_HOST_DEVICE static auto broadcast(auto constant) { return constant; }
  };

  /// The pool's operand, computed as it is read.
  struct unpooled_values {
    using value_type = decltype(std::declval<const definition&>().before_pool(position{}));
    using wide = wide_of<Caller>;
    const definition& step;

    LOOMTILE_CALLS_EITHER
    LOOMTILE_HOST_DEVICE index_t extent(int axis) const { return step.tensors.unpooled()[axis]; }
    LOOMTILE_HOST_DEVICE value_type operator()(auto... index) const {
      return step.before_pool({{index...}});
    }
  };

  LOOMTILE_CALLS_EITHER
  LOOMTILE_HOST_DEVICE auto pooled(const position& index) const {
    return caller.template define<typename Step::pool>(index, unpooled_values{*this});
  }

  LOOMTILE_HOST_DEVICE auto before_pool(const position& index) const {
    if constexpr (Step::has_core) {
      return after_core(index,
                        core_value(index, typename Step::core{}, typename Step::core::places{}));
    } else {
      return after_core(index, absent{});
    }
  }

  LOOMTILE_CALLS_EITHER
  template <class Op, class... Operands, std::size_t... Place>
  LOOMTILE_HOST_DEVICE auto core_value(const position& index, core<Op, Operands...> /*core*/,
                                       std::index_sequence<Place...> /*places*/) const {
    if constexpr (Op::kind == op_kind::formula) {
      return element_of_formula<Op>(index, tensors, tensors.loops, caller);
    } else {
      return caller.template define<Op>(
          index, typename Caller::template reader<Op, Operands>(tensors.operand(Place))...);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
