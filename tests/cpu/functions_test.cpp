// The functions of `lt::math`, in vectors and on single floats, against <cmath> in double.
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "cpu/lanes.hpp"
#include "support/every_operator.hpp"

namespace cpu_test::functions_test {
namespace {

namespace detail = lt::detail;

/// `edges`, floats of every exponent and sign, many small ones, and those nearest a wave's zeros.
const std::vector<float> arguments = [] {
  std::vector<float> all(edges.begin(), edges.end());
  for (std::uint32_t i = 0; i < 20'000; ++i) all.push_back(std::bit_cast<float>(i * 214'747U));
  for (int i = -20'000; i < 20'000; ++i)
    all.push_back(static_cast<float>(i * std::abs(i) * 2.7e-7));
  for (int i = 0; i < 5300; ++i) all.push_back(static_cast<float>(i * std::numbers::pi / 2));
  return all;
}();

struct accuracy {
  double relative = 0;
  double absolute = 0;
};
constexpr accuracy rounded{};
constexpr accuracy one_unit{0x1p-23, 0x1p-149};
constexpr accuracy two_units{0x1p-22, 0x1p-148};
constexpr accuracy millionth{1e-6, 0x1p-149};
constexpr accuracy activation{1e-6, 1e-35};

using formula = double (*)(double, double);

/// Special values must be the same, and so must the sign of a zero that is exact.
void check_results(const std::vector<float>& got, const std::vector<float>& x,
                   const std::vector<float>& y, std::string_view name, formula exact,
                   accuracy within) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double wanted = exact(x[i], y[i]);
    const auto nearest = static_cast<float>(wanted);
    const bool is_close =
        got[i] == nearest ||
        std::abs(got[i] - wanted) <= within.relative * std::abs(wanted) + within.absolute;
    const bool is_right = std::isnan(wanted) ? std::isnan(got[i])
                          : std::isinf(wanted) || wanted == 0
                              ? got[i] == nearest && std::signbit(got[i]) == std::signbit(wanted)
                              : is_close;
    if (is_right) continue;
    FAIL_CHECK(std::string(name), " of ", x[i], " and ", y[i], " is ", got[i], ", off by ",
               got[i] - wanted);
    return;
  }
}

template <class Op>
void check(accuracy within, formula exact, const std::vector<float>& x = arguments,
           const std::vector<float>& y = arguments) {
  std::vector<float> got(x.size());
  const auto size = static_cast<int>(x.size());
  const auto check_with = [&]<class V>() {
    if constexpr (Op::arity == 1) apply_to_row<Op, V>(size, got.data(), x.data());
    if constexpr (Op::arity == 2) apply_to_row<Op, V>(size, got.data(), x.data(), y.data());
    check_results(got, x, y, Op::name, exact, within);
  };
  check_with.template operator()<native_floats>();
  check_with.template operator()<void>();
}

double softplus(double x) { return x > 40 ? x : std::log1p(std::exp(x)); }

// NOLINTBEGIN(readability-named-parameter): most formulas ignore the second float
TEST_CASE("floor, ceil, round, abs and reciprocal are exact") {
  check<detail::floor_op>(rounded, [](double x, double) { return std::floor(x); });
  check<detail::ceil_op>(rounded, [](double x, double) { return std::ceil(x); });
  check<detail::round_op>(rounded, [](double x, double) { return std::nearbyint(x); });
  check<detail::abs_op>(rounded, [](double x, double) { return std::abs(x); });
  check<detail::reciprocal_op>(rounded, [](double x, double) { return 1 / x; });
}

TEST_CASE("log, sin, cos, tanh and erf are as accurate as the manual says") {
  check<detail::log_op>(two_units, [](double x, double) { return std::log(x); });
  check<detail::sin_op>(millionth, [](double x, double) { return std::sin(x); });
  check<detail::cos_op>(millionth, [](double x, double) { return std::cos(x); });
  check<detail::tanh_op>(millionth, [](double x, double) { return std::tanh(x); });
  check<detail::erf_op>(millionth, [](double x, double) { return std::erf(x); });
}

TEST_CASE("activations are as accurate as the manual says") {
  check<detail::sigmoid_op>(activation, [](double x, double) { return 1 / (1 + std::exp(-x)); });
  check<detail::silu_op>(activation, [](double x, double) { return x / (1 + std::exp(-x)); });
  check<detail::softplus_op>(activation, [](double x, double) { return softplus(x); });
  check<detail::mish_op>(activation, [](double x, double) { return x * std::tanh(softplus(x)); });
  check<detail::elu_op>(
      millionth, [](double x, double alpha) { return x < 0 ? alpha * std::expm1(x) : x; },
      arguments, std::vector(arguments.size(), 1.5F));
}
// NOLINTEND(readability-named-parameter)

TEST_CASE("pow is within a unit in the last place, and has the special values of std::pow") {
  std::vector<float> bases;
  std::vector<float> exponents;
  for (const double exponent : edges) {
    bases.insert(bases.end(), edges.begin(), edges.end());
    exponents.resize(bases.size(), static_cast<float>(exponent));
  }
  for (const float base : arguments) {  // results of every size
    const auto size = static_cast<float>(static_cast<int>(bases.size() % 301) - 160);
    bases.push_back(base);
    exponents.push_back(base > 0 ? size / std::log2(base) : std::trunc(size / 9));
  }
  check<detail::pow_op>(
      one_unit, [](double x, double y) { return std::pow(x, y); }, bases, exponents);
}

TEST_CASE("comparisons with NaN fail, and integers have powers and sizes") {
  using lt::lit;
  constexpr auto x = lt::input<"x", float, 4>;
  constexpr auto n = lt::input<"n", lt::i8, 4>;
  constexpr auto y =
      lt::outputs(x >= lit<1> || !(x != lit<-2>), lt::pow(n, lt::minimum(n, lit<3>)) + lt::abs(n));
  const auto [truths, powers] =
      lt::compile(y, cpu)(x = {1, 0.5F, -2, std::nanf("")}, n = {7, -1, -128, 0});
  CHECK(values(truths.begin(), truths.end()) == values{1, 0, 1, 0});
  CHECK(values(powers.begin(), powers.end()) == values{343 - 256 + 7, 0, -128, 1});
}

TEST_CASE("a quotient by a literal is exact, unless only erf reads it") {
  constexpr auto x = lt::input<"x", float, dyn, dyn>;
  constexpr auto third = x / lt::lit<3>;
  const support::sweep sizes{.runs = awkward_images(), .within = {.of_each = 1e-6}};
  oracle(lt::erf(third), sizes).check(cpu);
  oracle(lt::erf(third) * lt::lit<0> + third, {.runs = awkward_images(), .within = support::exact})
      .check(cpu);
}

TEST_CASE("the operators combine, and a small literal power is products") {
  constexpr auto x = lt::input<"x", float, dyn, dyn>;
  static_assert(std::same_as<decltype(lt::pow(x, lt::lit<3>)), decltype(x * x * x)>);
  static_assert(lt::is<decltype(lt::pow(x, lt::lit<2.5F>)), lt::op::pow>);
  oracle(support::math_operators(x), {.runs = awkward_images()}).check(cpu);
}

}  // namespace
}  // namespace cpu_test::functions_test
