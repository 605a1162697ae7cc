// What a target offers `tune`: other ways to run a step, as the directives that ask for them.
#pragma once

#include <initializer_list>
#include <string_view>

#include "loomtile/schedule/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

constexpr directive set_to(setting which, auto value) {
  return {which, static_cast<index_t>(value)};
}

/// A few directives for one step. The planner works out the rest.
struct variation {
  directive orders[3]{};
  int count = 0;
};

/// A list may be generous. `tune` drops each variation that the target refuses or that gives the
/// same loops as another, and of the rest it takes those that should be fastest. Among equals it
/// takes the first.
struct variation_list {
  constexpr variation_list() = default;
  explicit constexpr variation_list(std::string_view why) : why_no_more(why) {}

  constexpr void add(std::initializer_list<directive> orders) {
    variation& added = of[count++];
    for (const directive& order : orders) added.orders[added.count++] = order;
  }

  variation of[32]{};
  int count = 0;
  /// What `tune` says if none is left, after "nothing to try for this step, because".
  std::string_view why_no_more = "no other tile that suits it comes near the planner's";
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
