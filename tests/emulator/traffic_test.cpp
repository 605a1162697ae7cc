// What the benchmarks' kernels do to memory, at their full sizes and with the planner's own tiles.
#include <vector>

#include "cuda/fixtures.hpp"
#include "support/quantized.hpp"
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
  lt::tensor<lt::element_t<decltype(x)>> in(net.extents_of(x));
  lt::tensor<lt::element_t<decltype(y)>> out(net.extents_of(y));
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

/// Returns the number of launches.
auto check_traffic(const std::string& row, auto x, auto y, auto... schedule) {
  const emulator::statistics all =
      statistics_of({.counts = true, .sampled_blocks = 5}, x, y, schedule...);
  const emulator::traffic& counted = all.counted;
  MESSAGE(row, ": sector efficiency ", counted.sector_efficiency(), ", passes ",
          counted.passes_over_ideal(), " of the ideal");
  CHECK(counted.sector_efficiency() >= 0.9);
  CHECK(counted.passes_over_ideal() <= 1.1);
  return all.launches;
}

template <int Batch, int Channels, int Size, int Outputs = Channels, int Window = 3>
void check_layer(const char* row, auto... schedule) {
  constexpr auto x = interleaved<Batch, Channels, Size>;
  check_traffic(
      row, x,
      support::convolved<"c", Outputs, Window>(x | lt::from_nhwc()) | lt::relu() | lt::to_nhwc(),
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
                    lt::max_pool2d(lt::window<2>) | lt::to_nhwc(),
                schedule...);
  constexpr auto photo = planar<Batch, 3, 224>;
  check_traffic("vgg_block", photo, support::vgg_block(photo) | lt::to_nhwc(), schedule...);
}

TEST_CASE("the dense rows use whole sectors and meet few bank conflicts") {
  SUBCASE("f32, a batch of 1") { check_dense_rows<1>(); }
  SUBCASE("f32, a batch of 32") { check_dense_rows<32>(); }
  SUBCASE("tensor cores") {
    check_layer<32, 64, 56>("res3x3_56 in tf32", lt::everywhere(lt::precision::tf32));
    check_layer<1, 256, 14>("res3x3_14 in f16", lt::everywhere(lt::precision::f16));
  }
}

TEST_CASE("so do maps, transposes and reductions, each in one launch") {
  constexpr auto rows = lt::input<"x", float, 4096, 768>;
  constexpr auto image = planar<8, 64, 56>;
  CHECK(check_traffic("relu", rows, rows | lt::relu()) == 1);
  CHECK(check_traffic("gelu to f16", rows, rows | lt::gelu() | lt::cast<lt::f16>()) == 1);
  CHECK(check_traffic("transpose", rows, rows | lt::transpose()) == 1);
  CHECK(check_traffic("to_nhwc", image, image | lt::relu() | lt::to_nhwc()) == 1);
  CHECK(check_traffic("softmax", rows, rows | lt::softmax()) == 1);
  CHECK(check_traffic("layer_norm", rows, rows | lt::layer_norm(weights<768>, bias<768>)) == 1);
  CHECK(check_traffic("softmax of channels", image, image | lt::softmax(lt::axis<1>)) == 1);
  CHECK(check_traffic("global pool", image, image | lt::global_avg_pool()) == 1);
}

TEST_CASE("so do contractions and attention") {
  constexpr auto x = lt::input<"x", float, 4, 12, 256, 64>;
  constexpr auto gram = lt::matmul(x, x | lt::transpose(lt::perm<0, 1, 3, 2>));
  const auto check_with = [&](const std::string& kind, auto... schedule) {
    CHECK(check_traffic("matmul in " + kind, x, gram, schedule...) == 1);
    CHECK(check_traffic("attention in " + kind, x, lt::attention(x, x, x), schedule...) == 1);
  };
  check_with("f32");
  check_with("tf32", lt::everywhere(lt::precision::tf32));
  check_with("bf16", lt::everywhere(lt::precision::bf16));
}

TEST_CASE("so do layers in 16 and 8 bits, and a MobileNet block") {
  constexpr auto halves = lt::input<"x", lt::f16, 32, 56, 56, 64>;
  CHECK(check_traffic("f16", halves,
                      support::convolved<"c", 64, 3>(halves | lt::from_nhwc() | lt::cast<float>()) |
                          lt::relu() | lt::cast<lt::f16>() | lt::to_nhwc(),
                      lt::everywhere(lt::precision::f16)) == 1);
  constexpr auto x = interleaved<32, 16, 112>;
  CHECK(check_traffic("mbv2_block", x, support::mbv2_block(x | lt::from_nhwc()) | lt::to_nhwc()) ==
        1);
  constexpr auto wider = interleaved<32, 24, 56>;
  CHECK(check_traffic("a second block", wider,
                      support::mbv2_block(wider | lt::from_nhwc()) | lt::to_nhwc()) == 1);
  constexpr auto bytes = lt::input<"x", lt::u8, 32, 56, 56, 64>;
  CHECK(
      check_traffic("depthwise in 8 bits", bytes,
                    support::dequantized_conv<"c", lt::i8, 64, 3, 1, 64>(bytes | lt::from_nhwc()) |
                        lt::to_nhwc()) == 1);
}

}  // namespace
}  // namespace cuda_test::traffic_test
