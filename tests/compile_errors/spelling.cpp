// Leaves, options, constants and calls that are written wrongly.
#include <loomtile/loomtile.hpp>
#include <vector>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 3, 8, 8>;
constexpr auto w = lt::param<"w", float, 6, 3, 3, 3>;
constexpr auto bytes = lt::input<"bytes", lt::u8, 4>;
constexpr auto b = lt::param<"b", float, 6>;

#if defined(CASE_double_leaf)
// expect: input `d`: the element type must be float
constexpr auto y = lt::input<"d", double, 4> | lt::relu();
#elif defined(CASE_seven_axes)
// expect: input `s` has 7 axes. Use at most 6
constexpr auto y = lt::input<"s", float, 1, 1, 1, 1, 1, 1, 2> + x;
#elif defined(CASE_negative_extent)
// expect: input `n` [-2, 4]: extents must be dyn or not negative
constexpr auto y = lt::input<"n", float, -2, 4> | lt::relu();
#elif defined(CASE_dyn_param)
// expect: param `p` [dyn] has a dyn extent. Give it static extents, or make it an input
constexpr auto y = x + lt::param<"p", float, lt::dyn>;
#elif defined(CASE_one_name_twice)
// expect: two leaves have one name: param `w` is f32[6, 3, 3, 3] and param `w` is f32[6]. Rename
constexpr auto y = x | lt::conv2d(w) | lt::bias_add(lt::param<"w", float, 6>);
#elif defined(CASE_extent_of_no_axis)
// expect: extent_v: the shape [1, 3, 8, 8] has no axis 4
constexpr auto y = lt::conv2d(x, w) / lt::lit<lt::extent_v<4, decltype(x)>>;
#elif defined(CASE_plain_number)
// expect: multiply: a plain number cannot be an operand. Write a constant as lit<0.5f>
constexpr auto y = x * 0.5f;
#elif defined(CASE_plain_exponent)
// expect: pow: a plain number cannot be an operand
constexpr auto y = lt::pow(x, 2);
#elif defined(CASE_literal_out_of_range)
// expect: add: lit<256> is not a value of the other operand's type, u8[4]
constexpr auto y = bytes + lt::lit<256>;
#elif defined(CASE_number_as_option)
// expect: max_pool2d: an argument is neither an expression nor an option
// expect: max_pool2d(window<N>
constexpr auto y = x | lt::max_pool2d(2);
#elif defined(CASE_no_window)
// expect: max_pool2d: it needs a window, such as window<2>
constexpr auto y = x | lt::max_pool2d();
#elif defined(CASE_foreign_option)
// expect: conv2d: window is not one of its options. It takes stride, padding, dilation, groups
constexpr auto y = x | lt::conv2d(w, lt::window<3>);
#elif defined(CASE_option_twice)
// expect: conv2d: padding is given twice. Keep one
constexpr auto y = x | lt::conv2d(w, lt::padding<1>, lt::same_upper);
#elif defined(CASE_three_paddings)
// expect: conv2d: write padding<All>, padding<H, W> or
constexpr auto y = x | lt::conv2d(w, lt::padding<1, 1, 1>);
#elif defined(CASE_zero_stride_in_a_block)
// expect: conv2d: stride must be from 1 to 32768
constexpr auto y = x | (lt::relu() | lt::conv2d(w, lt::stride<0>) | lt::relu());
#elif defined(CASE_mismatch_in_a_block)
// expect: conv2d: the input [1, 6, 6, 6] has 6 channels
constexpr auto y = x | (lt::conv2d(w) | lt::relu() | lt::conv2d(w) | lt::relu() | lt::flatten());
#elif defined(CASE_no_weights)
// expect: conv2d: the call has 0 operands. Write x | conv2d(weights, options...)
constexpr auto y = x | lt::conv2d();
#elif defined(CASE_operand_twice)
// expect: conv2d: after `|`, leave out the first operand
constexpr auto y = x | lt::conv2d(x, w);
#elif defined(CASE_bias_as_third_operand)
// expect: conv2d: the weights [6] must have four
// expect: give it to a bias_add
constexpr auto y = x | lt::conv2d(w, b);
#elif defined(CASE_uncalled_operator)
// expect: what follows `|` lacks an operand: write x | conv2d(weights)
constexpr auto y = x | lt::conv2d;
#elif defined(CASE_option_after_pipe)
// expect: an option goes in its operator's call, not after `|`
constexpr auto y = x | lt::conv2d(w) | lt::stride<2>;
#elif defined(CASE_precedence)
// expect: bind more tightly than `|`. Put the pipe in parentheses
constexpr auto y = x | lt::relu() + x;
#elif defined(CASE_precedence_and_plain_number)
// expect: bind more tightly than `|`. Put the pipe in parentheses
constexpr auto y = x | lt::relu() * 2;
#elif defined(CASE_precedence_of_a_comparison)
// expect: a comparison binds more tightly than `|`. Put the pipe in parentheses
constexpr auto y = x | (lt::relu() < x);
#elif defined(CASE_logic_on_floats)
// expect: logical_not: an operand is f32[1, 3, 8, 8]. Compare it with something
constexpr auto y = !x;
#elif defined(CASE_empty_tag)
// expect: a tag needs a name that is not empty
constexpr auto y = x | lt::relu() | lt::tag<"">;
#else
constexpr auto twins =
    lt::outputs(lt::input<"d", float, 4> | lt::relu(), lt::input<"s", float, 1, 1, 1, 1, 1, 1> + x,
                lt::input<"n", float, lt::dyn, 4> | lt::relu(), x + lt::param<"p", float, 8>,
                x | lt::conv2d(w) | lt::bias_add(b), x / lt::lit<lt::extent_v<3, decltype(x)>>,
                x* lt::lit<0.5f>, bytes + lt::lit<255>, x | lt::max_pool2d(lt::window<2>),
                x | lt::conv2d(w, lt::stride<3>), x | lt::conv2d(w, lt::same_upper),
                x | lt::conv2d(w, lt::padding<1, 1, 1, 1>),
                x | (lt::relu() | lt::conv2d(w, lt::stride<1>) | lt::relu()),
                x | (lt::conv2d(w) | lt::relu() | lt::flatten()), x | lt::conv2d(w),
                x | lt::conv2d(w, lt::stride<2>), (x | lt::relu()) + x,
                (x | lt::relu()) * lt::lit<2>, x | lt::relu() | lt::tag<"r">);
static_assert(lt::is_legal(twins, lt::target::reference, lt::empty_schedule));
constexpr auto y = x | lt::conv2d(w) | lt::relu();
#endif

float use(const std::vector<float>& in, std::vector<float>& out) {
  auto net = lt::compile(y, lt::target::reference, lt::at(y, lt::materialize), w = in);
  net.reserve(x = net.extents_of(x));
  net.run(x = in, y = out);
  return net(x = in)[0] + static_cast<float>(lt::explain(net).size() + net.workspace_bytes());
}
