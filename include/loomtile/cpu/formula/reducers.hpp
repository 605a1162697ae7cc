// The reductions of a formula, for each vector of a register tile. Integers are held as integers.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/simd/typed_call.hpp"
#include "loomtile/formula/evaluator.hpp"
#include "loomtile/ops/elementwise/cast.hpp"
#include "loomtile/ops/reduction/reducers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Applies operators to the vectors of `V`.
template <class V>
struct vector_source : host_source {
  LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
};

template <class V, reduces_by How, class T, int Count>
class tile_reducer {
 public:
  LOOMTILE_INLINE tile_reducer() {
    constexpr T none = How == reduces_by::sum ? T{0} : farthest<T, (takes_largest ? -1 : 1)>;
    for_each_below<Count>([&](int member) LOOMTILE_INLINE {
      totals_[member] = totals(static_cast<typename totals::value_type>(none));
      if constexpr (finds_index) indices_[member] = indices(0);
    });
  }

  /// `accumulate` keeps a large tile in its registers, but also keeps its members from taking
  /// turns.
  LOOMTILE_INLINE void add_product(int member, auto a, auto b) {
    if constexpr (Count > 8) {
      totals_[member].accumulate(a, b);
    } else {
      totals_[member] = multiply_add(a, b, totals_[member]);
    }
  }

  LOOMTILE_INLINE void add(int member, auto term, [[maybe_unused]] index_t index) {
    totals& total = totals_[member];
    const totals value = in_totals(term);
    if constexpr (How == reduces_by::sum) {
      total = total + value;
    } else if constexpr (finds_index) {
      // The first NaN wins, and stays.
      // NOLINTNEXTLINE(misc-redundant-expression)
      const auto wins = total == total && !(takes_largest ? value <= total : value >= total);
      total = wins.pick(value, total);
      indices_[member] =
          wins.pick(indices(static_cast<typename indices::value_type>(index)), indices_[member]);
    } else {
      total = takes_largest ? maximum(total, value) : minimum(total, value);
    }
  }

  LOOMTILE_INLINE void end_turn() {}

  LOOMTILE_INLINE auto result(int member) const {
    if constexpr (!finds_index) {
      return held_result<T, lanes_of<V, T>, How == reduces_by::sum>(totals_[member]);
    } else if constexpr (std::same_as<T, i64>) {
      return indices_[member];
    } else {
      return operator_call<typed_op<cast_op<i64>, i64, i32>>::on(vector_source<V>{},
                                                                 indices_[member]);
    }
  }

 protected:
  static constexpr bool takes_largest = How == reduces_by::max || How == reduces_by::argmax;
  static constexpr bool finds_index = How >= reduces_by::argmax;
  using indices = lanes_of<V, std::conditional_t<std::same_as<T, i64> || !float_vector<V>, T, i32>>;
  using totals = std::conditional_t<std::integral<T>, indices, V>;

  LOOMTILE_INLINE static totals in_totals(auto term) {
    if constexpr (std::integral<T>) {
      return term.to_integers();
    } else {
      return term;
    }
  }

  totals totals_[Count];
  indices indices_[finds_index ? Count : 1];
};

/// A sum of floats that may be too long for one float. It moves into doubles from time to time.
template <class V, int Count>
class long_tile_sum : public tile_reducer<V, reduces_by::sum, float, Count> {
 public:
  LOOMTILE_INLINE void end_turn() {
    if (++turns_ % part != 0) [[likely]]
      return;
    float sums[Count * V::lanes];
    for_each_below<Count>([&](int member) LOOMTILE_INLINE {
      std::exchange(this->totals_[member], V(0)).store(sums + member * V::lanes);
    });
    LOOMTILE_PLAIN_LOOP
    for (int i = 0; i < Count * V::lanes; ++i)
      parts_[i] = (turns_ == part ? 0 : parts_[i]) + double{sums[i]};
  }

  LOOMTILE_INLINE V result(int member) const {
    if (turns_ < part) return this->totals_[member];
    float sums[V::lanes];
    this->totals_[member].store(sums);
    LOOMTILE_PLAIN_LOOP
    for (int i = 0; i < V::lanes; ++i)
      sums[i] = static_cast<float>(parts_[member * V::lanes + i] + double{sums[i]});
    return V::load(sums);
  }

 private:
  static constexpr std::size_t part = 256;

  std::size_t turns_ = 0;
  double parts_[Count * V::lanes];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
