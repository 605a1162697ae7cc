// The tuned kernels beside the reference, over the full range of every type.
#include <cmath>

#include "bytes/fixtures.hpp"
#include "support/workloads.hpp"

namespace bytes_test::kernels_test {
namespace {

using support::dequantized_conv;

/// One that this machine does not choose.
constexpr auto other_atom = [] {
  if constexpr (lt::detail::native_processor.atoms == 0) {
    return lt::name("vnni");
  } else {
    return lt::name("pairs");
  }
}();

constexpr auto along_width = lt::everywhere(lt::vectorize<lt::dim::w>);

/// This processor without Arm's matrix instructions for bytes, if it has them.
constexpr lt::detail::cpu_target<[] {
  lt::detail::processor plainer = lt::detail::native_processor;
  plainer.atoms &= ~lt::detail::atom_named("arm_i8mm");
  return plainer;
}()>
    without_matrices{};

/// With vectors along the channels, and for one of the atoms along the width too.
template <bool NativeAlongWidth = true>
void check_both_atoms(auto y, support::footprint least = {}) {
  CHECK(lt::explain(y, cpu).find("evaluate the definition") == std::string::npos);
  const oracle expected(y, {.runs = awkward_images(least), .within = support::exact});
  expected.check(cpu);
  expected.check(without_matrices);
  if constexpr (NativeAlongWidth) {
    expected.check(cpu, along_width);
    expected.check(with_atom<other_atom>);
  } else {
    expected.check(with_atom<other_atom>, along_width);
  }
}

template <class X, class W>
struct signs {
  using input = X;
  using weights = W;
};

TEST_CASE_TEMPLATE("all four pairs of signs, with zero points", Signs, signs<u8, i8>, signs<u8, u8>,
                   signs<i8, i8>, signs<i8, u8>) {
  using X = typename Signs::input;
  using W = typename Signs::weights;
  check_both_atoms<std::is_signed_v<X> != std::is_signed_v<W>>(
      images<X, 7> | lt::conv2d_integer(lt::param<"w", W, 19, 7, 3, 2>, lt::param<"zx", X>,
                                        lt::param<"zw", W, 19>, lt::padding<1>));
}

TEST_CASE("a matrix instruction takes two terms, and a tile's odd position has no partner") {
  constexpr auto y = images<i8, 15> | lt::conv2d_integer(lt::param<"w", i8, 11, 15, 2, 1>,
                                                         lt::param<"zx", i8>, lt::param<"zw", i8>);
  constexpr auto odd = lt::at(y, lt::vectorize<lt::dim::c>, lt::tile<lt::dim::w, 3>);
  CHECK(lt::explain(y, with_atom<"arm_i8mm", 4>, odd).find("as matrices") != std::string::npos);
  oracle(y, {.runs = awkward_images({2}), .within = support::exact})
      .check(with_atom<"arm_i8mm", 4>, odd);
}

TEST_CASE("with no zero points, groups, a stride, a bias in i32, and weights that are an input") {
  check_both_atoms(images<u8, 10> |
                       lt::conv2d(lt::input<"w", u8, 12, 5, 2, 2>, lt::groups<2>, lt::stride<2>,
                                  lt::same_upper) |
                       lt::bias_add(lt::param<"b", i32, 12>),
                   {.stride = 2});
}

TEST_CASE("planes of bytes become the terms of a band whose channels come last") {
  constexpr auto y = images<i8, 70> | lt::conv2d_integer(lt::param<"w", i8, 16, 70, 1, 2>,
                                                         lt::param<"zx", i8>, lt::param<"zw", i8>);
  oracle(y, {.runs = {{{1, 1, 2, 17}}, {{2, 1, 1, 131}}}, .within = support::exact}).check(cpu);
}

TEST_CASE("planar ends keep a wide image of bytes planar") {
  constexpr auto x = lt::input<"x", u8, 1, 3, 5, 96>;
  constexpr auto y = x | lt::conv2d(lt::param<"w", u8, 32, 3, 3, 3>, lt::padding<1>);
  // With SSE2, terms that run on across pixels save more than the transpositions cost.
  if constexpr (lt::detail::native_processor.lanes > 4)
    CHECK(lt::explain(y, cpu).find("along w") != std::string::npos);
  oracle(y, {.within = support::exact}).check(cpu);
}

TEST_CASE("depthwise layers, filters of one input and pools of bytes run along the width") {
  constexpr auto spread =
      dequantized_conv<"spread", i8, 6, 3>(images<u8, 1>) | lt::quantize<i8>(lit<0.02F>, lit<-3>);
  constexpr auto each =
      dequantized_conv<"each", u8, 6, 3, 2, 6>(spread) | lt::quantize<u8>(lit<0.02F>, lit<100>);
  constexpr auto y = each | lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>);
  oracle(y, {.runs = awkward_images({.stride = 2})}).check(cpu, along_width);
}

template <lt::name Name, class W, int Height, int Width>
constexpr auto depthwise(auto x, auto... options) {
  return x |
         lt::conv2d_integer(lt::param<Name + ".w", W, 19, 1, Height, Width>,
                            lt::param<Name + ".zx", lt::element_t<decltype(x)>>,
                            lt::param<Name + ".zw", W, 19>, lt::groups<19>, options...) |
         lt::bias_add(lt::param<"b", i32, 19>);
}

TEST_CASE("depthwise layers take several rows of their window in a term") {
  constexpr auto x = lt::input<"x", u8, dyn, dyn, dyn, 19> | lt::from_nhwc();
  constexpr auto z = lt::input<"z", i8, dyn, dyn, dyn, 19> | lt::from_nhwc();
  constexpr auto y =
      lt::outputs(depthwise<"usual", i8, 3, 3>(x, lt::padding<1>),
                  depthwise<"tall", i8, 6, 3>(z, lt::stride<2>, lt::dilation<2, 1>, lt::same_upper),
                  depthwise<"unsigned", u8, 5, 2>(z, lt::same_upper));
  constexpr auto along_channels = lt::everywhere(lt::vectorize<lt::dim::c>);
  CHECK(lt::explain(y, with_atom<"vnni">, along_channels).find("four bytes in each, depthwise") !=
        std::string::npos);
  const oracle expected(y, {.runs = {{{1, 5, 37, 19}}, {{2, 3, 2, 19}}}, .within = support::exact});
  expected.check(cpu, along_channels);
  expected.check(with_atom<"vnni">, along_channels);
}

TEST_CASE("a tile's bytes are packed together, and saturate however far out they are") {
  constexpr auto real = lt::input<"x", u8, 1, 3, 5, 4> | lt::from_nhwc() |
                        lt::conv2d(lt::param<"w", i8, 70, 4, 1, 1>) |
                        lt::dequantize(lt::param<"scales", float, 70>, lit<0>);
  constexpr auto y = (real * lt::input<"gain", float, 70, 1, 1>) |
                     lt::quantize<i8>(lit<100>, lt::param<"zy", i8, 70>);
  const oracle expected(y, {.within = support::exact,
                            .specials = {0x1p30, -0x1p30, 0x1p127, std::nan("")},
                            .special_rarity = 3});
  constexpr int lanes = lt::detail::native_processor.lanes;
  expected.check(cpu, lt::at(y, lt::tile<lt::dim::c, 4 * lanes>, lt::tile<lt::dim::w, 2>));
  expected.check(cpu, lt::at(y, lt::tile<lt::dim::c, 2 * lanes>, lt::tile<lt::dim::w, 3>));
  expected.check(cpu, lt::at(y, lt::tile<lt::dim::c, 12>, lt::tile<lt::dim::w, 3>));
}

TEST_CASE("whole terms are read in place, and the first of two layers that meet stores bytes") {
  constexpr auto x = lt::input<"x", u8, dyn, dyn, dyn, 12> | lt::from_nhwc();
  constexpr auto a = dequantized_conv<"a", i8, 20, 1>(x) | lt::quantize<u8>(lit<0.02F>, lit<99>);
  constexpr auto b = dequantized_conv<"b", i8, 20, 3>(x) | lt::quantize<u8>(lit<0.04F>, lit<99>);
  constexpr auto real = lt::dequantize(lit<0.5F>, lit<99>);
  constexpr auto y = ((a | real) + (b | real)) | lt::quantize<u8>(lit<1>, lit<128>) | lt::to_nhwc();
  const std::string plan = lt::explain(y, cpu, lt::everywhere(lt::algorithm::direct));
  CHECK(plan.find("u8[dyn, 20, dyn, dyn]\n  direct core") != std::string::npos);
  CHECK(plan.find("i32[dyn, 20, dyn, dyn]\n  direct core") == std::string::npos);
  const oracle expected(y, {.runs = {{{2, 5, 9, 12}}, {{1, 3, 99, 12}}}});
  expected.check(cpu);
  expected.check(with_atom<"vnni">);
}

TEST_CASE("the terms of three channels run on from pixel to pixel, and a pool stays in bytes") {
  constexpr auto stem =
      dequantized_conv<"stem", i8, 70, 7, 2>(images<u8, 3>) | lt::quantize<i8>(lit<0.1F>, lit<3>);
  constexpr auto y = stem | lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
  const oracle expected(lt::outputs(stem, y), {.runs = {{{2, 3, 9, 41}}, {{1, 3, 1, 1}}}});
  expected.check(cpu);
  expected.check(with_atom<other_atom>);
}

TEST_CASE("linear, with a zero point that is an input") {
  constexpr auto y =
      lt::input<"x", i8, dyn, dyn, 68> |
      lt::linear_integer(lt::param<"w", i8, 21, 68>, lt::input<"zx", i8>, lt::param<"zw", i8>);
  const oracle expected(y, {.runs = {{{1, 1, 1}}, {{3, 7, 1}}, {{0, 2, 1}}}});
  expected.check(cpu);
}

TEST_CASE("dequantize, convolution, activation, pool and quantize are one kernel") {
  constexpr auto requantize = lt::quantize<u8>(lit<0.01F>, lt::param<"zy", u8>);
  constexpr auto y = dequantized_conv<"c", i8, 16, 3>(images<u8, 3>) | lt::relu() |
                     lt::avg_pool2d(lt::window<2>) | requantize;
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  check_both_atoms(y, {2, 2, 2});
}

TEST_CASE("a block of bytes, with a depthwise layer and a residual, passes rows on in bands") {
  constexpr auto x = images<i8, 8>;
  constexpr auto wide =
      dequantized_conv<"expand", i8, 20, 1>(x) | lt::relu() | lt::quantize<u8>(lit<0.01F>, lit<3>);
  constexpr auto each =
      dequantized_conv<"each", u8, 20, 3, 1, 20>(wide) | lt::quantize<i8>(lit<0.02F>, lit<0>);
  constexpr auto sum =
      dequantized_conv<"project", i8, 8, 1>(each) + (x | lt::dequantize(lit<0.01F>, lit<-7>));
  constexpr auto y = sum | lt::quantize<i8>(lt::param<"sy", float, 8> * lit<0.1F>, lit<0>) |
                     lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
  static_assert(lt::plan_of(y, cpu).kernels == 1);
  oracle(y, {.runs = awkward_images({.stride = 2})}).check(cpu);
}

TEST_CASE("a camera's bytes are cast and normalised in the first convolution's kernel") {
  constexpr auto frame = lt::input<"x", u8, dyn, dyn, dyn, 3> | lt::from_nhwc() | lt::cast<float>();
  constexpr auto normal = (frame - lt::param<"mean", float, 3, 1, 1>)*lit<0.01F>;
  constexpr auto y = support::convolved<"c", 8, 3>(normal) | lt::relu();
  static_assert(lt::plan_of(y, cpu).kernels == 1 && lt::plan_of(y, cpu).intermediates == 0);
  oracle(y, {.runs = {{{1, 5, 37, 3}}, {{2, 1, 1, 3}}}}).check(cpu);
}

TEST_CASE("vectors gather bytes of either sign that are not adjacent") {
  constexpr auto y = (lt::input<"x", u8, dyn, 2, dyn, dyn> | lt::cast<float>()) *
                     (lt::input<"z", i8, dyn, 2, dyn, dyn> | lt::cast<float>());
  oracle(y, {.runs = awkward_images(), .within = support::exact}).check(cpu);
}

TEST_CASE("16-bit floats are summed in f32") {
  constexpr auto sums =
      images<lt::f16, 5> | lt::conv2d(lt::param<"w", lt::bf16, 6, 5, 3, 3>, lt::padding<1>);
  static_assert(std::is_same_v<lt::element_t<decltype(sums)>, float> &&
                lt::plan_of(sums, cpu).kernels == 1);
  oracle(lt::outputs(sums, images<lt::f16, 5> | lt::cast<lt::bf16>()), {.runs = awkward_images()})
      .check(cpu);
}

TEST_CASE("weights and intermediates take a quarter of float's memory") {
  const auto two_layers = [](auto x, auto layer) {
    const auto hidden = layer(x);
    return lt::compile(layer(hidden), cpu,
                       lt::everywhere(lt::algorithm::direct) + lt::at(hidden, lt::materialize),
                       support::random_params{});
  };
  const auto floats = two_layers(lt::input<"x", float, 8, 64, 56, 56>,
                                 [](auto x) { return support::convolved<"c", 64, 3>(x); });
  const auto bytes = two_layers(lt::input<"x", u8, 8, 64, 56, 56>, [](auto x) {
    return dequantized_conv<"c", i8, 64, 3>(x) | lt::quantize<u8>(lit<0.1F>, lit<0>);
  });
  CHECK(static_cast<double>(bytes.weight_bytes()) <=
        0.27 * static_cast<double>(floats.weight_bytes()));
  CHECK(static_cast<double>(bytes.workspace_bytes()) <=
        0.3 * static_cast<double>(floats.workspace_bytes()));
}

}  // namespace
}  // namespace bytes_test::kernels_test
