// A step of the direct core as its driver sees it.
#pragma once

#include "loomtile/cpu/border.hpp"
#include "loomtile/cpu/direct/packing.hpp"
#include "loomtile/cpu/direct/taps.hpp"
#include "loomtile/cpu/tile/micro_kernel.hpp"
#include "loomtile/cpu/tile/staging.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A band that holds the inputs of `box`.
struct filled_band {
  const pixel_box& box;
  void* memory;
  const band_format& format;
  index_t item_terms;
  index_t lanes = 1;        ///< in each of its elements, where those are pieces
  index_t lane_stride = 0;  ///< in the input
};

class block_driver;

struct direct_config {
  direct_shape shape;
  image_axes axes;
  pattern form;
  bool reads_bytes;
  bool is_stored_as_given;  ///< a band holds the input's own elements, so it need not be copied
  bool is_pointwise;        ///< neither its window nor its pool's is larger than a pixel
  bool joins_items;         ///< a band may hold several
  bool slides;
  bool skips_padding;       ///< the micro-kernel never reads it
  bool prefetches_outputs;  ///< and the epilogue's operands
  bool in_parts;
  int sparseness;  ///< the input has so many pixels for each that a window reads, roughly
  float padding;   ///< but for products of bytes, which pad with the input's zero point
  border_kind border;
  float (*border_constant)(const step_call&);  ///< null unless the padding is a border
  index_t band_rows;                           ///< zero to fit the cache
  index_t l1_bytes;
  index_t l2_bytes;
  weight_packer pack;
  /// Null unless sums of bytes have a bias.
  void (*add_bias)(const direct_layout&, const byte_header&, const image& bias, std::byte* room);
  /// Null unless an input that `is_stored_as_given` has several channels in a term.
  bool (*count_in_terms)(image&, const step_call&);
  band_reader read;
  /// Null unless the border repeats the image.
  void (*write_border)(const direct_config&, const direct_layout&, const image& input,
                       const filled_band&);
  matrix_copy copy_input;
  /// The driver's parts for sums of bytes and for a border, or null. Other programs do without
  /// them.
  void (block_driver::*start_from_packed)();
  void (block_driver::*take_border)();
  /// Null unless the micro-kernel prefetches.
  void (block_driver::*aim_prefetches)(const std::byte* band, index_t blocks, const pixel_box&);
  micro_kernel_function multiply;
  epilogue_description epilogue;

  constexpr bool has_byte_header() const { return reads_bytes && form != pattern::pooling; }

  LOOMTILE_PLAIN_FUNCTION direct_layout layout_of(const step_call& call) const {
    image_extents in = axes.pick(call.operand(0).shape);
    // The input's features may be `dyn`, and so unknown when the weights are packed.
    if (form == pattern::matrix_product) in.c = call.operand(1).shape[1];
    return {shape, in, axes.pick(call.output().shape)};
  }
};

LOOMTILE_SHARED_COMPACT void write_band_border(const direct_config& config,
                                               const direct_layout& layout, const image& input,
                                               const filled_band& band) {
  const auto& [items, rows, columns] = band.box;
  const band_format& format = band.format;
  const index_t size = config.shape.term_size;
  image source = input;
  source.data = input.bytes_at(size, items.begin, 0, 0);
  write_border(config.border,
               {{layout.rows.window.extent, layout.columns.window.extent,
                 layout.rows.inputs_for(rows), layout.columns.inputs_for(columns)},
                {band.memory, band.item_terms, format.channel, format.row, format.column},
                source,
                items.size(),
                layout.pixel_terms,
                size,
                config.copy_input,
                format.phases,
                layout.columns.reach(),
                format.phase,
                band.lanes,
                band.lane_stride});
}

/// The parts of the scratch memory. It begins with the values that the sums start from.
struct direct_scratch {
  LOOMTILE_COMPACT direct_scratch(const direct_config& config, const direct_layout& layout) {
    const index_t items = config.joins_items ? layout.items : 1;
    band_terms = layout.band_capacity(items, config.band_rows, config.l2_bytes);
    // Joined into one, the rows of a planar band may round up further than they did apart.
    if (config.is_pointwise && layout.along_width()) band_terms += 16 * layout.band_terms();
    staged = {layout.staged_outputs(items, config.l2_bytes), layout.padded_outputs()};
    taps = layout.starts_bytes() * (config.add_bias != nullptr ? 2 : 1);
    band = taps + tap_bytes(layout, config.in_parts);
    buffers = band + round_up((band_terms + layout.band_slack()) * config.shape.term_size,
                              buffer_alignment);
  }

  index_t taps, band, buffers;  ///< offsets
  index_t band_terms;
  staging_size staged;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
