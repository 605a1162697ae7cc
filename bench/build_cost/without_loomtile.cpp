// flagship.cpp less the library: the size from which the others' growth is counted.
#include <cstddef>
#include <iostream>
#include <vector>

int main(int argc, char**) {
  const auto batch = static_cast<std::size_t>(argc);
  const std::vector<float> weights(6 * 3 * 3, 0.5f);
  const std::vector<float> bias(6, 1.0f);
  const std::vector<float> images(batch * 28 * 28, 2.0f);
  std::vector<float> pooled(batch * 6 * 13 * 13);

  pooled.back() = images.back() * weights.back() + bias.back();

  std::cout << pooled.back() << '\n';
}
