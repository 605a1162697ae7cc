// What the tensor cores' instructions compute, for a whole warp at once, as the PTX manual has it.
// CuTe checks the layouts, and `tools/dev gpu` checks all of it against a GPU.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace emulator {

inline constexpr int lanes = 32;

using word = std::uint32_t;
template <std::size_t Count>
using registers = std::array<word, Count>;
template <class T>
using for_each_lane = std::array<T, lanes>;

/// cvt.rna.tf32.f32: ten bits of mantissa, ties away from zero.
inline word to_tf32(float value) {
  return std::isnan(value) ? 0x7FFFE000 : (std::bit_cast<word>(value) + 0x1000) & 0xFFFFE000;
}
inline float from_tf32(word bits) { return std::bit_cast<float>(bits & 0xFFFFE000); }

/// cvt.rn.f16.f32: ties to even, with subnormals.
inline word to_half(float value) {
  if (std::isnan(value)) return 0x7FFF;
  const word sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::abs(value);
  if (size >= 65520) return sign | 0x7C00;
  const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
  const auto mantissa = static_cast<word>(std::nearbyint(std::scalbn(size, 10 - exponent)));
  return sign | ((static_cast<word>(exponent + 14) << 10) + mantissa);
}
inline float from_half(word bits) {
  const word exponent = (bits >> 10) & 31;
  const word mantissa = bits & 1023;
  const float size = exponent == 0   ? static_cast<float>(mantissa) * 0x1p-24F
                     : exponent < 31 ? std::bit_cast<float>((exponent + 112) << 23 | mantissa << 13)
                     : mantissa == 0 ? std::numeric_limits<float>::infinity()
                                     : std::numeric_limits<float>::quiet_NaN();
  return (bits & 0x8000) != 0 ? -size : size;
}

inline float from_bf16(word bits) { return std::bit_cast<float>(bits << 16); }

struct cell {
  int row, column;
};

/// Where a lane's elements lie in D = A B + C, for m16n8k8 in tf32 (`Packed` is 1 element in a
/// register) and m16n8k16 in 16 bits (2).
template <int Packed>
struct mma_layout {
  static constexpr int depth = 8 * Packed;

  static constexpr cell of_a(int lane, int element) {
    const int place = element / Packed;
    return {lane / 4 + place % 2 * 8, (lane % 4 + place / 2 * 4) * Packed + element % Packed};
  }
  static constexpr cell of_b(int lane, int element) {
    return {(lane % 4 + element / Packed * 4) * Packed + element % Packed, lane / 4};
  }
  static constexpr cell of_c(int lane, int element) {
    return {lane / 4 + element / 2 * 8, lane % 4 * 2 + element % 2};
  }
};

struct mma_operands {
  registers<4> a;
  registers<2> b;
  std::array<float, 4> sums;
};

/// Adds the product to `sums`. A GPU's sums round in another order.
template <int Packed, float (&Widen)(word)>
void multiply(for_each_lane<mma_operands>& warp) {
  using layout = mma_layout<Packed>;
  const auto element_of = [](const word* held, int element) {
    return Widen(held[element / Packed] >> (element % Packed * 16));
  };
  float a[16][layout::depth];
  float b[8][layout::depth];
  for (int lane = 0; lane < lanes; ++lane) {
    const mma_operands& own = warp[static_cast<std::size_t>(lane)];
    for (int i = 0; i < 4 * Packed; ++i)
      a[layout::of_a(lane, i).row][layout::of_a(lane, i).column] = element_of(own.a.data(), i);
    for (int i = 0; i < 2 * Packed; ++i)
      b[layout::of_b(lane, i).column][layout::of_b(lane, i).row] = element_of(own.b.data(), i);
  }
  for (int lane = 0; lane < lanes; ++lane) {
    float* sums = warp[static_cast<std::size_t>(lane)].sums.data();
    for (int i = 0; i < 4; ++i) {
      const cell at = layout::of_c(lane, i);
      for (int k = 0; k < layout::depth; ++k) sums[i] += a[at.row][k] * b[at.column][k];
    }
  }
}

/// dp4a.
template <class A, class B>
word dot(word a, word b, word sum) {
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<word>(static_cast<A>(a >> shift) * static_cast<B>(b >> shift));
  return sum;
}

/// m16n8k32, whose registers lie as the elements of m16n8k8 do. `sums` hold the bits of i32.
template <class A, class B>
void multiply_bytes(for_each_lane<mma_operands>& warp) {
  using layout = mma_layout<1>;
  word a[16][layout::depth];
  word b[8][layout::depth];
  for (int lane = 0; lane < lanes; ++lane) {
    const mma_operands& own = warp[static_cast<std::size_t>(lane)];
    for (int i = 0; i < 4; ++i)
      a[layout::of_a(lane, i).row][layout::of_a(lane, i).column] =
          own.a[static_cast<std::size_t>(i)];
    for (int i = 0; i < 2; ++i)
      b[layout::of_b(lane, i).column][layout::of_b(lane, i).row] =
          own.b[static_cast<std::size_t>(i)];
  }
  for (int place = 0; place < 4 * lanes; ++place) {
    float& sum =
        warp[static_cast<std::size_t>(place / 4)].sums[static_cast<std::size_t>(place % 4)];
    const cell at = layout::of_c(place / 4, place % 4);
    for (int k = 0; k < layout::depth; ++k)
      sum =
          std::bit_cast<float>(dot<A, B>(a[at.row][k], b[at.column][k], std::bit_cast<word>(sum)));
  }
}

/// ldmatrix.x4: a lane's register comes from the row that the lane `row` gave, at word `column`.
constexpr cell matrix_source(int lane, int place) { return {8 * place + lane / 4, lane % 4}; }

}  // namespace emulator
