// The thread pool, and the team that it shares with OpenMP.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <loomtile/loomtile.hpp>
#include <loomtile/thread_pool.hpp>
#include <stdexcept>
#include <string>
#include <thread>

#include "support/random.hpp"
#include "support/thread_counts.hpp"
#include "support/workloads.hpp"

// A pool has no more threads than cores, but a team has all that it is asked for.
template <>
struct loomtile::detail::is_executor<loomtile::detail::standing_team> : std::true_type {};

namespace threads_test::pool_test {
namespace {

namespace lt = loomtile;

using doctest::Contains;
using lt::dim;
using lt::dyn;
using lt::detail::standing_team;
using lt::target::cpu;
using support::convolved;
using support::random_tensor;
using support::same_bits;

static_assert(lt::executor<lt::thread_pool> && lt::executor<const lt::thread_pool&>);

/// One stage. Its images have few rows for many threads, and its weights are large.
constexpr auto x = lt::input<"x", float, dyn, 128, dyn, dyn>;
constexpr auto wide = convolved<"expand", 256, 1>(x) | lt::relu();
constexpr auto filtered = convolved<"each", 256, 5, 1, 256>(wide);
constexpr auto y = convolved<"project", 16, 1>(filtered);
constexpr auto schedule =
    lt::everywhere(lt::vectorize<dim::c>, lt::tile<dim::c, lt::detail::native_processor.lanes>,
                   lt::tile<dim::w, 3>) +
    lt::at(wide, lt::fuse) + lt::at(filtered, lt::fuse);
static_assert(lt::plan_of(y, cpu, schedule).kernels == 1);

struct block {
  /// Each call has a new image, so that a stale result cannot pass.
  bool agrees_on(const auto& threads, const lt::extents& shape = {1, 128, 7, 15}) {
    const auto image = random_tensor(shape, ++seed);
    const auto shared = net(threads, x = image);
    return same_bits(shared, net(x = image));
  }

  lt::pipeline<y, cpu, schedule> net{support::random_params{}};
  unsigned seed = 0;
};

/// Calls `hook` for each row, on the thread that computes it.
struct hooked_op : lt::custom_op {
  static constexpr std::string_view name = "hooked";
  static constexpr int arity = 1;
  static inline std::function<void(lt::index_t row)> hook;

  static constexpr lt::tensor_type shape(lt::message& /*why*/, const lt::tensor_type& input) {
    return input;
  }
  static float at(const lt::position& place, const auto& input) {
    hook(place[2]);
    return input[place] + 1;
  }
};
constexpr auto rows = lt::input<"rows", float, 1, 1, 2, 1>;
constexpr auto hooked = lt::function_for<hooked_op>{}(rows);
using hooked_pipeline = lt::pipeline<hooked, cpu, lt::at(hooked, lt::parallel<dim::h>)>;

TEST_CASE_FIXTURE(block, "a pool gives the same bits as one thread, wherever it is taken") {
  for (const int count : {1, 2, 64}) {
    CAPTURE(count);
    const lt::thread_pool pool(count);
    CHECK(pool.size() == std::min(count, lt::thread_pool().size()));
    net.reserve(pool, x = lt::extents{1, 128, 7, 15});
    const std::size_t reserved = net.workspace_bytes();
    CHECK(agrees_on(pool));
    CHECK(net.workspace_bytes() == reserved);
  }
  lt::thread_pool pool(std::size_t{2});
  lt::any_pipeline<y> any = net;
  const auto image = random_tensor({2, 128, 9, 5}, 1);
  lt::tensor<float> out({2, 16, 9, 5});
  any.run(pool, x = image, y = out);
  CHECK(same_bits(out, net(x = image)));
}

TEST_CASE_FIXTURE(block, "more threads than cores agree too, as extents and counts change") {
  for (const int count : {16, 3}) {
    const standing_team team(count);
    for (const lt::extents& shape : {lt::extents{1, 128, 7, 15}, lt::extents{3, 128, 3, 7},
                                     lt::extents{1, 128, 1, 90}, lt::extents{0, 128, 5, 5}}) {
      CAPTURE(count);
      CHECK(agrees_on(team, shape));
    }
  }
}

TEST_CASE_FIXTURE(block, "a stage with few rows for its threads is shared a step at a time") {
  int launches = 0;
  const auto counting = [&](int tasks, auto task) {
    ++launches;
    support::in_reverse(tasks, task);
  };
  CHECK(agrees_on(lt::threads(16, counting), {1, 128, 4, 13}));
  CHECK(launches > 1);
}

TEST_CASE("a run ends even if no helper ever gets a processor core") {
  lt::detail::seat seats[4];
  const lt::detail::team team(seats, 4);
  const auto launch = [](const lt::detail::launcher& self, lt::detail::stage_sequence& stages) {
    while (stages.advance()) static_cast<const lt::detail::team*>(self.executor)->run(stages);
  };
  hooked_op::hook = [](lt::index_t /*row*/) {};
  hooked_pipeline net;
  float in[] = {1, 2};
  float out[2]{};
  const lt::detail::bound_node bound[] = {{0, (rows = in).data()}, {1, (hooked = out).data()}};
  lt::detail::pipeline_access::runner_of(net).run({4, &team, launch}, bound);
  CHECK((out[0] == 2 && out[1] == 3));
}

TEST_CASE("an operator's exception reaches the caller from any thread, and all stays usable") {
  const standing_team team(2);
  hooked_pipeline net;
  const float in[] = {1, 2};
  // The first row waits for the second, which must therefore be the helper's.
  std::atomic<bool> has_begun = false;
  hooked_op::hook = [&](lt::index_t row) {
    if (row == 0) return has_begun.wait(false);
    has_begun = true;
    has_begun.notify_all();
    throw std::out_of_range("from a helper");
  };
  CHECK_THROWS_WITH_AS(static_cast<void>(net(team, rows = in)), "from a helper", std::out_of_range);

  hooked_op::hook = [](lt::index_t /*row*/) { throw std::logic_error("from both"); };
  CHECK_THROWS_WITH_AS(static_cast<void>(net(team, rows = in)), "from both", std::logic_error);
  hooked_op::hook = [](lt::index_t /*row*/) {};
  CHECK(net(team, rows = in)[1] == 3);
}

TEST_CASE_FIXTURE(block, "a run that finds the pool busy computes on its own thread") {
  lt::thread_pool pool(2);
  bool agreed[2]{};
  hooked_op::hook = [&](lt::index_t row) { agreed[row] = block(*this).agrees_on(pool); };
  const float in[] = {1, 2};
  static_cast<void>(hooked_pipeline()(pool, rows = in));
  CHECK((agreed[0] && agreed[1]));

  std::atomic<int> agreements = 0;
  const auto use_pool = [&] {
    block own = *this;
    for (int run = 0; run < 4; ++run) agreements += own.agrees_on(pool) ? 1 : 0;
  };
  std::thread other(use_pool);
  use_pool();
  other.join();
  CHECK(agreements == 8);
}

TEST_CASE("a pool refuses a bad count") {
  CHECK_THROWS_WITH_AS(lt::thread_pool(0),
                       "thread_pool: the count is 0, and must be from 1 to 4096", lt::error);
  CHECK_THROWS_WITH_AS(lt::thread_pool(-2), Contains("the count is -2"), lt::error);
  CHECK_THROWS_WITH_AS(lt::thread_pool(1LL << 32), Contains("is 4294967296"), lt::error);
}

#if defined(__linux__)
int running_threads() {
  int count = 0;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string status;
    std::getline(std::ifstream(thread.path() / "stat"), status);
    count += status.find(") R ") == std::string::npos ? 0 : 1;
  }
  return count;
}

TEST_CASE_FIXTURE(block, "idle helpers fall asleep, and wake for the next run") {
  const standing_team team(3);
  for (int run = 0; run < 2; ++run) {
    CHECK(agrees_on(team));
    bool others_sleep = false;
    for (int look = 0; look < 6000 && !others_sleep; ++look) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      others_sleep = running_threads() <= 1;
    }
    CHECK(others_sleep);
  }
}
#endif

using std::chrono::microseconds;
constexpr lt::detail::team_clock::time_point start{std::chrono::seconds(1)};

TEST_CASE("helpers rest for a while if they cost more than they save") {
  const auto rests_after = [](int spared, int tasks_between_stalls) {
    lt::detail::help_account account;
    for (int task = 1; task <= 1000; ++task) {
      const microseconds waited(task % tasks_between_stalls == 0 ? 3000 : 100);
      account.enter({microseconds(100), spared, 1 - spared, waited}, start);
    }
    CHECK(!account.is_resting(start + microseconds(250'000)));
    return account.is_resting(start);
  };
  CHECK(!rests_after(1, 100));
  CHECK(rests_after(1, 10));
  CHECK(rests_after(0, 2000));
}

TEST_CASE("helpers are woken for a series of brief stages, but not for one now and then") {
  const auto wakes_at_every = [](microseconds period) {
    lt::detail::help_account account;
    bool wakes = false;
    for (int stage = 0; stage < 100; ++stage)
      wakes = wakes || account.is_worth_waking(start + stage * period);
    return wakes;
  };
  CHECK(wakes_at_every(microseconds(20)));
  CHECK(!wakes_at_every(microseconds(5000)));
}

}  // namespace
}  // namespace threads_test::pool_test
