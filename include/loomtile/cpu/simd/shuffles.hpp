// Rearrangements of a few registers of elements of any size, on the compilers' own vector types.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/core/extents.hpp"
#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/simd/integer_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The widest register in which elements of `size` bytes are cheap to rearrange, or 0 for none.
constexpr int shuffle_bytes([[maybe_unused]] std::size_t size) {
#if !defined(LOOMTILE_USES_XSIMD)
  return 0;
#elif defined(__AVX512F__)
  return size >= 4 ? 64 : 32;
#elif defined(__AVX2__)
  return 32;
#else
  return 16;
#endif
}

template <class T, int Lanes, class = std::make_integer_sequence<int, Lanes>>
struct shuffles;

#if defined(LOOMTILE_USES_XSIMD)
/// Each function reads and writes one block of memory. `Lane` counts the lanes of a register.
template <class T, int Lanes, int... Lane>
struct shuffles<T, Lanes, std::integer_sequence<int, Lane...>> {
  using raw = typename compiler_vector<T, Lanes>::type;

  LOOMTILE_INLINE static raw load(const T* from) {
    raw loaded;
    __builtin_memcpy(&loaded, from, sizeof loaded);
    return loaded;
  }
  LOOMTILE_INLINE static void store(T* to, raw value) {
    __builtin_memcpy(to, &value, sizeof value);
  }
  LOOMTILE_INLINE static void fill(T* to, T value) { store(to, raw{} + value); }

  /// `from` is the last element in memory.
  LOOMTILE_INLINE static void reverse(T* to, const T* from) {
    const raw value = load(from - (Lanes - 1));
    store(to, __builtin_shufflevector(value, value, (Lanes - 1 - Lane)...));
  }

  /// A square of `Lanes` rows. The squares within each segment are transposed first, and then the
  /// segments are exchanged.
  LOOMTILE_INLINE static void transpose(T* to, index_t to_stride, const T* from,
                                        index_t from_stride) {
    raw rows[Lanes];
    LOOMTILE_UNROLLED
    for (raw& row : rows) row = load(from), from = address_barrier(from + from_stride);
    zip_all<1, segment, segment>(rows);
    zip_all<segment, Lanes, Lanes / segment>(rows);
    LOOMTILE_UNROLLED
    for (const raw& row : rows) store(to, row), to = address_barrier(to + to_stride);
  }

  /// From a register of each of `Count` planes to `Lanes` pixels of `Count` elements.
  template <int Count>
  LOOMTILE_INLINE static void interleave(T* to, const T* from, index_t plane_stride) {
    raw rows[Count];
    LOOMTILE_UNROLLED
    for (int k = 0; k < Count; ++k) rows[k] = load(from + k * plane_stride);
    if constexpr (Count == 3) {
      const raw spread[] = {to_thirds<0>(rows[0]), to_thirds<1>(rows[1]), to_thirds<2>(rows[2])};
      store_third(to, blend_planes<0>(spread));
      store_third(to + group, blend_planes<1>(spread));
      store_third(to + 2 * group, blend_planes<2>(spread));
    } else {
      zip_all<1, Lanes, Count>(rows);
      LOOMTILE_UNROLLED
      for (int k = 0; k < Count; ++k) store(to + k * Lanes, rows[k]);
    }
  }

  /// The reverse, of which only the first `planes` are stored.
  template <int Count>
  LOOMTILE_INLINE static void deinterleave(T* to, index_t plane_stride, index_t planes,
                                           const T* from) {
    const auto pair = [&](int k) LOOMTILE_INLINE { return load(from + k * Lanes); };
    if constexpr (Count == 2) {
      const raw rows[] = {pair(0), pair(1)};
      store(to, unzip<0>(rows[0], rows[1]));
      if (planes > 1) store(to + plane_stride, unzip<1>(rows[0], rows[1]));
    } else if constexpr (Count == 3) {
      const raw rows[] = {load_third(from), load_third(from + group), load_third(from + 2 * group)};
      store(to, plane_of<0>(rows));
      if (planes > 1) store(to + plane_stride, plane_of<1>(rows));
      if (planes > 2) store(to + 2 * plane_stride, plane_of<2>(rows));
    } else {
      const raw even[] = {unzip<0>(pair(0), pair(1)), unzip<0>(pair(2), pair(3))};
      const raw odd[] = {unzip<1>(pair(0), pair(1)), unzip<1>(pair(2), pair(3))};
      store(to, unzip<0>(even[0], even[1]));
      if (planes > 1) store(to + plane_stride, unzip<0>(odd[0], odd[1]));
      if (planes > 2) store(to + 2 * plane_stride, unzip<1>(even[0], even[1]));
      if (planes > 3) store(to + 3 * plane_stride, unzip<1>(odd[0], odd[1]));
    }
  }

 private:
  /// The lanes of 16 bytes, within which every processor shuffles cheaply.
  static constexpr int segment = Lanes * sizeof(T) < 16 ? Lanes : 16 / int{sizeof(T)};
  /// The lanes within which any permutation is one instruction.
  static constexpr int group = sizeof(T) >= 4 ? Lanes : segment;

  /// Within each `Span` lanes, alternates runs of `Run` lanes from one half of `a` and of `b`.
  template <int Run, int Span, int Half>
  LOOMTILE_INLINE static raw zip(raw a, raw b) {
    return __builtin_shufflevector(a, b,
                                   (Lane / Run % 2 * Lanes + Lane / Span * Span + Half * Span / 2 +
                                    Lane % Span / Run / 2 * Run + Lane % Run)...);
  }
  template <int Parity>
  LOOMTILE_INLINE static raw unzip(raw a, raw b) {
    return __builtin_shufflevector(a, b, (2 * Lane + Parity)...);
  }

  /// Interleaves each set of `Count` rows that are `Run` apart, by repeated perfect shuffles.
  template <int Run, int Span, int Count, int Rows>
  LOOMTILE_INLINE static void zip_all(raw (&rows)[Rows]) {
    if constexpr (Count > 1) {
      LOOMTILE_UNROLLED
      for (int left = Count; left > 1; left /= 2) {
        raw next[Rows];
        LOOMTILE_UNROLLED
        for (int row = 0; row < Rows; ++row) {
          const int place = row / Run % Count;
          const raw* const low = rows + row + (place / 2 - place) * Run;
          next[row] = place % 2 == 0 ? zip<Run, Span, 0>(*low, low[Count / 2 * Run])
                                     : zip<Run, Span, 1>(*low, low[Count / 2 * Run]);
        }
        LOOMTILE_UNROLLED
        for (int row = 0; row < Rows; ++row) rows[row] = next[row];
      }
    }
  }

  // Three and a group's size have no common factor. So among three groups of interleaved elements,
  // those of one plane are all in different lanes: two blends collect them, and a permutation
  // orders them. A register of two groups holds them three groups apart.

  LOOMTILE_INLINE static raw load_third(const T* from) {
    if constexpr (group == Lanes) {
      return load(from);
    } else {
      using half = shuffles<T, group>;
      return __builtin_shufflevector(half::load(from), half::load(from + 3 * group), Lane...);
    }
  }
  LOOMTILE_INLINE static void store_third(T* to, raw value) {
    if constexpr (group == Lanes) {
      store(to, value);
    } else {
      shuffles<T, group>::template store_halves<3 * group>(to, value);
    }
  }
  template <int Distance>
  LOOMTILE_INLINE static void store_halves(T* to, auto whole) {
    store(to, __builtin_shufflevector(whole, whole, Lane...));
    store(to + Distance, __builtin_shufflevector(whole, whole, (Lanes + Lane)...));
  }
  template <class, int, class>
  friend struct shuffles;

  static constexpr int plane_at(int third, int lane) { return (third * group + lane % group) % 3; }
  static constexpr int pixel_at(int plane, int lane) {
    const int third = plane_at(0, lane) == plane ? 0 : plane_at(1, lane) == plane ? 1 : 2;
    return lane / group * group + (third * group + lane % group) / 3;
  }

  template <int Plane>
  LOOMTILE_INLINE static raw plane_of(const raw (&thirds)[3]) {
    const raw two = __builtin_shufflevector(thirds[0], thirds[1],
                                            (Lane + (plane_at(1, Lane) == Plane ? Lanes : 0))...);
    const raw all = __builtin_shufflevector(two, thirds[2],
                                            (Lane + (plane_at(2, Lane) == Plane ? Lanes : 0))...);
    return __builtin_shufflevector(all, all,
                                   (Lane / group * group + (3 * Lane + Plane) % group)...);
  }
  template <int Plane>
  LOOMTILE_INLINE static raw to_thirds(raw plane) {
    return __builtin_shufflevector(plane, plane, pixel_at(Plane, Lane)...);
  }
  template <int Third>
  LOOMTILE_INLINE static raw blend_planes(const raw (&planes)[3]) {
    const raw two = __builtin_shufflevector(planes[0], planes[1],
                                            (Lane + (plane_at(Third, Lane) == 1 ? Lanes : 0))...);
    return __builtin_shufflevector(two, planes[2],
                                   (Lane + (plane_at(Third, Lane) == 2 ? Lanes : 0))...);
  }
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
