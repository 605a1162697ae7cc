// The tables of indices that a gather or a resize works out as it runs, a part at a time.
#pragma once

#include <limits>
#include <type_traits>

#include "loomtile/core/fault.hpp"
#include "loomtile/cpu/simd/pick_matrix.hpp"
#include "loomtile/expr/access.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Its indices count from `base`.
struct table_buffer {
  static constexpr index_t capacity = 1024;

  /// How many indices into an axis fit. They have 32 bits, so a longer axis takes one at a time.
  static constexpr index_t room_for(index_t inputs) {
    return inputs > std::numeric_limits<i32>::max() ? 1 : capacity;
  }

  /// For `count` outputs of a resize, from `first`. Their fractions go to `fractions`, if not null.
  LOOMTILE_COMPACT void resample(resampler locate, index_t inputs, index_t outputs, index_t first,
                                 index_t count, float* fractions = nullptr) {
    for (index_t i = 0; i < count; ++i) {
      const resampled_place place = locate(first + i, inputs, outputs);
      if (i == 0) base = place.index;
      indices[i] = static_cast<i32>(place.index - base);
      if (fractions != nullptr) fractions[i] = place.fraction;
    }
    table = {indices, 0, indices[count - 1], true};
  }

  index_table table;
  index_t base;
  i32 indices[capacity];
};

/// Reads `count` of a gather's indices, from the element `first` on, for an axis of `extent`.
using index_reader = void (*)(table_buffer& to, const void* indices, index_t first, index_t stride,
                              index_t count, index_t extent);

/// Negative indices count from the end.
template <class Index>
LOOMTILE_NOINLINE void read_indices(table_buffer& to, const void* indices, index_t first,
                                    index_t stride, index_t count, index_t extent) {
  const Index* const from = static_cast<const Index*>(indices) + first;
  using limits = std::numeric_limits<Index>;
  if (std::is_unsigned_v<Index> && extent > limits::max() && stride == 1 && count >= 16) {
    // None can be out of range. Compilers make vectors of the inner loop.
    for (index_t i = 0; i < count; i += 16) {
      const index_t block = min_of(i, count - 16);
      const Index* __restrict given = from + block;
      i32 widened[16];
      for (int k = 0; k < 16; ++k) widened[k] = static_cast<i32>(+given[k]);
      std::memcpy(to.indices + block, widened, sizeof widened);
    }
    to.base = 0;
    to.table = {to.indices, 0, static_cast<i32>(limits::max()), false};
    return;
  }
  index_t least = extent;
  index_t largest = -1;
  bool ascends = true;
  LOOMTILE_PLAIN_LOOP
  for (index_t i = 0; i < count; ++i) {
    const auto given = static_cast<index_t>(+from[i * stride]);
    const index_t index = given < 0 ? given + extent : given;
    ascends &= index >= largest;
    least = min_of(least, index);
    largest = max_of(largest, index);
    to.indices[i] = count == 1 ? 0 : static_cast<i32>(index);
  }
  if (least < 0 || largest >= extent) require_no(fault::index_out_of_range);
  to.base = count == 1 ? least : 0;
  to.table = {to.indices, static_cast<i32>(least - to.base), static_cast<i32>(largest - to.base),
              ascends};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
