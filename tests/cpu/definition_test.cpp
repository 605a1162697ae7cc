// Operators that run by their definitions, on vectors or as copies.
#include "cpu/fixtures.hpp"

namespace cpu_test::definition_test {
namespace {

TEST_CASE("resizes and global pools take vectors of channels, whole or not") {
  constexpr auto x = images<21>;
  constexpr auto y = lt::outputs(
      x | lt::resize(lt::scale_by<2, 1.5F>, lt::interpolation::linear) | lt::bias_add(bias<21>),
      x | lt::global_avg_pool(), x | lt::reduce_max(lt::axis<2>, lt::keep_dims<false>));
  const oracle reference(
      y, {.runs = awkward_images(), .specials = {nan, -infinity}, .special_rarity = 997});
  reference.check(cpu);
}

TEST_CASE("softmax and its logarithm, along either axis") {
  constexpr auto x = lt::input<"x", float, dyn, 10, dyn>;
  constexpr auto y = lt::outputs(x | lt::log_softmax(lt::axis<1>), x | lt::softmax());
  oracle(y, {.runs = awkward_images()}).check(cpu);
}

TEST_CASE("algorithm::generic sums in double") {
  constexpr auto x = lt::input<"x", float, 2, 4>;
  constexpr auto y = x | lt::reduce_mean(lt::axis<0>);
  auto net = lt::compile(y, cpu, lt::at(y, lt::algorithm::generic));
  CHECK(net(x = std::vector<float>(8, 3e38F))[0] == 3e38F);
}

TEST_CASE("a mean of a million like values stays accurate in vectors") {
  constexpr auto x = lt::input<"x", float, 1 << 20, 4>;
  constexpr auto y = x | lt::reduce_mean(lt::axis<0>);
  auto net = lt::compile(y, cpu);
  CHECK(net(x = std::vector<float>(std::size_t{4} << 20, 0.1F))[3] ==
        doctest::Approx(0.1).epsilon(5e-6).scale(0));
}

}  // namespace
}  // namespace cpu_test::definition_test
