// The Winograd core for 3x3 convolutions: an input transform, the matrix product of the direct
// core, and an output transform that hands each patch to the epilogue.
#pragma once

#include <cstddef>

#include "loomtile/cpu/winograd/products.hpp"
#include "loomtile/cpu/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct winograd_config {
  int patch = 0;
  tile_shape tile;
  index_t band_rows = 0;
  index_t l2_bytes = 0;
  bool in_parts = false;
};

template <class Step, class V, winograd_config Config>
class winograd_kernel : public kernel_base {
  using writer = tile_writer<Step, V, dim::c>;
  static constexpr int patch = Config.patch;
  static constexpr int side = patch + 2;
  static constexpr index_t block_channels = index_t{Config.tile.slots} * V::lanes;
  static constexpr slide pool_rows = writer::pool.rows;
  static constexpr slide pool_columns = writer::pool.columns;
  /// A patch's outputs, after the pool.
  static constexpr int patch_rows = patch / pool_rows.stride;
  static constexpr int patch_columns = patch / pool_columns.stride;

 public:
  static index_t packed_bytes(const step_call& call) { return layout_of(call).packed_bytes(); }
  static index_t scratch_bytes(const step_call& call) { return layout_of(call).scratch_bytes(); }

  static void pack(const step_call& call, std::byte* packed) {
    pack_winograd_weights<patch>(layout_of(call), image_of(call.operand(1), Step::axes),
                                 reinterpret_cast<float*>(packed));
  }

  static void run(const step_call& call) {
    const winograd_kernel kernel(call);
    const region& wanted = call.wanted;
    if (kernel.blocks_.empty()) return;
    if constexpr (Config.band_rows == 0) {
      kernel.compute(wanted.items, wanted.rows);
    } else {
      for (index_t item = wanted.items.begin; item < wanted.items.end; ++item) {
        for (index_t row = wanted.rows.begin; row < wanted.rows.end; row += Config.band_rows) {
          kernel.compute({item, item + 1}, {row, min_of(row + Config.band_rows, wanted.rows.end)});
        }
      }
    }
  }

 private:
  /// Goes through a region's patches, row by row and item by item.
  struct patch_walk {
    patch_place at;
    interval rows;
    index_t width;

    void advance() {
      at.column += patch;
      if (at.column < width) return;
      at.column = 0;
      at.row += patch;
      if (at.row < rows.end) return;
      at.row = rows.begin;
      ++at.item;
    }
  };

  static winograd_layout layout_of(const step_call& call) {
    using op = typename Step::core::op;
    const extents& in = call.operand(0).shape;
    const extents& out = call.output().shape;
    return {patch,
            Config.tile,
            V::lanes,
            in[1],
            out[1],
            {op::window.over_rows(in[2]), pool_rows, out[2]},
            {op::window.over_columns(in[3]), pool_columns, out[3]},
            out[0],
            Config.l2_bytes};
  }

  explicit winograd_kernel(const step_call& call)
      : layout_(layout_of(call)),
        writer_(call),
        input_(image_of(call.operand(0), Step::axes)),
        blocks_(call.wanted.channels.of(layout_.block_count())),
        adjacent_(writer_.is_adjacent()),
        point_stride_(layout_.point_stride()),
        block_products_(layout_.block_products()),
        weights_(reinterpret_cast<const float*>(call.packed)),
        border_(reinterpret_cast<float*>(call.scratch)),
        inputs_(border_ + layout_.border_size()),
        products_(inputs_ + layout_.inputs_size()) {}

  /// Deals the region's register tiles out evenly to as few chunks as will hold them.
  void compute(interval items, interval rows) const {
    constexpr index_t sites = Config.tile.sites;
    patch_walk walk{{items.begin, rows.begin * pool_rows.stride, 0},
                    {rows.begin * pool_rows.stride, rows.end * pool_rows.stride},
                    layout_.columns.outputs * pool_columns.stride};
    index_t left = items.size() * ceil_div(rows.size(), patch_rows) *
                   ceil_div(layout_.columns.outputs, patch_columns);
    for (index_t chunks = ceil_div(left, layout_.chunk()); chunks > 0; --chunks) {
      const index_t count = min_of(left, round_up(ceil_div(left, chunks), sites));
      walk = compute_chunk(walk, count);
      left -= count;
    }
  }

  /// Returns the walk after the chunk.
  LOOMTILE_NOINLINE patch_walk compute_chunk(const patch_walk& start, index_t count) const {
    const index_t stride = layout_.padded_inputs();
    const index_t rounded = round_up(count, Config.tile.sites);
    patch_walk walk = start;
    for (index_t place = 0; place < count; ++place, walk.advance()) {
      read_patch<V, patch>(layout_, input_, walk.at, border_, inputs_ + place * stride,
                           point_stride_);
    }
    // Spare sites' products are never read, but stale values might be denormal, and so slow.
    for (index_t point = 0; point < layout_.points(); ++point) {
      cell_mover<V>::fill(inputs_ + point * point_stride_ + count * stride,
                          (rounded - count) * stride, 0.0F);
    }
    const index_t at_once = layout_.blocks_at_once();
    for (index_t first = blocks_.begin; first < blocks_.end; first += at_once) {
      const interval blocks{first, min_of(first + at_once, blocks_.end)};
      multiply(blocks, rounded);
      write_blocks(blocks, start, count);
    }
    return walk;
  }

  void multiply(interval blocks, index_t patches) const {
    const auto panel_at = [&](index_t point, index_t block) {
      return weights_ + (point * layout_.block_count() + block) * layout_.panel();
    };
    const index_t fetch_step = block_channels * Config.tile.sites / patches;
    for (index_t point = 0; point < layout_.points(); ++point) {
      for (index_t block = blocks.begin; block < blocks.end; ++block) {
        const float* next =
            block + 1 < blocks.end ? panel_at(point, block + 1)
            : point + 1 < layout_.points()
                ? panel_at(point + 1, blocks.begin)
                : panel_at(0, blocks.end < blocks_.end ? blocks.end : blocks_.begin);
        multiply_panel<V, Config.tile, Config.in_parts>(
            {inputs_ + point * point_stride_, layout_.padded_inputs(), layout_.input_channels,
             patches, panel_at(point, block), next, fetch_step,
             products_ + (block - blocks.begin) * block_products_ + point * block_channels,
             side * side * block_channels});
      }
    }
  }

  LOOMTILE_NOINLINE void write_blocks(interval blocks, patch_walk walk, index_t count) const {
    const writer out = writer_;  // a local copy cannot alias the stores
    const index_t end = min_of(blocks.end * block_channels, layout_.output_channels);
    for (index_t place = 0; place < count; ++place, walk.advance()) {
      point at{walk.at.item, blocks.begin * block_channels, walk.at.row / pool_rows.stride,
               walk.at.column / pool_columns.stride};
      const bool whole = adjacent_ && at.h + patch_rows <= layout_.rows.outputs &&
                         at.w + patch_columns <= layout_.columns.outputs;
      for (const float* block = products_ + place * side * side * block_channels; at.c < end;
           block += block_products_) {
        for (const float* slot = block; slot < block + block_channels && at.c < end;
             slot += V::lanes, at.c += V::lanes) {
          if (whole && at.c + V::lanes <= end) {
            write_whole_patch(out, slot, at);
          } else {
            write_awkward_patch(slot, at);
          }
        }
      }
    }
  }

  LOOMTILE_INLINE static void transform_output(const float* products, V (&values)[patch][patch]) {
    transform_both_axes<V, side, patch>(
        [](const auto& sums, auto put)
            LOOMTILE_INLINE { winograd_transform<patch>::output(sums, put); },
        [&](int row, int column)
            LOOMTILE_INLINE { return V::load(products + (row * side + column) * block_channels); },
        [&](int row, int column, V value) LOOMTILE_INLINE { values[row][column] = value; });
  }

  LOOMTILE_INLINE static void write_whole_patch(const writer& out, const float* products,
                                                const point& first) {
    V values[patch][patch];
    transform_output(products, values);
    unroll<patch_rows * patch_columns>([&](int i) LOOMTILE_INLINE {
      write_output(out, values, first, i / patch_columns, i % patch_columns, all_lanes{});
    });
  }

  /// For a patch that overhangs the output, a last few channels, or tensors with other strides.
  LOOMTILE_NOINLINE void write_awkward_patch(const float* products, const point first) const {
    V values[patch][patch];
    transform_output(products, values);
    const spaced_lanes lanes{static_cast<int>(min_of(V::lanes, layout_.output_channels - first.c))};
    for (int row = 0; row < min_of(patch_rows, layout_.rows.outputs - first.h); ++row) {
      for (int column = 0; column < min_of(patch_columns, layout_.columns.outputs - first.w);
           ++column) {
        write_output(writer_, values, first, row, column, lanes);
      }
    }
  }

  LOOMTILE_INLINE static void write_output(const writer& out, const V (&values)[patch][patch],
                                           point at, int row, int column, auto lanes) {
    at.h += row;
    at.w += column;
    V folded{};
    unroll<pool_rows.size * pool_columns.size>([&](int member) LOOMTILE_INLINE {
      const int i = member / pool_columns.size;
      const int j = member % pool_columns.size;
      const V value =
          out.before_pool(values[row * pool_rows.stride + i * pool_rows.dilation]
                                [column * pool_columns.stride + j * pool_columns.dilation],
                          at, i, j, lanes);
      folded = member == 0 ? value : writer::fold(folded, value);
    });
    out.store(out.after_pool(folded, at, lanes), at, lanes);
  }

  winograd_layout layout_;
  writer writer_;
  image input_;
  interval blocks_;
  bool adjacent_;
  index_t point_stride_;
  index_t block_products_;
  const float* weights_;
  float* border_;
  float* inputs_;    ///< by point, patch and channel
  float* products_;  ///< by block, patch, point and channel
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
