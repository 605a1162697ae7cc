// All of loomtile.hpp, and Eigen's matrices, arrays, maps, blocks and tensors as data to bind. They
// are bound by their logical indices, whichever way they are stored, and never copied.
#pragma once

#include "loomtile/core/header_begin.inc"

#include <Eigen/Core>
#include <algorithm>
#include <type_traits>
#include <unsupported/Eigen/CXX11/Tensor>
#include <utility>

#include "loomtile/loomtile.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <class Derived>
void take_dense(const Eigen::DenseBase<Derived>& /*matrix*/);
template <class T>
concept eigen_dense = requires(const T& matrix) { detail::take_dense(matrix); };

template <class T>
concept eigen_tensor =
    std::derived_from<T, Eigen::TensorBase<T, Eigen::ReadOnlyAccessors>> && !eigen_dense<T>;

/// Returns a const pointer for a temporary that owns its elements, since a result written there
/// would be lost. Maps and blocks own none, and are recognised by having no default constructor.
template <class Data>
auto first_element(Data&& data) {
  if constexpr (!std::is_reference_v<Data> && std::is_default_constructible_v<Data>) {
    return std::as_const(data).data();
  } else {
    return data.data();
  }
}

template <class Unevaluated>
already_refused refuse_unevaluated() {
  static_assert(sizeof(Unevaluated) == 0,
                "loomtile: this Eigen expression has no elements in memory. Assign it to a Matrix "
                "or a Tensor, and bind that");
  return {};
}

template <eigen_dense Matrix>
struct foreign_array<Matrix> {
  template <class, class Data>
  static auto adapt(Data&& matrix, const binding_place& place) {
    if constexpr ((int{Matrix::Flags} & Eigen::DirectAccessBit) == 0) {
      return refuse_unevaluated<Matrix>();
    } else {
      auto* const data = first_element<Data>(std::forward<Data>(matrix));
      if (Matrix::IsVectorAtCompileTime && std::ranges::count(place.shape, dyn) <= 1)
        return in_order(place.shape, data, matrix.size(), matrix.innerStride());
      return as_rank(place.shape.rank(), data, {matrix.rows(), matrix.cols()},
                     {matrix.rowStride(), matrix.colStride()});
    }
  }

  /// Sees a vector under the extents `shape`, as a flat range would be seen. If it has the wrong
  /// length, the view keeps its one axis, so that the binding's error shows that length.
  template <class T>
  static tensor_view<T> in_order(extents shape, T* data, index_t count, index_t stride) {
    const index_t known = max_of(static_count(shape), 1);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == dyn) shape[axis] = count / known;
    }
    if (element_count(shape) != count) return {data, {count}, {stride}};
    strides element_strides = row_major(shape);
    for (int axis = 0; axis < shape.rank(); ++axis) element_strides[axis] *= stride;
    return {data, shape, element_strides};
  }

  /// Rows and columns are the last two axes. One row or one column also serves as a single axis.
  template <class T>
  static tensor_view<T> as_rank(int rank, T* data, const extents& shape,
                                const strides& element_strides) {
    if (rank == 1 && shape[0] == 1) return {data, {shape[1]}, {element_strides[1]}};
    if (rank == 1 && shape[1] == 1) return {data, {shape[0]}, {element_strides[0]}};
    const int added = rank > 2 ? rank - 2 : 0;
    return view_by_axis(
        data, added + 2, [&](int axis) { return axis < added ? 1 : shape[axis - added]; },
        [&](int axis) { return axis < added ? 0 : element_strides[axis - added]; });
  }
};

template <eigen_tensor Tensor>
struct foreign_array<Tensor> {
  template <class, class Data>
  static auto adapt(Data&& tensor, const binding_place& /*place*/) {
    if constexpr (!requires { tensor.data(), tensor.dimension(0), Tensor::NumIndices; }) {
      return refuse_unevaluated<Tensor>();
    } else {
      constexpr int rank = Tensor::NumIndices;
      constexpr bool last_fastest = int{Tensor::Layout} == int{Eigen::RowMajor};
      const auto extent_of = [&](int axis) {
        return tensor.dimension(static_cast<unsigned>(axis));
      };
      const auto stride_of = [&](int axis) {
        index_t stride = 1;
        for (int other = 0; other < rank; ++other) {
          if (last_fastest ? other > axis : other < axis) stride *= extent_of(other);
        }
        return stride;
      };
      return view_by_axis(first_element<Data>(std::forward<Data>(tensor)), rank, extent_of,
                          stride_of);
    }
  }
};

/// Only a named tensor can be mapped, since a map of a temporary would dangle.
template <class Reference>
concept named_tensor =
    std::is_lvalue_reference_v<Reference> && is_tensor<std::remove_cvref_t<Reference>>;

template <class Plain, class Element>
using const_like = std::conditional_t<std::is_const_v<Element>, const Plain, Plain>;

}  // namespace detail

/// A row-major `Eigen::Map` of a tensor's own elements. Its columns are the last axis, and its rows
/// all the others.
template <class Reference, class Tensor = std::remove_reference_t<Reference>>
  requires detail::named_tensor<Reference>
auto as_eigen(Reference&& values) {
  using matrix =
      Eigen::Matrix<typename Tensor::value_type, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  index_t rows = 1;
  for (int axis = 0; axis + 1 < values.rank(); ++axis) rows *= values.extent(axis);
  const index_t columns = values.rank() == 0 ? 1 : values.extent(values.rank() - 1);
  return Eigen::Map<detail::const_like<matrix, Tensor>>(values.data(), rows, columns);
}

/// A row-major `Eigen::TensorMap` of a tensor's own elements. It throws unless the tensor has
/// `Rank` axes.
template <int Rank, class Reference, class Tensor = std::remove_reference_t<Reference>>
  requires detail::named_tensor<Reference>
auto as_eigen(Reference&& values) {
  if (values.rank() != Rank)
    detail::fail({"as_eigen<", Rank, ">: the tensor ", values.extents(), " has another rank"});
  using plain = Eigen::Tensor<typename Tensor::value_type, Rank, Eigen::RowMajor>;
  Eigen::array<Eigen::Index, Rank> shape{};
  std::ranges::copy(values.extents(), shape.data());
  return Eigen::TensorMap<detail::const_like<plain, Tensor>>(values.data(), shape);
}

}  // namespace loomtile::inline LOOMTILE_ISA

#include "loomtile/core/header_end.inc"
