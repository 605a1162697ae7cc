// The arguments of `partition`: regions by instance, and rules that offload.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/plan/target.hpp"
#include "loomtile/rewrite/inspect.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// A built-in target, or a type with a `name`, `supports` and `prepare`, as docs/back-ends.md says.
template <class T>
concept back_end = compile_target<T> || requires { std::string_view(T::name); };

namespace detail {

/// In place of a back end, for a region that stays with the rest.
struct the_host {
  static constexpr std::string_view name = "";  // NOLINT(readability-redundant-string-init)
};

template <class BackEnd>
struct on_back_end {};

template <node_id... Ids>
struct id_list {
  static constexpr int size = sizeof...(Ids);
  static constexpr node_id values[sizeof...(Ids) + 1] = {Ids..., 0};
};

template <name Name, class Roots, class BackEnd, class From>
struct region_annotation {
  static constexpr bool is_rule = false;
  static constexpr std::string_view name = Name.view();
  static constexpr index_t least_work = 0;
  using back_end = BackEnd;
  using roots = Roots;
  using from = From;
  template <class Op>
  static constexpr bool stops_at = false;

  template <class Other>
    requires std::same_as<BackEnd, the_host>
  constexpr region_annotation<Name, Roots, Other, From> operator+(
      on_back_end<Other> (* /*on*/)()) const {
    return {};
  }
  template <node_id... Ids>
    requires(From::size == 0)
  constexpr region_annotation<Name, Roots, BackEnd, id_list<Ids...>> operator+(
      id_list<Ids...> /*from*/) const {
    return {};
  }
};

template <class... Kinds>
struct stop_kinds {};
template <index_t Work>
struct least_work_of {};

template <class BackEnd, index_t LeastWork, class... Stops>
struct offload_annotation {
  static constexpr bool is_rule = true;
  static constexpr std::string_view name = BackEnd::name;
  static constexpr index_t least_work = LeastWork;
  using back_end = BackEnd;
  using roots = id_list<>;
  using from = id_list<>;
  template <class Op>
  static constexpr bool stops_at = (is_of_kind<Op, Stops> || ...);

  template <class... Kinds>
  constexpr offload_annotation<BackEnd, LeastWork, Stops..., Kinds...> operator+(
      stop_kinds<Kinds...> /*stops*/) const {
    return {};
  }
  template <index_t Work>
    requires(LeastWork == 0)
  constexpr offload_annotation<BackEnd, Work, Stops...> operator+(
      least_work_of<Work> /*work*/) const {
    return {};
  }
};

template <class T>
concept annotation = requires {
  T::is_rule;
  typename T::back_end;
};

template <class Nodes, class UserOps, class... Roots>
id_list<Roots::id...> root_ids(output_list<Nodes, UserOps, Roots...>);

template <class Start, class... Options>
constexpr auto with_options(Options... options) {
  if constexpr (requires { (Start{} + ... + options); }) {
    return (Start{} + ... + options);
  } else {
    refusal<message{Start::is_rule
                        ? "offload takes stop_at<op::kind, ...> and min_work<N>"
                        : "region takes an instance, and then on<back_end> and from(instances...)",
                    ", each at most once"}>::report();
    return already_refused{};
  }
}

}  // namespace detail

/// Where a region runs. Write it with no parentheses: `on<special>`, `on<target::cuda>`.
template <back_end BackEnd>
constexpr detail::on_back_end<std::remove_cvref_t<BackEnd>> on() {
  return {};
}
template <compile_target auto Target>
constexpr auto on() {
  return []<class T>(T /*target*/) { return detail::on_back_end<T>{}; }(Target);
}

/// The instances at which a region ends upstream. They are its inputs.
template <expression... Instances>
  requires(sizeof...(Instances) > 0 && !(detail::refused<Instances> || ...))
constexpr detail::id_list<Instances::root::id...> from(Instances... /*instances*/) {
  return {};
}

/// `region<"name">(result, options...)`
/// A named function that computes an instance, or the `outputs` of several.
/// Options: `on`, `from`.
template <name Name, computation Results, class... Options>
constexpr auto region(Results /*results*/, Options... options) {
  if constexpr (detail::refused<Results>) {
    return detail::already_refused{};
  } else {
    using roots = decltype(detail::root_ids(typename detail::as_output_list<Results>::type{}));
    return detail::with_options<
        detail::region_annotation<Name, roots, detail::the_host, detail::id_list<>>>(options...);
  }
}

/// `stop_at<op::argmax, op::gather>`
/// Keeps operators of these kinds, and everything after them, from being offloaded.
template <class... Kinds>
inline constexpr detail::stop_kinds<Kinds...> stop_at{};

/// Leaves a region on the host unless it has this many multiply-adds. Another operator counts its
/// elements, and a `dyn` extent counts as 1.
template <detail::known Work>
inline constexpr detail::least_work_of<detail::value_for<"min_work", Work>()> min_work{};

/// `offload<special>(options...)`
/// `offload<target::cuda>(options...)`
/// Gives a back end all that it supports, and merges each operator's region with its operands'.
/// Options: `stop_at`, `min_work`.
template <back_end BackEnd, class... Options>
constexpr auto offload(Options... options) {
  return detail::with_options<detail::offload_annotation<std::remove_cvref_t<BackEnd>, 0>>(
      options...);
}
template <compile_target auto Target, class... Options>
constexpr auto offload(Options... options) {
  return offload<decltype(Target)>(options...);
}

}  // namespace loomtile::inline LOOMTILE_ISA
