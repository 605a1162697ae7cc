#include <iostream>
#include <loomtile/error.hpp>

#include "kernels.hpp"

int main() {
  const std::vector<float> image(400, 2);
  const auto own = std::make_unique<halver>();
  std::cout << pooled_sum(image) << ' ' << sum_of(image) << ' ' << computed_at_start << ' '
            << make_halver()->half_of(own->half_of(12)) << ' ' << calls << ' '
            << calls_on_this_thread << '\n';
  try {
    pooled_sum({1, 2, 3});
  } catch (const loomtile::error& error) {
    std::cout << error.what() << '\n';
  }
  std::cout << explanation();
}
