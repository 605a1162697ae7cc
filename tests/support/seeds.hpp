// A random expression is drawn while compiling, so each seed costs seconds. Most builds take a few,
// and the preset `seeds` takes many more.
#pragma once

#include <cstdint>
#include <utility>

#ifndef LOOMTILE_TEST_SEEDS
#define LOOMTILE_TEST_SEEDS 0
#endif

namespace support {

/// Calls `check<Seed>()` for the `Usual` seeds, and then for this build's further ones.
template <std::uint64_t... Usual>
void for_each_seed(auto check) {
  (check.template operator()<Usual>(), ...);
  [&]<std::uint64_t... Further>(std::integer_sequence<std::uint64_t, Further...> /*seeds*/) {
    (check.template operator()<100 + Further>(), ...);
  }(std::make_integer_sequence<std::uint64_t, LOOMTILE_TEST_SEEDS>{});
}

}  // namespace support
