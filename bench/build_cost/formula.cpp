// A program with one formula, a stereo cost volume, which no built-in operator computes.
#include <iostream>
#include <loomtile/loomtile.hpp>
#include <vector>

namespace lt = loomtile;

constexpr auto d = lt::index_var<"d", 32>;
constexpr auto y = lt::index_var<"y">;
constexpr auto x = lt::index_var<"x">;
constexpr auto c = lt::index_var<"c">;
constexpr auto left = lt::input<"left", float, 8, 120, 351>;
constexpr auto right = lt::input<"right", float, 8, 120, 320>;
constexpr auto cost =
    lt::compute<d, y, x>(lt::sum_over<c>(lt::abs(left(c, y, x + d) - right(c, y, x))));

int main() {
  const std::vector<float> bright(8UL * 120 * 351, 3.0f);
  const std::vector<float> dark(8UL * 120 * 320, 1.0f);
  const auto costs = lt::compile(cost, lt::target::cpu)(left = bright, right = dark);

  std::cout << costs[0] << '\n';
  return costs[0] == 16 ? 0 : 1;
}
