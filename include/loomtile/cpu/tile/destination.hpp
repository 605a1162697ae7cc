// Where a micro-kernel's sums go, as run-time data: the output, the bounds, and the operands of the
// epilogue. Kernels only load and store whole or masked vectors at adjacent addresses, and
// staging.hpp makes every tensor suit that.
#pragma once

#include <cstddef>

#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/simd/copy_matrix.hpp"
#include "loomtile/cpu/tile/walk.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The outputs of one register tile.
struct tile_place {
  const tile_position* first;
  const tile_position* positions;  ///< counted from the first
  index_t channel;                 ///< the first
  index_t channels;                ///< from there to the end of their group; may exceed the tile's
};

/// One place in the window of the pool in an epilogue.
struct pool_member {
  int row = 0;
  int column = 0;
};

struct destination;

/// Applies an epilogue to a tile's sums, which lie by position, vector and lane, and stores it.
using tile_finisher = void (*)(const destination&, const tile_place&, const void* sums);

/// How an epilogue reads one of its operands, or writes its output.
struct operand_description {
  image_axes axes;   ///< the tensor's own, or -1 where it is broadcast
  index_t size;      ///< of an element
  matrix_copy copy;  ///< null if it is never staged: a number, or the bias
  bool is_pooled;    ///< it is read before the pool, at each member
};

/// An epilogue as a driver sees it.
struct epilogue_description {
  static constexpr int zero = -2;  ///< as `low`, the bound of a ReLU

  /// Every micro-kernel can start its sums from a bias and end with bounds. These are the places
  /// of the operands for that, or -1.
  int bias;
  int low;
  int high;
  bool has_masks;
  tile_finisher apart;  ///< the rest of the epilogue; null if the micro-kernel has it inline
  window_spec pool;
  int operand_count;
  const operand_description* tensors;  ///< the output, and then the operands
};

/// A tensor whose rows and columns are the output's, and so come after any pool.
struct output_view : image {
  index_t member_row, member_column;  ///< the strides within the pool's window
};

/// By default it stores plain sums, as Winograd's products need.
struct destination {
  LOOMTILE_INLINE const output_view& output() const { return tensors[0]; }
  LOOMTILE_INLINE const output_view& operand(int place) const { return tensors[1 + place]; }

  tile_finisher apart = nullptr;
  bool prefetches = false;
  bool has_low = false;
  bool has_high = false;
  float low = 0;
  float high = 0;
  int lanes_in_row;  ///< of a vector along the width
  tile_shape tile;
  output_view tensors[1 + max_epilogue_operands];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
