// Statements that generate no code, and keep a compiler from spending registers badly.
#pragma once

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The same address, of which the compiler then knows nothing. It would otherwise work out each
/// offset of an unrolled loop ahead, and run out of registers for them.
template <class T>
LOOMTILE_INLINE inline T* address_barrier(T* address) {
  asm("" : "+r"(address));
  return address;
}

/// Makes the compiler read from memory again what it read before, and not hold it in a register.
LOOMTILE_INLINE inline void memory_barrier() { asm volatile("" ::: "memory"); }

}  // namespace loomtile::inline LOOMTILE_ISA::detail
