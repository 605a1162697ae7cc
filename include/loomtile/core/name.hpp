#pragma once

#include <cstddef>
#include <string_view>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/message.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// A string that can be a template argument. Names compose: `Prefix + ".weight"`.
template <std::size_t Size>
struct name {
  constexpr name() = default;
  /// Copies a string literal.
  constexpr name(const char (&text)[Size]) {  // NOLINT(google-explicit-constructor)
    for (std::size_t i = 0; i < Size; ++i) chars[i] = text[i];
  }

  /// The text, without its final null.
  constexpr std::string_view view() const { return {chars, Size - 1}; }

  /// The characters. They are public so that a name can be a template argument.
  char chars[Size]{};
};

/// Joins two names. Either may be a string literal.
template <std::size_t Left, std::size_t Right>
constexpr name<Left + Right - 1> operator+(const name<Left>& left, const name<Right>& right) {
  name<Left + Right - 1> both;
  for (std::size_t i = 0; i + 1 < Left; ++i) both.chars[i] = left.chars[i];
  for (std::size_t i = 0; i < Right; ++i) both.chars[Left - 1 + i] = right.chars[i];
  return both;
}

template <std::size_t Left, std::size_t Right>
constexpr auto operator+(const name<Left>& left, const char (&right)[Right]) {
  return left + name<Right>(right);
}

template <std::size_t Left, std::size_t Right>
constexpr auto operator+(const char (&left)[Left], const name<Right>& right) {
  return name<Left>(left) + right;
}

namespace detail {

/// The first `Length` characters of `text`, as a `Text<Length + 1>`.
template <template <std::size_t> class Text, std::size_t Length>
constexpr Text<Length + 1> first_characters(std::string_view text) {
  Text<Length + 1> result;
  // clang prints an array as a string only if its last element was assigned too.
  for (std::size_t i = 0; i != Length; ++i) result.chars[i] = text[i];
  result.chars[Length] = '\0';
  return result;
}

}  // namespace detail

/// A number's name: `"layer" + digits<3>`.
template <index_t Number>
inline constexpr auto digits =
    detail::first_characters<name, detail::message{Number}.size>(detail::message{Number}.view());

}  // namespace loomtile::inline LOOMTILE_ISA
