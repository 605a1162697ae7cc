// Every atom. Including its file here is all that registers one.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "loomtile/cpu/atoms/arm_bf16.hpp"
#include "loomtile/cpu/atoms/arm_dot.hpp"
#include "loomtile/cpu/atoms/arm_i8mm.hpp"
#include "loomtile/cpu/atoms/avx512_bf16.hpp"
#include "loomtile/cpu/atoms/fma.hpp"
#include "loomtile/cpu/atoms/pairs.hpp"
#include "loomtile/cpu/atoms/vnni.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// By number. It is not inline, because under nvcc no atom is native.
constexpr auto atoms = []<int... Number>(std::integer_sequence<int, Number...>) {
  return std::array{&atom<Number>::info...};
}(std::make_integer_sequence<int, max_atoms>{});

constexpr const atom_info& info_of_atom(int number) {
  return *atoms[static_cast<std::size_t>(number)];
}

/// A set with a bit for each atom that `belongs(info)`.
constexpr unsigned atoms_where(auto belongs) {
  unsigned set = 0;
  for (int number = 0; number < max_atoms; ++number)
    set |= belongs(info_of_atom(number)) ? 1U << number : 0;
  return set;
}

constexpr unsigned atom_named(std::string_view name) {
  return atoms_where([&](const atom_info& info) { return info.name == name; });
}

/// The atom for bytes that does most for each instruction, among those that are everywhere and
/// those in the set `available`. Among equals it is the one with the highest number.
constexpr int fastest_byte_atom(unsigned available) {
  int best = -1;
  for (int number = 0; number < max_atoms; ++number) {
    const atom_info& info = info_of_atom(number);
    if (!info.takes_bytes || !(info.is_everywhere || ((available >> number) & 1U) != 0)) continue;
    if (best < 0 || info.depth * info_of_atom(best).instructions >=
                        info_of_atom(best).depth * info.instructions)
      best = number;
  }
  return best;
}

/// The atom for factors that are rounded to bf16: one in the set `available` that takes them as
/// they are, or else the one for floats.
constexpr int bf16_atom(unsigned available) {
  for (int number = 0; number < max_atoms; ++number) {
    if (info_of_atom(number).takes_bf16 && ((available >> number) & 1U) != 0) return number;
  }
  return float_atom;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
