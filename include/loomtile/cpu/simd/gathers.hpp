// Loads whose lanes are not adjacent in memory.
#pragma once

#include <bit>
#include <concepts>
#include <utility>

#include "loomtile/cpu/simd/integer_vector.hpp"
#include "loomtile/cpu/simd/lanes.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int most_lanes = 64;

/// Where each lane's element lies, counted from the first lane's.
struct lane_pattern {
  /// From the lowest to just past the highest.
  constexpr interval span() const {
    interval all{0, 1};
    for (int lane = 0; lane < lanes; ++lane)
      all = {min_of(all.begin, of[lane]), max_of(all.end, of[lane] + 1)};
    return all;
  }
  constexpr bool is_adjacent() const {
    bool is = true;
    for (int lane = 0; lane < lanes; ++lane) is = is && of[lane] == lane;
    return is;
  }
  /// Whether a few whole loads and shuffles get its elements.
  constexpr bool is_compact() const { return span().size() <= 4 * index_t{lanes}; }

  /// What is loaded: the span, widened to whole vectors or to a power of two if there is room.
  constexpr interval loaded() const {
    const interval own = span();
    const index_t size =
        own.size() >= lanes
            ? round_up(own.size(), lanes)
            : static_cast<index_t>(std::bit_ceil(static_cast<unsigned>(own.size())));
    if (own.size() + spare_before + spare_after < size) return own;
    const index_t begin = max_of(own.begin - spare_before, own.end - size);
    return {begin, begin + size};
  }

  int lanes = 0;
  index_t of[most_lanes]{};
  index_t spare_before = 0;  ///< this and the next: elements beside the span that may be read too
  index_t spare_after = 0;
};

template <class Vector>
concept in_register = requires(Vector value) { value.native; };

/// A vector's worth of adjacent elements, which may be narrower than its lanes.
template <class Vector, class T>
LOOMTILE_INLINE inline Vector load_adjacent(const T* from) {
  if constexpr (std::same_as<T, typename Vector::value_type>) {
    return Vector::load(from);
  } else {
    return Vector::widen(from);
  }
}

/// A vector whose lanes hold `element_at(lane)`.
template <class Vector, class Element>
LOOMTILE_INLINE inline Vector from_each_lane(Element element_at) {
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

/// Loads a pattern in *pieces* of adjacent elements, of which the last overlaps the one before it,
/// and shuffles those together. `Pattern` has it as its `value`.
template <class Vector, class Pattern, class = std::make_integer_sequence<int, Vector::lanes>>
struct pattern_loader;

#if defined(LOOMTILE_USES_XSIMD)
template <class Vector, class Pattern, int... Lane>
struct pattern_loader<Vector, Pattern, std::integer_sequence<int, Lane...>> {
  using raw = decltype(Vector::native);
  static constexpr interval loaded = Pattern::value.loaded();
  static constexpr int lanes = Vector::lanes;
  static constexpr int width =
      static_cast<int>(std::bit_floor(static_cast<unsigned>(min_of(loaded.size(), lanes))));
  static constexpr int last = static_cast<int>((loaded.size() - 1) / width);

  static constexpr index_t start_of(int piece) {
    return min_of(loaded.begin + index_t{piece} * width, loaded.end - width);
  }

  /// Where a lane comes from when a piece joins those before it. The first is not yet in order.
  static constexpr int source_of(int lane, int piece) {
    const index_t place = Pattern::value.of[lane] - loaded.begin;
    if (place / width == piece)
      return static_cast<int>(lanes + Pattern::value.of[lane] - start_of(piece));
    return piece == 1 ? static_cast<int>(place % width) : lane;
  }

  template <class T>
  LOOMTILE_INLINE static raw load_piece(const T* from) {
    if constexpr (!std::same_as<T, typename Vector::value_type>) {
      return Vector::widen(from, width).native;
    } else {
      typename compiler_vector<T, width>::type piece;
      __builtin_memcpy(&piece, from, sizeof piece);
      return __builtin_shufflevector(piece, piece, (Lane < width ? Lane : -1)...);
    }
  }

  template <int Piece = last>
  LOOMTILE_INLINE static raw load(const auto* first) {
    constexpr index_t start = start_of(Piece);
    const raw piece = load_piece(first + start);
    if constexpr (Piece > 0) {
      return __builtin_shufflevector(load<Piece - 1>(first), piece, source_of(Lane, Piece)...);
    } else if constexpr (last == 0) {
      return __builtin_shufflevector(piece, piece, (source_of(Lane, 0) - lanes)...);
    } else {
      return piece;
    }
  }
};
#endif

template <class Vector, class Pattern, class T>
LOOMTILE_INLINE inline Vector load_pattern(const T* first) {
  if constexpr (Pattern::value.is_adjacent()) {
    return load_adjacent<Vector>(first);
  } else if constexpr (in_register<Vector> && Pattern::value.is_compact()) {
    return Vector::of(pattern_loader<Vector, Pattern>::load(first));
  } else {
    return from_each_lane<Vector>([&](int lane)
                                      LOOMTILE_INLINE { return first[Pattern::value.of[lane]]; });
  }
}

/// Each lane takes the one that its place names. `places` has integers as wide as the lanes.
template <class Vector, class Places>
LOOMTILE_INLINE inline Vector permuted(Vector value, Places places) {
  if constexpr (in_register<Vector>) {
#if defined(__clang__)
    return Vector::of(__builtin_shufflevector(value.native, places.native));
#else
    return Vector::of(__builtin_shuffle(value.native, places.native));
#endif
  } else {
    typename Vector::value_type values[Vector::lanes];
    typename Places::value_type sources[Vector::lanes];
    value.store(values), places.store(sources);
    return from_each_lane<Vector>([&](int lane) { return values[sources[lane]]; });
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
