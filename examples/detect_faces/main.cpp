// Draws boxes around the faces in a photo, with an UltraFace or YuNet model that the build imports:
//
//   tools/dev example detect_faces MODEL.onnx PHOTO OUT.png
#include <CLI/CLI.hpp>
#include <iostream>
#include <loomtile/io.hpp>
#include <tuple>

#include "../photo.hpp"
#include "faces.hpp"
#include "model.hpp"

namespace lt = loomtile;

// A model that takes any size gets this one.
constexpr int or_default(lt::index_t extent) {
  return extent == lt::dyn ? 640 : static_cast<int>(extent);
}
constexpr int height = or_default(lt::extent_v<2, decltype(model::input)>);
constexpr int width = or_default(lt::extent_v<3, decltype(model::input)>);

constexpr auto rgb = example::resampled<height, width>;
constexpr auto for_ultraface = (rgb - lt::lit<127>) / lt::lit<128>;
constexpr auto for_yunet = rgb | lt::slice(lt::axis<1>, lt::range<-1, -lt::to_end, -1>);

/// With black below it or to its right, so that the model's proportions distort nothing.
lt::tensor<lt::u8> on_canvas(const lt::tensor<lt::u8>& photo) {
  lt::tensor<lt::u8> canvas({1, std::max(photo.extent(1), photo.extent(2) * height / width),
                             std::max(photo.extent(2), photo.extent(1) * width / height), 3});
  for (lt::index_t y = 0; y < photo.extent(1); ++y)
    std::copy_n(&photo(0, y, 0, 0), 3 * photo.extent(2), &canvas(0, y, 0, 0));
  return canvas;
}

int main(int argc, char** argv) try {
  CLI::App app("Draws boxes around the faces in a photo.");
  std::string in;
  std::string out;
  float least_score = 0.7F;
  app.add_option("photo", in, "a PNG or a JPEG")->required();
  app.add_option("out", out, "the PNG to write")->required();
  app.add_option("--least-score", least_score)->check(CLI::Range(0.0, 1.0))->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  lt::tensor<lt::u8> photo = example::load_photo(in);
  const lt::tensor<lt::u8> canvas = on_canvas(photo);
  auto net = lt::compile(model::network, lt::target::cpu, lt::load_weights(LOOMTILE_FACE_WEIGHTS));
  constexpr bool is_yunet = std::tuple_size_v<decltype(net(model::input = faces::floats{}))> > 2;
  auto prepare =
      lt::compile(std::get<is_yunet>(std::tuple{for_ultraface, for_yunet}), lt::target::cpu);
  const auto decode = [](const auto&... results) {
    return faces::decode(height, width, results...);
  };
  const auto found = std::apply(decode, net(model::input = prepare(example::pixels = canvas)));

  const auto place = [&](float share, int axis) {
    return std::min(photo.extent(axis) - 1,
                    static_cast<lt::index_t>(std::clamp(share, 0.0F, 1.0F) *
                                             static_cast<float>(canvas.extent(axis))));
  };
  for (const faces::face& each : faces::distinct(found, least_score)) {
    const faces::frame box{place(each.left, 2), place(each.top, 1), place(each.right, 2),
                           place(each.bottom, 1)};
    std::cout << "face from " << box.left << ", " << box.top << " to " << box.right << ", "
              << box.bottom << " with score " << each.score << '\n';
    faces::draw(photo, box);
  }
  example::save_png(out, photo);
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
