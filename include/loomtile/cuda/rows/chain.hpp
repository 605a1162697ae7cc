// The steps of a row chain as one formula for each pass. A pass along a row computes the maps that
// it needs again, from tensors that an earlier pass has brought to the cache. So only the results
// of the reductions are kept, each in a register, and a row may have any length.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "loomtile/cuda/rows/team.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Step>
concept contracts = Step::core::op::contracts;

template <class Step>
struct reducer_for {
  using type = typename Step::core::op::reducer;
};
/// A contraction that has too few rows or columns for tiles is a sum of its products.
template <contracts Step>
struct reducer_for<Step> {
  using type = sum_of_all;
};

/// A `launched_step` that is a map or a reduction.
template <class Launched>
struct row_step : Launched {
  using step = typename Launched::step;
  using inputs = inputs_of<step>;
  using value = widened_type<typename step::value_type>;
  static constexpr bool reduces = step::has_core;
};

/// Its tensors are the inputs of all `Steps`, in turn, and then the last one's output.
template <class... Steps>
struct row_chain {
  static constexpr int size = sizeof...(Steps);
  static constexpr int output = (0 + ... + Steps::inputs::size);
  static constexpr int reductions = (0 + ... + (Steps::reduces ? 1 : 0));

  template <int Number>
  using at = typename type_list<Steps...>::template at<Number>;
  template <int Number>
  using reducer = typename reducer_for<typename at<Number>::step>::type;
  template <int Number>
  using partials =
      partials_of<reducer<Number>, widened_type<typename at<Number>::inputs::template at<0>>>;

  /// The value of each reduction for one row.
  using results = slots<typename Steps::value...>;
  /// A pack of each input of each step.
  using frame = slots<typename Steps::inputs::template packs<row_layout::lanes>...>;

  LOOMTILE_HOST_DEVICE static constexpr int first_tensor_of(int number) {
    int first = 0;
    ((first += number-- > 0 ? Steps::inputs::size : 0), ...);
    return first;
  }
  /// The reductions before a step.
  LOOMTILE_HOST_DEVICE static constexpr int pass_of(int number) {
    int pass = 0;
    ((pass += number-- > 0 && Steps::reduces ? 1 : 0), ...);
    return pass;
  }

  /// Calls `load(pack, tensor)` for all in memory that the inputs from `First` to before `End` of
  /// a step need. It goes through the maps that compute them.
  template <int Number, int First = 0, int End = at<Number>::inputs::size>
  LOOMTILE_DEVICE static void load_inputs(frame& held, const auto& load) {
    for_each_constant<End - First>([&](auto input) {
      constexpr int place = First + decltype(input)::value;
      constexpr int source = at<Number>::source_of(place);
      if constexpr (!reads_input<typename at<Number>::step>(place)) {
        return;
      } else if constexpr (source < 0) {
        load(slot_at<place>(slot_at<Number>(held)), first_tensor_of(Number) + place);
      } else if constexpr (!at<source>::reduces) {
        load_inputs<source>(held, load);
      }
    });
  }

  /// How many tensors that is, from the first input on.
  template <int Number, int End = at<Number>::inputs::size>
  LOOMTILE_HOST_DEVICE static constexpr int loads() {
    if constexpr (End == 0) {
      return 0;
    } else {
      constexpr int source = at<Number>::source_of(End - 1);
      constexpr bool is_read = reads_input<typename at<Number>::step>(End - 1);
      int own = is_read && source < 0 ? 1 : 0;
      if constexpr (is_read && source >= 0) own = at<source>::reduces ? 0 : loads<source>();
      return loads<Number, End - 1>() + own;
    }
  }

  /// One lane of a frame.
  struct element {
    const frame& held;
    const results& known;
    int lane;
    fault* faults;
  };

  template <int Number, int Place>
  LOOMTILE_DEVICE static widened_type<typename at<Number>::inputs::template at<Place>> input(
      const element& own) {
    constexpr int source = at<Number>::source_of(Place);
    if constexpr (source < 0) {
      return widened(slot_at<Place>(slot_at<Number>(own.held))[own.lane]);
    } else if constexpr (at<source>::reduces) {
      return slot_at<source>(own.known);
    } else {
      return finish<source>(absent{}, own);
    }
  }

  /// A step's value, from that of its core.
  template <int Number>
  LOOMTILE_DEVICE static typename at<Number>::value finish(auto of_core, const element& own) {
    return static_cast<typename at<Number>::value>(
        apply_epilogue<typename at<Number>::step::before>(of_core, own.faults, [&](auto place) {
          return input<Number, at<Number>::inputs::of_core + decltype(place)::value>(own);
        }));
  }

  /// What a reduction reduces.
  template <int Number>
  LOOMTILE_DEVICE static auto term(const element& own) {
    const auto first = input<Number, 0>(own);
    if constexpr (contracts<typename at<Number>::step>) {
      return static_cast<std::remove_const_t<decltype(first)>>(wrapping(first) *
                                                               wrapping(input<Number, 1>(own)));
    } else {
      return first;
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
