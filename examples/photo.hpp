// PNG and JPEG files as tensors, through stb.
#pragma once

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <loomtile/loomtile.hpp>
#include <memory>
#include <stdexcept>
#include <string>

namespace example {

namespace lt = loomtile;

/// 1, H, W, and red, green, blue.
inline lt::tensor<lt::u8> load_photo(const std::string& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<lt::u8, decltype(&stbi_image_free)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, 3), &stbi_image_free);
  if (!pixels)
    throw std::runtime_error(path +
                             ": cannot be read as a PNG or a JPEG: " + stbi_failure_reason());
  lt::tensor<lt::u8> photo({1, height, width, 3});
  std::copy_n(pixels.get(), photo.size(), photo.data());
  return photo;
}

inline void save_png(const std::string& path, const lt::tensor<lt::u8>& photo) {
  const auto width = static_cast<int>(photo.extent(2));
  if (stbi_write_png(path.c_str(), width, static_cast<int>(photo.extent(1)), 3, photo.data(),
                     3 * width) == 0)
    throw std::runtime_error(path + ": cannot be written");
}

/// A view of the photo's centre, as large as fits with this share of its shorter side.
inline auto central_square(const lt::tensor<lt::u8>& photo, double share) {
  const lt::index_t height = photo.extent(1);
  const lt::index_t width = photo.extent(2);
  const auto side = std::max<lt::index_t>(
      1, static_cast<lt::index_t>(share * static_cast<double>(std::min(height, width))));
  return lt::view(&photo(0, (height - side) / 2, (width - side) / 2, 0), {1, side, side, 3},
                  lt::strides{0, 3 * width, 3, 1});
}

inline constexpr auto pixels = lt::input<"pixels", lt::u8, 1, lt::dyn, lt::dyn, 3>;

/// `pixels` as planar floats of this size. Each is the mean of nine samples, against aliasing.
template <int Height, int Width>
inline constexpr auto resampled =
    pixels | lt::from_nhwc() | lt::cast<float>() |
    lt::resize(lt::shape<lt::keep, lt::keep, 3 * Height, 3 * Width>, lt::interpolation::linear) |
    lt::avg_pool2d(lt::window<3>);

}  // namespace example
