// What every tiled kernel is given, whatever its tile and its epilogues.
#pragma once

#include <cstdint>

#include "loomtile/cuda/convolution/image.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A core's input, and where its windows start.
struct read_source {
  image tensor;
  int images, height, width;
  int top, left;  ///< padding
  int channels;   ///< of one group
};

struct write_place {
  image tensor;
  int images, height, width;
  int unpooled_height, unpooled_width;
  /// Whether all channels come in whole quads, in every tensor that is moved for each pixel, and
  /// the bytes that a tile of the output spans fit an `int`.
  bool is_regular;
};

/// How many tiles cover the output along each axis.
struct tile_counts {
  divider<int> channels;  ///< of one group
  divider<int> groups;
  divider<int> columns;
  divider<int> rows;
};

struct block_arguments {
  read_source input;
  const float* weights;
  const quad* depthwise_weights;
  const quad* expander_weights;
  const quad* zero_terms;  ///< this and the next point to the end of the packed weights
  const std::uint32_t* zero_points;
  tile_counts tiles;
  /// The channels of one group. The depthwise core counts all channels as one group.
  int inputs, outputs;
  int pool_top, pool_left;
  fault* faults;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
