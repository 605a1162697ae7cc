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

/// One part of a message. It refers to its text or extents, so it must not outlive them.
struct phrase {
  enum class form : std::uint8_t { text, integer, axes };

  // NOLINTBEGIN(google-explicit-constructor): phrases are written as a braced list
  constexpr phrase(std::string_view words) : text(words) {}
  constexpr phrase(const char* words) : text(words) {}
  phrase(const std::string& words) : text(words) {}
  constexpr phrase(dtype type) : text(name_of(type)) {}
  template <std::integral Integer>
  constexpr phrase(Integer value) : is(form::integer), number(static_cast<index_t>(value)) {}
  template <class Meaning>
  constexpr phrase(const axis_list<Meaning>& list)
      : is(form::axes),
        number(list.rank()),
        axes(list.begin()),
        names_dyn(std::same_as<Meaning, of_extents>) {}
  // NOLINTEND(google-explicit-constructor)

  form is = form::text;
  std::string_view text;
  index_t number = 0;
  const index_t* axes = nullptr;
  bool names_dyn = false;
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
  for (const char c : part.text) put(c);
  if (part.is == phrase::form::integer) spell(part.number, put);
  if (part.is != phrase::form::axes) return;
  put('[');
  for (index_t axis = 0; axis < part.number; ++axis) {
    if (axis > 0) spell(phrase(", "), put);
    spell(part.names_dyn && part.axes[axis] == dyn ? phrase("dyn") : phrase(part.axes[axis]), put);
  }
  put(']');
}

/// Text of a fixed capacity; what does not fit is dropped. An empty message means "no fault".
/// Its members are public so that it can be a template argument.
struct message {
  static constexpr std::size_t capacity = 511;

  constexpr message() = default;
  constexpr message(phrases parts) { add(parts); }

  LOOMTILE_NOINLINE constexpr message& add(phrases parts) {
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
LOOMTILE_NOINLINE inline std::string join(phrases parts) {
  std::string text;
  auto put = [&text](char c) { text.push_back(c); };
  for (const phrase& part : parts) spell(part, put);
  return text;
}

[[noreturn, gnu::cold]] LOOMTILE_NOINLINE inline void fail(phrases parts) {
  throw error(join(parts));
}

/// Throws unless `shape` is addressable. `owner` says whose extents they are.
inline void require_addressable(std::string_view owner, const extents& shape) {
  if (is_addressable(shape)) return;
  fail({owner, ": the extents ", shape, " must not be negative, nor multiply to over 2^48"});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
