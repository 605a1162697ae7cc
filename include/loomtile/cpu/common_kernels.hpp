// The CPU's templates that the library of `loomtile::precompiled` holds. A file that links it
// compiles only those that are not listed here.
//
// The micro-kernels have a plain epilogue and the widest vectors. Their tiles are one to four
// vectors wide, and as tall as `usual_mr`, to which the search leans. Floats also have the next
// shorter tiles, which divide some small images better, and the usual ones along the width.
// Depthwise passes are for windows of three columns.
#pragma once

#include <cstdint>

#include "loomtile/cpu/direct/kernel.hpp"
#include "loomtile/cpu/tile/search.hpp"
#include "loomtile/cpu/winograd/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {
namespace common {

using floats = vector_for<native_processor>;
using integers = floats::register_of<i32>;
using byte_atom = atom<fastest_byte_atom(native_processor.atoms)>;

template <int Nr, dim Axis, int Shorter>
constexpr tile_shape tile{Axis, floats::lanes, usual_mr(native_processor, Nr) - Shorter, Nr};

template <tile_shape Tile>
using product = outer_product<atom<float_atom>, floats, float, Tile, false>;
template <tile_shape Tile>
using prefetching_product = outer_product<atom<float_atom>, floats, float, Tile, true>;
template <tile_shape Tile>
using byte_product = outer_product<byte_atom, floats, i8, Tile, false>;
template <tile_shape Tile>
using prefetching_byte_product = outer_product<byte_atom, floats, i8, Tile, true>;
template <tile_shape Tile>
using any_window = depthwise<floats, float, Tile>;

}  // namespace common

// In these lists, `how` is `extern template` or `template`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
// clang-format off
#define LOOMTILE_MICRO_KERNEL(how, loop, sums, nr, axis, shorter)           \
  how void micro_kernel<common::loop<common::tile<nr, dim::axis, shorter>>, \
                        plain_epilogue<common::sums, dim::axis>>(micro_call&);
#define LOOMTILE_EACH_WIDTH(how, loop, sums, axis, shorter) \
  LOOMTILE_MICRO_KERNEL(how, loop, sums, 1, axis, shorter)  \
  LOOMTILE_MICRO_KERNEL(how, loop, sums, 2, axis, shorter)  \
  LOOMTILE_MICRO_KERNEL(how, loop, sums, 3, axis, shorter)  \
  LOOMTILE_MICRO_KERNEL(how, loop, sums, 4, axis, shorter)

#define LOOMTILE_CONTRACTION_KERNELS(how)                     \
  LOOMTILE_EACH_WIDTH(how, product, floats, c, 0)             \
  LOOMTILE_EACH_WIDTH(how, product, floats, c, 1)             \
  LOOMTILE_EACH_WIDTH(how, product, floats, w, 0)             \
  LOOMTILE_EACH_WIDTH(how, prefetching_product, floats, c, 0) \
  LOOMTILE_EACH_WIDTH(how, prefetching_product, floats, c, 1) \
  LOOMTILE_EACH_WIDTH(how, byte_product, integers, c, 0)      \
  LOOMTILE_EACH_WIDTH(how, prefetching_byte_product, integers, c, 0)
#define LOOMTILE_PASS(how, pitch, rows, bounds)              \
  how void add_rows<common::floats, 3, pitch, rows, bounds, \
                    plain_epilogue<common::floats, dim::c>>(const window_pass&);
#define LOOMTILE_EACH_DEPTH(how, pitch, bounds)                             \
  LOOMTILE_PASS(how, pitch, 1, bounds) LOOMTILE_PASS(how, pitch, 2, bounds) \
  LOOMTILE_PASS(how, pitch, 3, bounds)
#define LOOMTILE_DEPTHWISE_KERNELS(how)                         \
  LOOMTILE_EACH_WIDTH(how, any_window, floats, w, 0)            \
  LOOMTILE_EACH_DEPTH(how, 1, 0) LOOMTILE_EACH_DEPTH(how, 2, 0) \
  LOOMTILE_EACH_DEPTH(how, 1, 1) LOOMTILE_EACH_DEPTH(how, 2, 1) \
  LOOMTILE_EACH_DEPTH(how, 1, 2) LOOMTILE_EACH_DEPTH(how, 2, 2)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

LOOMTILE_CONTRACTION_KERNELS(extern template)
LOOMTILE_DEPTHWISE_KERNELS(extern template)

LOOMTILE_SHARED_TEMPLATE(void read_planar<common::floats, false>(const band_request&,
                                                                 const band_format&, void*));
LOOMTILE_SHARED_TEMPLATE(void read_planar<common::floats, true>(const band_request&,
                                                                const band_format&, void*));
LOOMTILE_SHARED_TEMPLATE(void read_channels_last<common::floats>(const band_request&,
                                                                 const band_format&, void*));

#define LOOMTILE_MATRIX_COPY(copy) \
  LOOMTILE_SHARED_TEMPLATE(        \
      void copy(const strided_matrix&, const strided_matrix&, index_t, index_t))
LOOMTILE_MATRIX_COPY(copy_small_matrix<std::uint8_t>);
LOOMTILE_MATRIX_COPY(copy_small_matrix<std::uint32_t>);
LOOMTILE_MATRIX_COPY(copy_matrix<std::uint8_t>);
LOOMTILE_MATRIX_COPY(copy_matrix<std::uint32_t>);

// For inputs of u8 and weights of i8, as quantisers write them.
LOOMTILE_SHARED_TEMPLATE(
    void pack_byte_weights<common::byte_atom, u8, common::byte_atom::input<i8>, i8, i8>(
        const direct_layout&, const step_call&, std::byte*));
LOOMTILE_SHARED_TEMPLATE(void pack_byte_weights<atom<float_atom>, u8, u8, i8, float>(
    const direct_layout&, const step_call&, std::byte*));
LOOMTILE_SHARED_TEMPLATE(
    class converting_reader<term_packer<common::integers, u8, common::byte_atom::input<i8>,
                                        common::byte_atom::info.depth>>);
LOOMTILE_SHARED_TEMPLATE(class converting_reader<term_packer<common::integers, u8, u8, 1>>);

// Winograd's products, and its transforms for 3x3 windows with no stride.
#define LOOMTILE_WINOGRAD_PRODUCTS(nr)                                                        \
  LOOMTILE_SHARED_TEMPLATE(                                                                   \
      point_kernel point_kernel_of_height<common::floats, usual_mr(native_processor, nr), nr, \
                                          false>(index_t))
LOOMTILE_SHARED_TEMPLATE(void pack_winograd_weights<float, float>(const winograd_layout&,
                                                                  const step_call&, bool,
                                                                  std::byte*));
LOOMTILE_WINOGRAD_PRODUCTS(1);
LOOMTILE_WINOGRAD_PRODUCTS(2);
LOOMTILE_WINOGRAD_PRODUCTS(3);
LOOMTILE_WINOGRAD_PRODUCTS(4);

#define LOOMTILE_WINOGRAD_TRANSFORMS(side, points)                                           \
  LOOMTILE_SHARED_TEMPLATE(                                                                  \
      void transform_input<common::floats, points, points>(const patch_inputs&));            \
  LOOMTILE_SHARED_TEMPLATE(void transform_output<common::floats, side, points, side, points, \
                                                 plain_epilogue<common::floats, dim::c>>(    \
      const destination&, const patch_products&))
LOOMTILE_WINOGRAD_TRANSFORMS(2, 4);
LOOMTILE_WINOGRAD_TRANSFORMS(4, 6);
LOOMTILE_WINOGRAD_TRANSFORMS(6, 8);

}  // namespace loomtile::inline LOOMTILE_ISA::detail
