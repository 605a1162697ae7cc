// A Winograd step whose image has `dyn` extents, and may turn out too small for its patches.
#pragma once

#include <cstddef>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/winograd/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The direct core with the same register tile, whose micro-kernel most programs have anyway.
constexpr cpu_choice fallback_for(cpu_choice choice) {
  choice.core = core_kind::direct;
  choice.has_short_sums = false;
  choice.prefetches = prefetched::weights;
  choice.joins_items = choice.changes_layout = true;
  return choice;
}

/// It packs the weights for both kernels. Only the image's extents decide which runs, so an
/// element's value does not depend on the range.
template <class Winograd, class Direct, const winograd_config& Config>
struct winograd_or_direct : kernel_base {
  static index_t packed_bytes(const step_call& call) {
    return direct_weights(call) + Direct::packed_bytes(call);
  }
  static void pack(const step_call& call, std::byte* packed) {
    Winograd::pack(call, packed);
    Direct::pack(call, packed + direct_weights(call));
  }
  static index_t scratch_bytes(const step_call& call) {
    return max_of(Winograd::scratch_bytes(call), Direct::scratch_bytes(call));
  }
  static void run(const step_call& call) {
    const extents& shape = call.output().shape;
    if (!Config.patch.is_wasted_on(shape[2], shape[3])) return Winograd::run(call);
    step_call direct = call;
    direct.packed += direct_weights(call);
    Direct::run(direct);
  }

 private:
  static index_t direct_weights(const step_call& call) {
    return round_up(Winograd::packed_bytes(call), buffer_alignment);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
