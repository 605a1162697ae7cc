// The strided copy of a matrix, on which every change of layout rests.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "loomtile/cpu/simd/shuffles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A matrix of elements. Its strides are in elements, and a source's may be zero or negative.
struct strided_matrix {
  void* data;
  index_t row, column;
  bool owns_gaps = false;  ///< what lies between neighbouring elements may be read too
};

/// The two matrices must not overlap.
using matrix_copy = void (*)(const strided_matrix& to, const strided_matrix& from, index_t rows,
                             index_t columns);

/// The ways to copy a matrix of the unsigned type `T`. Each goes by whole blocks, of which the last
/// overlaps the one before it.
template <class T>
class matrix_copier {
 public:
  LOOMTILE_INLINE matrix_copier(const strided_matrix& to, const strided_matrix& from, index_t rows,
                                index_t columns)
      : to_(static_cast<T*>(to.data)),
        from_(static_cast<const T*>(from.data)),
        rows_{rows, to.row, from.row},
        columns_{columns, to.column, from.column} {
    // The columns are what the target has adjacent, or else a dense side, or else the longer.
    if (columns == 1 ||
        (rows > 1 && to.column != 1 && (to.row == 1 || (rows > columns && !columns_.is_dense()))))
      std::swap(rows_, columns_);
  }

  /// Copies and returns true if the matrix has a shape for which there is a way of its own.
  LOOMTILE_INLINE bool copy_special(bool owns_gaps) {
    if constexpr (lanes > 0) {
      if (columns_.to != 1) return false;
      if (columns_.from == 1) return copy_short_rows<widest_move>();
      if (columns_.count <= 4 && rows_.to == columns_.count && rows_.from == 1)
        return interleave<2>() || interleave<3>() || interleave<4>();
      if (columns_.from == 0) return fill<lanes>();
      if (columns_.from == -1) return reverse<lanes>() || reverse<narrow_lanes>();
      if (rows_.from == -1) flip_rows();
      if (owns_gaps || (rows_.from == 1 && rows_.count == columns_.from))
        return deinterleave<2>() || deinterleave<3>() || deinterleave<4>();
    }
    return false;
  }

  /// Copies and returns true for small pixels of narrow elements, whose order or whose channels
  /// change. They go through a buffer of planes, in quick copies.
  LOOMTILE_INLINE bool copy_pixels_as_planes(matrix_copy copy, bool owns_gaps) const {
    const index_t channels = columns_.count;
    const index_t step = rows_.from < 0 ? -rows_.from : rows_.from;
    if (sizeof(T) >= 4 || lanes == 0 || rows_.count < 256 || channels < 2 || channels > 4 ||
        columns_.to != 1 || rows_.to != channels || step < 2 || step > 4 ||
        !(columns_.from == -1 || (columns_.from == 1 && rows_.from != channels)))
      return false;
    // A pitch that is no power of two keeps these copies out of `transpose_whole_lines`.
    constexpr index_t pitch = 1088 / sizeof(T);
    alignas(64) T planes[8 * pitch];
    const index_t pixels = min_of(rows_.count, pitch);
    for (index_t i = 0; i < rows_.count; i += pixels) {
      const index_t first = min_of(i, rows_.count - pixels);
      T* const lowest =
          const_cast<T*>(from_) + (rows_.from < 0 ? first + pixels - 1 : first) * rows_.from;
      T* const dealt = rows_.from < 0 ? planes + 4 * pitch : planes;
      copy({dealt, 1, pitch}, strided_matrix{lowest, step, columns_.from, owns_gaps}, pixels,
           channels);
      if (rows_.from < 0)
        copy({planes, 1, pitch}, {dealt + pixels - 1, -1, pitch}, pixels, channels);
      copy({to_ + first * channels, channels, 1}, {planes, 1, pitch}, pixels, channels);
    }
    return true;
  }

  /// Copies and returns true for a transposition of narrow elements whose planes compete for the
  /// same sets of the cache. A square takes only a part of each line, so a buffer takes whole ones.
  LOOMTILE_INLINE bool transpose_whole_lines(matrix_copy copy) const {
    if (sizeof(T) >= 4 || lanes == 0 || columns_.to != 1 || rows_.from != 1 || columns_.from <= 1)
      return false;
    const side pixels = columns_.count > rows_.count ? columns_ : rows_;
    const side planes = columns_.count > rows_.count ? rows_ : columns_;
    if (pixels.count < 256 || planes.count <= 4 ||
        max_of(planes.from, planes.to) * index_t{sizeof(T)} % 1024 != 0)
      return false;
    constexpr index_t longest = 512 / sizeof(T);
    alignas(64) T room[16][longest + 64 / sizeof(T)];
    const strided_matrix buffer{room, 1, sizeof room[0] / sizeof(T)};
    const index_t length = min_of(pixels.count, longest);
    const index_t count = min_of(planes.count, 16);
    for (index_t i = 0; i < pixels.count; i += length) {
      const index_t pixel = min_of(i, pixels.count - length);
      for (index_t j = 0; j < planes.count; j += count) {
        const index_t plane = min_of(j, planes.count - count);
        T* const from = const_cast<T*>(from_) + pixel * pixels.from + plane * planes.from;
        copy(buffer, strided_matrix{from, pixels.from, planes.from}, length, count);
        copy({to_ + pixel * pixels.to + plane * planes.to, pixels.to, planes.to}, buffer, length,
             count);
      }
    }
    return true;
  }

  /// In the largest squares that fit, if the source has its rows adjacent.
  template <int Side>
  LOOMTILE_INLINE bool transpose() const {
    if constexpr (Side >= 2) {
      if (columns_.to != 1 || rows_.from != 1 || min_of(rows_.count, columns_.count) < Side)
        return false;
      // A panel has few enough rows of the source for their pages and lines to stay in the caches.
      constexpr index_t panel = 64;
      for (index_t first = 0; first < columns_.count; first += panel) {
        by_blocks<Side>(0, rows_.count, rows_.count, [&](index_t row) LOOMTILE_INLINE {
          by_blocks<Side>(first, min_of(first + panel, columns_.count), columns_.count,
                          [&](index_t column) LOOMTILE_INLINE {
                            shuffles<T, Side>::transpose(to_ + row * rows_.to + column, rows_.to,
                                                         from_ + column * columns_.from + row,
                                                         columns_.from);
                          });
        });
      }
    }
    return Side >= 2;
  }

  LOOMTILE_INLINE void copy_plainly() {
    using element [[gnu::may_alias]] = T;
    // The longer side goes inside, unless that would come back to each line of the cache.
    if (rows_.count > columns_.count && !columns_.is_dense() &&
        (columns_.to != 1 || (columns_.from != 1 && rows_.to < 16)))
      std::swap(rows_, columns_);
    for_each_row([&](element* to, const element* from) LOOMTILE_INLINE {
      if (columns_.to == 1 && columns_.from == 1) {
        std::memcpy(to, from, static_cast<std::size_t>(columns_.count) * sizeof(T));
        return;
      }
      index_t left = columns_.count;
      for (; left >= 4; left -= 4, to += 4 * columns_.to, from += 4 * columns_.from) {
        LOOMTILE_UNROLLED
        for (int i = 0; i < 4; ++i) to[i * columns_.to] = from[i * columns_.from];
      }
      LOOMTILE_PLAIN_LOOP
      for (index_t i = 0; i < left; ++i) to[i * columns_.to] = from[i * columns_.from];
    });
  }

  static constexpr int lanes = shuffle_bytes(sizeof(T)) / int{sizeof(T)};
  static constexpr int largest_square = lanes < 16 ? lanes : 16;
  static constexpr int smallest_square = lanes < 4 ? lanes : 4;

 private:
  static constexpr int narrow_lanes = 16 / int{sizeof(T)};
  static constexpr int widest_move = shuffle_bytes(4) / int{sizeof(T)};

  struct side {
    /// Whether it is long, and stays in each line of the cache for a while, as an interleaving
    /// does.
    bool is_dense() const { return count >= 16 && from == 1 && to > 0 && to <= 4; }

    index_t count, to, from;
  };

  /// Gives `move` the first place of each block from `begin` to `end`, of `count` places in all.
  template <int Size>
  LOOMTILE_INLINE static void by_blocks(index_t begin, index_t end, index_t count, auto move) {
    LOOMTILE_PLAIN_LOOP
    for (index_t i = begin; i < end; i += Size) move(min_of(i, count - Size));
  }

  LOOMTILE_INLINE void for_each_row(auto move) const {
    LOOMTILE_PLAIN_LOOP
    for (index_t row = 0; row < rows_.count; ++row)
      move(to_ + row * rows_.to, from_ + row * rows_.from);
  }

  /// Calls `move(to, from, column)` for each block of each row, if the rows hold a block.
  template <int Size>
  LOOMTILE_INLINE bool along_rows(auto move) const {
    if (columns_.count < Size) return false;
    for_each_row([&](T* to, const T* from) LOOMTILE_INLINE {
      by_blocks<Size>(0, columns_.count, columns_.count,
                      [&](index_t column) LOOMTILE_INLINE { move(to + column, from, column); });
    });
    return true;
  }

  LOOMTILE_INLINE void flip_rows() {
    to_ += (rows_.count - 1) * rows_.to;
    from_ += (rows_.count - 1) * rows_.from;
    rows_ = {rows_.count, -rows_.to, -rows_.from};
  }

  /// Those for which a call to memcpy would cost more than the work.
  template <int Size>
  LOOMTILE_INLINE bool copy_short_rows() const {
    if constexpr (Size == widest_move) {
      if (columns_.count * index_t{sizeof(T)} > 1024) return false;
      return along_rows<Size>([](T* to, const T* from, index_t column) LOOMTILE_INLINE {
               std::memcpy(to, from + column, Size * sizeof(T));
             }) ||
             copy_short_rows<Size / 2>();
    } else if constexpr (Size > 0) {
      const index_t last = columns_.count - Size;
      if (last < 0) return copy_short_rows<Size / 2>();
      for_each_row([&](T* to, const T* from) LOOMTILE_INLINE {
        std::memcpy(to, from, Size * sizeof(T));
        std::memcpy(to + last, from + last, Size * sizeof(T));
      });
      return true;
    } else {
      return false;
    }
  }

  template <int Size>
  LOOMTILE_INLINE bool fill() const {
    const bool fits = along_rows<Size>([](T* to, const T* from, index_t) LOOMTILE_INLINE {
      T value;
      std::memcpy(&value, from, sizeof value);
      shuffles<T, Size>::fill(to, value);
    });
    if constexpr (Size > narrow_lanes) return fits || fill<narrow_lanes>();
    return fits;
  }

  template <int Size>
  LOOMTILE_INLINE bool reverse() const {
    return along_rows<Size>([](T* to, const T* from, index_t column)
                                LOOMTILE_INLINE { shuffles<T, Size>::reverse(to, from - column); });
  }

  /// Each row is a pixel of `Count` elements.
  template <int Count>
  LOOMTILE_INLINE bool interleave() const {
    if (columns_.count != Count || rows_.count < lanes) return false;
    by_blocks<lanes>(0, rows_.count, rows_.count, [&](index_t pixel) LOOMTILE_INLINE {
      shuffles<T, lanes>::template interleave<Count>(to_ + pixel * Count, from_ + pixel,
                                                     columns_.from);
    });
    return true;
  }

  /// Each column is a pixel of `Count` elements. Adjacent rows are its planes, and are taken
  /// together. Where some planes are left out, the last pixel may not be whole.
  template <int Count>
  LOOMTILE_INLINE bool deinterleave() {
    const index_t planes = rows_.from == 1 && rows_.count <= Count ? rows_.count : 1;
    const index_t whole = columns_.count - (planes < Count ? 1 : 0);
    if (columns_.from != Count || whole < lanes) return false;
    rows_.count /= planes;
    for_each_row([&](T* to, const T* from) LOOMTILE_INLINE {
      by_blocks<lanes>(0, whole, whole, [&](index_t pixel) LOOMTILE_INLINE {
        shuffles<T, lanes>::template deinterleave<Count>(to + pixel, rows_.to, planes,
                                                         from + pixel * Count);
      });
      LOOMTILE_PLAIN_LOOP
      for (index_t plane = 0; planes < Count && plane < planes; ++plane)
        std::memcpy(to + plane * rows_.to + whole, from + whole * Count + plane, sizeof(T));
    });
    return true;
  }

  T* to_;
  const T* from_;
  side rows_;
  side columns_;
};

/// The part of `copy_matrix` that every convolution needs for its register tiles. It is right for
/// all strides, and fast for adjacent rows and small transpositions.
template <class Bits>
LOOMTILE_KERNEL void copy_small_matrix(const strided_matrix& to, const strided_matrix& from,
                                       index_t rows, index_t columns) {
  using copier = matrix_copier<Bits>;
  copier copy(to, from, rows, columns);
  if (!copy.template transpose<copier::smallest_square>()) copy.copy_plainly();
}

/// Copies elements of the unsigned type `Bits`. It has vector loops for adjacent rows,
/// transpositions, pixels of 2, 3 and 4 elements to and from planes, every second, third or fourth
/// element of a source that `owns_gaps`, reversed rows, and fills from a stride of zero.
template <class Bits>
LOOMTILE_KERNEL void copy_matrix(const strided_matrix& to, const strided_matrix& from, index_t rows,
                                 index_t columns) {
  using copier = matrix_copier<Bits>;
  constexpr int side = copier::largest_square;
  copier copy(to, from, rows, columns);
  if (copy.copy_pixels_as_planes(&copy_matrix<Bits>, from.owns_gaps)) return;
  if (copy.transpose_whole_lines(&copy_matrix<Bits>)) return;
  if (copy.copy_special(from.owns_gaps)) return;
  if (side > 4 && copy.template transpose<(side > 4 ? side : 0)>()) return;
  if (side > 8 && copy.template transpose<(side > 8 ? 8 : 0)>()) return;
  copy_small_matrix<Bits>(to, from, rows, columns);
}

/// The unsigned type of a size in bytes.
template <std::size_t Size>
using bits_of_size = std::conditional_t<
    Size == 1, std::uint8_t,
    std::conditional_t<Size == 2, std::uint16_t,
                       std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>>;

template <class T>
inline constexpr matrix_copy matrix_copy_of = &copy_matrix<bits_of_size<sizeof(T)>>;
template <class T>
inline constexpr matrix_copy small_matrix_copy_of = &copy_small_matrix<bits_of_size<sizeof(T)>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
