// From the results of UltraFace or YuNet to boxes on a photo.
#pragma once

#include <algorithm>
#include <cmath>
#include <loomtile/loomtile.hpp>
#include <vector>

namespace faces {

namespace lt = loomtile;
using floats = lt::tensor<float>;

/// Its sides are shares of the model's image.
struct face {
  float score, left, top, right, bottom;
  float area() const { return std::max(right - left, 0.0F) * std::max(bottom - top, 0.0F); }
};

/// UltraFace gives two scores and a box's corners for each anchor.
inline std::vector<face> decode(int /*height*/, int /*width*/, const floats& scores,
                                const floats& boxes) {
  std::vector<face> all;
  for (lt::index_t i = 0; i < scores.extent(1); ++i)
    all.push_back(
        {scores(0, i, 1), boxes(0, i, 0), boxes(0, i, 1), boxes(0, i, 2), boxes(0, i, 3)});
  return all;
}

/// YuNet gives class scores, object scores, boxes and landmarks, each on grids of stride 8, 16
/// and 32.
template <class... Maps>
  requires(sizeof...(Maps) == 12)
std::vector<face> decode(int height, int width, const Maps&... results) {
  const floats* const maps[] = {&results...};
  std::vector<face> all;
  for (int grid = 0; grid < 3; ++grid) {
    const int columns = width / (8 << grid);
    const float across = static_cast<float>(8 << grid) / static_cast<float>(width);
    const float down = static_cast<float>(8 << grid) / static_cast<float>(height);
    const floats& box = *maps[6 + grid];
    for (int i = 0; i < box.extent(1); ++i) {
      const int row = i / columns;
      const float x = (static_cast<float>(i % columns) + box(0, i, 0)) * across;
      const float y = (static_cast<float>(row) + box(0, i, 1)) * down;
      const float half_width = std::exp(box(0, i, 2)) * across / 2;
      const float half_height = std::exp(box(0, i, 3)) * down / 2;
      all.push_back({std::sqrt((*maps[grid])[i] * (*maps[3 + grid])[i]), x - half_width,
                     y - half_height, x + half_width, y + half_height});
    }
  }
  return all;
}

/// The best of each cluster of overlapping boxes.
inline std::vector<face> distinct(std::vector<face> all, float least_score) {
  std::erase_if(all, [&](const face& each) {
    return !(each.score >= least_score && std::isfinite(each.area()));
  });
  std::ranges::sort(all, std::greater{}, &face::score);
  std::vector<face> kept;
  for (const face& a : all) {
    const auto overlaps = [&](const face& b) {
      const float shared = face{0, std::max(a.left, b.left), std::max(a.top, b.top),
                                std::min(a.right, b.right), std::min(a.bottom, b.bottom)}
                               .area();
      return shared > 0.3F * (a.area() + b.area() - shared);
    };
    if (std::ranges::none_of(kept, overlaps)) kept.push_back(a);
  }
  return kept;
}

/// In pixels, within the photo.
struct frame {
  lt::index_t left, top, right, bottom;
};

inline void draw(lt::tensor<lt::u8>& photo, const frame& box) {
  const lt::index_t thickness = 1 + std::max(photo.extent(1), photo.extent(2)) / 400;
  for (lt::index_t y = box.top; y <= box.bottom; ++y) {
    for (lt::index_t x = box.left; x <= box.right; ++x) {
      if (std::min({y - box.top, box.bottom - y, x - box.left, box.right - x}) >= thickness)
        continue;
      for (int colour = 0; colour < 3; ++colour) photo(0, y, x, colour) = colour == 1 ? 255 : 0;
    }
  }
}

}  // namespace faces
