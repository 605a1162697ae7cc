// Winograd's transforms of one patch, on vectors of channels: of its input before the matrix
// products, and of its output after them.
#pragma once

#include "loomtile/cpu/tile/writer.hpp"
#include "loomtile/cpu/winograd/transforms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The input of one patch, with channels last.
struct patch_input {
  const float* first;
  index_t row_stride, column_stride;
};

using input_transform = void (*)(patch_input, index_t channels, float* to, index_t point_stride);

template <class V, int Patch>
LOOMTILE_KERNEL void transform_input(patch_input input, index_t channels, float* to,
                                     index_t point_stride) {
  constexpr int side = Patch + 2;
  for (index_t channel = 0; channel < channels; channel += V::lanes) {
    // Walking pointers, because there are too few registers for an offset for each input.
    const float* from = nullptr;
    float* next = to + channel;
    transform_both_axes<V, side, side>(
        [](const auto& values, auto put)
            LOOMTILE_INLINE { winograd_transform<Patch>::input(values, put); },
        [&](int row, int column) LOOMTILE_INLINE {
          from = row == 0 ? input.first + channel + column * input.column_stride
                          : from + input.row_stride;
          // The same input of the patch after the next. Large images do not stay in the cache.
          if (column >= 2) __builtin_prefetch(from + 2 * Patch * input.column_stride);
          return V::load(from);
        },
        [&](int /*row*/, int /*column*/, V value) LOOMTILE_INLINE {
          value.store(next);
          next += point_stride;
        });
  }
}

/// To the epilogue, a patch is a tile with a position for each of its outputs after the pool.
constexpr tile_shape patch_tile(int patch, const window_spec& pool, int lanes) {
  return {dim::c, lanes, patch / pool.rows.stride * (patch / pool.columns.stride), 1};
}

/// `products` has `channels` at each point, for the patch and the first channel that `place` names.
using output_transform = void (*)(const destination&, const tile_place& place,
                                  const float* products, index_t channels);

template <class V, int Patch, class Epilogue>
LOOMTILE_KERNEL void transform_output(const destination& to, const tile_place& first,
                                      const float* products, index_t channels) {
  constexpr int side = Patch + 2;
  constexpr slide rows = Epilogue::pool.rows;
  constexpr slide columns = Epilogue::pool.columns;
  constexpr tile_shape tile = patch_tile(Patch, Epilogue::pool, V::lanes);
  constexpr int width = Patch / columns.stride;

  tile_place place = first;
  const float* const end = products + min_of(channels, place.channels);
  for (; products < end; products += V::lanes) {
    V values[Patch][Patch];
    const float* from = nullptr;
    transform_both_axes<V, side, Patch>(
        [](const auto& sums, auto put)
            LOOMTILE_INLINE { winograd_transform<Patch>::output(sums, put); },
        [&](int row, int column) LOOMTILE_INLINE {
          from = row == 0 ? products + column * channels : from + side * channels;
          return V::load(from);
        },
        [&](int row, int column, V value) LOOMTILE_INLINE { values[row][column] = value; });

    tile_writer<Epilogue, tile> writer(to, place);
    for_each_vector<rows.size, columns.size>([&](int i, int j) LOOMTILE_INLINE {
      V member[tile.mr][1];
      LOOMTILE_UNROLLED
      for (int m = 0; m < tile.mr; ++m) {
        member[m][0] = values[m / width * rows.stride + i * rows.dilation]
                             [m % width * columns.stride + j * columns.dilation];
      }
      writer.prepare({i, j});
      writer.take(member, {i, j});
    });
    writer.finish();
    place.channel += V::lanes;
    place.channels -= V::lanes;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
