// A GPU kernel's blocks, threads and loops, for `explain`.
#pragma once

#include <string>

#include "loomtile/cuda/convolution/describe.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

inline std::string describe_products(arithmetic precision) {
  return join({on_tensor_cores(precision) ? "on tensor cores in " : "in ", name_of(precision)});
}

inline std::string describe_loops(const gpu_problem& problem, const gpu_choice& choice,
                                  step_place place) {
  loop_nest nest(choice);
  const bool multiplies = problem.product.matrices > 0;
  const std::string products = describe_products(choice.product.precision);
  if (place == step_place::before_others) {
    nest.line(
        {multiplies ? "sum products " + products + ", " : "", "in the launch of the step below"});
  } else if (choice.kind == kernel_class::convolution) {
    describe_convolution(nest, problem, choice.block);
  } else if (multiplies && place == step_place::after_others) {
    nest.loop({"each block of 64 rows"})
        .loop({"each tile of the scores"})
        .line({"rescale the sums so far to the rows' new maxima, and sum products ", products});
  } else if (choice.kind == kernel_class::contraction) {
    const product_tile& tile = choice.product;
    nest.loop({"each block of ", tile.side, " rows x ", tile.side, " columns (", tile.threads(),
               " threads)"})
        .loop({"each slice of ", product_tile::slice, " terms"})
        .line({"copy both operands to shared memory, and sum products ", products});
  } else if (choice.kind == kernel_class::rows || place == step_place::after_others) {
    nest.loop({"each row, in a team of threads, or if they are few and long, each part of one"})
        .line({place == step_place::alone ? "reduce it" : "take it through each step",
               ", by shuffles in a warp and shared memory in a block"});
  } else if (choice.kind == kernel_class::map) {
    nest.loop({"each 16 bytes, or with other strides each tile"})
        .line({"compute it, and transpose through shared memory what needs that"});
  } else {
    nest.loop({"each element, in a thread of its own"})
        .line({problem.has_core ? "evaluate the definition" : "compute it"});
  }
  return nest.text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
