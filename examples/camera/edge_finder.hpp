// The application's own interface. Only edge_finder.cpp sees loomtile, so only it takes time to
// build.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "thread_pool.hpp"

namespace camera {

/// Rows of interleaved bytes, `pitch` bytes apart. A region of an image is an image too.
template <class Byte, int Channels>
struct image {
  Byte* pixels;
  int width;
  int height;
  std::ptrdiff_t pitch;

  Byte* at(int column, int row) const { return pixels + row * pitch + column * Channels; }
  image region(int left, int top, int columns, int rows) const {
    return {at(left, top), columns, rows, pitch};
  }
};
using colour_image = image<const std::uint8_t, 3>;
using grey_image = image<std::uint8_t, 1>;

class edge_finder {
 public:
  /// Takes all the memory that frames up to this size will need.
  edge_finder(int max_width, int max_height, thread_pool& pool);
  ~edge_finder();

  /// Writes the strength of the edges in each 2x2 pixels, so `edges` is half as wide and as high.
  void find(const colour_image& frame, const grey_image& edges);

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace camera
