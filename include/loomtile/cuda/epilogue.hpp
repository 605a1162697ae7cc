// A step's epilogues on four channels of a pixel at a time.
#pragma once

#include <utility>

#include "loomtile/cuda/image.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The stored tensors that a step's epilogues read.
template <int Count>
struct side_images {
  image of[Count + 1];
};

template <class Step>
side_images<Step::sides::size> sides_of(const step_call& call, bool on_fours) {
  side_images<Step::sides::size> sides{};
  Step::sides::for_each([&]<class Side>(int place, Side /*side*/) {
    const tensor_ref& tensor = call.side(place);
    sides.of[place] = image_of(tensor, Step::axes, on_fours,
                               [&](int axis) { return Side::stride(tensor, axis); });
  });
  return sides;
}

/// Which of an epilogue's sides to load. The `steady` ones are the same for every pixel of every
/// image.
enum class sides_that : std::uint8_t { are_steady, follow_pixels, are_any };

/// `Epilogue`, with a quad of each of its sides in registers.
template <class Machine, class Step, class Epilogue, class = typename Step::sides,
          class = std::make_integer_sequence<int, Step::sides::size>>
class quad_epilogue;

template <class Machine, class Step, class Epilogue, class... Sides, int... Place>
class quad_epilogue<Machine, Step, Epilogue, side_list<Sides...>,
                    std::integer_sequence<int, Place...>> {
 public:
  /// Reads `count` channels from `at` on.
  template <sides_that Which>
  LOOMTILE_DEVICE void load([[maybe_unused]] const side_images<sizeof...(Sides)>& sides,
                            [[maybe_unused]] point at, [[maybe_unused]] int count) {
    (load_side<Which, Place, Sides>(sides.of[Place], at, count), ...);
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

    template <int Which, class Side>
    LOOMTILE_DEVICE auto load() const {
      return held_value<typename Side::value_type>(held[Which][channel]);
    }
    LOOMTILE_DEVICE static auto spread(auto constant) { return constant; }
  };

  template <class Side, dim Part>
  static constexpr bool varies = Side::varies(Step::axes[Part]);

  template <sides_that Which, int Own, class Side>
  LOOMTILE_DEVICE void load_side(const image& side, point at, int count) {
    constexpr bool moves = varies<Side, dim::n> || varies<Side, dim::h> || varies<Side, dim::w>;
    constexpr bool chosen =
        Which == sides_that::are_any || moves == (Which == sides_that::follow_pixels);
    if constexpr (chosen && ((Epilogue::sides >> Own) & 1U) != 0) {
      const auto* from = side.at<typename Side::value_type>(
          {varies<Side, dim::n> ? at.n : 0, varies<Side, dim::c> ? at.c : 0,
           varies<Side, dim::h> ? at.h : 0, varies<Side, dim::w> ? at.w : 0});
      if constexpr (varies<Side, dim::c>) {
        held_[Own] = load_channels<Machine>(side, from, count);
      } else {
        const float value = held_as_float(Machine::load(from));
        held_[Own] = {{value, value, value, value}};
      }
    }
  }

  quad held_[sizeof...(Sides) + 1]{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
