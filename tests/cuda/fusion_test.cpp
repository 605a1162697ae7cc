// Epilogues, pools and depthwise feeders, each in its convolution's launch.
#include "cuda/fixtures.hpp"
#include "support/workloads.hpp"

namespace cuda_test::fusion_test {
namespace {

TEST_CASE("the flagship chain, with the planner's tiles and with a schedule for the CPU") {
  constexpr auto c = lt::input<"x", float, dyn, 1, 28, 28> | lt::conv2d(weights<6, 1, 3, 3>);
  constexpr auto y = c | lt::bias_add(bias<6>) | lt::relu() | lt::avg_pool2d(lt::window<2>);
  constexpr auto merged =
      lt::at(c, lt::tile<dim::c, 6>, lt::vectorize<dim::w>, lt::algorithm::direct) +
      lt::at(y, lt::tile<dim::h, 4>, lt::parallel<dim::n>);
  static_assert(lt::plan_of(y, gpu).kernels == 1 && lt::plan_of(y, gpu, merged).kernels == 1);
  const oracle reference(y, ragged());
  check(reference);
  check(reference, merged);
  check(reference, lt::everywhere(lt::materialize));
}

TEST_CASE("a pool whose windows overlap and reach into padding") {
  constexpr auto y = support::convolved<"stem", 8, 7, 2>(images<3>) | lt::relu() |
                     lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
  static_assert(lt::plan_of(y, gpu).kernels == 1);
  support::sweep plan = ragged({.stride = 3});
  plan.specials = {nan};
  plan.special_rarity = 1999;
  check(oracle(y, plan), block_tile<1, 3, 4, 8>(y));
}

TEST_CASE("an average that overhangs counts only what it should, between residuals on both sides") {
  constexpr auto x = images<8>;
  constexpr auto sum =
      (x | lt::conv2d(weights<8, 8, 3, 3>, lt::padding<1>)) * lt::param<"scale", float, 8, 1, 1> +
      x;
  constexpr auto pool =
      lt::avg_pool2d(lt::window<3, 2>, lt::stride<2>, lt::padding<1, 0>, lt::ceil_mode);
  constexpr auto y = (sum | pool) * lt::lit<0.5f> - lt::input<"shift", float, dyn, 1, 1, 1>;
  constexpr auto schedule = block_tile<2, 2, 3, 8>(y);
  const oracle reference(y, ragged({.height = 2, .width = 2, .stride = 2}));
  check(reference, schedule);
  check(reference, lt::at(y, lt::algorithm::generic));
}

TEST_CASE("a dilated maximum over padding alone stays minus infinity") {
  constexpr auto y =
      images<2> | lt::conv2d(weights<4, 2, 1, 1>) | lt::relu() |
      lt::max_pool2d(lt::window<2>, lt::stride<1>, lt::dilation<3>, lt::padding<2, 2, 1, 1>);
  static_assert(lt::plan_of(y, gpu, lt::everywhere(lt::fuse)).kernels == 1);
  check(oracle(y, ragged()), lt::everywhere(lt::fuse) + block_tile<1, 4, 4, 4>(y));
}

TEST_CASE("the depthwise core takes an epilogue and a pool") {
  constexpr auto y =
      support::convolved<"each", 12, 3, 1, 12>(images<12>) | lt::relu() |
      lt::avg_pool2d(lt::window<3>, lt::stride<2>, lt::same_upper, lt::count_padding);
  static_assert(lt::plan_of(y, gpu).kernels == 1);
  check(oracle(y, ragged({.stride = 2})), block_tile<1, 3, 4, 8>(y));
}

TEST_CASE("a depthwise convolution feeds a 1x1 one through shared memory") {
  constexpr auto x = images<42>;
  // The epilogue of zero is not zero, and there is a side for each pixel.
  constexpr auto each =
      (support::convolved<"each", 42, 3, 1, 42>(x) + x) / lt::param<"d", float, 42, 1, 1>;
  constexpr auto y = support::convolved<"mix", 10, 1>(each) | lt::relu();
  static_assert(lt::plan_of(y, gpu).kernels == 1 && lt::plan_of(y, gpu).intermediates == 0);
  CHECK(says(lt::explain(y, gpu), "through shared memory"));
  const oracle reference(y, ragged());
  check(reference);
  check(reference,
        block_tile<2, 3, 5, 8>(y) + lt::at(y, lt::thread_tile<1, 4>, lt::pipeline_depth<1>));
}

TEST_CASE("a strided feeder, tensor cores, and a padded pool, in one launch") {
  constexpr auto each = support::convolved<"each", 40, 3, 2, 40>(images<40>) | lt::relu();
  constexpr auto y = support::convolved<"mix", 16, 1>(each) |
                     lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>);
  constexpr auto schedule = block_tile<1, 2, 3, 16>(y) + lt::everywhere(lt::precision::f16);
  static_assert(lt::plan_of(y, gpu, schedule).kernels == 1);
  check(oracle(y, ragged({.stride = 3}, short_factors)), schedule);
}

TEST_CASE("a MobileNet block is one launch") {
  constexpr auto x = images<10>;
  constexpr auto wide = support::convolved<"expand", 42, 1>(x) | lt::sigmoid();
  constexpr auto y =
      support::convolved<"project", 10, 1>(support::convolved<"each", 42, 3, 1, 42>(wide)) + x;
  static_assert(lt::plan_of(y, gpu).kernels == 1 && lt::plan_of(y, gpu).intermediates == 0);
  check(oracle(y, ragged()));
  constexpr auto strided = support::mbv2_block(images<16>);
  constexpr auto schedule = block_tile<1, 3, 4, 24>(strided) + lt::everywhere(lt::precision::f16);
  static_assert(lt::plan_of(strided, gpu, schedule).kernels == 1);
  check(oracle(strided, ragged({.stride = 2}, short_factors)), schedule);
}

TEST_CASE("a small network, with a shared value, constants to fold, and two results") {
  constexpr auto x = lt::input<"x", float, dyn, 9, 7, 3> | lt::from_nhwc();
  constexpr auto scaled =
      lt::param<"w", float, 16, 3, 3, 3> * lt::param<"gain", float, 16, 1, 1, 1>;
  constexpr auto stem = x | lt::conv2d(scaled, lt::padding<1>) | lt::relu();
  constexpr auto block = (support::convolved<"block", 16, 3>(stem) + stem) | lt::relu();
  constexpr auto logits =
      block | lt::global_avg_pool() | lt::flatten() | lt::linear(lt::param<"fc", float, 5, 16>);
  constexpr auto results = lt::outputs(logits, block | lt::to_nhwc());
  static_assert(lt::plan_of(results, gpu).kernels == 4);
  check(oracle(results, ragged()));
}

}  // namespace
}  // namespace cuda_test::fusion_test
