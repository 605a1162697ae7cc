// Operands that an operator's shape rule refuses.
#include <loomtile/loomtile.hpp>
#include <vector>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 3, 8, 8>;
constexpr auto w = lt::param<"w", float, 6, 3, 3, 3>;
constexpr auto grey = lt::param<"grey", float, 6, 1, 3, 3>;
constexpr auto wide = lt::param<"wide", float, 6, 3, 9, 9>;
constexpr auto dense = lt::param<"dense", float, 10, 192>;
constexpr auto three = lt::param<"three", float, 3>;
constexpr auto plane = lt::input<"plane", float, 8, 8>;
constexpr auto pixels = lt::input<"pixels", float, 1, 8, 8, 3>;
constexpr auto bytes = lt::input<"bytes", lt::u8, 1, 3, 8, 8>;
constexpr auto mask = lt::input<"mask", bool, 8>;

#if defined(CASE_channel_mismatch)
// expect: conv2d: the input [1, 3, 8, 8] has 3 channels, but the weights [6, 1, 3, 3] take 1.
// expect: Make the weights [6, 3, 3, 3]
constexpr auto y =
    x | lt::conv2d(grey) | lt::bias_add(three) | lt::relu() | lt::avg_pool2d(lt::window<2>);
#elif defined(CASE_channels_last)
// expect: conv2d: the input [1, 8, 8, 3] has 8 channels
// expect: add from_nhwc()
constexpr auto y = pixels | lt::conv2d(w) | lt::relu();
#elif defined(CASE_groups_do_not_divide)
// expect: conv2d: groups<2> must divide both the 3 channels of the input [1, 3, 8, 8]
constexpr auto y = lt::conv2d(x, grey, lt::groups<2>);
#elif defined(CASE_weights_of_rank_two)
// expect: conv2d: the weights [10, 192] must have four static, positive extents
constexpr auto y = x | lt::conv2d(dense);
#elif defined(CASE_not_an_image)
// expect: max_pool2d: the input [8, 8] must have four axes
// expect: Declare the missing ones
constexpr auto y = plane | lt::max_pool2d(lt::window<2>);
#elif defined(CASE_convolving_bytes)
// expect: conv2d: the input is u8[1, 3, 8, 8] and the weights are f32[6, 3, 3, 3]
constexpr auto y = bytes | lt::conv2d(w);
#elif defined(CASE_impossible_window)
// expect: conv2d: the window spans 9x9 and does not fit in the input [1, 3, 8, 8]
// expect: Use a smaller window, more padding
constexpr auto y = x | lt::conv2d(wide) | lt::relu();
#elif defined(CASE_window_of_padding)
// expect: avg_pool2d: a window of 2x2 over the input [1, 3, 8, 8]
// expect: Make the padding smaller
constexpr auto y = x | lt::avg_pool2d(lt::window<2>, lt::padding<2>);
#elif defined(CASE_bias_length)
// expect: bias_add: the bias [3] must have one value
// expect: of the input [1, 6, 6, 6]. Make it [6]
constexpr auto y = x | lt::conv2d(w) | lt::bias_add(three);
#elif defined(CASE_no_broadcast)
// expect: add: the shapes [1, 3, 8, 8] and [3] do not broadcast
// expect: use bias_add
constexpr auto y = x + three;
#elif defined(CASE_mixed_elements)
// expect: multiply: the operands are f32[1, 3, 8, 8] and u8[1, 3, 8, 8]. Give them one
constexpr auto y = x * bytes;
#elif defined(CASE_bool_operand)
// expect: relu: an operand is bool[8]. Give it a numeric type
constexpr auto y = mask | lt::relu();
#elif defined(CASE_linear_without_flatten)
// expect: linear: the input [1, 3, 8, 8] has 8 features
// expect: the weights [10, 192] take 192
// expect: add flatten() first
constexpr auto y = x | lt::linear(dense);
#elif defined(CASE_no_such_axis)
// expect: argmax: the input [8, 8] has no axis 2. Choose an axis<N> from -2 to 1
constexpr auto y = plane | lt::argmax(lt::axis<2>);
#elif defined(CASE_permuting_a_matrix)
// expect: to_nhwc: the input [8, 8] must have 4 axes
constexpr auto y = plane | lt::to_nhwc();
#elif defined(CASE_nothing_to_pool_globally)
// expect: global_avg_pool: the input [8, 8] must have the axes N and C
constexpr auto y = plane | lt::global_avg_pool();
#else
constexpr auto twins = lt::outputs(
    x | lt::conv2d(w), pixels | lt::from_nhwc() | lt::conv2d(w), lt::conv2d(x, grey, lt::groups<3>),
    x | lt::max_pool2d(lt::window<2>), x | lt::conv2d(wide, lt::padding<1>),
    x | lt::avg_pool2d(lt::window<2>, lt::padding<1>), x | lt::bias_add(three), x + plane,
    bytes* bytes, mask | lt::tag<"copy">, x | lt::flatten() | lt::linear(dense),
    plane | lt::argmax(lt::axis<-2>), x | lt::to_nhwc(), x | lt::global_avg_pool());
static_assert(lt::is_legal(twins, lt::target::reference, lt::empty_schedule));
constexpr auto y = x | lt::conv2d(w) | lt::relu();
#endif

float use(const std::vector<float>& in, std::vector<float>& out) {
  auto net = lt::compile(y, lt::target::reference, lt::at(y, lt::materialize), w = in);
  net.reserve(x = net.extents_of(x));
  net.run(x = in, y = out);
  return net(x = in)[0] + static_cast<float>(lt::explain(net).size() + net.workspace_bytes());
}
