// Trained networks on real images, against the logits that other frameworks computed.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>

#include "../../examples/classify/network.hpp"
#include "loomtile/io.hpp"
#include "loomtile/loomtile.hpp"
#include "support/compare.hpp"
#include "support/shared_data.hpp"

namespace models_test {
namespace {

namespace fs = std::filesystem;
namespace lt = loomtile;

constexpr support::tolerance logit_tolerance{.absolute = 1e-4};

/// The folder's test images, from 0 to 1.
lt::tensor<float> images_in(const fs::path& folder) {
  const lt::tensor<float> pixels = lt::load_npy(folder / "test_images.npy");
  lt::tensor<float> images({pixels.extent(0), 1, 28, 28});
  std::transform(pixels.begin(), pixels.end(), images.begin(), [](float p) { return p / 255; });
  return images;
}

int count_right(const lt::tensor<lt::i64>& classes, const fs::path& folder) {
  const lt::tensor<lt::i64> labels = lt::load_npy<lt::i64>(folder / "test_labels.npy");
  REQUIRE(classes.size() == labels.size());
  int right = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) right += classes[i] == labels[i] ? 1 : 0;
  return right;
}

template <lt::name Layer, int Filters, int Pool>
constexpr auto mnist_layer(auto x) {
  constexpr auto w =
      lt::param<Layer + ".weight", float, Filters, lt::extent_v<1, decltype(x)>, 5, 5>;
  constexpr auto b = lt::param<Layer + ".bias", float, Filters>;
  return x | lt::conv2d(w, lt::padding<2>) | lt::bias_add(b) | lt::relu() |
         lt::max_pool2d(lt::window<Pool>);
}

TEST_CASE("mnist-8 gets 9,890 of 10,000 digits right" * support::needs_shared_data()) {
  constexpr auto x = lt::input<"x", float, lt::dyn, 1, 28, 28>;
  constexpr auto logits = mnist_layer<"conv2", 16, 3>(mnist_layer<"conv1", 8, 2>(x)) |
                          lt::flatten() | lt::linear(lt::param<"fc.weight", float, 10, 256>) |
                          lt::bias_add(lt::param<"fc.bias", float, 10>);

  const fs::path data = support::shared_data().value_or("");
  auto net = lt::compile(lt::outputs(logits, logits | lt::argmax(lt::axis<1>)), lt::target::cpu,
                         lt::load_weights(data / "models/mnist-8/weights.safetensors"));
  const auto [scores, classes] = net(x = images_in(data / "mnist"));
  CHECK(count_right(classes, data / "mnist") == 9890);
  support::check_close(scores, lt::load_npy(data / "mnist/logits_mnist-8.npy"), logit_tolerance);
}

// The names are the model's own.
template <lt::name Tensor, int... Extent>
constexpr auto scale = lt::param<Tensor + "_scale", float, Extent...>;
template <lt::name Tensor, class T = lt::u8, int... Extent>
constexpr auto zero = lt::param<Tensor + "_zero_point", T, Extent...>;

template <lt::name Tensor>
constexpr auto to_bytes(auto x) {
  return x | lt::quantize<lt::u8>(scale<Tensor>, zero<Tensor>);
}

template <lt::name Tensor>
constexpr auto to_floats(auto x) {
  return x | lt::dequantize(scale<Tensor>, zero<Tensor>);
}

/// With one multiplier, as onnxruntime does, so that sums near a tie round as in its logits.
template <lt::name In, lt::name Weights, lt::name Out>
constexpr auto requantized(auto sums) {
  constexpr auto multiplier =
      scale<In> * scale<Weights, lt::extent_v<1, decltype(sums)>> / scale<Out>;
  return sums | lt::dequantize(multiplier, lt::lit<0>) |
         lt::quantize<lt::u8>(lt::lit<1>, zero<Out>);
}

template <lt::name In, lt::name Weights, lt::name Bias, lt::name Out, int Filters>
constexpr auto int8_layer(auto x) {
  constexpr auto w =
      lt::param<Weights + "_quantized", lt::i8, Filters, lt::extent_v<1, decltype(x)>, 5, 5>;
  constexpr auto b = lt::param<"ConvAddFusion_Add_B_" + Bias + "_quantized", lt::i32, Filters>;
  return requantized<In, Weights, Out>(
      x | lt::conv2d_integer(w, zero<In>, zero<Weights, lt::i8, Filters>, lt::padding<2>) |
      lt::bias_add(b));
}

// CTest extracts the weights from the model, and names their file in this variable.
const char* const int8_weights = std::getenv("LOOMTILE_MNIST_INT8_WEIGHTS");

TEST_CASE("mnist-12-int8 gets 9,892 of 10,000 digits right" *
          doctest::skip(int8_weights == nullptr || !support::shared_data())) {
  constexpr auto x = lt::input<"x", lt::u8, lt::dyn, 1, 28, 28>;
  constexpr auto first = int8_layer<"Input3", "Parameter5", "Parameter6", "Convolution28", 8>(x) |
                         lt::max_pool2d(lt::window<2>);
  constexpr auto second =
      int8_layer<"Pooling66_Output_0", "Parameter87", "Parameter88", "Convolution110", 16>(first);
  constexpr auto features =
      to_bytes<"Pooling160_Output_0_reshape0">(to_floats<"Convolution110">(second) |
                                               lt::max_pool2d(lt::window<3>)) |
      lt::flatten();
  constexpr auto w =
      lt::param<"Parameter193_reshape1_quantized", lt::i8, 256, 10> | lt::transpose(lt::perm<1, 0>);
  constexpr auto products = requantized<"Pooling160_Output_0_reshape0", "Parameter193_reshape1",
                                        "Plus214_Output_0_MatMul">(
      features | lt::linear_integer(w, zero<"Pooling160_Output_0_reshape0">,
                                    zero<"Parameter193_reshape1", lt::i8, 10>));
  constexpr auto bias =
      to_floats<"Parameter194">(lt::param<"Parameter194_quantized", lt::u8, 1, 10>);
  constexpr auto logits = to_floats<"Plus214_Output_0">(
      to_bytes<"Plus214_Output_0">(to_floats<"Plus214_Output_0_MatMul">(products) + bias));

  const fs::path data = support::shared_data().value_or("") / "mnist";
  auto net = lt::compile(lt::outputs(logits, logits | lt::argmax(lt::axis<1>)), lt::target::cpu,
                         lt::load_weights(int8_weights));
  const auto pixels = lt::load_npy<lt::u8>(data / "test_images.npy");
  const auto [scores, classes] = net(x = lt::view(pixels.data(), {pixels.extent(0), 1, 28, 28}));
  CHECK(count_right(classes, data) == 9892);
  support::check_close(scores, lt::load_npy(data / "logits_mnist-12-int8.npy"), logit_tolerance);
}

TEST_CASE("the demo's network gets 454 of its 500 images right") {
  const fs::path data = fs::path(LOOMTILE_SOURCE_DIR) / "examples/classify/data";
  auto net = lt::compile(lt::outputs(fashion::logits, fashion::classes), lt::target::cpu,
                         lt::load_weights(data / "weights.safetensors"));
  const auto [scores, classes] = net(fashion::images = images_in(data));
  CHECK(count_right(classes, data) == 454);
  support::check_close(scores, lt::load_npy(data / "test_logits.npy"), logit_tolerance);
}

}  // namespace
}  // namespace models_test
