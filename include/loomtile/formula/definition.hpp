// One element of a formula, for the generic core of every target.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/core/wide.hpp"
#include "loomtile/formula/bounds.hpp"
#include "loomtile/formula/evaluator.hpp"
#include "loomtile/ops/reduction/reducers.hpp"
#include "loomtile/ops/reindexing/gather.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Counts an index from data from the start of its axis. One outside it is a fault, and gives zero.
struct checked_index_op {
  LOOMTILE_HOST_DEVICE static fault fault_in(index_t index, index_t extent) {
    return counted_from_start(index, extent) < 0 ? fault::read_out_of_range : fault::none;
  }
  LOOMTILE_HOST_DEVICE static index_t apply(index_t index, index_t extent) {
    return max_of(counted_from_start(index, extent), 0);
  }
};

/// `Sum` is the type in which it sums floats.
template <reduces_by How, class T, class Sum>
class element_reducer {
 public:
  LOOMTILE_HOST_DEVICE void add_product(int /*member*/, float a, float b) {
    total_ += Sum{a} * Sum{b};
  }

  LOOMTILE_HOST_DEVICE void add(int /*member*/, T value, [[maybe_unused]] index_t index) {
    if constexpr (How == reduces_by::sum) {
      total_ = static_cast<wide>(wrapping(total_) + wrapping(static_cast<wide>(value)));
    } else {
      // NOLINTNEXTLINE(misc-redundant-expression): tests for NaN
      const bool wins = total_ == total_ && !(takes_largest ? value <= total_ : value >= total_);
      if (wins) total_ = value, index_ = index;
    }
  }

  LOOMTILE_HOST_DEVICE void end_turn() {}

  LOOMTILE_HOST_DEVICE auto result(int /*member*/) const {
    if constexpr (How >= reduces_by::argmax) {
      return index_;
    } else {
      return static_cast<T>(total_);
    }
  }

 private:
  static constexpr bool takes_largest = How == reduces_by::max || How == reduces_by::argmax;
  using wide = std::conditional_t<How == reduces_by::sum && std::floating_point<T>, Sum, T>;
  static constexpr T none = How == reduces_by::sum ? T{0} : farthest<T, (takes_largest ? -1 : 1)>;

  wide total_ = none;
  i64 index_ = 0;
};

/// The terms of a reduction, or `dyn` unless they are known to be few.
constexpr index_t few_terms_of(const formula_view& formula, int node) {
  index_t terms = 1;
  for (int variable = 0; variable < formula.variable_count; ++variable) {
    const formula_variable& own = formula.variables[variable];
    if (own.loop != formula[node].number) continue;
    if (own.extent == dyn || (terms *= min_of(own.extent, 1 << 16)) >= 1 << 16) return dyn;
  }
  return terms;
}
template <class Formula, int Node>
inline constexpr index_t few_terms = few_terms_of(Formula::view, Node);

template <class Formula, index_t Place>
inline constexpr bool is_padded = Formula::view.operands[Place].border.is_given;

/// `Tensors` has `operand(place)`, and `Caller` calls operators, as in reference/definition.hpp.
template <class Formula, class Tensors, class Caller>
struct element_machine {
  static constexpr int count = 1;
  template <int Variable>
  static constexpr bool unrolls = false;
  template <class T>
  using loaded = T;
  template <int Node>
  using reducer = element_reducer<node_of<Formula, Node>::how,
                                  typename node_of<Formula, node_of<Formula, Node>::first>::type,
                                  sum_type<Caller, few_terms<Formula, Node>>>;

  struct scalars : Caller {
    LOOMTILE_HOST_DEVICE static auto broadcast(auto constant) { return constant; }
  };
  LOOMTILE_HOST_DEVICE scalars source() const { return {caller}; }

  LOOMTILE_HOST_DEVICE static const auto& moved(const auto& at, int /*member*/) { return at; }

  template <int Variable>
  LOOMTILE_HOST_DEVICE index_t extent() const {
    return extents[Variable];
  }

  template <int Index, class T>
  LOOMTILE_HOST_DEVICE static T coordinate(const auto& at) {
    return static_cast<T>(index_at<Formula, Index>(at));
  }

  LOOMTILE_CALLS_EITHER
  template <int Node>
  LOOMTILE_HOST_DEVICE auto read(const auto& at, const auto&... values) const {
    using node = node_of<Formula, Node>;
    static_assert(!is_padded<Formula, node::number>,
                  "only the CPU's vector kernel reads through a pad");
    const tensor_ref& tensor = tensors.operand(node::number);
    return static_cast<const typename node::type*>(
        tensor.data)[offset_in(tensor, typename node::arguments{}, at, values...)];
  }

  template <int... Index>
  LOOMTILE_HOST_DEVICE index_t offset_in([[maybe_unused]] const tensor_ref& tensor,
                                         std::integer_sequence<int, Index...> /*indices*/,
                                         [[maybe_unused]] const auto& at,
                                         const auto&... values) const {
    index_t offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset += index<Index>(at, values, tensor.shape[axis]) * tensor.strides[axis], ++axis), ...);
    return offset;
  }

  LOOMTILE_CALLS_EITHER
  template <int Index>
  LOOMTILE_HOST_DEVICE index_t index([[maybe_unused]] const auto& at,
                                     [[maybe_unused]] const auto& value,
                                     [[maybe_unused]] index_t length) const {
    if constexpr (node_of<Formula, Index>::is_index) {
      return index_at<Formula, Index>(at);
    } else {
      return caller.template apply<checked_index_op>(static_cast<index_t>(+value), length);
    }
  }

  const Tensors& tensors;
  const variable_extents& extents;
  Caller caller;
};

LOOMTILE_CALLS_EITHER
template <class Formula, class Tensors, class Caller>
LOOMTILE_HOST_DEVICE auto element_of_formula(const position& index, const Tensors& tensors,
                                             const variable_extents& extents,
                                             const Caller& caller) {
  using machine_type = element_machine<Formula, Tensors, Caller>;
  using evaluator = formula_evaluator<Formula, machine_type>;
  typename evaluator::variables at{};
  for (int axis = 0; axis < Formula::rank; ++axis) at.of[axis] = index[axis];
  const machine_type machine{tensors, extents, caller};
  typename node_of<Formula, evaluator::root>::type result{};
  evaluator(machine).evaluate(at, [&](int /*member*/, auto value) { result = value; });
  return result;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
