// The micro-kernels of products whose operands both vary. block.hpp says what they work on.
#pragma once

#include "loomtile/cpu/atoms/fma.hpp"
#include "loomtile/cpu/contraction/block.hpp"
#include "loomtile/cpu/contraction/outer_product.hpp"
#include "loomtile/cpu/contraction/rounded_terms.hpp"
#include "loomtile/cpu/reduction/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The first element of a register tile in each operand.
struct tile_corner {
  const float* a;
  const float* b;
  float* c;
};

template <class Atom, class V, int Mr, int Nr>
LOOMTILE_INLINE inline void multiply_tile(const product_block& block, tile_corner corner) {
  // A tile that is one row short computes its last row twice.
  const auto for_each_row = [&](auto* row, index_t stride, auto visit) LOOMTILE_INLINE {
    LOOMTILE_UNROLLED
    for (int m = 0; m < Mr; ++m) {
      visit(m, row);
      row = address_barrier(row + (m == Mr - 2 && block.rows < Mr ? 0 : stride));
    }
  };
  const auto for_each_sum = [&](auto visit) LOOMTILE_INLINE {
    for_each_row(corner.c, block.c_row, [&](int m, float* row) LOOMTILE_INLINE {
      LOOMTILE_UNROLLED
      for (int n = 0; n < Nr; ++n) visit(m, n, row + n * V::lanes);
    });
  };
  const auto as_terms = [](V bits) LOOMTILE_INLINE {
    using terms = typename V::template register_of<typename Atom::template input<float>>;
    return reinterpret_lanes<terms>(bits.in_register());
  };

  V sums[Mr][Nr];
  if (block.continues) {
    for_each_sum([&](int m, int n, const float* c) LOOMTILE_INLINE { sums[m][n] = V::load(c); });
  } else {
    for_each_vector<Mr, Nr>([&](int m, int n) LOOMTILE_INLINE { sums[m][n] = V(0.0F); });
  }
  // Terms count up to zero from the rows' ends, so the loop has one counter.
  const float* ends[Mr];
  for_each_row(corner.a + block.terms, block.a_row,
               [&](int m, const float* end) LOOMTILE_INLINE { ends[m] = end; });
  LOOMTILE_PLAIN_LOOP
  for (index_t term = -block.terms; term < 0; ++term, corner.b += block.b_term) {
    add_outer_product<Atom>(
        sums, [&](int m) LOOMTILE_INLINE { return as_terms(V(ends[m][term])); },
        [&](int n) LOOMTILE_INLINE { return as_terms(V::load(corner.b + n * V::lanes)); });
  }
  for_each_sum([&](int m, int n, float* c) LOOMTILE_INLINE { sums[m][n].store(c); });
}

template <class Atom, class V, int Mr, int Nr>
LOOMTILE_KERNEL void multiply_tiles(const product_block& given) {
  struct loop {
    void advance(tile_corner& corner) const { corner.a += a, corner.b += b, corner.c += c; }
    index_t count, a, b, c;
  };
  const product_block block = given;  // a local copy cannot alias the stores
  const loop rows{ceil_div(block.rows, Mr), Mr * block.a_row, 0, Mr * block.c_row};
  const loop panels{block.panels, 0, block.b_panel, Nr * V::lanes};
  const loop outer = block.by_rows ? rows : panels;
  const loop inner = block.by_rows ? panels : rows;
  tile_corner first{block.a, block.b, block.c};
  for (index_t i = outer.count; i > 0; --i, outer.advance(first)) {
    tile_corner corner = first;
    for (index_t j = inner.count; j > 0; --j, inner.advance(corner))
      multiply_tile<Atom, V, Mr, Nr>(block, corner);
  }
}

/// The matrix-vector form. Vectors run along the sums, which must be at least one vector long.
template <class V, bool Rounds>
LOOMTILE_KERNEL void multiply_dots(const product_block& block) {
  const auto load = [](const float* from) LOOMTILE_INLINE {
    if constexpr (Rounds) return V::load(from).template rounded_to<bf16>();
    return V::load(from);
  };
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
      const V a = load(block.a + term).in_register();
      LOOMTILE_UNROLLED
      for (int i = 0; i < dots_at_once; ++i)
        sums[i] = multiply_add(a, load(columns[i] + term), sums[i]);
    }
    const V a = load(block.a + last);
    LOOMTILE_UNROLLED
    for (int i = 0; i < dots_at_once; ++i) {
      is_new.pick(multiply_add(a, load(columns[i] + last), sums[i]), sums[i])
          .store(block.c + (first + i) * V::lanes);
    }
  }
  part_loops<sum_of_all, float, V>::fold(block.c, block.panels, V::lanes);
}

/// It takes a few terms at a time, so that it reads long runs and writes whole cache lines.
template <class V, int Nr>
LOOMTILE_KERNEL void pack_panels(const product_block& given) {
  constexpr index_t width = index_t{Nr} * V::lanes;
  constexpr index_t at_once = 4;
  const product_block block = given;  // a local copy cannot alias the stores
  for (index_t first = 0; first < block.terms; first += at_once) {
    const index_t count = min_of(at_once, block.terms - first);
    for (index_t panel = 0; panel < block.panels; ++panel) {
      const float* from = block.b + first * block.b_term + panel * width;
      float* to = block.c + panel * block.c_row + first * width;
      LOOMTILE_PLAIN_LOOP
      for (index_t term = 0; term < count; ++term, from += block.b_term, to += width) {
        __builtin_prefetch(from + 2 * at_once * block.b_term);
        LOOMTILE_UNROLLED
        for (int n = 0; n < Nr; ++n) V::load(from + n * V::lanes).store(to + n * V::lanes);
      }
    }
  }
}

/// Null for a tile that the registers cannot hold.
template <class Atom, class V, int Mr, int Nr, int Widest>
constexpr product_function tile_function() {
  if constexpr (Nr <= Widest) return &multiply_tiles<Atom, V, Mr, Nr>;
  return nullptr;
}

template <class V, int Nr, class Atom, bool Rounds>
constexpr product_loops list_product_loops() {
  product_loops loops{.tiles = {{&multiply_tiles<Atom, V, 2, 1>, &multiply_tiles<Atom, V, 2, 2>,
                                 tile_function<Atom, V, 2, 4, Nr>()},
                                {&multiply_tiles<Atom, V, 4, 1>, &multiply_tiles<Atom, V, 4, 2>,
                                 tile_function<Atom, V, 4, 4, Nr>()},
                                {&multiply_tiles<Atom, V, 6, 1>, &multiply_tiles<Atom, V, 6, 2>,
                                 tile_function<Atom, V, 6, 4, Nr>()}},
                      .single_row = nullptr,
                      .pack = &pack_panels<V, Nr>,
                      .dots = &multiply_dots<V, Rounds>,
                      .lanes = V::lanes,
                      .nr = Nr};
  if constexpr (Rounds) {
    using terms = rounded_terms<Atom, V>;
    loops.rounding = {true, terms::depth, &terms::convert_row, &terms::convert_panel};
  } else {
    loops.single_row = &multiply_tiles<Atom, V, 1, single_row_nr>;
  }
  return loops;
}

/// With `Rounds`, both factors are rounded to bf16.
template <class V, int Nr, class Atom = atom<float_atom>, bool Rounds = false>
inline constexpr product_loops product_loops_of = list_product_loops<V, Nr, Atom, Rounds>();

}  // namespace loomtile::inline LOOMTILE_ISA::detail
