// The application's own interface. Only edge_finder.cpp sees loomtile, so only it takes time to
// build.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "thread_pool.hpp"

namespace camera {

/// In pixels. `right` and `bottom` lie just outside it.
struct box {
  int left;
  int top;
  int right;
  int bottom;
};

/// Rows of red, green and blue bytes, `pitch` bytes apart. A region of an image is an image too.
struct image {
  const std::uint8_t* pixels;
  int width;
  int height;
  std::ptrdiff_t pitch;

  image region(const box& part) const {
    return {pixels + part.top * pitch + 3 * part.left, part.right - part.left,
            part.bottom - part.top, pitch};
  }
};

class edge_finder {
 public:
  /// Takes all the memory that frames up to this size will need.
  edge_finder(int max_width, int max_height, thread_pool& pool);
  ~edge_finder();

  /// The box around the strong edges in a frame of any size, if it has some.
  std::optional<box> find(const image& frame);

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace camera
