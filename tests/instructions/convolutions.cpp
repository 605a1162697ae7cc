// A kernel of each kind, for the presets that search machine code which they cannot run.
#include "loomtile/loomtile.hpp"

namespace lt = loomtile;

namespace {

constexpr auto floats = lt::input<"floats", float, 1, 16, 12, 12>;
constexpr auto bytes = lt::input<"bytes", lt::u8, 1, 16, 12, 12>;
constexpr auto direct = floats | lt::conv2d(lt::input<"u", float, 32, 16, 1, 1>);
constexpr auto winograd = floats | lt::conv2d(lt::input<"v", float, 32, 16, 3, 3>);
constexpr auto quantized = bytes | lt::conv2d(lt::input<"w", lt::i8, 32, 16, 1, 1>);
constexpr auto rounded = floats | lt::conv2d(lt::input<"t", float, 32, 16, 1, 1>);
constexpr auto all = lt::outputs(direct, winograd, quantized, rounded);

}  // namespace

lt::any_pipeline<all> convolutions() {
  return lt::compile(
      all, lt::target::cpu,
      lt::at(winograd, lt::algorithm::winograd_2x2) + lt::at(rounded, lt::precision::bf16));
}
