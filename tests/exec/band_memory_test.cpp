// The workspace of a kernel that works in bands follows the row, not the image.
#include <doctest/doctest.h>

#include <cstddef>
#include <loomtile/loomtile.hpp>
#include <loomtile/thread_pool.hpp>
#include <vector>

#include "exec/allocations.hpp"
#include "support/random.hpp"
#include "support/thread_counts.hpp"
#include "support/workloads.hpp"

namespace exec_test::band_memory_test {
namespace {

namespace lt = loomtile;

using lt::dim;
using lt::dyn;
using lt::index_t;

constexpr auto frames = lt::input<"x", float, dyn, 3, dyn, dyn>;

std::size_t workspace_for(auto y, auto x, const lt::extents& shape) {
  auto net = lt::compile(y, lt::target::cpu, support::random_params{});
  net.reserve(x = shape);
  return net.workspace_bytes();
}

void check_workspace(auto y, auto x, index_t side, std::size_t limit) {
  CHECK(workspace_for(y, x, {1, 3, side, side}) <= limit);
  const std::size_t tall = workspace_for(y, x, {1, 3, 2 * side, side});
  CHECK(tall <= limit);
  CHECK(workspace_for(y, x, {1, 3, 20 * side, side}) == tall);
  CHECK(workspace_for(y, x, {10, 3, 2 * side, side}) == tall);
}

TEST_CASE("vgg_block needs a quarter of its intermediate tensor, at any height and batch") {
  constexpr auto x = lt::input<"x", float, dyn, 3, dyn, 224>;
  check_workspace(support::vgg_block(x), x, 224, sizeof(float) * 64 * 224 * 224 / 4);
}

TEST_CASE("hd_frame needs a megabyte, at any height and batch") {
  constexpr auto x = lt::input<"x", float, dyn, 3, dyn, 1024>;
  check_workspace(support::hd_frame(x), x, 1024, 1'000'000);
}

// Bands are chosen to fit the cache, so a narrower image gets taller ones.
constexpr auto small_cache = lt::target::cpu_with_caches<1024, 16384>;
constexpr auto conv = frames | lt::conv2d(lt::param<"w", float, 4, 3, 3, 3>, lt::padding<1>);
constexpr auto pooled = conv | lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::same_lower);
constexpr auto schedule = lt::at(conv, lt::fuse, lt::algorithm::winograd_2x2, lt::tile<dim::w, 4>) +
                          lt::at(pooled, lt::vectorize<dim::w>, lt::tile<dim::c, 1>,
                                 lt::parallel<dim::n>, lt::parallel<dim::h>);

TEST_CASE("after reserve at one size, no smaller size of a chain needs more room") {
  const auto fresh = lt::compile(pooled, small_cache, schedule, support::random_params{});
  for (const index_t rows : {2, 9, 40}) {
    for (const index_t columns : {3, 16, 45}) {
      auto net = fresh;
      net.reserve(frames = lt::extents{2, 3, rows, columns});
      const allocations seen = allocations_in([&] {
        for (index_t i = 0; i < 2 * rows * columns; ++i)
          net.reserve(frames = lt::extents{1 + i % 2, 3, 1 + i / 2 % rows, 1 + i / 2 / rows});
      });
      INFO("reserved for ", rows, " by ", columns);
      CHECK(seen.count == 0);
    }
  }
}

TEST_CASE("after reserve, runs on that many threads or fewer do not allocate") {
  auto net = lt::compile(pooled, small_cache, schedule, support::random_params{});
  int tasks = 0;
  // The tasks run on this thread, whose allocations are the ones counted.
  const auto counting = [&](int count, auto task) {
    tasks = count;
    support::in_reverse(count, task);
  };
  net.reserve(lt::threads(4, counting), frames = lt::extents{2, 3, 21, 19});
  const std::vector<float> in(std::size_t{2} * 3 * 21 * 19, 1);
  std::vector<float> out(std::size_t{2} * 4 * 11 * 10);
  const allocations seen = allocations_in([&] {
    for (const int count : {2, 1, 4}) {
      for (const index_t side : {19, 1, 6, 13}) {
        const index_t half = (side + 1) / 2;
        net.run(lt::threads(count, counting), frames = lt::view(in.data(), {2, 3, side + 2, side}),
                pooled = lt::view(out.data(), {2, 4, half + 1, half}));
      }
    }
  });
  CHECK(seen.count == 0);
  CHECK(tasks == 4);

  const lt::thread_pool pool(4);
  const auto on_pool = [&] {
    net.run(pool, frames = lt::view(in.data(), {2, 3, 21, 19}),
            pooled = lt::view(out.data(), {2, 4, 11, 10}));
  };
  CHECK(allocations_in(on_pool).count == 0);
}

}  // namespace
}  // namespace exec_test::band_memory_test
