// Other libraries' arrays, seen as views. eigen.hpp and dlpack.hpp add theirs.
#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

#include "loomtile/core/view.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// What an array is being bound to.
struct binding_place {
  std::string_view label;
  extents shape;   ///< as declared
  bool is_result;  ///< and so is written
};

/// A specialisation has `template <class T> static auto adapt(data, const binding_place&)`, which
/// gives a view of the very elements that `data` has. `T` is the element type that is wanted.
template <class Data>
struct foreign_array;

template <class Data>
concept is_foreign = requires { sizeof(foreign_array<std::remove_cvref_t<Data>>); };

/// The view whose axes have the extents `extent_of(axis)` and the strides `stride_of(axis)`.
template <class T>
tensor_view<T> view_by_axis(T* data, int rank, auto extent_of, auto stride_of) {
  extents shape;
  strides element_strides;
  for (int axis = 0; axis < rank; ++axis) {
    shape.push_back(static_cast<index_t>(extent_of(axis)));
    element_strides.push_back(static_cast<index_t>(stride_of(axis)));
  }
  return {data, shape, element_strides};
}

/// Strided elements in plain memory. An accessor that computes its values is not that.
template <class Span>
concept mdspan_like = requires(const Span& span) {
  { span.data_handle() } -> std::convertible_to<typename Span::element_type*>;
  requires std::same_as<typename Span::reference, typename Span::element_type&>;
  requires Span::is_always_strided();
  span.extent(0);
  requires Span::rank() == 0 || requires { span.stride(0); };
};

template <mdspan_like Span>
struct foreign_array<Span> {
  template <class>
  static auto adapt(const Span& span, const binding_place& /*place*/) {
    typename Span::element_type* const data = span.data_handle();
    if constexpr (Span::rank() == 0) {
      return view(data, {}, {});
    } else {
      using axis_type = decltype(Span::rank());
      return view_by_axis(
          data, static_cast<int>(Span::rank()),
          [&](int axis) { return span.extent(static_cast<axis_type>(axis)); },
          [&](int axis) { return span.stride(static_cast<axis_type>(axis)); });
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
