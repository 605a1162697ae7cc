// Checks the data that a caller binds against the type that was declared for it.
#pragma once

#include <cstdint>
#include <string>

#include "loomtile/exec/overlap.hpp"
#include "loomtile/expr/graph.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Names a node for an error, as in "input `x`", "the result (relu)" or "result 1 (relu `scores`)".
LOOMTILE_COMPACT inline std::string title_of(const graph_view& graph, int index) {
  const message label = label_of(graph[index]);
  const int place = graph.result_place(index);
  if (place < 0) return join({label.view()});
  return graph.result_count == 1 ? join({"the result (", label.view(), ")"})
                                 : join({"result ", place, " (", label.view(), ")"});
}

[[noreturn, gnu::cold]] LOOMTILE_NOINLINE inline void fail_at(const graph_view& graph, int index,
                                                              phrases reason) {
  fail({title_of(graph, index), " ", join(reason)});
}

/// Returns the extents of `bound`, and throws unless they fit `expected`. For a flat range, one
/// `dyn` extent is inferred from its length.
LOOMTILE_COMPACT inline extents checked_extents(const graph_view& graph, int index,
                                                const extents& expected, const bound_data& bound) {
  const extents& given = bound.tensor.shape;
  if (bound.form != data_form::flat) {
    bool fits = given.rank() == expected.rank();
    for (int axis = 0; fits && axis < given.rank(); ++axis) {
      fits = expected[axis] == dyn || expected[axis] == given[axis];
    }
    if (!fits)
      fail_at(graph, index,
              {"is ", expected,
               bound.form == data_form::extents_only ? ", but was given "
                                                     : ", but the data bound to it is ",
               given});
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

/// The bytes that a tensor spans, counted from its first element.
struct byte_reach {
  index_t below = 0;  ///< not positive
  index_t above = 0;  ///< zero only if the tensor is empty
};

/// Gives `tensor`, whose extents are checked already, the strides of `bound`.
LOOMTILE_COMPACT inline byte_reach take_strides(const graph_view& graph, int index,
                                                const bound_data& bound, tensor_ref& tensor) {
  const extents& shape = tensor.shape;
  tensor.strides = bound.form == data_form::flat ? row_major(shape) : bound.tensor.strides;
  if (tensor.strides.rank() != shape.rank()) {
    fail_at(graph, index,
            {"has the extents ", shape, ", but the strides ", tensor.strides,
             ". Give one stride for each axis"});
  }
  if (element_count(shape) == 0) return {};

  const index_t size = size_of(graph[index].type->element);
  byte_reach reach{0, size};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    index_t distance = 0;
    if (tensor.strides[axis] > max_elements || tensor.strides[axis] < -max_elements ||
        __builtin_mul_overflow(tensor.strides[axis], shape[axis] - 1, &distance) ||
        distance > max_elements || distance < -max_elements) {
      fail_at(graph, index,
              {"has the extents ", shape, " and the strides ", tensor.strides,
               ", which span over 2^48 elements"});
    }
    (distance < 0 ? reach.below : reach.above) += distance * size;
  }
  return reach;
}

[[noreturn, gnu::cold]] LOOMTILE_NOINLINE inline void refuse_address(const graph_view& graph,
                                                                     int index,
                                                                     const tensor_ref& tensor) {
  if (tensor.data != nullptr) {
    fail_at(
        graph, index,
        {"is bound to an address that is not a multiple of ", size_of(graph[index].type->element)});
  }
  fail_at(graph, index,
          {"is ", tensor.shape, " and needs ", element_count(tensor.shape),
           " elements, but is bound to a null pointer, which has 0"});
}

/// Gives `tensor` the address of `bound`, and returns the bytes that it spans.
inline byte_range take_address(const graph_view& graph, int index, const bound_data& bound,
                               byte_reach reach, tensor_ref& tensor) {
  tensor.data = bound.tensor.data;
  if (reach.above == 0) return {};
  const auto address = reinterpret_cast<std::uintptr_t>(tensor.data);
  const auto size = static_cast<std::uintptr_t>(size_of(graph[index].type->element));
  if (address == 0 || (address & (size - 1)) != 0) refuse_address(graph, index, tensor);
  return {address + static_cast<std::uintptr_t>(reach.below),
          address + static_cast<std::uintptr_t>(reach.above)};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
