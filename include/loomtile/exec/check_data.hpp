// Checks the data that a caller binds against the type that was declared for it.
#pragma once

#include <cstdint>
#include <string>

#include "loomtile/exec/overlap.hpp"
#include "loomtile/expr/graph.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// "input `x`", "the result (relu)" or "result 1 (relu `scores`)".
LOOMTILE_COLD inline std::string title_of(const graph_view& graph, int index) {
  const message label = label_of(graph[index]);
  const int place = graph.result_place(index);
  if (place < 0) return std::string(label.view());
  return graph.result_count == 1 ? join({"the result (", label.view(), ")"})
                                 : join({"result ", place, " (", label.view(), ")"});
}

[[noreturn]] LOOMTILE_COLD inline void fail_at(const graph_view& graph, int index, phrases reason) {
  fail({title_of(graph, index), " ", join(reason)});
}

/// The extents of `bound`, which must fit `expected`. A flat range decides one `dyn` extent.
inline extents checked_extents(const graph_view& graph, int index, const extents& expected,
                               const bound_data& bound) {
  const extents& given = bound.tensor.shape;
  if (bound.form != data_form::flat) {
    bool fits = given.rank() == expected.rank();
    for (int axis = 0; fits && axis < given.rank(); ++axis) {
      fits = expected[axis] == dyn || expected[axis] == given[axis];
    }
    if (!fits) fail_at(graph, index, {"is ", expected, ", but the data bound to it is ", given});
    if (!is_addressable(given)) require_addressable(title_of(graph, index), given);
    return given;
  }

  extents shape = expected;
  int open_axis = -1;
  index_t known = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == dyn) {
      open_axis = axis;
    } else {
      known *= shape[axis];
    }
  }
  const index_t count = given[0];
  if (open_axis >= 0) shape[open_axis] = known == 0 ? 0 : count / known;
  if (count != known * (open_axis < 0 ? 1 : shape[open_axis])) {
    fail_at(graph, index,
            {"is ", expected, " and needs ", open_axis < 0 ? "" : "a multiple of ", known,
             " elements, but the data bound to it has ", count});
  }
  return shape;
}

/// `bound` as a tensor of its checked extents, and in `range` the bytes that it spans.
inline tensor_ref checked_tensor(const graph_view& graph, int index, const extents& shape,
                                 const bound_data& bound, byte_range& range) {
  tensor_ref tensor{bound.tensor.data, shape,
                    bound.form == data_form::flat ? row_major(shape) : bound.tensor.steps};
  if (tensor.steps.rank() != shape.rank()) {
    fail_at(graph, index,
            {"has the extents ", shape, ", but the strides ", tensor.steps,
             ". Give one stride for each axis"});
  }
  range = {};
  const index_t count = element_count(shape);
  if (count == 0) return tensor;

  const index_t size = size_of(graph[index].type->element);
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.data);
  if (address == 0) {
    fail_at(graph, index,
            {"is ", shape, " and needs ", count,
             " elements, but is bound to a null pointer, which has 0"});
  }
  if ((address & static_cast<std::uintptr_t>(size - 1)) != 0) {
    fail_at(graph, index, {"is bound to an address that is not a multiple of ", size});
  }

  index_t below = 0;
  index_t above = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    index_t reach = 0;
    if (tensor.steps[axis] > max_elements || tensor.steps[axis] < -max_elements ||
        __builtin_mul_overflow(tensor.steps[axis], shape[axis] - 1, &reach) ||
        reach > max_elements || reach < -max_elements) {
      fail_at(graph, index,
              {"has the extents ", shape, " and the strides ", tensor.steps,
               ", which span over 2^48 elements"});
    }
    (reach < 0 ? below : above) += reach;
  }
  range = {address + static_cast<std::uintptr_t>(below * size),
           address + static_cast<std::uintptr_t>(above * size)};
  return tensor;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
