// What the tests of 8 and 16 bits share. Integer results must equal the reference's exactly.
#pragma once

#include <doctest/doctest.h>

#include <limits>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/oracle.hpp"
#include "support/quantized.hpp"

namespace bytes_test {

namespace lt = loomtile;

using doctest::Contains;
using lt::dyn;
using lt::i32;
using lt::i8;
using lt::lit;
using lt::u8;
using lt::target::cpu;
using lt::target::reference;
using support::awkward_images;
using support::oracle;

/// A processor on plain arrays, which runs any atom by its definition.
template <lt::name Atom, int Lanes = 8>
inline constexpr lt::detail::cpu_target<lt::detail::processor{
    .lanes = Lanes,
    .has_fma = true,
    .uses_arrays = true,
    .atoms = lt::detail::atom_named(Atom.view())}>
    with_atom{};

template <class T, int Channels>
inline constexpr auto images = lt::input<"x", T, dyn, Channels, dyn, dyn>;

template <class T>
std::vector<T> listed(const lt::tensor<T>& values) {
  return {values.begin(), values.end()};
}

}  // namespace bytes_test
