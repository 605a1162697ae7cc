// Finds a node's place from its key, in constant evaluation.
#pragma once

#include "loomtile/expr/node.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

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

}  // namespace loomtile::inline LOOMTILE_ISA::detail
