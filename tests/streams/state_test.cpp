// What becomes of a stream's state.
#include <algorithm>
#include <cfenv>
#include <cfloat>
#include <memory_resource>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "cpu/fixtures.hpp"
#include "streams/blocks.hpp"
#include "streams/recurrences.hpp"
#include "support/thread_counts.hpp"

namespace streams_test::state_test {
namespace {

using namespace cpu_test;  // NOLINT(google-build-using-namespace)
using doctest::Contains;
using lt::axis;

/// A planar history, one with its channels last, a line scan and a cell. Its strides make 6.
constexpr auto x = lt::input<"x", float, dyn, 2, dyn>;
using layer = weights_of<4, 8, 3>;
constexpr auto y = x | lt::max_pool1d(lt::window<4>, lt::stride<2>, lt::padding<2, 0>) |
                   lt::conv1d(lt::param<"first", float, 8, 2, 1>) | lt::cumsum() |
                   lt::conv1d(lt::param<"second", float, 8, 8, 3>, lt::stride<3>, lt::dilation<5>,
                              lt::padding<8, 0>) |
                   lt::transpose(lt::perm<0, 2, 1>) |
                   lt::lstm(layer::w, layer::r, layer::b, axis<1>);
using stream = lt::pipeline<y, cpu, lt::streaming(x, axis<2>)>;

struct fixture {
  /// Checks the result of the samples from `first` to before `end`.
  void play(auto& net, lt::index_t first, lt::index_t end) {
    lt::tensor<float> wanted({2, (end - first) / 6, 3});
    for (lt::index_t i = 0; i < static_cast<lt::index_t>(wanted.size()); ++i) {
      const lt::index_t item = i / 3 / wanted.extents()[1];
      const lt::index_t step = i / 3 % wanted.extents()[1];
      wanted(item, step, i % 3) = expected(item, first / 6 + step, i % 3);
    }
    support::check_close(net(x = part_of(signal, 2, first, end - first)), wanted,
                         {.absolute = 1e-5});
  }

  lt::tensor<float> signal = support::random_tensor({2, 2, 600}, 1);
  lt::tensor<float> expected =
      lt::compile(y, lt::target::reference, support::random_params{})(x = signal);
  stream live{support::random_params{}};
};

TEST_CASE_FIXTURE(fixture, "a copy goes on from where the stream was, and on its own") {
  stream early = live;
  play(live, 0, 60);
  stream copy = live;
  play(live, 60, 120);
  play(copy, 60, 66);
  play(copy, 66, 300);
  play(early, 0, 12);
  early = live;
  play(live, 120, 180);
  play(early, 120, 180);
}

TEST_CASE_FIXTURE(fixture, "an assignment that runs out of memory leaves the stream as it was") {
  struct rationed : std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override {
      if (left-- == 0) throw std::bad_alloc();
      return std::pmr::new_delete_resource()->allocate(bytes, alignment);
    }
    void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
      std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
    }
    bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }
    int left = -1;
  } memory;
  stream larger(support::random_params{}, lt::memory_from(memory));
  play(larger, 0, 300);
  for (lt::index_t allowed = 0; allowed < 3; ++allowed) {
    memory.left = static_cast<int>(allowed);
    CHECK_THROWS_AS(live = larger, std::bad_alloc);
    play(live, 6 * allowed, 6 * allowed + 6);
  }
}

TEST_CASE_FIXTURE(fixture, "scans keep their state on an executor too") {
  const auto team = lt::threads(2, support::in_reverse);
  auto on_threads = [&](const auto& block) { return live(team, block); };
  play(on_threads, 0, 12), play(live, 12, 24), play(on_threads, 24, 36), play(live, 36, 48);
}

TEST_CASE_FIXTURE(fixture, "a move takes the state along") {
  play(live, 0, 12), play(live, 12, 24);
  stream moved = std::move(live);
  play(moved, 24, 36);
  // NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  CHECK_THROWS_WITH_AS(live.reset(), Contains("moved from"), lt::error);
  CHECK_THROWS_WITH_AS(play(live, 0, 12), Contains("moved from"), lt::error);
  // NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  live = std::move(moved);
  play(live, 36, 48);
  lt::any_pipeline<y> erased = std::move(live);
  play(erased, 48, 48), play(erased, 48, 60);
  erased.reset();
  play(erased, 0, 60);
}

TEST_CASE_FIXTURE(fixture, "reset starts a new signal, even between blocks of one length") {
  play(live, 0, 30), play(live, 30, 60), play(live, 60, 90);
  live.reset();
  play(live, 0, 30), play(live, 30, 60);
}

TEST_CASE_FIXTURE(fixture, "the state survives growth, whatever reserve is asked for") {
  play(live, 0, 6), play(live, 6, 12);
  const std::size_t before = live.workspace_bytes();
  live.reserve(x = lt::extents{5, 2, 100});
  CHECK(live.workspace_bytes() > before);
  play(live, 12, 18);
  live.reserve(x = lt::extents{1, 2, 0});
  live.reserve(lt::threads(3, support::in_reverse));
  play(live, 18, 24), play(live, 24, 30), play(live, 30, 600);
}

TEST_CASE_FIXTURE(fixture, "a block that is refused changes nothing") {
  play(live, 0, 12);
  lt::tensor<float> out({2, 2, 3});
  CHECK_THROWS_WITH_AS(live.run(x = part_of(signal, 2, 12, 16), y = out),
                       "input `x` is a block of 16 along axis 2, and the strides of this stream "
                       "need a multiple of 6",
                       lt::error);
  CHECK_THROWS_WITH_AS(static_cast<void>(live(x = part_of(signal, 2, 12, 1))),
                       Contains("multiple of 6"), lt::error);
  CHECK_THROWS_WITH_AS(live.run(x = part_of(signal, 2, 12, 6), y = out), Contains("[2, 1, 3]"),
                       lt::error);
  CHECK_THROWS_WITH_AS(live.run(x = part_of(signal, 2, 12, 0), y = out), Contains("[2, 0, 3]"),
                       lt::error);
  const lt::tensor<float> three({3, 2, 12});
  for (int attempt = 0; attempt < 2; ++attempt)
    CHECK_THROWS_WITH_AS(static_cast<void>(live(x = three)), Contains("reset()"), lt::error);
  play(live, 12, 24);
  live.reset();
  CHECK(live(x = three).extents() == lt::extents{3, 2, 3});
}

TEST_CASE("threads give the same bits as one, in tiles and in what is left over") {
  constexpr auto steps = lt::input<"steps", float, dyn, dyn, 40>;
  constexpr auto mixed = steps | lt::linear(weights<70, 40>) | lt::transpose(lt::perm<1, 2, 0>) |
                         lt::conv1d(lt::param<"v", float, 40, 70, 3>, lt::padding<2, 0>);
  auto alone = lt::compile(mixed, cpu, lt::streaming(steps, axis<0>), support::random_params{});
  auto shared = alone;
  int most = 0;
  const auto team = lt::threads(3, [&](int count, auto task) {
    most = std::max(most, count);
    support::in_reverse(count, task);
  });
  for (const lt::index_t length : {20'003, 5, 20'003}) {
    const auto block = support::random_tensor({length, 1, 40}, 1);
    CHECK(support::same_bits(shared(team, steps = block), alone(steps = block)));
  }
  CHECK(most == 3);
}

TEST_CASE("flush_subnormals ends a decay at zero on every thread, and restores the caller's mode") {
  constexpr auto v = lt::input<"v", float, dyn>;
  constexpr auto decay =
      v | lt::scan([](auto now, auto level) { return now + level * lt::lit<0.75F>; }, lt::lit<1>);
  const std::vector<float> silence(400);
  const auto keeps_subnormals = [] {
    const volatile float least = FLT_MIN;
    return least / 2 > 0;
  };
  constexpr auto schedule = lt::streaming(v, axis<0>);
  CHECK(lt::compile(decay, cpu, schedule)(v = silence)[399] > 0);
  auto flushing = lt::compile(decay, cpu, schedule + lt::flush_subnormals);
  std::fesetround(FE_UPWARD);
  for (int block = 0; block < 2; ++block) CHECK(flushing(v = silence)[399] == 0);
  CHECK(std::fegetround() == FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  CHECK(keeps_subnormals());

  auto halving = lt::compile(v * lt::lit<0.5F>, cpu, lt::flush_subnormals);
  const auto on_new_threads = lt::threads(2, [&](int count, auto task) {
    for (int i = 0; i < count; ++i) {
      std::thread([&] {
        std::fesetenv(FE_DFL_ENV);  // a new thread starts in its maker's mode
        task(i);
        CHECK(keeps_subnormals());
      }).join();
    }
  });
  const auto halves = halving(on_new_threads, v = std::vector<float>(1 << 22, FLT_MIN));
  CHECK(std::ranges::count(halves, 0.0F) == 1 << 22);

  constexpr auto places = lt::input<"places", lt::i32, 1>;
  auto picking = lt::compile(lt::gather(v, places), cpu, lt::flush_subnormals);
  CHECK_THROWS_AS(static_cast<void>(picking(v = silence, places = {400})), lt::error);
  CHECK(keeps_subnormals());
}

}  // namespace
}  // namespace streams_test::state_test
