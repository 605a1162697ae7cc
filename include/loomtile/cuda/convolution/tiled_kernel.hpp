// A tiled kernel as the run time sees it: its driver, its packer, and its blocks.
#pragma once

#include <type_traits>

#include "loomtile/cuda/convolution/block_kernel.hpp"
#include "loomtile/cuda/convolution/driver.hpp"
#include "loomtile/cuda/convolution/pack_bytes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// `Steps` are as in `block_kernel`.
template <class Machine, block_tile Choice, class... Steps>
class tiled_kernel : public kernel_base {
  using device = block_kernel<Machine, Choice, Steps...>;
  using tile = typename device::tile;
  using step = typename device::step;
  using order = typename device::atom::order;
  using packer = std::conditional_t<
      takes_bytes(Choice.precision), byte_pack_kernel<Machine, order, tile>,
      pack_kernel<Machine, order, typename tile::operand_type, typename tile::weight_type>>;
  static constexpr tiled_driver driver{
      Choice, tile::read, tile::pool, tile::layout.quads, tile::loaded_together, step::axes};

 public:
  static index_t packed_bytes(const step_call& call) {
    return 4 * packer::words_of(driver.weights_of(call));
  }
  static void pack(const step_call& call, std::byte* packed) {
    packer::launch(call, driver.weights_of(call), packed);
  }

  static void load() {
    Machine::template load_kernel<packer>();
    Machine::template load_kernel<device>();
  }

  static bool can_index(const step_call& call) { return driver.can_index(call); }

  static void run(const step_call& call) {
    typename device::arguments given{driver.arguments_for(call), {}, {}, {}};
    static_cast<write_place&>(given.output) =
        driver.output_for(call, operand_forms<step>::value.of, given.output.operands.of);
    if constexpr (Choice.fuses_producer) {
      list_operand_images(call.companions[sizeof...(Steps) - 2],
                          operand_forms<typename device::producer>::value.of, step::axes, true,
                          given.producer_operands.of);
    }
    if constexpr (Choice.expanded_from > 0) {
      list_operand_images(call.companions[0], operand_forms<typename device::expander>::value.of,
                          step::axes, true, given.expander_operands.of);
    }
    if constexpr (step::core::op::arity == 4) packer::find_zeros(driver.weights_of(call), given);
    Machine::template launch<device>(driver.blocks_of(call), call.queue->stream, given);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
