// The reduction class: a step whose core reduces whole axes of one operand.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "loomtile/cpu/map/loop.hpp"
#include "loomtile/cpu/reduction/driver.hpp"
#include "loomtile/cpu/reduction/totals.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `Prologue` is the step that computes the operand, or `absent`.
template <class Step, class V, class Prologue>
class reduction_kernel : public kernel_base {
  using op = typename Step::core::op;
  using T = typename Step::core::template element_at<0>;
  using result = std::conditional_t<op::reducer::has_index, i64, T>;

  static constexpr const map_program* read() {
    if constexpr (std::same_as<Prologue, absent>) {
      return &map_program_of<V, T, stored_value<T>, no_formula>;
    } else {
      return &map_program_of<narrowest_vector<typename Prologue::before, V>, T,
                             step_formula<Prologue>, no_formula>;
    }
  }

  static constexpr reduction_config config{
      .loops = reduction_loops_of<typename op::reducer, T, result, V>,
      .read = read(),
      .write =
          &map_program_of<V, typename Step::value_type, stored_value<result>, step_formula<Step>>};

 public:
  static index_t scratch_bytes(const step_call& /*call*/) {
    return reduction_scratch(config.loops).bytes;
  }
  static void run(const step_call& call) { reduction_driver::run(config, call); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
