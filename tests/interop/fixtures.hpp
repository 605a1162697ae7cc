// A computation that shows which element went where.
#pragma once

#include <doctest/doctest.h>

#include <loomtile/loomtile.hpp>

namespace interop_test {

namespace lt = loomtile;

template <lt::index_t... Extents>
constexpr auto x = lt::input<"x", float, Extents...>;
template <lt::index_t... Extents>
constexpr auto negated = -x<Extents...>;

template <lt::index_t... Extents>
void negate(auto&& from, auto&& to) {
  lt::compile(negated<Extents...>, lt::target::reference)
      .run(x<Extents...> = std::forward<decltype(from)>(from),
           negated<Extents...> = std::forward<decltype(to)>(to));
}

/// Where the library will read the first element.
const void* address_in(const auto& binding) { return binding.data().tensor.data; }

}  // namespace interop_test
