// Loads whose lanes are not adjacent in memory. `V` is as in lanes.hpp.
#pragma once

#include <concepts>
#include <utility>

#include "loomtile/cpu/simd/lanes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int most_lanes = 64;

/// Where each lane's element lies, counted from the first lane's.
struct lane_pattern {
  constexpr index_t lowest() const {
    index_t found = 0;
    for (int lane = 0; lane < lanes; ++lane) found = min_of(found, of[lane]);
    return found;
  }
  /// From the lowest to just past the highest.
  constexpr index_t span() const {
    index_t highest = 0;
    for (int lane = 0; lane < lanes; ++lane) highest = max_of(highest, of[lane]);
    return highest - lowest() + 1;
  }
  constexpr bool is_adjacent() const {
    bool is = true;
    for (int lane = 0; lane < lanes; ++lane) is = is && of[lane] == lane;
    return is;
  }
  /// Whether a few whole loads and shuffles get its elements.
  constexpr bool is_compact() const { return span() <= 4 * index_t{lanes}; }

  int lanes = 0;
  index_t of[most_lanes]{};
};

template <class Vector>
concept in_register = requires(Vector value) { value.native; };

/// `Count` adjacent elements, in the first lanes of a vector.
template <class Vector, int Count = Vector::lanes, class T>
LOOMTILE_INLINE inline Vector load_adjacent(const T* from) {
  using lane = typename Vector::value_type;
  if constexpr (!std::same_as<T, lane>) {
    return Vector::widen(from, Count);
  } else if constexpr (Count == Vector::lanes) {
    return Vector::load(from);
  } else if constexpr (std::floating_point<T> && in_register<Vector>) {
    // Integers are loaded in pieces of fixed size, and floats a lane at a time.
    return reinterpret_lanes<Vector>(
        Vector::template register_of<i32>::load_first(reinterpret_cast<const i32*>(from), Count));
  } else {
    return Vector::load_first(from, Count);
  }
}

/// A vector whose lanes hold `element_at(lane)`.
template <class Vector>
LOOMTILE_INLINE inline Vector from_each_lane(auto element_at) {
  using lane = typename Vector::value_type;
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) LOOMTILE_INLINE {
    if constexpr (in_register<Vector>) {
      return Vector::of(decltype(Vector::native){static_cast<lane>(element_at(Lane))...});
    } else {
      const lane all[] = {static_cast<lane>(element_at(Lane))...};
      return Vector::load(all);
    }
  }(std::make_integer_sequence<int, Vector::lanes>{});
}

/// Shuffles the lanes that lie in the `Part`-th vector of a pattern's span, and in those after it,
/// into `found`. The last vector overlaps the one before it.
template <class Vector, class Pattern, int Part, class T, int... Lane>
LOOMTILE_INLINE inline Vector with_later_parts(Vector found, const T* lowest,
                                               std::integer_sequence<int, Lane...> each) {
  constexpr index_t lanes = Vector::lanes;
  constexpr index_t span = Pattern::value.span();
  if constexpr (Part * lanes >= span) {
    return found;
  } else {
    constexpr index_t start = max_of(min_of(Part * lanes, span - lanes), 0);
    constexpr auto source_of = [](int lane) {
      const index_t place = Pattern::value.of[lane] - Pattern::value.lowest();
      return static_cast<int>(place / lanes == Part ? lanes + place - start
                              : Part == 1           ? place % lanes
                              : span <= lanes       ? place
                                                    : lane);
    };
    const auto part = load_adjacent<Vector, int{min_of(span, lanes)}>(lowest + start);
    if constexpr (Part == 0 && span > lanes) {
      found = part;
    } else {
      found = Vector::of(__builtin_shufflevector((Part == 0 ? part : found).native, part.native,
                                                 source_of(Lane)...));
    }
    return with_later_parts<Vector, Pattern, Part + 1>(found, lowest, each);
  }
}

/// It touches nothing outside the pattern's span. `Pattern` has it as its `value`.
template <class Vector, class Pattern, class T>
LOOMTILE_INLINE inline Vector load_pattern(const T* first) {
  if constexpr (Pattern::value.is_adjacent()) {
    return load_adjacent<Vector>(first);
  } else if constexpr (in_register<Vector> && Pattern::value.is_compact()) {
    constexpr index_t lowest = Pattern::value.lowest();
    return with_later_parts<Vector, Pattern, 0>(Vector{}, first + lowest,
                                                std::make_integer_sequence<int, Vector::lanes>{});
  } else {
    return from_each_lane<Vector>([&](int lane)
                                      LOOMTILE_INLINE { return first[Pattern::value.of[lane]]; });
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
