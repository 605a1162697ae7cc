// Kernels of each class, for machine_code_test.py to read. They are compiled, and never run.
#include <loomtile/cuda.hpp>

#include "support/quantized.hpp"
#include "support/random.hpp"
#include "support/workloads.hpp"

namespace lt = loomtile;
using lt::dyn;
using lt::everywhere;
using support::convolved;

namespace {

void build(auto y, auto... schedule) {
  static_cast<void>(lt::compile(y, lt::target::cuda, schedule..., support::random_params{1}));
}

constexpr auto rows = lt::input<"rows", float, dyn, 768>;
constexpr auto scale = lt::param<"scale", float, 768>;
constexpr auto image = lt::input<"image", float, dyn, 56, 56, 64> | lt::from_nhwc();

template <lt::name Name>
constexpr auto tokens = lt::input<Name, float, dyn, 12, dyn, 64>;

}  // namespace

void maps() {
  build(rows | lt::relu());
  build(lt::outputs(rows | lt::gelu() | lt::cast<lt::f16>(), rows | lt::transpose()));
}

void reductions() {
  build(lt::outputs(rows | lt::softmax(), rows | lt::log_softmax(),
                    rows | lt::layer_norm(scale, scale), rows | lt::argmax(lt::axis<1>),
                    image | lt::global_avg_pool()));
}

void contractions() {
  constexpr auto y = lt::outputs(
      lt::matmul(lt::input<"a", float, 32, 512, 512>, lt::input<"b", float, 32, 512, 512>),
      lt::attention(tokens<"q">, tokens<"k">, tokens<"v">, lt::causal));
  build(y);
  build(y, everywhere(lt::precision::tf32));
  build(y, everywhere(lt::precision::bf16));
}

void layers() {
  build(convolved<"second", 64, 3>(convolved<"first", 64, 3>(image) | lt::relu()) | lt::relu(),
        everywhere(lt::precision::bf16) + everywhere(lt::stored_as<lt::bf16>));
  build(lt::outputs(support::mbv2_block(lt::input<"x", float, dyn, 16, 112, 112>),
                    support::dequantized_conv<"narrow", lt::i8, 32, 3, 1, 32>(
                        lt::input<"bytes", lt::u8, dyn, 32, dyn, dyn>)));
}

void definitions() {
  constexpr auto i = lt::index_var<"i">;
  constexpr auto k = lt::index_var<"k">;
  constexpr auto signal = lt::input<"signal", float, dyn>;
  build(lt::outputs(image | lt::avg_pool2d(lt::window<3>, lt::padding<1>),
                    image | lt::letterbox<40, 30>(), image | lt::resize(lt::scale_by<1.5F>),
                    image | lt::resize(lt::scale_by<2>, lt::interpolation::cubic),
                    rows | lt::cumsum(),
                    lt::input<"steps", float, dyn, dyn, 4> |
                        lt::gru(lt::param<"u", float, 24, 4>, lt::param<"v", float, 24, 8>,
                                lt::param<"biases", float, 48>),
                    signal | lt::scan([](auto x, auto s) { return lt::tanh(x + s); }, lt::lit<0>),
                    lt::compute<i>(lt::sum_over<k>(lt::abs(signal(i + k) - scale(k))))));
}
