// The PTX wrappers beside the emulator's account of the same instructions.
#include <bit>
#include <limits>
#include <numeric>
#include <random>

#include "emulator/instructions.hpp"
#include "gpu/device.hpp"

namespace ptx_test {

using emulator::lanes;
using emulator::word;
using loomtile::detail::arithmetic;
using loomtile::detail::gpu::fragment;
using loomtile::detail::gpu::ptx;
using loomtile::detail::gpu::quad;

/// Launches one warp on a copy of `values`, and returns what it leaves there.
template <class T>
std::vector<T> after_warp(void (*kernel)(T*), std::vector<T> values) {
  const test_device::device_array<T> copy(values.data(), values.size());
  kernel<<<1, lanes>>>(copy.data());
  REQUIRE_CUDA(cudaGetLastError());
  copy.copy_to(values.data());
  return values;
}

struct rounding {
  float value;
  word tf32;
  loomtile::f16 half;
  loomtile::bf16 brain;
};

__global__ void round_each(rounding* all) {
  rounding& own = all[ptx::thread()];
  own.tf32 = ptx::to_tf32(own.value);
  own.half = loomtile::f16(own.value);
  own.brain = loomtile::bf16(own.value);
}

TEST_CASE("conversions, with ties, subnormal halves and overflow") {
  std::vector<float> values{0,
                            -0.0F,
                            1 + 0x1p-11F,
                            1 + 0x3p-11F,
                            -1 - 0x1p-11F,
                            0x1p-25F,
                            0x3p-25F,
                            65519,
                            65520,
                            -1e10F,
                            std::numeric_limits<float>::infinity()};
  std::mt19937 random;
  while (values.size() < lanes) values.push_back(std::normal_distribution<float>(0, 100)(random));
  std::vector<rounding> cases;
  for (const float value : values) cases.push_back({value, 0, {}, {}});
  for (const rounding& made : after_warp(round_each, cases)) {
    CAPTURE(made.value);
    CHECK(emulator::from_tf32(made.tf32) == emulator::from_tf32(emulator::to_tf32(made.value)));
    CHECK(std::bit_cast<std::uint16_t>(made.half) == emulator::to_half(made.value));
    CHECK(static_cast<float>(made.brain) == static_cast<float>(loomtile::bf16(made.value)));
  }
}

struct product {
  fragment a;
  word b[2];
  quad sums;
};

template <arithmetic Kind>
__global__ void multiply(product* all) {
  product& own = all[ptx::thread()];
  own.sums = ptx::multiply<Kind>(own.a, own.b[0], own.b[1], own.sums);
}

/// Small integers, so that the order of the sums cannot matter.
template <arithmetic Kind, int Packed, float (&Widen)(word)>
void check_product(auto narrow) {
  std::mt19937 random;
  const auto small = [&] { return static_cast<float>(random() % 17) - 8; };
  const auto factor = [&] {
    return Packed == 1 ? narrow(small()) : narrow(small()) | narrow(small()) << 16;
  };
  emulator::for_each_lane<emulator::mma_operands> expected{};
  std::vector<product> given;
  for (emulator::mma_operands& own : expected) {
    own = {{factor(), factor(), factor(), factor()},
           {factor(), factor()},
           {small(), small(), small(), small()}};
    given.push_back(
        {std::bit_cast<fragment>(own.a), {own.b[0], own.b[1]}, std::bit_cast<quad>(own.sums)});
  }
  emulator::multiply<Packed, Widen>(expected);
  const std::vector<product> made = after_warp(multiply<Kind>, given);
  for (std::size_t lane = 0; lane < lanes; ++lane)
    CHECK(std::bit_cast<std::array<float, 4>>(made[lane].sums) == expected[lane].sums);
}

TEST_CASE("mma.sync in tf32, f16 and bf16") {
  check_product<arithmetic::tf32, 1, emulator::from_tf32>(emulator::to_tf32);
  check_product<arithmetic::f16, 2, emulator::from_half>(emulator::to_half);
  check_product<arithmetic::bf16, 2, emulator::from_bf16>(
      [](float value) { return std::bit_cast<word>(value) >> 16; });
}

struct byte_product {
  fragment a, sums;
  word b[2], dot;
};

template <class A, class B>
__global__ void multiply_bytes(byte_product* all) {
  byte_product& own = all[ptx::thread()];
  own.sums = ptx::multiply_bytes<A, B>(own.a, own.b[0], own.b[1], own.sums);
  own.dot = ptx::dot<A, B>(own.a[0], own.b[0], 7);
}

template <class A, class B>
void check_bytes() {
  std::mt19937 engine;
  const auto random = [&] { return static_cast<word>(engine()); };
  emulator::for_each_lane<emulator::mma_operands> expected{};
  std::vector<byte_product> given;
  for (emulator::mma_operands& own : expected) {
    own = {{random(), random(), random(), random()}, {random(), random()}, {}};
    given.push_back({std::bit_cast<fragment>(own.a), {}, {own.b[0], own.b[1]}, 0});
  }
  emulator::multiply_bytes<A, B>(expected);
  const std::vector<byte_product> made = after_warp(multiply_bytes<A, B>, given);
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    CHECK(std::bit_cast<emulator::registers<4>>(made[lane].sums) ==
          std::bit_cast<emulator::registers<4>>(expected[lane].sums));
    CHECK(made[lane].dot == emulator::dot<A, B>(expected[lane].a[0], expected[lane].b[0], 7));
  }
}

TEST_CASE("mma.sync and dp4a in 8 bits") {
  check_bytes<std::uint8_t, std::uint8_t>();
  check_bytes<std::uint8_t, std::int8_t>();
  check_bytes<std::int8_t, std::uint8_t>();
  check_bytes<std::int8_t, std::int8_t>();
}

std::vector<float> counting_from_one() {
  std::vector<float> values(4 * lanes);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

__global__ void load_matrices(float* values) {
  __shared__ quad rows[lanes];
  quad* own = reinterpret_cast<quad*>(values) + ptx::thread();
  ptx::store_shared(rows + ptx::thread(), *own);
  ptx::barrier();
  *reinterpret_cast<fragment*>(own) = ptx::load_matrices(rows + ptx::thread());
}

TEST_CASE("ldmatrix.x4") {
  const std::vector<float> made = after_warp(load_matrices, counting_from_one());
  for (int i = 0; i < 4 * lanes; ++i) {
    const emulator::cell from = emulator::matrix_source(i / 4, i % 4);
    CHECK(made[static_cast<std::size_t>(i)] == static_cast<float>(1 + 4 * from.row + from.column));
  }
}

__global__ void exchange(word* values) {
  values[ptx::thread()] = ptx::exchange(values[ptx::thread()], 5);
}

TEST_CASE("shfl.bfly") {
  std::vector<word> numbers(lanes);
  std::iota(numbers.begin(), numbers.end(), 0U);
  const std::vector<word> made = after_warp(exchange, numbers);
  for (word lane = 0; lane < lanes; ++lane) CHECK(made[lane] == (lane ^ 5U));
}

/// Every third lane reads nothing.
template <int Bytes>
__global__ void copy_some(float* values) {
  __shared__ quad cells[lanes];
  const int lane = ptx::thread();
  ptx::store_shared(cells + lane, {{-1, -1, -1, -1}});
  ptx::barrier();
  for (int first = 0; first < 4; first += Bytes / 4) {
    ptx::copy_async<Bytes>(&cells[lane][first], values + 4 * lane + first, lane % 3 != 0);
  }
  ptx::commit_copies();
  ptx::wait_for_copies<0>();
  ptx::barrier();
  reinterpret_cast<quad*>(values)[lane] = ptx::load_shared(cells + lane);
}

TEST_CASE("cp.async fills with zeros where it reads nothing") {
  for (const auto kernel : {copy_some<4>, copy_some<16>}) {
    const std::vector<float> made = after_warp(kernel, counting_from_one());
    for (std::size_t i = 0; i < made.size(); ++i)
      CHECK(made[i] == static_cast<float>(i / 4 % 3 != 0 ? i + 1 : 0));
  }
}

}  // namespace ptx_test
