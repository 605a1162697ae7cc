// The types that elements have in files, and their values.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

#include "loomtile/core/half.hpp"
#include "loomtile/core/message.hpp"
#include "loomtile/io/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

enum class number_kind : std::uint8_t { boolean, signed_int, unsigned_int, ieee_float, bfloat };

struct stored_type {
  number_kind kind = number_kind::ieee_float;
  int bytes = 4;

  constexpr bool is_floating() const {
    return kind == number_kind::ieee_float || kind == number_kind::bfloat;
  }
  friend constexpr bool operator==(stored_type, stored_type) = default;
};

/// An element type, with its spelling in each format.
struct type_spelling {
  stored_type type;
  std::string_view name;
  std::string_view npy;  // without the byte order; empty if NumPy has no such type
  std::string_view safetensors;
  std::string_view npy_aliases;  // what else NumPy reads, where a C `long` has 64 bits
};

inline constexpr type_spelling type_spellings[] = {
    {{number_kind::boolean, 1}, "bool", "b1", "BOOL", "? bool bool_ bool8"},
    {{number_kind::signed_int, 1}, "i8", "i1", "I8", "b int8 byte"},
    {{number_kind::signed_int, 2}, "i16", "i2", "I16", "h int16 short"},
    {{number_kind::signed_int, 4}, "i32", "i4", "I32", "i int32 intc"},
    {{number_kind::signed_int, 8},
     "i64",
     "i8",
     "I64",
     "q l n p int64 longlong long int int_ intp int0"},
    {{number_kind::unsigned_int, 1}, "u8", "u1", "U8", "B uint8 ubyte"},
    {{number_kind::unsigned_int, 2}, "u16", "u2", "U16", "H uint16 ushort"},
    {{number_kind::unsigned_int, 4}, "u32", "u4", "U32", "I uint32 uintc"},
    {{number_kind::unsigned_int, 8},
     "u64",
     "u8",
     "U64",
     "Q L N P uint64 ulonglong ulong uint uintp uint0"},
    {{number_kind::ieee_float, 2}, "f16", "f2", "F16", "e float16 half"},
    {{number_kind::ieee_float, 4}, "f32", "f4", "F32", "f float32 single"},
    {{number_kind::ieee_float, 8}, "f64", "f8", "F64", "d float64 double float float_"},
    {{number_kind::bfloat, 2}, "bf16", "", "BF16", ""},
};

/// The row whose `column` holds `value`, or null.
template <class Value>
constexpr const type_spelling* find_type(Value type_spelling::*column,
                                         const std::type_identity_t<Value>& value) {
  for (const type_spelling& row : type_spellings) {
    if (row.*column == value) return &row;
  }
  return nullptr;
}

/// A C++ type that files can hold as it is.
template <class T>
concept storable = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, f16> ||
                   (std::integral<T> && std::same_as<T, std::remove_cv_t<T>> && sizeof(T) <= 8);

template <storable T>
inline constexpr stored_type stored_type_of{std::same_as<T, bool> ? number_kind::boolean
                                            : !std::integral<T>   ? number_kind::ieee_float
                                            : std::is_signed_v<T> ? number_kind::signed_int
                                                                  : number_kind::unsigned_int,
                                            sizeof(T)};

/// The table's row for a type. Every `storable` type has one.
LOOMTILE_COMPACT inline const type_spelling& spelling_of(stored_type type) {
  const type_spelling* row = find_type(&type_spelling::type, type);
  if (row == nullptr) fail({"no file format has an element type of ", type.bytes, " bytes"});
  return *row;
}

/// The unsigned integer in up to eight bytes, at any alignment.
constexpr std::uint64_t bits_at(const char* bytes, int count, std::endian order) {
  std::uint64_t bits = 0;
  for (int i = 0; i < count; ++i) {
    const char byte = bytes[order == std::endian::big ? i : count - 1 - i];
    bits = bits << 8 | static_cast<unsigned char>(byte);
  }
  return bits;
}

/// The two's complement integer in the lowest `bytes` bytes.
constexpr std::int64_t signed_value(std::uint64_t bits, int bytes) {
  const int unused = 64 - 8 * bytes;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

/// The stored element as a `T`, rounded at most once. An integer `T` must be able to hold it.
template <storable T>
T value_as(stored_type type, std::uint64_t bits) {
  if constexpr (std::floating_point<T>) {
    const auto half = static_cast<std::uint16_t>(bits);
    if (type.kind == number_kind::bfloat) return static_cast<float>(std::bit_cast<bf16>(half));
    if (type.kind == number_kind::ieee_float) {
      if (type.bytes == 8) return static_cast<T>(std::bit_cast<double>(bits));
      return type.bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                             : static_cast<float>(std::bit_cast<f16>(half));
    }
  }
  if (type.kind == number_kind::signed_int) return static_cast<T>(signed_value(bits, type.bytes));
  return static_cast<T>(type.kind == number_kind::boolean && bits > 1 ? 1 : bits);
}

/// A half is rounded by way of a float.
template <storable T>
  requires std::same_as<T, f16>
T value_as(stored_type type, std::uint64_t bits) {
  return T(value_as<float>(type, bits));
}

constexpr bool is_negative(stored_type type, std::uint64_t bits) {
  return type.kind == number_kind::signed_int && signed_value(bits, type.bytes) < 0;
}

/// Whether the stored integer or bool is within the range of `T`.
template <std::integral T>
constexpr bool fits_in(stored_type type, std::uint64_t bits) {
  using limits = std::numeric_limits<T>;
  if (is_negative(type, bits)) {
    return signed_value(bits, type.bytes) >= static_cast<std::int64_t>(limits::min());
  }
  return type.kind == number_kind::boolean || bits <= static_cast<std::uint64_t>(limits::max());
}

/// The stored integer in decimal.
LOOMTILE_SHARED_COMPACT std::string integer_text(stored_type type, std::uint64_t bits) {
  return is_negative(type, bits) ? join({signed_value(bits, type.bytes)}) : unsigned_text(bits);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
