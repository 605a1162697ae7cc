// What the benchmarks' kernels do to memory, at their full sizes and with the planner's own tiles.
#include <vector>

#include "cuda/fixtures.hpp"
#include "support/workloads.hpp"

namespace cuda_test::traffic_test {
namespace {

template <int Batch, int Channels, int Size>
constexpr auto planar = lt::input<"x", float, Batch, Channels, Size, Size>;
template <int Batch, int Channels, int Size>
constexpr auto interleaved = lt::input<"x", float, Batch, Size, Size, Channels>;

/// Of one run on zeros.
emulator::statistics statistics_of(const emulator::options& how, auto x, auto y, auto... schedule) {
  const emulator::scope packing({.sampled_blocks = how.sampled_blocks});
  auto net = lt::compile(y, gpu, schedule..., support::random_params{1});
  lt::tensor<float> in(net.extents_of(x));
  lt::tensor<float> out(net.extents_of(y));
  const emulator::scope running(how);
  net.run(x = lt::device_view(in.data(), in.extents()),
          y = lt::device_view(out.data(), out.extents()));
  return emulator::totals;
}

TEST_CASE("the flagship chain and a ResNet's stem are one launch that stores only the result") {
  constexpr auto digits = planar<3, 1, 28>;
  const auto flagship =
      statistics_of({}, digits,
                    digits | lt::conv2d(weights<6, 1, 3, 3>) | lt::bias_add(bias<6>) | lt::relu() |
                        lt::avg_pool2d(lt::window<2>));
  CHECK(flagship.launches == 1);
  CHECK(flagship.stored_bytes == 3 * 6 * 13 * 13 * 4);
  constexpr auto photo = planar<1, 3, 224>;
  const auto stem = statistics_of({.checks_races = false}, photo, support::resnet_stem(photo));
  CHECK(stem.launches == 1);
  CHECK(stem.stored_bytes == 64 * 56 * 56 * 4);
}

void check_traffic(const std::string& row, auto x, auto y, auto... schedule) {
  const emulator::traffic counted =
      statistics_of({.counts = true, .sampled_blocks = 5}, x, y | lt::to_nhwc(), schedule...)
          .counted;
  MESSAGE(row, ": sector efficiency ", counted.sector_efficiency(), ", passes ",
          counted.passes_over_ideal(), " of the ideal");
  CHECK(counted.sector_efficiency() >= 0.9);
  CHECK(counted.passes_over_ideal() <= 1.1);
}

template <int Batch, int Channels, int Size, int Outputs = Channels, int Window = 3>
void check_layer(const char* row, auto... schedule) {
  constexpr auto x = interleaved<Batch, Channels, Size>;
  check_traffic(row, x, support::convolved<"c", Outputs, Window>(x | lt::from_nhwc()) | lt::relu(),
                schedule...);
}

template <int Batch>
void check_dense_rows(auto... schedule) {
  check_layer<Batch, 64, 56>("res3x3_56", schedule...);
  check_layer<Batch, 256, 14>("res3x3_14", schedule...);
  check_layer<Batch, 512, 7>("res3x3_7", schedule...);
  check_layer<Batch, 256, 56, 64, 1>("pointwise", schedule...);
  constexpr auto small = interleaved<Batch, 32, 32>;
  check_traffic("cifar_block", small,
                support::convolved<"c", 64, 3>(small | lt::from_nhwc()) | lt::relu() |
                    lt::max_pool2d(lt::window<2>),
                schedule...);
  constexpr auto photo = planar<Batch, 3, 224>;
  check_traffic("vgg_block", photo, support::vgg_block(photo), schedule...);
}

TEST_CASE("the dense rows use whole sectors and meet few bank conflicts") {
  SUBCASE("f32, a batch of 1") { check_dense_rows<1>(); }
  SUBCASE("f32, a batch of 32") { check_dense_rows<32>(); }
  SUBCASE("tensor cores") {
    check_layer<32, 64, 56>("res3x3_56 in tf32", lt::everywhere(lt::precision::tf32));
    check_layer<1, 256, 14>("res3x3_14 in f16", lt::everywhere(lt::precision::f16));
  }
}

}  // namespace
}  // namespace cuda_test::traffic_test
