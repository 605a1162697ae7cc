// The compiled loop of one pass of a row chain.
#pragma once

#include <cfloat>
#include <concepts>
#include <type_traits>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/map/loop.hpp"
#include "loomtile/cpu/reduction/loops.hpp"
#include "loomtile/cpu/rows/pass.hpp"
#include "loomtile/ops/elementwise/arithmetic.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An argument of an instruction: one over an operand that is the same all along a row.
template <int Place>
struct inverted {
  LOOMTILE_INLINE static auto get(const auto& source, auto... /*values*/) {
    return source.inverse(Place);
  }
};

/// Turns each quotient by one of the operands in `Places` into a product.
template <unsigned Places, class Instruction>
struct as_product : std::type_identity<Instruction> {
  static constexpr unsigned places = 0;
};
template <unsigned Places, class Op, class Dividend, int Place, class Operand>
  requires(gives_quotient<Op> && (Places >> Place & 1U) != 0)
struct as_product<Places, instruction<Op, Dividend, loaded<Place, Operand>>>
    : std::type_identity<instruction<multiply_op, Dividend, inverted<Place>>> {
  static constexpr unsigned places = 1U << Place;
};
template <unsigned Places, class... Instructions>
struct as_product<Places, epilogue<Instructions...>>
    : std::type_identity<epilogue<typename as_product<Places, Instructions>::type...>> {
  static constexpr unsigned places = (0U | ... | as_product<Places, Instructions>::places);
};

/// Computes `Formula` in vectors along `Axis`. It stores that unless `T` is `absent`, and reduces
/// it unless `Reducer` is. A quotient by an operand in `Divisors` may be a product with its
/// inverse.
///
/// With an `Axis` of -1 the vectors run across rows, and the last operand enters the formula.
template <class V, class Formula, int Axis, class T, class Reducer, unsigned Divisors>
class pass_loop {
  using operands = typename Formula::operands;
  using exact = typename Formula::instructions;
  using quick = as_product<Divisors, exact>;
  static constexpr bool stores = !std::same_as<T, absent>;
  static constexpr bool reduces = !std::same_as<Reducer, absent>;
  static constexpr index_t lanes = V::lanes;

 public:
  [[gnu::flatten]] LOOMTILE_INTERLEAVED_KERNEL static void compute(const pass_block& given) {
    const pass_block block = given;  // a local copy cannot alias the stores
    pass_loop loop(block);
    for (index_t row = 0; row < block.rows; ++row, loop.next_row()) {
      if (!loop.open_row()) {
        loop.template map_each<exact>(0);
      } else if constexpr (reduces) {
        const partial_result<float> all = fold<lanes / 2>(loop.reduce_row());
        if (block.count > 0) {
          block.results[row] = Reducer::finish(all, static_cast<float>(block.count));
        } else {
          partial_array<Reducer, partials_room>::store(all, block.results + row);
        }
      } else {
        loop.map_row();
      }
    }
  }

 private:
  template <class Operand>
  static constexpr bool is_uniform = Axis < 0 ? Operand::is_number : !Operand::varies(Axis);

  explicit pass_loop(const pass_block& block)
      : length_(block.length), last_(max_of(block.length - lanes, 0)), ahead_(block.ahead) {
    if constexpr (stores) output_ = *block.tensors[0];
    operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
      tensors_[place] = *block.tensors[1 + place];
      if constexpr (Operand::is_number) read_uniform<Operand>(place);
    });
    float numbers[lanes];
    LOOMTILE_UNROLLED
    for (int i = 0; i < lanes; ++i) numbers[i] = static_cast<float>(i);
    const V column = V::load(numbers) + V(static_cast<float>(last_));
    is_in_rest_ = column >= V(static_cast<float>(length_ - length_ % lanes)) &&
                  column < V(static_cast<float>(length_));
  }

  template <class Operand>
  auto row_of(int place) const {
    return reinterpret_cast<const typename Operand::value_type*>(tensors_[place].first);
  }

  template <class Operand>
  void read_uniform(int place) {
    uniforms_[place] = reinterpret_lanes<V>(broadcast_to_lanes<V>(*row_of<Operand>(place)));
  }

  /// Returns false if some divisor's inverse would be no normal float.
  bool open_row() {
    bool inverts = true;
    operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
      if constexpr (is_uniform<Operand>) {
        if constexpr (!Operand::is_number) read_uniform<Operand>(place);
        if ((quick::places >> place & 1U) == 0) return;
        inverses_[place] = quotient(V(1), uniforms_[place]);
        const float size = std::abs(static_cast<float>(*row_of<Operand>(place)));
        inverts = inverts && size >= FLT_MIN && size <= 1 / FLT_MIN;
      }
    });
    return inverts;
  }

  void next_row() {
    ++row_;
    if constexpr (stores) output_.first += output_.stride;
    operands::for_each(
        [&](int place, auto /*operand*/) { tensors_[place].first += tensors_[place].stride; });
  }

  struct source : host_source {
    const pass_loop& loop;
    index_t first;

    template <int Place, class Operand>
    LOOMTILE_INLINE auto load() const {
      if constexpr (is_uniform<Operand>) {
        return reinterpret_lanes<lanes_of<V, typename Operand::value_type>>(loop.uniforms_[Place]);
      } else {
        return all_lanes{}.load<V>(loop.template row_of<Operand>(Place) + first);
      }
    }
    LOOMTILE_INLINE V inverse(int place) const { return loop.inverses_[place]; }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  template <class Instructions>
  LOOMTILE_INLINE auto value_at(index_t first) const {
    const source from{{}, *this, first};
    if constexpr (Axis < 0) {
      return Instructions::apply(from,
                                 from.template load<operands::size - 1, whole_operand<float>>());
    } else {
      return Instructions::apply(from, absent{});
    }
  }

  /// Stores a value if the pass does, and gives its partial result if the pass reduces.
  LOOMTILE_INLINE auto take(auto value, index_t first) const {
    if constexpr (stores) all_lanes{}.store(value, reinterpret_cast<T*>(output_.first) + first);
    if constexpr (reduces) return Reducer::of(V(plain_lanes(value)), V(0));
  }

  /// All four values come before any store, so that their instructions can take turns.
  LOOMTILE_INLINE auto take_four(index_t first) const {
    static_assert(vectors_at_once == 4);
    const auto a = value_at<typename quick::type>(first);
    const auto b = value_at<typename quick::type>(first + lanes);
    const auto c = value_at<typename quick::type>(first + 2 * lanes);
    const auto d = value_at<typename quick::type>(first + 3 * lanes);
    if constexpr (reduces) {
      const auto one = take(a, first), two = take(b, first + lanes);
      const auto three = take(c, first + 2 * lanes), four = take(d, first + 3 * lanes);
      return Reducer::combine(Reducer::combine(one, two), Reducer::combine(three, four));
    } else {
      take(a, first), take(b, first + lanes), take(c, first + 2 * lanes),
          take(d, first + 3 * lanes);
    }
  }

  LOOMTILE_INLINE void prefetch_four(index_t first) const {
    LOOMTILE_UNROLLED
    for (index_t i = 0; i < 4 * lanes; i += buffer_alignment / index_t{sizeof(float)}) {
      for (const pass_cursor& tensor : {ahead_[0], ahead_[1]})
        __builtin_prefetch(reinterpret_cast<const float*>(tensor.first + row_ * tensor.stride) +
                           first + i);
    }
  }

  /// The last vector overlaps the one before it. Outputs never share memory with operands.
  template <class Instructions>
  LOOMTILE_INLINE void map_each(index_t first) const {
    LOOMTILE_PLAIN_LOOP
    for (; first < length_; first += lanes)
      take(value_at<Instructions>(min_of(first, last_)), min_of(first, last_));
  }

  LOOMTILE_INLINE void map_row() const {
    index_t first = 0;
    if constexpr (Axis >= 0) {
      LOOMTILE_PLAIN_LOOP
      for (; first + 4 * lanes <= length_; first += 4 * lanes) take_four(first);
    }
    map_each<typename quick::type>(first);
  }

  LOOMTILE_INLINE partial_result<V> reduce_row() const {
    const partial_result<V> none{V(Reducer::template none<float>.value),
                                 V(Reducer::template none<float>.extra)};
    partial_result<V> all = none;
    index_t first = 0;
    LOOMTILE_PLAIN_LOOP
    for (; first + 4 * lanes <= length_; first += 4 * lanes) {
      if (stores && ahead_ != nullptr) prefetch_four(first);
      all = Reducer::combine(take_four(first), all);
    }
    LOOMTILE_PLAIN_LOOP
    for (; first + lanes <= length_; first += lanes)
      all = Reducer::combine(take(value_at<exact>(first), first), all);
    if (first == length_) return all;
    const partial_result<V> rest = take(value_at<exact>(last_), last_);
    return Reducer::combine(
        {is_in_rest_.pick(rest.value, none.value), is_in_rest_.pick(rest.extra, none.extra)}, all);
  }

  /// Combines all lanes.
  template <int Distance>
  LOOMTILE_INLINE static partial_result<float> fold(partial_result<V> all) {
    if constexpr (Distance == 0) {
      return {all.value.first_lane(), all.extra.first_lane()};
    } else {
      return fold<Distance / 2>(Reducer::combine(all, {all.value.template exchanged<Distance>(),
                                                       all.extra.template exchanged<Distance>()}));
    }
  }

  index_t length_;
  index_t last_;                 ///< where the last vector starts
  typename V::mask is_in_rest_;  ///< the lanes of that vector which no other has
  const pass_cursor* ahead_;
  index_t row_ = 0;
  pass_cursor output_{};
  pass_cursor tensors_[operands::size + 1];
  V uniforms_[operands::size + 1];
  V inverses_[operands::size + 1];
};

template <class V, class Formula, int Axis, class T, class Reducer = absent, unsigned Divisors = 0>
inline constexpr row_pass row_pass_of{
    .tensors = map_tensors<std::conditional_t<std::same_as<T, absent>, float, T>,
                           typename Formula::operands, epilogue_operand_list<>, false>::of,
    .count = 1 + Formula::operands::size,
    .stores = !std::same_as<T, absent>,
    .compute = &pass_loop<V, Formula, Axis, T, Reducer, Divisors>::compute};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
