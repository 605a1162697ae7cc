// A classifier that looks its class up in a table, and then goes on computing.
#pragma once

#include <loomtile/loomtile.hpp>

namespace example {

namespace lt = loomtile;

constexpr auto image = lt::input<"image", float, 1, 3, 32, 32>;
constexpr auto stem =
    image | lt::conv2d(lt::param<"w1", float, 16, 3, 3, 3>, lt::padding<1>) | lt::relu();
constexpr auto block =
    (stem | lt::conv2d(lt::param<"w2", float, 16, 16, 3, 3>, lt::padding<1>)) + stem;
constexpr auto features = block | lt::max_pool2d(lt::window<8>) | lt::flatten();
constexpr auto scores = features | lt::linear(lt::param<"w3", float, 10, 256>) |
                        lt::bias_add(lt::param<"b3", float, 10>);
constexpr auto label = scores | lt::argmax(lt::axis<1>, lt::keep_dims<false>);
constexpr auto embedding = lt::param<"table", float, 10, 64> | lt::gather(label);
constexpr auto classifier = embedding | lt::linear(lt::param<"w4", float, 4, 64>) | lt::sigmoid();

}  // namespace example
