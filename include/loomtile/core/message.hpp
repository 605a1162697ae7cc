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

/// Writes phrases into `room` characters, and counts those that do not fit as well. Extents read
/// `[dyn, 3, 28, 28]`.
struct speller {
  LOOMTILE_COMPACT constexpr void put(const phrase& part) {
    if (part.is == phrase::form::integer) return put_number(part.number);
    if (part.is == phrase::form::text) return put_text(part.text, part.size);
    put_text("[", 1);
    for (std::uint32_t axis = 0; axis < part.size; ++axis) {
      put_text(", ", axis > 0 ? 2 : 0);
      const bool is_dyn = part.is == phrase::form::extents && part.axes[axis] == dyn;
      is_dyn ? put_text("dyn", 3) : put_number(part.axes[axis]);
    }
    put_text("]", 1);
  }

  LOOMTILE_COMPACT constexpr void put_text(const char* text, std::size_t length) {
    for (std::size_t i = 0; i < length; ++i, ++size) {
      if (size < room) chars[size] = text[i];
    }
  }

  LOOMTILE_COMPACT constexpr void put_number(index_t number) {
    if (number <= -10 || number >= 10) {
      put_number(number / 10);
    } else if (number < 0) {
      put_text("-", 1);
    }
    const auto digit = static_cast<char>('0' + (number < 0 ? -(number % 10) : number % 10));
    put_text(&digit, 1);
  }

  char* chars = nullptr;
  std::size_t room = 0;
  std::size_t size = 0;
};

/// Text of a fixed capacity; what does not fit is dropped. An empty message means "no fault".
/// Its members are public so that it can be a template argument.
struct message {
  /// The most characters that it holds.
  static constexpr std::size_t capacity = 511;

  constexpr message() = default;
  /// Begins with these parts, as `add` takes them.
  constexpr message(phrases parts) { add(parts); }

  /// Appends strings, integers, extents and element types: `why.add({"rank ", 2})`.
  LOOMTILE_SHARED_COMPACT constexpr message& add(phrases parts) {
    speller writer{chars, capacity, size};
    for (const phrase& part : parts) writer.put(part);
    size = writer.size < capacity ? writer.size : capacity;
    return *this;
  }

  /// Whether it has no text.
  constexpr bool empty() const { return size == 0; }
  /// The text.
  constexpr std::string_view view() const { return {chars, size}; }

  char chars[capacity + 1]{};  ///< The characters.
  std::size_t size = 0;        ///< How many of them are in use.
};

/// The phrases as one string, of any length.
LOOMTILE_SHARED_COMPACT std::string join(phrases parts) {
  speller counter;
  for (const phrase& part : parts) counter.put(part);
  std::string text(counter.size, ' ');
  speller writer{text.data(), text.size()};
  for (const phrase& part : parts) writer.put(part);
  return text;
}

[[noreturn, gnu::cold]] LOOMTILE_SHARED_COMPACT void fail(phrases parts) {
  throw error(join(parts));
}

/// Throws unless `shape` is addressable. `owner` says whose extents they are.
LOOMTILE_SHARED_COMPACT void require_addressable(std::string_view owner, const extents& shape) {
  if (is_addressable(shape)) return;
  fail({owner, ": the extents ", shape, " must not be negative, nor multiply to over 2^48"});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
