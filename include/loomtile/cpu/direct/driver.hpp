// The direct core's driver, for convolutions, matrix products and pools. It cuts the output into
// strips of columns and bands of rows or items, and reads the input of each. It is no template: all
// that differs between steps is in a `direct_config`.
#pragma once

#include <cstddef>

#include "loomtile/cpu/direct/blocks.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class direct_driver : protected block_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t packed_bytes(const direct_config& config,
                                                      const step_call& call) {
    const direct_layout layout = config.layout_of(call);
    return (config.has_byte_header() ? byte_header::bytes_before_weights(layout) : 0) +
           layout.weight_bytes();
  }

  LOOMTILE_SHARED_COMPACT static void pack(const direct_config& config, const step_call& call,
                                           std::byte* packed) {
    config.pack(config.layout_of(call), call, packed);
  }

  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const direct_config& config,
                                                       const step_call& call) {
    const direct_scratch scratch(config, config.layout_of(call));
    return scratch.buffers + staging::bytes(config.epilogue, scratch.staged);
  }

  LOOMTILE_SHARED static void run(const direct_config& config, const step_call& call) {
    direct_driver driver(config, call);
    if (!driver.blocks_.empty()) driver.compute(driver.wanted_);
  }

 protected:
  LOOMTILE_PLAIN_FUNCTION direct_driver(const direct_config& config, const step_call& call)
      : block_driver(config, call),
        input_(image_of(call.operand(0), config.axes)),
        wanted_{call.wanted.items, call.wanted.rows, call.wanted.columns} {
    if (config.is_pointwise && config.band_rows == 0) join_rows();
  }

  /// Goes through a box in strips of columns.
  LOOMTILE_PLAIN_FUNCTION void compute(const pixel_box& box) {
    if (box.empty()) return;
    pixel_extents size = box.size();
    size.columns =
        layout_.strip_columns(min_of(size.rows, config_.band_rows > 0 ? config_.band_rows : 2),
                              size.columns, scratch_.band_terms);
    pixel_box strip;
    for (box_parts strips(box, size, position_width_); strips.next(strip);) compute_bands(strip);
  }

  /// `terms` is a copy of the input, whose strides it changes to count terms.
  bool can_read_in_place(interval columns, image& terms) const {
    return config_.is_stored_as_given &&
           (config_.count_in_terms == nullptr || config_.count_in_terms(terms, call_)) &&
           layout_.can_read_in_place(terms, columns.size(), call_.reads_band);
  }

  /// The extents of the bands of a strip. An input row takes `row_terms`, and an item `spare_terms`
  /// beside its rows.
  LOOMTILE_PLAIN_FUNCTION pixel_extents band_size(const pixel_box& strip, index_t row_terms,
                                                  index_t spare_terms) const {
    const pixel_extents size = strip.size();
    if (config_.band_rows > 0) return {1, min_of(config_.band_rows, size.rows), size.columns};
    const index_t item_terms = layout_.rows.span(size.rows) * row_terms + spare_terms;
    const bool fits = item_terms <= scratch_.band_terms;
    if (fits && (size.items == 1 || !config_.joins_items)) return {1, size.rows, size.columns};
    const index_t in_row = ceil_div(size.columns, position_width_);
    const int mr = layout_.tile.mr;
    if (fits) {
      return {lines_at_once(size.items, scratch_.band_terms / item_terms, size.rows * in_row, mr),
              size.rows, size.columns};
    }
    const index_t most = layout_.rows.outputs_in((scratch_.band_terms - spare_terms) / row_terms);
    return {1, lines_at_once(size.rows, most, in_row, mr), size.columns};
  }

  static interval common_part(interval a, interval b) {
    return {max_of(a.begin, b.begin), min_of(a.end, b.end)};
  }

  image input_;
  pixel_box wanted_;

 private:
  /// Takes whole rows as one, if in every tensor each follows the one before it. Tiles are then
  /// straight, and vectors full.
  void join_rows() {
    const index_t width = layout_.columns.outputs;
    if (wanted_.columns.size() != width || input_.h != width * input_.w) return;
    LOOMTILE_PLAIN_LOOP
    for (int at = 0; at <= config_.epilogue.operand_count; ++at) {
      if (micro_.to.tensors[at].h != width * micro_.to.tensors[at].w) return;
    }
    sweep& columns = layout_.columns;
    columns.window.extent = columns.window.count = columns.outputs = width * layout_.rows.outputs;
    wanted_.columns = {wanted_.rows.begin * width, wanted_.rows.end * width};
    wanted_.rows = {0, 1};
  }

  LOOMTILE_PLAIN_FUNCTION void compute_bands(const pixel_box& strip) {
    const interval columns = strip.columns;
    image terms = input_;
    const bool in_place =
        can_read_in_place(columns, terms) &&
        (call_.comes_padded || config_.skips_padding ||
         !(layout_.rows.meets_padding(strip.rows) || layout_.columns.meets_padding(columns)));
    const band_format format =
        in_place ? band_format{terms.h, terms.c, terms.w} : layout_.copied_format(columns.size());
    // What a stride skips in place takes no room in the cache.
    const index_t row_terms =
        in_place ? ceil_div(layout_.pixel_terms * layout_.columns.span(columns.size()),
                            config_.sparseness)
                 : format.row;
    const pixel_extents size = band_size(strip, row_terms, 0);
    const index_t item_terms = layout_.rows.span(size.rows) * row_terms;
    describe_input(format, in_place ? terms.n : item_terms);

    pixel_box band;
    for (box_parts bands(strip, size); bands.next(band);) {
      compute_band(in_place ? terms.bytes_at(config_.shape.term_size, band.items.begin,
                                             layout_.rows.inputs_for(band.rows).begin,
                                             layout_.columns.inputs_for(columns).begin)
                            : read(band, format, item_terms),
                   band);
    }
  }

  const std::byte* read(const pixel_box& box, const band_format& format, index_t item_terms) const {
    std::byte* const band = call_.scratch + scratch_.band;
    const index_t channels =
        config_.shape.depth > 1 ? config_.axes.pick(call_.operand(0).shape).c : layout_.pixel_terms;
    const sweep columns = ending_with(layout_.columns, box.columns);
    band_request request{input_,
                         layout_.rows,
                         columns,
                         channels,
                         padding_,
                         config_.copy_input,
                         box.items.begin,
                         box.rows.begin * layout_.rows.pitch(),
                         layout_.rows.span(box.rows.size()),
                         box.columns.begin * columns.pitch(),
                         layout_.groups};
    LOOMTILE_PLAIN_LOOP
    for (std::byte* to = band; request.item < box.items.end; ++request.item) {
      config_.read(request, format, to);
      to += item_terms * config_.shape.term_size;
    }
    if (config_.write_border != nullptr)
      config_.write_border(config_, layout_, input_, {box, band, format, item_terms});
    return band;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
