// The states that a stream's scans keep between its blocks. Only their kernels know their form.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/core/owners.hpp"
#include "loomtile/exec/program.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class scan_states {
 public:
  scan_states() = default;
  LOOMTILE_COMPACT scan_states(const program& code, memory_source source)
      : code_(&code), source_(source), by_step_(code.step_count) {}

  /// Makes room for the batch of these extents. It keeps all that it holds, even if it throws.
  LOOMTILE_COMPACT void reserve(const tensor_ref* tensors) {
    const index_t total = for_each_scan(tensors, [](int /*step*/, index_t /*offset*/) {});
    if (total <= memory_.size()) return;
    const aligned_buffer old = std::exchange(memory_, aligned_buffer(total, source_));
    if (old.size() > 0)
      std::memcpy(memory_.data(), old.data(), static_cast<std::size_t>(old.size()));
  }

  /// Places them for extents that were reserved. With the same batch they are where they were.
  LOOMTILE_COMPACT void fit(const tensor_ref* tensors) {
    for_each_scan(tensors,
                  [&](int step, index_t offset) { by_step_[step] = memory_.data() + offset; });
  }

  /// Null for a step that has none.
  std::byte* const* by_step() const { return by_step_.data(); }
  index_t bytes() const { return memory_.size(); }

 private:
  /// Returns the bytes of all.
  index_t for_each_scan(const tensor_ref* tensors, auto visit) const {
    index_t offset = 0;
    for (const streamed_node& own : *code_->stream) {
      for (int step = 0; own.is_scan && step < code_->step_count; ++step) {
        const step_links& links = code_->links[step];
        if (links.core != own.node) continue;
        visit(step, offset);
        offset += round_up(code_->kernels[step]->state_bytes({tensors, &links}), buffer_alignment);
      }
    }
    return offset;
  }

  const program* code_ = nullptr;
  memory_source source_;
  table<std::byte*> by_step_;
  aligned_buffer memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
