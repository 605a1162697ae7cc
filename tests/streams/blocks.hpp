// Cuts a signal into blocks, and compares a stream's results with those of one run on all of it.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>

#include "loomtile/loomtile.hpp"
#include "support/compare.hpp"
#include "support/random.hpp"

namespace streams_test {

namespace lt = loomtile;

/// `count` elements from `first` on, along an axis.
template <class T>
lt::tensor_view<T> part_of(lt::tensor<T>& whole, int axis, lt::index_t first, lt::index_t count) {
  lt::extents shape = whole.extents();
  const lt::strides steps = lt::detail::row_major(shape);
  shape[axis] = count;
  return lt::view(whole.data() + first * steps[axis], shape, steps);
}

struct signal_plan {
  lt::extents shape;  ///< of the whole signal
  int axis = 2;
  int result_axis = 2;
  lt::index_t multiple = 1;
  std::uint64_t seed = 0;
};

/// Runs `signal` in random blocks, from none to several dozen `multiple`s, into `result`.
template <class T, class R>
void run_in_blocks(auto& live, auto x, auto y, lt::tensor<T>& signal, lt::tensor<R>& result,
                   const signal_plan& plan) {
  constexpr lt::index_t counts[] = {0, 1, 1, 1, 2, 3, 5, 8, 16, 17, 41, 0, 1, 7};
  const lt::index_t length = signal.extents()[plan.axis];
  const lt::index_t outputs = result.extents()[plan.result_axis];
  std::uint64_t seed = plan.seed;
  for (lt::index_t done = 0; done < length;) {
    seed = lt::detail::mix(seed, 3);
    const lt::index_t count = lt::detail::min_of(
        counts[(seed >> 32U) % std::size(counts)] * plan.multiple, length - done);
    live.run(
        x = part_of(signal, plan.axis, done, count),
        y = part_of(result, plan.result_axis, done * outputs / length, count * outputs / length));
    done += count;
  }
}

/// The second pass follows a `reset`, and has other blocks.
void check_stream(auto x, auto y, auto target, auto schedule, signal_plan plan) {
  const support::random_params params{plan.seed};
  auto signal = support::random_tensor<lt::element_t<decltype(x)>>(plan.shape, plan.seed + 1);
  const auto expected = lt::compile(y, lt::target::reference, params)(x = signal);
  auto live = lt::compile(y, target, schedule, params);
  for (int pass = 0; pass < 2; ++pass, ++plan.seed) {
    lt::tensor<lt::element_t<decltype(y)>> found(expected.extents());
    run_in_blocks(live, x, y, signal, found, plan);
    support::check_close(found, expected, support::winograd_rounding);
    live.reset();
  }
}

}  // namespace streams_test
