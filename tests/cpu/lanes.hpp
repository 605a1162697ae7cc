// Runs one element-wise operator on rows of elements, in vectors and one at a time. That costs the
// compiler far less than a pipeline does.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test {

using values = std::vector<double>;
using native_floats = lt::detail::vector_for<lt::detail::native_processor>;

template <class V>
struct row_source : lt::detail::host_source {
  static auto broadcast(auto constant) { return lt::detail::broadcast_to_lanes<V>(constant); }
};

/// `V` is a vector, or void for single elements.
template <class Op, class V, class Result, class... Types>
void apply_to_row(int size, Result* to, const Types*... from) {
  namespace detail = lt::detail;
  if constexpr (std::is_void_v<V>) {
    for (int i = 0; i < size; ++i) to[i] = Op::apply(from[i]...);
  } else {
    using op = detail::with_types<Op, Result, Types...>;
    using W = detail::narrowest_vector<detail::epilogue<detail::instruction<op>>, V>;
    for (int i = 0; i < size; i += W::lanes) {
      const detail::first_lanes part{std::min(size - i, int{W::lanes})};
      auto result = detail::plain_lanes(
          detail::operator_call<op>::on(row_source<W>{}, part.template load<W>(from + i)...));
      if constexpr (std::integral<Result> && sizeof(Result) < 4) {
        // A store may cut off high bits, and so hide a result that was not wrapped around.
        using limits = std::numeric_limits<Result>;
        result = at_most(at_least(result, row_source<W>::broadcast(limits::min())),
                         row_source<W>::broadcast(limits::max()));
      }
      part.store(result, to + i);
    }
  }
}

/// The edges of every element type's range, and numbers beside them.
inline const values edges = [] {
  values all{0, -0.0, 3, -7, 0.5, -0.5, 1.5, -2.5, 0.999, 1e-40, 1e30, nan, infinity, -infinity};
  for (const int bits : {0, 7, 8, 15, 16, 24, 31, 32, 40}) {
    for (const double offset : {-128.0, -1.0, -0.5, 0.0, 1.0})
      all.insert(all.end(), {std::ldexp(1, bits) + offset, -std::ldexp(1, bits) - offset});
  }
  return all;
}();

/// A row in which each of `edges` stands `run` times in turn. With `nonzero`, 1 replaces 0.
template <class T>
lt::tensor<T> row_of_edges(int size, std::size_t run, bool nonzero) {
  lt::tensor<T> row({size});
  for (std::size_t i = 0; i < row.size(); ++i) {
    const double edge = edges[i / run % edges.size()];
    if constexpr (std::integral<T>) {
      row[i] = static_cast<T>(std::abs(edge) < 1e20 ? static_cast<lt::i64>(edge) : 5);
    } else {
      row[i] = T(static_cast<float>(edge));
    }
    if (nonzero && row[i] == 0) row[i] = T(1);
  }
  return row;
}

/// Vectors must give what the definition does, for every pair of `edges` as the first two operands.
template <class Op, class V, class Result, class... Types>
void check_lanes() {
  const auto size = static_cast<int>(edges.size() * edges.size() / 64 + 1) * 64;  // no empty lane
  lt::tensor<Result> got({size});
  lt::tensor<Result> wanted({size});
  [&]<std::size_t... Place>(std::index_sequence<Place...>) {
    const std::size_t runs[] = {1, edges.size(), 7};
    [&](const lt::tensor<Types>&... rows) {
      apply_to_row<Op, V>(size, got.data(), rows.data()...);
      apply_to_row<Op, void>(size, wanted.data(), rows.data()...);
    }(row_of_edges<Types>(size, runs[Place], Place == 1 && lt::detail::divides<Op>)...);
  }(std::index_sequence_for<Types...>{});
  const std::string fault = support::difference(got, wanted, support::exact);
  if (!fault.empty())
    FAIL_CHECK(lt::detail::join({Op::name, " to ", lt::detail::dtype_of<Result>, " from ",
                                 lt::detail::dtype_of<Types>..., ": ", fault}));
}

}  // namespace cpu_test
