// The union of expressions' nodes: the longer list, and then what it lacks of the shorter. A plan's
// order of steps follows from that order.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/expr/expr.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <int Capacity>
struct missing_nodes : selection<Capacity> {
  bool clashes = false;  ///< the lists have different leaves with one name
  node_id clash = 0;     ///< the list that ends with the shorter one's
};

template <int Capacity>
constexpr missing_nodes<Capacity> find_missing(const list_entry& longer,
                                               const list_entry& shorter) {
  missing_nodes<Capacity> missing;
  for (const list_entry* at = &shorter; at->size > 0;) {
    const list_entry& found = longer.find(at->key);
    if (found.size == 0) {
      missing.add(*at);
      at = at->previous;
    } else if (found.node->id != at->node->id ||
               found.node->type->element != at->node->type->element) {
      missing.clashes = true;
      missing.clash = at->hash;
      at = at->previous;
    } else if (found.hash == at->hash) {
      break;
    } else {
      at = at->unrelated;  // a list that has a node has all that it depends on
    }
  }
  return missing;
}

/// It takes the lists by their names. nvcc would follow types back through every earlier merge, in
/// exponential time.
template <node_id Longer, node_id Shorter>
struct lacked_by {
  static constexpr auto nodes = find_missing<list_named<Shorter>::entry.size>(
      list_named<Longer>::entry, list_named<Shorter>::entry);
  template <int Place>
  using at = typename list_named<nodes[Place]>::last;
};

/// A pointer to the list with the nodes of both, or to `refused_expr`.
template <class First, class Second>
static constexpr auto* merge() {
  if constexpr (std::is_same_v<First, refused_expr> || std::is_same_v<Second, refused_expr>) {
    return static_cast<refused_expr*>(nullptr);
  } else {
    constexpr bool swapped = First::entry.size < Second::entry.size;
    using longer = std::conditional_t<swapped, Second, First>;
    using missing = lacked_by<longer::hash, swapped ? First::hash : Second::hash>;
    if constexpr (!missing::nodes.clashes) {
      return static_cast<typename extended<longer, missing, 0, missing::nodes.count>::type*>(
          nullptr);
    } else {
      using clashing = typename list_named<missing::nodes.clash>::last;
      constexpr auto one = *longer::entry.find(clashing::key).node;
      constexpr auto other = clashing::info;
      refusal<message{"two leaves have one name: ", label_of(one).view(), " is ", one.type->element,
                      one.type->shape, " and ", label_of(other).view(), " is ", other.type->element,
                      other.type->shape, ". Rename one of them"}>::report();
      return static_cast<refused_expr*>(nullptr);
    }
  }
}

/// The union of several lists, or `refused_expr`.
template <class List, class... Rest>
struct merged {
  using type = List;
};
template <class List, class Next, class... Rest>
struct merged<List, Next, Rest...>
    : merged<std::remove_pointer_t<decltype(merge<List, Next>())>, Rest...> {};

/// The commonest case is a leaf that is new to the list. It then needs no list of its own.
template <node_id Earlier, class Last, class Leaf, class... Rest>
  requires(node_list<Earlier, Last>::entry.find(Leaf::key).size == 0)
struct merged<node_list<Earlier, Last>, node_list<0, Leaf>, Rest...>
    : merged<node_list<node_list<Earlier, Last>::hash, Leaf>, Rest...> {};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
