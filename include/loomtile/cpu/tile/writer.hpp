// Takes a register tile from its sums to the output. Every core ends with this, so none of them
// knows of an activation or a pool.
#pragma once

#include <type_traits>

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/tile/epilogue.hpp"
#include "loomtile/cpu/tile/long_sums.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where a tile's vectors are stored: in the output, or in a buffer if the tile is staged.
template <class T, dim Axis, int Lanes>
class tile_addresses {
 public:
  LOOMTILE_INLINE tile_addresses(const destination& to, const tile_place& place)
      : first_(to.first_output + place.first->output +
               place.channel * (Axis == dim::c ? 1 : to.output.c) * index_t{sizeof(T)}),
        positions_(place.positions),
        vector_stride_(to.output.c) {}

  LOOMTILE_INLINE void stage_in(T* buffer, int nr) {
    first_ = reinterpret_cast<std::byte*>(buffer);
    positions_ = staged_positions.of;
    scale_ = index_t{nr} * Lanes * index_t{sizeof(T)};
    vector_stride_ = Lanes;
  }

  LOOMTILE_INLINE T* position(int m) const {
    return address_barrier(
        reinterpret_cast<T*>(first_ + (m == 0 ? 0 : positions_[m].output * scale_)));
  }
  LOOMTILE_INLINE T* vector(T* position, int n) const {
    return position + n * (Axis == dim::c ? Lanes : vector_stride_);
  }

 private:
  std::byte* first_;
  const tile_position* positions_;
  index_t scale_ = 1;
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
      const Epilogue epilogue(to_, place, {}, false);
      const addresses output(to_, place);
      for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE {
        if (Tile.axis == dim::c && n * Tile.lanes * int{sizeof(T)} % buffer_alignment != 0) return;
        __builtin_prefetch(output.vector(output.position(m), n), 1);
        epilogue.prefetch(m, n);
      });
    }
  }

  /// Call this and then `take` for each member of the pool's window in order, or once if there is
  /// no pool. It may call a function, so it is best done while no sums are in registers.
  LOOMTILE_INLINE void prepare(const tile_place& place, pool_member member) const {
    if (Epilogue::stages_operands(to_, place)) to_.gather(tile_place(place), member);
  }

  template <class Sums>
  LOOMTILE_INLINE void take(Sums (&sums)[mr][nr], const tile_place& place, pool_member member) {
    if constexpr (float_vector<Sums>) apply_bounds(sums);
    const Epilogue epilogue(to_, place, member, Epilogue::stages_operands(to_, place));
    using result = decltype(epilogue.before_pool(sums[0][0], 0, 0, lanes_for(epilogue, 0)));
    std::conditional_t<Epilogue::has_pool, values, result> fresh[mr][nr];
    for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE {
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
      const Epilogue epilogue(to_, place, {}, Epilogue::stages_operands(to_, place));
      decltype(epilogue.after_pool(values{}, 0, 0, lanes_for(epilogue, 0))) results[mr][nr];
      for_each_vector<mr, nr>([&](int m, int n) LOOMTILE_INLINE {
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
    alignas(buffer_alignment) T staged[Tile.size() * Tile.lanes];
    const bool is_staged = place.overhangs || place.channels < to_.sums_staged_below;
    addresses output(to_, place);
    if (is_staged) output.stage_in(staged, nr);
    LOOMTILE_UNROLLED
    for (int m = 0; m < mr; ++m) {
      T* const position = output.position(m);
      LOOMTILE_UNROLLED
      for (int n = 0; n < nr; ++n)
        lanes_for(epilogue, n).store(tile[m][n], output.vector(position, n));
    }
    // It passes a copy, because whatever has its address taken cannot stay in registers.
    if (is_staged) to_.finish(to_, tile_place(place), staged);
  }

  const destination& to_;
  std::conditional_t<pools_in_doubles, vector_total<values>, values> pooled_[mr][nr]{};
};

/// A `tile_finisher` that runs an epilogue apart from the micro-kernel, on its staged `Sums`. It
/// takes a tile of any shape, so it is compiled once for each expression.
template <class Epilogue, class Sums, dim Axis>
LOOMTILE_KERNEL void run_apart(const destination& to, const tile_place& place, void* sums) {
  using T = typename Epilogue::element;
  const bool stages_operands = Epilogue::stages_operands(to, place);
  if (stages_operands) to.gather(place, {});
  const Epilogue epilogue(to, place, {}, stages_operands);

  alignas(buffer_alignment) T staged[max_tile_vectors * Sums::lanes];
  const bool is_staged = place.overhangs || place.channels < to.output_staged_below;
  const int mr = to.tile.mr;
  const int nr = to.tile.nr;
  tile_addresses<T, Axis, Sums::lanes> output(to, place);
  if (is_staged) output.stage_in(staged, nr);
  LOOMTILE_PLAIN_LOOP
  for (int n = 0; n < nr; ++n) {
    const auto lanes = epilogue.lanes_for(n, true);
    const auto* next = static_cast<const typename Sums::value_type*>(sums) + n * Sums::lanes;
    LOOMTILE_PLAIN_LOOP
    for (int m = 0; m < mr; ++m, next += nr * Sums::lanes) {
      const Sums sum = lanes.template load<typename Sums::template register_of<float>>(next);
      lanes.store(epilogue.before_pool(sum, m, n, lanes), output.vector(output.position(m), n));
    }
  }
  if (is_staged) destination::scatter(to, place, staged);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
