// The direct core: convolutions, matrix products and pools, on either vector axis. It walks a band
// of rows in register tiles, and knows nothing of what the epilogue does with them.
#pragma once

#include <cstddef>

#include "loomtile/cpu/direct_layout.hpp"
#include "loomtile/cpu/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct direct_config {
  tile_shape tile;
  bool per_channel = false;
  index_t band_rows = 0;
  index_t l1_bytes = 0;
  index_t l2_bytes = 0;
};

template <class Step, class V, direct_config Config>
class direct_kernel {
  using op = typename Step::core::op;
  using writer = tile_writer<Step, V, Config.tile.axis>;
  using micro = micro_kernel<V, Config.tile>;
  static constexpr tile_shape shape = Config.tile;
  static constexpr bool along_width = shape.axis == dim::w;
  static constexpr bool is_pool = op::form == pattern::pooling;

 public:
  static index_t packed_bytes(const step_call& call) { return layout_of(call).packed_bytes(); }

  static void pack(const step_call& call, std::byte* packed) {
    if constexpr (!is_pool) {
      const tensor_ref& weights = call.operand(1);
      pack_weights(layout_of(call),
                   image_of(weights, image_axes_for(pattern::none, weights.shape.rank())),
                   reinterpret_cast<float*>(packed));
    }
  }

  static index_t scratch_bytes(const step_call& call) {
    const direct_layout layout = layout_of(call);
    const index_t band =
        layout.band_capacity(Config.band_rows, Config.l2_bytes) + layout.band_slack();
    return layout.tap_bytes() + band * index_t{sizeof(float)};
  }

  static void run(const step_call& call) {
    direct_kernel kernel(call);
    const index_t rows = kernel.layout_.rows.outputs;
    const index_t band = kernel.layout_.band_rows(Config.band_rows, Config.l2_bytes);
    const index_t items = writer::axes.pick(call.output().shape).n;
    for (index_t item = 0; item < items; ++item) {
      for (index_t row = 0; row < rows; row += band)
        kernel.compute_band(item, row, least(row + band, rows));
    }
  }

 private:
  /// Rows `[first_row, end_row)` of one item's output, and the input cell at which they start.
  struct band {
    const float* cells;
    index_t item, first_row, end_row;
  };

  /// The positions of one register tile. They run on from the end of one row into the next.
  struct tile_sites {
    const float* cells[shape.sites];
    index_t item, rows[shape.sites], columns[shape.sites];
  };

  LOOMTILE_INLINE static direct_layout layout_of(const step_call& call) {
    const image_extents in = writer::axes.pick(call.operand(0).shape);
    const image_extents out = writer::axes.pick(call.output().shape);
    return {shape,
            V::lanes,
            Config.per_channel,
            Config.per_channel ? 1 : op::groups,
            in.c,
            out.c,
            {op::window.over_rows(in.h), writer::pool.rows, out.h},
            {op::window.over_columns(in.w), writer::pool.columns, out.w}};
  }

  LOOMTILE_INLINE explicit direct_kernel(const step_call& call)
      : layout_(layout_of(call)),
        writer_(call),
        input_(image_of(call.operand(0), writer::axes)),
        in_place_(layout_.can_read_in_place(input_)),
        adjacent_(writer_.is_adjacent() &&
                  (V::has_masks || !along_width || layout_.columns.outputs >= V::lanes)),
        format_(in_place_ ? band_format{input_.h, input_.c, input_.w} : layout_.copied_format()),
        taps_(reinterpret_cast<index_t*>(call.scratch)),
        taps_per_member_(layout_.taps_per_member()),
        band_(reinterpret_cast<float*>(call.scratch + layout_.tap_bytes())),
        weights_(reinterpret_cast<const float*>(call.packed)) {
    list_taps(layout_, format_, taps_);
  }

  LOOMTILE_INLINE const float* read(index_t item, index_t first_row, index_t end_row) const {
    const index_t first_cell = first_row * layout_.rows.pitch();
    if (in_place_) return input_.at(item, 0, first_cell, 0);
    float padding = 0;
    if constexpr (is_pool) padding = op::template init<float>;
    const band_request request{
        input_,  layout_.rows, layout_.columns, layout_.input_channels,
        padding, item,         first_cell,      layout_.rows.span(end_row - first_row)};
    if constexpr (along_width) {
      read_planar<V>(request, format_, band_);
    } else {
      read_channels_last<V>(request, format_, band_);
    }
    return band_;
  }

  /// Takes as many blocks at a time as keep their weights in the first-level cache.
  LOOMTILE_INLINE void compute_band(index_t item, index_t first_row, index_t end_row) const {
    const band rows{read(item, first_row, end_row), item, first_row, end_row};
    const index_t block_bytes = layout_.block_weights() * index_t{sizeof(float)};
    const index_t chunk = greatest(1, Config.l1_bytes / 2 / block_bytes);
    channel_block block{0, layout_.group_outputs(), 0, weights_};
    for (index_t left = layout_.block_count(); left > 0; left -= chunk) {
      block = compute_blocks(rows, block, least(left, chunk));
    }
  }

  LOOMTILE_INLINE void advance(channel_block& block) const {
    block.first += micro::cell_weights;
    if constexpr (!is_pool) block.weights += taps_per_member_ * shape.run * micro::cell_weights;
    if constexpr (Config.per_channel) {
      block.input_offset = block.first * (along_width ? format_.channel : 1);
    } else if constexpr (op::groups > 1) {
      if (block.first < block.group_end) return;
      block.first = block.group_end;
      block.group_end += layout_.group_outputs();
      block.input_offset += layout_.group_inputs() * format_.channel;
    }
  }

  /// Returns the block after the last. A row's last vector overlaps the one before it, and a band's
  /// last tile repeats its last site, so every tile is whole.
  LOOMTILE_NOINLINE channel_block compute_blocks(const band& rows, const channel_block& first,
                                                 index_t count) const {
    const writer out = writer_;  // a local copy cannot alias the stores
    constexpr index_t advance_by = along_width ? V::lanes : 1;
    const index_t last_column = greatest(layout_.columns.outputs - advance_by, 0);
    const index_t row_step = layout_.rows.pitch() * format_.row;
    const index_t column_step = along_width ? 1 : layout_.columns.pitch() * format_.column;
    const index_t last_row = rows.end_row - 1;

    tile_sites sites;
    sites.item = rows.item;
    const float* row_cells = rows.cells;
    index_t row = rows.first_row;
    index_t column = 0;
    channel_block block;
    bool done = false;
    while (!done) {
      unroll<shape.sites>([&](int site) LOOMTILE_INLINE {
        sites.cells[site] = row_cells + column * column_step;
        sites.rows[site] = row;
        sites.columns[site] = column;
        if (column < last_column) {
          column = along_width ? least(column + advance_by, last_column) : column + 1;
        } else if (row < last_row) {
          column = 0;
          row += 1;
          row_cells += row_step;
        } else {
          done = true;
        }
      });
      block = first;
      for (index_t left = count; left > 0; --left, advance(block)) {
        const index_t spare = block.first + micro::cell_weights - block.group_end;
        if (adjacent_ && spare <= (V::has_masks ? micro::slot_channels - 1 : 0)) {
          compute_tile<true>(out, sites, block);
        } else {
          compute_awkward_tile(sites, block);
        }
      }
    }
    return block;
  }

  LOOMTILE_NOINLINE void compute_awkward_tile(const tile_sites sites,
                                              const channel_block block) const {
    compute_tile<false>(writer_, sites, block);
  }

  /// Calls `visit(place in the tile, point, lanes)` for each vector that holds a channel of the
  /// block: unrolled for a regular tile, and as a loop that minds every stride for any other.
  template <bool Regular>
  LOOMTILE_INLINE void for_each_vector(const tile_sites& sites, const channel_block& block,
                                       auto visit) const {
    const auto point_of = [&](int site, int slot) LOOMTILE_INLINE {
      return point{sites.item, block.first + slot * micro::slot_channels, sites.rows[site],
                   sites.columns[site]};
    };
    const auto lanes_of = [&](const point& at) LOOMTILE_INLINE {
      return static_cast<int>(
          least(V::lanes, along_width ? layout_.columns.outputs : block.group_end - at.c));
    };
    if constexpr (Regular) {
      unroll<shape.size()>([&](int i) LOOMTILE_INLINE {
        const point at = point_of(i / shape.slots, i % shape.slots);
        if (V::has_masks && (along_width || i % shape.slots == shape.slots - 1)) {
          visit(i, at, first_lanes{lanes_of(at)});
        } else {
          visit(i, at, all_lanes{});
        }
      });
    } else {
      for (int slot = 0; slot < shape.slots && point_of(0, slot).c < block.group_end; ++slot) {
        const spaced_lanes lanes{lanes_of(point_of(0, slot))};
        for (int site = 0; site < shape.sites; ++site)
          visit(site * shape.slots + slot, point_of(site, slot), lanes);
      }
    }
  }

  /// A pool in the epilogue takes one pass over the tile for each member of its window.
  template <bool Regular>
  LOOMTILE_INLINE void compute_tile(const writer& out, const tile_sites& sites,
                                    const channel_block& block) const {
    V values[shape.size()];
    if constexpr (Step::has_pool) {
      unroll<shape.size()>(
          [&](int i) LOOMTILE_INLINE { values[i] = V(Step::pool::template init<float>); });
    }
    for (index_t row = 0; row < writer::pool.rows.size; ++row) {
      for (index_t column = 0; column < writer::pool.columns.size; ++column) {
        V sums[shape.size()];
        accumulate<Regular>(sums, sites, block, row, column);
        for_each_vector<Regular>(sites, block, [&](int i, point at, auto lanes) LOOMTILE_INLINE {
          const V value = out.before_pool(finish(sums[i], at), at, row, column, lanes);
          if constexpr (Step::has_pool) {
            values[i] = Step::pool::step(values[i], value);
          } else {
            values[i] = value;
          }
        });
      }
    }
    for_each_vector<Regular>(sites, block, [&](int i, point at, auto lanes) LOOMTILE_INLINE {
      out.store(out.after_pool(values[i], at, lanes), at, lanes);
    });
  }

  template <bool Regular>
  LOOMTILE_INLINE void accumulate(V (&result)[shape.size()], const tile_sites& sites,
                                  const channel_block& block, index_t row, index_t column) const {
    const index_t offset = block.input_offset + layout_.rows.member(row) * format_.row;
    const float* cells[shape.sites];
    unroll<shape.sites>([&](int site)
                            LOOMTILE_INLINE { cells[site] = sites.cells[site] + offset; });
    const index_t* first_tap = taps_ + column * taps_per_member_;
    const tap_list taps{first_tap, first_tap + taps_per_member_};
    const index_t slot_step = along_width ? format_.channel : V::lanes;

    V sums[shape.size()];  // apart from `result`, which a loop may index and so keep in memory
    if constexpr (is_pool) {
      micro::template fold_each_channel<op>(sums, cells, taps, slot_step);
    } else if constexpr (Config.per_channel) {
      micro::weigh_each_channel(sums, cells, taps, slot_step, block.weights);
    } else {
      micro::mix_channels(sums, cells, taps, block.weights);
    }
    unroll<shape.size()>([&](int i) LOOMTILE_INLINE { result[i] = sums[i]; });
  }

  /// Where the core is a pool, applies its `finish`.
  LOOMTILE_INLINE V finish(V value, [[maybe_unused]] const point& at) const {
    if constexpr (is_pool) {
      if constexpr (op::uses_count) return op::finish(value, counted_cells(at.h, at.w));
    }
    return value;
  }

  LOOMTILE_NOINLINE V counted_cells(index_t row, index_t column) const {
    const index_t rows = op::counted(layout_.rows.window, row);
    const auto count = [&](index_t lane) {
      return static_cast<float>(rows * op::counted(layout_.columns.window, column + lane));
    };
    const auto whole = static_cast<float>(rows * op::window.columns.size);
    if (!along_width || (count(0) == whole && count(V::lanes - 1) == whole)) return V(count(0));
    float counts[V::lanes];
    for (int lane = 0; lane < V::lanes; ++lane) counts[lane] = count(lane);
    return V::load(counts);
  }

  direct_layout layout_;
  writer writer_;
  image input_;
  bool in_place_;
  bool adjacent_;  ///< whether regular tiles are possible
  band_format format_;
  index_t* taps_;
  index_t taps_per_member_;
  float* band_;
  const float* weights_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
