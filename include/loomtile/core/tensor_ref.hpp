// How the library refers to tensors while it runs.
#pragma once

#include <concepts>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where a tensor lies. Its element type is known to whoever uses it.
struct tensor_ref {
  void* data = nullptr;
  extents shape;
  loomtile::strides strides;
};

/// One index for each axis. Those past the rank are ignored.
struct position {
  /// The index along an axis.
  LOOMTILE_HOST_DEVICE constexpr index_t operator[](int axis) const { return index[axis]; }
  LOOMTILE_HOST_DEVICE constexpr index_t& operator[](int axis) { return index[axis]; }
  index_t index[max_rank]{};  ///< The indices, outermost first.
};

/// Calls `visit(position)` for every element of `shape`, last axis fastest.
template <class Visit>
void for_each_position(const extents& shape, Visit visit) {
  position at;
  for (index_t left = element_count(shape); left > 0; --left) {
    visit(at);
    for (int axis = shape.rank() - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

/// Typed access to a tensor of known rank. An operator's definition reads its operands through
/// this.
template <class T, int Rank>
class elements {
 public:
  using value_type = T;
  static constexpr int rank = Rank;

  LOOMTILE_HOST_DEVICE explicit elements(const tensor_ref& tensor) : tensor_(tensor) {}

  LOOMTILE_HOST_DEVICE index_t extent(int axis) const { return tensor_.shape[axis]; }

  LOOMTILE_HOST_DEVICE T& operator[](const position& at) const {
    index_t offset = 0;
    LOOMTILE_UNROLL_AXES
    for (int axis = 0; axis < Rank; ++axis) offset += at[axis] * tensor_.strides[axis];
    return static_cast<T*>(tensor_.data)[offset];
  }

  template <std::integral... Index>
    requires(sizeof...(Index) == Rank)
  LOOMTILE_HOST_DEVICE T& operator()(Index... index) const {
    int axis = 0;
    index_t offset = 0;
    ((offset += index * tensor_.strides[axis++]), ...);
    return static_cast<T*>(tensor_.data)[offset];
  }

 private:
  const tensor_ref& tensor_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
