// Takes a register tile from its sums to the output. Every core ends with this, so none of them
// knows of an activation or a pool.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/tile/epilogue.hpp"
#include "loomtile/cpu/tile/long_sums.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The positions of a tile whose rows of `Bytes` lie one after another.
template <int Mr, index_t Bytes>
struct dense_positions {
  constexpr dense_positions() {
    for (int m = 0; m < Mr; ++m) of[m].output = m * Bytes;
  }
  tile_position of[Mr]{};
};

/// Where a tile's vectors are stored: in the output, or in a buffer for an epilogue apart.
template <class T, dim Axis, int Lanes>
class tile_addresses {
 public:
  LOOMTILE_INLINE tile_addresses(const destination& to, const tile_place& place)
      : first_(static_cast<std::byte*>(to.output().data) + place.first->output +
               place.channel * (Axis == dim::c ? 1 : to.output().c) * index_t{sizeof(T)}),
        positions_(place.positions),
        vector_stride_(to.output().c) {}

  template <int Mr, int Nr>
  LOOMTILE_INLINE void use_buffer(T* buffer) {
    static constexpr dense_positions<Mr, index_t{Nr} * Lanes * sizeof(T)> dense;
    first_ = reinterpret_cast<std::byte*>(buffer);
    positions_ = dense.of;
    vector_stride_ = Lanes;
  }

  LOOMTILE_INLINE T* position(int m) const {
    return address_barrier(reinterpret_cast<T*>(first_ + (m == 0 ? 0 : positions_[m].output)));
  }
  LOOMTILE_INLINE T* vector(T* position, int n) const {
    return position + n * (Axis == dim::c ? Lanes : vector_stride_);
  }

 private:
  std::byte* first_;
  const tile_position* positions_;
  index_t vector_stride_;
};

/// Applies the bounds and the inline `Epilogue` in registers, and stores the tile.
template <class Epilogue, tile_shape Tile>
class tile_writer {
  using T = typename Epilogue::element;
  using values = typename Epilogue::pooled_values;
  using addresses = tile_addresses<T, Tile.axis, Tile.lanes>;
  static constexpr int mr = Tile.mr;
  static constexpr int nr = Tile.nr;

 public:
  LOOMTILE_INLINE explicit tile_writer(const destination& to) : to_(to) {}

  /// Where each vector is a whole cache line, the tile's stores would otherwise all miss at once.
  LOOMTILE_INLINE void prefetch(const tile_place& place) const {
    if constexpr (Tile.lanes * sizeof(float) >= buffer_alignment) {
      if (!to_.prefetches) return;
      const Epilogue epilogue(to_, place, {});
      const addresses output(to_, place);
      for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE {
        if (Tile.axis == dim::c && n * Tile.lanes * int{sizeof(T)} % buffer_alignment != 0) return;
        __builtin_prefetch(output.vector(output.position(m), n), 1);
        epilogue.prefetch(m, n);
      });
    }
  }

  /// Call this for each member of the pool's window in order, or once if there is no pool.
  template <class Sums>
  LOOMTILE_INLINE void take(Sums (&sums)[mr][nr], const tile_place& place, pool_member member) {
    if constexpr (float_vector<Sums>) apply_bounds(sums);
    const Epilogue epilogue(to_, place, member);
    using result = decltype(epilogue.before_pool(sums[0][0], 0, 0, lanes_for(epilogue, 0)));
    std::conditional_t<Epilogue::has_pool, values, result> fresh[mr][nr];
    for_each_vector<Tile>([&](int m, int n) LOOMTILE_INLINE {
      fresh[m][n] = epilogue.before_pool(sums[m][n], m, n, lanes_for(epilogue, n));
    });
    if constexpr (!Epilogue::has_pool) {
      store(epilogue, place, fresh);
    } else if constexpr (pools_in_doubles) {
      for_each_vector<mr, nr>([&](int m, int n)
                                  LOOMTILE_INLINE { pooled_[m][n].add(fresh[m][n]); });
    } else if (member.row + member.column == 0) {
      for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE { pooled_[m][n] = fresh[m][n]; });
    } else {
      for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE {
        pooled_[m][n] = Epilogue::pool_op::combine(pooled_[m][n], fresh[m][n]);
      });
    }
  }

  /// Call it after the last member.
  LOOMTILE_INLINE void finish(const tile_place& place) const {
    if constexpr (Epilogue::has_pool) {
      const Epilogue epilogue(to_, place, {});
      decltype(epilogue.after_pool(values{}, 0, 0, lanes_for(epilogue, 0))) results[mr][nr];
      for_each_vector<Tile>([&](int m, int n) LOOMTILE_INLINE {
        results[m][n] =
            epilogue.after_pool(static_cast<values>(pooled_[m][n]), m, n, lanes_for(epilogue, n));
      });
      store(epilogue, place, results);
    }
  }

 private:
  /// Whether the pool is a mean of too many members for one float.
  static constexpr bool pools_in_doubles = [] {
    if constexpr (Epilogue::has_pool)
      return !Epilogue::pool_op::keeps_order &&
             is_long_sum(index_t{Epilogue::pool.rows.size} * Epilogue::pool.columns.size, false);
    return false;
  }();

  /// Along the channels only the last vector may be short.
  LOOMTILE_INLINE static auto lanes_for(const Epilogue& epilogue, int n) {
    return epilogue.lanes_for(n, n == nr - 1);
  }

  template <class V>
  LOOMTILE_INLINE void apply_bounds(V (&sums)[mr][nr]) const {
    if (!to_.has_low) return;
    const V low(to_.low);
    for_each_vector<mr, nr>([&](int m, int n)
                                LOOMTILE_INLINE { sums[m][n] = at_least(sums[m][n], low); });
    if (!to_.has_high) return;
    const V high(to_.high);
    for_each_vector<mr, nr>([&](int m, int n)
                                LOOMTILE_INLINE { sums[m][n] = at_most(sums[m][n], high); });
  }

  /// All values are computed before any is stored, so that what they share is worked out once.
  template <class Results>
  LOOMTILE_INLINE void store(const Epilogue& epilogue, const tile_place& place,
                             const Results (&tile)[mr][nr]) const {
    alignas(buffer_alignment) T buffer[Tile.size() * Tile.lanes];
    const bool runs_apart = Epilogue::is_plain && to_.apart != nullptr;
    addresses output(to_, place);
    if (runs_apart) output.template use_buffer<mr, nr>(buffer);
    LOOMTILE_UNROLLED
    for (int m = 0; m < mr; ++m) {
      T* const position = output.position(m);
      LOOMTILE_UNROLLED
      for (int n = 0; n < nr; ++n)
        lanes_for(epilogue, n).store(tile[m][n], output.vector(position, n));
    }
    // It passes a copy, because whatever has its address taken cannot stay in registers.
    if (runs_apart) to_.apart(to_, tile_place(place), buffer);
  }

  template <class V, bool HasZero>
  LOOMTILE_INLINE void store(const Epilogue& epilogue, const tile_place& place,
                             const rounded_bytes<V, T, HasZero> (&tile)[mr][nr]) const {
    store_bytes<0>(epilogue, addresses(to_, place), tile);
  }

  /// Stores the tile from vector `First` on. It packs four vectors at a time, and stores those
  /// together that are adjacent in the output.
  template <int First, class Bytes>
  LOOMTILE_INLINE static void store_bytes(const Epilogue& epilogue, const addresses& output,
                                          const Bytes (&tile)[mr][nr]) {
    constexpr int adjacent = Tile.axis == dim::w || nr % 2 != 0 ? 1 : nr % 4 != 0 ? 2 : 4;
    constexpr int count = mr * nr - First < 4 ? mr * nr - First : 4;
    const auto at = [&](int i) LOOMTILE_INLINE -> const Bytes& {
      return tile[(First + i % count) / nr][(First + i % count) % nr];
    };
    const auto bytes = Bytes::packed(at(0), at(1), at(2), at(3));
    [&]<int... Part>(std::integer_sequence<int, Part...>) LOOMTILE_INLINE {
      (bytes.template store_part<Part * adjacent * Tile.lanes, adjacent * Tile.lanes>(
           output.vector(output.position((First + Part * adjacent) / nr),
                         (First + Part * adjacent) % nr),
           lanes_in<adjacent>(epilogue, (First + Part * adjacent) % nr)),
       ...);
    }(std::make_integer_sequence<int, count / adjacent>{});
    if constexpr (First + 4 < mr * nr) store_bytes<First + 4>(epilogue, output, tile);
  }

  /// The lanes that are stored of `Count` vectors from vector `n` of a position.
  template <int Count>
  LOOMTILE_INLINE static int lanes_in(const Epilogue& epilogue, int n) {
    return (Count - 1) * Tile.lanes + lanes_for(epilogue, n + Count - 1).count_of(Tile.lanes);
  }

  const destination& to_;
  std::conditional_t<pools_in_doubles, vector_total<values>, values> pooled_[mr][nr]{};
};

/// A `tile_finisher` that runs an epilogue apart from the micro-kernel, on its `Sums`. It
/// takes a tile of any shape, so it is compiled once for each expression.
template <class Epilogue, class Sums, dim Axis>
LOOMTILE_KERNEL void run_apart(const destination& to, const tile_place& place, const void* sums) {
  const Epilogue epilogue(to, place, {});
  const int mr = to.tile.mr;
  const int nr = to.tile.nr;
  const tile_addresses<typename Epilogue::element, Axis, Sums::lanes> output(to, place);
  LOOMTILE_PLAIN_LOOP
  for (int n = 0; n < nr; ++n) {
    const auto lanes = epilogue.lanes_for(n, true);
    const auto* next = static_cast<const typename Sums::value_type*>(sums) + n * Sums::lanes;
    LOOMTILE_PLAIN_LOOP
    for (int m = 0; m < mr; ++m, next += nr * Sums::lanes) {
      const Sums sum = lanes.template load<typename Sums::template register_of<float>>(next);
      lanes.store(epilogue.before_pool(sum, m, n, lanes), output.vector(output.position(m), n));
      // The next tile along the row would otherwise wait for each line of a residual.
      if constexpr (Axis == dim::c) epilogue.prefetch(m, n, mr);
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
