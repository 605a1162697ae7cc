// Applies a step's epilogues to four channels of a pixel at a time.
#pragma once

#include <cstdint>

#include "loomtile/cuda/convolution/image.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The stored tensors that a step's epilogues read.
template <int Count>
struct operand_images {
  image of[Count + 1];
};

/// Puts them in `to`. Returns whether each that differs by pixel and by channel has quads.
LOOMTILE_COMPACT inline bool list_operand_images(const step_call& call, const operand_form* forms,
                                                 const image_axes& axes, bool on_fours, image* to) {
  bool have_quads = true;
  for (int place = 0; place < call.links->epilogue_operand_count; ++place) {
    const operand_form& form = forms[place];
    const auto varies = [&](dim part) { return axes[part] >= 0 && form.axes[axes[part]] >= 0; };
    to[place] = image_of(strided_operand(call.epilogue_operand(place), form), axes, on_fours);
    if (form.element_bytes > 0 && varies(dim::c) &&
        (varies(dim::n) || varies(dim::h) || varies(dim::w)))
      have_quads = have_quads && to[place].has_quads;
  }
  return have_quads;
}

template <class Step, class Operand, dim Part>
inline constexpr bool varies_along = Operand::varies(Step::axes[Part]);
template <class Step, class Operand>
inline constexpr bool is_per_pixel =
    varies_along<Step, Operand, dim::n> || varies_along<Step, Operand, dim::h> ||
    varies_along<Step, Operand, dim::w>;

/// Which of an epilogue's operands to load. Those that are per channel, such as a bias, are the
/// same for every pixel, so a thread loads them once.
enum class operands_that : std::uint8_t { are_per_channel, are_per_pixel };

/// Evaluates `Epilogue`, and holds a quad of each of its operands in registers.
template <class Machine, class Step, class Epilogue, class = typename Step::epilogue_operands>
class quad_epilogue;

template <class Machine, class Step, class Epilogue, class... Operands>
class quad_epilogue<Machine, Step, Epilogue, epilogue_operand_list<Operands...>> {
 public:
  /// Reads `count` channels from `at` on. With `has_quads`, all that it reads are known to.
  template <operands_that Which>
  LOOMTILE_DEVICE void load(const operand_images<sizeof...(Operands)>& operands, point at,
                            int count, bool has_quads = false) {
    for_each_constant<sizeof...(Operands)>([&](auto number) {
      constexpr int place = decltype(number)::value;
      using operand = typename type_list<Operands...>::template at<place>;
      constexpr bool is_chosen =
          is_per_pixel<Step, operand> == (Which == operands_that::are_per_pixel);
      if constexpr (is_chosen && ((Epilogue::operands_read >> place) & 1U) != 0) {
        const image& own = operands.of[place];
        constexpr bool has_channels = varies_along<Step, operand, dim::c>;
        const auto* from = own.at<typename operand::value_type>(
            {varies_along<Step, operand, dim::n> ? at.n : 0, has_channels ? at.c : 0,
             varies_along<Step, operand, dim::h> ? at.h : 0,
             varies_along<Step, operand, dim::w> ? at.w : 0});
        slot_at<place>(held_) =
            has_channels ? load_lanes<Machine, 4>(from, own.c, count, has_quads || own.has_quads)
                         : repeated<4>(Machine::load(from));
      }
    });
  }

  /// Channels past `count` give zero.
  template <class Result, class T>
  LOOMTILE_DEVICE four<Result> apply(four<T> values, int count, fault* faults) const {
    four<Result> results{};
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) {
      if (i >= count) continue;
      results[i] = static_cast<Result>(apply_epilogue<Epilogue>(values[i], faults, [&](auto place) {
        return slot_at<decltype(place)::value>(held_)[i];
      }));
    }
    return results;
  }

 private:
  slots<four<typename Operands::value_type>...> held_{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
