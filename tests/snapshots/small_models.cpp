// The demo's classifier, a small relative of MobileNet, and a quantised network.
#include "classify/network.hpp"
#include "snapshots/print_plans.hpp"
#include "support/quantized.hpp"
#include "support/workloads.hpp"

namespace {

namespace lt = loomtile;
using support::convolved;
using support::dequantized_conv;

/// A stem, an inverted residual block with a squeeze and excitation, and a head.
constexpr auto mobile(auto x) {
  const auto stem = convolved<"stem", 24, 3, 2>(x) | lt::relu();
  const auto wide = convolved<"each", 72, 5, 1, 72>(convolved<"expand", 72, 1>(stem) | lt::relu());
  const auto gate = convolved<"gate", 72, 1>(wide | lt::global_avg_pool()) | lt::sigmoid();
  const auto block = convolved<"project", 24, 1>(wide * gate) + stem;
  return block | lt::global_avg_pool() | lt::flatten() |
         lt::linear(lt::param<"head", float, 10, 24>) | lt::softmax();
}

/// Zero points on both sides of each product, which the benchmark's 8-bit rows lack.
constexpr auto quantized(auto x) {
  constexpr auto to_bytes = lt::quantize<lt::u8>(lt::lit<0.02F>, lt::lit<3>);
  const auto dense = dequantized_conv<"dense", lt::i8, 32, 3>(x) | lt::relu() | to_bytes;
  const auto pooled = dense | lt::max_pool2d(lt::window<2>);
  return dequantized_conv<"grouped", lt::u8, 64, 3, 2, 4>(pooled) | to_bytes;
}

}  // namespace

int main() {
  snapshots::print_plans("examples/classify", fashion::classes);
  snapshots::print_plans("mobile", mobile(lt::input<"x", float, 1, 3, 96, 96>));
  snapshots::print_plans("quantized", quantized(lt::input<"x", lt::u8, 1, 3, 64, 64>));
}
