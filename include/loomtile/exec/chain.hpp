// Runs a stage of several steps, band by band. For each band of output rows, it works backwards
// through the steps' windows to the new rows that each step must compute, and then runs the steps
// in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "loomtile/exec/stage.hpp"
#include "loomtile/plan/sweep.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Holds the latest rows of a step's output, with the padding that the next step needs around them.
/// Padding rows above and below the image are stored like any other, so the first row held may be
/// negative.
class rolling_buffer {
 public:
  rolling_buffer() = default;

  /// `columns` is the sweep of the step that reads this buffer. Padding is filled in only for
  /// floats, since the readers of other types do their own.
  rolling_buffer(const extents& shape, dtype element, bool channels_last, const sweep& columns,
                 float padding)
      : padding_(padding),
        pads_(element == dtype::f32),
        per_float_(4 / size_of(element)),
        left_(columns.window.before) {
    const index_t channels = shape[1];
    width_ = max_of(left_ + shape[3], columns.span(columns.outputs));
    row_size_ = round_up(ceil_div(capped_product(channels, width_), per_float_),
                         buffer_alignment / index_t{sizeof(float)});
    tensor_.shape = shape;
    tensor_.strides = channels_last ? strides{0, 1, row_size_ * per_float_, channels}
                                    : strides{0, width_, row_size_ * per_float_, 1};
  }

  index_t row_bytes() const { return row_size_ * index_t{sizeof(float)}; }
  bool has_padding() const { return pads_; }
  const tensor_ref& tensor() const { return tensor_; }

  void place(std::byte* memory) {
    rows_ = reinterpret_cast<float*>(memory);
    rows_with_margins_ = 0;
  }

  void forget() { held_ = {}; }

  /// Moves the buffer on to the rows `needed`, and keeps those of them that it holds already.
  /// Returns the rows of the image that must still be computed, widened to multiples of `granule`.
  interval advance_to(interval needed, index_t granule) {
    const index_t height = tensor_.shape[2];
    interval fresh = needed;
    if (fresh.begin > 0 && fresh.begin < height) fresh.begin -= fresh.begin % granule;
    if (fresh.end > 0 && fresh.end < height)
      fresh.end = min_of(round_up(fresh.end, granule), height);

    index_t first = fresh.begin;
    if (!held_.empty() && held_.end > needed.begin) {
      first = needed.begin;
      fresh = {held_.end, max_of(fresh.end, held_.end)};
      std::memmove(rows_, row(first), static_cast<std::size_t>((held_.end - first) * row_bytes()));
    }
    held_ = {first, fresh.end};
    point_at_row_zero();

    for (; pads_ && rows_with_margins_ < held_.size(); ++rows_with_margins_)
      fill_margins(rows_ + rows_with_margins_ * row_size_);
    for (index_t at = fresh.begin; at < fresh.end; ++at) {
      if (pads_ && (at < 0 || at >= height)) fill(row(at), row_size_);
    }
    return {max_of(fresh.begin, 0), min_of(fresh.end, height)};
  }

 private:
  float* row(index_t at) const { return rows_ + (at - held_.begin) * row_size_; }

  /// Kernels index the buffer by the image's rows, so its tensor points at where row 0 would be,
  /// even if that is outside the buffer.
  void point_at_row_zero() {
    const index_t offset = left_ * tensor_.strides[3] - held_.begin * row_size_ * per_float_;
    tensor_.data = reinterpret_cast<void*>(  // NOLINT(performance-no-int-to-ptr)
        reinterpret_cast<std::uintptr_t>(rows_) +
        static_cast<std::uintptr_t>(offset * (4 / per_float_)));
  }

  void fill(float* to, index_t count) const {
    if (padding_ == 0) {
      std::memset(to, 0, static_cast<std::size_t>(count) * sizeof(float));
    } else {
      for (index_t i = 0; i < count; ++i) to[i] = padding_;
    }
  }

  void fill_margins(float* line) const {
    const index_t pixel = tensor_.strides[3];
    const index_t right = left_ + tensor_.shape[3];
    for (index_t plane = tensor_.shape[1] / pixel; plane > 0; --plane, line += width_) {
      fill(line, left_ * pixel);
      fill(line + right * pixel, (width_ - right) * pixel);
    }
  }

  tensor_ref tensor_;
  float padding_ = 0;
  bool pads_ = true;
  index_t per_float_ = 1;  ///< the elements that fit in one float
  index_t left_ = 0;
  index_t width_ = 0;  ///< with both margins
  index_t row_size_ = 0;
  float* rows_ = nullptr;
  index_t rows_with_margins_ = 0;
  interval held_;
};

class chain {
 public:
  LOOMTILE_SHARED_COMPACT static index_t buffer_bytes(const stage& work) {
    // The workspace needs a size that never shrinks as the image grows. The exact bytes of the
    // chosen band could, so this is an upper bound.
    const chain links(work);
    const index_t scheduled = links.last_step().band_rows;
    const index_t wanted = scheduled > 0
                               ? links.bytes_for(min_of(scheduled, links.height()))
                               : max_of(work.code.band_bytes, links.bytes_for(links.granule()));
    return min_of(wanted, links.bytes_for(round_up(links.height(), links.granule())));
  }

  LOOMTILE_SHARED static void run(const stage& work, const output_range& wanted,
                                  std::byte* scratch) {
    chain links(work);
    const index_t band = links.band_rows();
    // The kernels' own scratch comes last, so that a vector load past the end of a row buffer stays
    // inside the workspace.
    scratch = links.place_buffers(band, scratch);
    for (index_t item = wanted.items.begin; item < wanted.items.end; ++item) {
      for (link& each : links.links_) each.output.forget();
      for (index_t row = wanted.rows.begin; row < wanted.rows.end; row += band) {
        links.compute_band(item, {row, min_of(row + band, wanted.rows.end)}, wanted.channels,
                           scratch);
      }
    }
  }

 private:
  struct link {
    int step = -1;
    sweep rows;
    rolling_buffer output;  ///< the last step has none, and writes to its tensor
  };

  explicit chain(const stage& work) : stage_(work), length_(last_step().depth) {
    const program& code = work.code;
    links_[length_ - 1].step = work.last;
    for (int i = length_ - 1; i > 0; --i) {
      const int number = links_[i].step;
      const staged_step& reader = code.steps[number];
      const int node = code.links[reader.producer].output;
      const extents& input = work.tensors[node].shape;
      const image_extents output = work.output_of(number);
      links_[i].rows = {reader.window.over_rows(input[2]), reader.pool.rows, output.h};
      links_[i - 1].step = reader.producer;
      links_[i - 1].output = {input,
                              code.graph[node].type->element,
                              code.buffers[node].channels_last,
                              {reader.window.over_columns(input[3]), reader.pool.columns, output.w},
                              code.kernels[number]->padding};
    }
  }

  const staged_step& last_step() const { return stage_.code.steps[stage_.last]; }
  index_t height() const { return links_[length_ - 1].rows.outputs; }
  index_t granule() const { return last_step().row_granule; }
  index_t granule_of(int place) const { return stage_.code.steps[links_[place].step].row_granule; }

  /// Calls `visit(place, bytes)` for each buffer, sized for bands of `rows`.
  void for_each_buffer(index_t rows, auto visit) const {
    for (int i = length_ - 1; i > 0; --i) {
      rows = links_[i].rows.capped_span(rows) + 2 * (granule_of(i - 1) - 1);
      visit(i - 1, capped_product(rows, links_[i - 1].output.row_bytes()));
    }
  }

  index_t bytes_for(index_t rows) const {
    index_t total = 0;
    for_each_buffer(rows, [&](int /*place*/, index_t bytes) { total += bytes; });
    return total;
  }

  index_t band_rows() const {
    if (last_step().band_rows > 0) return min_of(last_step().band_rows, height());
    const index_t smallest = bytes_for(granule());
    const index_t each_further = bytes_for(2 * granule()) - smallest;
    const index_t granules = 1 + max_of(stage_.code.band_bytes - smallest, 0) / each_further;
    return min_of(granules * granule(), round_up(height(), granule()));
  }

  /// Lays the row buffers out in `memory`, and returns the address just past them.
  std::byte* place_buffers(index_t band, std::byte* memory) {
    for_each_buffer(band, [&](int place, index_t bytes) {
      links_[place].output.place(memory);
      memory += bytes;
    });
    return memory;
  }

  /// Computes one band. `channels` applies only to the last step, which needs all channels of the
  /// others.
  void compute_band(index_t item, interval band, share channels, std::byte* scratch) {
    interval rows[max_stage_steps];
    rows[length_ - 1] = band;
    for (int i = length_ - 1; i > 0 && !rows[i].empty(); --i) {
      const interval needed = links_[i].rows.inputs_for(rows[i]);
      rows[i - 1] = links_[i - 1].output.advance_to(needed, granule_of(i - 1));
    }
    for (int i = 0; i < length_; ++i) {
      if (rows[i].empty()) continue;
      const int number = links_[i].step;
      const bool is_last = i == length_ - 1;
      stage_.code.kernels[number]->run({stage_.tensors,
                                        &stage_.code.links[number],
                                        nullptr,
                                        stage_.packed[number],
                                        scratch,
                                        {{item, item + 1},
                                         rows[i],
                                         {0, stage_.output_of(number).w},
                                         is_last ? channels : share{}},
                                        stage_.code.steps[number].axes,
                                        i > 0,
                                        i > 0 && links_[i - 1].output.has_padding(),
                                        i == 0 ? nullptr : &links_[i - 1].output.tensor(),
                                        is_last ? nullptr : &links_[i].output.tensor()});
    }
  }

  const stage& stage_;
  int length_;
  link links_[max_stage_steps];
};

inline constexpr chain_driver rolling_rows{&chain::buffer_bytes, &chain::run};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
