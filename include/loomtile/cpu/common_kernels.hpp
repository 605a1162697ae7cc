// The CPU's templates that the library of `loomtile::precompiled` holds. A file that links it
// compiles only those that are not listed here.
//
// The micro-kernels are those with a plain epilogue, on the widest vectors, along the channels.
// Their tiles are one to four vectors wide, and as tall as `usual_mr`, to which the search leans.
// Products of floats also have the next shorter tile, which divides some small images better.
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

template <int NR, int Shorter = 0>
constexpr tile_shape tile{dim::c, floats::lanes, usual_mr(native_processor, NR) - Shorter, NR};

template <int NR, int Shorter, bool Prefetches>
using float_product = outer_product<atom<float_atom>, floats, float, tile<NR, Shorter>, Prefetches>;
template <int NR, class W>
using byte_product = outer_product<byte_atom, floats, W, tile<NR>, false>;
template <int NR, class X>
using any_window = depthwise<floats, X, tile<NR>>;
template <int NR, class X, int Width, int Pitch>
using sliding_window = sliding_depthwise<floats, X, tile<NR>, Width, Pitch>;

}  // namespace common

// In these lists, `how` is `extern template` or `template`.
// clang-format off
#define LOOMTILE_MICRO_KERNEL(how, sums, ...)                                      \
  how void micro_kernel<common::__VA_ARGS__, plain_epilogue<common::sums, dim::c>>( \
      micro_call&);
#define LOOMTILE_EACH_WIDTH(how, sums, loop, ...)        \
  LOOMTILE_MICRO_KERNEL(how, sums, loop<1, __VA_ARGS__>) \
  LOOMTILE_MICRO_KERNEL(how, sums, loop<2, __VA_ARGS__>) \
  LOOMTILE_MICRO_KERNEL(how, sums, loop<3, __VA_ARGS__>) \
  LOOMTILE_MICRO_KERNEL(how, sums, loop<4, __VA_ARGS__>)

#define LOOMTILE_FLOAT_KERNELS(how)                         \
  LOOMTILE_EACH_WIDTH(how, floats, float_product, 0, false) \
  LOOMTILE_EACH_WIDTH(how, floats, float_product, 0, true)  \
  LOOMTILE_EACH_WIDTH(how, floats, float_product, 1, false) \
  LOOMTILE_EACH_WIDTH(how, floats, float_product, 1, true)
#define LOOMTILE_DEPTHWISE_KERNELS(how)                         \
  LOOMTILE_EACH_WIDTH(how, floats, any_window, float)           \
  LOOMTILE_EACH_WIDTH(how, floats, sliding_window, float, 3, 1)
#define LOOMTILE_BYTE_KERNELS(how) \
  LOOMTILE_EACH_WIDTH(how, integers, byte_product, i8)
// clang-format on

LOOMTILE_FLOAT_KERNELS(extern template)
LOOMTILE_DEPTHWISE_KERNELS(extern template)
LOOMTILE_BYTE_KERNELS(extern template)

LOOMTILE_SHARED_TEMPLATE(void read_planar<common::floats>(const band_request&, const band_format&,
                                                          void*));
LOOMTILE_SHARED_TEMPLATE(void read_channels_last<common::floats>(const band_request&,
                                                                 const band_format&, void*));
LOOMTILE_SHARED_TEMPLATE(void copy_matrix<std::uint8_t, common::floats::quad>(const strided_matrix&,
                                                                              const strided_matrix&,
                                                                              index_t, index_t));
LOOMTILE_SHARED_TEMPLATE(void copy_matrix<std::uint32_t, common::floats::quad>(
    const strided_matrix&, const strided_matrix&, index_t, index_t));

#define LOOMTILE_WINOGRAD_PARTS(patch)                                                            \
  LOOMTILE_SHARED_TEMPLATE(                                                                       \
      void pack_winograd_weights<patch>(const winograd_layout&, const image&, float*));           \
  LOOMTILE_SHARED_TEMPLATE(                                                                       \
      void transform_input<common::floats, patch>(const patch_input&, index_t, float*, index_t)); \
  LOOMTILE_SHARED_TEMPLATE(                                                                       \
      void transform_output<common::floats, patch, plain_epilogue<common::floats, dim::c>>(       \
          const destination&, const tile_place&, const float*, index_t))
LOOMTILE_WINOGRAD_PARTS(2);
LOOMTILE_WINOGRAD_PARTS(4);

}  // namespace loomtile::inline LOOMTILE_ISA::detail
