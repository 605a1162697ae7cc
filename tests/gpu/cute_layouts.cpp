// The emulator's fragment layouts beside CuTe's, which NVIDIA wrote. It needs no GPU.
#include <doctest/doctest.h>

#include <cute/tensor.hpp>

#include "emulator/instructions.hpp"

namespace {

/// CuTe maps a lane and one of its elements to `first + rows * second`.
template <class Layout>
int mismatches(Layout layout, int rows, auto cell_of) {
  int count = 0;
  for (int lane = 0; lane < emulator::lanes; ++lane) {
    for (int element = 0; element < cute::size<1>(layout); ++element) {
      const emulator::cell own = cell_of(lane, element);
      count += layout(lane, element) == own.row + rows * own.column ? 0 : 1;
    }
  }
  return count;
}

template <class Instruction, int Packed>
void check_instruction() {
  using theirs = cute::MMA_Traits<Instruction>;
  using ours = emulator::mma_layout<Packed>;
  const auto transposed_b = [](int lane, int element) {
    return emulator::cell{ours::of_b(lane, element).column, ours::of_b(lane, element).row};
  };
  CHECK(mismatches(typename theirs::ALayout{}, 16, ours::of_a) == 0);
  CHECK(mismatches(typename theirs::BLayout{}, 8, transposed_b) == 0);
  CHECK(mismatches(typename theirs::CLayout{}, 16, ours::of_c) == 0);
  CHECK(mismatches(typename theirs::BLayout{}, 8, ours::of_b) > 0);
}

TEST_CASE("mma.sync in tf32") { check_instruction<cute::SM80_16x8x8_F32TF32TF32F32_TN, 1>(); }
TEST_CASE("mma.sync in f16") { check_instruction<cute::SM80_16x8x16_F32F16F16F32_TN, 2>(); }
TEST_CASE("mma.sync in bf16") { check_instruction<cute::SM80_16x8x16_F32BF16BF16F32_TN, 2>(); }

TEST_CASE("mma.sync in 8 bits, whose registers lie as tf32's elements do") {
  check_instruction<cute::SM80_16x8x32_S32U8S8S32_TN, 4>();
  for (int place = 0; place < 4 * emulator::lanes; ++place) {
    CHECK(emulator::mma_layout<4>::of_a(place / 4, place % 4 * 4).column ==
          4 * emulator::mma_layout<1>::of_a(place / 4, place % 4).column);
    CHECK(emulator::mma_layout<4>::of_b(place / 4, place % 2 * 4).row ==
          4 * emulator::mma_layout<1>::of_b(place / 4, place % 2).row);
  }
}

TEST_CASE("ldmatrix.x4") {
  using theirs = cute::Copy_Traits<cute::SM75_U32x4_LDSM_N>;  // in bits
  for (int lane = 0; lane < emulator::lanes; ++lane) {
    for (int place = 0; place < 4; ++place) {
      const emulator::cell from = emulator::matrix_source(lane, place);
      CHECK(theirs::DstLayout{}(lane, 32 * place) ==
            theirs::SrcLayout{}(from.row, 32 * from.column));
    }
  }
}

}  // namespace
