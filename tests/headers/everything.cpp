// Every public header for the CPU, beside <cmath> and both `using namespace`s. tools/dev headers
// builds and runs it with each compiler and standard, among the macros of ordinary programs.
#include <loomtile/bench.hpp>
#include <loomtile/dlpack.hpp>
#include <loomtile/eigen.hpp>
#include <loomtile/io.hpp>
#include <loomtile/loomtile.hpp>
#include <loomtile/onetbb.hpp>
#include <loomtile/thread_pool.hpp>
#include <loomtile/zlib.hpp>

// The standard library cannot stand those macros by itself.
#include <loomtile/core/header_begin.inc>

#include <cmath>
#include <vector>
#include <version>
#if defined(__cpp_lib_mdspan)
#include <mdspan>
#endif

#include <loomtile/core/header_end.inc>

// A user's globals may be named like the library's locals.
int state, step, data, count, value, row, other, values, place;

// So may its aliases and functions be named like the library's.
using u16 = std::uint16_t;
constexpr auto silu(auto any) { return any; }
constexpr auto lstm(auto any) { return any; }

using namespace loomtile;  // NOLINT(google-build-using-namespace)

namespace {

constexpr auto x = input<"x", float, dyn, 1, 4, 4>;
constexpr auto w = param<"w", float, 2, 1, 3, 3>;
constexpr auto pooled = x | conv2d(w) | relu() | avg_pool2d(window<2>);
constexpr auto y = erf(tanh(sqrt(exp(pooled)) | tanh()));

static_assert(std::same_as<decltype(silu(x)), std::remove_const_t<decltype(x)>> && element<u16>);
static_assert(std::same_as<decltype(lstm(x)), std::remove_const_t<decltype(x)>>);
// Arduino's `abs` and `round` are macros.
static_assert(is<decltype((abs)(pow(log(x), (round)(x)))), op::abs>);

float by_cmath(float pooled_value) {
  using namespace std;  // NOLINT(google-build-using-namespace)
  return erf(tanh(tanh(sqrt(exp(pooled_value)))));
}

}  // namespace

int main() {
  std::vector<float> image(16);
  std::vector<float> weights(18);
  image[3] = 4;
  weights[2] = 1;
  auto net = compile(y, target::cpu, w = weights);
  const tensor<> result = net(thread_pool(2), x = image);
  bool right = std::fabs(as_eigen(result)(0, 0) - by_cmath(1)) < 1e-5F;
#if defined(__cpp_lib_mdspan)
  // By columns, the same element lies where no window's tap reads it.
  const std::mdspan by_rows(image.data(), 1, 1, 4, 4);
  const std::mdspan<float, std::extents<int, 1, 1, 4, 4>, std::layout_left> by_columns(
      image.data());
  right = right && std::fabs(net(x = by_rows)[0] - by_cmath(1)) < 1e-5F &&
          std::fabs(net(x = by_columns)[0] - by_cmath(0)) < 1e-5F;
#endif
  return right && exp(0.0) == 1 && sqrt(4.0) == 2 && (abs)(-3) == 3 && (round)(pow(2, 1.5)) == 3
             ? 0
             : 1;
}
