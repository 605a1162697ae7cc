// Puts a step of Winograd's algorithm on signals together from shared parts.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/contraction/micro_kernels.hpp"
#include "loomtile/cpu/map/loop.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/cpu/winograd_1d/driver.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Step, processor Processor, cpu_choice Choice>
class signal_parts {
  using V = vector_for<Processor>;
  static constexpr window_spec window = Step::core::op::window;
  static constexpr int points = signal_points(window.columns.size);

  static constexpr auto rounder() {
    if constexpr (Choice.rounds) {
      return &rounded_terms<atom<float_atom>, V>::convert;
    } else {
      return nullptr;
    }
  }

 public:
  using driver = signal_driver;
  static constexpr signal_config config{
      .window = window,
      .loops = product_loops_of<V, Choice.nr>,
      .round = rounder(),
      .transform_input = &transform_signal<V, points, points>,
      .transform_output = &transform_signal<V, points, signal_patch>,
      .copy = matrix_copy_of<float>,
      .write =
          &map_program_of<V, typename Step::value_type, stored_value<float>, step_formula<Step>>};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
