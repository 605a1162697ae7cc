// Winograd's transforms of one patch, on vectors of channels: of its input before the matrix
// products, and of its output after them.
#pragma once

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/tile/writer.hpp"
#include "loomtile/cpu/winograd/transforms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `offsets` says, row by row, how many bytes after `first` each pixel of a patch's input has its
/// adjacent channels. A later patch lies `ahead` bytes on, and is prefetched.
struct patch_input {
  const std::byte* first;
  const index_t* offsets;
  index_t ahead;
};

using input_transform = void (*)(const patch_input&, index_t channels, float* to,
                                 index_t point_stride);

/// With fewer channels than lanes, it reads and writes one whole vector.
template <class V, int Patch>
LOOMTILE_KERNEL void transform_input(const patch_input& given, index_t channels, float* to,
                                     index_t point_stride) {
  constexpr int side = Patch + 2;
  const patch_input input = given;  // a local copy cannot alias the stores
  for (index_t first = 0; first < channels; first += V::lanes) {
    // The last vector overlaps the one before it, if there is one.
    const index_t channel = max_of(min_of(first, channels - V::lanes), 0);
    const std::byte* const from = address_barrier(input.first + channel * index_t{sizeof(float)});
    const std::byte* const later = address_barrier(from + input.ahead);
    float* next = to + channel;
    transform_both_axes<V, side, side>(
        [](const auto& values, auto put)
            LOOMTILE_INLINE { winograd_transform<Patch>::input(values, put); },
        [&](int row, int column) LOOMTILE_INLINE {
          const index_t offset = input.offsets[row * side + column];
          // Large images do not stay in the cache.
          if (column >= 2) __builtin_prefetch(later + offset);
          return V::load(reinterpret_cast<const float*>(from + offset));
        },
        [&](int /*row*/, int /*column*/, V value) LOOMTILE_INLINE {
          value.store(next);
          next = address_barrier(next + point_stride);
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
          from = address_barrier(row == 0 ? products + column * channels : from + side * channels);
          return V::load(from);
        },
        [&](int row, int column, V value) LOOMTILE_INLINE { values[row][column] = value; });

    tile_writer<Epilogue, tile> writer(to);
    for_each_vector<rows.size, columns.size>([&](int i, int j) LOOMTILE_INLINE {
      V member[tile.mr][1];
      LOOMTILE_UNROLLED
      for (int m = 0; m < tile.mr; ++m) {
        member[m][0] = values[m / width * rows.stride + i * rows.dilation]
                             [m % width * columns.stride + j * columns.dilation];
      }
      writer.take(member, place, {i, j});
    });
    writer.finish(place);
    place.channel += V::lanes;
    place.channels -= V::lanes;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
