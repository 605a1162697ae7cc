// Joins two expressions, by putting one in the place of a leaf of the other.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/rewrite/rewrite.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

constexpr bool may_equal(const extents& a, const extents& b) {
  bool fits = a.rank() == b.rank();
  for (int axis = 0; fits && axis < a.rank(); ++axis) fits = may_equal(a[axis], b[axis]);
  return fits;
}

/// Its operand, with the static extents of `Type` in place of `dyn` ones. A run checks them.
template <class Type>
struct expect_extents : identity {
  static constexpr std::string_view name = "expect_extents";
  static constexpr extents expected = Type::value.shape;
  static constexpr void describe(message& text) { text.add({", ", expected}); }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    extents result = expected;
    if (!may_equal(x.shape, result))
      return refuse(why, {"the replacement is ", x.shape, ", and was substituted for ", result});
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (result[axis] == dyn) result[axis] = x[axis];
    }
    return {x.element, result};
  }
};

template <class Computation, class Old, class New>
static constexpr message flaw_in_substitution() {
  constexpr tensor_type wanted = type_of<Old>;
  constexpr tensor_type given = type_of<New>;
  const message old{"substitute: ", label_of(Old::root::info).view()};
  if (graph_of<Computation>::storage.indices.find(Old::root::id) < 0) {
    return {old.view(),
            " ",
            wanted.element,
            wanted.shape,
            " is not part of this expression. ",
            "Write substitute(network, its input, the replacement)"};
  }
  if (wanted.element == given.element && may_equal(wanted.shape, given.shape)) return {};
  return {old.view(),
          " is ",
          wanted.element,
          wanted.shape,
          ", and its replacement is ",
          given.element,
          given.shape,
          wanted.element != given.element ? ". Give it that element type, with cast"
                                          : ". Give it those extents"};
}

}  // namespace detail

/// `computation`, with `replacement` wherever it used `old`, which is one of its leaves or any
/// other part of it. The two must have one element type and equal extents. Where either has a
/// static extent and the other `dyn`, the static one holds, and a run throws if the replacement's
/// differs.
template <computation Computation, expression Old, expression New>
constexpr auto substitute(Computation /*computation*/, Old /*old*/, New /*replacement*/) {
  if constexpr (detail::refused<Computation> || detail::refused<Old> || detail::refused<New>) {
    return detail::refused_expr{};
  } else if constexpr (detail::is_partitioned<Computation>) {
    static_assert(!detail::is_partitioned<Computation>,
                  "loomtile: substitute first, and then partition");
    return detail::refused_expr{};
  } else if constexpr (!detail::flaw_in_substitution<Computation, Old, New>().empty()) {
    detail::refusal<detail::flaw_in_substitution<Computation, Old, New>()>::report();
    return detail::refused_expr{};
  } else {
    constexpr bool fits = (detail::type_of<New>.dyn_axes & ~detail::type_of<Old>.dyn_axes) == 0;
    using fitted =
        std::conditional_t<fits, New,
                           detail::applied<detail::expect_extents<typename Old::type>, New>>;
    using sweep = detail::sweep_of<Computation, detail::rule_list<>, detail::only_at<>,
                                   Old::root::id, fitted>;
    return sweep::run(std::make_integer_sequence<int, sweep::nodes::size>{},
                      std::make_integer_sequence<int, sweep::nodes::view.result_count>{});
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
