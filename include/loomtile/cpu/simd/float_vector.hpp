// A register of floats, over xsimd. `array_vector` says what each operation means.
#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include "loomtile/cpu/simd/float_functions.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

#if defined(LOOMTILE_USES_XSIMD)
template <int Lanes>
class simd_vector<float, Lanes> {
  using machine = instructions<Lanes>;
  using raw = typename machine::raw;
  using batch = xsimd::batch<float, typename machine::arch>;
  using any_word [[gnu::may_alias]] = std::uint32_t;
  using integers = decltype(raw{} < raw{});
  using words = typename compiler_vector<std::uint32_t, Lanes>::type;

 public:
  using value_type = float;
  template <class U>
  using register_of = simd_vector<U, Lanes * 4 / int{sizeof(U)}>;
  using functions = float_functions<Lanes>;
  using quad = simd_vector<float, 4>;
  static constexpr int lanes = Lanes;
  static constexpr bool has_masks = requires(const float* from) { machine::load(from, 0U); };

  simd_vector() = default;
  LOOMTILE_INLINE explicit simd_vector(float value) : native(batch(value)) {}

  LOOMTILE_INLINE static simd_vector load(const float* from) {
    return of(batch::load_unaligned(from));
  }
  LOOMTILE_INLINE void store(float* to) const { batch(native).store_unaligned(to); }

  LOOMTILE_INLINE static simd_vector load_first(const float* from, int count) {
    if constexpr (has_masks) {
      return of(machine::load(from, (1U << count) - 1));
    } else {
      simd_vector result(0.0F);
      for (int i = 0; i < Lanes; ++i) {
        if (i < count)
          result.native[i] = with_bits_of<float>(*reinterpret_cast<const any_word*>(from + i));
      }
      return result;
    }
  }

  LOOMTILE_INLINE void store_first(float* to, int count) const {
    if constexpr (has_masks) {
      machine::store(to, (1U << count) - 1, native);
    } else {
      float all[Lanes];
      store(all);
      // Pieces of fixed size, because a loop would become a call to memcpy.
      const float* from = all;
      const auto copy_piece = [&](int size) LOOMTILE_INLINE {
        if (size > Lanes || (count & size) == 0) return;
        __builtin_memcpy(to, from, static_cast<std::size_t>(size) * sizeof(float));
        to += size;
        from += size;
      };
      copy_piece(8), copy_piece(4), copy_piece(2), copy_piece(1);
    }
  }

  LOOMTILE_INLINE static simd_vector load_every_second(const float* from) {
    return every_second(load(from).native, load(from + Lanes - 1).native,
                        std::make_integer_sequence<int, Lanes>{});
  }

  LOOMTILE_INLINE static simd_vector load_every_second(const float* from, int count) {
    const int touched = 2 * count - 1;
    return every_second(
        load_first(from, touched < Lanes ? touched : Lanes).native,
        load_first(from + Lanes - 1, touched < Lanes ? 0 : touched - Lanes + 1).native,
        std::make_integer_sequence<int, Lanes>{});
  }

  template <int First>
  LOOMTILE_INLINE static simd_vector from_lane(simd_vector low, simd_vector high) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) LOOMTILE_INLINE {
      return of(__builtin_shufflevector(low.native, high.native, (First + Lane)...));
    }(std::make_integer_sequence<int, Lanes>{});
  }

  template <int Distance>
  LOOMTILE_INLINE simd_vector exchanged() const {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) LOOMTILE_INLINE {
      return of(__builtin_shufflevector(native, native, (Lane ^ Distance)...));
    }(std::make_integer_sequence<int, Lanes>{});
  }

  LOOMTILE_INLINE float first_lane() const { return native[0]; }

  LOOMTILE_INLINE simd_vector in_register() const { return of(loaded_once(native)); }

  LOOMTILE_INLINE void accumulate(simd_vector a, simd_vector b) {
#if defined(__FMA__) && !defined(__clang__)
    // Given the intrinsic, g++ moves sums between registers until a tile that just fits spills.
    asm volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}"
                 : "+v"(native)
                 : "v"(a.native), "v"(b.native));
#else
    *this = multiply_add(a, b, *this);
#endif
  }

  LOOMTILE_INLINE friend simd_vector operator+(simd_vector a, simd_vector b) {
    return result_of(batch(a.native) + batch(b.native));
  }
  LOOMTILE_INLINE friend simd_vector operator-(simd_vector a, simd_vector b) {
    return result_of(batch(a.native) - batch(b.native));
  }
  LOOMTILE_INLINE friend simd_vector operator*(simd_vector a, simd_vector b) {
    return result_of(batch(a.native) * batch(b.native));
  }
  LOOMTILE_INLINE friend simd_vector operator/(simd_vector a, simd_vector b) {
    return of(divide_lanes(a.native, b.native));
  }
  LOOMTILE_INLINE friend simd_vector multiply_add(simd_vector a, simd_vector b, simd_vector c) {
    if constexpr (requires { machine::fused(a.native, b.native, c.native); }) {
      return result_of(machine::fused(a.native, b.native, c.native));
    } else {
      return result_of(xsimd::fma(batch(a.native), batch(b.native), batch(c.native)));
    }
  }
  LOOMTILE_INLINE friend simd_vector maximum(simd_vector a, simd_vector b) {
    return of(machine::keep_nan(machine::larger(a.native, b.native), a.native));
  }
  LOOMTILE_INLINE friend simd_vector at_least(simd_vector value, simd_vector floor) {
    return of(machine::larger(floor.native, value.native));
  }
  LOOMTILE_INLINE friend simd_vector at_most(simd_vector value, simd_vector ceiling) {
    return of(machine::smaller(ceiling.native, value.native));
  }
  LOOMTILE_INLINE simd_vector clamp(simd_vector low, simd_vector high) const {
    return of(machine::smaller(machine::larger(native, low.native), high.native));
  }
  LOOMTILE_INLINE friend simd_vector minimum(simd_vector a, simd_vector b) {
    return of(machine::keep_nan(machine::smaller(a.native, b.native), a.native));
  }
  LOOMTILE_INLINE simd_vector square_root() const { return of(root_of_lanes<machine>(native)); }

  template <class Narrow>
  LOOMTILE_INLINE static simd_vector widen(const Narrow* from, int count = Lanes) {
    if constexpr (std::integral<Narrow>) {
      return register_of<i32>::widen(from, count).to_floats();
    } else if constexpr (std::same_as<Narrow, bf16>) {
      const auto halves = register_of<i32>::widen(reinterpret_cast<const u16*>(from), count);
      return of(reinterpret_cast<raw>(reinterpret_cast<words>(halves.native) << 16));
    } else if constexpr (requires { conversions<Lanes>::widen(from, count); }) {
      return of(conversions<Lanes>::widen(from, count));
    } else {
      return widen_by_lane<simd_vector>(from, count);
    }
  }
  template <class Narrow>
  LOOMTILE_INLINE void narrow(Narrow* to, int count) const {
    if constexpr (std::integral<Narrow>) {
      to_integers().narrow(to, count);
    } else if constexpr (std::same_as<Narrow, bf16>) {
      register_of<i32>::of(with_bf16_on_top() >> 16).narrow(reinterpret_cast<u16*>(to), count);
    } else if constexpr (requires { conversions<Lanes>::narrow(native, to, count); }) {
      conversions<Lanes>::narrow(native, to, count);
    } else {
      narrow_by_lane(*this, to, count);
    }
  }
  template <class Narrow>
  LOOMTILE_INLINE simd_vector rounded_to() const {
    if constexpr (std::same_as<Narrow, bf16>) {
      return of(reinterpret_cast<raw>(with_bf16_on_top() & 0xFFFF0000));
    } else {
      Narrow stored[Lanes];
      narrow(stored, Lanes);
      return widen(stored);
    }
  }
  LOOMTILE_INLINE static simd_vector bf16_pairs(simd_vector first, simd_vector second) {
    return of(reinterpret_cast<raw>(first.with_bf16_on_top() >> 16 |
                                    (second.with_bf16_on_top() & 0xFFFF0000)));
  }
  LOOMTILE_INLINE simd_vector<i32, Lanes> to_integers() const {
    return simd_vector<i32, Lanes>::of(__builtin_convertvector(native, integers));
  }

  LOOMTILE_INLINE simd_vector value_barrier() const { return of(detail::value_barrier(native)); }

  using mask = lane_mask<simd_vector, integers>;
  LOOMTILE_LANE_COMPARISONS

  LOOMTILE_INLINE static simd_vector of(raw value) {
    simd_vector result;
    result.native = value;
    return result;
  }

  raw native;  ///< for intrinsics and assembly

 private:
  LOOMTILE_INLINE static simd_vector result_of(raw arithmetic) {
    return as_written(of(arithmetic));
  }

  /// The upper half of each lane is the nearest bf16.
  LOOMTILE_INLINE words with_bf16_on_top() const {
    const auto all = reinterpret_cast<words>(native);
    return reinterpret_cast<integers>(all & 0x7FFFFFFF) > 0x7F800000
               ? all | 0x400000
               : all + 0x7FFF + (all >> 16 & 1);
  }

  /// `high` starts at the last lane of `low`.
  template <int... Lane>
  LOOMTILE_INLINE static simd_vector every_second(raw low, raw high,
                                                  std::integer_sequence<int, Lane...> /*lanes*/) {
    if constexpr (requires { machine::every_second(low, high); }) {
      return of(machine::every_second(low, high));
    } else {
      return of(__builtin_shufflevector(low, high, (2 * Lane + (2 * Lane >= Lanes ? 1 : 0))...));
    }
  }
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
