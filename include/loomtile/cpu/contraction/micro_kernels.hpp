// The micro-kernels of products whose operands both vary. block.hpp says what they work on.
#pragma once

#include "loomtile/cpu/atoms/fma.hpp"
#include "loomtile/cpu/contraction/block.hpp"
#include "loomtile/cpu/contraction/outer_product.hpp"
#include "loomtile/cpu/reduction/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Takes one panel at a time past all the rows, so that it stays in the first-level cache.
template <class V, int Mr, int Nr>
LOOMTILE_KERNEL void multiply_tiles(const product_block& block) {
  for (index_t panel = 0; panel < block.panels; ++panel) {
    for (index_t row = 0; row < block.rows; row += Mr) {
      // A tile that is one row short computes its last row twice.
      const auto row_at = [&](int m) { return m < Mr - 1 ? m : min_of(m, block.rows - 1); };
      float* const c = block.c + row * block.c_row + panel * Nr * V::lanes;
      const auto in_c = [&](int m, int n) { return c + row_at(m) * block.c_row + n * V::lanes; };

      V sums[Mr][Nr];
      for_each_vector<Mr, Nr>([&](int m, int n) LOOMTILE_INLINE { sums[m][n] = V(0.0F); });
      if (block.continues) {
        for_each_vector<Mr, Nr>([&](int m, int n)
                                    LOOMTILE_INLINE { sums[m][n] = V::load(in_c(m, n)); });
      }
      // Terms count up to zero from the rows' ends, so the loop has one counter.
      const float* ends[Mr];
      LOOMTILE_UNROLLED
      for (int m = 0; m < Mr; ++m)
        ends[m] = address_barrier(block.a + (row + row_at(m)) * block.a_row + block.terms);
      const float* b = block.b + panel * block.b_panel;
      const index_t b_term = block.b_term;
      LOOMTILE_PLAIN_LOOP
      for (index_t term = -block.terms; term < 0; ++term, b += b_term) {
        add_outer_product<atom<float_atom>>(
            sums, [&](int m) LOOMTILE_INLINE { return V(ends[m][term]).in_register(); },
            [&](int n) LOOMTILE_INLINE { return V::load(b + n * V::lanes).in_register(); });
      }
      memory_barrier();
      for_each_vector<Mr, Nr>([&](int m, int n) LOOMTILE_INLINE { sums[m][n].store(in_c(m, n)); });
    }
  }
}

/// The matrix-vector form. Vectors run along the sums, which must be at least one vector long.
template <class V>
LOOMTILE_KERNEL void multiply_dots(const product_block& block) {
  // The last vector overlaps the one before it, and only its new lanes count.
  const index_t last = block.terms - V::lanes;
  float rest[V::lanes];
  for (index_t i = 0; i < V::lanes; ++i)
    rest[i] = i < round_up(block.terms, V::lanes) - block.terms ? 0.0F : 1.0F;
  const auto is_new = V::load(rest) > V(0.0F);

  for (index_t first = 0; first < block.panels; first += dots_at_once) {
    const float* columns[dots_at_once];
    V sums[dots_at_once];
    LOOMTILE_UNROLLED
    for (int i = 0; i < dots_at_once; ++i) {
      columns[i] = address_barrier(block.b + min_of(first + i, block.panels - 1) * block.b_panel);
      sums[i] = V(0.0F);
    }
    LOOMTILE_PLAIN_LOOP
    for (index_t term = 0; term < last; term += V::lanes) {
      const V a = V::load(block.a + term).in_register();
      LOOMTILE_UNROLLED
      for (int i = 0; i < dots_at_once; ++i)
        sums[i] = multiply_add(a, V::load(columns[i] + term), sums[i]);
    }
    const V a = V::load(block.a + last);
    LOOMTILE_UNROLLED
    for (int i = 0; i < dots_at_once; ++i) {
      is_new.pick(multiply_add(a, V::load(columns[i] + last), sums[i]), sums[i])
          .store(block.c + (first + i) * V::lanes);
    }
  }
  part_loops<sum_of_all, float, V>::fold(block.c, block.panels, V::lanes);
}

/// Null for a tile that the registers cannot hold.
template <class V, int Mr, int Nr, int Widest>
constexpr product_function tile_function() {
  if constexpr (Nr <= Widest) return &multiply_tiles<V, Mr, Nr>;
  return nullptr;
}

template <class V, int Nr>
inline constexpr product_loops product_loops_of{
    .tiles = {{&multiply_tiles<V, 2, 1>, &multiply_tiles<V, 2, 2>, tile_function<V, 2, 4, Nr>()},
              {&multiply_tiles<V, 4, 1>, &multiply_tiles<V, 4, 2>, tile_function<V, 4, 4, Nr>()},
              {&multiply_tiles<V, 6, 1>, &multiply_tiles<V, 6, 2>, tile_function<V, 6, 4, Nr>()}},
    .dots = &multiply_dots<V>,
    .lanes = V::lanes,
    .nr = Nr};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
