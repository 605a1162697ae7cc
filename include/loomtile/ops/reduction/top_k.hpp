#pragma once

#include <tuple>

#include "loomtile/expr/lines.hpp"
#include "loomtile/ops/reindexing/gather_elements.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The indices of a line's best elements, the best first. Those found so far are a heap in the
/// result, with the worst at its root, so most elements take one comparison.
template <int Count, int Axis, bool SelectsSmallest>
struct top_indices_op : line_op<Axis> {
  static constexpr std::string_view name = "top_k";

  static constexpr void describe(message& text) {
    text.add({", ", Count, ", axis<", Axis, ">", SelectsSmallest ? ", select_smallest" : ""});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_numeric(why, x) || !check_axis(why, Axis, x)) return {};
    if (Count < 0 || (x[Axis] != dyn && x[Axis] < Count))
      return refuse(why, {"axis ", Axis, " of the input ", x.shape, " cannot give ", Count});
    extents result = x.shape;
    result[Axis] = Count;
    return {dtype::i64, result};
  }

  LOOMTILE_HOST_DEVICE static void along_lines(auto heap, auto x) {
    for (index_t place = 0; place < Count; ++place) heap(place, 0) = place;
    for (index_t place = Count / 2 - 1; place >= 0; --place) sink(heap, x, place, place, Count);
    auto worst = x(heap(0, 0), 0);
    for (index_t index = Count; index < x.length; ++index) {
      if (!beats(x(index, 0), worst)) continue;
      sink(heap, x, index, 0, Count);
      worst = x(heap(0, 0), 0);
    }
    for (index_t size = Count - 1; size > 0; --size) {
      const i64 last = heap(size, 0);
      heap(size, 0) = heap(0, 0);
      sink(heap, x, last, 0, size);
    }
  }

 private:
  /// NaN counts as the largest.
  template <class T>
  LOOMTILE_HOST_DEVICE static bool beats(T a, T b) {
    const T high = SelectsSmallest ? b : a;
    const T low = SelectsSmallest ? a : b;
    return !(high <= low) && low == low;  // NOLINT(misc-redundant-expression): the test for NaN
  }

  /// Puts `index` at `place`, or as far below that as it belongs.
  LOOMTILE_HOST_DEVICE static void sink(auto heap, auto x, i64 index, index_t place, index_t size) {
    const auto is_better = [&](i64 a, i64 b) {
      return a < b ? !beats(x(b, 0), x(a, 0)) : beats(x(a, 0), x(b, 0));
    };
    for (index_t child = 2 * place + 1; child < size; place = child, child = 2 * place + 1) {
      if (child + 1 < size && is_better(heap(child, 0), heap(child + 1, 0))) ++child;
      if (!is_better(index, heap(child, 0))) break;
      heap(place, 0) = heap(child, 0);
    }
    heap(place, 0) = index;
  }
};

template <int Count>
struct top_indices_signature {
  static constexpr std::string_view name = "top_k";
  static constexpr std::string_view usage = "top_k<5>(x, axis<1>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::select_smallest};
  template <options Options, class X>
  using op = top_indices_op<Count, Options.axis_or(-1, type_of<X>.rank()),
                            Options.given.has(option_kind::select_smallest)>;
};

}  // namespace detail

/// `top_k<Count>(x, options...)`
/// A `std::tuple` of the `Count` largest values along the last axis or `axis<N>`, the largest
/// first, and of their `i64` indices. Of equal values the first wins, and NaN counts as the
/// largest.
/// Options: `axis`, `select_smallest`.
template <detail::known Count, expression X, class... Options>
  requires(detail::is_option<Options> && ...)
constexpr auto top_k(X /*x*/, Options... /*options*/) {
  using signature = detail::top_indices_signature<int{detail::value_for<"top_k", Count>()}>;
  using indices = decltype(detail::operator_function<signature>{}(X{}, Options{}...));
  if constexpr (detail::refused<indices>) {
    return std::tuple<indices, indices>{};
  } else {
    using picking = detail::gather_elements_op<indices::root::op::line_axis>;
    return std::tuple<detail::applied<picking, X, indices>, indices>{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
