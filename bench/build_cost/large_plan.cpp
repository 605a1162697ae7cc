// The plan of 1,041 nodes, under the compiler's default limits: an input, and 208 layers of five.
#include <iostream>
#include <loomtile/loomtile.hpp>

namespace lt = loomtile;

template <lt::name Prefix>
constexpr auto layer(auto in) {
  return in | lt::conv2d(lt::param<Prefix + ".weight", float, 16, 16, 3, 3>, lt::padding<1>) |
         lt::bias_add(lt::param<Prefix + ".bias", float, 16>) | lt::relu();
}

template <lt::name Prefix>
constexpr auto four_layers(auto in) {
  return layer<Prefix + ".3">(layer<Prefix + ".2">(layer<Prefix + ".1">(layer<Prefix + ".0">(in))));
}

template <lt::name Prefix>
constexpr auto sixteen_layers(auto in) {
  const auto half = four_layers<Prefix + ".1">(four_layers<Prefix + ".0">(in));
  return four_layers<Prefix + ".3">(four_layers<Prefix + ".2">(half));
}

template <lt::name Prefix>
constexpr auto sixty_four_layers(auto in) {
  const auto half = sixteen_layers<Prefix + ".1">(sixteen_layers<Prefix + ".0">(in));
  return sixteen_layers<Prefix + ".3">(sixteen_layers<Prefix + ".2">(half));
}

constexpr auto x = lt::input<"x", float, 1, 16, 14, 14>;
constexpr auto body = sixty_four_layers<"c">(sixty_four_layers<"b">(sixty_four_layers<"a">(x)));
constexpr auto y = sixteen_layers<"d">(body);

int main() {
  constexpr auto kernels = lt::plan_of(y, lt::target::cpu).kernels;
  std::cout << kernels << " kernels\n";
}
