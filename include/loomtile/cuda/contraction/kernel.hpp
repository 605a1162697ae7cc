// The contraction class: a stack of products of two matrices that both vary. A block computes a
// square tile of one product. It multiplies one slice of the terms while it loads the next.
#pragma once

#include "loomtile/cuda/choice.hpp"
#include "loomtile/cuda/contraction/matrices.hpp"
#include "loomtile/plan/contraction_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Machine, class Step, product_tile Tile>
class contraction_kernel : public kernel_base {
  using inputs = inputs_of<Step>;
  using epilogue_type = matrix_epilogue<Machine, Step>;
  static constexpr int side = Tile.side;
  static constexpr int slice = product_tile::slice;
  static constexpr int warps_across = Tile.threads() / warp_size / 2;
  static constexpr int row_counter = inputs::size + 1;
  static constexpr int column_counter = inputs::size + 2;
  using nest_type = index_nest<index_t, column_counter + 1>;
  using product = warp_product<Machine, Tile.precision, side / 2, side / warps_across>;
  template <int Place>
  using stager = matrix_stager<Machine, typename inputs::template at<Place>, Tile.precision, side,
                               slice, Tile.threads()>;

 public:
  static constexpr int threads = Tile.threads();
  static constexpr int shared_bytes = 4 * stager<0>::size * widest_access;

  struct arguments {
    nest_type tiles;
    matrix_strides left, right;
    epilogue_type epilogue;
    index_t rows, columns, terms;
    fault* faults;
  };

  static void load() { Machine::template load_kernel<contraction_kernel>(); }

  static void run(const step_call& call) {
    constexpr matrix_axes axes{Tile.row_axis, Tile.column_axis};
    const extents& shape = call.output().shape;
    strided_tensor tensors[inputs::size + 1];
    list_contraction_tensors<Step>(call, tensors);
    loop_list loops(tensors, inputs::size + 1);
    loops.add(shape[axes.columns], axes.columns).strides[column_counter] = 1;
    loops.add(shape[axes.rows], axes.rows).strides[row_counter] = 1;
    loops.tile(0, side);
    loops.tile(1, side);
    add_stack_loops(loops, shape, axes);
    Machine::template launch<contraction_kernel>(
        loops.turns(), call.queue->stream,
        {nest_type(loops), as_matrix(tensors[0], shape, axes.rows, Tile.precision),
         as_matrix(tensors[1], shape, axes.columns, Tile.precision),
         epilogue_type(tensors, shape, axes), shape[axes.rows], shape[axes.columns],
         call.operand(0).shape[factor_axes(call.access(0)).summed], call.queue->faults});
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* shared) {
    const typename nest_type::offsets corner = given.tiles.at(Machine::block());
    const index_t rows = given.rows - corner.of[row_counter];
    const index_t columns = given.columns - corner.of[column_counter];
    const int first_row = Machine::thread() / warp_size / warps_across * (side / 2);
    const int first_column = Machine::thread() / warp_size % warps_across * (side / warps_across);
    stager<0> left(given.left);
    stager<1> right(given.right);
    product own;
    product totals;

    // The first turn only loads. Two buffers take turns, so one barrier a slice is enough.
    constexpr int size = stager<0>::size;
    LOOMTILE_UNROLL(1)
    for (index_t next = 0; next < given.terms + slice; next += slice) {
      if (next < given.terms) {
        left.load(given.epilogue.template factor<0>(corner.of) + next * given.left.terms, rows,
                  given.terms - next);
        right.load(given.epilogue.template factor<1>(corner.of) + next * given.right.terms, columns,
                   given.terms - next);
      }
      const int parity = static_cast<int>(next / slice) & 1;
      if (next > 0) {
        const quad* tiles = reinterpret_cast<quad*>(shared) + 2 * size * (1 - parity);
        own.template add<stager<0>::chunks, stager<0>::pitch, stager<0>::pitch>(
            tiles + first_row, tiles + size + first_column);
      }
      if (next >= given.terms) break;
      left.store(reinterpret_cast<quad*>(shared) + 2 * size * parity);
      right.store(reinterpret_cast<quad*>(shared) + 2 * size * parity + size);
      Machine::barrier();
      if (Tile.is_long && next % terms_in_part == 0) {
        product::for_each_pair([&](int i, int pair) {
          move_to_total(own.sums[i][pair][0], totals.sums[i][pair][0]);
          move_to_total(own.sums[i][pair][1], totals.sums[i][pair][1]);
        });
      }
    }

    product::for_each_pair([&](int i, int pair) {
      const int row = first_row + product::row_at(i);
      const int column = first_column + product::column_at(pair);
      if (row >= rows || column >= columns) return;
      const auto count = static_cast<int>(min_of(columns - column, 2));
      two<float> sums = own.sums[i][pair];
      if (Tile.is_long) sums[0] += totals.sums[i][pair][0], sums[1] += totals.sums[i][pair][1];
      given.epilogue.store(
          corner.of, row, column, count,
          epilogue_type::apply(sums, given.epilogue.load(corner.of, row, column, count), count,
                               given.faults));
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
