// Written by loomtile_import.py. Its params are in model.safetensors.
#pragma once

#include <loomtile/loomtile.hpp>

#include <loomtile/core/header_begin.inc>

namespace model {

namespace lt = loomtile;

constexpr auto image = lt::input<"image", float, 1, 3, 192, 320>;
constexpr auto grey = image | lt::conv2d(lt::param<"luma", float, 1, 3, 1, 1>);
constexpr auto slopes =
    grey | lt::conv2d(lt::param<"sobel", float, 4, 1, 3, 3>, lt::padding<1>) | lt::relu();
constexpr auto steepest = slopes | lt::max_pool2d(lt::window<2>);
constexpr auto strength = steepest | lt::conv2d(lt::param<"gains", float, 1, 4, 1, 1>);

constexpr auto network = lt::outputs(strength);

}  // namespace model

#include <loomtile/core/header_end.inc>
