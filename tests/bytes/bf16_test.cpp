// `precision::bf16`, beside the reference target's sums in double of operands that casts have
// rounded. The tolerances are those of f32, so a factor that is not rounded shows.
#include <cmath>

#include "bytes/fixtures.hpp"

namespace bytes_test::bf16_test {
namespace {

constexpr auto in_bf16 = lt::everywhere(lt::precision::bf16);

/// A target that has what this one lacks: an atom for bf16, or none.
constexpr auto other_target = [] {
  if constexpr (lt::detail::bf16_atom(lt::detail::native_processor.atoms) == 0) {
    return with_atom<"arm_bf16", 4>;
  } else {
    return with_atom<"pairs", 4>;
  }
}();

constexpr auto rounded(auto x) { return x | lt::cast<lt::bf16>() | lt::cast<float>(); }

bool says(const std::string& plan, const char* words) {
  return plan.find(words) != std::string::npos;
}

TEST_CASE("a convolution rounds its input, its weights and a constant border, but not its bias") {
  constexpr auto layer = [](auto x, auto border, auto w) {
    return x | lt::pad(lt::padding<1>, border) | lt::conv2d(w) |
           lt::bias_add(lt::param<"b", float, 10>);
  };
  constexpr auto x = images<float, 19>;
  constexpr auto w = lt::param<"w", float, 10, 19, 3, 3>;
  constexpr auto y = layer(x, lt::border::constant<0.3F>, w);
  const oracle expected(layer(rounded(x), lt::border::constant<0.30078125F>, rounded(w)),
                        {.runs = awkward_images()});
  constexpr auto direct =
      in_bf16 + lt::everywhere(lt::algorithm::direct, lt::vectorize<lt::dim::c>);
  CHECK(says(lt::explain(y, with_atom<"arm_bf16", 4>, direct), "two bf16 in each, as matrices"));
  expected.check_equal(y, cpu, direct);
  expected.check_equal(y, other_target, direct);
  expected.check_equal(y, cpu, in_bf16 + lt::everywhere(lt::algorithm::winograd_2x2));
}

TEST_CASE("groups of an odd number of channels, a stride that skips rows, and a mirrored border") {
  constexpr auto layer = [](auto x, auto w) {
    return x | lt::pad(lt::padding<1, 0>, lt::border::reflect) |
           lt::conv2d(w, lt::groups<2>, lt::stride<3, 1>);
  };
  constexpr auto x = images<float, 10>;
  constexpr auto w = lt::param<"w", float, 6, 5, 2, 2>;
  const oracle expected(layer(rounded(x), rounded(w)), {.runs = awkward_images({4, 2})});
  expected.check_equal(layer(x, w), cpu, in_bf16 + lt::everywhere(lt::vectorize<lt::dim::c>));
  expected.check_equal(layer(x, w), other_target,
                       in_bf16 + lt::everywhere(lt::vectorize<lt::dim::w>));
}

TEST_CASE("Winograd on a signal rounds before it transforms") {
  constexpr auto x = lt::input<"x", float, 1, 8, dyn>;
  constexpr auto w = lt::param<"w", float, 8, 8, 3>;
  oracle(rounded(x) | lt::conv1d(rounded(w)),
         {.runs = {{{3}}, {{150}}}, .within = support::winograd_rounding})
      .check_equal(x | lt::conv1d(w), cpu, in_bf16 + lt::everywhere(lt::algorithm::winograd));
}

TEST_CASE("matmul rounds both operands, whatever their extents and strides") {
  constexpr auto a = lt::input<"a", float, dyn, dyn>;
  constexpr auto b = lt::input<"b", float, dyn, dyn>;
  const auto product = [](lt::index_t rows, lt::index_t terms, lt::index_t columns) {
    return support::sizes{{rows, terms}, {{"b", {terms, columns}}}};
  };
  const oracle expected(lt::matmul(rounded(a), rounded(b)),
                        {.runs = {product(2, 3, 2), product(1, 37, 19), product(13, 1, 70),
                                  product(7, 259, 21), product(19, 32, 1), product(5, 0, 9)}});
  expected.check_equal(lt::matmul(a, b), cpu, in_bf16);
  expected.check_equal(lt::matmul(a, b), other_target, in_bf16);
}

TEST_CASE("linear rounds ties to even, and keeps infinities and NaN") {
  constexpr auto x = lt::input<"x", float, 6, 16>;
  constexpr auto w = lt::param<"w", float, 1, 16>;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const float given[] = {257,     259,       -257.01F,
                         3.4e38F, -infinity, lt::detail::with_bits_of<float>(0x7F800001)};
  std::vector<float> rows(96);
  for (std::size_t row = 0; row < 6; ++row) rows[17 * row] = given[row];
  const auto y = listed(lt::compile(x | lt::linear(w), cpu, in_bf16,
                                    w = std::vector<float>(16, 1.00390625F))(x = rows));
  CHECK(std::vector(y.begin(), y.end() - 1) ==
        std::vector<float>{256, 260, -258, infinity, -infinity});
  CHECK(std::isnan(y.back()));
}

TEST_CASE("what cannot round refuses the directive, and stays in f32 under `everywhere`") {
  constexpr auto refuses = [](auto y, auto target) {
    return !lt::is_legal(y, target, lt::at(y, lt::precision::bf16));
  };
  constexpr auto x = images<float, 4>;
  constexpr auto depthwise = x | lt::conv2d(lt::param<"w", float, 4, 1, 3, 3>, lt::groups<4>);
  static_assert(refuses(depthwise, cpu) && refuses(x | lt::relu(), cpu) &&
                refuses(images<u8, 4> | lt::conv2d(lt::param<"w", i8, 4, 4, 1, 1>), cpu) &&
                refuses(x | lt::conv2d(lt::param<"w", float, 4, 4, 1, 1>), reference));
  CHECK(lt::explain(depthwise, cpu, in_bf16).find("rounded") == std::string::npos);
}

}  // namespace
}  // namespace bytes_test::bf16_test
