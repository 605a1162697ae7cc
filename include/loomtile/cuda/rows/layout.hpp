// How a launch of the reduction class shares out its rows. A *row* is the elements that one result
// of a reduction stands for, and a *team* is the threads of a block that take one row together.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "loomtile/cuda/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

struct row_layout {
  static constexpr int threads = 256;
  static constexpr int thread_bits = 8;
  static constexpr int lanes = 4;  ///< the elements of a pack

  /// The most partial results of one reduction, for a tensor of this size. Few long rows are cut
  /// into *parts*, each for a block, and their partial results meet in the scratch.
  static constexpr index_t most_partials(index_t elements) {
    return min_of(elements / 1024, 16384);
  }

  /// `kept` are the loops over the rows, and `reduced` those along one. Both are put in the order
  /// of memory, and the second then counts packs. One more tensor counts the places in a run.
  LOOMTILE_COMPACT row_layout(loop_list& kept, loop_list& reduced) {
    const int tensors = kept.tensor_count();
    const int largest = largest_tensor(kept, reduced);
    kept.follow_memory_of(largest);
    reduced.follow_memory_of(largest);
    rows = kept.turns();
    length = reduced.turns();
    run = reduced[0].extent;

    for (int tensor = 0; tensor < tensors; ++tensor) {
      bool is = reduced.is_packed(tensor, lanes);
      for (int place = 0; place < kept.count(); ++place)
        is = is && kept[place].strides[tensor] % lanes == 0;
      packed_tensors |= std::uint64_t{is} << tensor;
    }
    const index_t along = std::abs(reduced[0].strides[largest]);
    const index_t across = std::abs(kept[0].strides[largest]);
    const bool has_packs = ((packed_tensors >> largest) & 1U) != 0;
    reduced[0].strides[tensors] = 1;
    if (has_packs) {
      reduced.tile(0, lanes);
    } else {
      // Neighbouring threads then take neighbouring elements.
      packed_tensors = 0;
      spacing = reduced[0].extent = ceil_div(run, lanes);
    }
    packs = reduced.turns();
    is_plain = has_packs && reduced.count() == 1 && run % lanes == 0 && run < index_t{1} << 30;
    for (int tensor = 0; tensor < tensors; ++tensor)
      is_plain =
          is_plain && (((packed_tensors >> tensor) & 1U) != 0 || reduced[0].strides[tensor] == 0);
    across != 0 && (across < along || along == 0) ? spread_across(kept[0].extent)
                                                  : spread_along(has_packs);
    if (const index_t each = packs >> team_bits; each >= 64)
      parts = max_of(1, min_of(min_of(each / 16, enough_blocks / blocks()),
                               most_partials(rows * length) / rows));
  }

  /// The distance between a pack's elements in one tensor. `inner` is the innermost loop over them.
  index_t lane_stride(const loop& inner, int tensor) const {
    return packed_tensors != 0 ? inner.strides[tensor] / lanes : inner.strides[tensor] * spacing;
  }

  /// For one part of each row.
  index_t blocks() const { return ceil_div(rows, threads >> team_bits); }

  index_t rows = 0;
  index_t length = 0;   ///< of a row
  index_t run = 0;      ///< the elements along its innermost loop
  index_t packs = 0;    ///< in a row
  index_t spacing = 1;  ///< of a pack's elements in its run
  index_t parts = 1;
  std::uint64_t packed_tensors = 0;  ///< a bit for each that moves a pack by one access
  /// A row is one run of whole packs, and each tensor has either packs or one element for it.
  bool is_plain = false;
  /// A thread's place in its team is `team_bits` bits of its number, from `first_team_bit` on.
  int team_bits = 0;
  int first_team_bit = 0;

 private:
  static constexpr index_t enough_blocks = 512;

  static int largest_tensor(const loop_list& kept, const loop_list& reduced) {
    int largest = 0;
    index_t most = 0;
    for (int tensor = 0; tensor < kept.tensor_count(); ++tensor) {
      index_t elements = 1;
      for (const loop_list* loops : {&kept, &reduced}) {
        for (int place = 0; place < loops->count(); ++place)
          elements *= (*loops)[place].strides[tensor] == 0 ? 1 : (*loops)[place].extent;
      }
      if (elements > most) most = elements, largest = tensor;
    }
    return largest;
  }

  /// Neighbouring threads take one row. Each gets up to eight packs, or fewer if the GPU would
  /// otherwise be idle, and a team reads 128 adjacent bytes at a time.
  void spread_along(bool has_packs) {
    const index_t most = min_of(bits_for(packs), thread_bits);
    const index_t to_fill = bits_for(ceil_div(enough_blocks * threads, rows));
    team_bits = static_cast<int>(
        min_of(max_of(max_of(bits_for(packs) - 3, to_fill), has_packs ? 3 : 5), most));
  }

  /// Neighbouring threads take neighbouring rows, of which `adjacent` lie side by side. If rows are
  /// few, a block takes only a sector's worth.
  void spread_across(index_t adjacent) {
    const index_t row_bits = min_of(bits_for(adjacent), rows < enough_blocks * warp_size ? 3 : 5);
    team_bits = static_cast<int>(min_of(thread_bits - row_bits, bits_for(ceil_div(packs, 2))));
    first_team_bit = thread_bits - team_bits;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
