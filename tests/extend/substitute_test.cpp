#include "extend/fixtures.hpp"

namespace extend_test::substitute_test {
namespace {

constexpr auto x = lt::input<"x", float, lt::dyn, 2>;
constexpr auto other = lt::input<"other", float, 2>;

constexpr auto network(auto start) {
  const auto hidden = lt::relu(start + other) | lt::tag<"hidden">;
  return lt::outputs(hidden * start, lt::sigmoid(other));
}

template <class A, class B>
constexpr bool same(A /*a*/, B /*b*/) {
  return lt::id_of(lt::result<0>(A{})) == lt::id_of(lt::result<0>(B{})) &&
         lt::id_of(lt::result<1>(A{})) == lt::id_of(lt::result<1>(B{}));
}

TEST_CASE("a substitution gives what writing the network on the replacement would") {
  // The new input may have the name of the one that it replaces.
  constexpr auto bytes = lt::input<"x", lt::u8, lt::dyn, 2> | lt::cast<float>();
  CHECK(same(lt::substitute(network(x), x, bytes), network(bytes)));
  CHECK(same(lt::substitute(network(x), x, x * x), network(x * x)));
  CHECK(same(lt::substitute(network(lt::tanh(x)), lt::tanh(x), x), network(x)));

  constexpr auto three = lt::input<"three", float, 3, 2>;
  CHECK(same(lt::substitute(network(x), x, three), network(three)));
  static_assert(lt::extent_v<0, decltype(lt::substitute(lt::relu(x), x, three))> == 3);
}

TEST_CASE("a dyn extent may stand in for a static one, and each run checks it") {
  constexpr auto any = lt::input<"any", float, lt::dyn, lt::dyn>;
  constexpr auto joined = lt::substitute(lt::relu(x + other), x, -any);
  static_assert(lt::extent_v<0, decltype(joined)> == lt::dyn);
  static_assert(lt::extent_v<1, decltype(joined)> == 2);

  auto net = lt::compile(joined, cpu);
  const std::vector<float> values{-1, -2, 3, -4, -5, 6}, offsets{1, 2};
  const lt::tensor<float> out = net(any = lt::view(values.data(), {3, 2}), other = offsets);
  CHECK(std::vector(out.begin(), out.end()) == std::vector<float>{2, 4, 0, 6, 6, 0});
  CHECK_THROWS_WITH_AS(
      static_cast<void>(net(any = lt::view(values.data(), {2, 3}), other = offsets)),
      doctest::Contains("the replacement is [2, 3], and was substituted for [dyn, 2]"), lt::error);
}

}  // namespace
}  // namespace extend_test::substitute_test
