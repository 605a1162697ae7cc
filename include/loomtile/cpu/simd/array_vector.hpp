// A vector as a plain array. It runs plans of any width on any processor, and defines what the
// operations of `simd_vector` mean.
#pragma once

#include "loomtile/core/math.hpp"
#include "loomtile/cpu/simd/by_lane.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `T` is float or an integer. Integers wrap around.
template <class T, int Lanes, bool Masks>
class array_vector {
 public:
  using value_type = T;
  static constexpr int lanes = Lanes;
  /// Whether the first few lanes load and store as fast as all of them.
  static constexpr bool has_masks = Masks;
  /// A vector of the same size in bytes, with lanes of another type.
  template <class U>
  using register_of = array_vector<U, Lanes* int{sizeof(T)} / int{sizeof(U)}, Masks>;
  /// The narrowest vector of floats.
  using quad = array_vector<float, 4, Masks>;

  array_vector() = default;
  LOOMTILE_HOST_DEVICE explicit array_vector(T value) {
    LOOMTILE_UNROLLED
    for (T& lane : lanes_) lane = value;
  }

  LOOMTILE_HOST_DEVICE static array_vector load(const T* from) {
    array_vector result;
    __builtin_memcpy(result.lanes_, from, sizeof result.lanes_);
    return result;
  }
  LOOMTILE_HOST_DEVICE void store(T* to) const { store_first(to, Lanes); }

  /// Touches only the first `count` elements. The other lanes are zero.
  LOOMTILE_HOST_DEVICE static array_vector load_first(const T* from, int count) {
    array_vector result(0);
    __builtin_memcpy(result.lanes_, from, static_cast<unsigned>(count) * sizeof(T));
    return result;
  }
  LOOMTILE_HOST_DEVICE void store_first(T* to, int count) const {
    __builtin_memcpy(to, lanes_, static_cast<unsigned>(count) * sizeof(T));
  }

  /// The same for elements of a narrower type.
  static array_vector widen(const auto* from, int count = Lanes) {
    return widen_by_lane<array_vector>(from, count);
  }
  void narrow(auto* to, int count) const { narrow_by_lane(*this, to, count); }

  template <class Narrow>
  LOOMTILE_HOST_DEVICE array_vector rounded_to() const {
    return each([&](int i) { return static_cast<T>(Narrow(lanes_[i])); });
  }
  /// Each lane holds the bits of two bf16, one rounded from each vector.
  static array_vector bf16_pairs(array_vector first, array_vector second) {
    bf16 pairs[Lanes][2];
    for (int i = 0; i < Lanes; ++i)
      pairs[i][0] = bf16(first.lanes_[i]), pairs[i][1] = bf16(second.lanes_[i]);
    return with_bits_of<array_vector>(pairs);
  }
  LOOMTILE_HOST_DEVICE array_vector<float, Lanes, Masks> to_floats() const {
    return converted_to<float>();
  }
  /// Floats are cut toward zero, and must then fit an i32. Integers stay as they are.
  auto to_integers() const { return converted_to<std::conditional_t<std::integral<T>, T, i32>>(); }
  /// Keeps the bits that an integer of type `Narrow` has, with that type's sign.
  template <class Narrow>
  array_vector wrapped_to() const {
    return each([&](int i) { return static_cast<T>(static_cast<Narrow>(lanes_[i])); });
  }

  array_vector shifted_right(int bits) const {
    return each([&](int i) { return static_cast<T>(lanes_[i] >> bits); });
  }

  LOOMTILE_HOST_DEVICE array_vector value_barrier() const {
    return each([&](int i) { return detail::value_barrier(lanes_[i]); });
  }

  /// `from[0], from[2], ...`. Touches nothing past the last of those.
  static array_vector load_every_second(const float* from) {
    return each([&](int i) { return from[2 * i]; });
  }

  /// The first `count` of those, and then zeros.
  static array_vector load_every_second(const float* from, int count) {
    float values[Lanes]{};
    for (int i = 0; i < count; ++i) values[i] = from[2 * i];
    return load(values);
  }

  /// The lanes of `low` from `First` on, and then the first of `high`.
  template <int First>
  static array_vector from_lane(array_vector low, array_vector high) {
    return each(
        [&](int i) { return (First + i < Lanes ? low : high).lanes_[(First + i) % Lanes]; });
  }

  /// Lanes that are `Distance` apart, a power of two, change places.
  template <int Distance>
  array_vector exchanged() const {
    return each([&](int i) { return lanes_[i ^ Distance]; });
  }

  T first_lane() const { return lanes_[0]; }

  /// The same value. It tells the compiler to load it once for several uses.
  array_vector in_register() const { return *this; }

  /// Adds `a * b`, in a register tile.
  void accumulate(array_vector a, array_vector b) { *this = multiply_add(a, b, *this); }

  LOOMTILE_HOST_DEVICE friend array_vector operator+(array_vector a, array_vector b) {
    return each(
        [&](int i) { return static_cast<T>(wrapping(a.lanes_[i]) + wrapping(b.lanes_[i])); });
  }
  LOOMTILE_HOST_DEVICE friend array_vector operator-(array_vector a, array_vector b) {
    return each(
        [&](int i) { return static_cast<T>(wrapping(a.lanes_[i]) - wrapping(b.lanes_[i])); });
  }
  LOOMTILE_HOST_DEVICE friend array_vector operator*(array_vector a, array_vector b) {
    return each(
        [&](int i) { return static_cast<T>(wrapping(a.lanes_[i]) * wrapping(b.lanes_[i])); });
  }
  LOOMTILE_HOST_DEVICE friend array_vector operator/(array_vector a, array_vector b) {
    return each([&](int i) { return quotient(a.lanes_[i], b.lanes_[i]); });
  }
  LOOMTILE_HOST_DEVICE friend array_vector multiply_add(array_vector a, array_vector b,
                                                        array_vector c) {
    return each([&](int i) { return a.lanes_[i] * b.lanes_[i] + c.lanes_[i]; });
  }
  LOOMTILE_HOST_DEVICE friend array_vector maximum(array_vector a, array_vector b) {
    return each([&](int i) { return detail::maximum(a.lanes_[i], b.lanes_[i]); });
  }
  LOOMTILE_HOST_DEVICE friend array_vector at_least(array_vector value, array_vector floor) {
    return each([&](int i) { return detail::at_least(value.lanes_[i], floor.lanes_[i]); });
  }
  LOOMTILE_HOST_DEVICE friend array_vector at_most(array_vector value, array_vector ceiling) {
    return each([&](int i) { return detail::at_most(value.lanes_[i], ceiling.lanes_[i]); });
  }
  LOOMTILE_HOST_DEVICE array_vector clamp(array_vector low, array_vector high) const {
    return each([&](int i) { return detail::clamp(lanes_[i], low.lanes_[i], high.lanes_[i]); });
  }
  LOOMTILE_HOST_DEVICE friend array_vector minimum(array_vector a, array_vector b) {
    return each([&](int i) { return detail::minimum(a.lanes_[i], b.lanes_[i]); });
  }
  LOOMTILE_HOST_DEVICE array_vector square_root() const {
    return each([&](int i) { return math::sqrt(lanes_[i]); });
  }

  /// A truth for each lane.
  struct mask {
    using vector = array_vector;
    /// From vectors of any type with as many lanes.
    template <class Picked>
    LOOMTILE_HOST_DEVICE Picked pick(Picked yes, Picked no) const {
      for (int i = 0; i < Lanes; ++i) {
        if (((bits >> i) & 1U) != 0) no.lanes_[i] = yes.lanes_[i];
      }
      return no;
    }
    LOOMTILE_HOST_DEVICE bool any() const { return bits << (64 - Lanes) != 0; }
    LOOMTILE_HOST_DEVICE mask operator!() const { return {~bits}; }
    LOOMTILE_HOST_DEVICE mask operator&&(mask other) const { return {bits & other.bits}; }
    LOOMTILE_HOST_DEVICE mask operator||(mask other) const { return {bits | other.bits}; }
    std::uint64_t bits;
  };

  LOOMTILE_HOST_DEVICE friend mask operator<(array_vector a, array_vector b) {
    return where([&](int i) { return a.lanes_[i] < b.lanes_[i]; });
  }
  LOOMTILE_HOST_DEVICE friend mask operator<=(array_vector a, array_vector b) {
    return where([&](int i) { return a.lanes_[i] <= b.lanes_[i]; });
  }
  LOOMTILE_HOST_DEVICE friend mask operator>(array_vector a, array_vector b) { return b < a; }
  LOOMTILE_HOST_DEVICE friend mask operator>=(array_vector a, array_vector b) { return b <= a; }
  LOOMTILE_HOST_DEVICE friend mask operator==(array_vector a, array_vector b) {
    return a <= b && b <= a;
  }
  LOOMTILE_HOST_DEVICE friend mask operator!=(array_vector a, array_vector b) { return !(a == b); }

 private:
  template <class, int, bool>
  friend class array_vector;

  template <class U>
  LOOMTILE_HOST_DEVICE array_vector<U, Lanes, Masks> converted_to() const {
    U converted[Lanes];
    for (int i = 0; i < Lanes; ++i) converted[i] = static_cast<U>(lanes_[i]);
    return array_vector<U, Lanes, Masks>::load(converted);
  }

  LOOMTILE_CALLS_EITHER
  LOOMTILE_HOST_DEVICE static mask where(auto holds) {
    std::uint64_t bits = 0;
    for (int i = 0; i < Lanes; ++i) bits |= holds(i) ? std::uint64_t{1} << i : 0;
    return {bits};
  }

  LOOMTILE_CALLS_EITHER
  LOOMTILE_HOST_DEVICE static array_vector each(auto lane_value) {
    array_vector result;
    for (int i = 0; i < Lanes; ++i) result.lanes_[i] = as_written(lane_value(i));
    return result;
  }

  T lanes_[Lanes];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
