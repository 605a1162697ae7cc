// A register of integers, on the compilers' own vector types. `array_vector` says what each
// operation means.
#pragma once

#include <type_traits>

#include "loomtile/cpu/simd/by_lane.hpp"
#include "loomtile/cpu/simd/conversions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// float_vector.hpp has the specialisation for floats.
template <class T, int Lanes>
class simd_vector;

#if defined(LOOMTILE_USES_XSIMD)
template <class T, int Lanes>
struct compiler_vector {
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on an alias
  typedef T type __attribute__((vector_size(sizeof(T) * Lanes)));
};

template <class T, int Lanes>
class simd_vector {
  using raw = typename compiler_vector<T, Lanes>::type;
  using wrapping_raw = typename compiler_vector<std::make_unsigned_t<T>, Lanes>::type;
  static constexpr int size = sizeof(T);
  using machine = conversions<Lanes * size / 4>;

 public:
  using value_type = T;
  static constexpr int lanes = Lanes;
  template <class U>
  using register_of = simd_vector<U, Lanes* int{sizeof(T)} / int{sizeof(U)}>;

  simd_vector() = default;
  LOOMTILE_INLINE explicit simd_vector(T value) : native(raw{} + value) {}

  LOOMTILE_INLINE static simd_vector load(const T* from) {
    raw loaded;
    __builtin_memcpy(&loaded, from, sizeof loaded);
    return of(loaded);
  }
  LOOMTILE_INLINE void store(T* to) const { __builtin_memcpy(to, &native, sizeof native); }

  LOOMTILE_INLINE static simd_vector load_first(const T* from, int count) {
    return of(load_bytes<raw>(from, count * size));
  }
  LOOMTILE_INLINE void store_first(T* to, int count) const {
    store_bytes(to, native, count * size);
  }

  template <class Narrow>
  LOOMTILE_INLINE static simd_vector widen(const Narrow* from, int count = Lanes) {
    if constexpr (sizeof(Narrow) == size) {
      return of(load_bytes<raw>(from, count * size));
    } else if constexpr (requires { machine::template widen<size>(from, count); }) {
      return of(machine::template widen<size>(from, count));
    } else {
      return widen_by_lane<simd_vector>(from, count);
    }
  }
  template <class Narrow>
  LOOMTILE_INLINE void narrow(Narrow* to, int count) const {
    if constexpr (sizeof(Narrow) == size) {
      store_bytes(to, native, count * size);
    } else if constexpr (requires { machine::template narrow<size>(native, to, count); }) {
      machine::template narrow<size>(native, to, count);
    } else {
      narrow_by_lane(*this, to, count);
    }
  }

  LOOMTILE_INLINE simd_vector<float, Lanes> to_floats() const {
    using floats = typename compiler_vector<float, Lanes>::type;
    return simd_vector<float, Lanes>::of(__builtin_convertvector(native, floats));
  }

  LOOMTILE_INLINE simd_vector in_register() const { return of(loaded_once(native)); }

  LOOMTILE_INLINE friend simd_vector operator+(simd_vector a, simd_vector b) {
    return of(reinterpret_cast<wrapping_raw>(a.native) + reinterpret_cast<wrapping_raw>(b.native));
  }
  LOOMTILE_INLINE friend simd_vector operator*(simd_vector a, simd_vector b) {
    return of(reinterpret_cast<wrapping_raw>(a.native) * reinterpret_cast<wrapping_raw>(b.native));
  }

  /// The bits of any register of the same size.
  LOOMTILE_INLINE static simd_vector of(auto bits) {
    simd_vector result;
    result.native = reinterpret_cast<raw>(bits);
    return result;
  }

  raw native;  ///< for intrinsics and assembly
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
