// The sweeps prove nothing unless the comparison and the oracle can fail.
#include "support/oracle.hpp"

#include <doctest/doctest.h>

#include <limits>
#include <string>

namespace reference_test::oracle_test {
namespace {

namespace lt = loomtile;

bool agree(float actual, float expected) {
  lt::tensor<float> a({2});
  lt::tensor<float> b({2});
  a[0] = b[0] = std::numeric_limits<float>::infinity();  // which must not widen the tolerance
  a[1] = actual;
  b[1] = expected;
  return support::difference(a, b, support::rounding).empty();
}

TEST_CASE("the comparison scales with finite values, and is exact for the others") {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(agree(1000.001F, 1000));
  CHECK_FALSE(agree(1.001F, 1));
  CHECK(agree(nan, nan));
  CHECK_FALSE(agree(nan, 1));
  CHECK_FALSE(agree(1, nan));
  CHECK_FALSE(agree(-infinity, infinity));
  CHECK_FALSE(agree(std::numeric_limits<float>::lowest(), -infinity));
}

/// Runs a sound pipeline, and then does some damage.
struct faulty_pipeline : support::any_pipeline {
  using damage = void (*)(float* input, float* result);
  faulty_pipeline(any_pipeline& net, damage fault) : sound(net), spoil(fault) {}

  const lt::detail::graph_view& graph() const override { return sound.graph(); }
  lt::extents result_extents(int place, const support::placed_tensor* inputs) const override {
    return sound.result_extents(place, inputs);
  }
  void run(const support::placed_tensor* inputs, const support::placed_tensor* results) override {
    sound.run(inputs, results);
    spoil(inputs->view<float>().data(), results->view<float>().data());
  }

  any_pipeline& sound;
  damage spoil;
};

TEST_CASE("the oracle notices a wrong value and a stray write") {
  const auto net =
      support::compile_any(lt::input<"x", float, 2, 3> | lt::relu(), lt::target::reference,
                           lt::empty_schedule, support::random_params{});
  using support::layout;
  const support::recorded_sweep recorded(
      *net, {.placements = {{layout::pitched, layout::pitched, support::guard::after}}});
  const auto fault_after = [&](faulty_pipeline::damage fault) {
    faulty_pipeline faulty(*net, fault);
    return recorded.first_fault(faulty);
  };
  CHECK(fault_after([](float*, float*) {}).empty());
  CHECK(fault_after([](float*, float* y) { y[2] += 1e-4F; }).find("element 2") !=
        std::string::npos);
  CHECK(fault_after([](float*, float* y) { y[3] = 0; }).ends_with("outside result 0 were written"));
  CHECK(fault_after([](float* x, float*) { x[0] = 2; }).ends_with("the input x was written"));
}

}  // namespace
}  // namespace reference_test::oracle_test
