// Winograd's transforms of patches, on vectors of channels: of their inputs before the matrix
// products, and of their outputs after them. Each goes down the columns, and then along the rows.
#pragma once

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/tile/writer.hpp"
#include "loomtile/cpu/winograd/transforms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One part of each of some neighbouring patches.
struct patch_inputs {
  /// `offsets` says, column by column, how many bytes after `first` each pixel has its adjacent
  /// channels.
  const std::byte* first;
  const index_t* offsets;
  index_t patches;
  index_t step;   ///< in bytes, to the next patch
  index_t ahead;  ///< in bytes, to what is prefetched
  index_t channels;
  float* points;  ///< they go row by row; this and the strides are in floats
  index_t patch_stride, point_stride;
};

using input_transform = void (*)(const patch_inputs&);

/// With fewer channels than lanes, it reads and writes one whole vector. `V` holds floats, or pairs
/// of i16, which count as one channel.
template <class V, int Rows, int Columns>
LOOMTILE_KERNEL void transform_input(const patch_inputs& given) {
  using T = typename V::value_type;
  constexpr index_t lanes = V::lanes * sizeof(T) / sizeof(float);
  patch_inputs in = given;  // a local copy cannot alias the stores
  for (; in.patches > 0; --in.patches, in.first += in.step, in.points += in.patch_stride) {
    for (index_t first = 0; first < in.channels; first += lanes) {
      // The last vector overlaps the one before it, if there is one.
      const index_t channel = max_of(min_of(first, in.channels - lanes), 0);
      const std::byte* const from = address_barrier(in.first + channel * index_t{sizeof(float)});
      const std::byte* const later = address_barrier(from + in.ahead);
      V half_done[Rows][Columns];
      LOOMTILE_PLAIN_LOOP
      for (int column = 0; column < Columns; ++column) {
        V inputs[Rows];
        V points[Rows];
        LOOMTILE_UNROLLED
        for (int row = 0; row < Rows; ++row) {
          const index_t offset = in.offsets[column * Rows + row];
          __builtin_prefetch(later + offset);  // large images do not stay in the cache
          inputs[row] = V::load(reinterpret_cast<const T*>(from + offset)).in_register();
        }
        to_points<Rows>(inputs, points);
        LOOMTILE_UNROLLED
        for (int row = 0; row < Rows; ++row) half_done[row][column] = points[row];
      }
      float* next = in.points + channel;
      LOOMTILE_PLAIN_LOOP
      for (int row = 0; row < Rows; ++row) {
        V inputs[Columns];
        V points[Columns];
        LOOMTILE_UNROLLED
        for (int column = 0; column < Columns; ++column)
          inputs[column] = half_done[row][column].in_register();
        to_points<Columns>(inputs, points);
        LOOMTILE_UNROLLED
        for (int column = 0; column < Columns; ++column) {
          points[column].store(reinterpret_cast<T*>(next));
          next = address_barrier(next + in.point_stride);
        }
      }
    }
  }
}

/// To the epilogue, each row of a patch's outputs after the pool is a tile.
constexpr tile_shape patch_tile(int columns, const window_spec& pool, int lanes) {
  return {dim::c, lanes, columns / pool.columns.stride, 1};
}

/// Some channels of some neighbouring patches. Rows and columns are those after the pool.
struct patch_products {
  const float* first;                  ///< this and the strides are in floats
  index_t patch_stride, point_stride;  ///< points go column by column
  tile_position corner;
  index_t rows, columns;  ///< that are wanted
  interval channels;
  index_t row_bytes, patch_bytes;  ///< the output's strides
  /// The positions in a row of a patch. Where the last overhangs, it repeats its first.
  const tile_position* whole;
  const tile_position* last;
};

using output_transform = void (*)(const destination&, const patch_products&);

/// A patch has `Height` by `Width` outputs, from `Rows` by `Columns` points.
template <class V, int Height, int Rows, int Width, int Columns, class Epilogue>
LOOMTILE_KERNEL void transform_output(const destination& to, const patch_products& given) {
  constexpr slide down = Epilogue::pool.rows;
  constexpr slide across = Epilogue::pool.columns;
  constexpr tile_shape tile = patch_tile(Width, Epilogue::pool, V::lanes);

  const index_t point_stride = given.point_stride;
  const index_t channels = given.channels.size();
  for (index_t patch = 0; patch * tile.mr < given.columns; ++patch) {
    const index_t width = given.columns - patch * tile.mr;
    for (index_t channel = 0; channel < channels; channel += V::lanes) {
      const float* from = given.first + patch * given.patch_stride + channel;
      V half_done[Height][Columns];
      LOOMTILE_PLAIN_LOOP
      for (int column = 0; column < Columns; ++column) {
        V products[Rows];
        V outputs[Height];
        LOOMTILE_UNROLLED
        for (int row = 0; row < Rows; ++row) {
          products[row] = V::load(reinterpret_cast<const typename V::value_type*>(from));
          from = address_barrier(from + point_stride);
        }
        from_points<Rows, Height>(products, outputs);
        LOOMTILE_UNROLLED
        for (int row = 0; row < Height; ++row) half_done[row][column] = outputs[row];
      }

      tile_position first = given.corner;
      first.column += patch * tile.mr;
      first.output += patch * given.patch_bytes;
      const tile_place place{&first, width < tile.mr ? given.last : given.whole,
                             given.channels.begin + channel, given.channels.size() - channel};
      LOOMTILE_PLAIN_LOOP
      for (index_t row = 0; row < given.rows; ++row) {
        tile_writer<Epilogue, tile> writer(to);
        LOOMTILE_UNROLLED
        for (int i = 0; i < down.size; ++i) {
          V products[Columns];
          V outputs[Width];
          LOOMTILE_UNROLLED
          for (int column = 0; column < Columns; ++column)
            products[column] = half_done[row * down.stride + i * down.dilation][column];
          from_points<Columns, Width>(products, outputs);
          if constexpr (!float_vector<V>) {
            LOOMTILE_UNROLLED
            for (V& output : outputs) output = output.shifted_right(integer_weight_bits);
          }
          LOOMTILE_UNROLLED
          for (int j = 0; j < across.size; ++j) {
            V member[tile.mr][1];
            LOOMTILE_UNROLLED
            for (int m = 0; m < tile.mr; ++m)
              member[m][0] = outputs[m * across.stride + j * across.dilation];
            if (width < tile.mr) [[unlikely]] {
              LOOMTILE_UNROLLED
              for (int m = 1; m < tile.mr; ++m) {
                if (m >= width) member[m][0] = member[0][0];
              }
            }
            writer.take(member, place, {i, j});
          }
        }
        writer.finish(place);
        ++first.row;
        first.output += given.row_bytes;
      }
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
