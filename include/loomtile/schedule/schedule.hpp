// A schedule is an empty object whose type lists directives and the nodes that they are for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "loomtile/core/name.hpp"
#include "loomtile/expr/expr.hpp"
#include "loomtile/schedule/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Which nodes a directive is for.
struct selector {
  /// Those after `every` pick no node. They say what a tuning record is for, or how all runs go.
  enum class by : std::uint8_t { id, tag, every, computation, stream, flush };

  constexpr bool is_for_nodes() const { return means <= by::every; }
  constexpr bool picks(const auto& node) const {
    return means == by::id ? node.id == id
                           : means == by::every || (means == by::tag && node.tag == text);
  }

  by means = by::every;
  node_id id = 0;
  std::string_view text;         ///< the tag, or for messages the name of the node's operator
  std::string_view processor{};  ///< if not empty, the directive holds only there
};

struct schedule_entry {
  selector nodes;
  directive order{};
};

template <class Node>
struct select_node {
  static constexpr selector value{selector::by::id, Node::id, Node::op::name};
};
template <name Tag>
struct select_tag {
  static constexpr selector value{selector::by::tag, 0, Tag.view()};
};
struct select_every {
  static constexpr selector value{};
};

template <class Selector, class Directive>
struct entry {
  static constexpr schedule_entry value{Selector::value, Directive::value};
};

template <class... Entries>
struct schedule_list {
  static constexpr int size = sizeof...(Entries);
  static constexpr schedule_entry entries[] = {Entries::value..., {}};
  static constexpr bool streams = ((Entries::value.nodes.means == selector::by::stream) || ...);
  static constexpr bool flushes = ((Entries::value.nodes.means == selector::by::flush) || ...);

  /// Merges two schedules. Conflicts are found when the result meets an expression.
  template <class... Others>
  constexpr schedule_list<Entries..., Others...> operator+(
      schedule_list<Others...> /*other*/) const {
    return {};
  }

  template <class Directive>
    requires is_directive<Directive>
  constexpr auto operator+(Directive /*bare*/) const {
    refusal<message{
        "+ merges schedules, and ", spelling_of(Directive::value).view(),
        " is only a directive. Put it in at(instance, ...) or everywhere(...)"}>::report();
    return *this;
  }
};

template <class T>
inline constexpr bool is_schedule = false;
template <class... Entries>
inline constexpr bool is_schedule<schedule_list<Entries...>> = true;

template <class Selector, class... Directives>
constexpr auto schedule_for() {
  if constexpr ((is_directive<Directives> && ...) && sizeof...(Directives) > 0) {
    return schedule_list<entry<Selector, Directives>...>{};
  } else {
    refusal<message{
        Selector::value.means == selector::by::every ? "everywhere" : "at",
        " takes one or more directives: tile<dim::c, 6>, vectorize<dim::w>, ",
        "parallel<dim::n>, algorithm::direct, precision::bf16, materialize or fuse"}>::report();
    return schedule_list<>{};
  }
}

}  // namespace detail

/// What `at`, `everywhere` and `streaming` give, and `+` merges.
template <class T>
concept schedule = detail::is_schedule<std::remove_cvref_t<T>>;

/// Leaves every choice to the planner.
inline constexpr detail::schedule_list<> empty_schedule{};

/// `at(conv, tile<dim::h, 8>, algorithm::direct)`
/// Directives for one instance.
template <expression E, class... Directives>
constexpr auto at(E /*instance*/, Directives... /*directives*/) {
  if constexpr (detail::refused<E>) {
    return empty_schedule;
  } else {
    return detail::schedule_for<detail::select_node<typename E::root>, Directives...>();
  }
}

/// `at<"c1">(materialize)`
/// Directives for the instance with this tag.
template <name Tag, class... Directives>
constexpr auto at(Directives... /*directives*/) {
  return detail::schedule_for<detail::select_tag<Tag>, Directives...>();
}

// Matches a call with a tag in the wrong place, to give a clear error.
template <std::size_t Size, class... Directives>
constexpr auto at(const char (& /*tag*/)[Size], Directives... /*directives*/) {
  static_assert(Size == 0,
                "loomtile: at takes a tag as a template argument: at<\"c1\">(materialize)");
  return empty_schedule;
}

/// `everywhere(algorithm::direct)`
/// Directives for every node that they can apply to, and for which `at` does not say otherwise.
template <class... Directives>
constexpr auto everywhere(Directives... /*directives*/) {
  return detail::schedule_for<detail::select_every, Directives...>();
}

}  // namespace loomtile::inline LOOMTILE_ISA
