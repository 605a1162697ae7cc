// Puts a step of the window core together: the driver, and a loop with the register tiles and the
// epilogues of the step and of its companions.
#pragma once

#include <bit>
#include <type_traits>

#include "loomtile/cpu/window/driver.hpp"
#include "loomtile/cpu/window/parts.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `Producer` is as in `window_parts`, and each of `Companions` is a `companion`.
template <class Step, processor Processor, cpu_choice Choice, class Producer, class... Companions>
class window_kernel : public window_parts<Step, Processor, Choice, Producer>::packer {
  using own = window_parts<Step, Processor, Choice, Producer>;
  template <class Companion>
  using parts_of = window_parts<typename Companion::step, Processor, Companion::choice,
                                typename Companion::producer>;

  /// A bit for each companion that is a filter. It takes its lines from the leader's registers.
  static constexpr unsigned sharers = [] {
    unsigned bits = 0;
    [[maybe_unused]] int index = 0;
    ((bits |= unsigned{has_weights(Companions::step::core::op::form)} << index++), ...);
    return bits;
  }();

  /// Adds the companions from `Index` on to the epilogue's operands.
  template <bool InPlace, class Operands, int Index>
  static auto with_all() {
    return std::type_identity<Operands>{};
  }
  template <bool InPlace, class Operands, int Index, class First, class... Rest>
  static auto with_all() {
    using parts = parts_of<First>;
    using tile = std::conditional_t<(sharers >> Index & 1U) != 0, typename parts::tile_in_host,
                                    typename parts::template tile<InPlace>::type>;
    using more = with_companion<Operands, Index, First, tile, typename parts::whole_epilogue,
                                typename parts::operands>;
    return with_all<InPlace, more, Index + 1, Rest...>();
  }

  template <bool InPlace, class Tile>
  static constexpr block_function loop_with() {
    using operands =
        typename decltype(with_all<InPlace, typename own::operands, 0, Companions...>())::type;
    return &row_loop<Tile, typename Step::value_type, typename own::whole_epilogue, operands>;
  }

  template <bool InPlace>
  static constexpr block_function loop() {
    if constexpr (InPlace &&
                  !(own::reads_in_place && ... && parts_of<Companions>::reads_in_place)) {
      return nullptr;
    } else {
      return loop_with<InPlace, typename own::template tile<InPlace, sizeof...(Companions) == 0,
                                                            sharers>::type>();
    }
  }

  static constexpr loop_in_place loop_of_bytes() {
    if constexpr (own::may_sum_bytes && std::popcount(sharers) == sizeof...(Companions)) {
      using tile = typename own::template byte_tile<sharers>;
      return {loop_with<true, tile>(), tile::overreach};
    }
    return {};
  }

  static constexpr window_config config{
      .count = 1 + sizeof...(Companions),
      .steps = {&own::template step<(0U | ... | Companions::places), true>,
                &parts_of<Companions>::template step<0, Companions::stores>...},
      .sharers = sharers,
      .loop = loop<false>(),
      .in_place = {loop<true>()},
      .of_bytes = loop_of_bytes()};

 public:
  static index_t scratch_bytes(const step_call& /*call*/) {
    return window_driver::scratch_bytes(config);
  }
  static void run(const step_call& call) { window_driver::run(config, call); }
};

/// A companion only packs its weights.
template <class Step, processor Processor, cpu_choice Choice, class Producer, bool IsCompanion,
          class... Companions>
auto window_kernel_for(place_in_stage<Producer, IsCompanion, Companions...> /*place*/) {
  if constexpr (IsCompanion) {
    return std::type_identity<typename window_parts<Step, Processor, Choice, Producer>::packer>{};
  } else {
    return std::type_identity<window_kernel<Step, Processor, Choice, Producer, Companions...>>{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
