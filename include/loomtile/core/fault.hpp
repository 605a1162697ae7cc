// Faults that only the data of a run reveals. They are values, because a GPU cannot throw.
#pragma once

#include <cstdint>
#include <string_view>

#include "loomtile/core/message.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

enum class fault : std::uint8_t {
  none,
  division_by_zero,
  index_out_of_range,
  bad_scale,
  read_out_of_range
};

constexpr std::string_view text_of(fault found) {
  constexpr std::string_view texts[] = {
      "", "divide: an integer was divided by zero",
      "gather: an index is outside its axis. For an extent of n, indices go from -n to n - 1",
      "a scale of quantize or dequantize is zero or not finite",
      "compute: an index from data is outside its axis. For an extent of n, indices go from -n to "
      "n - 1"};
  return texts[static_cast<int>(found)];
}

inline void require_no(fault found) {
  if (found != fault::none) fail({text_of(found)});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
