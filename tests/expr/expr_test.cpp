// Expressions as types: sharing, names, tags, literals and printing.
#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <loomtile/loomtile.hpp>
#include <random>
#include <string>
#include <type_traits>

namespace expr_test::expr_test {
namespace {

namespace lt = loomtile;
using limits = std::numeric_limits<float>;

template <class A, class B>
constexpr bool same(A /*a*/, B /*b*/) {
  return std::is_same_v<A, B>;
}

template <class E>
constexpr int node_count(E /*e*/) {
  return E::list::entry.size;
}

constexpr auto x = lt::input<"x", float, lt::dyn, 3, 8, 8>;
constexpr auto r = x | lt::relu();

static_assert(std::is_empty_v<decltype(r)>);
static_assert(lt::rank_v<decltype(x)> == 4 && lt::rank_v<decltype(lt::input<"a", float>)> == 0);
static_assert(lt::extent_v<0, decltype(x)> == lt::dyn && lt::extent_v<-3, decltype(x)> == 3);
static_assert(std::is_same_v<lt::element_t<decltype(x | lt::argmax())>, lt::i64>);

// Equal parts are one node, unless a tag tells them apart.
static_assert(node_count(r + lt::relu(x)) == 3);
static_assert(node_count(r + (r | lt::tag<"other">)) == 4);
static_assert(node_count((r + x) * (r - x)) == 5);
static_assert(!same(r - x, x - r));
static_assert(!same(r | lt::tag<"a">, r | lt::tag<"b">));

template <int Times>
constexpr auto doubled(auto value) {
  if constexpr (Times == 0) {
    return value;
  } else {
    return doubled<Times - 1>(value + value);
  }
}
// As a tree this would have 2^41 nodes.
static_assert(node_count(doubled<40>(x)) == 41);

// An operand is the expression that it was, wherever its nodes lie in the list.
constexpr auto left = r | lt::sigmoid();
constexpr auto right = x | lt::tanh() | lt::exp() | lt::sqrt();
static_assert(same(lt::operand<0>(left + right), left));
static_assert(same(lt::operand<1>(left + right), right));
static_assert(same(lt::operand<0>(lt::operand<1>(right * (left - r))), left));
static_assert(node_count(right * (left - r)) == 8);

// A function over expressions is an operator.
constexpr auto square = [](auto value) { return value * value; };
static_assert(same(x | square | lt::relu(), lt::relu(x* x)));

// A literal takes the other operand's type, so these are one constant.
static_assert(same(x * lt::lit<2>, x* lt::lit<2.0f>));
static_assert(same(x * lt::lit<0.1>, x* lt::lit<0.1f>));
static_assert(!same(x * lt::lit<1.0f>, x* lt::lit<1.0000001f>));
static_assert(std::is_same_v<lt::element_t<decltype(lt::lit<1> / lt::lit<2.0f>)>, float>);
static_assert(same(x * -lt::lit<2>, x* lt::lit<-2>));
static_assert(same(x * -lt::lit<0.5f>, x* lt::lit<-0.5f>));

constexpr auto counts = lt::input<"counts", lt::i32, 2>;
static_assert(same(counts * lt::lit<2.0f>, counts* lt::lit<2>));

using lt::detail::number;
static_assert(number(-128).fits<lt::i8>() && !number(128).fits<lt::i8>());
static_assert(!number(-1).fits<lt::u8>() && !number(0.5f).fits<lt::i64>());
static_assert(!number(limits::infinity()).fits<lt::i64>());

std::string printed(float value) {
  lt::detail::message text;
  lt::detail::describe_number(text, value);
  return std::string(text.view());
}

TEST_CASE("a literal prints with the fewest digits") {
  CHECK(printed(0.1f) == "0.1");
  CHECK(printed(-2.5f) == "-2.5");
  CHECK(printed(255) == "255");
  CHECK(printed(1000) == "1000");
  CHECK(printed(0.001f) == "0.001");
  CHECK(printed(1e-5f) == "1e-5");
  CHECK(printed(0) == "0");
  CHECK(printed(-limits::infinity()) == "-inf");
  CHECK(printed(limits::quiet_NaN()) == "nan");
}

// Nodes are told apart by their text, so two floats that printed alike would become one.
TEST_CASE("a float survives being a template argument, and being printed") {
  const auto check = [](float value) {
    CAPTURE(value);
    CHECK(number(value).as<float>() == value);
    CHECK(std::strtof(printed(value).c_str(), nullptr) == value);
  };
  for (const float extreme : {limits::max(), limits::lowest(), limits::min(), limits::denorm_min(),
                              limits::infinity(), 0x1p24f, 0x1.000002p24f}) {
    check(extreme);
  }
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    if (!std::isnan(value)) check(value);
  }
  CHECK(std::isnan(number(limits::quiet_NaN()).as<float>()));
}

template <lt::name Prefix, int Out>
constexpr auto layer(auto in) {
  constexpr auto weights =
      lt::param<Prefix + ".weight", float, Out, lt::extent_v<1, decltype(in)>, 3, 3>;
  return in | lt::conv2d(weights, lt::padding<1>, lt::stride<2, 1>) | lt::tag<Prefix>;
}

TEST_CASE("to_string shows composed names, options, tags and types") {
  CHECK(lt::to_string(layer<"c" + lt::digits<1>, 4>(x) * lt::lit<0.5f>) ==
        "x = input : f32[dyn, 3, 8, 8]\n"
        "c1.weight = param : f32[4, 3, 3, 3]\n"
        "%2 = conv2d(x, c1.weight, stride<2, 1>, padding<1, 1, 1, 1>) | tag<\"c1\"> : "
        "f32[dyn, 4, 4, 8]\n"
        "%4 = multiply(%2, 0.5) : f32[dyn, 4, 4, 8]\n"
        "return %4\n");
}

TEST_CASE("a leaf or a tagged value takes a tag through an identity") {
  CHECK(lt::to_string(counts | lt::tag<"a"> | lt::tag<"b">) ==
        "counts = input : i32[2]\n"
        "%1 = identity(counts) | tag<\"a\"> : i32[2]\n"
        "%2 = identity(%1) | tag<\"b\"> : i32[2]\n"
        "return %2\n");
}

TEST_CASE("results keep the order that they were given in") {
  CHECK(lt::to_string(lt::outputs(r + x, r)).ends_with("return %2, %1\n"));
  CHECK(lt::to_string(lt::outputs(r, r + x)).ends_with("return %1, %2\n"));
}

// private_operator_test.cpp has another operator of this name, in the same expression.
struct private_function {
  static constexpr std::string_view name = "private_function";
  template <class V>
  V operator()(V value) const {
    return value + value;
  }
};

TEST_CASE("a pipeline runs its own file's operator: the double") {
  constexpr auto v = lt::input<"v", float, 1>;
  constexpr auto y = v | lt::map<private_function>() | lt::relu();
  CHECK(lt::compile(y, lt::target::reference)(v = {3.0F})[0] == 6);
}

TEST_CASE("leaves of one name whose ids happen to agree keep their own types") {
  constexpr auto floats = lt::input<"twin", float, 3, 4>;
  constexpr auto bytes = lt::input<"twin", lt::u8, 2, 4>;
  static_assert(decltype(floats)::root::id == decltype(bytes)::root::id);
  auto first = lt::compile(floats + floats, lt::target::reference);
  auto second = lt::compile(bytes + bytes, lt::target::reference);
  CHECK(first(floats = lt::tensor<float>({3, 4})).extents() == lt::extents{3, 4});
  CHECK(second(bytes = lt::tensor<lt::u8>({2, 4})).extents() == lt::extents{2, 4});
}

}  // namespace
}  // namespace expr_test::expr_test
