// What the planner knows of the processor.
#pragma once

#include <string_view>

#include "loomtile/core/extents.hpp"
#include "loomtile/cpu/atoms/all.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct processor {
  int lanes = 4;  ///< floats in the widest vector
  int registers = 16;
  bool has_fma = false;
  bool has_masks = false;    ///< part of a vector loads and stores as fast as a whole one
  bool uses_arrays = false;  ///< vectors are plain arrays, of any width
  unsigned atoms = 0;        ///< a bit for each atom that it has, of those that are not everywhere
  index_t l1_bytes = 32 << 10;
  index_t l2_bytes = 512 << 10;
  index_t l3_bytes = 32 << 20;
  int l3_bytes_per_cycle = 16;  ///< that one core can stream
  bool follows_stores = false;  ///< its own prefetcher serves a run of stores, as it does loads
};

inline constexpr std::string_view instruction_set = LOOMTILE_QUOTE(LOOMTILE_ISA);

constexpr processor native_registers() {
#if defined(__CUDACC__)  // nvcc cannot compile xsimd 13 and later
  return {.uses_arrays = true};
#elif defined(__AVX512F__)
  return {.lanes = 16, .registers = 32, .has_fma = true, .has_masks = true};
#elif defined(__AVX__) && defined(__FMA__)
  return {.lanes = 8, .has_fma = true};
#elif defined(__AVX__)
  return {.lanes = 8};
#elif defined(__SSE2__)
  return {};
#elif defined(__aarch64__)
  return {.registers = 32, .has_fma = true};
#else
  return {.uses_arrays = true};
#endif
}

/// The caches that are usual in the family that `-march` names. Families are told by the macros
/// that both compilers define, which for Intel's are those of their instructions.
constexpr processor with_native_caches(processor cpu) {
  const auto kilobytes = [&](index_t l1, index_t l2, index_t l3) {
    cpu.l1_bytes = l1 << 10, cpu.l2_bytes = l2 << 10, cpu.l3_bytes = l3 << 10;
  };
#if defined(__znver5__)
  kilobytes(48, 1024, 32768);
#elif defined(__SSE4A__) && defined(__AVX512F__)  // Zen 4
  kilobytes(32, 1024, 32768);
#elif defined(__znver1__)
  kilobytes(32, 512, 8192);
#elif defined(__znver2__)
  kilobytes(32, 512, 16384);
#elif defined(__SSE4A__) && defined(__AVX2__)           // Zen 3
  kilobytes(32, 512, 32768);
#elif defined(__AMX_TILE__) || defined(__AMXTILE__)     // Sapphire Rapids
  kilobytes(48, 2048, 32768);
#elif defined(__AVX512VBMI2__) || defined(__AVXVNNI__)  // Ice Lake, Alder Lake
  kilobytes(48, 1280, 24576);
#elif defined(__AVX512F__)                              // Skylake's and Cascade Lake's Xeons
  kilobytes(32, 1024, 24576);
#elif defined(__aarch64__)
  kilobytes(64, 512, 8192);
#else
  kilobytes(32, 256, 8192);
#endif
  cpu.atoms = atoms_where([](const atom_info& info) { return info.is_native; });
#if defined(__AMX_TILE__) || defined(__AMXTILE__) || defined(__APPLE__)
  // These have instructions for bf16, but multiply floats at least as fast.
  cpu.atoms &= ~atoms_where([](const atom_info& info) { return info.takes_bf16; });
#endif
#if defined(__SSE4A__)  // AMD's
  cpu.follows_stores = true;
#elif defined(__AVX512F__)  // a Xeon's mesh
  cpu.l3_bytes_per_cycle = 4;
#endif
  return cpu;
}

/// The processor that this file is compiled for. It is not inline, because under nvcc it differs.
constexpr processor native_processor = with_native_caches(native_registers());

}  // namespace loomtile::inline LOOMTILE_ISA::detail
