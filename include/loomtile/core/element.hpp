// The types that a tensor can hold.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA {

using u8 = std::uint8_t;
using i8 = std::int8_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f32 = float;

/// A type that an expression can compute with.
template <class T>
concept element = std::same_as<T, f32> || std::same_as<T, u8> || std::same_as<T, i8> ||
                  std::same_as<T, i32> || std::same_as<T, i64> || std::same_as<T, bool>;

namespace detail {

/// An element type as a value, for shape rules and the planner.
enum class dtype : std::uint8_t { f32, u8, i8, i32, i64, boolean };

template <element T>
inline constexpr dtype dtype_of = std::same_as<T, f32>   ? dtype::f32
                                  : std::same_as<T, u8>  ? dtype::u8
                                  : std::same_as<T, i8>  ? dtype::i8
                                  : std::same_as<T, i32> ? dtype::i32
                                  : std::same_as<T, i64> ? dtype::i64
                                                         : dtype::boolean;

f32 element_with(std::integral_constant<dtype, dtype::f32>);
u8 element_with(std::integral_constant<dtype, dtype::u8>);
i8 element_with(std::integral_constant<dtype, dtype::i8>);
i32 element_with(std::integral_constant<dtype, dtype::i32>);
i64 element_with(std::integral_constant<dtype, dtype::i64>);
bool element_with(std::integral_constant<dtype, dtype::boolean>);

template <dtype Type>
using element_of = decltype(element_with(std::integral_constant<dtype, Type>{}));

constexpr std::string_view name_of(dtype type) {
  constexpr std::string_view names[] = {"f32", "u8", "i8", "i32", "i64", "bool"};
  return names[static_cast<int>(type)];
}

constexpr int size_of(dtype type) {
  constexpr int sizes[] = {sizeof(f32), sizeof(u8),  sizeof(i8),
                           sizeof(i32), sizeof(i64), sizeof(bool)};
  return sizes[static_cast<int>(type)];
}

}  // namespace detail
}  // namespace loomtile::inline LOOMTILE_ISA
