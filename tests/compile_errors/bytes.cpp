// Eight bits and tuning records.
#include <loomtile/loomtile.hpp>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", lt::u8, 1, 4, 8, 8>;
constexpr auto w = lt::param<"w", lt::i8, 6, 4, 3, 3>;

constexpr auto y = x | lt::conv2d(w);

#if defined(CASE_sum_overflows)
// expect: linear: a sum of 33026 products with the weights [2, 33026] could overflow i32
constexpr int terms = 33026;
#else
constexpr int terms = 33025;
#endif
constexpr auto sums = lt::input<"x", lt::u8, terms> | lt::linear(lt::param<"w", lt::u8, 2, terms>);

#if defined(CASE_zero_scale)
// expect: dequantize: the scale is lit<0
// expect: It must be finite and not zero
constexpr auto real = x | lt::dequantize(lt::lit<0>, lt::lit<0>);
#elif defined(CASE_scales_for_another_axis)
// expect: For axis 1 of the input [1, 4, 8, 8] make it [4]
constexpr auto real = x | lt::dequantize(lt::param<"s", float, 8>, lt::lit<0>);
#elif defined(CASE_zero_point_of_another_type)
// expect: dequantize: the zero point must hold u8
constexpr auto real = x | lt::dequantize(lt::lit<2>, lt::param<"z", lt::i8>);
#else
constexpr auto real = x | lt::dequantize(lt::param<"s", float, 4>, lt::param<"z", lt::u8>);
#endif

#if defined(CASE_record_of_a_later_version)
// expect: this tuning record has the format version 99
constexpr auto record = lt::tuning_record<99, 0, "">(lt::empty_schedule);
#elif defined(CASE_record_for_another_expression)
// expect: this tuning record is for another expression
constexpr auto plan =
    lt::plan_of(y, lt::target::cpu, lt::tuning_record<1, 0, "">(lt::empty_schedule));
#else
constexpr auto plan =
    lt::plan_of(y, lt::target::cpu,
                lt::tuning_record<1, lt::detail::mix(0, lt::id_of(y)), "">(lt::empty_schedule));
#endif
