// The direct core: convolutions, matrix products and pools, on either vector axis. It walks a band
// of rows in register tiles, and knows nothing of what the epilogue does with them.
#pragma once

#include <cstddef>
#include <type_traits>

#include "loomtile/cpu/byte_atoms.hpp"
#include "loomtile/cpu/long_sums.hpp"
#include "loomtile/cpu/pool_counts.hpp"
#include "loomtile/cpu/site_walk.hpp"
#include "loomtile/cpu/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct direct_config {
  tile_shape tile;
  bool per_channel = false;
  index_t band_rows = 0;
  index_t l1_bytes = 0;
  index_t l2_bytes = 0;
  atom_kind atom = atom_kind::floats;
  bool fetches_ahead = false;
  bool in_parts = false;
};

template <class Step, class V, direct_config Config>
class direct_kernel : public kernel_base {
  using op = typename Step::core::op;
  using writer = tile_writer<Step, V, Config.tile.axis>;
  using micro = micro_kernel<V, Config.tile>;
  static constexpr tile_shape shape = Config.tile;
  static constexpr bool along_width = shape.axis == dim::w;
  static constexpr int site_columns = along_width ? V::lanes : 1;
  /// Whether a regular tile loads each cell once for all the windows that hold it.
  static constexpr bool slides = is_sliding(shape, Config.per_channel);
  static constexpr int narrowest_regular = shape.in_row   ? shape.sites * site_columns
                                           : V::has_masks ? 1
                                                          : site_columns;
  static constexpr bool is_pool = op::form == pattern::pooling;
  static constexpr bool starts_from_addend = !is_pool && writer::has_addend;
  /// Whether the pool in the epilogue is a mean of too many members for one float.
  static constexpr bool pools_in_parts = [] {
    if constexpr (Step::has_pool)
      return !Step::pool::keeps_order &&
             is_long_sum(index_t{writer::pool.rows.size} * writer::pool.columns.size, false);
    return false;
  }();
  using input_type = typename Step::core::template element_at<0>;
  static constexpr bool reads_bytes = !std::is_same_v<input_type, float>;
  /// A cell that serves one channel is used too seldom to be worth widening in the reader.
  using cell = std::conditional_t<Config.per_channel, input_type, float>;
  static constexpr bool has_byte_cells = sizeof(cell) == 1;
  static constexpr bool cells_are_elements = std::is_same_v<cell, input_type>;
  using bytes = byte_atom<Config.atom, input_type,
                          typename Step::core::template element_at<is_pool ? 0 : 1>, cell>;
  using sites_type = tile_sites<cell, shape.sites>;
  using part_type = output_part<cell>;
  static constexpr index_t header_bytes = reads_bytes && !is_pool ? sizeof(byte_header) : 0;

 public:
  static constexpr float padding = [] {
    if constexpr (is_pool) return op::template init<float>;
    return 0.0F;
  }();

  static index_t packed_bytes(const step_call& call) {
    return header_bytes + layout_of(call).packed_bytes();
  }

  LOOMTILE_COMPACT static void pack(const step_call& call, std::byte* packed) {
    if constexpr (header_bytes > 0) {
      bytes::pack(layout_of(call), call, packed);
    } else if constexpr (!is_pool) {
      const tensor_ref& weights = call.operand(1);
      pack_weights(layout_of(call),
                   image_of(weights, image_axes_for(pattern::none, weights.shape.rank())),
                   reinterpret_cast<float*>(packed));
    }
  }

  LOOMTILE_COMPACT static index_t scratch_bytes(const step_call& call) {
    const direct_layout layout = layout_of(call);
    const index_t band =
        layout.band_capacity(Config.band_rows, Config.l2_bytes) + layout.band_slack();
    return layout.tap_bytes() + band * index_t{sizeof(cell)};
  }

  static void run(const step_call& call) {
    const direct_layout layout = layout_of(call);
    const interval rows = call.wanted.rows;
    const interval columns{0, layout.columns.outputs};
    if constexpr (!along_width && cells_are_elements && Config.band_rows == 0) {
      const interval middle = layout.columns.interior();
      const interval inner{max_of(rows.begin, layout.rows.interior().begin),
                           min_of(rows.end, layout.rows.interior().end)};
      if (!comes_padded(call) && layout.copies_only_border(Config.l1_bytes) && !inner.empty() &&
          layout.can_read_in_place(image_of(call.operand(0), Step::axes),
                                   call.input_band != nullptr)) {
        const interval parts[][2] = {{{rows.begin, inner.begin}, columns},
                                     {inner, middle},
                                     {inner, {0, middle.begin}},
                                     {inner, {middle.end, columns.end}},
                                     {{inner.end, rows.end}, columns}};
        for (const auto& part : parts) {
          if (!part[0].empty() && !part[1].empty())
            compute_rectangle(call, layout, part[0], part[1]);
        }
        return;
      }
    }
    compute_rectangle(call, layout, rows, columns);
  }

 private:
  static bool comes_padded(const step_call& call) {
    return !reads_bytes && call.input_band != nullptr;
  }

  LOOMTILE_PLAIN_FUNCTION static void compute_rectangle(const step_call& call,
                                                        const direct_layout& layout, interval rows,
                                                        interval columns) {
    const band_format copied = layout.copied_format(columns.size());
    const direct_kernel kernel(call, layout, copied, rows, columns);
    const index_t band =
        layout.band_rows(rows.size(), copied.row, Config.band_rows, Config.l2_bytes);
    const interval items = call.wanted.items;
    const interval blocks = call.wanted.channels.of(layout.block_count());
    channel_block first{0, layout.group_outputs(), 0,
                        reinterpret_cast<const float*>(call.packed + header_bytes)};
    for (index_t skipped = 0; skipped < blocks.begin; ++skipped) kernel.advance(first);
    for (index_t item = items.begin; item < items.end && !blocks.empty(); ++item) {
      for (index_t row = rows.begin; row < rows.end; row += band) {
        kernel.compute_part(kernel.read(item, {row, min_of(row + band, rows.end)}, columns), first,
                            blocks.size());
      }
    }
  }

  LOOMTILE_PLAIN_FUNCTION static direct_layout layout_of(const step_call& call) {
    image_extents in = writer::axes.pick(call.operand(0).shape);
    // The input's features may be `dyn`, and so unknown when the weights are packed.
    if constexpr (op::form == pattern::matrix_product) in.c = call.operand(1).shape[1];
    const image_extents out = writer::axes.pick(call.output().shape);
    return {shape,
            V::lanes,
            Config.per_channel,
            Config.per_channel ? 1 : op::groups,
            cells_for(in.c, op::groups, Config.atom),
            out.c,
            {op::window.over_rows(in.h), writer::pool.rows, out.h},
            {op::window.over_columns(in.w), writer::pool.columns, out.w},
            Config.atom,
            has_byte_cells};
  }

  LOOMTILE_INLINE direct_kernel(const step_call& call, const direct_layout& layout,
                                const band_format& copied, interval rows, interval columns)
      : layout_(layout),
        writer_(call),
        input_(image_of(call.operand(0), writer::axes)),
        in_place_(cells_are_elements &&
                  layout.can_read_in_place(input_, call.input_band != nullptr) &&
                  (comes_padded(call) ||
                   !(layout.rows.meets_padding(rows) || layout.columns.meets_padding(columns)))),
        adjacent_(writer_.is_adjacent() && columns.size() >= narrowest_regular),
        format_(in_place_ ? band_format{input_.h, input_.c, input_.w} : copied),
        taps_(reinterpret_cast<index_t*>(call.scratch)),
        taps_per_member_(layout_.taps_per_member()),
        block_weights_(layout_.block_weights()),
        band_(reinterpret_cast<cell*>(call.scratch + layout_.tap_bytes())) {
    list_taps(layout_, format_, taps_);
    if constexpr (reads_bytes) {
      byte_input_.channels = writer::axes.pick(call.operand(0).shape).c;
      if constexpr (is_pool) {
        byte_input_.zero = +op::template init<input_type>;
      } else {
        const auto& header = *reinterpret_cast<const byte_header*>(call.packed);
        byte_input_.zero = header.input_zero;
        byte_input_.has_weight_zeros = header.has_weight_zeros;
      }
    }
  }

  LOOMTILE_INLINE part_type read(index_t item, interval rows, interval columns) const {
    return {read_cells(item, rows, along_width ? 0 : columns.begin * layout_.columns.pitch()),
            layout_.rows.pitch() * format_.row,
            along_width ? 1 : layout_.columns.pitch() * format_.column,
            item,
            rows,
            columns};
  }

  LOOMTILE_INLINE const cell* read_cells(index_t item, interval rows, index_t first_column) const {
    const index_t first_row = rows.begin * layout_.rows.pitch();
    if (in_place_) {
      return input_.at<cell>(item, 0, first_row - layout_.rows.window.before,
                             first_column - layout_.columns.window.before);
    }
    band_request request{input_,      layout_.rows, layout_.columns, layout_.input_channels,
                         padding,     item,         first_row,       layout_.rows.span(rows.size()),
                         first_column};
    if constexpr (reads_bytes) {
      request.channels = byte_input_.channels;
      bytes::read(request, layout_.groups, byte_input_.zero, format_, band_);
    } else if constexpr (along_width) {
      read_planar<V>(request, format_, band_);
    } else {
      read_channels_last<V>(request, format_, band_);
    }
    return band_;
  }

  /// Whether a block's tiles need nothing but whole, or masked, loads and stores.
  LOOMTILE_INLINE bool is_regular(const channel_block& block) const {
    const index_t spare = block.first + micro::channels - block.group_end;
    return adjacent_ && spare <= (V::has_masks ? micro::slot_channels - 1 : 0);
  }

  /// Takes as many like blocks at a time as keep their weights in the first-level cache.
  LOOMTILE_INLINE void compute_part(const part_type& part, channel_block block,
                                    index_t left) const {
    const index_t block_bytes = layout_.block_weights() * index_t{sizeof(float)};
    while (left > 0) {
      const channel_block first = block;
      index_t count = 0;
      do {
        advance(block);
      } while (++count < left && (count + 1) * block_bytes <= Config.l1_bytes / 2 &&
               is_regular(block) == is_regular(first));
      is_regular(first) ? compute_blocks<true>(part, first, count)
                        : compute_blocks<false>(part, first, count);
      left -= count;
    }
  }

  LOOMTILE_INLINE void advance(channel_block& block) const {
    block.first += micro::channels;
    if constexpr (!is_pool) block.weights += block_weights_;
    if constexpr (Config.per_channel) {
      block.input_offset += micro::channels * (along_width ? format_.channel : 1);
    } else if constexpr (op::groups > 1) {
      if (block.first < block.group_end) return;
      block.first = block.group_end;
      block.group_end += layout_.group_outputs();
      block.input_offset += layout_.group_inputs() * format_.channel;
    }
  }

  template <bool Regular>
  LOOMTILE_NOINLINE void compute_blocks(const part_type& part, const channel_block first,
                                        index_t count) const {
    const direct_kernel self = *this;  // a local copy cannot alias the stores
    using walk =
        std::conditional_t<Regular && shape.in_row, neighbour_walk<cell, shape.sites, site_columns>,
                           site_walk<cell, shape.sites, site_columns>>;
    weight_fetcher<Config.fetches_ahead> fetcher(
        first.weights + (Config.fetches_ahead ? count * block_weights_ : 0), micro::cell_weights,
        part.rows.size() * part.columns.size() / shape.sites);
    for (walk tiles(part); !tiles.done();) {
      const sites_type sites = tiles.next();
      channel_block block = first;
      LOOMTILE_PLAIN_LOOP
      for (index_t left = count; left > 0; --left, self.advance(block)) {
        self.template compute_tile<Regular>(sites, block, fetcher);
      }
    }
  }

  /// Calls `visit(place in the tile, point, lanes)` for each vector that holds a channel of the
  /// block: unrolled for a regular tile, and as a loop that minds every stride for any other.
  template <bool Regular>
  LOOMTILE_INLINE void for_each_vector(const sites_type& sites, const channel_block& block,
                                       auto visit) const {
    const auto point_of = [&](int site, int slot) LOOMTILE_INLINE {
      return point{sites.item, block.first + slot * micro::slot_channels, sites.rows[site],
                   sites.columns[site]};
    };
    const auto lanes_of = [&](const point& at) LOOMTILE_INLINE {
      return static_cast<int>(
          min_of(V::lanes, along_width ? layout_.columns.outputs : block.group_end - at.c));
    };
    if constexpr (Regular) {
      unroll<shape.size()>([&](int i) LOOMTILE_INLINE {
        const point at = point_of(i / shape.slots, i % shape.slots);
        if (V::has_masks && (along_width ? !shape.in_row : i % shape.slots == shape.slots - 1)) {
          visit(i, at, first_lanes{lanes_of(at)});
        } else {
          visit(i, at, all_lanes{});
        }
      });
    } else {
      LOOMTILE_PLAIN_LOOP
      for (int slot = 0; slot < shape.slots && point_of(0, slot).c < block.group_end; ++slot) {
        const spaced_lanes lanes{lanes_of(point_of(0, slot))};
        LOOMTILE_PLAIN_LOOP
        for (int site = 0; site < shape.sites; ++site)
          visit(site * shape.slots + slot, point_of(site, slot), lanes);
      }
    }
  }

  /// A pool in the epilogue takes one pass over the tile for each member of its window.
  template <bool Regular>
  LOOMTILE_INLINE void compute_tile(const sites_type& sites, const channel_block& block,
                                    auto& fetcher) const {
    // Where each vector is a cache line, the tile's stores would miss all together.
    if constexpr (Regular && V::lanes * sizeof(float) >= buffer_alignment) {
      for_each_vector<true>(sites, block, [&](int /*i*/, point at, auto /*lanes*/) LOOMTILE_INLINE {
        writer_.prefetch(at);
      });
    }
    V values[shape.size()]{};
    [[maybe_unused]] std::conditional_t<pools_in_parts, tile_totals<V, shape.size()>, absent>
        totals;
    LOOMTILE_PLAIN_LOOP
    for (index_t row = 0; row < writer::pool.rows.size; ++row) {
      LOOMTILE_PLAIN_LOOP
      for (index_t column = 0; column < writer::pool.columns.size; ++column) {
        V sums[shape.size()];
        micro::fill(sums, padding);
        if constexpr (starts_from_addend) {
          for_each_vector<Regular>(sites, block, [&](int i, point at, auto lanes) LOOMTILE_INLINE {
            sums[i] = writer_.addend(at, row, column, lanes);
          });
        }
        if constexpr (Config.in_parts) {
          sum_in_parts(sums, taps_per_member_, shape.run,
                       [&](auto& part, interval taps) LOOMTILE_INLINE {
                         accumulate<Regular>(part, sites, block, row, column, taps, fetcher);
                       });
        } else {
          accumulate<Regular>(sums, sites, block, row, column, {0, taps_per_member_}, fetcher);
        }
        for_each_vector<Regular>(sites, block, [&](int i, point at, auto lanes) LOOMTILE_INLINE {
          sums[i] = before_pool(sums[i], at, row, column, lanes);
          if (!Regular) values[i] = row + column == 0 ? sums[i] : writer::fold(values[i], sums[i]);
        });
        if (Regular && row + column == 0) {
          unroll<shape.size()>([&](int i) LOOMTILE_INLINE { values[i] = sums[i]; });
        } else if (Regular) {
          unroll<shape.size()>(
              [&](int i) LOOMTILE_INLINE { values[i] = writer::fold(values[i], sums[i]); });
        }
        if constexpr (pools_in_parts) {
          if ((row * writer::pool.columns.size + column + 1) % terms_in_a_part != 0) continue;
          totals.add(values);
          micro::fill(values, 0.0F);
        }
      }
    }
    if constexpr (pools_in_parts) {
      totals.add(values);
      totals.round_to(values);
    }
    // All before any store, so that what the vectors share is worked out once.
    if constexpr (Regular) {
      for_each_vector<true>(sites, block, [&](int i, point at, auto lanes) LOOMTILE_INLINE {
        values[i] = writer_.after_pool(values[i], at, lanes);
      });
    }
    for_each_vector<Regular>(sites, block, [&](int i, point at, auto lanes) LOOMTILE_INLINE {
      writer_.store(Regular ? values[i] : writer_.after_pool(values[i], at, lanes), at, lanes);
    });
  }

  /// Takes in the `wanted` taps of one member. Unless sums go in parts, that is all of them.
  template <bool Regular>
  LOOMTILE_INLINE void accumulate(V (&result)[shape.size()], const sites_type& sites,
                                  const channel_block& block, index_t row, index_t column,
                                  interval wanted, [[maybe_unused]] auto& fetcher) const {
    constexpr sweep down{{op::window.rows}, writer::pool.rows};
    const index_t offset = (Config.per_channel || op::groups > 1 ? block.input_offset : 0) +
                           down.member(row) * format_.row;
    const cell* cells[shape.sites];
    unroll<shape.sites>([&](int site)
                            LOOMTILE_INLINE { cells[site] = settled(sites.cells[site] + offset); });
    const index_t* first_tap = taps_ + column * taps_per_member_;
    constexpr int window_width = op::window.columns.size;
    constexpr bool by_rows = Regular && shape.run == 1 && window_width <= 3 && !Config.in_parts;
    [[maybe_unused]] const tap_list<by_rows ? window_width : 1> taps{first_tap + wanted.begin,
                                                                     first_tap + wanted.end};
    const index_t slot_step = along_width ? format_.channel : V::lanes;

    V sums[shape.size()];  // apart from `result`, which a loop may index and so keep in memory
    unroll<shape.size()>([&](int i) LOOMTILE_INLINE { sums[i] = result[i]; });
    [[maybe_unused]] const float* weights = block.weights;
    if constexpr (!is_pool) weights += wanted.begin * shape.run * micro::cell_weights;
    if constexpr (has_byte_cells && !is_pool) {
      unroll<shape.size()>(
          [&](int i) LOOMTILE_INLINE { sums[i] = V::load(weights + i % shape.slots * V::lanes); });
      weights += micro::channels;
    }
    if constexpr (has_functor<op>) {
      micro::template gather_each_channel<op>(sums, cells, first_tap, slot_step);
    } else if constexpr (is_pool) {
      micro::template fold_each_channel<op>(sums, cells, taps, slot_step);
    } else if constexpr (Config.atom != atom_kind::floats) {
      bytes::template multiply<V, shape>(sums, cells, taps, weights, byte_input_.has_weight_zeros);
    } else if constexpr (Regular && slides) {
      const interval inside =
          Config.in_parts ? wanted
                          : window_rows_for(sites.rows[0] * down.pitch() + down.member(row));
      micro::template slide_each_channel<op::window.columns.stride * writer::pool.columns.stride>(
          sums, cells[0], tap_list<1>{first_tap + inside.begin, first_tap + inside.end},
          format_.column,
          weights + (inside.begin - wanted.begin) * shape.run * micro::cell_weights);
    } else if constexpr (Config.per_channel) {
      micro::weigh_each_channel(sums, cells, taps, along_width ? 1 : format_.column, slot_step,
                                weights);
    } else {
      micro::mix_channels(sums, cells, taps, weights, [&]() LOOMTILE_INLINE { fetcher.next(); });
    }
    unroll<shape.size()>([&](int i) LOOMTILE_INLINE { result[i] = sums[i]; });
  }

  /// Leaves out a tall window's rows of padding, but for one if it has no others.
  LOOMTILE_INLINE interval window_rows_for(index_t first_row) const {
    constexpr slide rows = op::window.rows;
    if constexpr (reads_bytes || rows.size <= 3) return {0, rows.size};
    const inside_part part = part_inside(layout_.rows.window, first_row, rows.dilation, rows.size);
    return part.begin < part.end ? interval{part.begin, part.end} : interval{0, 1};
  }

  LOOMTILE_INLINE V before_pool(V sum, point at, index_t row, index_t column, auto lanes) const {
    if constexpr (header_bytes > 0 && Config.atom == atom_kind::floats) sum = sum.to_integers();
    if constexpr (starts_from_addend) return writer_.after_sum(sum, at, row, column, lanes);
    if constexpr (is_pool) {
      if constexpr (op::uses_count) {
        using counts = pool_counts<op, V, site_columns>;
        sum = op::finish(sum, counts::at(layout_.rows.window, layout_.columns.window, at.h, at.w));
      }
    }
    return writer_.before_pool(sum, at, row, column, lanes);
  }

  direct_layout layout_;
  writer writer_;
  image input_;
  bool in_place_;
  bool adjacent_;  ///< whether regular tiles are possible
  band_format format_;
  index_t* taps_;
  index_t taps_per_member_;
  index_t block_weights_;
  cell* band_;

  struct byte_input {
    index_t channels = 0;
    int zero = 0;
    bool has_weight_zeros = false;
  };
  [[no_unique_address]] std::conditional_t<reads_bytes, byte_input, absent> byte_input_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
