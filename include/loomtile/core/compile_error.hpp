// Compile errors whose text is computed. A static_assert takes only a literal, so the
// text travels as a template argument, which compilers print.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "loomtile/core/message.hpp"
#include "loomtile/core/name.hpp"

#if defined(__CUDACC__)

// nvcc prints a string argument as a list of numbers. Its front end has this built-in for text.
namespace std {
constexpr void __report_constexpr_value(const char* /*text*/) {}
}  // namespace std

namespace loomtile::inline LOOMTILE_ISA::detail {

template <message Why>
struct printed {
  static constexpr std::size_t size = (std::__report_constexpr_value(Why.chars), Why.size);
};

template <std::size_t Size>
struct compile_error {
  static_assert(Size == 0, "loomtile: the reason is printed beside this error");
  static constexpr void report() {}
};

template <message Why>
using refusal = compile_error<printed<Why>::size>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail

#else

// Outside the instruction-set namespace, to keep the printed line short. None of it has code.
namespace loomtile::diagnostic {

template <std::size_t Size>
struct text {
  char chars[Size]{};
};

template <std::size_t>
inline constexpr bool never = false;

template <text... Reason>
struct compile_error {
  static_assert(never<sizeof...(Reason)>, "loomtile: the reason is in compile_error<...>");
};

}  // namespace loomtile::diagnostic

namespace loomtile::inline LOOMTILE_ISA::detail {

// clang cuts a longer string argument short, so it gets the text in pieces.
#if defined(__clang__)
inline constexpr std::size_t longest_printed_text = 34;
#else
inline constexpr std::size_t longest_printed_text = message::capacity;
#endif

/// The `index`-th piece of `text`, broken between words; empty past the last.
constexpr std::string_view printed_piece(std::string_view text, std::size_t index) {
  for (;; --index) {
    std::size_t length = text.size();
    if (length > longest_printed_text) {
      length = longest_printed_text;
      while (length > 0 && text[length - 1] != ' ') --length;
      if (length == 0) length = longest_printed_text;
    }
    if (index == 0) return text.substr(0, length);
    text.remove_prefix(length);
  }
}

constexpr std::size_t printed_piece_count(std::string_view text) {
  std::size_t count = 0;
  while (!printed_piece(text, count).empty()) ++count;
  return count;
}

template <message Why, std::size_t... Piece>
auto compile_error_in_pieces(std::index_sequence<Piece...>) -> diagnostic::compile_error<
    first_characters<diagnostic::text, printed_piece(Why.view(), Piece).size()>(
        printed_piece(Why.view(), Piece))...>*;

/// `refusal<message{...}>::report()` stops the build. The message must depend on a template
/// parameter.
template <message Why>
struct refusal {
  using reason = std::remove_pointer_t<decltype(compile_error_in_pieces<Why>(
      std::make_index_sequence<printed_piece_count(Why.view())>{}))>;

  // The error is raised inside `requires`, so that clang still treats the caller as valid and
  // reports no further errors.
  static_assert(requires { sizeof(reason); } || true);  // NOLINT(*-simplify-boolean-expr)

  static constexpr void report() {}
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail

#endif
