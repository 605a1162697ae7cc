// What the operators should give, in double. oracle.cpp is always compiled without -ffast-math, so
// the flags under test reach neither the expected values nor the comparison.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace oracle {

/// A function of two floats, and how far a result may lie from it. With no tolerance, the result
/// must be the nearest float.
struct formula {
  const char* name;
  double (*value)(double a, double b);
  double relative = 0;
  double absolute = 0;
};

extern const formula sigmoid, swish, tanh, erf, gelu, tanh_gelu, exp;
extern const formula quotient, seventh, root, nearest_integer, shrunk_twice, half_rounded;
extern const formula quantized, quantized_by_sevens;
extern const formula larger, third, at_most_six, softmax, log_softmax, masked_softmax;

/// Floats of either sign, from the smallest normal ones to the largest, and densely up to 120.
std::vector<double> every_magnitude();

/// Empty if `got` starts with `wanted` of each `a` and `b`. Otherwise how many miss, and the first.
/// A result too large for a float is passed over, and one too small to be normal may be zero.
std::string misses(const formula& wanted, std::span<const double> a, std::span<const double> b,
                   std::span<const double> got);

}  // namespace oracle
