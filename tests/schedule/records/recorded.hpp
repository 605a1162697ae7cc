// What the stored tuning records here are for. A record names nodes by ids that come from their
// operators' names and options, so this has many kinds. Neither it nor a record may ever change.
#pragma once

#include "loomtile/loomtile.hpp"

namespace records {

namespace lt = loomtile;

inline constexpr auto frame =
    lt::input<"x", lt::u8, lt::dyn, 9, 9, 3> | lt::from_nhwc() | lt::cast<float>();
inline constexpr auto sums =
    (frame * lt::lit<0.01F>) | lt::tag<"t"> |
    lt::conv2d(lt::param<"w", float, 16, 3, 3, 3>, lt::padding<1>, lt::stride<2, 1>);
inline constexpr auto features = sums | lt::bias_add(lt::param<"b", float, 16>) | lt::relu() |
                                 lt::max_pool2d(lt::window<2>, lt::ceil_mode);
inline constexpr auto halves = lt::concat(
    features | lt::slice(lt::axis<1>, lt::range<0, 8>) | lt::sigmoid(), features, lt::axis<1>);
inline constexpr auto recorded = halves | lt::avg_pool2d(lt::window<2>) | lt::global_avg_pool() |
                                 lt::flatten() | lt::linear(lt::param<"f", float, 4, 24>) |
                                 lt::quantize<lt::i8>(lt::lit<0.5F>, lt::lit<1>) |
                                 lt::dequantize(lt::lit<0.5F>, lt::lit<1>);

}  // namespace records
