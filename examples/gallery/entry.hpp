// What the entries of the gallery share. An entry is a template of its sizes, which are realistic
// by default. It has its `inputs`, a `formula` of them, and plain `loops` that compute the same.
#pragma once

#include <algorithm>
#include <loomtile/loomtile.hpp>
#include <random>
#include <tuple>
#include <type_traits>
#include <utility>

namespace gallery {

namespace lt = loomtile;
using lt::literals::operator""_c;

template <class Entry>
constexpr auto expression_of =
    std::apply([](auto... inputs) { return Entry::formula(inputs...); }, Entry::inputs);

template <lt::expression Expression>
auto zeros_like(Expression /*expression*/) {
  return []<int... Axis>(std::integer_sequence<int, Axis...> /*axes*/) {
    return lt::tensor<lt::element_t<Expression>>(lt::extents{lt::extent_v<Axis, Expression>...});
  }(std::make_integer_sequence<int, lt::rank_v<Expression>>{});
}

/// A tuple with a tensor for each input. Floats go from 0.5 to 1.5 in steps of 1/256, so that short
/// sums of products are exact in any order, and rounding cannot decide which is the least.
template <class Entry>
auto made_up_inputs() {
  std::mt19937 engine;
  const auto fill = [&]<class T>(lt::tensor<T> values) {
    for (T& value : values) {
      value = static_cast<T>(engine() % 256);
      if constexpr (std::is_same_v<T, float>) value = 0.5F + value / 256;
    }
    return values;
  };
  return std::apply([&](auto... inputs) { return std::tuple{fill(zeros_like(inputs))...}; },
                    Entry::inputs);
}

template <class Entry>
void run_loops(const auto& inputs, auto& result) {
  std::apply([&](const auto&... each) { Entry::loops(each.data()..., result.data()); }, inputs);
}

}  // namespace gallery
