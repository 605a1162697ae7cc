#include "fast_math/oracle.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <sstream>

#if __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__)
#error "the oracle must be compiled with -fno-fast-math"
#endif

namespace oracle {
namespace {

double as_float(double value) { return static_cast<float>(value); }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double to_byte(double x, double scale) {
  return std::clamp(std::nearbyint(as_float(x / scale)) + 3, -128.0, 127.0);
}

}  // namespace

// NOLINTBEGIN(readability-named-parameter): most formulas ignore the second float
const formula sigmoid{"sigmoid", [](double a, double) { return logistic(a); }, 1e-6};
const formula swish{"swish", [](double a, double) { return a * logistic(a); }, 1e-6, 1e-35};
const formula tanh{"tanh", [](double a, double) { return std::tanh(a); }, 1e-6};
const formula erf{"erf", [](double a, double) { return std::erf(a); }, 1e-6};
const formula gelu{"gelu",
                   [](double a, double) { return a * std::erfc(-a / std::numbers::sqrt2) / 2; },
                   1e-6, 2e-7};
const formula tanh_gelu{
    "tanh_gelu",
    [](double a, double) {
      return a * logistic(std::sqrt(8 / std::numbers::pi) * (a + 0.044715 * a * a * a));
    },
    1e-6, 2e-7};
const formula exp{"exp", [](double a, double) { return std::exp(a); }, 2 * FLT_EPSILON};

const formula quotient{"quotient", [](double a, double b) { return a / b; }};
const formula seventh{"seventh", [](double a, double) { return a / 7; }};
const formula root{"root", [](double a, double) { return std::sqrt(std::max(a, 0.0)); }};
const formula nearest_integer{"nearest_integer",
                              [](double a, double) { return as_float(a + 0x1.8p23) - 0x1.8p23; }};
const formula shrunk_twice{"shrunk_twice", [](double a, double) { return a * 0x1p-160; }};
const formula half_rounded{"half_rounded", [](double a, double) {
                             const int step = std::max(std::ilogb(a), -14) - 10;
                             return std::abs(a) >= 65520
                                        ? HUGE_VAL
                                        : std::ldexp(std::nearbyint(std::ldexp(a, -step)), step);
                           }};

const formula quantized{"quantized", to_byte};
const formula quantized_by_sevens{"quantized_by_sevens",
                                  [](double a, double) { return to_byte(a, 7); }};

const formula larger{"larger", [](double a, double b) { return std::max(a, b); }};
const formula third{"third", [](double a, double) { return a / 3; }};
const formula at_most_six{"at_most_six", [](double a, double) { return std::min(a, 6.0); }};
const formula softmax{"softmax", [](double a, double b) { return logistic(as_float(a - b)); },
                      1e-6};
const formula log_softmax{"log_softmax",
                          [](double a, double b) {
                            return std::min(a - b, 0.0) - std::log1p(std::exp(-std::abs(a - b)));
                          },
                          1e-6, 2e-7};
const formula masked_softmax{"masked_softmax", [](double, double) { return 1.0; }};
// NOLINTEND(readability-named-parameter)

std::vector<double> every_magnitude() {
  std::vector<double> values{FLT_MAX, -FLT_MAX};
  for (int step = -124 * 3; step < 128 * 3; ++step) {
    values.push_back(as_float(std::exp2(step / 3.0)));
    values.push_back(-values.back());
  }
  for (int step = -1920; step <= 1920; ++step) values.push_back(step / 16.0);
  return values;
}

std::string misses(const formula& wanted, std::span<const double> a, std::span<const double> b,
                   std::span<const double> got) {
  std::ostringstream first;
  first.precision(9);
  int count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double exact = wanted.value(a[i], b[i]);
    if (std::abs(exact) > FLT_MAX) continue;
    const double allowed = wanted.relative * std::abs(exact) + wanted.absolute +
                           (std::abs(exact) <= FLT_MIN ? double{FLT_MIN} : 0);
    if (std::abs(got[i] - as_float(exact)) <= allowed || count++ > 0) continue;
    first << wanted.name << " of " << a[i] << " and " << b[i] << " is " << got[i] << ", not "
          << exact;
  }
  return count == 0 ? "" : std::to_string(count) + " miss: " + first.str();
}

}  // namespace oracle
