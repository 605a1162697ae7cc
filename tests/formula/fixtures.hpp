// What the tests of formulas share. Those here compare targets; tests/formulas compares with NumPy.
#pragma once

#include <doctest/doctest.h>

#include <limits>
#include <string>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/oracle.hpp"
#include "support/processors.hpp"

namespace formula_test {

namespace lt = loomtile;

using doctest::Contains;
using lt::compute;
using lt::dyn;
using lt::lit;
using lt::sum_over;
using lt::literals::operator""_c;
using lt::target::cpu;
using lt::target::reference;
using support::oracle;

inline constexpr auto n = lt::index_var<"n">;
inline constexpr auto o = lt::index_var<"o">;
inline constexpr auto c = lt::index_var<"c">;
inline constexpr auto i = lt::index_var<"i">;
inline constexpr auto j = lt::index_var<"j">;
inline constexpr auto k = lt::index_var<"k">;
inline constexpr auto l = lt::index_var<"l">;
inline constexpr auto r = lt::index_var<"r", 3>;
inline constexpr auto s = lt::index_var<"s", 3>;

template <class T>
std::vector<T> listed(const lt::tensor<T>& values) {
  return {values.begin(), values.end()};
}

inline bool says(const std::string& text, const char* words) {
  return text.find(words) != std::string::npos;
}

/// Matrices of at least these extents, up to a few of the widest tiles.
inline support::sweep matrices(lt::index_t rows = 1, lt::index_t columns = 1) {
  support::sweep plan{.runs = {}};
  for (const lt::extents& more :
       {lt::extents{4, 8}, {0, 0}, {2, 33}, {6, 140}, {1, 2}, {9, 16}, {3, 67}})
    plan.runs.push_back({{rows + more[0], columns + more[1]}});
  plan.placements = {plan.placements[0], plan.placements[1], plan.placements[5],
                     plan.placements[7]};
  return plan;
}

}  // namespace formula_test
