// Values that are worked out by hand.
#include <cmath>

#include "bytes/fixtures.hpp"

namespace bytes_test::meaning_test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr auto row = lt::input<"row", float, dyn>;

TEST_CASE_TEMPLATE("sums do not saturate, and padding is the zero point", Target, decltype(cpu),
                   decltype(reference), decltype(with_atom<"pairs">), decltype(with_atom<"vnni">),
                   decltype(with_atom<"arm_dot">)) {
  constexpr auto x = lt::input<"x", u8, 1, 2, 1, 1>;
  constexpr auto w = lt::param<"w", i8, 1, 2, 1, 1>;
  CHECK(lt::compile(x | lt::conv2d(w), Target{}, w = {127, 127})(x = {255, 255})[0] == 64'770);
  constexpr auto y = x | lt::dequantize(lit<1>, lit<200>) |
                     lt::conv2d(w | lt::dequantize(lit<1>, lit<-1>), lt::padding<0, 1>);
  CHECK(listed(lt::compile(y, Target{}, w = {2, -128})(x = {201, 0})) ==
        std::vector<float>{0, 3 + 200 * 127, 0});
}

TEST_CASE("the longest sum that is accepted is exact") {
  constexpr int terms = 33'025;
  constexpr auto x = lt::input<"x", u8, 1, terms>;
  constexpr auto w = lt::param<"w", u8, 1, terms>;
  const std::vector<u8> most(terms, 255);
  CHECK(lt::compile(x | lt::linear(w), cpu, w = most)(x = most)[0] == 255 * 255 * terms);
}

TEST_CASE_TEMPLATE(
    "quantize rounds ties to even and saturates, and a fused relu stops at the zero point", Target,
    decltype(cpu), decltype(reference)) {
  const std::vector<float> x{1, 3, 5, -1, -3, 1e30F, -1e30F, infinity, -infinity, std::nanf("")};
  CHECK(listed(lt::compile(row | lt::quantize<i8>(lit<2>, lit<1>), Target{})(row = x)) ==
        std::vector<i8>{1, 3, 3, 1, -1, 127, -128, 127, -128, -128});
  // The multiplier is 4.
  CHECK(listed(lt::compile(row | lt::relu() | lt::quantize<u8>(lit<0.25F>, lit<100>), Target{})(
            row = {-5, 0.375F, 38, 39})) == std::vector<u8>{100, 102, 252, 255});
}

TEST_CASE("scales for each channel and for each block") {
  constexpr auto q = lt::input<"q", i8, 2, 3>;
  constexpr auto rows = lt::param<"rows", float, 2>;
  constexpr auto blocks = lt::param<"blocks", float, 2, 2>;
  constexpr auto zeros = lt::param<"zeros", i8, 2, 2>;
  constexpr auto real = q | lt::dequantize(blocks, zeros, lt::block_size<2>);
  auto net = lt::compile(lt::outputs(q | lt::dequantize(rows, lit<1>, lt::axis<0>), real,
                                     real | lt::quantize<i8>(blocks, zeros, lt::block_size<2>)),
                         cpu, rows = {2, 0.5F}, blocks = {1, 10, 100, 1000}, zeros = {0, 1, 2, 3});
  const auto [by_row, by_block, back] = net(q = {1, 2, 3, 4, 5, 6});
  CHECK(listed(by_row) == std::vector<float>{0, 2, 4, 1.5F, 2, 2.5F});
  CHECK(listed(by_block) == std::vector<float>{1, 2, 20, 200, 300, 3000});
  CHECK(listed(back) == std::vector<i8>{1, 2, 3, 4, 5, 6});
}

TEST_CASE("a scale that is zero or not finite is named") {
  constexpr auto x = lt::input<"x", u8, 1, 1>;
  constexpr auto given = lt::input<"given", float>;
  constexpr auto w = lt::param<"w", i8, 2, 1>;
  constexpr auto each = lt::param<"each", float, 2>;
  constexpr auto y =
      x | lt::dequantize(given, lit<0>) | lt::linear(w | lt::dequantize(each, lit<0>, lt::axis<0>));
  CHECK_THROWS_WITH_AS(static_cast<void>(lt::compile(y, cpu, w = {1, 2}, each = {1, 0})),
                       Contains("param `each` is a scale, and holds zero"), lt::error);
  auto net = lt::compile(y, cpu, w = {1, 2}, each = {1, 3});
  std::vector<float> out{7, 7};
  CHECK_THROWS_WITH_AS(net.run(x = {5}, given = infinity, y = out),
                       Contains("input `given` is a scale, and holds a value that is not finite"),
                       lt::error);
  CHECK(out == std::vector<float>{7, 7});
  CHECK(listed(net(x = {5}, given = 2)) == std::vector<float>{10, 60});
}

TEST_CASE("so is one that compile works out, and the smallest keeps the zero point") {
  constexpr auto x = lt::input<"x", u8, 1, 1>;
  constexpr auto s = lt::param<"s", float>;
  constexpr auto real = x | lt::linear(x) | lt::dequantize(lit<1>, lit<0>);
  auto compile_with = [&](float range) {
    return lt::compile(real | lt::quantize<u8>(s / lit<255>, lit<7>), cpu, s = range);
  };
  CHECK_THROWS_WITH_AS(compile_with(0), Contains("is a scale, and holds zero"), lt::error);
  CHECK(compile_with(1e-38F)(x = {0})[0] == 7);
}

TEST_CASE("casts") {
  CHECK(listed(lt::compile(row | lt::cast<i8>(),
                           cpu)(row = {-1.9F, 1.9F, 300, -infinity, std::nanf("")})) ==
        std::vector<i8>{-1, 1, 127, -128, 0});
  CHECK(listed(lt::compile(row | lt::cast<i32>() | lt::cast<u8>(), cpu)(row = {257, 3e9F})) ==
        std::vector<u8>{1, 255});
  CHECK(listed(lt::compile(row | lt::cast<bool>() | lt::cast<float>(), cpu)(row = {0, 0.1F})) ==
        std::vector<float>{0, 1});
}

TEST_CASE_TEMPLATE("each 16-bit float converts exactly, and values between two go to the even one",
                   T, lt::f16, lt::bf16) {
  const auto value_of = [](int bits) {
    return lt::detail::with_bits_of<T>(static_cast<std::uint16_t>(bits));
  };
  std::vector<float> x;
  std::vector<float> expected;
  for (int bits = 0; !std::isinf(value_of(bits)); ++bits) {
    const float low = value_of(bits);
    const float high = value_of(bits + 1);
    const float middle = low + (std::isinf(high) ? low - value_of(bits - 1) : high - low) / 2;
    x.insert(x.end(),
             {low, -middle, std::nextafter(middle, 0.0F), std::nextafter(middle, infinity)});
    expected.insert(expected.end(), {low, bits % 2 == 0 ? -low : -high, low, high});
  }
  constexpr auto y = row | lt::cast<T>() | lt::cast<float>();
  CHECK(listed(lt::compile(y, cpu)(row = x)) == expected);
  CHECK(listed(lt::compile(y, reference)(row = x)) == expected);
  CHECK(std::isnan(lt::compile(y, cpu)(row = {std::nanf("")})[0]));
  CHECK(value_of(std::is_same_v<T, lt::f16> ? 0xC248 : 0xC049) == -3.140625F);
  CHECK(value_of(1) == (std::is_same_v<T, lt::f16> ? 0x1p-24F : 0x1p-133F));
}

}  // namespace
}  // namespace bytes_test::meaning_test
