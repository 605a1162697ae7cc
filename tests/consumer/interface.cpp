// Uses all of a model's light header. model_test.py has the model, and checks each line printed.
#define signals public  // NOLINT(readability-identifier-naming): as in Qt

#include <array>
#include <digits.hpp>
#include <iostream>
#include <stdexcept>
#include <utility>

void print(const auto& range) {
  for (const auto each : range) std::cout << +each << ' ';
  std::cout << '\n';
}

void refused(auto call) try {
  static_cast<void>(call());
  std::cout << "accepted\n";
} catch (const std::runtime_error& fault) {
  std::cout << fault.what() << '\n';
}

static_assert(digits::tensor_2_extents == digits::extents{digits::dyn, 3});

int main(int /*argc*/, char** argv) {
  const std::vector<float> x{1, 2, 3, -4, 5, -6};
  const std::array keep{true, false};
  const std::uint16_t bits[]{0x3c00, 0xc000};
  const digits::view<std::uint16_t> halves{bits, {1, std::size(bits)}};

  digits::model first(argv[1], 2);
  digits::model net = first;
  const digits::model taker = std::move(first);
  auto [sums, signs, negated, largest] = net(x, keep, halves);
  print(sums);
  print(signs);
  print(negated);
  print(largest);

  digits::tensor<float> same({2, 3});
  std::copy(x.begin(), x.end(), same.begin());
  std::vector<float> own(4);
  net = taker;
  net.run(same, keep, halves, own, signs, negated, largest);
  print(own);
  print(std::array{sums(0, 0), sums(0, 1), sums(1, 0), sums(1, 1)});
  print(sums.extents());

  refused([&] { return net(std::vector<float>(5), keep, halves); });
  refused([&] { return net(x, keep, bits); });
  refused([&] { return net({x.data(), {2, 4}}, keep, halves); });
  refused([&] { return net({x, {3, 3}}, keep, halves); });
  refused([&] { return digits::tensor<float>(digits::results_2_extents); });
  refused([&] { return sums(0, 2); });
  own.resize(3);
  digits::results rest = net({x, {2, 3}}, keep, halves);
  refused([&] { net.run(x, keep, halves, own, rest.state_2, rest.signals_2, rest.own); });
  refused([&] { return first.explain(); });  // NOLINT(bugprone-use-after-move)
  refused([&] { return digits::model(); });
  refused([&] { return digits::model(argv[1], 0); });
}
