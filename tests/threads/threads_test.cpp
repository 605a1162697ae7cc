// Runs on the caller's threads. This folder is also built under ThreadSanitizer.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <loomtile/loomtile.hpp>
#include <memory_resource>
#include <thread>
#include <vector>

#include "support/random.hpp"
#include "support/thread_counts.hpp"

namespace {

namespace lt = loomtile;

using doctest::Contains;
using lt::dim;
using lt::dyn;
using lt::target::cpu;
using support::in_reverse;
using support::random_tensor;

constexpr auto on_threads = [](int count, auto task) {
  std::vector<std::thread> team;
  team.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) team.emplace_back(task, i);
  for (std::thread& member : team) member.join();
};

constexpr int lanes = lt::detail::native_processor.lanes;
constexpr int wide = 2 * lanes + 3;
constexpr auto x = lt::input<"x", float, dyn, 3, dyn, dyn>;
constexpr auto conv = x | lt::conv2d(lt::param<"w", float, wide, 3, 3, 3>, lt::padding<1>);

// Small tiles compile quickly, and leave several blocks of channels to share out.
constexpr auto direct = lt::at(conv, lt::algorithm::direct, lt::vectorize<dim::c>,
                               lt::tile<dim::c, lanes>, lt::tile<dim::w, 3>);
constexpr auto winograd =
    lt::at(conv, lt::algorithm::winograd_4x4, lt::tile<dim::c, lanes>, lt::tile<dim::w, 8>);

/// The most tasks that a stage is cut into, having checked that every count gives the same bits.
int tasks_for(auto y, auto schedule, auto input, const lt::extents& shape) {
  auto net = lt::compile(y, cpu, schedule, support::random_params{});
  const auto values = random_tensor(shape, 1);
  return support::check_thread_counts({1, 2, 3, 7, 64}, on_threads, net, y, input = values);
}

void check_every_axis(auto y, auto schedule) {
  const lt::extents shape{3, 3, 13, 7};
  CHECK(tasks_for(y, schedule + lt::at(y, lt::parallel<dim::n>), x, shape) == 3);
  CHECK(tasks_for(y, schedule + lt::at(y, lt::parallel<dim::h>), x, shape) > 3);
  CHECK(tasks_for(y, schedule + lt::at(y, lt::parallel<dim::c>), x, shape) > 1);
}

TEST_CASE("the direct core gives the same bits on any threads") { check_every_axis(conv, direct); }

TEST_CASE("Winograd gives the same bits on any threads") { check_every_axis(conv, winograd); }

TEST_CASE("strips start with a whole patch, whatever its side") {
  constexpr auto wide_image = lt::input<"x", float, 1, 8, 6, 250>;
  constexpr auto y = wide_image | lt::conv2d(lt::param<"w", float, 4, 8, 3, 3>);
  constexpr auto by_fives =
      lt::at(y, lt::algorithm::winograd, lt::tile<dim::w, 5>, lt::parallel<dim::w>);
  CHECK(tasks_for(y, by_fives, wide_image, {1, 8, 6, 250}) > 1);
}

TEST_CASE("Winograd's groups are shared out among fewer threads, and among more") {
  constexpr auto image = lt::input<"x", float, 1, 24, 5, 6>;
  constexpr auto y = image | lt::conv2d(lt::param<"w", float, 9 * lanes, 8, 3, 3>, lt::groups<3>);
  constexpr auto by_channels =
      lt::at(y, lt::algorithm::winograd_2x2, lt::tile<dim::c, lanes>, lt::parallel<dim::c>);
  CHECK(tasks_for(y, by_channels, image, {1, 24, 5, 6}) == 9);
}

TEST_CASE("Winograd's patches on dilated subimages stay where they are for any threads") {
  constexpr auto image = lt::input<"x", float, 1, 8, 37, 26>;
  constexpr auto y =
      image | lt::conv2d(lt::param<"w", float, 8, 8, 3, 3>, lt::dilation<2, 3>, lt::same_upper);
  constexpr auto by_pixels =
      lt::at(y, lt::algorithm::winograd_2x2, lt::parallel<dim::h>, lt::parallel<dim::w>);
  CHECK(tasks_for(y, by_pixels, image, {1, 8, 37, 26}) > 1);
}

TEST_CASE("a chain gives the same bits on any threads") {
  constexpr auto y = conv | lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
  constexpr auto schedule =
      winograd + lt::at(y, lt::vectorize<dim::c>, lt::tile<dim::c, lanes>, lt::tile<dim::w, 2>);
  static_assert(lt::plan_of(y, cpu, schedule).kernels == 1);
  check_every_axis(y, schedule);
}

TEST_CASE("an element-wise kernel gives the same bits on any threads") {
  // A product and a sum, which one part of a loop might contract and another not.
  check_every_axis(x * x + lt::param<"shift", float, 3, 1, 1>, lt::empty_schedule);
}

TEST_CASE("the generic core gives the same bits on any threads") {
  constexpr auto y = x | lt::avg_pool2d(lt::window<2>, lt::stride<1>);
  check_every_axis(y, lt::at(y, lt::algorithm::generic));
}

TEST_CASE("a reshape gives the same bits on any threads, whichever loops its shares make") {
  check_every_axis(x | lt::reshape(lt::shape<lt::keep, 3, 7, 13>), lt::empty_schedule);
  constexpr auto pixels = x | lt::to_nhwc();
  check_every_axis(pixels | lt::reshape(lt::shape<lt::keep, 13, 21, 1>), lt::empty_schedule);
  check_every_axis(pixels | lt::reshape(lt::shape<lt::keep, 7, 13, 3>), lt::empty_schedule);
  constexpr auto columns = x | lt::transpose(lt::perm<0, 1, 3, 2>);
  check_every_axis(columns | lt::reshape(lt::shape<lt::keep, 3, 7, 13, 1>), lt::empty_schedule);
}

TEST_CASE("a row is shared out in strips of columns") {
  const auto in_strips = [](auto y, auto schedule) {
    return tasks_for(y, schedule + lt::at(y, lt::parallel<dim::w>), x, {2, 3, 3, 83});
  };
  CHECK(in_strips(conv, direct) == 5);
  CHECK(in_strips(conv, winograd) == 5);
  CHECK(in_strips(x * x + lt::param<"shift", float, 3, 1, 1>, lt::empty_schedule) == 5);
  constexpr auto means = x | lt::avg_pool2d(lt::window<2>, lt::stride<1>);
  CHECK(in_strips(means, lt::at(means, lt::algorithm::generic)) == 5);
}

TEST_CASE("linear gives the same bits on any threads") {
  constexpr auto rows = lt::input<"rows", float, dyn, 7>;
  constexpr auto y = rows | lt::linear(lt::param<"w", float, wide, 7>);
  constexpr auto tiles = lt::at(y, lt::tile<dim::c, lanes>, lt::tile<dim::n, 3>);
  CHECK(tasks_for(y, tiles + lt::at(y, lt::parallel<dim::n>), rows, {23, 7}) > 3);
  CHECK(tasks_for(y, tiles + lt::at(y, lt::parallel<dim::c>), rows, {23, 7}) ==
        (wide + lanes - 1) / lanes);
  CHECK(tasks_for(y, lt::at(y, lt::algorithm::generic, lt::parallel<dim::n>), rows, {23, 7}) > 3);
}

TEST_CASE("a large stage is shared out unasked, even for one image, and a small one is not") {
  CHECK(tasks_for(conv, direct, x, {1, 3, 8, 8}) == 1);
  CHECK(tasks_for(conv, direct, x, {1, 3, 47, 41}) > 1);
  CHECK(tasks_for(conv, direct, x, {1, 3, 1, 2000}) > 1);
  CHECK(tasks_for(conv, winograd, x, {5, 3, 19, 21}) > 1);
}

TEST_CASE("a stage with no weights is shared out only when its data outgrow a core's cache") {
  constexpr auto y = x * x + lt::param<"shift", float, 3, 1, 1>;
  CHECK(tasks_for(y, lt::empty_schedule, x, {1, 3, 200, 200}) == 1);
  CHECK(tasks_for(y, lt::empty_schedule, x, {1, 3, 400, 400}) == 2);
}

constexpr auto by_rows = direct + lt::at(conv, lt::parallel<dim::h>);

struct convolution {
  lt::pipeline<conv, cpu, by_rows> net{support::random_params{}};
  lt::tensor<float> image = random_tensor({2, 3, 9, 5}, 1);
  lt::tensor<float> expected = net(x = image);

  bool agrees_on(const auto& team) { return support::same_bits(net(team, x = image), expected); }
};

TEST_CASE_FIXTURE(convolution, "tasks may run in any order, or through a std::function") {
  CHECK(agrees_on(lt::threads(4, in_reverse)));
  int calls = 0;
  const std::function<void(int, std::function<void(int)>)> erased = [&](int count,
                                                                        const auto& task) {
    ++calls;
    on_threads(count, task);
  };
  CHECK(agrees_on(lt::threads(std::size_t{4}, erased)));
  CHECK(calls == 1);
}

TEST_CASE("no two tasks write the same byte of a pipeline's memory") {
  std::vector<std::byte> memory(1 << 20);
  std::pmr::monotonic_buffer_resource arena(memory.data(), memory.size(),
                                            std::pmr::null_memory_resource());
  auto net = lt::compile(conv, cpu, by_rows, lt::memory_from(arena), support::random_params{});
  // The tasks run in turn, so that what would be a race shows every time.
  std::vector<int> writers(memory.size());
  const auto watching = [&](int count, auto task) {
    REQUIRE(count == 3);
    for (int i = 0; i < count; ++i) {
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the task writes to `memory`
      const std::vector<std::byte> before = memory;
      task(i);
      for (std::size_t at = 0; at < memory.size(); ++at)
        writers[at] += memory[at] != before[at] ? 1 : 0;
    }
  };
  static_cast<void>(net(lt::threads(3, watching), x = random_tensor({2, 3, 9, 5}, 1)));
  CHECK(std::ranges::max(writers) == 1);
}

TEST_CASE_FIXTURE(convolution, "reserve makes room for each thread") {
  const std::size_t alone = net.workspace_bytes();
  net.reserve(lt::threads(4, on_threads));
  const std::size_t reserved = net.workspace_bytes();
  CHECK(reserved > alone);
  CHECK(agrees_on(lt::threads(4, on_threads)));
  CHECK(net.workspace_bytes() == reserved);
}

TEST_CASE("a count of threads below one is refused") {
  CHECK_THROWS_WITH_AS(lt::threads(0, on_threads), Contains("the count is 0"), lt::error);
  CHECK_THROWS_WITH_AS(lt::threads(-1, on_threads), Contains("the count is -1"), lt::error);
}

TEST_CASE_FIXTURE(convolution, "a function that breaks its contract is reported") {
  const auto skips = [](int count, auto task) { on_threads(count - 1, task); };
  CHECK_THROWS_WITH_AS(agrees_on(lt::threads(4, skips)), Contains("3 of 4 tasks"), lt::error);
  const auto counts_from_one = [](int count, auto task) {
    for (int i = 1; i <= count; ++i) task(i);
  };
  CHECK_THROWS_WITH_AS(agrees_on(lt::threads(4, counts_from_one)), Contains("the index 4"),
                       lt::error);
  CHECK(agrees_on(lt::threads(4, on_threads)));
}

TEST_CASE("a fault on a worker is thrown in the caller, and the pipeline stays usable") {
  constexpr auto divisors = lt::input<"divisors", lt::i32, 4, 1, 1, 2>;
  constexpr auto y = lt::lit<12> / divisors;
  auto net = lt::compile(y, cpu, lt::at(y, lt::parallel<dim::n>));
  const auto team = lt::threads(4, on_threads);
  std::vector<lt::i32> values{1, 2, 0, 4, 6, 12, 3, 0};
  std::vector<lt::i32> quotients(8);
  CHECK_THROWS_WITH_AS(net.run(team, divisors = values, y = quotients), Contains("divided by zero"),
                       lt::error);
  std::replace(values.begin(), values.end(), 0, -1);
  net.run(team, divisors = values, y = quotients);
  CHECK(quotients == std::vector<lt::i32>{12, 6, -12, 3, 2, 1, 4, -12});
}

TEST_CASE_FIXTURE(convolution, "copies of a pipeline run at once, each on threads of its own") {
  bool agreed[16]{};
  on_threads(16, [&](int i) {
    convolution own = *this;
    agreed[i] = own.agrees_on(lt::threads(1 + i % 4, on_threads));
  });
  CHECK(std::count(agreed, agreed + 16, true) == 16);
}

}  // namespace
