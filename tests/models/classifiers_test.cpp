// Trained networks on real images, against the logits that other frameworks computed.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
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
