// Puts a step of the direct core together from shared parts: the driver, a packer, a reader, a
// micro-kernel and an epilogue. Nothing here has code of its own.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/contraction/matrix_product.hpp"
#include "loomtile/cpu/contraction/rounded_terms.hpp"
#include "loomtile/cpu/direct/converting_reader.hpp"
#include "loomtile/cpu/direct/interior.hpp"
#include "loomtile/cpu/direct/pieces.hpp"
#include "loomtile/cpu/direct/reader.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/cpu/tile/split_epilogue.hpp"
#include "loomtile/cpu/window/depthwise.hpp"
#include "loomtile/cpu/window/depthwise_rows.hpp"
#include "loomtile/cpu/window/pool.hpp"
#include "loomtile/cpu/window/stacked_depthwise.hpp"
#include "loomtile/cpu/window/stencil.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The window of a pool or a stencil without its placement, which is the driver's business.
template <class Op>
using unplaced = typename Op::template over<
    window_spec{{.size = Op::window.rows.size}, {.size = Op::window.columns.size}}, 1>;

template <class Step, processor Processor, cpu_choice Choice>
class direct_parts {
  using op = typename Step::core::op;
  static constexpr bool is_pool = op::form == pattern::pooling;
  static constexpr tile_shape tile = Choice.tile();
  static constexpr window_spec window = Choice.border.around(op::window);
  static constexpr window_spec pool = pool_window<typename Step::pool>;

  using V = vector_for<Processor, Choice.lanes>;
  using instruction = atom<Choice.atom>;
  using X = typename Step::core::template element_at<0>;
  using W = typename Step::core::template element_at<is_pool ? 0 : 1>;
  using stored = std::conditional_t<Choice.per_channel, X, typename instruction::template input<W>>;
  static constexpr direct_shape shape = direct_shape{.tile = tile,
                                                     .window = window,
                                                     .pool = pool,
                                                     .per_channel = Choice.per_channel,
                                                     .groups = Choice.per_channel ? 1 : op::groups,
                                                     .term_size = sizeof(stored),
                                                     .terms_at_once = Choice.by_matrices ? 2 : 1,
                                                     .joined_terms = Choice.joined_terms,
                                                     .most_spare = Choice.most_spare}
                                            .with_terms_of(instruction::info);
  static constexpr bool stacks = shape.stacks_rows(instruction::info);
  using packed = std::conditional_t<instruction::info.takes_bytes && tile.axis == dim::c && !stacks,
                                    W, typename instruction::template weight<W>>;
  static constexpr bool reads_bytes = !std::same_as<X, float>;
  static constexpr bool prefetches = Choice.prefetches != prefetched::nothing;
  static constexpr int depth = shape.depth;

  static constexpr bool is_stored_as_given = std::same_as<X, stored> &&
                                             (depth == 1 || tile.axis == dim::c) &&
                                             !Choice.rounds && Choice.joined_terms == 0;

  /// The simplest that will do, since a program holds only the drivers that it names.
  static auto choose_driver() {
    if constexpr (Choice.has_pieces) {
      return std::type_identity<piece_driver>{};
    } else if constexpr (tile.axis == dim::w && Choice.per_channel) {
      return std::type_identity<plane_driver>{};
    } else if constexpr (tile.axis == dim::c && is_stored_as_given && Choice.band_rows == 0 &&
                         !window.is_pointwise() && Choice.pass_depth == 0) {
      return std::type_identity<interior_driver>{};
    } else {
      return std::type_identity<direct_driver>{};
    }
  }

  static auto choose_loop() {
    if constexpr (has_functor<op>) {
      return std::type_identity<stencil_loop<unplaced<op>, V, tile>>{};
    } else if constexpr (is_pool) {
      return std::type_identity<pool_loop<unplaced<op>, V, X, tile>>{};
    } else if constexpr (stacks) {
      return std::type_identity<
          stacked_depthwise<instruction, V, X, W, tile, window.rows.size, window.columns.size,
                            window.columns.stride * pool.columns.stride>>{};
    } else if constexpr (Choice.slides) {
      constexpr slide columns = op::window.columns;
      return std::type_identity<
          sliding_depthwise<V, X, tile, columns.size, columns.stride * pool.columns.stride>>{};
    } else if constexpr (Choice.per_channel) {
      return std::type_identity<depthwise<V, X, tile>>{};
    } else if constexpr (Choice.by_matrices) {
      return std::type_identity<matrix_product<instruction, V, packed, tile, prefetches>>{};
    } else {
      return std::type_identity<
          outer_product<instruction, V, packed, tile, prefetches, Choice.streams>>{};
    }
  }
  using loop = in_parts_if<typename decltype(choose_loop())::type, Choice.in_parts>;
  template <bool Inlines>
  using split_if =
      split_epilogue<Step, typename loop::sum_vector, tile.axis, Inlines, Choice.changes_layout>;

  static constexpr bool inlines_epilogue() {
    if constexpr (Choice.pass_depth > 0) return split_if<false>::is_short_activation;
    return Choice.has_short_sums;
  }
  using split = split_if<inlines_epilogue()>;

  static constexpr micro_kernel_function multiplier() {
    if constexpr (Choice.pass_depth > 0) {
      constexpr int bounds = split::description.high != -1  ? 2
                             : split::description.low != -1 ? 1
                                                            : 0;
      return &depthwise_by_rows<V, window.columns.size, window.columns.stride, Choice.pass_depth,
                                (window.rows.size > Choice.pass_depth), bounds,
                                typename split::inlined>;
    } else {
      return &micro_kernel<loop, typename split::inlined>;
    }
  }

  static constexpr weight_packer packer() {
    if constexpr (is_pool) {
      return nullptr;
    } else if constexpr (stacks) {
      return &pack_byte_weights<instruction, X, stacked_input<instruction, W>, W, packed>;
    } else if constexpr (reads_bytes) {
      return &pack_byte_weights<instruction, X, stored, W, packed>;
    } else if constexpr (Choice.rounds) {
      return &pack_rounded_weights<std::conditional_t<depth == 1, float, bf16>>;
    } else {
      return &pack_float_weights;
    }
  }

  template <class Packer>
  static constexpr band_reader reader_with() {
    if constexpr (tile.axis == dim::w) {
      return &converting_reader<Packer>::read_planar;
    } else {
      return &converting_reader<Packer>::read_channels_last;
    }
  }

  static constexpr band_reader reader() {
    if constexpr (reads_bytes) {
      using words = typename vector_for<Processor>::template register_of<i32>;
      return reader_with<term_packer<words, X, stored, depth>>();
    } else if constexpr (Choice.rounds) {
      return reader_with<rounded_terms<instruction, vector_for<Processor>>>();
    } else if constexpr (tile.axis == dim::w) {
      return &read_planar<V, window.columns.stride * pool.columns.stride == 2>;
    } else {
      return &read_channels_last<vector_for<Processor>>;
    }
  }

  static constexpr auto border_reader() {
    if constexpr (Choice.border.is_given) {
      return &border_constant_of<X>;
    } else {
      return nullptr;
    }
  }

  static constexpr int sparseness(const slide& axis) {
    return static_cast<int>(max_of(axis.stride / axis.reach(), 1));
  }

  static constexpr float padding() {
    if constexpr (is_pool) return op::template init<X>;
    return 0;
  }

 public:
  using driver = typename decltype(choose_driver())::type;
  static constexpr direct_config config{
      .shape = shape,
      .axes = Step::axes,
      .form = op::form,
      .reads_bytes = reads_bytes,
      .is_stored_as_given = is_stored_as_given,
      .is_pointwise = window.is_pointwise() && pool.is_pointwise(),
      .joins_items = Choice.joins_items,
      .slides = Choice.slides,
      .skips_padding = Choice.skips_padding,
      // Along the channels, outputs lie in one run, which some processors follow by themselves.
      // Depthwise and pooling tiles there finish too soon for a prefetch to help.
      .prefetches_outputs = tile.axis == dim::w || !(Processor.follows_stores || shape.per_channel),
      .in_parts = Choice.in_parts,
      .sparseness = sparseness(window.rows) * sparseness(window.columns),
      .padding = padding(),
      .border = Choice.border.kind,
      .border_constant = border_reader(),
      .band_rows = Choice.band_rows,
      .l1_bytes = Processor.l1_bytes,
      .l2_bytes = Processor.l2_bytes,
      .pack = packer(),
      .add_bias = reads_bytes && split::description.bias >= 0 ? &add_integer_bias : nullptr,
      .count_in_terms = is_stored_as_given && depth > 1 ? &count_bytes_in_terms : nullptr,
      .read = reader(),
      .write_border = Choice.border.kind == border_kind::constant ? nullptr : &write_band_border,
      .copy_input = staging_copy<bits_of_size<shape.term_size>, Choice.changes_layout>(),
      .start_from_packed = reads_bytes && !is_pool ? &block_driver::start_from_packed : nullptr,
      .take_border = Choice.border.is_given ? &block_driver::take_border : nullptr,
      .aim_prefetches = !prefetches                                ? nullptr
                        : Choice.prefetches == prefetched::weights ? &block_driver::prefetch_weights
                                                                   : &block_driver::prefetch_inputs,
      .multiply = multiplier(),
      .epilogue = split::description};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
