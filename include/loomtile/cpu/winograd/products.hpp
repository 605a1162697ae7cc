// The Winograd core up to its products: the input transform and the matrix products. Kernels that
// differ only in their epilogues share this code.
#pragma once

#include "loomtile/cpu/long_sums.hpp"
#include "loomtile/cpu/winograd/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A patch's first output, before any pool.
struct patch_place {
  index_t item, row, column;
};

/// Transforms every channel of one patch's input. `cells` is channels last.
template <class V, int Patch>
LOOMTILE_NOINLINE void transform_input(const float* cells, index_t row_stride,
                                       index_t column_stride, index_t channels, float* to,
                                       index_t point_stride) {
  constexpr int side = Patch + 2;
  for (const float* const end = cells + channels; cells < end; cells += V::lanes, to += V::lanes) {
    // Walking pointers, because there are too few registers for an offset for each cell.
    const float* from = nullptr;
    float* next = to;
    transform_both_axes<V, side, side>(
        [](const auto& values, auto put)
            LOOMTILE_INLINE { winograd_transform<Patch>::input(values, put); },
        [&](int row, int column) LOOMTILE_INLINE {
          from = row == 0 ? cells + column * column_stride : from + row_stride;
          // The same cell of the patch after the next. Large images do not stay in the cache.
          if (column >= 2) __builtin_prefetch(from + 2 * Patch * column_stride);
          return V::load(from);
        },
        [&](int /*row*/, int /*column*/, V value) LOOMTILE_INLINE {
          value.store(next);
          next += point_stride;
        });
  }
}

/// Reads a patch in place where it can, and otherwise through `border`. Cells that no output needs
/// are read as zeros, since the transforms mix them into the rest.
template <class V, int Patch>
LOOMTILE_NOINLINE void read_patch(const winograd_layout& layout, const image& input, patch_place at,
                                  float* border, float* to, index_t point_stride) {
  const auto needed_part = [](const sweep& axis) {
    sweep part = axis;
    part.window.extent = min_of(axis.window.extent, axis.span(axis.outputs) - axis.window.before);
    return part;
  };
  const sweep rows = needed_part(layout.rows);
  const sweep columns = needed_part(layout.columns);
  const index_t top = at.row - rows.window.before;
  const index_t left = at.column - columns.window.before;
  const index_t channels = layout.input_channels;
  constexpr index_t side = Patch + 2;

  if (top >= 0 && top + side <= rows.window.extent && left >= 0 &&
      left + side <= columns.window.extent && input.c == 1 && channels % V::lanes == 0) {
    return transform_input<V, Patch>(input.at(at.item, 0, top, left), input.h, input.w, channels,
                                     to, point_stride);
  }
  read_channels_last<V>({input, rows, columns, channels, 0.0F, at.item, at.row, side, at.column},
                        {.row = side * channels, .channel = 1, .column = channels}, border);
  transform_input<V, Patch>(border, side * channels, channels, channels, to, point_stride);
}

/// One block's products at one point.
struct product_request {
  const float* inputs;  ///< by patch and channel
  index_t input_stride;
  index_t channels;
  index_t patches;  ///< a multiple of the tile's sites
  const float* weights;
  const float* next_weights;  ///< fetched into the cache meanwhile
  index_t fetch_step;         ///< how many of those for each cell
  float* products;
  index_t product_stride;  ///< from one patch to the next
};

template <class V, tile_shape Shape, bool InParts>
LOOMTILE_NOINLINE void multiply_panel(const product_request request) {
  using micro = micro_kernel<V, Shape>;
  const float* inputs = request.inputs;
  const float* ahead = request.next_weights;
  float* to = request.products;
  for (index_t left = request.patches; left > 0; left -= Shape.sites) {
    const float* sites[Shape.sites];
    unroll<Shape.sites>(
        [&](int site) LOOMTILE_INLINE { sites[site] = inputs + site * request.input_stride; });
    V sums[Shape.size()];
    micro::fill(sums, 0.0F);
    const auto fetch = [&]() LOOMTILE_INLINE {
      __builtin_prefetch(ahead, 0, 2);
      ahead += request.fetch_step;
    };
    if constexpr (InParts) {
      sum_in_parts(sums, request.channels / Shape.run, Shape.run,
                   [&](auto& part, interval taps) LOOMTILE_INLINE {
                     const index_t first = taps.begin * Shape.run;
                     micro::mix_channels(part, sites, adjacent_taps{taps.end * Shape.run, first},
                                         request.weights + first * micro::cell_weights, fetch);
                   });
    } else {
      micro::mix_channels(sums, sites, adjacent_taps{request.channels}, request.weights, fetch);
    }
    unroll<Shape.size()>([&](int i) LOOMTILE_INLINE {
      sums[i].store(to + i / Shape.slots * request.product_stride + i % Shape.slots * V::lanes);
    });
    inputs += Shape.sites * request.input_stride;
    to += Shape.sites * request.product_stride;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
