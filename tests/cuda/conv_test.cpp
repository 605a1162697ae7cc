// Each f32 core, with no epilogue.
#include "cuda/fixtures.hpp"

namespace cuda_test::conv_test {
namespace {

TEST_CASE("the planar core, for few channels") {
  constexpr auto y = images<3> | lt::conv2d(weights<7, 3, 3, 3>, lt::padding<1>);
  CHECK(says(lt::explain(y, gpu), "in planes along w"));
  const oracle reference(y, ragged());
  check(reference);
  check(reference, block_tile<2, 3, 5, 5>(y) + lt::at(y, lt::thread_tile<3, 4>));
}

TEST_CASE("the planar core, over several slices, with SAME padding and a stride") {
  constexpr auto y = images<9> | lt::conv2d(weights<10, 9, 4, 7>, lt::stride<2>, lt::same_upper);
  constexpr auto schedule = block_tile<1, 4, 8, 16>(y) + lt::at(y, lt::vectorize<dim::w>);
  CHECK(says(lt::explain(y, gpu, schedule), "slice of 5 input channels"));
  check(oracle(y, ragged({.stride = 2})), schedule);
}

TEST_CASE("the implicit GEMM, with pipelines of each depth") {
  constexpr auto y = images<28> | lt::conv2d(weights<20, 28, 3, 3>, lt::padding<1>);
  CHECK(says(lt::explain(y, gpu), "implicit GEMM in f32"));
  const oracle reference(y, ragged());
  check(reference);
  check(reference,
        block_tile<2, 3, 7, 16>(y) + lt::at(y, lt::thread_tile<3, 4>, lt::pipeline_depth<1>));
  check(reference,
        block_tile<1, 8, 8, 32>(y) + lt::at(y, lt::thread_tile<1, 8>, lt::pipeline_depth<3>));
}

TEST_CASE(
    "the implicit GEMM, with a stride, a dilation, uneven padding, and channels that end in a part "
    "of a quad") {
  constexpr auto y = images<13> | lt::conv2d(weights<9, 13, 3, 2>, lt::stride<2, 3>,
                                             lt::dilation<3, 4>, lt::padding<1, 0, 2, 3>);
  check(oracle(y, ragged({.height = 4, .width = 2, .stride = 3})),
        block_tile<1, 4, 6, 6>(y) + lt::at(y, lt::vectorize<dim::c>));
}

TEST_CASE("windows that lie far apart, or whose taps do, are copied without their gaps") {
  constexpr auto strided =
      images<8> | lt::conv2d(weights<8, 8, 1, 1>, lt::stride<2>, lt::padding<2, 3>);
  check(oracle(strided, ragged({.stride = 2})), block_tile<1, 4, 8, 8>(strided));
  constexpr auto atrous =
      images<4> | lt::conv2d(weights<4, 4, 3, 3>, lt::dilation<6, 2000>, lt::padding<6, 2000>);
  check(oracle(atrous, ragged()), block_tile<1, 4, 8, 4>(atrous));
}

TEST_CASE("groups keep NaN and infinity to themselves") {
  support::sweep plan = ragged();
  plan.specials = {nan, infinity, -infinity};
  plan.special_rarity = 301;
  constexpr auto odd = images<12> | lt::conv2d(weights<12, 6, 3, 3>, lt::groups<2>, lt::padding<1>);
  check(oracle(odd, plan), block_tile<1, 4, 8, 4>(odd) + lt::at(odd, lt::vectorize<dim::c>));
  constexpr auto even =
      images<24> | lt::conv2d(weights<24, 12, 1, 2>, lt::groups<2>, lt::same_lower);
  check(oracle(even, plan), block_tile<1, 4, 8, 8>(even) + lt::at(even, lt::vectorize<dim::c>));
}

TEST_CASE("the depthwise core") {
  constexpr auto y = images<20> | lt::conv2d(weights<20, 1, 3, 3>, lt::groups<20>, lt::padding<1>);
  CHECK(says(lt::explain(y, gpu), "depthwise"));
  check(oracle(y, ragged()));
  constexpr auto odd =
      images<7> | lt::conv2d(weights<7, 1, 5, 3>, lt::groups<7>, lt::stride<2>, lt::same_upper);
  check(oracle(odd, ragged({.stride = 2})), block_tile<2, 3, 5, 4>(odd));
}

TEST_CASE("a depthwise convolution with a multiplier") {
  constexpr auto y = images<3> | lt::conv2d(weights<6, 1, 3, 3>, lt::groups<3>, lt::dilation<2>);
  check(oracle(y, ragged({.height = 5, .width = 5})));
}

TEST_CASE("linear, on one row, on many, and with further axes") {
  constexpr auto y = lt::input<"x", float, dyn, 70> | lt::linear(weights<11, 70>);
  support::sweep plan = ragged();
  plan.runs = {{{1, 1}}, {{0, 1}}, {{67, 1}}};
  check(oracle(y, plan));
  constexpr auto tokens = lt::input<"x", float, 2, dyn, 3, 16> | lt::linear(weights<8, 16>) |
                          lt::bias_add(bias<8>, lt::axis<-1>);
  plan.runs = {{{1, 13, 1, 1}}};
  check(oracle(tokens, plan), lt::at(tokens, lt::tile<dim::n, 5>));
}

TEST_CASE("the largest blocks: 1,024 threads, and over 48 kB of shared memory") {
  constexpr auto y = images<8> | lt::conv2d(weights<16, 8, 1, 1>);
  constexpr auto schedule =
      block_tile<1, 32, 32, 16>(y) + lt::at(y, lt::thread_tile<4, 4>, lt::vectorize<dim::c>);
  CHECK(says(lt::explain(y, gpu, schedule), "1024 threads, 69"));
  support::sweep plan = ragged();
  plan.runs = {{{1, 1, 33, 9}}};
  check(oracle(y, plan), schedule);
}

TEST_CASE("the planner's own tiles fit every GPU's shared memory") {
  constexpr auto photo = lt::input<"x", float, 1, 3, 224, 224>;
  constexpr auto alexnet = photo | lt::conv2d(weights<96, 3, 11, 11>, lt::stride<4>) |
                           lt::max_pool2d(lt::window<3>, lt::stride<2>);
  constexpr auto patches = photo | lt::conv2d(weights<768, 3, 32, 32>, lt::stride<32>);
  for (const std::string& plan : {lt::explain(alexnet, gpu, lt::everywhere(lt::precision::tf32)),
                                  lt::explain(patches, gpu)}) {
    const std::size_t place = plan.find("threads, ");
    REQUIRE(place != std::string::npos);
    CHECK(std::stoi(plan.substr(place + 9)) <= 99 * 1024);
  }
}

TEST_CASE("weights that are an input are packed at each run") {
  constexpr auto y = images<4> | lt::conv2d(lt::input<"w", float, 9, 4, 2, 2>);
  check(oracle(y, ragged({.height = 2, .width = 2})), block_tile<1, 4, 8, 12>(y));
}

}  // namespace
}  // namespace cuda_test::conv_test
