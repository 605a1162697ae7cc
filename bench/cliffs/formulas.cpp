// Built-in operators written as formulas, against the operators themselves.
#include "race.hpp"

namespace {

namespace lt = loomtile;
using lt::literals::operator""_c;

constexpr auto n = lt::index_var<"n">;
constexpr auto o = lt::index_var<"o">;
constexpr auto c = lt::index_var<"c">;
constexpr auto i = lt::index_var<"i">;
constexpr auto j = lt::index_var<"j">;
constexpr auto k = lt::index_var<"k">;
constexpr auto r = lt::index_var<"r">;
constexpr auto s = lt::index_var<"s">;
constexpr auto u = lt::index_var<"u", 2>;
constexpr auto v = lt::index_var<"v", 2>;

constexpr auto x = lt::input<"x", float, 1, 64, 56, 56>;
constexpr auto padded = x | lt::pad(lt::padding<1>);
constexpr auto bias = lt::param<"bias", float, 64>;

void heat(const cliffs::race& race, const char* name, auto built_in, auto formula, auto... inputs) {
  race.heat({cliffs::plain(name, built_in, inputs...),
             cliffs::plain("  as a formula", formula, inputs...)});
}

void convolutions(const cliffs::race& race) {
  constexpr auto w = lt::param<"w", float, 64, 64, 3, 3>;
  constexpr auto sums = lt::sum_over<c, r, s>(padded(n, c, i + r, j + s) * w(o, c, r, s));
  heat(race, "3x3 convolution, bias and ReLU",
       x | lt::conv2d(w, lt::padding<1>) | lt::bias_add(bias) | lt::relu(),
       lt::compute<n, o, i, j>(lt::relu(sums + bias(o))), x);

  constexpr auto each = lt::param<"each", float, 64, 1, 3, 3>;
  constexpr auto filters = lt::param<"filters", float, 64, 3, 3>;
  heat(race, "depthwise convolution", x | lt::conv2d(each, lt::padding<1>, lt::groups<64>),
       lt::compute<n, c, i, j>(lt::sum_over<r, s>(padded(n, c, i + r, j + s) * filters(c, r, s))),
       x);
}

void products(const cliffs::race& race) {
  constexpr auto a = lt::input<"a", float, 256, 384>;
  constexpr auto b = lt::input<"b", float, 384, 320>;
  heat(race, "matrix product", lt::matmul(a, b),
       lt::compute<i, j>(lt::sum_over<k>(a(i, k) * b(k, j))), a, b);
}

void pools(const cliffs::race& race) {
  constexpr auto cell = x(n, c, 2_c * i + u, 2_c * j + v);
  heat(race, "max pool", x | lt::max_pool2d(lt::window<2>),
       lt::compute<n, c, i, j>(lt::max_over<u, v>(cell)), x);
  heat(race, "mean pool", x | lt::avg_pool2d(lt::window<2>),
       lt::compute<n, c, i, j>(lt::sum_over<u, v>(cell) / lt::lit<4>), x);
}

void softmax(const cliffs::race& race) {
  constexpr auto scores = lt::input<"scores", float, 256, 1000>;
  constexpr auto largest = lt::max_over<r>(scores(i, r));
  heat(race, "softmax", scores | lt::softmax(),
       lt::compute<i, j>(lt::exp(scores(i, j) - largest) /
                         lt::sum_over<k>(lt::exp(scores(i, k) - largest))),
       scores);
}

void chain(const cliffs::race& race) {
  constexpr auto digits = lt::input<"digits", float, 64, 1, 28, 28>;
  constexpr auto w = lt::param<"w", float, 6, 1, 3, 3>;
  constexpr auto b = lt::param<"b", float, 6>;
  constexpr auto active =
      lt::compute<n, o, i, j>(lt::sum_over<c, r, s>(digits(n, c, i + r, j + s) * w(o, c, r, s)) +
                              b(o)) |
      lt::relu();
  heat(race, "convolution, bias, ReLU and pool",
       digits | lt::conv2d(w) | lt::bias_add(b) | lt::relu() | lt::avg_pool2d(lt::window<2>),
       lt::compute<n, c, i, j>(lt::sum_over<u, v>(active(n, c, 2_c * i + u, 2_c * j + v)) *
                               lt::lit<0.25F>),
       digits);
}

}  // namespace

int main(int argc, char** argv) {
  const cliffs::race race(argc, argv, 7);
  convolutions(race);
  products(race);
  pools(race);
  softmax(race);
  chain(race);
}
