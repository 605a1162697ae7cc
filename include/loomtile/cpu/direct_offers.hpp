// The direct core's search for a register tile, by estimated cycles.
#pragma once

#include "loomtile/cpu/direct_layout.hpp"
#include "loomtile/cpu/processor.hpp"
#include "loomtile/reference/generic_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Stands in for `dyn` extents in estimates.
constexpr image_extents typical(image_extents shape) {
  const auto known = [](index_t extent, index_t guess) {
    return extent == dyn ? guess : greatest(extent, 1);
  };
  return {known(shape.n, 1), known(shape.c, 64), known(shape.h, 56), known(shape.w, 56)};
}

constexpr double real(index_t value) { return static_cast<double>(value); }
constexpr double larger_of(double a, double b) { return a < b ? b : a; }

class direct_search {
 public:
  /// A schedule may ask for a tile that spills, up to this size.
  static constexpr index_t most_accumulators = 64;

  constexpr direct_search(const step_problem& problem, const processor& cpu)
      : problem_(problem),
        cpu_(cpu),
        is_product_(problem.form == pattern::matrix_product),
        sites_setting_(is_product_ ? setting::tile_n : setting::tile_w),
        in_(typical(problem.input)),
        out_(typical(problem.output)) {}

  constexpr core_offers offers() const {
    if (core_offers refused = check_demands(); !refused.error.empty()) return refused;
    core_offers result;
    for (const dim axis : {dim::c, dim::w}) {
      if (!demanded().allows(setting::vector_axis, axis) || (is_product_ && axis == dim::w))
        continue;
      core_offer best;
      for (int lanes = cpu_.lanes; lanes >= 4; lanes /= 2) search(axis, lanes, best);
      if (best.choice.lanes > 0) result.add(best);
    }
    return result.count > 0 ? result : explain_no_tile();
  }

 private:
  constexpr const settings& demanded() const { return problem_.demanded; }

  constexpr core_offers check_demands() const {
    const settings& asked = demanded();
    if (!asked.allows(setting::vector_axis, dim::c) &&
        (is_product_ || !asked.is(setting::vector_axis, dim::w))) {
      return core_offers::refuse(setting::vector_axis, {"the direct core vectorizes only dim::c",
                                                        is_product_ ? " here" : " or dim::w"});
    }
    if (!is_product_ && !asked.allows(setting::tile_n, 1)) {
      return core_offers::refuse(
          setting::tile_n,
          {"the direct core takes one image at a time. Tile dim::c, dim::h or dim::w"});
    }
    for (const setting which :
         {setting::tile_h, setting::tile_w, setting::parallel_h, setting::parallel_w}) {
      if (is_product_ && asked.has(which)) {
        return core_offers::refuse(
            which, {"it has only dim::n, the rows, and dim::c, the outputs. Use one of those"});
      }
    }
    if (asked.has(setting::parallel_w)) {
      return core_offers::refuse(setting::parallel_w,
                                 {"a row is never shared out. Use dim::n, dim::c or dim::h"});
    }
    return {};
  }

  constexpr core_offers explain_no_tile() const {
    const settings& asked = demanded();
    const bool along_width = asked.is(setting::vector_axis, dim::w);
    const setting in_vectors = along_width ? sites_setting_ : setting::tile_c;
    if (asked.has(in_vectors) && asked[in_vectors] % 4 != 0 &&
        (is_product_ || asked.has(setting::vector_axis) || asked[sites_setting_] % 4 != 0)) {
      return core_offers::refuse(
          in_vectors,
          {"along the vectorized axis a tile is whole vectors. Use a multiple of ", cpu_.lanes,
           is_product_ ? "" : ", or vectorize the other of dim::c and dim::w"});
    }
    return core_offers::refuse(
        asked[setting::tile_c] >= asked[sites_setting_] ? setting::tile_c : sites_setting_,
        {"the register tile would hold over ", most_accumulators,
         " vectors, and the processor has ", cpu_.registers, " registers. Use a smaller tile"});
  }

  struct range {
    index_t first, last;
  };

  /// What a directive leaves of 1 to `most`, counted in units.
  constexpr range candidates(setting which, index_t unit, index_t most) const {
    if (!demanded().has(which)) return {1, most};
    const index_t size = demanded()[which];
    return size % unit != 0 || size / unit > most_accumulators ? range{1, 0}
                                                               : range{size / unit, size / unit};
  }

  constexpr void search(dim axis, int lanes, core_offer& best) const {
    const bool per_channel = keeps_channels(problem_.form, in_.c, out_.c, problem_.groups);
    direct_layout layout{{axis},
                         lanes,
                         per_channel,
                         per_channel ? 1 : problem_.groups,
                         in_.c,
                         out_.c,
                         {problem_.window.over_rows(in_.h), problem_.pool.rows, out_.h},
                         {problem_.window.over_columns(in_.w), problem_.pool.columns, out_.w}};
    layout.tile.run = run_for(layout);

    // Each site takes a general-purpose register for its address.
    const range sites = candidates(sites_setting_, axis == dim::w ? lanes : 1, 8);
    const range slots = candidates(
        setting::tile_c, axis == dim::c ? lanes : 1,
        least(cpu_.registers / 2, ceil_div(layout.group_outputs(), axis == dim::c ? lanes : 1)));
    for (index_t site_count = sites.first; site_count <= sites.last; ++site_count) {
      for (index_t slot_count = slots.first; slot_count <= slots.last; ++slot_count) {
        const bool forced = site_count == sites.first && slot_count == slots.first;
        if (site_count * slot_count > (forced ? most_accumulators : cpu_.registers)) break;
        layout.tile.sites = static_cast<int>(site_count);
        layout.tile.slots = static_cast<int>(slot_count);
        const double cost = cycles(layout);
        if (best.choice.lanes == 0 || cost < best.cost) best = offer_for(layout, cost);
      }
    }
  }

  /// Long runs need fewer taps, and short ones less code.
  static constexpr int run_for(const direct_layout& layout) {
    const slide& columns = layout.columns.window;
    index_t adjacent = 1;
    if (layout.along_width()) {
      if (layout.columns.pitch() == 1 && columns.dilation == 1) adjacent = columns.size;
    } else if (!layout.per_channel) {
      const bool joins_pixels =
          layout.groups == 1 && columns.dilation == 1 && layout.group_inputs() % 4 != 0;
      adjacent = layout.group_inputs() * (joins_pixels ? columns.size : 1);
    }
    for (const int run : {4, 3, 5, 7, 2}) {
      if (adjacent % run == 0) return run;
    }
    return 1;
  }

  /// Two multiply-adds and two vector loads a cycle, each multiply-add taking four cycles.
  constexpr double cycles_per_cell(const direct_layout& layout) const {
    const tile_shape& tile = layout.tile;
    const double size = tile.size();
    const double arithmetic = size * (cpu_.has_fma && problem_.form != pattern::pooling ? 1 : 2);
    const double cell_loads =
        (layout.per_channel ? size : tile.sites) * (layout.along_width() ? 1.5 : 1);
    const index_t held =
        layout.per_channel ? 1 : least(tile.sites, tile.slots) + (cpu_.has_fma ? 1 : 2);
    const double spills = 2 * real(greatest(0, tile.size() + held - cpu_.registers));
    const double loads = cell_loads + tile.slots + spills;
    const double issued = (arithmetic + loads + 3.0 / tile.run) / 4.5;
    double cycles = larger_of(larger_of(arithmetic / 2, loads / 2), larger_of(issued, 4.4));
    cycles += 0.02 * loads + spills;
    if (layout.block_weights() * 4 > cpu_.l1_bytes / 2)
      cycles += real(layout.block_channels()) / 64;
    return cycles;
  }

  constexpr double cycles(const direct_layout& layout) const {
    const tile_shape& tile = layout.tile;
    const index_t sites = out_.h * (layout.along_width() ? ceil_div(out_.w, layout.lanes) : out_.w);
    const double tiles = real(out_.n * ceil_div(sites, tile.sites));
    const double members = problem_.pool.rows.size * problem_.pool.columns.size;
    const double epilogue =
        8 + tile.size() * (0.5 * problem_.epilogue_size + (members > 1 ? 1 : 0));
    const double per_tile =
        members * (real(layout.cells()) * cycles_per_cell(layout) + epilogue) + tile.size();

    const bool narrow = layout.along_width() && out_.w < layout.lanes && !cpu_.has_masks;
    const index_t spare =
        round_up(layout.group_outputs(), layout.block_channels()) - layout.group_outputs();
    const bool ragged = spare >= (cpu_.has_masks && !layout.along_width() ? layout.lanes : 1);
    const double awkward_blocks = real(narrow ? layout.block_count() : ragged ? layout.groups : 0);
    return tiles * (real(layout.block_count()) * per_tile + 2.0 * tile.sites +
                    awkward_blocks * (20 + (members + 1) * 3 * tile.size()));
  }

  constexpr core_offer offer_for(const direct_layout& layout, double cost) const {
    const double inputs = real(in_.n * in_.c) * real(in_.h * in_.w);
    const double outputs = real(out_.n * out_.c) * real(out_.h * out_.w);
    const index_t band_rows = demanded().has(setting::tile_h) ? demanded()[setting::tile_h] : 0;
    return {{core_kind::direct, static_cast<int>(layout.tile.axis), layout.lanes, layout.tile.sites,
             layout.tile.slots, layout.tile.run, layout.per_channel, band_rows,
             parallel_axes(demanded())},
            cost,
            image_axes_for(problem_.form, problem_.rank)[layout.tile.axis],
            1.5 * inputs,
            2 * outputs};
  }

  step_problem problem_;
  processor cpu_;
  bool is_product_;
  setting sites_setting_;
  image_extents in_;
  image_extents out_;
};

inline std::string describe_direct_loops(const step_problem& problem, const core_choice& choice) {
  const bool along_width = choice.vectorizes(dim::w);
  const int channels = choice.slots * (along_width ? 1 : choice.lanes);
  const int positions = choice.sites * (along_width ? choice.lanes : 1);
  loop_nest nest(choice);
  if (problem.form == pattern::matrix_product) {
    nest.loop(dim::n, {" in tiles of ", positions});
  } else {
    nest.loop(dim::n, {});
    nest.loop(dim::h, {" in bands ", choice.band_rows > 0 ? "of " + counted(choice.band_rows, "row")
                                                          : "that fit the cache"});
    nest.line({"read the band, ", along_width ? "planar" : "channels last", ", with its padding"});
    nest.loop(dim::w, {" in tiles of ", positions, ", on into the next row"});
  }
  nest.loop(dim::c, {" in tiles of ", channels});
  const window_spec& pool = problem.pool;
  const bool pools = pool.rows.size * pool.columns.size > 1;
  if (pools) nest.loop({"each of the pool's ", pool.rows.size, "x", pool.columns.size, " members"});
  nest.line({"accumulate ", choice.sites, "x", choice.slots, " vectors of ", choice.lanes,
             " lanes along ", along_width ? "w" : "c", ", and apply the epilogue in registers"});
  if (pools) nest.end_loop();
  return nest.line({"store"}).text();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
