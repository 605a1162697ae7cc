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
  bool ascends;  ///< none is less than the one before it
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
    std::byte* next = to;
    const auto move_whole = [&](index_t row) LOOMTILE_INLINE {
      std::memcpy(next, from + table.indices[row] * from_stride, Size);
      next += to_stride;
    };
    // A move may overrun its run if the next move overwrites that, and the source has a next row.
    const bool overruns = length < Size && to_stride == length && from_stride >= length;
    index_t whole = length == Size ? rows : overruns && table.ascends ? rows - 1 : 0;
    while (length < Size && whole > 0 && table.indices[whole - 1] == table.largest) --whole;
    index_t row = 0;
    for (; row + 4 <= whole; row += 4) {
      LOOMTILE_UNROLLED
      for (int i = 0; i < 4; ++i) move_whole(row + i);
    }
    LOOMTILE_PLAIN_LOOP
    for (; row < rows; ++row, next += to_stride) {
      const std::byte* const given = from + table.indices[row] * from_stride;
      if (Size < 64 || length < Size) {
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

/// Picks single elements of the unsigned type `T`, from one line of memory into another.
template <class T>
struct element_picker {
  using element [[gnu::may_alias]] = T;

  LOOMTILE_INLINE void pick_singly(element* to, const element* from, index_t first,
                                   index_t end) const {
    if (to_stride == 1 && from_stride == 1) {
      for (; first + 4 <= end; first += 4) {
        LOOMTILE_UNROLLED
        for (int i = 0; i < 4; ++i) to[first + i] = from[table.indices[first + i]];
      }
    }
    LOOMTILE_PLAIN_LOOP
    for (; first < end; ++first) to[first * to_stride] = from[table.indices[first] * from_stride];
  }

  /// Where the indices of a vector lie within two loads, one permutation picks them all. Returns
  /// how many it picked, from the first. `spare` elements past the largest index may be read.
  LOOMTILE_INLINE index_t pick_vectors([[maybe_unused]] T* to, [[maybe_unused]] const T* from,
                                       [[maybe_unused]] index_t count,
                                       [[maybe_unused]] index_t spare) const {
#if defined(LOOMTILE_PERMUTES_LANES)
    if constexpr (sizeof(T) <= 4) {
      using lane = std::uint32_t;
      constexpr int lanes = permutations::lanes;
      const index_t last_load = index_t{table.largest} + 1 + spare - lanes;
      if (to_stride != 1 || from_stride != 1 || count < lanes || last_load < table.least) return 0;
      const auto places_from = [&](index_t first, index_t low) LOOMTILE_INLINE {
        return permutations::load(reinterpret_cast<const lane*>(table.indices + first)) -
               static_cast<lane>(low);
      };
      if (table.largest - table.least < 2 * lanes) {  // The two loads serve all, and may overlap.
        const index_t distance = min_of(lanes, last_load - table.least);
        const auto low = permutations::load(from + table.least);
        const auto high = permutations::load(from + table.least + distance);
        for (index_t i = 0; i < count; i += lanes) {
          const index_t first = min_of(i, count - lanes);
          const auto places = places_from(first, table.least);
          const auto moved = places + static_cast<lane>(lanes - distance);
          permutations::store(to + first,
                              permutations::pick(low, high, places < lanes ? places : moved));
        }
        return count;
      }
      if (!table.ascends) return 0;
      for (index_t i = 0; i < count; i += lanes) {
        const index_t first = min_of(i, count - lanes);
        const index_t low = min_of(table.indices[first], last_load - lanes);
        if (table.indices[first + lanes - 1] - low >= index_t{2} * lanes) return i;
        permutations::store(to + first, permutations::pick(permutations::load(from + low),
                                                           permutations::load(from + low + lanes),
                                                           places_from(first, low)));
      }
      return count;
    }
#endif
    return 0;
  }

  index_table table;
  index_t to_stride, from_stride;
};

template <class Bits>
LOOMTILE_KERNEL void pick_matrix(const strided_matrix& target, const strided_matrix& source,
                                 const index_table& table, index_t rows, index_t columns) {
  constexpr index_t size = sizeof(Bits);
  const index_t to_column = target.column;  // local copies cannot alias the stores
  const index_t from_column = source.column;
  if (columns > 1 && to_column == 1 && from_column == 1) {
    return run_picker::run({static_cast<std::byte*>(target.data),
                            static_cast<const std::byte*>(source.data), target.row * size,
                            source.row * size, table, rows, columns * size});
  }
  const element_picker<Bits> picker{
      {table.indices, table.least, table.largest, table.ascends}, target.row, source.row};
  auto* const first = static_cast<Bits*>(target.data);
  const auto* const given = static_cast<const Bits*>(source.data);
  for (index_t column = 0; column < columns; ++column) {
    Bits* const to = first + column * to_column;
    const Bits* const from = given + column * from_column;
    const index_t spare = max_of(from_column, 0) * (columns - 1 - column);
    picker.pick_singly(to, from, picker.pick_vectors(to, from, rows, spare), rows);
  }
}

template <class T>
inline constexpr matrix_pick matrix_pick_of = &pick_matrix<bits_of_size<sizeof(T)>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
