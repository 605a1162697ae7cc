// The direct core's driver, for convolutions, matrix products and pools. It cuts the output into
// strips of columns, bands of rows and runs of channel blocks, and calls a micro-kernel on each. It
// is no template: all that differs between steps is in a `direct_config`.
#pragma once

#include <cstddef>
#include <cstring>

#include "loomtile/cpu/direct/packing.hpp"
#include "loomtile/cpu/direct/taps.hpp"
#include "loomtile/cpu/tile/micro_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct direct_config {
  direct_shape shape;
  image_axes axes;
  pattern form;
  bool reads_bytes;
  bool is_stored_as_given;  ///< a band holds the input's own elements, so it need not be copied
  bool slides;
  bool prefetches;
  bool in_parts;
  float padding;      ///< but for products of bytes, which pad with the input's zero point
  index_t band_rows;  ///< zero to fit the cache
  index_t l1_bytes;
  index_t l2_bytes;
  weight_packer pack;
  band_reader read;
  micro_kernel_function multiply;
  epilogue_description epilogue;

  constexpr bool has_byte_header() const { return reads_bytes && form != pattern::pooling; }
};

class direct_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t packed_bytes(const direct_config& config,
                                                      const step_call& call) {
    const direct_layout layout = layout_of(config, call);
    return (config.has_byte_header() ? byte_header::bytes_before_weights(layout) : 0) +
           layout.weight_bytes();
  }

  LOOMTILE_SHARED_COMPACT static void pack(const direct_config& config, const step_call& call,
                                           std::byte* packed) {
    config.pack(layout_of(config, call), call, packed);
  }

  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const direct_config& config,
                                                       const step_call& call) {
    const direct_layout layout = layout_of(config, call);
    const index_t band =
        layout.band_capacity(config.band_rows, config.l2_bytes) + layout.band_slack();
    return scratch_layout(config, layout).band + band * config.shape.term_size;
  }

  LOOMTILE_SHARED static void run(const direct_config& config, const step_call& call) {
    direct_driver driver(config, call);
    if (!driver.blocks_.empty()) driver.compute(call.wanted.rows, call.wanted.columns);
  }

 private:
  /// Offsets in the scratch memory, which begins with what the epilogue needs.
  struct scratch_layout {
    scratch_layout(const direct_config& config, const direct_layout& layout)
        : starts(config.epilogue.scratch_bytes(layout.tile)),
          taps(starts + (config.has_byte_header() ? 0 : layout.starts_bytes())),
          band(taps + tap_bytes(layout, config.in_parts)) {}

    index_t starts, taps, band;
  };

  LOOMTILE_PLAIN_FUNCTION static direct_layout layout_of(const direct_config& config,
                                                         const step_call& call) {
    image_extents in = config.axes.pick(call.operand(0).shape);
    // The input's features may be `dyn`, and so unknown when the weights are packed.
    if (config.form == pattern::matrix_product) in.c = call.operand(1).shape[1];
    return {config.shape, in, config.axes.pick(call.output().shape)};
  }

  direct_driver(const direct_config& config, const step_call& call)
      : config_(config),
        call_(call),
        layout_(layout_of(config, call)),
        scratch_(config, layout_),
        input_(image_of(call.operand(0), config.axes)),
        blocks_(call.wanted.channels.of(layout_.block_count())),
        padding_(config.padding) {
    micro_.to.open(config.epilogue, call, config.axes, layout_.tile, call.scratch);
    micro_.arguments.block_weight_bytes = config.form == pattern::pooling ? 0 : layout_.block_bytes;
    micro_.arguments.group_outputs = layout_.group_outputs;
    // Depthwise and pooling tiles finish too soon for a prefetch to help.
    if (layout_.per_channel && !layout_.along_width()) micro_.to.prefetches = false;
    micro_.arguments.rows = &layout_.rows;
    micro_.arguments.columns = &layout_.columns;
    first_block_ = {0, layout_.group_outputs, 0, call.packed, nullptr};
    config.has_byte_header() ? start_from_packed() : start_from_bias();
  }

  /// Sums of bytes start from the term for zero points that was packed with their weights.
  void start_from_packed() {
    const auto& header = *reinterpret_cast<const byte_header*>(call_.packed);
    padding_ = static_cast<float>(header.input_zero);
    first_block_.starts = call_.packed + sizeof header;
    first_block_.weights += byte_header::bytes_before_weights(layout_);
    micro_.arguments.starts_stride = layout_.tile.channels() * index_t{sizeof(i32)};
    micro_.arguments.weight_zeros = header.has_weight_zeros ? layout_.starts_bytes() : 0;
  }

  /// Other sums start from the bias, or else from the padding, which changes no sum or pool.
  void start_from_bias() {
    auto* const starts = reinterpret_cast<float*>(call_.scratch + scratch_.starts);
    const index_t channels = layout_.tile.channels();
    first_block_.starts = reinterpret_cast<const std::byte*>(starts);
    if (config_.epilogue.bias < 0) {
      LOOMTILE_PLAIN_LOOP
      for (index_t i = 0; i < channels; ++i) starts[i] = padding_;
      return;
    }
    micro_.arguments.starts_stride = channels * index_t{sizeof(float)};
    first_block_.starts =
        padded_bias(micro_.to.operands[config_.epilogue.bias], layout_.groups,
                    layout_.group_outputs, layout_.group_blocks * channels, starts);
  }

  bool can_read_in_place(interval columns) const {
    return config_.is_stored_as_given &&
           layout_.can_read_in_place(input_, columns.size(), call_.reads_band);
  }

  void compute(interval rows, interval columns) {
    const bool may_split = !layout_.along_width() && config_.band_rows == 0 &&
                           !call_.comes_padded && layout_.copies_only_border(config_.l1_bytes) &&
                           can_read_in_place(columns);
    if (!may_split) return compute_rectangle(rows, columns);
    const auto within = [](interval part, interval whole) {
      return interval{max_of(part.begin, whole.begin), min_of(part.end, whole.end)};
    };
    const interval middle = within(layout_.columns.interior(), columns);
    const interval inner = within(layout_.rows.interior(), rows);
    if (inner.empty() || middle.empty()) return compute_rectangle(rows, columns);
    compute_rectangle({rows.begin, inner.begin}, columns);
    compute_rectangle(inner, middle);
    compute_rectangle(inner, {columns.begin, middle.begin});
    compute_rectangle(inner, {middle.end, columns.end});
    compute_rectangle({inner.end, rows.end}, columns);
  }

  LOOMTILE_PLAIN_FUNCTION void compute_rectangle(interval rows, interval columns) {
    if (rows.empty() || columns.empty()) return;
    const index_t width =
        layout_.strip_columns(rows.size(), columns.size(), config_.band_rows, config_.l2_bytes);
    // A last strip that is narrower than a vector overlaps the one before it.
    const index_t last = max_of(columns.end - layout_.tile.columns_per_position(), columns.begin);
    for (index_t first = columns.begin; first < columns.end; first += width)
      compute_strip(rows, {min_of(first, last), min_of(first + width, columns.end)});
  }

  LOOMTILE_PLAIN_FUNCTION void compute_strip(interval rows, interval columns) {
    const bool in_place = can_read_in_place(columns) &&
                          (call_.comes_padded || !(layout_.rows.meets_padding(rows) ||
                                                   layout_.columns.meets_padding(columns)));
    const band_format format = in_place ? band_format{input_.h, input_.c, input_.w}
                                        : layout_.copied_format(columns.size());
    describe_input(format);

    const index_t term_size = config_.shape.term_size;
    const index_t output_size = config_.epilogue.output_size;
    const index_t pitch = layout_.along_width() ? 1 : layout_.columns.pitch() * format.column;
    micro_.walk.configure(layout_.tile, config_.slides,
                          {layout_.rows.pitch() * format.row * term_size, pitch * term_size},
                          {micro_.to.output.h * output_size, micro_.to.output.w * output_size});

    const index_t row_terms =
        in_place ? layout_.pixel_terms * layout_.columns.span(columns.size()) : format.row;
    const index_t height = layout_.band_rows(rows.size(), columns.size(), row_terms,
                                             config_.band_rows, config_.l2_bytes);
    for (index_t item = call_.wanted.items.begin; item < call_.wanted.items.end; ++item) {
      for (index_t row = rows.begin; row < rows.end; row += height) {
        const interval band{row, min_of(row + height, rows.end)};
        micro_.arguments.input =
            in_place ? input_.bytes_at(term_size, item, layout_.rows.inputs_for(band).begin,
                                       layout_.columns.inputs_for(columns).begin)
                     : read(item, band, columns, format);
        micro_.to.item = item;
        micro_.to.first_output = micro_.to.output.bytes_at(output_size, item, row, columns.begin);
        compute_band(band, columns);
      }
    }
  }

  /// Gives the micro-kernel the taps and strides for a band of this format.
  void describe_input(const band_format& format) {
    const index_t size = config_.shape.term_size;
    auto* const taps = reinterpret_cast<index_t*>(call_.scratch + scratch_.taps);
    micro_.arguments.run = run_of(layout_, format, config_.in_parts);
    micro_.arguments.tap_count = list_taps(layout_, format, micro_.arguments.run, size, taps);
    micro_.arguments.taps = taps;
    micro_.arguments.member_stride = layout_.rows.member(1) * format.row * size;
    micro_.arguments.channel_stride = format.channel * size;
    micro_.arguments.column_stride = format.column * size;
    micro_.arguments.block_stride =
        layout_.per_channel ? layout_.tile.channels() * micro_.arguments.channel_stride : 0;
    micro_.arguments.group_stride = layout_.group_terms * micro_.arguments.channel_stride;
  }

  const std::byte* read(index_t item, interval rows, interval columns,
                        const band_format& format) const {
    std::byte* const band = call_.scratch + scratch_.band;
    const index_t channels =
        config_.reads_bytes ? config_.axes.pick(call_.operand(0).shape).c : layout_.pixel_terms;
    config_.read({input_, layout_.rows, ending_with(layout_.columns, columns), channels, padding_,
                  item, rows.begin * layout_.rows.pitch(), layout_.rows.span(rows.size()),
                  columns.begin * layout_.columns.pitch(), layout_.groups},
                 format, band);
    return band;
  }

  /// Each call takes as many blocks as keep their weights in the first-level cache.
  void compute_band(interval rows, interval columns) {
    const index_t budget = config_.l1_bytes / 2;
    channel_block block = first_block_;
    const auto skip = [&](index_t count) {
      LOOMTILE_PLAIN_LOOP
      for (; count > 0; --count) micro_.arguments.advance(block, layout_.tile.channels());
    };
    skip(blocks_.begin);
    for (index_t left = blocks_.size(); left > 0;) {
      const index_t count =
          left * layout_.block_bytes <= budget ? left : max_of(budget / layout_.block_bytes, 1);
      micro_.arguments.first_block = block;
      skip(count);
      micro_.arguments.end_channel = block.first;
      if (config_.prefetches) prefetch_after(count, rows.size() * columns.size());
      micro_.walk.start(rows, columns);
      config_.multiply(micro_);
      left -= count;
    }
  }

  /// Spreads the fetching of the next blocks' weights over all the tiles that use these.
  void prefetch_after(index_t blocks, index_t pixels) {
    const index_t term_bytes = index_t{layout_.tile.channels()} * config_.shape.weight_size;
    const index_t tiles = max_of(pixels / layout_.tile.mr, 1);
    micro_.arguments.next_weights =
        micro_.arguments.first_block.weights + blocks * layout_.block_bytes;
    micro_.arguments.prefetch_stride = min_of(ceil_div(term_bytes, tiles), buffer_alignment);
  }

  const direct_config& config_;
  const step_call& call_;
  direct_layout layout_;
  scratch_layout scratch_;
  image input_;
  interval blocks_;  ///< that this call computes
  float padding_;
  channel_block first_block_;
  micro_call micro_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
