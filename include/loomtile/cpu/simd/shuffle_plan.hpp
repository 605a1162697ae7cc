// A rearrangement of nearby elements that is worked out once, and then applied at many addresses.
// It needs AVX2 or AVX-512.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

#include "loomtile/cpu/simd/permutations.hpp"

#if defined(LOOMTILE_PERMUTES_LANES)
namespace loomtile::inline LOOMTILE_ISA::detail {

/// Each of its vectors takes its lanes from a few *windows* of the source. A window is one load,
/// and one permutation puts its elements into their lanes.
class shuffle_plan {
 public:
  static constexpr index_t vector_bytes = sizeof(masked_lanes::raw);
  /// A lane whose offset is at most this takes no element.
  static constexpr index_t blank = std::numeric_limits<index_t>::min() / 2;

  /// Elements have `size` bytes. A window or more of them may be read, up to the offset `end`.
  void start(index_t size, index_t end) {
    size_ = size;
    lanes_ = vector_bytes / size;
    window_ = masked_lanes::window_bytes(size) / size;
    last_start_ = end - window_;
    vector_count_ = window_count_ = 0;
  }

  /// Adds a vector, from the offset of each lane's element. Returns false if there is no room.
  LOOMTILE_SHARED bool add(const index_t* offsets) {
    if (vector_count_ == max_vectors) return false;
    alignas(vector_bytes) std::uint8_t places[vector_bytes]{};
    index_t least = last_start_;
    std::uint64_t left = 0;
    for (index_t lane = 0; lane < lanes_; ++lane) {
      if (offsets[lane] <= blank) continue;
      least = min_of(least, offsets[lane]);
      left |= std::uint64_t{1} << lane;
    }
    do {
      if (window_count_ == max_windows) return false;
      const index_t start = std::exchange(least, last_start_);
      std::uint64_t taken = 0;
      for (std::uint64_t rest = left; rest != 0; rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        if (offsets[lane] - start < window_) {
          taken |= std::uint64_t{1} << lane;
          masked_lanes::name(places + lane * size_, offsets[lane] - start, size_);
        } else {
          least = min_of(least, offsets[lane]);
        }
      }
      left &= ~taken;
      windows_[window_count_++] = {masked_lanes::select(taken, size_), start, left == 0};
    } while (left != 0);
    std::memcpy(places_[vector_count_++], places, sizeof places);
    return true;
  }

  index_t vectors() const { return vector_count_; }
  index_t windows() const { return window_count_; }

  class reader;

 private:
  static constexpr index_t max_vectors = 256;
  static constexpr index_t max_windows = 10 * vector_bytes;

  struct window {
    masked_lanes::selection lanes;  ///< those that it fills
    index_t start;
    bool is_last;  ///< of its vector
  };

  alignas(vector_bytes) std::uint8_t places_[max_vectors][vector_bytes];  ///< within the windows
  window windows_[max_windows];
  index_t vector_count_;
  index_t window_count_;
  index_t size_;
  index_t lanes_;
  index_t window_;  ///< in elements
  index_t last_start_;
};

/// Goes through a plan's vectors in order.
class shuffle_plan::reader {
 public:
  explicit reader(const shuffle_plan& plan) : places_(plan.places_), window_(plan.windows_) {}

  /// Picks the next vector from each of some sources. Blank lanes keep what they have.
  template <class T, int Count>
  LOOMTILE_INLINE void pick(masked_lanes::raw (&values)[Count], const T* const (&from)[Count]) {
    const masked_lanes::raw places = masked_lanes::load(places_++);
    LOOMTILE_PLAIN_LOOP
    do {
      LOOMTILE_UNROLLED
      for (int i = 0; i < Count; ++i)
        values[i] =
            masked_lanes::merge(values[i], window_->lanes, from[i] + window_->start, places);
    } while (!window_++->is_last);
  }

  /// From one source, with zeros in blank lanes.
  template <class T>
  LOOMTILE_INLINE masked_lanes::raw pick(const T* from) {
    masked_lanes::raw value[1]{};
    const T* const sources[] = {from};
    pick(value, sources);
    return value[0];
  }

 private:
  const std::uint8_t (*places_)[vector_bytes];
  const window* window_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
#endif
