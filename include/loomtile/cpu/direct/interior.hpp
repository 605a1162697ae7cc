// The direct core's driver for a padded input whose channels come last. It reads the interior of a
// wide image in place, and copies only what meets the padding.
#pragma once

#include "loomtile/cpu/direct/driver.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class interior_driver : public direct_driver {
 public:
  LOOMTILE_SHARED static void run(const direct_config& config, const step_call& call) {
    interior_driver driver(config, call);
    if (!driver.blocks_.empty()) driver.compute_in_parts();
  }

 private:
  using direct_driver::direct_driver;

  void compute_in_parts() {
    const auto& [items, rows, columns] = wanted_;
    image terms = input_;
    if (call_.comes_padded || !layout_.copies_only_border(config_.l1_bytes) ||
        !can_read_in_place(columns, terms))
      return compute(wanted_);
    const interval middle = common_part(layout_.columns.interior(), columns);
    const interval inner = common_part(layout_.rows.interior(), rows);
    if (inner.empty() || middle.empty()) return compute(wanted_);
    compute({items, {rows.begin, inner.begin}, columns});
    compute({items, inner, middle});
    compute({items, inner, {columns.begin, middle.begin}});
    compute({items, inner, {middle.end, columns.end}});
    compute({items, {inner.end, rows.end}, columns});
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
