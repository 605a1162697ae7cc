// Reads the images and labels that the options name, and says what is wrong with them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <loomtile/io.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace fashion {

namespace lt = loomtile;

inline constexpr std::size_t pixels_per_image = 28 * 28;

[[noreturn]] inline void reject(const std::string& path, const std::string& why) {
  throw std::runtime_error(path + ": " + why);
}

inline std::string shape_of(const auto& array) {
  std::string text;
  for (const lt::index_t extent : array.extents())
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

/// Floats are refused when they are read as integers, whatever their values.
inline bool holds_integers(const std::string& path) {
  try {
    lt::load_npy<lt::i64>(path);
    return true;
  } catch (const lt::error&) {
    return false;
  }
}

/// The pixels of one image after another, from 0 to 1.
inline std::vector<float> read_images(const std::string& path) {
  const lt::tensor<float> stored = lt::load_npy(path);
  const std::size_t n = stored.size() / pixels_per_image;
  const lt::extents accepted[] = {{n, 28, 28}, {n, 1, 28, 28}, {n, 784}, {28, 28}};
  if (std::ranges::count(accepted, stored.extents()) == 0) {
    reject(path, "the images are " + shape_of(stored) +
                     ", but must be [N, 28, 28], [N, 1, 28, 28], [N, 784] or [28, 28]");
  }
  if (n == 0) reject(path, "there are no images in it");

  const float white = holds_integers(path) ? 255 : 1;
  std::vector<float> pixels(stored.begin(), stored.end());
  for (float& pixel : pixels) {
    if (!(pixel >= 0 && pixel <= white)) {
      reject(path, "a pixel is " + std::to_string(pixel) +
                       ", but must be an integer from 0 to 255 or a float from 0 to 1");
    }
    pixel /= white;
  }
  return pixels;
}

inline lt::tensor<lt::i64> read_labels(const std::string& path, std::size_t images) {
  lt::tensor<lt::i64> labels = lt::load_npy<lt::i64>(path);
  if (labels.size() != images) {
    reject(path, "the labels are " + shape_of(labels) + ", but must be [" + std::to_string(images) +
                     "], one for each image");
  }
  for (const lt::i64 label : labels) {
    if (label < 0 || label > 9)
      reject(path, "a label is " + std::to_string(label) + ", but must be from 0 to 9");
  }
  return labels;
}

}  // namespace fashion
