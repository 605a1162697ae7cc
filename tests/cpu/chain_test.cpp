// Several kernels in a row: changes of layout, tensors between kernels, and several results.
#include <vector>

#include "cpu/fixtures.hpp"

namespace cpu_test::chain_test {
namespace {

TEST_CASE("interleaved images go in and come out") {
  constexpr auto conv = lt::input<"x", float, dyn, dyn, dyn, 3> | lt::from_nhwc() |
                        lt::conv2d(weights<5, 3, 3, 3>, lt::padding<1>);
  constexpr auto y = conv | lt::relu() | lt::to_nhwc();
  std::vector<support::sizes> runs = awkward_images();
  for (support::sizes& run : runs) run.usual = {run.usual[0], run.usual[2], run.usual[3], 3};
  const oracle reference(y, {.runs = runs});
  reference.check(cpu, along_channels<lanes, 2>(conv));
  reference.check(cpu, along_width<2, lanes>(conv));
}

TEST_CASE("a strided input is flattened in either order of axes") {
  constexpr auto planar = images<3> | lt::flatten();
  constexpr auto interleaved = images<3> | lt::to_nhwc() | lt::flatten();
  oracle(lt::outputs(planar - interleaved, interleaved),
         {.runs = awkward_images(), .within = support::exact})
      .check(cpu);
}

TEST_CASE("a convolution's output is flattened into a strided result") {
  constexpr auto conv = images<2> | lt::conv2d(weights<5, 2, 1, 1>);
  oracle(conv | lt::flatten(), {.runs = awkward_images()})
      .check(four_lanes, along_channels<4, 2>(conv));
}

TEST_CASE("kernels with different vector axes hand a shared tensor on, with several results") {
  constexpr auto first = images<2> | lt::conv2d(weights<7, 2, 3, 3>, lt::padding<1>);
  constexpr auto hidden = first | lt::relu();
  constexpr auto second = hidden | lt::conv2d(lt::param<"v", float, 7, 7, 1, 1>);
  constexpr auto sum = second + hidden;
  constexpr auto pooled = sum | lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::same_upper);
  const oracle reference(lt::outputs(pooled, sum, hidden | lt::global_avg_pool()),
                         {.runs = awkward_images()});
  reference.check(cpu, along_channels<lanes, 2>(first) + along_width<2, lanes>(second) +
                           along_channels<lanes, 2>(pooled));
}

TEST_CASE("a classifier of static size, with weights that are worked out from params") {
  constexpr auto scaled = weights<5, 1, 3, 3> * lt::param<"scale", float, 5, 1, 1, 1>;
  constexpr auto logits = lt::input<"x", float, dyn, 1, 9, 11> | lt::conv2d(scaled) | lt::relu() |
                          lt::max_pool2d(lt::window<2>) | lt::flatten() |
                          lt::linear(lt::param<"fc", float, 3, 5 * 3 * 4>);
  oracle(lt::outputs(logits, logits | lt::argmax(lt::axis<1>)),
         {.runs = {{{3, 1, 9, 11}}, {{0, 1, 9, 11}}, {{17, 1, 9, 11}}, {{1, 1, 9, 11}}}})
      .check(cpu);
}

}  // namespace
}  // namespace cpu_test::chain_test
