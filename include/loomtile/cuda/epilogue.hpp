// Applies a step's epilogues to four channels of a pixel at a time.
#pragma once

#include <utility>

#include "loomtile/cuda/image.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The stored tensors that a step's epilogues read.
template <int Count>
struct operand_images {
  image of[Count + 1];
};

template <class Step>
operand_images<Step::epilogue_operands::size> operand_images_of(const step_call& call,
                                                                bool on_fours) {
  operand_images<Step::epilogue_operands::size> operands{};
  Step::epilogue_operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
    const tensor_ref& tensor = call.epilogue_operand(place);
    operands.of[place] = image_of(tensor, Step::axes, on_fours,
                                  [&](int axis) { return Operand::stride(tensor, axis); });
  });
  return operands;
}

/// Which of an epilogue's operands to load. Those that are per channel, such as a bias, are the
/// same for every pixel, so a thread loads them once.
enum class operands_that : std::uint8_t { are_per_channel, are_per_pixel, are_any };

/// Evaluates `Epilogue`, and holds a quad of each of its operands in registers.
template <class Machine, class Step, class Epilogue, class = typename Step::epilogue_operands,
          class = std::make_integer_sequence<int, Step::epilogue_operands::size>>
class quad_epilogue;

template <class Machine, class Step, class Epilogue, class... Operands, int... Place>
class quad_epilogue<Machine, Step, Epilogue, epilogue_operand_list<Operands...>,
                    std::integer_sequence<int, Place...>> {
 public:
  /// Reads `count` channels from `at` on.
  template <operands_that Which>
  LOOMTILE_DEVICE void load([[maybe_unused]] const operand_images<sizeof...(Operands)>& operands,
                            [[maybe_unused]] point at, [[maybe_unused]] int count) {
    (load_operand<Which, Place, Operands>(operands.of[Place], at, count), ...);
  }

  /// Channels past `count` give zero.
  template <class Incoming = float>
  LOOMTILE_DEVICE quad apply(quad values, int count, fault* faults) const {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i)
      values[i] = i < count ? held_as_float(Epilogue::apply(channel_source{{faults}, held_, i},
                                                            held_value<Incoming>(values[i])))
                            : 0;
    return values;
  }

 private:
  struct channel_source : device_source {
    const quad* held;
    int channel;

    template <int Which, class Operand>
    LOOMTILE_DEVICE auto load() const {
      return held_value<typename Operand::value_type>(held[Which][channel]);
    }
    LOOMTILE_DEVICE static auto broadcast(auto constant) { return constant; }
  };

  template <class Operand, dim Part>
  static constexpr bool varies = Operand::varies(Step::axes[Part]);

  template <operands_that Which, int Own, class Operand>
  LOOMTILE_DEVICE void load_operand(const image& operand, point at, int count) {
    constexpr bool moves =
        varies<Operand, dim::n> || varies<Operand, dim::h> || varies<Operand, dim::w>;
    constexpr bool chosen =
        Which == operands_that::are_any || moves == (Which == operands_that::are_per_pixel);
    if constexpr (chosen && ((Epilogue::operands_read >> Own) & 1U) != 0) {
      const auto* from = operand.at<typename Operand::value_type>(
          {varies<Operand, dim::n> ? at.n : 0, varies<Operand, dim::c> ? at.c : 0,
           varies<Operand, dim::h> ? at.h : 0, varies<Operand, dim::w> ? at.w : 0});
      if constexpr (varies<Operand, dim::c>) {
        held_[Own] = load_channels<Machine>(operand, from, count);
      } else {
        const float value = held_as_float(Machine::load(from));
        held_[Own] = {{value, value, value, value}};
      }
    }
  }

  quad held_[sizeof...(Operands) + 1]{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
