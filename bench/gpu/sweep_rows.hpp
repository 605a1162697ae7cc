// Layers that only the sweep times, so that the cost model is fitted to more than the usual rows.
#pragma once

#include "workload.hpp"

namespace bench::rows {

// clang-format off
inline constexpr workload expand_14 = image(1, 256, 14, 14).conv(1024, 1).relu();
inline constexpr workload down_28 = image(1, 128, 28, 28).conv(256, 3, {.stride = 2, .padding = 1}).relu();
inline constexpr workload dense_768 = image(1, 768, 1, 128).conv(768, 1);
inline constexpr workload narrow_32 = image(1, 16, 32, 32).conv(16, 3, {.padding = 1}).relu();
inline constexpr workload five_40 = image(1, 48, 40, 40).conv(96, 5, {.padding = 2}).relu();
inline constexpr workload colour_160 = image(1, 3, 160, 160).conv(48, 3, {.padding = 1}).relu();
inline constexpr workload grey_96 = image(1, 1, 96, 96).conv(8, 5).relu().max_pool(2, 2);
inline constexpr workload depthwise_56 = image(1, 128, 56, 56).conv(128, 3, {.padding = 1, .groups = 128}).relu();
// clang-format on

}  // namespace bench::rows
