// The kernel of a row chain: a pass for each step, which a driver that is no template calls.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/reduction/totals.hpp"
#include "loomtile/cpu/rows/driver.hpp"
#include "loomtile/cpu/rows/loop.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A reduction's epilogue, with the reduced values as one more operand.
template <class Instructions, class Operands>
struct results_formula;
template <class Instructions, class... Operands>
struct results_formula<Instructions, epilogue_operand_list<Operands...>>
    : map_formula<Instructions, epilogue_operand_list<Operands..., whole_operand<float>>> {};

template <class Op, class... Arguments>
constexpr bool has_name(instruction<Op, Arguments...> /*call*/, std::string_view name) {
  if constexpr (requires { Op::name; }) return Op::is_built_in && Op::name == name;
  return false;
}

/// Whether the last operator of a step's epilogue is the built-in one of this name.
template <class Step>
constexpr bool ends_with(std::string_view name) {
  if constexpr (std::same_as<Step, absent>) {
    return false;
  } else {
    return [&]<class... Instructions>(epilogue<Instructions...> /*all*/) {
      bool is_last = false;
      return ((is_last = has_name(Instructions{}, name)), ..., is_last);
    }(typename Step::before{});
  }
}

/// `Leader` and each of `Companions` is a `companion`. The vectors run along `Axis`.
template <class V, int Axis, index_t CacheBytes, class Leader, class... Companions>
class row_chain_kernel : public kernel_base {
  template <class Companion, unsigned Divisors = 0>
  static constexpr row_step step_of() {
    using own = typename Companion::step;
    using T = typename own::value_type;
    if constexpr (own::has_core) {
      using reducer = typename own::core::op::reducer;
      using producer = typename Companion::producer;
      constexpr bool has_producer = !std::same_as<producer, absent>;
      using operand =
          std::conditional_t<has_producer,
                             step_formula<std::conditional_t<has_producer, producer, own>>,
                             stored_value<float>>;
      using kept = std::conditional_t<Companion::is_paired, float, absent>;
      using totals = total_loops<reducer, float, float>;
      return {.elements = row_pass_of<V, operand, Axis, kept, reducer>,
              .totals = {&totals::clear, &totals::add,
                         &totals::template finish<typename totals::total, totals_room>},
              .results = row_pass_of<
                  V, results_formula<typename own::before, typename own::epilogue_operands>, -1, T>,
              .is_stored = Companion::stores};
    } else if constexpr (Companion::is_paired) {
      return {.elements = {}, .results = {}, .is_stored = Companion::stores};
    } else {
      return {.elements = row_pass_of<V, step_formula<own>, Axis, T, absent, Divisors>,
              .results = {},
              .is_stored = Companion::stores};
    }
  }

  /// A sum of exponentials and the root of a mean are rounded already, so a quotient by one may be
  /// rounded twice. Any other sum may be exact, as one of counts is.
  template <class Companion>
  static constexpr unsigned inexact_places() {
    using own = typename Companion::step;
    if constexpr (own::has_core) {
      using reducer = typename own::core::op::reducer;
      const bool is_rounded = (reducer::sums && ends_with<typename Companion::producer>("exp")) ||
                              (std::same_as<reducer, mean_of_all> && ends_with<own>("sqrt"));
      return is_rounded ? Companion::places : 0;
    }
    return 0;
  }

  /// The cache should hold a block of the input, of the output, and of one value between them.
  static constexpr index_t block = min_of(CacheBytes / 3 / index_t{sizeof(float)}, block_elements);

  static constexpr row_step steps[] = {step_of<Leader, (0U | ... | inexact_places<Companions>())>(),
                                       step_of<Companions>()...};
  static constexpr row_chain chain{steps,
                                   1 + sizeof...(Companions),
                                   (Leader::choice.reduced | ... | Companions::choice.reduced),
                                   Axis,
                                   V::lanes,
                                   block};

 public:
  static index_t scratch_bytes(const step_call& call) {
    return row_driver::scratch_bytes(chain, call);
  }
  static void run(const step_call& call) { row_driver::run(chain, call); }
};

struct row_chain_companion : kernel_base {
  static void run(const step_call& /*call*/) {}
};

template <class Step, class V, auto Choice, index_t CacheBytes, class Producer, bool IsCompanion,
          class... Companions>
auto row_chain_kernel_for(place_in_stage<Producer, IsCompanion, Companions...> /*place*/) {
  if constexpr (IsCompanion) {
    return std::type_identity<row_chain_companion>{};
  } else {
    // A leader that reduces is paired with the last map, which is its first companion.
    constexpr int axes[] = {Choice.vector_axis, Companions::choice.vector_axis...};
    using leader = companion<Step, Choice, Producer, 0, true, Step::has_core>;
    return std::type_identity<
        row_chain_kernel<V, axes[Step::has_core ? 1 : 0], CacheBytes, leader, Companions...>>{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
