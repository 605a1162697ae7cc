// The `band_reader`s that convert the input into an atom's terms: bytes, whose `padding` is their
// zero point, and floats that are rounded to bf16.
#pragma once

#include <concepts>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/direct/band.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `Packer` is a `term_packer` or `rounded_terms`.
template <class Packer>
class converting_reader {
 public:
  /// For vectors along the width: each row holds a sub-row for each term and phase.
  static void read_planar(const band_request& request, const band_format& format, void* band) {
    const converting_reader reader(request);
    const index_t phases = min_of(format.phases, request.columns.reach());
    for (index_t phase = 0; phase < phases; ++phase) {
      const inside_part inside = part_inside(request.columns.window, request.first_column + phase,
                                             format.phases, format.phase);
      for (index_t term = 0; term < reader.terms_; ++term) {
        auto* line =
            static_cast<element*>(band) + (term * format.channel + phase * format.phase) * depth;
        for (index_t row = 0; row < request.row_count; ++row, line += format.row * depth) {
          X* const first = reader.pad(line, format.phase, 1, row, inside);
          if (first == nullptr) continue;
          reader.packer_.pack(line + inside.begin * depth, 1,
                              reader.source_of(term, first, format.phases),
                              inside.end - inside.begin);
        }
      }
    }
  }

  /// For vectors along the channels: each row holds whole pixels.
  static void read_channels_last(const band_request& request, const band_format& format,
                                 void* band) {
    const converting_reader reader(request);
    const index_t length = format.row / format.column;
    const inside_part inside = part_inside(request.columns.window, request.first_column, 1, length);
    auto* line = static_cast<element*>(band);
    for (index_t row = 0; row < request.row_count; ++row, line += format.row * depth) {
      X* const first = reader.pad(line, length, format.column, row, inside);
      if (first == nullptr) continue;
      reader.read_pixels(line + inside.begin * format.column * depth, first,
                         inside.end - inside.begin);
    }
  }

 private:
  using X = typename Packer::given;
  using Stored = typename Packer::stored;
  using element = typename Packer::element;
  static constexpr int depth = Packer::depth;

  explicit converting_reader(const band_request& request)
      : request_(request),
        packer_(static_cast<X>(request.padding)),
        group_channels_(request.channels / request.groups),
        group_terms_(ceil_div(group_channels_, depth)),
        terms_(request.groups * group_terms_) {}

  /// Pads a line of `length` pixels of `terms` each, in that row of the band. Returns its first
  /// input, or null if it has none, or if a stride skips the row.
  X* pad(element* line, index_t length, index_t terms, index_t row,
         const inside_part& inside) const {
    const sweep& rows = request_.rows;
    if (rows.reach() < rows.pitch() && row % rows.pitch() >= rows.reach()) return nullptr;
    row += request_.first_row - rows.window.before;
    if (!rows.window.inside(row) || inside.begin == inside.end) {
      packer_.pad(line, length * terms);
      return nullptr;
    }
    if (inside.begin > 0) packer_.pad(line, inside.begin * terms);
    if (inside.end < length)
      packer_.pad(line + inside.end * terms * depth, (length - inside.end) * terms);
    return request_.source.at<X>(request_.item, 0, row, inside.source);
  }

  /// One term of every `step`-th pixel from `first`.
  typename Packer::source source_of(index_t term, const X* first, index_t step) const {
    const image& input = request_.source;
    const index_t group = request_.groups == 1 ? 0 : term / group_terms_;
    const index_t channel = (term - group * group_terms_) * depth;
    return {first + (group * group_channels_ + channel) * input.c, input.c, step * input.w,
            min_of(depth, group_channels_ - channel)};
  }

  void read_pixels(element* to, X* first, index_t count) const {
    const image& input = request_.source;
    const index_t channels = request_.channels;
    if (terms_ * depth == channels && (input.c == 1 || channels == 1) && input.w == channels)
      return packer_.convert(to, first, count * channels);
    if constexpr (std::same_as<X, Stored> && sizeof(X) == 1 && depth == 1) {
      request_.copy({to, channels, 1}, {first, input.w, input.c}, count, channels);
    } else {
      const bool is_full = terms_ * depth == channels;
      if ((is_full || request_.groups == 1) && input.c == 1 && channels >= Packer::lanes) {
        if (!is_full) packer_.pad(to, count * terms_);
        for (; count > 0; --count, to += terms_ * depth, first += input.w)
          packer_.convert(to, first, channels);
        return;
      }
      if (input.w == 1 && terms_ > 1 && count >= Packer::lanes)
        return transpose_planes(to, first, count);
      for (index_t term = 0; term < terms_; ++term)
        packer_.pack(to + term * depth, terms_, source_of(term, first, 1), count);
    }
  }

  /// Planes are packed into planes of terms, which are then transposed, a block at a time.
  void transpose_planes(element* to, const X* first, index_t count) const {
    constexpr index_t most_terms = 16;
    constexpr index_t most_pixels = 128;
    alignas(buffer_alignment) Stored block[most_terms * most_pixels * depth];
    for (index_t term = 0; term < terms_; term += most_terms) {
      const index_t terms = min_of(most_terms, terms_ - term);
      for (index_t x = 0; x < count; x += most_pixels) {
        const index_t pixels = min_of(most_pixels, count - x);
        for (index_t i = 0; i < terms; ++i)
          packer_.pack(block + i * most_pixels * depth, 1, source_of(term + i, first + x, 1),
                       pixels);
        request_.copy({to + (x * terms_ + term) * depth, terms_, 1}, {block, 1, most_pixels},
                      pixels, terms);
      }
    }
  }

  const band_request& request_;
  Packer packer_;
  index_t group_channels_;
  index_t group_terms_;
  index_t terms_;  ///< of a pixel
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
