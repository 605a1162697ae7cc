// The copy of a matrix whose rows are picked by a table, as gathers and resizes need.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "loomtile/core/element.hpp"
#include "loomtile/cpu/simd/copy_matrix.hpp"
#include "loomtile/cpu/simd/permutations.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Indices, none negative, that lie from `least` to `largest`. Any row in that range may be read.
struct index_table {
  const i32* indices;
  i32 least;
  i32 largest;
};

/// Row `i` of `to` becomes row `table.indices[i]` of `from`.
using matrix_pick = void (*)(const strided_matrix& to, const strided_matrix& from,
                             const index_table& table, index_t rows, index_t columns);

/// Picks rows whose elements are adjacent, such as pixels. Its sizes are in bytes.
struct run_picker {
  /// `Size` is the least power of two that holds a run.
  template <index_t Size>
  LOOMTILE_INLINE void pick() const {
    if constexpr (Size < 64) {
      if (length > Size) return pick<2 * Size>();
    }
    // A move may overrun its run if the next move overwrites that, and the source has a next row.
    const bool overruns = to_stride == length && from_stride >= length;
    const index_t moved_whole = length == Size ? rows : length < Size && overruns ? rows - 1 : 0;
    const index_t limit = index_t{table.largest} + (length == Size ? 1 : 0);
    std::byte* next = to;
    LOOMTILE_PLAIN_LOOP
    for (index_t row = 0; row < rows; ++row, next += to_stride) {
      const index_t index = table.indices[row];
      const std::byte* const given = from + index * from_stride;
      if (row < moved_whole && index < limit) [[likely]] {
        std::memcpy(next, given, Size);
      } else if (Size < 64 || length < Size) {
        std::memcpy(next, given, Size / 2);
        std::memcpy(next + length - Size / 2, given + length - Size / 2, Size / 2);
      } else if (length <= 1024) {
        LOOMTILE_PLAIN_LOOP
        for (index_t i = 0; i < length; i += Size)
          std::memcpy(next + min_of(i, length - Size), given + min_of(i, length - Size), Size);
      } else {
        std::memcpy(next, given, static_cast<std::size_t>(length));
      }
    }
  }

  LOOMTILE_SHARED static void run(const run_picker& given) {
    const run_picker own = given;  // a local copy cannot alias the stores
    own.pick<2>();
  }

  std::byte* to;
  const std::byte* from;
  index_t to_stride, from_stride;
  index_table table;
  index_t rows, length;
};

/// Picks single elements of the unsigned type `T`. Each column is one *line* of picks.
template <class T>
struct element_picker {
  using element [[gnu::may_alias]] = T;

  LOOMTILE_INLINE void pick_singly(index_t first_row, index_t end_row, index_t first_column,
                                   index_t end_column) const {
    for (index_t column = first_column; column < end_column; ++column) {
      auto* next = static_cast<element*>(to.data) + column * to.column + first_row * to.row;
      const auto* const line = static_cast<const element*>(from.data) + column * from.column;
      index_t row = first_row;
      if (to.row == 1 && from.row == 1) {
        for (; row + 4 <= end_row; row += 4, next += 4) {
          LOOMTILE_UNROLLED
          for (int i = 0; i < 4; ++i) next[i] = line[table.indices[row + i]];
        }
      }
      LOOMTILE_PLAIN_LOOP
      for (; row < end_row; ++row, next += to.row) *next = line[table.indices[row] * from.row];
    }
  }

  /// Where the indices of one vector lie within two loads, a permutation picks them all. It is
  /// worked out once for several lines. Returns false if the lines are not fit for that.
  LOOMTILE_INLINE bool pick_vectors([[maybe_unused]] index_t rows,
                                    [[maybe_unused]] index_t first_column,
                                    [[maybe_unused]] index_t end_column) const {
#if defined(LOOMTILE_PERMUTES_LANES)
    if constexpr (sizeof(T) <= 4) {
      constexpr int lanes = permutations::lanes;
      const index_t top = index_t{table.largest} + 1 - lanes;
      if (to.row != 1 || from.row != 1 || rows < lanes || top < table.least) return false;
      const bool is_small = top - table.least <= lanes;
      for (index_t i = 0; i < rows; i += lanes) {
        const index_t row = min_of(i, rows - lanes);
        const index_t low = is_small ? table.least : min_of(table.indices[row], top);
        const index_t high = min_of(low + lanes, top);
        auto places =
            permutations::load(reinterpret_cast<const std::uint32_t*>(table.indices + row)) -
            static_cast<std::uint32_t>(low);
        if (!permutations::is_zero(places / (2 * lanes))) {
          if (i == 0) return false;
          pick_singly(row, row + lanes, first_column, end_column);
          continue;
        }
        places = places < lanes ? places : places + static_cast<std::uint32_t>(low + lanes - high);
        for (index_t column = first_column; column < end_column; ++column) {
          const T* const line = static_cast<const T*>(from.data) + column * from.column;
          permutations::store(static_cast<T*>(to.data) + column * to.column + row,
                              permutations::pick(permutations::load(line + low),
                                                 permutations::load(line + high), places));
        }
      }
      return true;
    }
#endif
    return false;
  }

  strided_matrix to;
  strided_matrix from;
  index_table table;
};

template <class Bits>
LOOMTILE_KERNEL void pick_matrix(const strided_matrix& to, const strided_matrix& from,
                                 const index_table& table, index_t rows, index_t columns) {
  constexpr index_t size = sizeof(Bits);
  if (columns > 1 && to.column == 1 && from.column == 1) {
    return run_picker::run({static_cast<std::byte*>(to.data),
                            static_cast<const std::byte*>(from.data), to.row * size,
                            from.row * size, table, rows, columns * size});
  }
  constexpr index_t lines_at_once = 4;
  const element_picker<Bits> picker{to, from, table};
  for (index_t column = 0; column < columns; column += lines_at_once) {
    const index_t end = min_of(column + lines_at_once, columns);
    if (!picker.pick_vectors(rows, column, end)) picker.pick_singly(0, rows, column, end);
  }
}

template <class T>
inline constexpr matrix_pick matrix_pick_of = &pick_matrix<bits_of_size<sizeof(T)>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
