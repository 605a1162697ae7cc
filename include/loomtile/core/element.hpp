// The types that a tensor can hold.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "loomtile/core/half.hpp"

namespace loomtile::inline LOOMTILE_ISA {

using u8 = std::uint8_t;    ///< Unsigned integers of 8 bits.
using i8 = std::int8_t;     ///< Signed integers of 8 bits.
using u16 = std::uint16_t;  ///< Unsigned integers of 16 bits.
using i16 = std::int16_t;   ///< Signed integers of 16 bits.
using i32 = std::int32_t;   ///< Signed integers of 32 bits.
using i64 = std::int64_t;   ///< Signed integers of 64 bits.
using f32 = float;          ///< Floats of 32 bits.

/// A type that an expression can compute with: one of the integers or floats here, or `bool`.
template <class T>
concept element = std::same_as<T, f32> || std::same_as<T, u8> || std::same_as<T, i8> ||
                  std::same_as<T, u16> || std::same_as<T, i16> || std::same_as<T, i32> ||
                  std::same_as<T, i64> || std::same_as<T, bool> || detail::half_float<T>;

namespace detail {

/// An element type as a value, for shape rules and the planner. Nodes' ids depend on these values,
/// so new ones go last.
enum class dtype : std::uint8_t { f32, u8, i8, i32, i64, boolean, f16, bf16, i16, u16 };

template <element T>
inline constexpr dtype dtype_of = std::same_as<T, f32>    ? dtype::f32
                                  : std::same_as<T, u8>   ? dtype::u8
                                  : std::same_as<T, i8>   ? dtype::i8
                                  : std::same_as<T, i32>  ? dtype::i32
                                  : std::same_as<T, i64>  ? dtype::i64
                                  : std::same_as<T, f16>  ? dtype::f16
                                  : std::same_as<T, bf16> ? dtype::bf16
                                  : std::same_as<T, i16>  ? dtype::i16
                                  : std::same_as<T, u16>  ? dtype::u16
                                                          : dtype::boolean;

f32 element_with(std::integral_constant<dtype, dtype::f32>);
u8 element_with(std::integral_constant<dtype, dtype::u8>);
i8 element_with(std::integral_constant<dtype, dtype::i8>);
i32 element_with(std::integral_constant<dtype, dtype::i32>);
i64 element_with(std::integral_constant<dtype, dtype::i64>);
bool element_with(std::integral_constant<dtype, dtype::boolean>);
f16 element_with(std::integral_constant<dtype, dtype::f16>);
bf16 element_with(std::integral_constant<dtype, dtype::bf16>);
i16 element_with(std::integral_constant<dtype, dtype::i16>);
u16 element_with(std::integral_constant<dtype, dtype::u16>);

template <dtype Type>
using element_of = decltype(element_with(std::integral_constant<dtype, Type>{}));

inline constexpr char dtype_names[][5] = {"f32",  "u8",  "i8",   "i32", "i64",
                                          "bool", "f16", "bf16", "i16", "u16"};
inline constexpr int dtype_count = sizeof dtype_names / sizeof dtype_names[0];
constexpr std::string_view name_of(dtype type) { return dtype_names[static_cast<int>(type)]; }

constexpr bool is_byte(dtype type) { return type == dtype::u8 || type == dtype::i8; }
constexpr bool is_half(dtype type) { return type == dtype::f16 || type == dtype::bf16; }
constexpr bool is_floating(dtype type) { return type == dtype::f32 || is_half(type); }

constexpr int size_of(dtype type) {
  constexpr int sizes[] = {sizeof(f32),  sizeof(u8),  sizeof(i8),   sizeof(i32), sizeof(i64),
                           sizeof(bool), sizeof(f16), sizeof(bf16), sizeof(i16), sizeof(u16)};
  return sizes[static_cast<int>(type)];
}

/// Whether it is an integer of 8 or 16 bits, so that a float holds each of its values.
constexpr bool is_narrow_integer(dtype type) {
  return is_byte(type) || type == dtype::i16 || type == dtype::u16;
}

}  // namespace detail
}  // namespace loomtile::inline LOOMTILE_ISA
