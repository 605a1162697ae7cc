// What `tune` may try on the CPU. Each class has its list beside its candidates.
#pragma once

#include "loomtile/cpu/candidates.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

constexpr variation_list cpu_variations(const step_problem& problem, const cpu_choice& choice,
                                        const processor& cpu) {
  if (choice.is_own) return variation_list(has_own_kernel);
  if (choice.lanes == 0) {
    return variation_list(
        "it runs its operator's definition one element at a time. If the operator is your own, "
        "write it as a formula");
  }
  if (problem.is_formula) return formula_variations(problem, choice);
  // A directive for its tiles would send a `linear` to the direct core.
  const bool may_be_direct = problem.form == pattern::matrix_product && problem.rank <= 4;
  if (choice.contracts && !may_be_direct) return contraction_variations(cpu);
  if (choice.reduces) return reduction_variations();
  if (choice.core == core_kind::generic && !choice.contracts) return map_variations(problem);

  // Any step of the window core or of Winograd may be quicker on the direct core.
  variation_list list;
  if (choice.core == core_kind::window) add_window_variations(list);
  add_direct_variations(problem, list);
  add_winograd_variations(list);
  if (suits_winograd_1d(problem)) list.add({set_to(setting::algorithm, core_kind::winograd)});
  return list;
}

/// A low band and a tall one. A contraction's bands are whole register tiles.
constexpr variation_list cpu_band_variations(index_t rows, bool contracts) {
  variation_list list;
  const index_t low = contracts ? 4 * product_mr : 8;
  for (const index_t band : {low, 4 * low}) {
    if (rows == dyn || band < rows) list.add({set_to(setting::tile_h, band)});
  }
  return list;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
