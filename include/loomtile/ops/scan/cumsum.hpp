#pragma once

#include "loomtile/core/wide.hpp"
#include "loomtile/expr/lines.hpp"
#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <int Axis, bool IsExclusive, bool InReverse>
struct cumsum_op : line_op<Axis> {
  static constexpr std::string_view name = "cumsum";
  static constexpr int resumes_along = InReverse ? -1 : Axis;
  static constexpr int strided_lanes = 4;  ///< to hide the latency of a sum

  static constexpr void describe(message& text) {
    text.add(
        {", axis<", Axis, ">", IsExclusive ? ", exclusive" : "", InReverse ? ", in_reverse" : ""});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    return check_numeric(why, x) && check_axis(why, Axis, x) ? x : tensor_type{};
  }

  template <class Result, class T = typename Result::value_type>
  using carried = std::conditional_t<std::integral<T>, decltype(wrapping(T{})), wide_of<Result>>;
  static constexpr int held = 1;
  static constexpr int kept = 1;

  template <class Result>
  LOOMTILE_HOST_DEVICE static void start(const auto& /*team*/, carried<Result>* sums,
                                         Result /*result*/, auto /*x*/) {
    for (int lane = 0; lane < Result::lanes; ++lane) sums[lane] = 0;
  }

  template <class Result>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static void along_lines(const auto& /*team*/,
                                                               carried<Result>* sums, Result result,
                                                               auto x) {
    using T = typename Result::value_type;
    for (index_t done = 0; done < x.length; ++done) {
      const index_t place = InReverse ? x.length - 1 - done : done;
      T values[Result::lanes];
      for (int lane = 0; lane < Result::lanes; ++lane) {
        const carried<Result> before = sums[lane];
        sums[lane] += static_cast<carried<Result>>(+x(place, lane));
        values[lane] = static_cast<T>(IsExclusive ? before : sums[lane]);
      }
      for (int lane = 0; lane < Result::lanes; ++lane) result(place, lane) = values[lane];
    }
  }
};

struct cumsum_signature {
  static constexpr std::string_view name = "cumsum";
  static constexpr std::string_view usage = "x | cumsum(axis<1>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::exclusive,
                                         option_kind::in_reverse};
  template <options Options, class X>
  using op =
      cumsum_op<Options.axis_or(-1, type_of<X>.rank()), Options.given.has(option_kind::exclusive),
                Options.given.has(option_kind::in_reverse)>;
};

}  // namespace detail

/// `x | cumsum(options...)`
/// The running sums along the last axis, or `axis<N>`.
/// Options: `axis`, `exclusive`, `in_reverse`.
inline constexpr detail::operator_function<detail::cumsum_signature> cumsum{};

}  // namespace loomtile::inline LOOMTILE_ISA
