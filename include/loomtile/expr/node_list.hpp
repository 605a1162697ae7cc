// An expression's nodes, as a list that is known by its hash.
//
// A compiler walks all of a type's template arguments for each call and for each symbol's name. If
// an expression's type spelled out its nodes, each operator would cost more than the one before. So
// the type holds only a hash of the list, and `list_named<Hash>` finds the list again. A list is
// one node added to a shorter list, which it shares, so adding a node takes constant time.
#pragma once

#include <type_traits>

#include "loomtile/expr/node.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A list as a value: its last node, and links to the shorter lists that it was made from. Nodes
/// are distinct, and come after their operands.
struct list_entry {
  static constexpr node_id buckets = 32;

  /// The entry of the node with this key, or the empty list.
  constexpr const list_entry& find(node_id wanted) const {
    const list_entry* at = this;
    while (at->size > 0 && at->key != wanted) at = at->last_in_bucket[wanted % buckets];
    return *at;
  }

  /// Whether the last node is known to depend on all the others.
  constexpr bool is_expression() const { return unrelated->size == 0; }

  constexpr list_entry followed_by(const basic_node_info<node_id>& next, node_id next_key) const {
    list_entry longer = *this;
    longer.last_in_bucket[key % buckets] = longer.previous = longer.unrelated = this;
    longer.node = &next;
    longer.key = next_key;
    // An id does not settle a leaf's type: u8[2, 4] and f32[3, 4] hash alike, and stored ids cannot
    // change. With the element beside it, it does.
    longer.hash = mix_all(hash, {next.id, next_key, static_cast<node_id>(next.type->element)});
    ++longer.size;
    longer.has_terms = has_terms || next.op->kind == op_kind::term;
    while (longer.unrelated->size > 0 && next.reads(longer.unrelated->node->id))
      longer.unrelated = longer.unrelated->unrelated;
    return longer;
  }

  int size = 0;
  bool has_terms = false;  ///< of a formula
  node_id hash = 0;
  node_id key = 0;  ///< of the last node
  const basic_node_info<node_id>* node = nullptr;
  const list_entry* previous = nullptr;
  const list_entry* unrelated = nullptr;  ///< the last node depends on every node after this one
  const list_entry* last_in_bucket[buckets]{};  ///< among the earlier nodes, by key
};

inline constexpr list_entry no_nodes = [](const list_entry* self) {
  list_entry empty;
  empty.previous = empty.unrelated = self;
  for (const list_entry*& last : empty.last_in_bucket) last = self;
  return empty;
}(&no_nodes);

template <class Op>
concept is_users_code = !Op::is_built_in || Op::calls_users_code;

/// The users' operators among some nodes. They stay in an expression's type, since two files may
/// each have a different operator of one name, and their pipelines must then not share symbols.
template <class... Ops>
struct user_ops {
  template <class Op>
  using with = std::conditional_t<!is_users_code<Op> || (std::is_same_v<Op, Ops> || ...), user_ops,
                                  user_ops<Ops..., Op>>;
};

struct empty_list {
  static constexpr const list_entry& entry = no_nodes;
  static constexpr node_id hash = 0;
  using users = user_ops<>;
};

// A friend function is the only way in C++ to map a number to a type. `list_name` declares it, and
// `list_definition` later gives it a body, whose return type is the list. Lists with one hash mean
// the same even if their C++ types differ, so the first such list stands.
//
// Compilers compare each new friend with all others of its name in its namespace. So lists are
// dealt out to *shelves*, each a namespace, or the time would grow with the square of the nodes.
inline constexpr node_id shelves = 16;
template <node_id Number>
struct shelf;

#if defined(__CUDACC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
#endif
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
#define LOOMTILE_SHELF(number)                                                                \
  namespace shelf_##number {                                                                  \
    template <node_id Hash>                                                                   \
    struct list_name {                                                                        \
      friend auto list_with(list_name /*name*/);                                              \
    };                                                                                        \
    template <node_id Hash, class List, bool IsTaken>                                         \
    struct list_definition {};                                                                \
    template <node_id Hash, class List>                                                       \
    struct list_definition<Hash, List, false> {                                               \
      friend auto list_with(list_name<Hash> /*name*/) { return static_cast<List*>(nullptr); } \
    };                                                                                        \
  }                                                                                           \
  template <>                                                                                 \
  struct shelf<number> {                                                                      \
    template <node_id Hash>                                                                   \
    using name = shelf_##number::list_name<Hash>;                                             \
    template <node_id Hash, class List, bool IsTaken>                                         \
    using definition = shelf_##number::list_definition<Hash, List, IsTaken>;                  \
  };
LOOMTILE_SHELF(0)
LOOMTILE_SHELF(1)
LOOMTILE_SHELF(2)
LOOMTILE_SHELF(3)
LOOMTILE_SHELF(4)
LOOMTILE_SHELF(5)
LOOMTILE_SHELF(6)
LOOMTILE_SHELF(7)
LOOMTILE_SHELF(8)
LOOMTILE_SHELF(9)
LOOMTILE_SHELF(10)
LOOMTILE_SHELF(11)
LOOMTILE_SHELF(12)
LOOMTILE_SHELF(13)
LOOMTILE_SHELF(14)
LOOMTILE_SHELF(15)
#undef LOOMTILE_SHELF
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
#if defined(__CUDACC__)
#pragma nv_diagnostic pop
#endif

template <node_id Hash>
using list_name = typename shelf<Hash % shelves>::template name<Hash>;

template <node_id Hash, class List, bool IsTaken = requires { list_with(list_name<Hash>{}); }>
using list_definition = typename shelf<Hash % shelves>::template definition<Hash, List, IsTaken>;

template <node_id Hash>
struct list_lookup {
  using type = std::remove_pointer_t<decltype(list_with(list_name<Hash>{}))>;
};
template <>
struct list_lookup<0> {
  using type = empty_list;
};

/// The list with this hash. It must have been made already.
template <node_id Hash>
using list_named = typename list_lookup<Hash>::type;

/// The list named `Earlier`, and then `Node`.
template <node_id Earlier, class Node>
struct node_list {
  using last = Node;
  using earlier = list_named<Earlier>;
  using users = typename earlier::users::template with<typename Node::op>;
  static constexpr list_entry entry = earlier::entry.followed_by(Node::info, Node::key);
  static constexpr node_id hash = entry.hash;

  static_assert(sizeof(list_definition<hash, node_list>) != 0);  // gives the list its name
};

/// `List`, and then `Nodes::at<I>` for each `I` from `Begin` up to `End`. It goes by halves,
/// because compilers limit the depth of recursion and the length of folds.
template <class List, class Nodes, int Begin, int End, int Count = End - Begin>
struct extended {
  using half = typename extended<List, Nodes, Begin, Begin + Count / 2>::type;
  using type = typename extended<half, Nodes, Begin + Count / 2, End>::type;
};
template <class List, class Nodes, int Begin, int End>
struct extended<List, Nodes, Begin, End, 1> {
  using type = node_list<List::hash, typename Nodes::template at<Begin>>;
};
template <class List, class Nodes, int Begin, int End>
struct extended<List, Nodes, Begin, End, 0> {
  using type = List;
};

/// Some of a list's nodes, from the last to the first. Each is given as the list that ends with it.
template <int Capacity>
struct selection {
  constexpr void add(const list_entry& entry) { lists[count++] = entry.hash; }
  /// The list that ends with the `place`-th of them in the list's own order.
  constexpr node_id operator[](int place) const { return lists[count - 1 - place]; }

  node_id lists[Capacity]{};
  int count = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
