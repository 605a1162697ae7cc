// What the loops that resize the columns of small pixels are told of a row.
#pragma once

#include "loomtile/core/element.hpp"
#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A pixel's channels are adjacent. In a plane it has just one.
struct pixel_row {
  const i32* left;  ///< the pixel before each output
  const float* fractions;
  index_t columns;
  index_t channels;
  index_t pixel;  ///< the elements from one pixel to the next
  index_t size;   ///< of an element
  index_t end;    ///< the elements that may be read
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
