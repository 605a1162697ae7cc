#include <iostream>
#include <loomtile/error.hpp>

#include "kernels.hpp"

int main() {
  const std::vector<float> image(400, 2);
  const std::unique_ptr<teller> tellers[] = {std::make_unique<teller>(), make_teller()};
  std::cout << greeting << empty_at_start << ' ' << pooled_sum(image) << ' ' << sum_of(image) << ' '
            << computed_at_start << ' ' << calls << ' ' << calls_on_this_thread;
  for (const auto& each : tellers) std::cout << ' ' << each->widest();
  std::cout << '\n';
  try {
    pooled_sum({1, 2, 3});
  } catch (const loomtile::error& error) {
    std::cout << error.what() << '\n';
  }
  std::cout << explanation();
}
