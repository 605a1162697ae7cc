// Integers and narrow types in the lanes of a vector, a lane at a time. This defines them for every
// vector type, and `simd_vector` hides those for which it has instructions.
#pragma once

#include <concepts>
#include <cstdint>

#include "loomtile/core/math.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The type of the bytes that a dot product multiplies weights of type `W` by.
template <class W>
#if defined(__aarch64__)
using dot_partner = W;
#else
using dot_partner = std::conditional_t<std::same_as<W, u8>, i8, u8>;
#endif

template <class V, int Lanes>
struct plain_integers {
  /// The first `count` elements as floats, and then zeros.
  template <class T>
  static V widen(const T* from, int count) {
    float lanes[Lanes]{};
    for (int i = 0; i < count; ++i) lanes[i] = static_cast<float>(from[i]);
    return V::load(lanes);
  }

  /// For bytes, each lane must hold one.
  template <class T>
  static void narrow(V value, T* to, int count) {
    const auto lanes = with_bits_of<row<float>>(value);
    for (int i = 0; i < count; ++i) to[i] = static_cast<T>(lanes.of[i]);
  }

  template <class T>
  LOOMTILE_HOST_DEVICE V rounded_to() const {
    auto lanes = with_bits_of<row<float>>(self());
    for (float& lane : lanes.of) lane = T(lane);
    return with_bits_of<V>(lanes);
  }

  LOOMTILE_HOST_DEVICE V value_barrier() const {
    auto lanes = with_bits_of<row<float>>(self());
    for (float& lane : lanes.of) lane = detail::value_barrier(lane);
    return with_bits_of<V>(lanes);
  }

  LOOMTILE_HOST_DEVICE V from_integers() const {
    return each<float, i32>(self(), self(),
                            [](i32 lane, i32 /*same*/) { return static_cast<float>(lane); });
  }
  /// Of whole numbers.
  V to_integers() const {
    return each<i32, float>(self(), self(),
                            [](float lane, float /*same*/) { return static_cast<i32>(lane); });
  }
  LOOMTILE_HOST_DEVICE static V add_integers(V a, V b) {
    return each<std::uint32_t, std::uint32_t>(
        a, b, [](std::uint32_t p, std::uint32_t q) { return p + q; });
  }
  static V multiply_integers(V a, V b) {
    return each<std::uint32_t, std::uint32_t>(
        a, b, [](std::uint32_t p, std::uint32_t q) { return p * q; });
  }

  /// Two bytes for each lane, as two integers of 16 bits.
  template <class W>
  static V load_pairs(const W* from) {
    row<std::int16_t, 2> lanes;
    for (int i = 0; i < 2 * Lanes; ++i) lanes.of[i] = +from[i];
    return with_bits_of<V>(lanes);
  }

  /// Adds the products within each lane to its i32.
  static void add_pair_products(V& sums, V a, V b) {
    add_products<std::int16_t, std::int16_t>(sums, a, b);
  }
  template <class W>
  static void add_quad_products(V& sums, V weights, V cells) {
    add_products<W, dot_partner<W>>(sums, weights, cells);
  }

 private:
  template <class T, int InLane = 1>
  struct row {
    T of[Lanes * InLane];
  };

  LOOMTILE_HOST_DEVICE const V& self() const { return static_cast<const V&>(*this); }

  LOOMTILE_CALLS_EITHER
  template <class To, class From>
  LOOMTILE_HOST_DEVICE static V each(V a, V b, auto combine) {
    const auto first = with_bits_of<row<From>>(a);
    const auto second = with_bits_of<row<From>>(b);
    row<To> result;
    for (int i = 0; i < Lanes; ++i) result.of[i] = combine(first.of[i], second.of[i]);
    return with_bits_of<V>(result);
  }

  template <class A, class B>
  static void add_products(V& sums, V a, V b) {
    constexpr int in_lane = 4 / sizeof(A);
    const auto first = with_bits_of<row<A, in_lane>>(a);
    const auto second = with_bits_of<row<B, in_lane>>(b);
    auto totals = with_bits_of<row<std::uint32_t>>(sums);
    for (int i = 0; i < Lanes * in_lane; ++i)
      totals.of[i / in_lane] += static_cast<std::uint32_t>(first.of[i] * second.of[i]);
    sums = with_bits_of<V>(totals);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
