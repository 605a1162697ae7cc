// The stages of a run on the host, as its executor sees them.
#pragma once

#include <cstddef>

#include "loomtile/exec/host_memory.hpp"
#include "loomtile/exec/workspace.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether a run needs this node, given the conditions that it has computed so far.
inline bool is_needed_on_host(const program& code, const tensor_ref* tensors, int index) {
  return is_needed(code, index, [tensors](int condition) {
    return *static_cast<const bool*>(tensors[condition].data);
  });
}

class stage_sequence {
 public:
  /// For the steps after the last of `before`, and below `end`.
  stage_sequence(const stage& before, int end, workspace<host_memory>& room)
      : work_(before), end_(end), room_(room) {
    work_.setups = room.setups();
  }

  /// Moves on to the next stage that has anything to do, and packs its weights if they vary. The
  /// one before must have run. Returns false at the end.
  bool advance() {
    while (++work_.last < end_) {
      if (!is_launched(work_.code, work_.last) || work_.is_empty() ||
          !is_needed_on_host(work_.code, work_.tensors, work_.code.links[work_.last].output))
        continue;
      work_.pack(room_.packing_room(work_.last));
      return true;
    }
    return false;
  }

  const stage& work() const { return work_; }
  void run_alone() const { work_.run(work_.whole(), scratch()); }

  /// The first thread's scratch. Each other's follows.
  std::byte* scratch() const { return room_.scratch(work_.last); }
  index_t scratch_each() const { return room_.scratch_each(); }
  stage_cut& cut_of(int step) const { return room_.cut_of(step); }

 private:
  stage work_;
  int end_;
  workspace<host_memory>& room_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
