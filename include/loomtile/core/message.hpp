// Text that is put together the same way while compiling and while running, so that one check
// serves as a compile error and as an exception.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

#include "loomtile/core/element.hpp"
#include "loomtile/core/error.hpp"
#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One part of a message. It refers to its text or extents, so it must not outlive them. It is two
/// words, because every check builds a list of these.
struct phrase {
  enum class form : std::uint8_t { text, integer, extents, strides };

  // NOLINTBEGIN(google-explicit-constructor): phrases are written as a braced list
  constexpr phrase(std::string_view words)
      : text(words.data()), size(static_cast<std::uint32_t>(words.size())), is(form::text) {}
  constexpr phrase(const char* words) : phrase(std::string_view(words)) {}
  phrase(const std::string& words) : phrase(std::string_view(words)) {}
  constexpr phrase(dtype type) : phrase(name_of(type)) {}
  template <std::integral Integer>
  constexpr phrase(Integer value)
      : number(static_cast<index_t>(value)), size(0), is(form::integer) {}
  template <class Meaning>
  constexpr phrase(const axis_list<Meaning>& list)
      : axes(list.begin()),
        size(static_cast<std::uint32_t>(list.rank())),
        is(std::same_as<Meaning, of_extents> ? form::extents : form::strides) {}
  // NOLINTEND(google-explicit-constructor)

  union {
    const char* text;
    index_t number;
    const index_t* axes;
  };
  std::uint32_t size;
  form is;
};

using phrases = std::initializer_list<phrase>;

/// Calls `put(char)` for each character of `number`.
constexpr void spell(index_t number, auto& put) {
  if (number < 0) put('-');
  index_t scale = 1;
  while (number / scale >= 10 || number / scale <= -10) scale *= 10;
  for (; scale > 0; scale /= 10) {
    const index_t digit = number / scale % 10;
    put(static_cast<char>('0' + (digit < 0 ? -digit : digit)));
  }
}

/// Calls `put(char)` for each character of `part`. Extents read `[dyn, 3, 28, 28]`.
constexpr void spell(const phrase& part, auto& put) {
  if (part.is == phrase::form::integer) return spell(part.number, put);
  if (part.is == phrase::form::text) {
    for (std::uint32_t i = 0; i < part.size; ++i) put(part.text[i]);
    return;
  }
  put('[');
  for (std::uint32_t axis = 0; axis < part.size; ++axis) {
    if (axis > 0) spell(phrase(", "), put);
    const bool is_dyn = part.is == phrase::form::extents && part.axes[axis] == dyn;
    spell(is_dyn ? phrase("dyn") : phrase(part.axes[axis]), put);
  }
  put(']');
}

/// Text of a fixed capacity; what does not fit is dropped. An empty message means "no fault".
/// Its members are public so that it can be a template argument.
struct message {
  static constexpr std::size_t capacity = 511;

  constexpr message() = default;
  constexpr message(phrases parts) { add(parts); }

  LOOMTILE_COLD constexpr message& add(phrases parts) {
    auto put = [this](char c) {
      if (size < capacity) chars[size++] = c;
    };
    for (const phrase& part : parts) spell(part, put);
    return *this;
  }

  constexpr bool empty() const { return size == 0; }
  constexpr std::string_view view() const { return {chars, size}; }

  char chars[capacity + 1]{};
  std::size_t size = 0;
};

/// The phrases as one string, of any length.
LOOMTILE_COLD inline std::string join(phrases parts) {
  std::string text;
  auto put = [&text](char c) { text.push_back(c); };
  for (const phrase& part : parts) spell(part, put);
  return text;
}

[[noreturn]] LOOMTILE_COLD inline void fail(phrases parts) { throw error(join(parts)); }

/// Throws unless `shape` is addressable. `owner` says whose extents they are.
LOOMTILE_COLD inline void require_addressable(std::string_view owner, const extents& shape) {
  if (is_addressable(shape)) return;
  fail({owner, ": the extents ", shape, " must not be negative, nor multiply to over 2^48"});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
