// Shape rules, options and call forms. tests/reference checks what the operators compute.
#include <doctest/doctest.h>

#include <cstdint>
#include <limits>
#include <loomtile/loomtile.hpp>
#include <type_traits>
#include <vector>

namespace ops_test::rules_test {
namespace {

using namespace loomtile;  // NOLINT(google-build-using-namespace)

template <class A, class B>
constexpr bool same(A /*a*/, B /*b*/) {
  return std::is_same_v<A, B>;
}

template <class E>
constexpr bool has_shape(E /*e*/, const extents& shape) {
  return detail::type_of<E>.shape == shape;
}

constexpr auto x = input<"x", float, dyn, 4, 11, 8>;
constexpr auto w = param<"w", float, 6, 4, 3, 2>;
constexpr auto b = param<"b", float, 6>;

static_assert(has_shape(x | conv2d(w), {dyn, 6, 9, 7}));
static_assert(has_shape(x | conv2d(w, stride<2, 3>), {dyn, 6, 5, 3}));
static_assert(has_shape(x | conv2d(w, padding<2, 1>), {dyn, 6, 13, 9}));
static_assert(has_shape(x | conv2d(w, padding<1, 2, 4, 8>), {dyn, 6, 14, 17}));
static_assert(has_shape(x | conv2d(w, dilation<5, 2>), {dyn, 6, 1, 6}));
static_assert(has_shape(x | conv2d(w, same_upper, stride<2>), {dyn, 6, 6, 4}));
static_assert(has_shape(x | conv2d(w, same_lower, dilation<9>), {dyn, 6, 11, 8}));
static_assert(has_shape(x | conv2d(param<"g", float, 6, 2, 1, 1>, groups<2>), {dyn, 6, 11, 8}));
static_assert(has_shape(input<"d", float, 1, 4, dyn, 8> | conv2d(w), {1, 6, dyn, 7}));

static_assert(has_shape(x | max_pool2d(window<2>), {dyn, 4, 5, 4}));
static_assert(has_shape(x | max_pool2d(window<2>, ceil_mode), {dyn, 4, 6, 4}));
static_assert(has_shape(x | avg_pool2d(window<3, 2>, stride<1>), {dyn, 4, 9, 7}));
// Rounding up adds no window that starts in the padding.
static_assert(has_shape(x | max_pool2d(window<2>, padding<1>, ceil_mode), {dyn, 4, 6, 5}));
static_assert(has_shape(x | global_avg_pool(), {dyn, 4, 1, 1}));

static_assert(has_shape(x | flatten(), {dyn, 352}));
static_assert(has_shape(w | flatten(axis<0>), {1, 144}));
static_assert(has_shape(w | flatten(axis<-1>), {72, 2}));
static_assert(has_shape(w | flatten(axis<4>), {144, 1}));
static_assert(has_shape(x | linear(param<"l", float, 5, 8>), {dyn, 4, 11, 5}));
static_assert(has_shape(x | argmax(), {1, 4, 11, 8}));
static_assert(has_shape(x | argmax(axis<-2>, keep_dims<false>), {dyn, 4, 8}));
static_assert(has_shape(x | to_nhwc(), {dyn, 11, 8, 4}));
static_assert(has_shape(x | from_nhwc(), {dyn, 8, 4, 11}));

static_assert(has_shape(input<"column", float, 5, 1> + b, {5, 6}));
static_assert(has_shape(b / input<"number", float>, {6}));
static_assert(has_shape(input<"any", float, dyn> - b, {6}));
static_assert(has_shape(input<"one", float, 1> * input<"any", float, dyn>, {dyn}));
static_assert(has_shape(input<"none", float, 0, 1> + b, {0, 6}));

// Spellings that mean the same are the same node.
static_assert(same(x | conv2d(w, stride<2>, padding<1>), conv2d(x, w, padding<1>, stride<2>)));
static_assert(same(x | conv2d(stride<2>, w), conv2d(x, w, stride<2, 2>)));
static_assert(same(x | conv2d(w, stride<1>, padding<0>, dilation<1>, groups<1>), conv2d(x, w)));
static_assert(same(x | conv2d(w, padding<1, 2>), x | conv2d(w, padding<1, 2, 1, 2>)));
static_assert(same(x | avg_pool2d(window<3, 2>), avg_pool2d(x, stride<3, 2>, window<3, 2>)));
static_assert(same(x | argmax(axis<-1>), argmax(x, axis<3>)));

// Every option makes a node of its own, or two different operators would be merged into one.
template <class... Variants>
constexpr bool distinct(Variants... variants) {
  return is_legal(outputs(variants...), target::reference, empty_schedule);  // no result twice
}
static_assert(distinct(conv2d(x, w), conv2d(x, w, stride<1, 2>), conv2d(x, w, dilation<1, 2>),
                       conv2d(x, w, same_upper), conv2d(x, w, same_lower),
                       conv2d(x, w, padding<0, 0, 0, 1>), conv2d(x, w, padding<0, 1, 0, 0>)));
static_assert(distinct(max_pool2d(x, window<2>), avg_pool2d(x, window<2>),
                       avg_pool2d(x, window<2>, stride<1>), avg_pool2d(x, window<2>, ceil_mode),
                       avg_pool2d(x, window<2>, count_padding)));
static_assert(distinct(argmax(x), argmax(x, axis<1>), argmax(x, keep_dims<false>),
                       argmax(x, select_last_index), flatten(x), flatten(x, axis<2>)));
static_assert(!distinct(argmax(x), argmax(x, axis<0>)));

constexpr auto block = conv2d(w) | bias_add(b) | relu() | tag<"block">;
static_assert(same(x | block, relu(bias_add(conv2d(x, w), b)) | tag<"block">));
static_assert(same(block(x), x | block));
static_assert(same(x | (relu() | block), x | relu() | block));

template <class T>
std::vector<T> values_of(const tensor<T>& result) {
  return {result.begin(), result.end()};
}

TEST_CASE("negation wraps around for unsigned integers too") {
  constexpr auto p = input<"p", u8, 3>;
  CHECK(values_of(compile(-p, target::reference)(p = {0, 1, 200})) == std::vector<u8>{0, 255, 56});
}

TEST_CASE_TEMPLATE("integers wrap around, and quotients round toward zero", T, i8, i64) {
  using list = std::vector<T>;
  constexpr T most = std::numeric_limits<T>::max();
  constexpr T least = std::numeric_limits<T>::min();
  constexpr auto p = input<"p", T, 3>;
  constexpr auto q = input<"q", T, 3>;
  auto net = compile(outputs(p + q, p - q, p * q, p / q), target::reference);
  const auto [sum, difference, product, ratio] = net(p = list{most, least, -7}, q = list{2, -1, 2});
  CHECK(values_of(sum) == list{least + 1, most, -5});
  CHECK(values_of(difference) == list{most - 2, least + 1, -9});
  CHECK(values_of(product) == list{-2, least, -14});
  CHECK(values_of(ratio) == list{most / 2, least, -3});
}

TEST_CASE("an integer divided by zero throws, and the pipeline stays usable") {
  constexpr auto p = input<"p", u8, 2>;
  auto net = compile(lit<255> / p + lit<200>, target::cpu);
  CHECK_THROWS_WITH_AS(static_cast<void>(net(p = {1, 0})), doctest::Contains("divided by zero"),
                       error);
  CHECK(values_of(net(p = {1, 2})) == std::vector<u8>{199, 71});
}

TEST_CASE("literals keep their extreme values") {
  constexpr i64 least = std::numeric_limits<i64>::min();
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  constexpr auto n = input<"n", i64>;
  constexpr auto f = input<"f", float>;
  auto net = compile(outputs(n + lit<least + 1>, f * lit<tiny>, -f), target::reference);
  const auto [integer, small, negated] = net(n = -1, f = 1);
  CHECK(integer[0] == least);
  CHECK(small[0] == tiny);
  CHECK(negated[0] == -1);
}

}  // namespace
}  // namespace ops_test::rules_test
