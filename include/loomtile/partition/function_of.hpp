// Each of a partition's regions as a computation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "loomtile/partition/partition.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

enum class function_part : std::uint8_t { none, literal, input, param, member, result };

/// What a node is to a region. `is_constant` is as in `graph_view::folds`.
constexpr void find_parts(const graph_view& graph, int region, const bool* is_constant,
                          function_part* parts) {
  for (int index = 0; index < graph.size; ++index) {
    const bool inside = graph.region_of(index) == region;
    parts[index] = !inside                          ? function_part::none
                   : graph.result_place(index) >= 0 ? function_part::result
                                                    : function_part::member;
    for (int i = 0; i < graph[index].op->arity; ++i) {
      const int operand = graph[index].operands[i];
      if (inside == (graph.region_of(operand) == region)) continue;
      parts[operand] = !inside                                       ? function_part::result
                       : graph[operand].op->kind == op_kind::literal ? function_part::literal
                       : is_constant[operand]                        ? function_part::param
                                                                     : function_part::input;
    }
  }
}

/// Nodes by their index, in order.
template <int Size>
struct node_indices {
  constexpr void add(int index) { of[count++] = index; }
  int of[Size]{};
  std::size_t count = 0;
};

template <int Size>
struct function_nodes {
  constexpr function_nodes(const graph_view& graph, int region) {
    const constant_marks<Size> constants(graph);
    find_parts(graph, region, constants.of, parts);
    for (int index = 0; index < Size; ++index) {
      if (parts[index] != function_part::none) all.add(index);
      if (parts[index] == function_part::input) inputs.add(index);
      if (parts[index] == function_part::param) params.add(index);
      if (parts[index] == function_part::result) results.add(index);
    }
  }

  function_part parts[Size]{};
  node_indices<Size> all, inputs, params, results;
};

/// A region as a computation. Its nodes keep their ids, so the instances of the whole still bind
/// and schedule them. A value from outside becomes a leaf, named as `to_string` shows it.
template <class Nodes, int Region>
struct function_of {
  static constexpr function_nodes<Nodes::size> nodes{Nodes::view, Region};

  template <int Index>
  static auto node_for() {
    using old = typename Nodes::template node<Index>;
    if constexpr (old::op::arity == 0 || nodes.parts[Index] >= function_part::member) {
      return old{};
    } else {
      constexpr op_kind kind =
          nodes.parts[Index] == function_part::param ? op_kind::param : op_kind::input;
      return node<leaf<kind, "%" + digits<Index>>, typename old::type, untagged, old::id>{};
    }
  }
  template <int Index>
  using node_type = decltype(node_for<Index>());

  struct in_order {
    template <int Place>
    using at = node_type<nodes.all.of[Place]>;
  };

  template <std::size_t... Result>
  static auto build(std::index_sequence<Result...> /*results*/) {
    using list =
        typename extended<empty_list, in_order, 0, static_cast<int>(nodes.all.count)>::type;
    if constexpr (sizeof...(Result) == 1) {
      return expression_of<list>{};
    } else {
      return output_list<list, typename list::users, node_type<nodes.results.of[Result]>...>{};
    }
  }
  using type = decltype(build(std::make_index_sequence<nodes.results.count>{}));
};

constexpr int find_region(const graph_view& graph, std::string_view wanted, message& why) {
  for (int region = 0; region < graph.region_count; ++region) {
    if (graph.regions[region].name().view() == wanted) return region;
  }
  why.add({"function<\"", wanted, "\">: no region has this name. There ",
           graph.region_count == 0 ? "are none" : "are"});
  for (int region = 0; region < graph.region_count; ++region)
    why.add({region == 0 ? " `" : ", `", graph.regions[region].name().view(), "`"});
  return -1;
}

template <class Module, name Name>
struct region_named {
  struct search {
    message why;
    int region = find_region(graph_of<Module>::view, Name.view(), why);
  };
  static constexpr search found{};
};

}  // namespace detail

/// One function of a partition, to compile alone. The whole's instances bind its inputs and
/// results.
template <name Name, computation Module>
constexpr auto function(Module /*module*/) {
  if constexpr (detail::refused<Module>) {
    return detail::refused_expr{};
  } else if constexpr (detail::region_named<Module, Name>::found.region < 0) {
    detail::refusal<detail::region_named<Module, Name>::found.why>::report();
    return detail::refused_expr{};
  } else {
    return typename detail::function_of<detail::graph_of<Module>,
                                        detail::region_named<Module, Name>::found.region>::type{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
