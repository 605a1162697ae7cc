// The functions of <cmath> on a register of floats. xsimd's would be calls, which spill a register
// tile. core/special_functions.hpp states their accuracy. Polynomials with no simpler coefficients
// are minimax fits of the relative error.
#pragma once

#include <cfloat>

#include "loomtile/core/special_functions.hpp"
#include "loomtile/cpu/simd/integer_vector.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

#if defined(LOOMTILE_USES_XSIMD)
template <int Lanes>
class float_functions {
  using V = simd_vector<float, Lanes>;
  using machine = instructions<Lanes>;
  using raw = typename machine::raw;
  using integers = typename compiler_vector<i32, Lanes>::type;
  using words = typename compiler_vector<std::uint32_t, Lanes>::type;
  using doubles = typename compiler_vector<double, Lanes>::type;

  /// Its sum with a smaller number is whole, and its last bits are that number's nearest integer.
  static constexpr float rounder = 0x1.8p23F;
  static constexpr float log2_e = 1.44269504F;
  /// ln(2) in two parts, of which the first has so few bits that its products are exact.
  static constexpr float ln_2_high = 0.693359375F;
  static constexpr float ln_2_low = -2.12194440e-4F;
#if defined(__FMA__) || defined(__aarch64__)
  static constexpr bool has_fma = true;
#else
  static constexpr bool has_fma = false;
#endif
  static constexpr bool has_scaling = requires(raw a) { machine::scaled(a, a); };
  static constexpr bool has_table =
      requires(const float* table, raw a) { machine::one_of_32(table, a); };
  static constexpr float exponent_rounder = has_table ? rounder / 32 : rounder;
  /// Of the parabola that fits e^r for |r| up to ln(2) / 64.
  static constexpr float small_slope = 1.00001466F;

 public:
  LOOMTILE_INLINE static V abs(V x) { return from_bits(bits_of(x) & 0x7FFFFFFF); }

  template <toward Way>
  LOOMTILE_INLINE static V whole(V x) {
    if constexpr (requires { machine::template whole<Way>(x.native); }) {
      return as_written(V::of(machine::template whole<Way>(x.native)));
    } else {
      const auto with_sign = [&](V size) LOOMTILE_INLINE {
        return from_bits(bits_of(size) | (bits_of(x) & 0x80000000));
      };
      V result = pick(abs(x) < 0x1p23F, with_sign(abs(x) + 0x1p23F - 0x1p23F), x);
      if (Way == toward::floor) result = pick(result > x, result - 1, result);
      if (Way == toward::ceiling) result = pick(result < x, result + 1, result);
      return with_sign(result);
    }
  }

  /// e^x is 2^n e^r, with |r| at most ln(2) / 2. Where registers hold a table, n counts in 32nds,
  /// which makes r smaller and its polynomial much shorter.
  ///
  /// Intel's processors are slow on a product that underflows. So far below the least float, as
  /// where a softmax is masked, a factor is zero itself.
  template <bool MayBePositive = true>
  LOOMTILE_INLINE static V exp(V given) {
    constexpr float bias = MayBePositive ? 2 * 127 : 127 + 64;
    const V raised = at_least(given, V(-bias * 0.693F));
    const V x = MayBePositive ? at_most(raised, V(89)) : raised;
    const V counted = multiply_add(x, V(log2_e), V(exponent_rounder + bias));
    const V n = counted - (exponent_rounder + bias);
    const V r = remainder(x, n);
    const auto slope = [&](float scale) LOOMTILE_INLINE {
      return polynomial(r, scale, scale * 0.49999994F, scale * 0.166665211F, scale * 0.041668389F,
                        scale * 0.0083687352F, scale * 0.00138145592F);
    };
    if constexpr (has_table) {
      const V power = fractional_power(counted);
      const V near_one = multiply_add(power * r, polynomial(r, small_slope, 0.5F), power);
      return scaled(pick(x < -104, V(0), near_one), n);
    } else if constexpr (MayBePositive) {
      // 2^n is two factors, so that it may be subnormal or infinite.
      const words exponent = bits_of(counted) << 22;
      const words half = exponent & 0x7F800000;
      return multiply_add(slope(1), r * from_bits(half), from_bits(half)) *
             from_bits(exponent + exponent - half);
    } else {
      // Here one of those is a constant, and goes into the polynomial.
      return multiply_add(slope(0x1p-64F), r, V(0x1p-64F)) * from_bits(bits_of(counted) << 23);
    }
  }

  /// The same more roughly, and with no care for results near the ends of a float's range. The sign
  /// goes into the constants, and the addend into the last multiplication.
  template <int Sign>
  LOOMTILE_INLINE static V rough_exp_plus(V given, V addend) {
    const V x = at_most(at_least(given, V(Sign > 0 ? -87 : -89)), V(Sign > 0 ? 89 : 87));
    const V counted = multiply_add(x, V(Sign * log2_e), V(exponent_rounder + 127));
    const V n = counted - (exponent_rounder + 127);
    const V r = has_fma ? multiply_add(n, V(Sign * -0.693147181F), x) : remainder<Sign>(x, n);
    if constexpr (has_table) {
      return multiply_add(scaled(fractional_power(counted), n),
                          polynomial(r, 1, Sign * small_slope, 0.5F), addend);
    } else {
      return multiply_add(from_bits(bits_of(counted) << 23),
                          polynomial(r, 1, Sign * 0.999999702F, 0.499991477F, Sign * 0.166676372F,
                                     0.0418980978F, Sign * 0.00829028338F),
                          addend);
    }
  }

  LOOMTILE_INLINE static V small_power_of_two(V x) {
    const V counted = x + (rounder + 127);
    return from_bits(bits_of(counted) << 23) *
           polynomial(x - (counted - (rounder + 127)), 1.00000007F, 0.693146967F, 0.240221196F,
                      0.0555071328F, 0.00967554538F, 0.00132764836F);
  }

  /// ln(1 + f) is 2 artanh(s), where s is f / (2 + f).
  LOOMTILE_INLINE static V log(V x) {
    const auto [mantissa, n] = split(x);
    const V f = mantissa - 1;
    const V s = f / (f + 2);
    const V rest = s * (s * s * polynomial(s * s, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9) - f);
    const V result = multiply_add(n, V(ln_2_high), f + multiply_add(n, V(ln_2_low), rest));
    const V otherwise = pick(x == 0, from_bits(words{} + 0xFF800000),
                             pick(x < 0, from_bits(words{} + 0x7FC00000), x));
    return pick(x > 0 && x <= FLT_MAX, result, otherwise);
  }

  /// With `Quarters` of 1 it is the cosine. x is k pi / 2 + r, where k has the parity of
  /// `Quarters`, so the result is sin(r) but for its sign. Pi is in four parts, whose products with
  /// k are exact.
  template <int Quarters>
  LOOMTILE_INLINE static V sin(V x) {
    const V turns = multiply_add(x, V(0.318309886F), V(0.5F * Quarters)) + rounder;
    const V k = (turns - rounder) * 2 - Quarters;
    V r = x;
    LOOMTILE_UNROLLED
    for (const float part : {0x1.92p0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68c234p-39F})
      r = r - k * part;
    const V sine =
        r * polynomial(r * r, 1, -0.166666597F, 0.00833306462F, -0.000198095047F, 2.60555157e-06F);
    const V result = pick(Quarters == 0 ? x == 0 : x != x, x,  // NOLINT(misc-redundant-expression)
                          from_bits(bits_of(sine) ^ bits_of(turns) << 31));
    const auto is_large = abs(x) > 8192;
    if (!is_large.any()) return result;
    return pick(
        is_large,
        each_lane(x, x,
                  [](float a, float /*b*/) { return Quarters == 0 ? math::sin(a) : math::cos(a); }),
        result);
  }

  /// 2^(y log2 |x|), in doubles, since the power magnifies any error of the logarithm.
  LOOMTILE_INLINE static V pow(V x, V y) {
    const auto [mantissa, n] = split(abs(x));
    const auto m = __builtin_convertvector(mantissa.native, doubles);
    const doubles s = (m - 1) / (m + 1);
    doubles series{};
    LOOMTILE_UNROLLED
    for (int odd = 11; odd > 0; odd -= 2) series = series * (s * s) + 2 * 1.4426950408889634 / odd;
    const doubles t = __builtin_convertvector(y.native, doubles) *
                      (__builtin_convertvector(n.native, doubles) + s * series);
    const V rough = as_written(V::of(__builtin_convertvector(t, raw)));
    const V count = whole<toward::nearest>(clamp(rough, V(-160), V(160)));
    const doubles r = (t - __builtin_convertvector(count.native, doubles)) * 0.6931471805599453;
    series = doubles{} + 1;
    LOOMTILE_UNROLLED
    for (int term = 8; term > 0; --term) series = series * (r * (1.0 / term)) + 1;
    const V size =
        scaled(pick(abs(rough) < 160, V::of(__builtin_convertvector(series, raw)), V(1)), count);

    const auto is_whole = whole<toward::floor>(y) == y;
    const auto is_odd = is_whole && whole<toward::floor>(y * 0.5F) * 2 != y;
    const V plain = pick(x == 0, V(0), size);
    const V result = pick(is_odd, from_bits(bits_of(plain) | (bits_of(x) & 0x80000000)), plain);
    const auto is_usual = abs(x) <= FLT_MAX && abs(y) <= FLT_MAX &&
                          (x > 0 || (x == 0 && y > 0) || (x < 0 && is_whole));
    if (!(!is_usual).any()) return result;
    return pick(is_usual, result, each_lane(x, y, scalar_pow<float>));
  }

 private:
  LOOMTILE_INLINE static words bits_of(V x) { return reinterpret_cast<words>(x.native); }
  LOOMTILE_INLINE static V from_bits(words bits) {
    return as_written(V::of(reinterpret_cast<raw>(bits)));
  }

  /// x - Sign n ln(2).
  template <int Sign = 1>
  LOOMTILE_INLINE static V remainder(V x, V n) {
    return multiply_add(n, V(-Sign * ln_2_low), multiply_add(n, V(-Sign * ln_2_high), x));
  }

  /// 2^(i / 32), where i is the last five bits of `counted`.
  LOOMTILE_INLINE static V fractional_power(V counted) {
    alignas(64) static constexpr float powers[] = {
        1.0F,       1.0218972F, 1.0442737F, 1.0671405F, 1.0905077F, 1.1143868F, 1.1387886F,
        1.1637249F, 1.1892071F, 1.2152474F, 1.2418578F, 1.269051F,  1.2968396F, 1.3252367F,
        1.3542556F, 1.38391F,   1.4142135F, 1.4451808F, 1.4768262F, 1.5091645F, 1.5422108F,
        1.5759809F, 1.6104903F, 1.6457555F, 1.6817929F, 1.7186193F, 1.7562522F, 1.7947091F,
        1.8340081F, 1.8741677F, 1.9152066F, 1.9571441F};
    return as_written(V::of(machine::one_of_32(powers, counted.native)));
  }

  /// x 2^floor(n), for n from -250 to 250, which is whole unless `has_scaling`. With two factors it
  /// may be subnormal or infinite.
  LOOMTILE_INLINE static V scaled(V x, V n) {
    if constexpr (has_scaling) {
      return as_written(V::of(machine::scaled(x.native, n.native)));
    } else {
      const words both = bits_of(n + (rounder + 2 * 127));
      const words half = both >> 1;
      return x * from_bits(half << 23) * from_bits((both - half) << 23);
    }
  }

  /// A positive float as mantissa 2^exponent, with a mantissa from sqrt(1/2) to sqrt(2).
  struct parts {
    V mantissa;
    V exponent;
  };
  LOOMTILE_INLINE static parts split(V x) {
    constexpr std::uint32_t least = 0x3F3504F3;
    const auto is_subnormal = x < FLT_MIN;
    const words above = bits_of(pick(is_subnormal, x * 0x1p23F, x)) - least;
    const V exponent = V::of(__builtin_convertvector(reinterpret_cast<integers>(above) >> 23, raw));
    return {from_bits((above & 0x7FFFFF) + least), pick(is_subnormal, exponent - 23, exponent)};
  }

  /// For the rare values that the formulas leave out.
  LOOMTILE_NOINLINE static V each_lane(V x, V y, float (*function)(float, float)) {
    for (int i = 0; i < Lanes; ++i) x.native[i] = function(x.native[i], y.native[i]);
    return x;
  }
};
#endif

}  // namespace loomtile::inline LOOMTILE_ISA::detail
