// From the results of UltraFace or YuNet to boxes on a photo.
#pragma once

#include <algorithm>
#include <cmath>
#include <loomtile/loomtile.hpp>
#include <vector>

namespace faces {

namespace lt = loomtile;

/// Its sides are shares of the model's image.
struct face {
  float score, left, top, right, bottom;
  float area() const { return std::max(right - left, 0.0F) * std::max(bottom - top, 0.0F); }
};

template <class Results>
concept of_ultraface = requires(Results results) { results.boxes; };
template <class Results>
concept of_yunet = requires(Results results) { results.cls_8; };

/// UltraFace gives two scores and a box's corners for each anchor.
std::vector<face> decode(int /*height*/, int /*width*/, const of_ultraface auto& results) {
  std::vector<face> all;
  for (lt::index_t i = 0; i < results.scores.extent(1); ++i) {
    const float* box = &results.boxes[4 * i];
    all.push_back({results.scores[2 * i + 1], box[0], box[1], box[2], box[3]});
  }
  return all;
}

/// YuNet gives class scores, object scores and boxes, each on three grids.
std::vector<face> decode(int height, int width, const of_yunet auto& results) {
  std::vector<face> all;
  const auto add_grid = [&](int stride, const auto& classes, const auto& objects,
                            const auto& boxes) {
    const int columns = width / stride;
    const float across = static_cast<float>(stride) / static_cast<float>(width);
    const float down = static_cast<float>(stride) / static_cast<float>(height);
    for (int i = 0; i < boxes.extent(1); ++i) {
      const float* box = &boxes[4 * i];
      const int row = i / columns;
      const float x = (static_cast<float>(i % columns) + box[0]) * across;
      const float y = (static_cast<float>(row) + box[1]) * down;
      const float half_width = std::exp(box[2]) * across / 2;
      const float half_height = std::exp(box[3]) * down / 2;
      all.push_back({std::sqrt(classes[i] * objects[i]), x - half_width, y - half_height,
                     x + half_width, y + half_height});
    }
  };
  add_grid(8, results.cls_8, results.obj_8, results.bbox_8);
  add_grid(16, results.cls_16, results.obj_16, results.bbox_16);
  add_grid(32, results.cls_32, results.obj_32, results.bbox_32);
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
