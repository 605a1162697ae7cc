// The image pipelines, as a newcomer would write them. Each namespace has what an imported
// model.hpp has. images.py holds their weights.
#pragma once

#include <loomtile/loomtile.hpp>

namespace images {

namespace lt = loomtile;

constexpr auto grey = lt::input<"x", lt::u8, 1, 1, 1080, 1920>;
constexpr auto rgb = lt::input<"x", lt::u8, 1, 1080, 1920, 3>;

constexpr auto to_bytes = lt::round() | lt::cast<lt::u8>();

constexpr auto sharpen(lt::expression auto image) {
  constexpr auto channels = lt::extent_v<1, decltype(image)>;
  const auto blurred =
      image | lt::pad(lt::padding<3>, lt::border::reflect) |
      lt::conv2d(lt::param<"across", float, channels, 1, 1, 7>, lt::groups<channels>) |
      lt::conv2d(lt::param<"down", float, channels, 1, 7, 1>, lt::groups<channels>);
  return image * lt::lit<1.5F> - blurred * lt::lit<0.5F>;
}

namespace resize {
constexpr auto x = rgb;
constexpr auto shrunk = x | lt::from_nhwc() | lt::cast<float>() |
                        lt::resize(lt::shape<1, 3, 240, 320>, lt::interpolation::linear);
constexpr auto network = lt::outputs((shrunk - lt::lit<127>) / lt::lit<128>);
}  // namespace resize

namespace unsharp {
constexpr auto x = grey;
constexpr auto network = lt::outputs(sharpen(x | lt::cast<float>()) | to_bytes);
}  // namespace unsharp

namespace unsharp_rgb {
constexpr auto x = rgb;
constexpr auto network =
    lt::outputs(sharpen(x | lt::from_nhwc() | lt::cast<float>()) | to_bytes | lt::to_nhwc());
}  // namespace unsharp_rgb

namespace sobel {
constexpr auto x = grey;
constexpr auto padded = x | lt::cast<float>() | lt::pad(lt::padding<1>, lt::border::edge);
constexpr auto dx = padded | lt::conv2d(lt::param<"across", float, 1, 1, 3, 3>);
constexpr auto dy = padded | lt::conv2d(lt::param<"down", float, 1, 1, 3, 3>);
constexpr auto network = lt::outputs(lt::sqrt(dx * dx + dy * dy) | to_bytes);
}  // namespace sobel

namespace dilate {
constexpr auto x = grey;
constexpr auto network =
    lt::outputs(x | lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>));
}  // namespace dilate

}  // namespace images
