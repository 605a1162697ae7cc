// The direct core's search for a register tile, by estimated cycles.
#pragma once

#include "loomtile/cpu/direct/layout.hpp"
#include "loomtile/cpu/direct/term_choice.hpp"
#include "loomtile/cpu/tile/long_sums.hpp"
#include "loomtile/cpu/tile/search.hpp"
#include "loomtile/cpu/window/depthwise_search.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The directive that sets a register tile's MR.
constexpr setting mr_setting(const step_problem& problem) {
  return problem.form == pattern::matrix_product ? setting::tile_n : setting::tile_w;
}

constexpr bool reads_plain_floats(const step_problem& problem) {
  return problem.input_type == dtype::f32 && !rounds_factors(problem);
}

/// The tiles of a matrix product run on from item to item. So where items have few rows, as in a
/// sequence whose time comes before a small batch, it counts as one matrix.
constexpr image_extents typical_for(const step_problem& problem, image_extents shape) {
  const bool has_few_rows =
      problem.form == pattern::matrix_product && problem.rank == 3 && shape.h != dyn && shape.h < 8;
  if (has_few_rows) shape = {1, shape.c, shape.n == dyn ? dyn : shape.n * shape.h, 1};
  return typical(shape);
}

class direct_search {
 public:
  constexpr direct_search(const step_problem& problem, const processor& cpu, dim axis, int lanes)
      : problem_(problem),
        cpu_(cpu),
        in_(typical_for(problem, problem.input)),
        out_(typical_for(problem, problem.output)),
        atom_(atom_for(problem, cpu, axis)),
        stacks_(info_of_atom(atom_).takes_bytes && filters_one_input(problem)),
        layout_(shape_for({axis, lanes}), in_, out_),
        // Sums of bytes are exact, and maxima and stencils are no sums.
        in_parts_(
            problem.input_type == dtype::f32 && !problem.keeps_order && !problem.gathers &&
            is_long_sum(layout_.terms * info_of_atom(atom_).depth, has_weights(problem.form))),
        by_matrices_(info_of_atom(atom_).has_matrices && axis == dim::c && lanes == matrix_lanes &&
                     layout_.group_terms % 2 == 0 && layout_.joined_terms == 0 && !in_parts_) {}

  /// Shows `best` the cheapest tile.
  constexpr void run(cheapest& best) const;

 private:
  constexpr direct_shape shape_for(const tile_shape& tile) const {
    const bool per_channel =
        stacks_ ||
        (atom_ == float_atom && keeps_channels(problem_.form, in_.c, out_.c, problem_.groups));
    const int row_terms = tile.axis == dim::c ? joined_row_terms(problem_, info_of_atom(atom_)) : 0;
    const direct_shape shape{.tile = tile,
                             .window = problem_.window,
                             .pool = problem_.pool,
                             .per_channel = per_channel,
                             .groups = per_channel ? 1 : problem_.groups,
                             .joined_terms = row_terms};
    return shape.with_terms_of(info_of_atom(atom_));
  }

  constexpr loop_kind kind_of_loop() const {
    const slide& columns = layout_.columns.window;
    const bool slides =
        layout_.per_channel && !layout_.along_width() && !in_parts_ && is_worth_sliding(problem_);
    loop_kind loop = loop_with(atom_, cpu_);
    loop.per_channel = layout_.per_channel;
    loop.sliding_width = slides ? columns.size : 0;
    if (!has_weights(problem_.form)) loop.instructions = 2;
    if (stacks_) loop.spare_registers += 2;
    return loop;
  }

  /// Spare channels go through a buffer, unless a mask can drop them. A depthwise filter would also
  /// have to copy its input, so as not to read past it.
  constexpr int most_spare() const {
    if (layout_.per_channel && layout_.along_width()) return any_spare;
    return cpu_.has_masks && !layout_.per_channel ? layout_.tile.channels() - 1 : 0;
  }

  /// In a small image, each weight is used so few times that the wait for it shows, since the rest
  /// of a network has pushed it out of the cache. In a large one, a pointwise layer waits for its
  /// inputs beside 512-bit vectors, if one block's weights fill the first level.
  constexpr prefetched awaited_by(const costed_tile& tile) const {
    if (layout_.per_channel || layout_.along_width()) return prefetched::nothing;
    const index_t pixels = out_.h * out_.w;
    if (pixels <= 1024) {
      const bool waits = layout_.weight_bytes() >= cpu_.l2_bytes / 16 && pixels > tile.mr;
      return waits ? prefetched::weights : prefetched::nothing;
    }
    const bool waits = cpu_.lanes >= 16 && layout_.terms == layout_.pixel_terms &&
                       !problem_.has_pool && tile.nr * layout_.block_bytes >= cpu_.l1_bytes;
    return waits ? prefetched::inputs : prefetched::nothing;
  }

  /// A matrix times a vector waits for nothing but its weights. A larger window's runs depend on
  /// the band, and so would the order of its sums.
  constexpr int streams() const {
    const bool is_vector = out_.n * out_.h * out_.w == 1 && layout_.terms == layout_.group_terms;
    return is_vector && !layout_.along_width() && layout_.weight_bytes() >= cpu_.l2_bytes / 8 ? 4
                                                                                              : 1;
  }

  /// The instructions for one term that widen bytes as they are loaded. A few for the weights are
  /// hidden.
  constexpr double widenings(const tile_shape& tile, const loop_kind& loop) const {
    if (!is_byte(problem_.input_type)) return 0;
    const int depth = info_of_atom(atom_).depth;
    if (!layout_.per_channel)
      return depth == 2 && tile.axis == dim::c && tile.nr > tile.mr ? tile.nr - tile.mr : 0;
    const double columns =
        loop.sliding_width == 0
            ? tile.mr
            : real((tile.mr - 1) * layout_.columns.pitch()) / loop.sliding_width + 1;
    return tile.nr * columns * (depth == 4 ? 3 : 2);
  }

  /// A matrix instruction takes two terms of half a vector's channels, and of two positions,
  /// whose inputs must first be joined.
  constexpr double term_cycles(tile_shape tile, const loop_kind& loop) const {
    if (problem_.keeps_order && is_byte(problem_.input_type) && fills_byte_vectors(tile))
      return 1 + tile.size() / 8.0;
    if (!by_matrices_)
      return cycles_per_term(cpu_, tile, loop) + widenings(tile, loop) / loop.units;
    tile.mr = (tile.mr + 1) / 2;
    tile.nr *= 2;
    return (cycles_per_term(cpu_, tile, loop) + 0.5 * tile.mr) / 2;
  }

  /// The function from MR to the step's cycles. What depends only on NR is worked out first, since
  /// the compiler evaluates all this slowly.
  constexpr auto costs_for(const loop_kind& loop, int nr) const {
    const tile_shape& unit = layout_.tile;
    const int channels = nr * unit.channels();
    const index_t group_blocks = ceil_div(layout_.group_outputs, channels);
    const index_t block_bytes = nr * layout_.block_bytes;
    const double blocks = real(layout_.groups * group_blocks);
    const index_t in_row = ceil_div(out_.w, unit.columns_per_position());
    const double members = problem_.pool.rows.size * problem_.pool.columns.size;
    const double past_second_level = cycles_past_second_level(cpu_, block_bytes, channels);

    const bool is_narrow = out_.w < unit.columns_per_position() && !cpu_.has_masks;
    const index_t spare = group_blocks * channels - layout_.group_outputs;
    const bool overlaps = spare > most_spare() && layout_.groups == 1 && group_blocks > 1;
    const bool is_ragged = !overlaps && spare >= (cpu_.has_masks ? unit.channels() : 1);
    const double staged_blocks = is_narrow ? blocks : is_ragged ? real(layout_.groups) : 0;
    // Along the width, a stride costs a copy whatever the input's layout.
    const index_t phases = layout_.along_width() ? layout_.columns.pitch() : 1;
    const double each = rounds_factors(problem_) ? 3 : phases == 2 ? 0.8 : 1.5;
    const double dealing = phases == 1 ? 0 : size_of(in_) * each;
    // Each channel of a planar band is in cache lines of its own, which no prefetcher follows.
    const double planes = layout_.along_width() && layout_.group_terms >= 16 ? 1.2 : 1;
    // A block's first tile waits for its weights.
    const double fixed =
        dealing +
        real(out_.n) * streaming_cycles(cpu_, layout_.groups * group_blocks * block_bytes);

    return [=, this](int mr) {
      const bool slides = loop.sliding_width > 0 && in_row >= mr;
      const index_t positions = out_.h * (slides ? (in_row + mr - 1) / mr * mr : in_row);
      const int size = mr * nr;
      const double term =
          planes * term_cycles({unit.axis, unit.lanes, mr, nr},
                               slides || loop.sliding_width == 0
                                   ? loop
                                   : loop_kind{true, 0, loop.instructions, loop.spare_registers}) +
          cycles_past_first_level(cpu_, block_bytes, channels,
                                  static_cast<double>(mr) / problem_.window.columns.size) +
          past_second_level;
      // What a pool has combined waits on the stack, where the sums leave it no registers. A store
      // of 512 bits takes two cycles.
      const int spilled = 2 * size > cpu_.registers ? 2 * size - cpu_.registers : 0;
      const int pooling = members == 1 ? 0 : size + spilled * (unit.lanes >= 16 ? 2 : 1);
      const double epilogue = 8 + size * 0.5 * problem_.epilogue_size + pooling;
      const double per_block =
          members * (static_cast<double>(layout_.terms) * term + epilogue) + 8 + size;
      // Listing the positions of a tile that runs on into the next row takes time. There is one for
      // each row, unless rows and tiles divide one another.
      const double bent_share = slides || in_row % mr == 0 || in_row == 1 ? 0
                                : in_row < mr                             ? 1
                                              : mr / static_cast<double>(in_row);
      const double per_tile =
          blocks * per_block + 6 + bent_share * 6 * mr + staged_blocks * (20 + 6 * size);
      return fixed + static_cast<double>(out_.n * ceil_div(positions, mr)) * per_tile;
    };
  }

  const step_problem& problem_;
  const processor& cpu_;
  image_extents in_;
  image_extents out_;
  int atom_;
  bool stacks_;           ///< a term holds rows of the window
  direct_layout layout_;  ///< for a tile of one vector
  bool in_parts_;
  bool by_matrices_;
};

constexpr void direct_search::run(cheapest& best) const {
  const tile_shape& unit = layout_.tile;
  const tile_side mr(problem_.demanded, mr_setting(problem_), unit.columns_per_position(), max_mr);
  const tile_side nr(problem_.demanded, setting::tile_c, unit.channels(),
                     min_of(cpu_.registers / 2, layout_.group_blocks));
  const loop_kind loop = kind_of_loop();
  const bool is_shared =
      !layout_.along_width() && problem_.pool.rows.size * problem_.pool.columns.size == 1;
  const int depth = in_parts_ ? 0 : depthwise_pass_depth(problem_, cpu_, layout_);
  const costed_tile tile =
      depth > 0 ? costed_tile{1, 1, depthwise_row_cycles(problem_, cpu_, layout_, depth)}
                : cheapest_tile(cpu_, mr, nr, is_shared,
                                [&](int vectors) { return costs_for(loop, vectors); });
  cpu_choice* const choice = best.take(core_kind::direct, unit.axis, unit.lanes, tile);
  if (choice == nullptr) return;
  choice->atom = atom_;
  choice->by_matrices = by_matrices_;
  choice->joined_terms = layout_.joined_terms;
  choice->has_short_sums = depth == 0 && layout_.terms * loop.instructions < short_sum;
  choice->per_channel = loop.per_channel;
  choice->slides = depth == 0 && loop.sliding_width > 0;
  choice->pass_depth = depth;
  choice->skips_padding = depth > 0 && !problem_.border.is_given;
  choice->most_spare = most_spare();
  choice->prefetches = awaited_by(tile);
  choice->streams = streams();
  choice->in_parts = in_parts_;
  const image_extents least = with_guesses(problem_.output, {2, 1, 1, 1});
  const index_t positions = least.h * ceil_div(least.w, unit.columns_per_position());
  choice->has_pieces = layout_.along_width() && reads_plain_floats(problem_) &&
                       is_narrow_row(least.w, unit.lanes) &&
                       (least.n > 2 || least.h >= unit.lanes || problem_.output.n == dyn ||
                        problem_.output.h == dyn);
  choice->joins_items = least.n > 1 && (choice->has_pieces || positions < 4 * index_t{tile.mr});
  // An input of one channel is planar and channels last alike.
  choice->changes_layout = !layout_.along_width() || problem_.input.c != 1 || choice->has_pieces;
}

/// Register tiles of other widths along each axis, and of other heights.
constexpr void add_direct_variations(const step_problem& problem, variation_list& list) {
  const directive direct = set_to(setting::algorithm, core_kind::direct);
  const directive along_c = set_to(setting::vector_axis, dim::c);
  const directive along_w = set_to(setting::vector_axis, dim::w);
  const index_t outputs = typical(problem.output).c;
  for (const int channels : {8, 16, 32, 48, 64, 128}) {
    if (channels < outputs + 16) list.add({direct, along_c, set_to(setting::tile_c, channels)});
  }
  for (const int channels : {1, 2, 3, 4, 6, 8}) {
    if (channels <= outputs) list.add({direct, along_w, set_to(setting::tile_c, channels)});
  }
  for (const int positions : {4, 7}) list.add({along_c, set_to(mr_setting(problem), positions)});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
