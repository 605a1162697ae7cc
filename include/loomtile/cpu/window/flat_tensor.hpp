// Tensors as the window core's loops see them: as flat rows, in place or through a buffer.
#pragma once

#include <cstddef>

#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/simd/copy_matrix.hpp"
#include "loomtile/cpu/window/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How a loop reads or writes one of its tensors.
struct flat_format {
  bool needs_buffer() const { return copy != nullptr || axes[dim::h] >= 0; }

  image_axes axes;
  index_t size;      ///< of an element
  matrix_copy copy;  ///< null if all of a row is one number, which is never copied
};

/// Some rows and columns of one channel of an image, or of all its interleaved channels.
struct rectangle {
  index_t item;
  index_t channel;
  interval rows;
  interval columns;
};

class flat_tensor {
 public:
  flat_tensor() = default;
  flat_tensor(const flat_format& format, const tensor_ref& tensor, index_t channels)
      : format_(&format), image_(image_of(tensor, format.axes)), channels_(channels) {}

  /// Whether its own rows are flat, so that a loop can use them in place.
  bool is_flat() const {
    return format_->copy == nullptr || (image_.w == channels_ && (channels_ == 1 || image_.c == 1));
  }

  row_cursor in_place(const rectangle& part) const {
    const index_t size = format_->size;
    return {image_.bytes_at(size, part.item, part.rows.begin, part.columns.begin) +
                part.channel * image_.c * size,
            image_.h * size};
  }

  /// The rows of `part` for a loop to read: in place if they can be, and otherwise copied to the
  /// `buffer`, `pitch` elements apart. A loop reads past a part that is not `whole_tiles`.
  row_cursor read(rectangle part, bool whole_tiles, std::byte* buffer, index_t pitch) const {
    if (format_->copy == nullptr && image_.h == 0) return in_place(part);
    if (whole_tiles && is_flat()) return in_place(part);
    if (format_->copy == nullptr) return read_numbers(part, buffer);
    if (image_.h == 0) part.rows.end = part.rows.begin + 1;
    const row_cursor copy{buffer, image_.h == 0 ? 0 : pitch * format_->size};
    copy_to(copy, part);
    return copy;
  }

  void copy_to(const row_cursor& flat, const rectangle& part) const { move(flat, part, true); }
  void copy_from(const row_cursor& flat, const rectangle& part) const { move(flat, part, false); }

 private:
  /// One for each row.
  row_cursor read_numbers(const rectangle& part, std::byte* buffer) const {
    const row_cursor given = in_place(part);
    for (index_t row = 0; row < part.rows.size(); ++row) {
      __builtin_memcpy(buffer + row * format_->size, given.row(row),
                       static_cast<std::size_t>(format_->size));
    }
    return {buffer, format_->size};
  }

  LOOMTILE_SHARED void move(const row_cursor& flat, const rectangle& part, bool to_flat) const {
    const row_cursor own = in_place(part);
    const auto copy = [&](const strided_matrix& buffer, const strided_matrix& tensor, index_t rows,
                          index_t columns) {
      format_->copy(to_flat ? buffer : tensor, to_flat ? tensor : buffer, rows, columns);
    };
    if (channels_ == 1 || is_flat()) {
      return copy({flat.first, flat.stride / format_->size, 1},
                  {own.first, image_.h, channels_ == 1 ? image_.w : 1}, part.rows.size(),
                  part.columns.size() * channels_);
    }
    for (index_t row = 0; row < part.rows.size(); ++row) {
      copy({flat.row(row), channels_, 1}, {own.row(row), image_.w, image_.c}, part.columns.size(),
           channels_);
    }
  }

  const flat_format* format_;
  image image_;
  index_t channels_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
