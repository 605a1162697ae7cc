// What the planner knows of the processor.
#pragma once

#include <string_view>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct processor {
  int lanes = 4;  ///< floats in the widest vector
  int registers = 16;
  bool has_fma = false;
  bool has_masks = false;    ///< part of a vector loads and stores as fast as a whole one
  bool uses_arrays = false;  ///< vectors are plain arrays, of any width
  index_t l1_bytes = 32 << 10;
  index_t l2_bytes = 512 << 10;
};

inline constexpr std::string_view instruction_set = LOOMTILE_QUOTE(LOOMTILE_ISA);

/// The processor that this file is compiled for.
inline constexpr processor native_processor =
#if defined(__AVX512F__)
    {.lanes = 16, .registers = 32, .has_fma = true, .has_masks = true, .l2_bytes = 1 << 20};
#elif defined(__AVX__) && defined(__FMA__)
    {.lanes = 8, .has_fma = true};
#elif defined(__AVX__)
    {.lanes = 8, .l2_bytes = 256 << 10};
#elif defined(__SSE2__)
    {.l2_bytes = 256 << 10};
#elif defined(__aarch64__)
    {.registers = 32, .has_fma = true, .l1_bytes = 64 << 10};
#else
    {.uses_arrays = true};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
