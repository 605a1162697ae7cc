// The tuned cores' loops, for `explain`.
#pragma once

#include <string>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/winograd/layout.hpp"
#include "loomtile/plan/print.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline std::string describe_bands(const cpu_choice& choice) {
  return " in bands " +
         (choice.band_rows > 0 ? "of " + counted(choice.band_rows, "row") : "that fit the cache");
}

/// What a tile's line says of its factors.
inline std::string describe_factors(const cpu_choice& choice) {
  if (choice.rounds && choice.atom == float_atom) return ", of factors rounded to bf16";
  return join({info_of_atom(choice.atom).description, choice.by_matrices ? ", as matrices" : ""});
}

inline std::string describe_tile(const cpu_choice& choice) {
  return join({"accumulate ", choice.mr, "x", choice.nr, " vectors of ", choice.lanes,
               " lanes along ", choice.vectorizes(dim::w) ? "w" : "c", describe_factors(choice),
               choice.in_parts ? ", in parts" : ""});
}

inline std::string describe_depthwise_rows(const cpu_choice& choice) {
  loop_nest nest(choice);
  nest.loop(dim::n, {});
  nest.loop(dim::h, {describe_bands(choice)});
  nest.line({"read the band, channels last, ", choice.skips_padding ? "without" : "with",
             " its padding"});
  nest.loop(dim::c, {" in vectors of ", choice.lanes, " lanes along c"});
  nest.loop({"each pass over ", counted(choice.pass_depth, "row"), " of the window"});
  nest.loop(dim::w, {});
  nest.line({"add one column to the sums that hold it, depthwise"}).end_loop().end_loop();
  return nest.line({"apply the epilogue, and store"}).text();
}

inline std::string describe_direct_loops(const step_problem& problem, const cpu_choice& choice) {
  if (choice.pass_depth > 0) return describe_depthwise_rows(choice);
  const bool along_width = choice.vectorizes(dim::w);
  const int positions = choice.mr * (along_width ? choice.lanes : 1);
  const window_spec& pool = problem.pool;
  const bool pools = pool.rows.size * pool.columns.size > 1;
  const bool stays_in_row =
      choice.slides || (problem.output.w != dyn && problem.output.w % positions == 0);
  loop_nest nest(choice);
  if (problem.form == pattern::matrix_product) {
    nest.loop(dim::n, {" in tiles of ", positions});
  } else {
    nest.loop(dim::n, {});
    nest.loop(dim::h, {describe_bands(choice)});
    nest.line({"read the band, ", along_width ? "planar" : "channels last", ", with its padding"});
    nest.loop(dim::w, {" in tiles of ", positions, pools ? " pooled columns" : "",
                       stays_in_row ? "" : ", on into the next row"});
  }
  nest.loop(dim::c, {" in tiles of ", choice.channel_granule});
  if (pools) nest.loop({"each of the pool's ", pool.rows.size, "x", pool.columns.size, " members"});
  const bool is_product = problem.window.rows.size * problem.window.columns.size == 1;
  nest.line({describe_tile(choice), problem.gathers ? ", a whole window at a time"
                                    : problem.form == pattern::pooling ? ""
                                    : choice.per_channel               ? ", depthwise"
                                    : problem.groups > 1               ? ", group by group"
                                    : is_product                       ? ", as a matrix product"
                                                                       : ""});
  nest.line({"apply the epilogue in registers"});
  if (pools) nest.end_loop();
  return nest.line({"store"}).text();
}

inline std::string describe_winograd_loops(const step_problem& problem, const cpu_choice& choice) {
  const winograd_patch patch(problem.window, choice.patch);
  loop_nest nest(choice);
  if (choice.falls_back) nest.line({"leave an image that is too small to the direct core"});
  if (problem.groups > 1) nest.loop({"each group"});
  if (problem.window.is_dilated()) nest.loop({"each subimage of pixels a dilation apart"});
  nest.loop(dim::n, {});
  nest.loop(dim::h, {describe_bands(choice)});
  nest.line(
      {"transform the input of each ", patch.rows.patch, "x", patch.columns.patch, " patch into ",
       patch.rows.points, "x", patch.columns.points, " points",
       patch.parts() == 1 ? "" : join({", for each of the window's ", patch.parts(), " parts"})});
  nest.loop(dim::c, {" in tiles of ", choice.channel_granule});
  nest.loop({"each point"})
      .loop(dim::w, {" in tiles of ", counted(choice.mr, "patch", "es"), ", on into the next row"});
  nest.line({describe_tile(choice)}).end_loop().end_loop();
  return nest.line({"transform each patch back, apply the epilogue in registers, and store"})
      .text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
