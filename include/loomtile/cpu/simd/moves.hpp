// Copies, fills and transpositions of small blocks of elements.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// For floats, where a call to memcpy would cost more than the work.
template <class V>
struct vector_moves {
  /// The last vector overlaps the one before it.
  LOOMTILE_INLINE static void by_vectors(index_t count, auto move) {
    LOOMTILE_PLAIN_LOOP
    for (index_t i = 0; i < count - V::lanes; i += V::lanes) move(i);
    move(count - V::lanes);
  }

  /// For at least one vector.
  LOOMTILE_INLINE static void fill_long(float* to, index_t count, float value) {
    by_vectors(count, [&](index_t i) LOOMTILE_INLINE { V(value).store(to + i); });
  }

  LOOMTILE_INLINE static void fill(float* to, index_t count, float value) {
    if (count >= V::lanes) {
      fill_long(to, count, value);
    } else if (count > 0) {
      V(value).store_first(to, static_cast<int>(count));
    }
  }

  /// `count` lines, each some way after the one before, on both sides of a move.
  struct lines {
    float* to;
    index_t to_stride;
    const float* from;
    index_t from_stride;
    index_t count;

    LOOMTILE_INLINE void for_each(auto move) const {
      for (index_t i = 0; i < count; ++i) move(to + i * to_stride, from + i * from_stride);
    }
  };

  /// Makes `count` elements of each line adjacent. `owns_gaps` says that the elements between them
  /// belong to the tensor too.
  LOOMTILE_INLINE static void gather(lines all, index_t stride, index_t count,
                                     bool owns_gaps = false) {
    if (count >= V::lanes && stride == 1) {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        by_vectors(count, [&](index_t i) LOOMTILE_INLINE { V::load(from + i).store(to + i); });
      });
    } else if (count >= V::lanes && stride == 2 && owns_gaps) {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        by_vectors(count, [&](index_t i) LOOMTILE_INLINE {
          V::load_every_second(from + 2 * i).store(to + i);
        });
      });
    } else if (V::has_masks && (stride == 1 || (stride == 2 && owns_gaps))) {
      const auto lanes = static_cast<int>(count);
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        (stride == 1 ? V::load_first(from, lanes) : V::load_every_second(from, lanes))
            .store_first(to, lanes);
      });
    } else {
      all.for_each([&](float* to, const float* from) LOOMTILE_INLINE {
        LOOMTILE_PLAIN_LOOP
        for (index_t i = 0; i < count; ++i) to[i] = from[i * stride];
      });
    }
  }

  /// From `rows` rows of `columns` to the reverse, both at least four, in overlapping squares.
  LOOMTILE_INLINE static void transpose(float* to, index_t to_stride, const float* from,
                                        index_t from_stride, index_t rows, index_t columns) {
    for (index_t i = 0; i < rows; i += 4) {
      const index_t row = min_of(i, rows - 4);
      LOOMTILE_PLAIN_LOOP
      for (index_t j = 0; j < columns; j += 4) {
        const index_t column = min_of(j, columns - 4);
        V::transpose_square(from + row * from_stride + column, from_stride,
                            to + column * to_stride + row, to_stride);
      }
    }
  }
};

/// A matrix of elements, with its strides in elements.
struct strided_matrix {
  void* data;
  index_t row, column;
};

using matrix_copy = void (*)(const strided_matrix& to, const strided_matrix& from, index_t rows,
                             index_t columns);

/// From `rows` rows of `columns` bytes to the reverse, in overlapping blocks of 4 by 16.
LOOMTILE_NOINLINE inline void transpose_bytes(std::uint8_t* to, index_t to_stride,
                                              const std::uint8_t* from, index_t from_stride,
                                              index_t rows, index_t columns) {
  for (index_t j = 0; j < columns; j += 16) {
    const index_t column = min_of(j, columns - 16);
    for (index_t i = 0; i < rows; i += 4) {
      const index_t row = min_of(i, rows - 4);
      const std::uint8_t* const first = from + row * from_stride + column;
      std::uint8_t block[16][4];
      for (int k = 0; k < 16; ++k) {  // compilers make shuffles of this
        LOOMTILE_UNROLLED
        for (int place = 0; place < 4; ++place) block[k][place] = first[place * from_stride + k];
      }
      LOOMTILE_UNROLLED
      for (int k = 0; k < 16; ++k) std::memcpy(to + (column + k) * to_stride + row, block[k], 4);
    }
  }
}

/// Copies elements of the unsigned type `Bits`. `V` is any vector of floats.
template <class Bits, class V>
LOOMTILE_KERNEL void copy_matrix(const strided_matrix& target, const strided_matrix& source,
                                 index_t rows, index_t columns) {
  using element [[gnu::may_alias]] = Bits;
  strided_matrix to = target;  // local copies cannot alias the stores
  strided_matrix from = source;
  if constexpr (sizeof(Bits) == sizeof(float)) {
    auto* const floats = static_cast<float*>(to.data);
    const auto* const given = static_cast<const float*>(from.data);
    if (rows >= 4 && columns >= 4 && to.row == 1 && from.column == 1)
      return vector_moves<V>::transpose(floats, to.column, given, from.row, rows, columns);
    if (rows >= 4 && columns >= 4 && to.column == 1 && from.row == 1)
      return vector_moves<V>::transpose(floats, to.row, given, from.column, columns, rows);
  }
  if constexpr (sizeof(Bits) == 1) {
    if (rows >= 4 && columns >= 16 && to.row == 1 && from.column == 1)
      return transpose_bytes(static_cast<element*>(to.data), to.column,
                             static_cast<const element*>(from.data), from.row, rows, columns);
  }
  // The inner loop goes along what is adjacent on both sides, or else along the longer side.
  if ((to.row == 1 && from.row == 1) || (rows > columns && (to.column != 1 || from.column != 1))) {
    std::swap(rows, columns);
    std::swap(to.row, to.column);
    std::swap(from.row, from.column);
  }
  for (index_t row = 0; row < rows; ++row) {
    auto* next = static_cast<element*>(to.data) + row * to.row;
    const auto* given = static_cast<const element*>(from.data) + row * from.row;
    if (to.column == 1 && from.column == 1) {
      std::memcpy(next, given, static_cast<std::size_t>(columns) * sizeof(Bits));
      continue;
    }
    index_t left = columns;
    for (; left >= 4; left -= 4, next += 4 * to.column, given += 4 * from.column) {
      LOOMTILE_UNROLLED
      for (int i = 0; i < 4; ++i) next[i * to.column] = given[i * from.column];
    }
    LOOMTILE_PLAIN_LOOP
    for (index_t i = 0; i < left; ++i) next[i * to.column] = given[i * from.column];
  }
}

template <class T, class V>
inline constexpr matrix_copy matrix_copy_of = &copy_matrix<
    std::conditional_t<sizeof(T) == 1, std::uint8_t,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint32_t>>,
    typename V::quad>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
