// Finds the strongest edge in each frame of a video. A frame stays on the device from its raw
// pixels, through a letterbox and an imported network, to the one number that comes back.
#include <array>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <loomtile/cuda.hpp>
#include <vector>

#include "../camera/model/model.hpp"
#include "../camera/model/weights.hpp"

namespace lt = loomtile;

constexpr int height = 360;
constexpr int width = 640;

constexpr auto pixels = lt::input<"pixels", lt::u8, 1, height, width, 3>;
constexpr auto fit = lt::letterbox<lt::extent_v<2, decltype(model::image)>,
                                   lt::extent_v<3, decltype(model::image)>>();
constexpr auto prepared = (pixels | lt::from_nhwc() | fit | lt::cast<float>()) / lt::lit<255>;
constexpr auto strength = lt::substitute(model::strength, model::image, prepared);
constexpr auto strongest = strength | lt::flatten() | lt::argmax(lt::axis<1>);

/// In place of a decoder: a dark frame with a small bright square.
static std::vector<lt::u8> frame_with_square(int top, int left) {
  std::vector<lt::u8> frame(std::size_t{height} * width * 3, 16);
  const auto image = lt::view(frame.data(), {height, width * 3});
  for (int row = top; row < top + 8; ++row) {
    for (int byte = 3 * left; byte < 3 * (left + 8); ++byte) image(row, byte) = 235;
  }
  return frame;
}

/// The middle of a cell of the model's result, in the frame. Each cell covers two by two pixels.
static std::array<float, 4> place_of(lt::i64 cell) {
  constexpr lt::index_t columns = lt::extent_v<3, decltype(model::strength)>;
  const auto x = static_cast<float>(cell % columns * 2 + 1);
  const auto y = static_cast<float>(cell / columns * 2 + 1);
  return lt::unletterbox(fit, {x, y, x, y}, height, width);
}

int main() {
  if (!lt::has_cuda_device()) {
    std::cout << lt::explain(strongest, lt::target::cuda) << "\nNot run, for want of a GPU.\n";
    return 77;
  }
  auto net = lt::compile(strongest, lt::target::cuda, model::embedded_weights());
  lt::device_tensor<lt::u8> frame(net.extents_of(pixels));
  lt::device_tensor<lt::i64> cell(net.extents_of(strongest));

  // The graph keeps the tensors' addresses, so each replay sees what they hold by then.
  const lt::cuda_graph graph(
      [&](auto on) { net.run(on, pixels = frame.view(), strongest = cell.view()); });

  bool follows = true;
  for (int number = 0; number < 3; ++number) {
    const int top = 50 + 100 * number;
    const int left = 500 - 150 * number;
    frame.copy_from(frame_with_square(top, left));
    graph.replay();
    const auto [x, y, right, bottom] = place_of(cell.to_host()[0]);
    std::cout << "The square is at " << left << ", " << top << ", and the strongest edge at " << x
              << ", " << y << ".\n";
    follows = follows && std::abs(x - static_cast<float>(left + 4)) < 10 &&
              std::abs(y - static_cast<float>(top + 4)) < 10;
  }
  return follows ? 0 : 1;
}
