// The tensors of a contraction as stacks of matrices, and its epilogue on them.
#pragma once

#include <cstdlib>

#include "loomtile/cuda/contraction/product.hpp"
#include "loomtile/cuda/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The axes of a step's result that are a matrix's rows and columns.
struct matrix_axes {
  int rows;
  int columns;
};

/// Whether one access can move `lanes` elements along an axis, from any multiple of `lanes`.
/// `shape` has the axes before any summed one.
LOOMTILE_COMPACT inline bool is_packed_along(const strided_tensor& tensor, const extents& shape,
                                             int axis, int lanes) {
  loop_list loops(&tensor, 1);
  for (int each = 0; each <= shape.rank(); ++each)
    loops.add(each < shape.rank() ? shape[each] : 2, each);
  return loops.is_packed(0, lanes, axis);
}

/// An operand of a product, whose rows are along the axis `rows`.
inline matrix_strides as_matrix(const strided_tensor& tensor, const extents& shape, int rows,
                                arithmetic kind) {
  const index_t along_rows = shape[rows] == 1 ? 0 : tensor.strides[rows];
  const index_t along_terms = tensor.strides[shape.rank()];
  return {along_rows, along_terms, along_rows == 0 || std::abs(along_terms) <= std::abs(along_rows),
          is_packed_along(tensor, shape, shape.rank(), 4 * factors_in_word(kind))};
}

/// A step's inputs and then its output, by the axes of its result.
template <class Step>
void list_contraction_tensors(const step_call& call, strided_tensor* to) {
  using inputs = inputs_of<Step>;
  to[0] = strided_factor(call, 0, sizeof(typename inputs::template at<0>));
  to[1] = strided_factor(call, 1, sizeof(typename inputs::template at<1>));
  list_epilogue_operands<Step>(call, to + inputs::of_core);
  to[inputs::size] = strided(call.output(), sizeof(typename Step::value_type));
}

/// The loops over the matrices of a stack.
inline void add_stack_loops(loop_list& loops, const extents& shape, matrix_axes axes) {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (axis != axes.rows && axis != axes.columns && shape[axis] != 1) loops.add(shape[axis], axis);
  }
}

/// Where the tensors of a contraction's epilogue lie, as a kernel's argument. They are numbered as
/// in `list_contraction_tensors`, and so are the offsets of their `corner`.
template <class Machine, class Step>
class matrix_epilogue {
  using inputs = inputs_of<Step>;

 public:
  static constexpr int output = inputs::size;
  using pair = typename inputs::template packs<2>;

  matrix_epilogue() = default;
  matrix_epilogue(const strided_tensor* tensors, const extents& shape, matrix_axes axes) {
    for (int place = 0; place <= output; ++place) {
      const strided_tensor& own = tensors[place];
      tensors_[place] = {own.data, own.strides[axes.rows], own.strides[axes.columns],
                         is_packed_along(own, shape, axes.columns, 2)};
    }
  }

  template <int Place>
  LOOMTILE_DEVICE const auto* factor(const index_t* corner) const {
    using T = typename inputs::template at<Place>;
    return static_cast<const T*>(tensors_[Place].data) + corner[Place];
  }

  /// Loads the operands of `count` adjacent columns, from `row` and `column` past the corner. Those
  /// that have a bit in `Skipped` are not in memory.
  template <unsigned Skipped = 0>
  LOOMTILE_DEVICE pair load(const index_t* corner, int row, index_t column, int count) const {
    pair held;
    for_each_constant<inputs::size - inputs::of_core>([&](auto operand) {
      constexpr int place = inputs::of_core + decltype(operand)::value;
      if constexpr (reads_input<Step>(place) && ((Skipped >> decltype(operand)::value) & 1U) == 0) {
        using T = const typename inputs::template at<place>;
        slot_at<place>(held) =
            load_lanes<Machine, 2>(address<T>(place, corner, row, column), tensors_[place].columns,
                                   count, tensors_[place].is_packed);
      }
    });
    return held;
  }

  LOOMTILE_DEVICE static two<typename Step::value_type> apply(two<float> sums, const pair& held,
                                                              int count, fault* faults) {
    two<typename Step::value_type> values{};
    LOOMTILE_UNROLL()
    for (int lane = 0; lane < 2; ++lane) {
      if (lane < count) values[lane] = finish_lane<Step>(sums[lane], held, lane, faults);
    }
    return values;
  }

  template <class T>
  LOOMTILE_DEVICE void store(const index_t* corner, int row, int column, int count,
                             two<T> values) const {
    store_lanes<Machine>(address<T>(output, corner, row, column), tensors_[output].columns, count,
                         tensors_[output].is_packed, values);
  }

 private:
  struct matrix {
    void* data;
    index_t rows, columns;
    bool is_packed;
  };

  template <class T>
  LOOMTILE_DEVICE T* address(int place, const index_t* corner, int row, index_t column) const {
    const matrix& own = tensors_[place];
    return static_cast<T*>(own.data) + corner[place] + row * own.rows + column * own.columns;
  }

  matrix tensors_[output + 1]{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
