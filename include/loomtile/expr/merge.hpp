// The union of two expressions' nodes. Arrays and loops do the work, because compilers limit the
// length of folds and the depth of recursion.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/expr/expr.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <std::size_t Index, class T>
struct indexed {};

template <class Indices, class... Types>
struct index_of_types;
template <std::size_t... Index, class... Types>
struct index_of_types<std::index_sequence<Index...>, Types...> : indexed<Index, Types>... {};

template <std::size_t Index, class T>
T pick(const indexed<Index, T>*);

/// An expression's nodes, by their place in its list.
template <class E>
struct nodes_of;
template <class... Nodes>
struct nodes_of<expr<Nodes...>> {
  using types = index_of_types<std::index_sequence_for<Nodes...>, Nodes...>;
};

template <class E, std::size_t Index>
using node_at = decltype(pick<Index>(static_cast<typename nodes_of<E>::types*>(nullptr)));

template <class... Nodes>
static constexpr bool has_key(expr<Nodes...> /*list*/, node_id key) {
  const node_id keys[] = {Nodes::key...};
  const node_id* at = keys;
  while (at != keys + sizeof...(Nodes) && *at != key) ++at;
  return at != keys + sizeof...(Nodes);
}

/// An open hash table from keys to places, for up to `Capacity` of them.
template <int Capacity>
class key_table {
 public:
  constexpr void insert(node_id key, int place) {
    const int slot = slot_of(key);
    keys_[slot] = key;
    places_[slot] = place + 1;
  }

  /// -1 for a key that is absent.
  constexpr int find(node_id key) const { return places_[slot_of(key)] - 1; }

 private:
  static constexpr int slots = 2 * Capacity + 1;

  constexpr int slot_of(node_id key) const {
    auto slot = static_cast<int>(key % slots);
    while (places_[slot] != 0 && keys_[slot] != key) slot = (slot + 1) % slots;
    return slot;
  }

  node_id keys_[slots]{};
  int places_[slots]{};
};

/// The places in a list of the nodes that another list lacks.
template <int Size>
struct missing_nodes {
  std::size_t places[Size]{};
  std::size_t count = 0;
  int clash[2] = {-1, -1};  ///< the places in both lists of different leaves with one name
};

template <class... Large, class... Small>
static constexpr auto find_missing(expr<Large...> /*large*/, expr<Small...> /*small*/) {
  constexpr int large_size = sizeof...(Large);
  const node_id keys[] = {Large::key...};
  const node_id ids[] = {Large::id...};
  const node_id small_keys[] = {Small::key...};
  const node_id small_ids[] = {Small::id...};

  key_table<large_size> table;
  for (int place = 0; place < large_size; ++place) table.insert(keys[place], place);

  missing_nodes<sizeof...(Small)> missing;
  for (std::size_t place = 0; place < sizeof...(Small); ++place) {
    const int found = table.find(small_keys[place]);
    if (found < 0) {
      missing.places[missing.count++] = place;
    } else if (ids[found] != small_ids[place]) {
      missing.clash[0] = found;
      missing.clash[1] = static_cast<int>(place);
    }
  }
  return missing;
}

template <class... First, class... Rest>
expr<First..., Rest...> concatenate(expr<First...>, expr<Rest...>);

template <class Large, class Small>
static constexpr auto missing_from = find_missing(Large{}, Small{});

template <class Large, class Small, std::size_t... I>
expr<node_at<Small, missing_from<Large, Small>.places[I]>...> only_missing(
    std::index_sequence<I...>);

/// A list with the nodes of both, each before its operands. Its first node has no special meaning.
/// `Second` is an expression, and so is `First` unless it is such a list.
template <class First, class Second, bool FirstIsList = false>
static constexpr auto merge() {
  if constexpr (refused<First> || refused<Second>) {
    return refused_expr{};
  } else {
    constexpr bool swapped = First::size::value < Second::size::value;
    using A = std::conditional_t<swapped, Second, First>;
    using B = std::conditional_t<swapped, First, Second>;
    // The two commonest cases need only one search: a new leaf, and a value that A was made from.
    constexpr bool has_root = has_key(A{}, B::root::key);
    if constexpr (!has_root && B::size::value == 1) {
      return decltype(concatenate(B{}, A{})){};
    } else if constexpr (has_root && B::size::value > 1 && !(swapped && FirstIsList)) {
      return A{};
    } else if constexpr (missing_from<A, B>.clash[0] < 0) {
      return decltype(concatenate(
          only_missing<A, B>(std::make_index_sequence<missing_from<A, B>.count>{}), A{})){};
    } else {
      constexpr auto one = node_at<A, missing_from<A, B>.clash[0]>::info;
      constexpr auto other = node_at<B, missing_from<A, B>.clash[1]>::info;
      refusal<message{"two leaves have one name: ", label_of(one).view(), " is ", one.type->element,
                      one.type->shape, " and ", label_of(other).view(), " is ", other.type->element,
                      other.type->shape, ". Rename one of them"}>::report();
      return refused_expr{};
    }
  }
}

template <class List, class... Rest>
struct merged_list {
  using type = List;
};
template <class List, class Next, class... Rest>
struct merged_list<List, Next, Rest...>
    : merged_list<decltype(merge<List, Next, true>()), Rest...> {};

template <class First, class... Rest>
struct merged {
  using type = First;
};
template <class First, class Second, class... Rest>
struct merged<First, Second, Rest...> : merged_list<decltype(merge<First, Second>()), Rest...> {};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
