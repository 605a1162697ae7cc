// CPU targets that plan for other processors, and run on this one.
#pragma once

#include "loomtile/loomtile.hpp"

namespace support {

namespace lt = loomtile;

/// AVX-512's plans, masks included, on plain arrays.
inline constexpr lt::detail::cpu_target<lt::detail::processor{
    .lanes = 16, .registers = 32, .has_fma = true, .has_masks = true, .uses_arrays = true}>
    sixteen_lanes{};

/// Zen 3 and Zen 4, the same on any machine. The stored plans of tests/snapshots are for these.
inline constexpr lt::detail::cpu_target<lt::detail::processor{
    .lanes = 8, .has_fma = true, .uses_arrays = true}>
    avx2{};
inline constexpr lt::detail::cpu_target<lt::detail::processor{
    .lanes = 16,
    .registers = 32,
    .has_fma = true,
    .has_masks = true,
    .uses_arrays = true,
    .atoms = lt::detail::atom_named("vnni"),
    .l2_bytes = 1 << 20}>
    avx512_vnni{};

/// The narrowest real vectors, as with SSE2 or NEON.
inline constexpr lt::detail::cpu_target<lt::detail::processor{
    .lanes = 4, .uses_arrays = lt::detail::native_processor.uses_arrays}>
    four_lanes{};

constexpr lt::detail::processor with_tiny_cache(lt::detail::processor cpu) {
  cpu.l1_bytes = 512;
  cpu.l2_bytes = 8 << 10;
  return cpu;
}

/// This processor with so little cache that small images take many bands and chunks of weights.
inline constexpr lt::detail::cpu_target<with_tiny_cache(lt::detail::native_processor)> tiny_cache{};

}  // namespace support
