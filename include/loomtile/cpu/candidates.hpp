// The CPU target's answers to the planner: which cores can obey a step's directives, and at what
// cost.
#pragma once

#include <bit>

#include "loomtile/cpu/contraction/candidates.hpp"
#include "loomtile/cpu/direct/search.hpp"
#include "loomtile/cpu/formula/candidates.hpp"
#include "loomtile/cpu/lean/candidates.hpp"
#include "loomtile/cpu/map/candidates.hpp"
#include "loomtile/cpu/reduction/candidates.hpp"
#include "loomtile/cpu/window/search.hpp"
#include "loomtile/cpu/winograd/search.hpp"
#include "loomtile/cpu/winograd_1d/search.hpp"
#include "loomtile/reference/generic_candidates.hpp"
#include "loomtile/reference/own_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether the directives ask for Winograd, with any patch.
constexpr bool demands_winograd(const settings& demanded) {
  return demanded.is(setting::algorithm, core_kind::winograd) ||
         demanded.is(setting::algorithm, core_kind::winograd_2x2) ||
         demanded.is(setting::algorithm, core_kind::winograd_4x4);
}

/// A refusal of a directive that no register tile could obey; otherwise its `error` is empty.
constexpr cpu_candidate_list check_tuned_demands(const step_problem& problem) {
  const settings& asked = problem.demanded;
  const bool is_product = problem.form == pattern::matrix_product;
  if (demands_winograd(asked) && !suits_winograd_1d(problem) && !suits_winograd(problem) &&
      !suits_winograd_by_subimages(problem)) {
    if (is_byte(problem.input_type)) {
      return cpu_candidate_list::refuse(
          setting::algorithm, {"for bytes, Winograd has 2x2 patches of short, dense windows that "
                               "overlap, and sums of up to ",
                               most_winograd_byte_products, " products. Use algorithm::direct"});
    }
    return cpu_candidate_list::refuse(
        setting::algorithm,
        {"Winograd is for convolutions of floats whose windows overlap. ",
         problem.input.h == 1 ? "A conv1d may have no stride or tiles"
         : problem.window.is_dilated()
             ? "A dilation needs 8 channels or more, a static image, padding that it divides, and "
               "no stride, border or tile of rows"
             : "Groups need 8 channels or more each, and a static image",
         ". Use algorithm::direct"});
  }
  const bool channels_only = is_product || demands_winograd(asked);
  if (!asked.allows(setting::vector_axis, dim::c) &&
      (channels_only || !asked.is(setting::vector_axis, dim::w))) {
    return cpu_candidate_list::refuse(
        setting::vector_axis,
        {"the ", demands_winograd(asked) ? "Winograd" : "direct", " core vectorizes only dim::c",
         is_product      ? " here"
         : channels_only ? ""
                         : " or dim::w"});
  }
  if (!is_product && !asked.allows(setting::tile_n, 1)) {
    return cpu_candidate_list::refuse(
        setting::tile_n,
        {"the direct core takes one image at a time. Tile dim::c, dim::h or dim::w"});
  }
  for (const setting which :
       {setting::tile_h, setting::tile_w, setting::parallel_h, setting::parallel_w}) {
    if (is_product && asked.has(which)) {
      return cpu_candidate_list::refuse(which, {product_has_two_axes});
    }
  }
  return {};
}

/// Which directive left the search with no tile.
constexpr cpu_candidate_list explain_no_tile(const step_problem& problem, const processor& cpu) {
  const settings& asked = problem.demanded;
  const setting mr = mr_setting(problem);
  const bool channels_only = problem.form == pattern::matrix_product || demands_winograd(asked);
  if (demands_winograd(asked)) {
    const bool may_be_small =
        allows_winograd(asked, 2) && winograd_patch(problem.window, 2).is_filled_by(problem.pool);
    const winograd_patch patch(problem.window, may_be_small ? 2 : 4);
    if (!patch.is_filled_by(problem.pool)) {
      return cpu_candidate_list::refuse(
          setting::algorithm, {"the pool's windows do not divide a Winograd patch. Put the "
                               "directive on the convolution itself"});
    }
    for (const setting which : {setting::tile_h, setting::tile_w}) {
      const bool is_down = which == setting::tile_h;
      const int side = (is_down ? patch.rows : patch.columns).patch;
      if (asked[which] * (is_down ? problem.pool.rows : problem.pool.columns).stride % side != 0) {
        return cpu_candidate_list::refuse(
            which, {"Winograd computes whole patches. Use a multiple of ", side});
      }
    }
  }
  const setting in_vectors = asked.is(setting::vector_axis, dim::w) ? mr : setting::tile_c;
  if (asked[in_vectors] % 4 != 0 &&
      (channels_only || asked.has(setting::vector_axis) || asked[mr] % 4 != 0)) {
    return cpu_candidate_list::refuse(
        in_vectors,
        {"along the vectorized axis a tile is whole vectors. Use a multiple of ", cpu.lanes,
         channels_only ? "" : ", or vectorize the other of dim::c and dim::w"});
  }
  return cpu_candidate_list::refuse(
      asked[setting::tile_c] >= asked[mr] ? setting::tile_c : mr,
      {"the register tile would hold over ", max_tile_vectors, " vectors, and the processor has ",
       cpu.registers, " registers. Use a smaller tile"});
}

/// Only plain floats can fill a vector from several narrow rows, so others need a known width.
constexpr bool may_vectorize_width(const step_problem& problem) {
  return problem.form != pattern::matrix_product &&
         (reads_plain_floats(problem) || problem.output.w != dyn ||
          problem.demanded.is(setting::vector_axis, dim::w));
}

/// The cheapest core and tile for each vector axis. Narrower vectors compete too, for short rows
/// and few channels.
constexpr cpu_candidate_list tuned_candidates(const step_problem& problem, const processor& cpu) {
  if (cpu_candidate_list refused = check_tuned_demands(problem); !refused.error.empty())
    return refused;
  const settings& asked = problem.demanded;
  const bool winograd = suits_winograd(problem) || suits_winograd_by_subimages(problem);
  cpu_candidate_list candidates;
  for (const dim axis : {dim::c, dim::w}) {
    if (!asked.allows(setting::vector_axis, axis)) continue;
    if (axis == dim::w && !may_vectorize_width(problem)) continue;
    cheapest best(problem);
    for (int lanes = cpu.lanes; lanes >= 4; lanes /= 2) {
      const index_t along = axis == dim::c ? problem.output.c / problem.groups : problem.output.w;
      if (best.found() &&
          (along == dyn || along % (2 * index_t{lanes}) == 0 || along > 8 * index_t{lanes}))
        break;
      if (!demands_winograd(asked)) direct_search(problem, cpu, axis, lanes).run(best);
      for (const int side : winograd_sides) {
        if (winograd && axis == dim::c && allows_winograd(asked, side))
          search_winograd(problem, cpu, side, lanes, best);
      }
    }
    if (axis == dim::c && suits_winograd_1d(problem)) search_winograd_1d(problem, cpu, best);
    if (best.found()) candidates.add(best.candidate());
  }
  return candidates.count > 0 ? candidates : explain_no_tile(problem, cpu);
}

/// Why a step cannot have a precision other than f32; empty if it can.
constexpr std::string_view obstacle_to_precision(const step_problem& problem) {
  if (!rounds_factors(problem)) return "the CPU has only precision::f32 and precision::bf16";
  if (problem.input_type != dtype::f32 || problem.is_formula ||
      (problem.form != pattern::convolution && problem.contraction_terms < 0))
    return "only convolutions and matrix products of floats have it. Drop the directive";
  if (problem.form == pattern::convolution && problem.input.c == problem.groups)
    return "filters of one channel, as in a depthwise layer, stay in f32. Drop the directive";
  return {};
}

constexpr cpu_candidate_list cpu_candidates(const step_problem& problem, const processor& cpu) {
  if (!problem.demanded.allows(setting::precision, arithmetic::f32)) {
    if (const std::string_view why = obstacle_to_precision(problem); !why.empty())
      return cpu_candidate_list::refuse(setting::precision, {why});
  }
  for (const setting which : {setting::pipeline_depth, setting::thread_tile}) {
    if (problem.demanded.has(which))
      return cpu_candidate_list::refuse(which, {"it is for target::cuda. Drop the directive"});
  }
  if (takes_own_kernel(problem, problem.kernels.on_cpu))
    return own_kernel_candidates<cpu_choice>(problem);
  if (suits_lean_core(problem, cpu)) return lean_candidates(problem, cpu);
  if (!problem.has_core && problem.rank > 0) return elementwise_candidates(problem, cpu);
  if (problem.is_formula) return formula_candidates(problem, cpu);
  if (problem.map.kind != map_kind::none) return copy_candidates(problem, cpu);
  if (problem.reduction.rank >= 0) return reduction_candidates(problem, cpu);
  if (needs_contraction_driver(problem)) return contraction_candidates(problem, cpu);
  if (needs_window_core(problem)) {
    return suits_window_core(problem) ? with_window_candidates({}, problem, cpu)
                                      : generic_candidates<cpu_choice>(problem, "this pool");
  }
  if (!problem.in_lanes)
    return generic_candidates<cpu_choice>(problem, "a kernel with no vector form");
  if (problem.form == pattern::none || problem.rank > 4)
    return generic_candidates<cpu_choice>(problem, "this operator");
  if (problem.demanded.is(setting::algorithm, core_kind::generic))
    return generic_candidates<cpu_choice>(problem, "the generic core");
  const cpu_candidate_list tuned = tuned_candidates(problem, cpu);
  return suits_window_core(problem) ? with_window_candidates(tuned, problem, cpu) : tuned;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
