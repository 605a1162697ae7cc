// The direct core's driver for vectors along the width, where rows may be much shorter than a
// vector. It then cuts the output into equal *pieces*, which are items or else runs of rows, and
// gives each lane one piece. To the micro-kernel that is an image whose elements are vectors, so
// it computes the same sums in the same order.
#pragma once

#include <cstddef>

#include "loomtile/cpu/direct/planes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class piece_driver : public plane_driver {
 public:
  LOOMTILE_SHARED static void run(const direct_config& config, const step_call& call) {
    piece_driver driver(config, call);
    if (!driver.blocks_.empty()) driver.compute_narrow();
  }

 private:
  using plane_driver::plane_driver;

  /// From one piece to the next, in items or in output rows.
  struct spacing {
    index_t items, rows;
  };

  LOOMTILE_COMPACT void compute_narrow() {
    const auto& [items, rows, columns] = wanted_;
    const index_t lanes = layout_.tile.lanes;
    if (!is_narrow_row(columns.size(), lanes) || config_.band_rows > 0) return compute_planes();
    // Pieces must all meet the padding alike, so runs of rows keep clear of it.
    const interval inner = common_part(layout_.rows.interior(), rows);
    const bool has_rows = inner.size() >= lanes && can_spread(dim::h);
    if (items.size() > (has_rows ? lanes * 2 / 3 : 2 * columns.size()) && can_spread(dim::n)) {
      const index_t rest = items.size() % lanes;
      compute_pieces({{items.begin, items.end - rest}, rows, columns}, {1, 0});
      return compute_pieces({{items.end - rest, items.end}, rows, columns}, {1, 0});
    }
    if (!has_rows) return compute_planes();
    const index_t each = inner.size() / lanes;
    const index_t end = inner.begin + each * lanes;
    compute({items, {rows.begin, inner.begin}, columns});
    compute_pieces({items, {inner.begin, end}, columns}, {0, each});
    compute_pieces({items, {end, inner.end}, columns}, {0, 1});
    compute({items, {inner.end, rows.end}, columns});
  }

  /// An epilogue loads one number for all lanes from an operand that does not vary along the width.
  bool can_spread(dim axis) const {
    for (int at = 1; at <= config_.epilogue.operand_count; ++at) {
      const image_axes& axes = config_.epilogue.tensors[at].axes;
      if (axes[dim::w] < 0 && axes[axis] >= 0) return false;
    }
    return true;
  }

  /// The box holds whole vectors of pieces, or less than one. A vector of them counts as an item.
  LOOMTILE_COMPACT void compute_pieces(const pixel_box& box, spacing apart) {
    if (box.empty()) return;
    const index_t lanes = layout_.tile.lanes;
    // A band has its padding put in place by a second copy, so each row is held twice.
    const index_t row_terms =
        2 * layout_.band_terms() * layout_.columns.span(box.columns.size()) * lanes;
    const index_t spare_terms = layout_.band_terms() * lanes;
    if (layout_.rows.reach() * row_terms + spare_terms > scratch_.band_terms) return compute(box);

    pixel_box first = box;
    if (apart.rows > 0) {
      used_lanes_ = box.rows.size() / apart.rows;
      first.rows.end = box.rows.begin + apart.rows;
    } else {
      used_lanes_ = min_of(box.items.size(), lanes);
      first.items = {0, box.items.size() / used_lanes_};
    }
    const image input = input_;
    const destination to = micro_.to;
    index_t lane_strides[1 + max_epilogue_operands];
    const auto spread = [&](image& tensor, index_t size, index_t pitch) {
      const index_t stride = apart.items * tensor.n + apart.rows * pitch * tensor.h;
      if (apart.rows > 0) return stride;
      tensor.data = tensor.bytes_at(size, box.items.begin, 0, 0);
      tensor.n *= lanes;
      return stride;
    };
    input_lane_ = spread(input_, sizeof(float), layout_.rows.pitch());
    for (int at = 0; at <= config_.epilogue.operand_count; ++at)
      lane_strides[at] = spread(micro_.to.tensors[at], config_.epilogue.tensors[at].size, 1);
    use_lanes(lane_strides);
    compute_spread(first, band_size(first, row_terms, spare_terms));
    use_lanes(nullptr);
    input_ = input;
    micro_.to = to;
  }

  void use_lanes(const index_t* strides) {
    micro_.arguments.has_pieces = strides != nullptr;
    position_width_ = strides != nullptr ? 1 : layout_.tile.lanes;
    staging_.spread_lanes(strides, used_lanes_);
  }

  /// A band goes by item, channel, row, column and lane.
  void compute_spread(const pixel_box& box, const pixel_extents& size) {
    const index_t lanes = layout_.tile.lanes;
    const bool is_padded =
        layout_.rows.meets_padding(box.rows) || layout_.columns.meets_padding(box.columns);
    const index_t width = layout_.columns.span(size.columns);
    const index_t pixels = layout_.rows.span(size.rows) * width;
    // An odd number of vectors spreads the channels over the cache's sets.
    const band_format format{width * lanes, (is_padded ? pixels | 1 : pixels) * lanes, lanes};
    const index_t item_terms = layout_.band_terms() * format.channel;
    describe_input(format, item_terms);

    auto* const band = reinterpret_cast<float*>(call_.scratch + scratch_.band);
    const inside_part columns =
        part_inside(layout_.columns.window, box.columns.begin * layout_.columns.pitch(), 1, width);
    interval filled{-1, -1};
    pixel_box part;
    for (box_parts parts(box, size); parts.next(part);) {
      const inside_part rows =
          part_inside(layout_.rows.window, part.rows.begin * layout_.rows.pitch(), 1,
                      layout_.rows.span(part.rows.size()));
      // The padding, and any lanes that are not used, stay in place from one band to the next.
      if ((is_padded || used_lanes_ < lanes) &&
          (rows.begin != filled.begin || rows.end != filled.end)) {
        fill(band, size.items * item_terms);
        filled = {rows.begin, rows.end};
      }
      if (rows.begin < rows.end && columns.begin < columns.end) {
        const image inside{band + rows.begin * format.row + columns.begin * lanes, item_terms,
                           format.channel, format.row, lanes};
        read_inside(inside, part.items, rows, columns,
                    is_padded ? band + size.items * item_terms : nullptr);
      }
      if (config_.write_border != nullptr)
        config_.write_border(config_, layout_, input_,
                             {part, band, format, item_terms, used_lanes_, input_lane_});
      compute_band(reinterpret_cast<const std::byte*>(band), part);
    }
  }

  void fill(float* to, index_t count) {
    config_.copy_input({to, 0, 1}, {&padding_, 0, 0}, 1, count);
  }

  /// Transposes the pieces into a band. Padding would break the matrices up, so a padded band is
  /// transposed into `dense` first.
  void read_inside(const image& band, interval items, const inside_part& rows,
                   const inside_part& columns, float* dense) const {
    const image_extents size{items.size(), layout_.pixel_terms, rows.end - rows.begin,
                             columns.end - columns.begin};
    const auto copy = [&](const image& to, const image& from, index_t lanes, index_t lane_stride) {
      axes_copy axes;
      axes.add(lanes, 1, lane_stride);
      axes.add(size.w, to.w, from.w);
      axes.add(size.h, to.h, from.h);
      axes.add(size.c, to.c, from.c);
      axes.add(size.n, to.n, from.n);
      axes.run(config_.copy_input, sizeof(float), static_cast<std::byte*>(to.data),
               static_cast<std::byte*>(from.data), false);
    };
    image source = input_;
    source.data = input_.at(items.begin, 0, rows.source, columns.source);
    if (dense == nullptr) return copy(band, source, used_lanes_, input_lane_);
    const index_t row = size.w * band.w;
    const image between{dense, size.c * size.h * row, size.h * row, row, band.w};
    copy(between, source, used_lanes_, input_lane_);
    copy(band, between, used_lanes_, 1);
  }

  index_t used_lanes_ = 0;
  index_t input_lane_ = 0;  ///< the input's stride from one piece to the next
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
