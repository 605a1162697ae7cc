// Shapes between the main rows, for `tools/dev bench --between`. They show whether speed comes from
// the planner's model or from a fit to those rows.
#pragma once

#include "workload.hpp"

namespace bench::rows {

// clang-format off
inline constexpr workload lenet5_first = image(8, 1, 32, 32)
    .conv(6, 5).relu().max_pool(2, 2);
inline constexpr workload lenet5_second = image(8, 6, 14, 14)
    .conv(16, 5).relu().avg_pool(2, 2);
inline constexpr workload grey_odd = image(1, 1, 97, 131)
    .conv(10, 3, {.padding = 1}).relu().max_pool(2, 2);
inline constexpr workload stem3_c24 = image(1, 3, 225, 225)
    .conv(24, 3, {.stride = 2, .padding = 1}).relu().max_pool(3, 2, 1);
inline constexpr workload stem5_c40 = image(2, 3, 96, 160)
    .conv(40, 5, {.stride = 2, .padding = 2}).relu();
inline constexpr workload stem11_c48 = image(1, 3, 227, 227)
    .conv(48, 11, {.stride = 4}).relu().max_pool(3, 2);
inline constexpr workload narrow_c12 = image(1, 8, 120, 160)
    .conv(12, 3, {.padding = 1}).relu();
inline constexpr workload dense3_c24 = image(1, 24, 75, 75)
    .conv(40, 3, {.padding = 1}).relu();
inline constexpr workload dense3_c48 = image(4, 48, 19, 23)
    .conv(48, 3, {.padding = 1}).relu().avg_pool(2, 2);
inline constexpr workload dense3_c128 = image(1, 128, 28, 28)
    .conv(128, 3, {.padding = 1}).relu();
inline constexpr workload dense3_stride2 = image(1, 64, 56, 56)
    .conv(128, 3, {.stride = 2, .padding = 1}).relu();
inline constexpr workload dense5_c48 = image(1, 48, 35, 35)
    .conv(64, 5, {.padding = 2}).relu();
inline constexpr workload two_convs_c20 = image(2, 20, 45, 45)
    .conv(36, 3).relu().conv(36, 3).relu().max_pool(2, 2);
inline constexpr workload pointwise_expand = image(1, 40, 29, 29)
    .conv(240, 1).relu();
inline constexpr workload pointwise_deep = image(2, 1024, 7, 7)
    .conv(256, 1).relu();
inline constexpr workload pointwise_stride2 = image(1, 128, 28, 28)
    .conv(256, 1, {.stride = 2});
inline constexpr workload depthwise3_c144 = image(1, 144, 57, 57)
    .conv(144, 3, {.padding = 1, .groups = 144}).relu();
inline constexpr workload inverted5_c40 = image(1, 40, 28, 28)
    .conv(120, 1).relu().conv(120, 5, {.padding = 2, .groups = 120}).relu().conv(40, 1);
inline constexpr workload groups32_c128 = image(1, 128, 56, 56)
    .conv(128, 3, {.padding = 1, .groups = 32}).relu();
inline constexpr workload groups2_c96 = image(3, 96, 13, 13)
    .conv(128, 3, {.padding = 1, .groups = 2}).relu();
// clang-format on

}  // namespace bench::rows
