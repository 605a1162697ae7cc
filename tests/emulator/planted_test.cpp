// The checks of tests/cuda must fail when a kernel lacks a barrier or a wait, or mixes up a
// fragment.
#include "cuda/fixtures.hpp"
#include "support/workloads.hpp"

namespace cuda_test::planted_test {
namespace {

/// One pipeline, and what `check` would make of it with a fault planted. Its output is planar,
/// since for channels last a block shares its offsets, and a missing barrier would make them wild.
template <class Computation, class Schedule>
class trial {
 public:
  trial(Computation y, Schedule schedule, support::tolerance within = support::rounding)
      : reference_(y, {.runs = {{{1, 1, 7, 17}}},
                       .within = within,
                       .placements = {{support::layout::channels_last, support::layout::dense,
                                       support::guard::after}}}),
        net_(support::compile_any<lt::memory_space::device>(y, gpu, schedule,
                                                            reference_.recorded().params())) {
    const emulator::scope unharmed;
    REQUIRE(reference_.recorded().first_fault(*net_) == "");
    barriers = emulator::totals.barriers;
  }

  /// In how many of the four schedules the check fails.
  int failures(emulator::planted_faults planted, bool checks_races) {
    int count = 0;
    for (emulator::options schedule : test_device::schedules) {
      schedule.planted = planted;
      schedule.checks_races = checks_races;
      const emulator::scope chosen(schedule);
      try {
        count += reference_.recorded().first_fault(*net_).empty() ? 0 : 1;
      } catch (const emulator::kernel_error&) {
        ++count;
      }
    }
    return count;
  }

  /// The race checker sees each in every schedule. The values alone show it in some.
  void check_barriers() {
    CHECK(barriers > 0);
    for (int barrier = 0; barrier < barriers; ++barrier) {
      CAPTURE(barrier);
      CHECK(failures({.skipped_barrier = barrier}, true) == 4);
      CHECK(failures({.skipped_barrier = barrier}, false) > 0);
    }
  }

  void check_barriers_and_waits() {
    check_barriers();
    CHECK(failures({.skips_waits = true}, true) == 4);
    CHECK(failures({.skips_waits = true}, false) == 2);
  }

  int barriers = 0;

 private:
  oracle<Computation> reference_;
  std::unique_ptr<support::any_pipeline> net_;
};

TEST_CASE("planted faults in a pipeline on tensor cores") {
  constexpr auto y = images<40> | lt::conv2d(weights<64, 40, 3, 3>, lt::padding<1>);
  trial kernel(y,
               block_tile<1, 8, 8, 64>(y) +
                   lt::at(y, lt::precision::tf32, lt::thread_tile<2, 8>, lt::pipeline_depth<2>),
               short_factors);
  CHECK(kernel.barriers == 3);
  kernel.check_barriers_and_waits();
  CHECK(kernel.failures({.swaps_fragments = true}, false) == 4);
}

TEST_CASE("planted faults in a depthwise feeder with one buffer") {
  constexpr auto y =
      support::convolved<"mix", 128, 1>(support::convolved<"each", 200, 3, 1, 200>(images<200>));
  trial kernel(
      y, block_tile<1, 8, 8, 128>(y) + lt::at(y, lt::thread_tile<4, 8>, lt::pipeline_depth<1>));
  CHECK(kernel.barriers == 5);
  kernel.check_barriers_and_waits();
}

TEST_CASE("planted faults in the depthwise core") {
  constexpr auto y = images<16> | lt::conv2d(weights<16, 1, 3, 3>, lt::groups<16>, lt::padding<1>);
  trial kernel(y, block_tile<1, 8, 8, 16>(y) + lt::at(y, lt::thread_tile<1, 4>));
  CHECK(kernel.barriers == 2);
  kernel.check_barriers_and_waits();
}

TEST_CASE("planted faults in a transpose, a long row, a product and attention") {
  constexpr auto x = lt::input<"x", float, 1, 1, 70, 40>;
  constexpr auto turned = x | lt::transpose(lt::perm<0, 1, 3, 2>);
  trial(turned, lt::empty_schedule).check_barriers();
  trial(lt::input<"x", float, 1, 1, 2, 4000> | lt::softmax(), lt::empty_schedule).check_barriers();
  trial(lt::matmul(turned, x), lt::empty_schedule).check_barriers();
  trial(lt::attention(x, x, x), lt::empty_schedule).check_barriers();
}

}  // namespace
}  // namespace cuda_test::planted_test
