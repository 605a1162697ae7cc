// The nodes of each step. A step is a core, element-wise operators, a pool, and more element-wise
// operators, of which any may be absent. Only its last value is stored.
#pragma once

#include "loomtile/core/config.hpp"
#include "loomtile/plan/stored_because.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct step_nodes {
  int core = -1;  ///< absent where the step is all element-wise
  int pool = -1;  ///< a pool in the epilogue
  int root = -1;  ///< the last node, whose value is stored
  int first_member = 0;
  int member_count = 0;
};

/// One node of a step.
struct step_member {
  friend constexpr bool operator==(const step_member&, const step_member&) = default;

  int node = -1;
  bool precedes_pool = false;
};

struct member_range {
  constexpr const step_member* begin() const { return first; }
  constexpr const step_member* end() const { return first + count; }

  const step_member* first;
  int count;
};

struct node_fate {
  /// -1 for inputs, params, folded re-indexings, most literals, and what is only ever recomputed.
  int step = -1;
  stored_because stored = stored_because::it_is_not;
  bool is_cheap = false;       ///< computing it anew costs less than storing it
  bool is_recomputed = false;  ///< so each step with an element-wise consumer has its own copy
};

template <int Size>
struct step_list {
  /// In an order in which they can be computed.
  constexpr member_range members_of(int number) const {
    return {members + steps[number].first_member, steps[number].member_count};
  }

  step_nodes steps[Size];  ///< in an order in which they can run
  int count = 0;
  step_member members[2 * Size];
  node_fate of[Size];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
