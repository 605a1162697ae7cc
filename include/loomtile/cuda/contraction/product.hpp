// The parts of a product of two matrices that both vary: staging a tile of each in shared memory,
// and a warp's product of two such tiles.
//
// Both operands lie alike there. A *row* is a row of the first or a column of the second, and has
// its terms in chunks. Chunk `c` of row `r` is at `c * pitch + r`.
#pragma once

#include "loomtile/cuda/factors.hpp"
#include "loomtile/cuda/operands.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// How a matrix lies in global memory.
struct matrix_strides {
  index_t rows;
  index_t terms;
  bool by_terms;   ///< its terms are nearer to one another than its rows
  bool is_packed;  ///< the terms of a chunk can be loaded together
};

/// Moves tiles of `Rows` by `Terms` through registers, so that a tile's loads can be on their way
/// while the tile before it is multiplied. Neighbouring threads follow the matrix's memory.
template <class Machine, class Stored, arithmetic Kind, int Rows, int Terms, int Threads>
class matrix_stager {
  using factor = factor_type<Kind, float>;
  static constexpr int lanes = widest_access / sizeof(factor);

 public:
  static constexpr int chunks = Terms / lanes;
  static constexpr int pitch = Rows + conflict_free_pitch(chunks);
  static constexpr int size = chunks * pitch;  ///< in chunks

  LOOMTILE_DEVICE explicit matrix_stager(const matrix_strides& strides) : strides_(strides) {}

  /// What lies past the `rows` and the `terms` that are left from `first` on becomes zero.
  LOOMTILE_DEVICE void load(const Stored* first, index_t rows, index_t terms) {
    const auto rows_left = static_cast<int>(min_of(rows, Rows));
    const auto terms_left = static_cast<int>(min_of(terms, Terms));
    const auto load_with = [&](bool is_packed, auto lanes_in) {
      for_each_chunk([&](int i, int row, int chunk) {
        held_[i] = {};
        if (row >= rows_left) return;
        held_[i] = load_lanes<Machine, lanes>(
            first + row * strides_.rows + chunk * lanes * (is_packed ? 1 : strides_.terms),
            strides_.terms, lanes_in(chunk), is_packed);
      });
    };
    if (strides_.is_packed && terms_left == Terms) {
      load_with(true, [](int /*chunk*/) { return lanes; });
    } else {
      load_with(false, [&](int chunk) { return terms_left - chunk * lanes; });
    }
  }

  LOOMTILE_DEVICE void store(quad* tile) const {
    for_each_chunk([&](int i, int row, int chunk) {
      Machine::store_shared(tile + chunk * pitch + row,
                            with_bits_of<quad>(as_factors<Machine, factor>(held_[i])));
    });
  }

 private:
  static constexpr int turns = tiles_of(Rows * chunks, Threads);

  LOOMTILE_DEVICE void for_each_chunk(auto visit) const {
    LOOMTILE_UNROLL()
    for (int i = 0; i < turns; ++i) {
      const auto number = static_cast<unsigned>(i * Threads + Machine::thread());
      if ((i + 1) * Threads > Rows * chunks && number >= Rows * chunks) continue;
      visit(i, static_cast<int>(strides_.by_terms ? number / chunks : number % Rows),
            static_cast<int>(strides_.by_terms ? number % chunks : number / Rows));
    }
  }

  const matrix_strides& strides_;
  pack<Stored, lanes> held_[turns];
};

/// A warp's sums for `Rows` by `Columns`, which are multiples of 16. With or without tensor cores
/// they lie as `mma.sync` has them: a lane has every eighth row, and two of every eight columns.
template <class Machine, arithmetic Kind, int Rows, int Columns>
struct warp_product {
  static constexpr int rows = Rows / 8;  ///< of one lane
  static constexpr int pairs = Columns / 8;

  LOOMTILE_DEVICE static int row_at(int i) { return 8 * i + lane() / 4; }
  LOOMTILE_DEVICE static int column_at(int pair) { return 8 * pair + lane() % 4 * 2; }

  /// Calls `visit(i, pair)` for each of `sums`.
  LOOMTILE_DEVICE static void for_each_pair(auto visit) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < rows; ++i) {
      LOOMTILE_UNROLL()
      for (int pair = 0; pair < pairs; ++pair) visit(i, pair);
    }
  }

  /// `left` and `right` point at the warp's first rows of two tiles.
  template <int Chunks, int LeftPitch, int RightPitch>
  LOOMTILE_DEVICE void add(const quad* left, const quad* right) {
    constexpr int step = uses_mma ? 2 : 1;
    LOOMTILE_UNROLL(1)
    for (int chunk = 0; chunk < Chunks; chunk += step) {
      if constexpr (uses_mma) {
        multiply<LeftPitch, RightPitch>(left + chunk * LeftPitch, right + chunk * RightPitch);
      } else {
        multiply_in_f32(left + chunk * LeftPitch, right + chunk * RightPitch);
      }
    }
  }

  two<float> sums[rows][pairs]{};

 private:
  static constexpr bool uses_mma = on_tensor_cores(Kind);

  LOOMTILE_DEVICE static int lane() { return Machine::thread() % warp_size; }

  LOOMTILE_DEVICE void multiply_in_f32(const quad* left, const quad* right) {
    quad factors[rows];
    LOOMTILE_UNROLL()
    for (int i = 0; i < rows; ++i) factors[i] = Machine::load_shared(left + row_at(i));
    LOOMTILE_UNROLL()
    for (int column = 0; column < 2 * pairs; ++column) {
      const quad other = Machine::load_shared(right + column_at(column / 2) + column % 2);
      LOOMTILE_UNROLL()
      for (int i = 0; i < 4 * rows; ++i)
        sums[i % rows][column / 2][column % 2] += factors[i % rows][i / rows] * other[i / rows];
    }
  }

  /// Each half of the warp gives `load_matrices` 16 rows of one chunk.
  template <int LeftPitch, int RightPitch>
  LOOMTILE_DEVICE void multiply(const quad* left, const quad* right) {
    fragment factors[rows / 2];
    LOOMTILE_UNROLL()
    for (int i = 0; i < rows / 2; ++i)
      factors[i] = Machine::load_matrices(left + lane() / 16 * LeftPitch + 16 * i + lane() % 16);
    LOOMTILE_UNROLL()
    for (int pair = 0; pair < pairs; pair += 2) {
      const fragment other = Machine::load_matrices(right + lane() / 8 % 2 * RightPitch + 8 * pair +
                                                    lane() / 16 * 8 + lane() % 8);
      LOOMTILE_UNROLL()
      for (int i = 0; i < rows; ++i) {
        two<float>& upper = sums[i / 2 * 2][pair + i % 2];
        two<float>& lower = sums[i / 2 * 2 + 1][pair + i % 2];
        const quad result =
            Machine::template multiply<Kind>(factors[i / 2], other[i % 2 * 2], other[i % 2 * 2 + 1],
                                             {{upper[0], upper[1], lower[0], lower[1]}});
        upper = {{result[0], result[1]}};
        lower = {{result[2], result[3]}};
      }
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
