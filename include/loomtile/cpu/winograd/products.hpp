// The micro-kernels of Winograd's matrix products. Their sums are often short, and have no
// epilogue, so they do without the walk and the writer of the direct core's.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "loomtile/cpu/atoms/fma.hpp"
#include "loomtile/cpu/contraction/outer_product.hpp"
#include "loomtile/cpu/tile/long_sums.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One block of output channels at one point, for some patches. Strides and taps are in floats. A
/// micro-kernel moves `inputs`, `sums` and `ahead` on past its tiles.
struct point_product {
  const float* inputs;
  index_t input_stride;  ///< from one patch to the next
  tap_list taps;
  index_t run;  ///< the adjacent channels that a tap stands for
  const float* weights;
  const float* starts;  ///< for each channel, what its sums start from
  float* sums;
  index_t sum_stride;
  const std::byte* ahead;  ///< the next weights, which come to the cache meanwhile
  index_t ahead_stride;    ///< in bytes, from one prefetch to the next
};

using point_kernel = void (*)(point_product&, index_t tiles);

/// Enough that two tiles fetch every cache line of a block's weights between them.
constexpr int prefetches_per_term(index_t block_channels) {
  return static_cast<int>(ceil_div(block_channels * index_t{sizeof(float)}, 2 * buffer_alignment));
}

/// With `InParts`, each tap is summed in floats, and the taps in doubles. If the `Atom` is not for
/// floats, they only carry the bits of its terms and sums.
template <class V, int Mr, int Nr, bool InParts, class Atom>
LOOMTILE_KERNEL void multiply_point(point_product& call, index_t tiles) {
  using sum_vector = typename V::template register_of<typename Atom::sum>;
  const auto factor = [](V bits) LOOMTILE_INLINE {
    using terms = typename V::template register_of<typename Atom::template input<i8>>;
    return reinterpret_lanes<terms>(bits.in_register());
  };
  constexpr int prefetches = prefetches_per_term(Nr * V::lanes);
  const std::byte* ahead = call.ahead;
  const index_t ahead_stride = call.ahead_stride;
  do {
    sum_vector sums[Mr][Nr];
    const float* const starts = call.starts;
    for_each_vector<Mr, Nr>([&](int m, int n) LOOMTILE_INLINE {
      sums[m][n] = reinterpret_lanes<sum_vector>(V::load(starts + n * V::lanes));
    });
    [[maybe_unused]] std::conditional_t<InParts, vector_total<V>[Mr][Nr], bool> totals {};
    const float* weights = call.weights;
    const index_t* tap = call.taps.begin;
    LOOMTILE_PLAIN_LOOP
    do {
      // Terms count up to zero from the rows' ends, so the loop has one counter.
      const float* ends[Mr];
      ends[0] = address_barrier(call.inputs + *tap + call.run);
      LOOMTILE_UNROLLED
      for (int m = 1; m < Mr; ++m) ends[m] = address_barrier(ends[m - 1] + call.input_stride);
      index_t term = -call.run;
      LOOMTILE_PLAIN_LOOP
      do {
        add_outer_product<Atom>(
            sums, [&](int m) LOOMTILE_INLINE { return factor(V(ends[m][term])); },
            [&](int n) LOOMTILE_INLINE { return factor(V::load(weights + n * V::lanes)); });
        weights += Nr * V::lanes;
        LOOMTILE_UNROLLED
        for (int i = 0; i < prefetches; ++i, ahead += ahead_stride) __builtin_prefetch(ahead, 0, 2);
      } while (++term != 0);
      if constexpr (InParts) {
        for_each_vector<Mr, Nr>([&](int m, int n) LOOMTILE_INLINE {
          totals[m][n].add(std::exchange(sums[m][n], V(0.0F)));
        });
      }
    } while (++tap != call.taps.end);

    float* row = call.sums;
    const index_t stride = call.sum_stride;
    for_each_vector<Mr, Nr>([&](int m, int n) LOOMTILE_INLINE {
      if constexpr (InParts) sums[m][n] = static_cast<V>(totals[m][n]);
      reinterpret_lanes<V>(sums[m][n]).store(row + n * V::lanes);
      if (n == Nr - 1) row = address_barrier(row + stride);
    });
    call.sums = row;
    call.inputs += Mr * call.input_stride;
  } while (--tiles > 0);
  call.ahead = ahead;
}

/// There is a kernel for each height from 1 to `Mr`, so that no tile overhangs the patches.
template <class V, int Mr, int Nr, bool InParts, class Atom = atom<float_atom>>
LOOMTILE_NOINLINE point_kernel point_kernel_of_height(index_t height) {
  return [&]<int... Index>(std::integer_sequence<int, Index...> /*all*/) {
    static constexpr point_kernel kernels[] = {&multiply_point<V, Index + 1, Nr, InParts, Atom>...};
    return kernels[height - 1];
  }(std::make_integer_sequence<int, Mr>{});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
