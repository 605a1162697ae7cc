// The emulator's own checks and counters, on kernels small enough to work out by hand.
#include <doctest/doctest.h>

#include <numeric>
#include <vector>

#include "emulator/machine.hpp"

namespace emulator_test::emulator_test {
namespace {

using doctest::Contains;
using emulator::kernel_error;
using emulator::machine;

void run_block(int threads, const std::function<void(float*)>& kernel) {
  emulator::launch(1, threads, 32 * 32 * sizeof(float), kernel);
}

void put(float* to, float value) { machine::store(to, value, {}, emulator::space::shared); }

TEST_CASE("a barrier passes values between warps, in either order") {
  for (const bool backwards : {false, true}) {
    const emulator::scope chosen({.backwards = backwards});
    std::vector<float> out(64);
    run_block(64, [&](float* shared) {
      put(shared + machine::thread(), static_cast<float>(machine::thread()));
      machine::barrier();
      machine::store(out.data() + machine::thread(),
                     machine::load_shared(shared + 63 - machine::thread()));
    });
    CHECK(out.front() == 63);
    CHECK(out.back() == 0);
    CHECK(emulator::totals.stored_bytes == 64 * 4);
  }
}

TEST_CASE("races, divergent barriers and stray accesses are reported") {
  const emulator::scope chosen;
  const auto reads_neighbour = [](float* shared) {
    put(shared + machine::thread(), 1);
    machine::load_shared(shared + machine::thread() / 2);
  };
  CHECK_THROWS_WITH_AS(run_block(64, reads_neighbour),
                       Contains("a read after another thread's write"), kernel_error);
  const auto diverges = [](float* /*shared*/) {
    if (machine::thread() < 40) machine::barrier();
  };
  CHECK_THROWS_WITH_AS(run_block(64, diverges), Contains("only part of a block"), kernel_error);
  CHECK_THROWS_WITH_AS(run_block(1, [](float* shared) { put(shared + 1024, 1); }),
                       Contains("outside shared memory"), kernel_error);
  const auto misaligned = [](float* shared) {
    machine::store_shared(reinterpret_cast<emulator::gpu::quad*>(shared + 1), {});
  };
  CHECK_THROWS_WITH_AS(run_block(1, misaligned), Contains("misaligned"), kernel_error);
}

TEST_CASE("sectors and bank conflicts follow the stride") {
  alignas(128) float global[32 * 32]{};
  const auto traffic_at = [&](int stride) {
    const emulator::scope chosen({.counts = true});
    run_block(32, [&](float* shared) {
      put(shared + machine::thread() * stride, machine::load(global + machine::thread() * stride));
    });
    return emulator::totals.counted;
  };
  CHECK(traffic_at(1).sectors == 4);
  CHECK(traffic_at(1).passes == 1);
  CHECK(traffic_at(2).sector_efficiency() == 0.5);
  CHECK(traffic_at(2).passes_over_ideal() == 2);
  CHECK(traffic_at(31).passes == 1);
  CHECK(traffic_at(32).sector_efficiency() == 0.125);
  CHECK(traffic_at(32).passes == 32);
}

TEST_CASE("every half survives a round trip, and ties round as in PTX") {
  for (emulator::word bits = 0; bits <= 0xFFFF; ++bits) {
    if ((bits & 0x7FFF) <= 0x7C00) REQUIRE(emulator::to_half(emulator::from_half(bits)) == bits);
  }
  CHECK(emulator::to_half(1 + 0x1p-11F) == 0x3C00);
  CHECK(emulator::to_half(1 + 0x3p-11F) == 0x3C02);
  CHECK(emulator::to_half(65520) == 0x7C00);
  CHECK(emulator::from_tf32(emulator::to_tf32(-1 - 0x1p-11F)) == -1 - 0x1p-10F);
}

}  // namespace
}  // namespace emulator_test::emulator_test
