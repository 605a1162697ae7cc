// A step whose core is a contraction of two operands that both vary, such as `matmul`.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/contraction/driver.hpp"
#include "loomtile/cpu/contraction/micro_kernels.hpp"
#include "loomtile/cpu/map/loop.hpp"
#include "loomtile/cpu/simd/vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Step, processor Processor, cpu_choice Choice>
class contraction_kernel : public kernel_base {
  using V = vector_for<Processor>;
  static constexpr contraction_config config{
      .loops = product_loops_of<V, Choice.nr, atom<Choice.atom>, Choice.rounds>,
      .copy = matrix_copy_of<float>,
      .write =
          &map_program_of<V, typename Step::value_type, stored_value<float>, step_formula<Step>>,
      .l1_bytes = Processor.l1_bytes,
      .rows = Choice.band_rows > 0 ? min_of(Choice.band_rows, block_rows) : block_rows};

 public:
  static index_t scratch_bytes(const step_call& call) {
    return contraction_driver::scratch_bytes(config, call);
  }
  static void run(const step_call& call) { contraction_driver::run(config, call); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
