// The rows that `tools/dev bench` runs. The build finds them by the words that start their lines.
#pragma once

#include "workload.hpp"

namespace bench::rows {

// clang-format off
inline constexpr workload lenet_b1 = image(1, 1, 28, 28).aim({.avx512 = 8, .avx2 = 5})
    .conv(6, 3).relu().avg_pool(2, 2);
inline constexpr workload lenet_b256 = image(256, 1, 28, 28).aim({.avx512 = 6, .avx2 = 5})
    .conv(6, 3).relu().avg_pool(2, 2);
inline constexpr workload tiny_conv = image(1, 4, 10, 10).aim({.avx512 = 4, .avx2 = 3})
    .conv(6, 3);
inline constexpr workload stem7_f32 = image(1, 3, 224, 224).aim({.avx512 = 1.0, .avx2 = 1.05})
    .conv(64, 7, {.padding = 3});
inline constexpr workload resnet_stem = image(1, 3, 224, 224).aim({.avx512 = 1.1, .avx2 = 1.15})
    .conv(64, 7, {.stride = 2, .padding = 3}).relu().max_pool(3, 2, 1);
inline constexpr workload cifar_block = image(1, 32, 32, 32).aim({.avx512 = 2.5, .avx2 = 2.3})
    .conv(64, 3, {.padding = 1}).relu().max_pool(2, 2);
inline constexpr workload vgg_block = image(1, 3, 224, 224).aim({.avx512 = 2.5, .avx2 = 2.2})
    .conv(64, 3, {.padding = 1}).relu().conv(64, 3, {.padding = 1}).relu().max_pool(2, 2);
inline constexpr workload res3x3_56 = image(1, 64, 56, 56).aim({.avx512 = 2.8, .avx2 = 2.3})
    .conv(64, 3, {.padding = 1}).relu();
inline constexpr workload res3x3_14 = image(1, 256, 14, 14).aim({.avx512 = 2.2, .avx2 = 2.0})
    .conv(256, 3, {.padding = 1}).relu();
inline constexpr workload res3x3_7 = image(1, 512, 7, 7).aim({.avx512 = 1.4, .avx2 = 1.2})
    .conv(512, 3, {.padding = 1}).relu();
inline constexpr workload pointwise = image(1, 256, 56, 56).aim({.avx512 = 1.0, .avx2 = 1.0})
    .conv(64, 1).relu();
inline constexpr workload mbv2_block = image(1, 16, 112, 112).aim({.avx512 = 1.1, .avx2 = 1.2})
    .conv(96, 1).relu().conv(96, 3, {.stride = 2, .padding = 1, .groups = 96}).relu().conv(24, 1);
inline constexpr workload dw_sep = image(1, 32, 112, 112).aim({.avx512 = 1.05, .avx2 = 1.3})
    .conv(32, 3, {.padding = 1, .groups = 32}).relu().conv(64, 1).relu();
inline constexpr workload hd_frame = image(1, 3, 1024, 1024).aim({.avx512 = 2.2, .avx2 = 1.3})
    .conv(16, 3, {.padding = 1}).relu().max_pool(2, 2);

inline constexpr workload stem7_u8 = stem7_f32.in_bytes().aim({.avx512 = 1.0, .avx2 = 0});
inline constexpr workload resnet_stem_u8 = resnet_stem.in_bytes().aim({.avx512 = 1.1, .avx2 = 0});
inline constexpr workload res3x3_56_u8 = res3x3_56.in_bytes().aim({.avx512 = 1.0, .avx2 = 0});
inline constexpr workload mbv2_block_u8 = mbv2_block.in_bytes().aim({.avx512 = 1.2, .avx2 = 0});
// clang-format on

}  // namespace bench::rows
