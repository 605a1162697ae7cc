// A register of integers, on the compilers' own vector types. `array_vector` says what each
// operation means.
#pragma once

#include <cstdint>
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

/// The result of comparing two of `V`: all the bits of each lane where the comparison holds.
template <class V, class Bits>
struct lane_mask {
  using vector = V;

  /// From vectors of any type with lanes of the same size.
  template <class Picked>
  LOOMTILE_INLINE Picked pick(Picked yes, Picked no) const {
    return Picked::of(bits ? yes.native : no.native);
  }
  LOOMTILE_INLINE bool any() const {
    std::uint64_t words[sizeof bits / 8];
    __builtin_memcpy(words, &bits, sizeof bits);
    std::uint64_t all = 0;
    LOOMTILE_UNROLLED
    for (const std::uint64_t word : words) all |= word;
    return all != 0;
  }
  LOOMTILE_INLINE lane_mask operator!() const { return {~bits}; }
  LOOMTILE_INLINE lane_mask operator&&(lane_mask other) const { return {bits & other.bits}; }
  LOOMTILE_INLINE lane_mask operator||(lane_mask other) const { return {bits | other.bits}; }

  Bits bits;
};

#define LOOMTILE_LANE_COMPARISON(symbol)                                      \
  LOOMTILE_INLINE friend mask operator symbol(simd_vector a, simd_vector b) { \
    return {a.native symbol b.native};                                        \
  }
#define LOOMTILE_LANE_COMPARISONS \
  LOOMTILE_LANE_COMPARISON(<)     \
  LOOMTILE_LANE_COMPARISON(<=)    \
  LOOMTILE_LANE_COMPARISON(>)     \
  LOOMTILE_LANE_COMPARISON(>=) LOOMTILE_LANE_COMPARISON(==) LOOMTILE_LANE_COMPARISON(!=)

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
    } else if constexpr (size == 8) {
      using narrow_raw = typename compiler_vector<Narrow, Lanes>::type;
      return of(
          __builtin_convertvector(load_bytes<narrow_raw>(from, count * int{sizeof(Narrow)}), raw));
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

  /// Stores the first `count` of the `Part` lanes from `First`, which is a multiple of `Part`.
  template <int First, int Part>
  LOOMTILE_INLINE void store_part(T* to, int count) const {
    if constexpr (Part * size < 16) {
      using word = std::conditional_t<Part * size == 8, i64, i32>;
      using words = typename compiler_vector<word, Lanes / Part>::type;
      const typename compiler_vector<word, 16 / sizeof(word)>::type part{
          reinterpret_cast<words>(native)[First / Part]};
      store_bytes(to, part, count * size);
    } else {
      typename compiler_vector<T, Part>::type parts[Lanes / Part];
      __builtin_memcpy(parts, &native, sizeof parts);
      store_bytes(to, parts[First / Part], count * size);
    }
  }

  LOOMTILE_INLINE simd_vector<float, Lanes> to_floats() const {
    using floats = typename compiler_vector<float, Lanes>::type;
    return simd_vector<float, Lanes>::of(__builtin_convertvector(native, floats));
  }

  LOOMTILE_INLINE simd_vector to_integers() const { return *this; }

  template <class Narrow>
  LOOMTILE_INLINE simd_vector wrapped_to() const {
    constexpr int spare = 8 * (size - int{sizeof(Narrow)});
    using extending = std::conditional_t<std::is_signed_v<Narrow>, std::make_signed_t<T>,
                                         std::make_unsigned_t<T>>;
    return of(reinterpret_cast<typename compiler_vector<extending, Lanes>::type>(
                  reinterpret_cast<wrapping_raw>(native) << spare) >>
              spare);
  }

  LOOMTILE_INLINE simd_vector shifted_right(int bits) const { return of(native >> bits); }

  LOOMTILE_INLINE simd_vector in_register() const { return of(loaded_once(native)); }

  LOOMTILE_INLINE friend simd_vector operator+(simd_vector a, simd_vector b) {
    return of(reinterpret_cast<wrapping_raw>(a.native) + reinterpret_cast<wrapping_raw>(b.native));
  }
  LOOMTILE_INLINE friend simd_vector operator*(simd_vector a, simd_vector b) {
    return of(reinterpret_cast<wrapping_raw>(a.native) * reinterpret_cast<wrapping_raw>(b.native));
  }

  LOOMTILE_INLINE friend simd_vector operator-(simd_vector a, simd_vector b) {
    return of(reinterpret_cast<wrapping_raw>(a.native) - reinterpret_cast<wrapping_raw>(b.native));
  }

  /// No processor divides vectors of integers. Compilers turn a constant divisor into a product,
  /// and any other is done in doubles. The slightly larger dividend keeps a whole quotient from
  /// rounding down, even under -ffast-math, and lifts no other to the next integer.
  LOOMTILE_INLINE friend simd_vector quotient(simd_vector a, simd_vector b) {
    const mask negates = b == simd_vector(static_cast<T>(std::is_signed_v<T> ? -1 : 0));
    const raw divisor = (negates || b == simd_vector(0)).pick(simd_vector(1), b).native;
    raw result;
    if (__builtin_constant_p(divisor[0])) {
      result = a.native / divisor;
    } else {
      using doubles = typename compiler_vector<double, Lanes>::type;
      using whole = typename compiler_vector<i32, Lanes>::type;
      const doubles exact =
          __builtin_convertvector(__builtin_convertvector(a.native, whole), doubles) *
          (1 + 0x1p-40) / __builtin_convertvector(__builtin_convertvector(divisor, whole), doubles);
      result = __builtin_convertvector(__builtin_convertvector(exact, whole), raw);
    }
    return (b == simd_vector(0)).pick(b, negates.pick(simd_vector(0) - a, of(result)));
  }

  LOOMTILE_INLINE friend simd_vector maximum(simd_vector a, simd_vector b) {
    return of(a.native > b.native ? a.native : b.native);
  }
  LOOMTILE_INLINE friend simd_vector minimum(simd_vector a, simd_vector b) {
    return of(a.native < b.native ? a.native : b.native);
  }
  LOOMTILE_INLINE friend simd_vector at_least(simd_vector value, simd_vector floor) {
    return maximum(value, floor);
  }
  LOOMTILE_INLINE friend simd_vector at_most(simd_vector value, simd_vector ceiling) {
    return minimum(value, ceiling);
  }

  using mask = lane_mask<simd_vector, decltype(raw{} < raw{})>;
  LOOMTILE_LANE_COMPARISONS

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
