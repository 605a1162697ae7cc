// A product, a softmax along its columns, and a product with that, in one launch. A block takes
// some queries through the keys, a tile at a time, so the matrix of scores never exists.
//
// A row's maximum is known only at its end. Powers are taken against the maximum so far, and what
// has been summed is rescaled whenever that grows.
#pragma once

#include <cmath>
#include <cstdint>

#include "loomtile/cuda/choice.hpp"
#include "loomtile/cuda/contraction/matrices.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The `launched_step`s of attention. Any ranges come first. Between the two products are a
/// maximum, the powers, their sum, and perhaps the quotient of those.
template <class... Steps>
struct attention_steps {
  template <int Place>
  using at = typename type_list<Steps...>::template at<Place>;

  static constexpr int count = sizeof...(Steps);
  static constexpr int ranges = (int{Steps::choice.kind == kernel_class::definition} + ...);
  /// Whether the second product is of the powers over their sum, and not of the powers.
  static constexpr bool divides = count - ranges == 6;
  static_assert(divides || count - ranges == 5);

  using first = at<ranges>;
  using second = at<count - 1>;
};

/// A bit for each operand of a product's epilogue that its launch computes.
template <class Product>
inline constexpr unsigned computed_operands = [] {
  unsigned bits = 0;
  for (int operand = 0; operand < Product::step::epilogue_operands::size; ++operand)
    bits |= unsigned{Product::source_of(2 + operand) >= 0} << operand;
  return bits;
}();

/// A bit for each operand of an epilogue that varies along this axis.
template <class Step>
constexpr unsigned operands_along(int axis) {
  unsigned bits = 0;
  Step::epilogue_operands::for_each(
      [&](int place, auto operand) { bits |= unsigned{decltype(operand)::varies(axis)} << place; });
  return bits;
}

/// The first product has an epilogue, such as a mask, which may read ranges. That of the second may
/// read the sum of a row's powers.
template <class Machine, class Steps>
class attention_kernel : public kernel_base {
  using score_step = typename Steps::first::step;
  using result_step = typename Steps::second::step;
  static constexpr product_tile score_tile = Steps::first::choice.product;
  static constexpr product_tile result_tile = Steps::second::choice.product;
  static constexpr unsigned positions = computed_operands<typename Steps::first>;
  static constexpr unsigned by_query = operands_along<score_step>(score_step::rank - 2);
  static constexpr unsigned by_key = operands_along<score_step>(score_step::rank - 1);
  static constexpr unsigned totals_read = computed_operands<typename Steps::second>;

  static constexpr int queries = 64;
  static constexpr int features = padded_to(score_tile.query_features, 16);
  static constexpr int results = padded_to(result_tile.value_features, 16);
  static constexpr int keys = features + results <= 128 ? 64 : 32;
  static constexpr arithmetic first_kind = score_tile.precision;
  static constexpr arithmetic second_kind = result_tile.precision;

 public:
  static constexpr int threads = queries / 16 * warp_size;

 private:
  using score_epilogue = matrix_epilogue<Machine, score_step>;
  using result_epilogue = matrix_epilogue<Machine, result_step>;
  using query_stager = matrix_stager<Machine, typename inputs_of<score_step>::template at<0>,
                                     first_kind, queries, features, threads>;
  using key_stager = matrix_stager<Machine, typename inputs_of<score_step>::template at<1>,
                                   first_kind, keys, features, threads>;
  using value_stager = matrix_stager<Machine, typename inputs_of<result_step>::template at<1>,
                                     second_kind, results, keys, threads>;
  using score_product = warp_product<Machine, first_kind, 16, keys>;
  using result_product = warp_product<Machine, second_kind, 16, results>;
  using power_type = factor_type<second_kind, float>;
  /// Half a warp stores four rows of two chunks of the powers.
  static constexpr int power_pitch = queries + 4;

  static constexpr int first_of_result = score_epilogue::output + 1;
  static constexpr int counter = first_of_result + result_epilogue::output + 1;
  using nest_type = index_nest<index_t, counter + 1>;

 public:
  static constexpr int shared_bytes =
      widest_access * (query_stager::size + key_stager::size + value_stager::size +
                       value_stager::chunks * power_pitch);

  struct arguments {
    nest_type bands;
    matrix_strides query, key, value;
    score_epilogue scores;
    result_epilogue result;
    index_t query_count, key_count;
    fault* faults;
    index_t begins[Steps::ranges + 1], steps[Steps::ranges + 1];  ///< of the ranges
  };

  static void load() { Machine::template load_kernel<attention_kernel>(); }

  static void run(const step_call& call) {
    constexpr matrix_axes axes{result_step::rank - 2, result_step::rank - 1};
    const extents& shape = call.output().shape;
    const extents& scores = call.companions[Steps::ranges].output().shape;
    strided_tensor tensors[counter];
    strided_tensor* const second = tensors + first_of_result;
    list_contraction_tensors<score_step>(call.companions[Steps::ranges], tensors);
    list_contraction_tensors<result_step>(call, second);
    loop_list loops(tensors, counter);
    loops.add(shape[axes.rows], axes.rows).strides[counter] = 1;
    loops.tile(0, queries);
    add_stack_loops(loops, shape, axes);
    arguments given{nest_type(loops),
                    as_matrix(tensors[0], scores, axes.rows, first_kind),
                    as_matrix(tensors[1], scores, axes.columns, first_kind),
                    as_matrix(second[1], shape, axes.columns, second_kind),
                    score_epilogue(tensors, scores, axes),
                    result_epilogue(second, shape, axes),
                    shape[axes.rows],
                    scores[axes.columns],
                    call.queue->faults,
                    {},
                    {}};
    measure_ranges(call, given, std::make_integer_sequence<int, Steps::ranges>{});
    Machine::template launch<attention_kernel>(loops.turns(), call.queue->stream, given);
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* shared) {
    const typename nest_type::offsets corner = given.bands.at(Machine::block());
    const band own{given, corner.of, given.query_count - corner.of[counter],
                   Machine::thread() / warp_size * 16};
    quad* const query_tile = reinterpret_cast<quad*>(shared);
    quad* const key_tile = query_tile + query_stager::size;
    quad* const value_tile = key_tile + key_stager::size;
    quad* const power_tile = value_tile + value_stager::size;

    query_stager query(given.query);
    query.load(given.scores.template factor<0>(corner.of), own.rows, score_tile.query_features);
    query.store(query_tile);
    running_softmax softmax;
    LOOMTILE_UNROLL(1)
    for (index_t first = 0; first < given.key_count; first += keys) {
      key_stager key(given.key);
      key.load(given.scores.template factor<1>(corner.of) + first * given.key.rows,
               given.key_count - first, score_tile.query_features);
      key.store(key_tile);
      Machine::barrier();
      value_stager value(given.value);
      value.load(
          given.result.template factor<1>(corner.of + first_of_result) + first * given.value.terms,
          result_tile.value_features, given.key_count - first);
      score_product scores;
      const bool has_rows = own.first_row < own.rows;
      if (has_rows)
        scores.template add<query_stager::chunks, query_stager::pitch, key_stager::pitch>(
            query_tile + own.first_row, key_tile);
      value.store(value_tile);
      if (has_rows) {
        finish_scores(own, first, scores);
        softmax.take(scores, power_tile + own.first_row);
      }
      Machine::barrier();
      if (has_rows)
        softmax.weighted.template add<value_stager::chunks, power_pitch, value_stager::pitch>(
            power_tile + own.first_row, value_tile);
    }
    write(own, softmax);
  }

 private:
  /// A block's queries.
  struct band {
    const arguments& given;
    const index_t* corner;
    index_t rows;   ///< that are left from its first on
    int first_row;  ///< of this warp
  };

  template <int... Place>
  static void measure_ranges([[maybe_unused]] const step_call& call,
                             [[maybe_unused]] arguments& given,
                             std::integer_sequence<int, Place...> /*places*/) {
    (measure_range<typename Steps::template at<Place>::step::core::op>(
         call.companions[Place], given.begins[Place], given.steps[Place]),
     ...);
  }
  template <class Op, int... Operand>
  static void measure_range(const step_call& call, index_t& begin, index_t& step) {
    if constexpr (sizeof...(Operand) < Op::arity) {
      measure_range<Op, Operand..., sizeof...(Operand)>(call, begin, step);
    } else {
      const auto range = Op::range::of(call.operand(Operand).shape...);
      begin = range.begin, step = range.step;
    }
  }

  /// Puts the ranges' elements for two scores into `held`.
  LOOMTILE_DEVICE static void number_scores(const arguments& given, index_t query, index_t key,
                                            typename score_epilogue::pair& held) {
    for_each_constant<score_step::epilogue_operands::size>([&](auto operand) {
      constexpr int place = decltype(operand)::value;
      constexpr int range = Steps::first::source_of(2 + place);
      if constexpr (range >= 0) {
        LOOMTILE_UNROLL()
        for (int lane = 0; lane < 2; ++lane) {
          const index_t index = ((by_key >> place) & 1U) != 0     ? key + lane
                                : ((by_query >> place) & 1U) != 0 ? query
                                                                  : 0;
          slot_at<2 + place>(held)[lane] = finish_lane<typename Steps::template at<range>::step>(
              i64{given.begins[range] + index * given.steps[range]}, held, lane, given.faults);
        }
      }
    });
  }

  /// The four lanes that share a row are neighbours.
  LOOMTILE_DEVICE static float over_row(float value, auto combine) {
    LOOMTILE_UNROLL()
    for (int distance = 1; distance <= 2; ++distance) {
      const auto other = Machine::exchange(with_bits_of<std::uint32_t>(value), distance);
      value = combine(value, with_bits_of<float>(other));
    }
    return value;
  }

  /// What a lane knows of its two rows, from the keys so far.
  struct running_softmax {
    /// Leaves the powers of these scores in `tile`. A NaN among them reaches the total.
    LOOMTILE_DEVICE void take(const score_product& scores, quad* tile) {
      float bases[2];
      LOOMTILE_UNROLL()
      for (int i = 0; i < 2; ++i) {
        float grown = largest[i];
        LOOMTILE_UNROLL()
        for (const two<float>& pair : scores.sums[i])
          grown = std::fmax(grown, std::fmax(pair[0], pair[1]));
        grown = over_row(grown, [](float a, float b) { return std::fmax(a, b); });
        // While all keys so far are masked, their powers must be zero and not NaN.
        bases[i] = grown == -HUGE_VALF ? 0 : grown;
        const float scale = std::exp(largest[i] - bases[i]);
        largest[i] = grown;
        totals[i] *= scale;
        LOOMTILE_UNROLL()
        for (two<float>& pair : weighted.sums[i]) pair[0] *= scale, pair[1] *= scale;
      }
      score_product::for_each_pair([&](int i, int pair) {
        constexpr int in_chunk = widest_access / sizeof(power_type);
        const two<float> powers{{std::exp(scores.sums[i][pair][0] - bases[i]),
                                 std::exp(scores.sums[i][pair][1] - bases[i])}};
        totals[i] += powers[0] + powers[1];
        const int column = score_product::column_at(pair);
        quad* chunk = tile + column / in_chunk * power_pitch + score_product::row_at(i);
        Machine::store_shared(reinterpret_cast<two<power_type>*>(chunk) + column % in_chunk / 2,
                              as_factors<Machine, power_type>(powers));
      });
    }

    float largest[2]{-HUGE_VALF, -HUGE_VALF};
    float totals[2]{};  ///< of this lane's powers
    result_product weighted;
  };

  /// Applies the scores' epilogue. Those past the last key become minus infinity.
  LOOMTILE_DEVICE static void finish_scores(const band& own, index_t first_key,
                                            score_product& scores) {
    const auto left = static_cast<int>(min_of(own.given.key_count - first_key, keys));
    score_product::for_each_pair([&](int i, int pair) {
      const int row = own.first_row + score_product::row_at(i);
      const int column = score_product::column_at(pair);
      const int count = row < own.rows ? left - column : 0;
      two<float>& sums = scores.sums[i][pair];
      auto held =
          own.given.scores.template load<positions>(own.corner, row, first_key + column, count);
      number_scores(own.given, own.corner[counter] + row, first_key + column, held);
      sums = score_epilogue::apply(sums, held, count, own.given.faults);
      if (count < 1) sums[0] = -HUGE_VALF;
      if (count < 2) sums[1] = -HUGE_VALF;
    });
  }

  LOOMTILE_DEVICE static void write(const band& own, const running_softmax& softmax) {
    const index_t* corner = own.corner + first_of_result;
    const auto sum = [](float a, float b) { return a + b; };
    float totals[] = {over_row(softmax.totals[0], sum), over_row(softmax.totals[1], sum)};
    // By their definition, the powers of a row of minus infinities are NaN.
    for (float& total : totals) total = total == 0 && own.given.key_count > 0 ? NAN : total;
    result_product::for_each_pair([&](int i, int pair) {
      const int row = own.first_row + result_product::row_at(i);
      const int column = result_product::column_at(pair);
      const int count = result_tile.value_features - column;
      if (row >= own.rows || count < 1) return;
      two<float> sums = softmax.weighted.sums[i][pair];
      if (Steps::divides && own.given.key_count > 0)
        sums = {{sums[0] / totals[i], sums[1] / totals[i]}};
      if (std::isnan(totals[i])) sums = repeated<2>(result_tile.follows_nan_guard ? 0 : NAN);
      auto held = own.given.result.template load<totals_read>(corner, row, column, count);
      for_each_constant<result_step::epilogue_operands::size>([&](auto operand) {
        constexpr int place = decltype(operand)::value;
        if constexpr (((totals_read >> place) & 1U) != 0)
          slot_at<inputs_of<result_step>::of_core + place>(held) = repeated<2>(totals[i]);
      });
      own.given.result.store(corner, row, column, count,
                             result_epilogue::apply(sums, held, count, own.given.faults));
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
