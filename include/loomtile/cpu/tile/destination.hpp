// Where a micro-kernel's sums go, as run-time data: the output, the bounds, and the operands of the
// epilogue.
//
// Kernels only load and store whole or masked vectors at adjacent addresses. Any other tile, at an
// edge or in a tensor with other strides, is *staged*: it passes through a dense buffer, by
// position, vector and lane. One set of copies then serves every kernel.
#pragma once

#include <cstddef>
#include <cstring>

#include "loomtile/core/memory.hpp"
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
  bool overhangs = false;          ///< some positions lie outside the output, and are not stored
};

/// One place in the window of the pool in an epilogue.
struct pool_member {
  int row = 0;
  int column = 0;
};

/// The positions of a staged tile, each a row of its buffer.
struct staged_position_table {
  constexpr staged_position_table() {
    for (int m = 0; m < max_tile_vectors; ++m) of[m] = {m, 0, 0, m};
  }
  tile_position of[max_tile_vectors]{};
};
inline constexpr staged_position_table staged_positions;

class destination;

/// Takes a staged tile on to the output.
using tile_finisher = void (*)(const destination&, const tile_place&, void* staged);

/// How an epilogue reads one of its operands.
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
  index_t output_size;  ///< of an element
  matrix_copy copy_output;
  int operand_count;
  const operand_description* operands;
  bool stages_operands;  ///< it reads some operand as a tensor, and needs room to stage it

  constexpr index_t scratch_bytes(const tile_shape& tile) const {
    return stages_operands ? round_up(operand_count * tile.bytes(), buffer_alignment) : 0;
  }
};

/// Until `open` is called it stores plain sums and never stages them, as Winograd's products need.
class destination {
 public:
  /// Fills in all but `item` and `first_output`.
  LOOMTILE_KERNEL void open(const epilogue_description& description, const step_call& call,
                            const image_axes& axes, const tile_shape& shape, std::byte* scratch) {
    const auto lane_stride = [&](const image& tensor) {
      return shape.axis == dim::w ? tensor.w : tensor.c;
    };
    const index_t width = call.wanted.columns.size();
    epilogue = &description;
    output = image_of(call.output(), axes);
    end_row = call.wanted.rows.end;
    end_column = call.wanted.columns.end;
    tile = shape;
    lanes_in_row = static_cast<int>(min_of(width, shape.lanes));
    staged_operands = scratch;
    // A micro-kernel knows the size of the output's elements only if it has the epilogue inline.
    prefetches = lane_stride(output) == 1 &&
                 (description.apart == nullptr || description.output_size == sizeof(float));

    bool has_adjacent_operands = true;
    LOOMTILE_PLAIN_LOOP
    for (int place = 0; place < description.operand_count; ++place) {
      const operand_description& operand = description.operands[place];
      operands[place] = image_of(call.epilogue_operand(place), operand.axes);
      if (operand.copy == nullptr || operand.axes[shape.axis] < 0) continue;
      const index_t spacing =
          operand.is_pooled && shape.axis == dim::w ? description.pool.columns.stride : 1;
      has_adjacent_operands = has_adjacent_operands && lane_stride(operands[place]) * spacing == 1;
    }
    has_low = description.low != -1;
    has_high = description.high != -1;
    if (description.low >= 0) low = *operands[description.low].at(0, 0, 0, 0);
    if (description.high >= 0) high = *operands[description.high].at(0, 0, 0, 0);

    // A mask can cut a row short, or the last vector of channels, but cannot drop a whole vector.
    const index_t fewest = description.has_masks
                               ? shape.channels() - shape.channels_per_vector() + 1
                           : width >= shape.columns_per_position() ? shape.channels()
                                                                   : always;
    operands_staged_below = has_adjacent_operands ? fewest : always;
    output_staged_below = lane_stride(output) == 1 ? fewest : always;
    sums_staged_below = description.apart == nullptr ? output_staged_below : always;
    finish = description.apart == nullptr ? &scatter : description.apart;
  }

  /// Copies a staged tile of results to the output.
  LOOMTILE_SHARED static void scatter(const destination& to, const tile_place& place,
                                      void* staged) {
    const index_t size = to.epilogue->output_size;
    std::byte* const first =
        to.first_output + place.first->output + place.channel * to.output.c * size;
    to.copy_tile(place, to.tile.mr, {first, 0, to.output.c, to.output.h, to.output.w}, staged, size,
                 to.epilogue->copy_output, true);
  }

  /// Copies what a tile reads of each operand to `staged_operands`, with zeros for what it lacks.
  LOOMTILE_SHARED void gather(const tile_place& place, pool_member member) const {
    for (int at = 0; at < epilogue->operand_count; ++at) {
      const operand_description& operand = epilogue->operands[at];
      if (operand.copy == nullptr) continue;
      const bool moves = operand.axes[dim::h] >= 0 || operand.axes[dim::w] >= 0;
      const int positions = moves ? tile.mr : 1;
      std::byte* const staged = staged_operands + at * tile.bytes();
      if (place.overhangs || place.channels < tile.channels() ||
          lanes_in_row < tile.columns_per_position())
        std::memset(staged, 0,
                    static_cast<std::size_t>(positions * tile.nr * tile.lanes * operand.size));
      copy_tile(
          place, positions,
          operand_at(at, operand.size, place, operand.is_pooled ? epilogue->pool : window_spec{},
                     operand.is_pooled ? member : pool_member{}),
          staged, operand.size, operand.copy, false);
    }
  }

  /// An operand as a tile reads it, from the tile's first position and channel on.
  LOOMTILE_INLINE image operand_at(int at, index_t size, const tile_place& place,
                                   const window_spec& pool, pool_member member) const {
    const image& tensor = operands[at];
    const index_t row = place.first->row * pool.rows.stride + member.row * pool.rows.dilation;
    const index_t column =
        place.first->column * pool.columns.stride + member.column * pool.columns.dilation;
    return {tensor.bytes_at(size, item, row, column) + place.channel * tensor.c * size, 0, tensor.c,
            tensor.h * pool.rows.stride, tensor.w * pool.columns.stride};
  }

  std::byte* first_output;  ///< of the rectangle being computed, in channel 0
  index_t item;
  /// A tile with fewer channels than these is staged: by the micro-kernel, which then calls
  /// `finish`; on its way from an epilogue apart to the output; and for the operands.
  index_t sums_staged_below = 0;
  index_t output_staged_below;
  index_t operands_staged_below;
  tile_finisher finish;
  bool prefetches = false;
  bool has_low = false;
  bool has_high = false;
  float low = 0;
  float high = 0;
  image output{};
  index_t end_row;  ///< this and the next: of the outputs that are wanted
  index_t end_column;
  int lanes_in_row;  ///< of a vector along the width
  tile_shape tile;
  const epilogue_description* epilogue;
  std::byte* staged_operands;
  image operands[max_epilogue_operands];

 private:
  static constexpr index_t always = max_elements + 1;

  /// Copies between a tensor and a staged tile. It goes by matrices of columns and channels,
  /// each a position along the width, or a run of neighbouring positions along the channels.
  LOOMTILE_KERNEL void copy_tile(const tile_place& place, int positions, const image& tensor,
                                 void* staged, index_t size, matrix_copy copy, bool stores) const {
    const index_t channels = min_of(place.channels, tile.channels());
    for (int m = 0, count = 1; m < positions; m += count) {
      const tile_position& at = place.positions[m];
      count = 1;
      while (tile.axis == dim::c && m + count < positions &&
             place.positions[m + count].column == at.column + count)
        ++count;
      const index_t columns = min_of(count * tile.columns_per_position(),
                                     end_column - (place.first->column + at.column));
      if (place.first->row + at.row >= end_row) continue;
      const strided_matrix whole{tensor.bytes_at(size, 0, at.row, at.column), tensor.w, tensor.c};
      void* const own = static_cast<std::byte*>(staged) + m * tile.nr * tile.lanes * size;
      const strided_matrix part = tile.axis == dim::c ? strided_matrix{own, tile.channels(), 1}
                                                      : strided_matrix{own, 1, tile.lanes};
      copy(stores ? whole : part, stores ? part : whole, columns, channels);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
