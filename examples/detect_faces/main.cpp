// Draws boxes around the faces in a photo, with an UltraFace or YuNet model, of which
// loomtile_add_model makes a library:
//
//   tools/dev example detect_faces MODEL.onnx PHOTO OUT.png
#include <CLI/CLI.hpp>
#include <detector.hpp>
#include <iostream>
#include <tuple>

#include "../photo.hpp"
#include "faces.hpp"

namespace lt = loomtile;

// A model that takes any size gets this one.
constexpr int or_default(lt::index_t extent) {
  return extent == detector::dyn ? 640 : static_cast<int>(extent);
}
constexpr int height = or_default(detector::input_extents[2]);
constexpr int width = or_default(detector::input_extents[3]);

// Each pixel is the mean of nine samples, against aliasing.
constexpr auto fit = lt::letterbox<3 * height, 3 * width>(lt::pad_sides::end);
constexpr auto rgb =
    example::pixels | lt::from_nhwc() | fit | lt::cast<float>() | lt::avg_pool2d(lt::window<3>);
constexpr auto for_ultraface = (rgb - lt::lit<127>) / lt::lit<128>;
constexpr auto for_yunet = rgb | lt::slice(lt::axis<1>, lt::range<-1, -lt::to_end, -1>);
constexpr auto prepared =
    std::get<faces::of_yunet<detector::results>>(std::tuple{for_ultraface, for_yunet});

/// The pixels of the photo that a face covers.
faces::frame frame_of(const faces::face& found, const lt::tensor<lt::u8>& photo) {
  const auto [left, top, right, bottom] =
      lt::unletterbox(fit,
                      {found.left * 3 * width, found.top * 3 * height, found.right * 3 * width,
                       found.bottom * 3 * height},
                      photo.extent(1), photo.extent(2));
  const auto pixel = [&](float place, int axis) {
    return std::min(static_cast<lt::index_t>(place), photo.extent(axis) - 1);
  };
  return {pixel(left, 2), pixel(top, 1), pixel(right, 2), pixel(bottom, 1)};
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
  const lt::tensor<float> image = lt::compile(prepared, lt::target::cpu)(example::pixels = photo);
  const auto found = faces::decode(height, width, detector::model()(image));
  for (const faces::face& each : faces::distinct(found, least_score)) {
    const faces::frame box = frame_of(each, photo);
    std::cout << "face from " << box.left << ", " << box.top << " to " << box.right << ", "
              << box.bottom << " with score " << each.score << '\n';
    faces::draw(photo, box);
  }
  example::save_png(out, photo);
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
