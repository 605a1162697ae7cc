// How the CPU runs a step.
#pragma once

#include <cstdint>

#include "loomtile/plan/target.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How a core multiplies and adds.
enum class atom_kind : std::uint8_t {
  floats,  ///< for 8 bits too, where the sums stay below 2^24 and so are exact
  pairs,   ///< two channels of 16 bits in each lane
  quads    ///< four channels of 8 bits in each lane
};

constexpr int channels_in(atom_kind atom) { return 1 << static_cast<int>(atom); }

/// Zero means "not applicable".
struct cpu_choice : core_choice {
  int sites = 0;               ///< a register tile's positions: pixels, or vectors along a row
  int slots = 0;               ///< its channels: vectors of them, or single ones
  int run = 0;                 ///< adjacent input cells that one turn of the inner loop takes
  bool in_row = false;         ///< a tile never runs on into the next row
  bool per_channel = false;    ///< each output channel reads only the same input channel
  bool fetches_ahead = false;  ///< the next block's weights come to the cache meanwhile
  bool in_parts = false;       ///< its sums are too long for one float
  int patch = 0;               ///< the rows and columns of a Winograd core's output patch
  atom_kind atom = atom_kind::floats;

  constexpr bool same_loops(const cpu_choice& other) const {
    return core_choice::same_loops(other) && sites == other.sites && slots == other.slots &&
           patch == other.patch;
  }
};

using cpu_candidate = candidate_for<cpu_choice>;
using cpu_candidate_list = candidate_list<cpu_choice>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
