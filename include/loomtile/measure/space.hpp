// A list of schedules for `tune` to try.
#pragma once

#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <class... Schedules>
struct schedule_space {
  template <class... Others>
  constexpr schedule_space<Schedules..., Others...> operator+(
      schedule_space<Others...> /*other*/) const {
    return {};
  }
};

template <class T>
inline constexpr bool is_space = false;
template <class... Schedules>
inline constexpr bool is_space<schedule_space<Schedules...>> = true;

}  // namespace detail

namespace bench {

/// Schedules for `tune` to try. Those that are not legal are left out. Spaces join with `+`.
template <schedule... Schedules>
constexpr detail::schedule_space<Schedules...> space(Schedules... /*schedules*/) {
  return {};
}

/// Each schedule of one space merged with each of another.
template <class... First, class... Second>
constexpr auto product(detail::schedule_space<First...> /*first*/,
                       detail::schedule_space<Second...> /*second*/) {
  [[maybe_unused]] const auto after = [](auto start) { return space((start + Second{})...); };
  return (space() + ... + after(First{}));
}

}  // namespace bench
}  // namespace loomtile::inline LOOMTILE_ISA
