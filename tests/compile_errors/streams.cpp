// What a stream or a scan cannot do.
#include <loomtile/loomtile.hpp>
#include <tuple>

namespace lt = loomtile;
using lt::axis;
using lt::dyn;
using lt::lit;
using lt::padding;

constexpr auto x = lt::input<"x", float, 1, 2, dyn>;
inline constexpr auto w = lt::param<"w", float, 2, 2, 3>;
inline constexpr auto steps = lt::input<"steps", float, dyn, 1, 2>;

#if defined(CASE_stream_of_a_centred_window)
// expect: streaming: conv1d is not causal
// expect: padding<4, 0>
constexpr auto y = x | lt::conv1d(w, lt::dilation<2>, padding<2>);
#elif defined(CASE_stream_with_padding_after)
// expect: streaming: conv1d is not causal: it gives elements past the end
constexpr auto y = x | lt::conv1d(w, padding<2, 1>) | lt::relu();
#elif defined(CASE_stream_with_too_much_padding)
// expect: streaming: conv1d has more padding before the signal than is used up
constexpr auto y = x | lt::conv1d(w, padding<3, 0>);
#elif defined(CASE_stream_of_an_uncropped_transpose)
// expect: streaming: conv_transpose1d is not causal
constexpr auto y = x | lt::conv_transpose1d(w, lt::stride<2>);
#elif defined(CASE_stream_of_a_mean)
// expect: streaming: reduce_mean looks along the streamed axis
constexpr auto y = x - (x | lt::reduce_mean(axis<2>));
#elif defined(CASE_stream_of_a_softmax)
// expect: softmax
constexpr auto y = x | lt::softmax(axis<2>);
#elif defined(CASE_stream_backwards)
// expect: streaming: cumsum looks along the streamed axis
constexpr auto y = x | lt::cumsum(lt::in_reverse);
#elif defined(CASE_stream_of_a_linear_resize)
// expect: streaming: resize looks along the streamed axis
constexpr auto y = x | lt::resize(lt::scale_by<1, 2>, lt::interpolation::linear);
#elif defined(CASE_stream_padded_to_an_extent)
// expect: streaming: pad_to looks along the streamed axis
constexpr auto y =
    x | lt::pad_to(lit<lt::keep>, lit<lt::keep>, lt::extent_of<2>(x) + lit<2>) | lt::conv1d(w);
#elif defined(CASE_stream_resized_to_an_extent)
// expect: streaming: resize looks along the streamed axis
constexpr auto y =
    x | lt::resize_to(lit<lt::keep>, lit<lt::keep>, lt::extent_of<2>(x) + lit<2>) | lt::conv1d(w);
#elif defined(CASE_stream_that_resamples_a_trail)
// expect: streaming: conv_transpose1d is not causal
constexpr auto y = x | lt::conv_transpose1d(w, lt::stride<2>) |
                   lt::resize_to(lit<lt::keep>, lit<lt::keep>, lt::extent_of<2>(x) * lit<2>);
#elif defined(CASE_stream_of_a_fractional_resize)
// expect: streaming: resize looks along the streamed axis
constexpr auto y = x | lt::resize(lt::scale_by<1.0F, 1.5F>);
#elif defined(CASE_stream_that_slices_by_its_length)
// expect: streaming: slice_between looks along the streamed axis
constexpr auto y =
    x | lt::slice_between(lit<0>, lt::extent_of<2>(x), axis<1>) | lt::reduce_sum(axis<1>);
#elif defined(CASE_stream_of_an_image)
// expect: streaming: conv2d is not causal
// expect: padding<Top, Left, Bottom, Right>
constexpr auto y =
    x | lt::unsqueeze(axis<3>) | lt::conv2d(lt::param<"v", float, 2, 2, 3, 1>, padding<2, 0>);
#elif defined(CASE_stream_that_ends)
// expect: streaming: slice looks along the streamed axis
constexpr auto y = x | lt::slice(axis<2>, lt::range<0, 2'000'000'000>);
#elif defined(CASE_stream_that_tells_the_time)
// expect: streaming: compute looks along the streamed axis
constexpr auto n = lt::index_var<"n">;
constexpr auto c = lt::index_var<"c">;
constexpr auto t = lt::index_var<"t">;
constexpr auto y = lt::compute<n, c, t>(x(n, c, t) * lt::cast<float>(t));
#elif defined(CASE_stream_of_an_edge)
// expect: streaming: pad does not pad with a constant
constexpr auto y = x | lt::pad(lt::pads<2, 0>, lt::border::edge) | lt::conv1d(w);
#elif defined(CASE_stream_with_an_input_left_out)
// expect: streaming: add has operands that are not in step
constexpr auto y = x + lt::input<"other", float, 1, 2, dyn>;
#elif defined(CASE_stream_of_a_static_axis)
// expect: streaming: axis 1 of input `x` [1, 2, dyn] must be dyn
constexpr auto y = x | lt::relu();
constexpr auto schedule = lt::streaming(x, axis<1>);
#elif defined(CASE_scan_of_a_concat)
// expect: scan: concat [dyn, 1, 4] depends on a state
// expect: linear(x, w) + linear(h, r)
constexpr auto y =
    steps | lt::scan(
                [](auto now, auto h) {
                  return lt::linear(lt::concat(now, h, axis<2>), lt::param<"both", float, 2, 4>);
                },
                lit<0>);
#elif defined(CASE_scan_that_changes_its_state)
// expect: scan: the step returns f32[dyn, 1, 3] for a state that is f32[dyn, 1, 2]
constexpr auto y =
    steps |
    lt::scan([](auto, auto h) { return lt::linear(h, lt::param<"r", float, 3, 2>); }, lit<0>);
#elif defined(CASE_scan_whose_step_lacks_a_state)
// expect: scan: the step must take the sequence and 2 states
constexpr auto y = std::get<0>(lt::scan(
    steps, [](auto now, auto h) { return now + h; }, lit<0>, lit<0>));
#elif defined(CASE_gru_with_one_bias)
// expect: gru: the bias [12] must be [24]
constexpr auto y = steps | lt::gru(lt::param<"u", float, 12, 2>, lt::param<"r", float, 12, 4>,
                                   lt::param<"b", float, 12>);
#else
constexpr auto y = x | lt::conv1d(w, padding<2, 0>);
#endif

constexpr auto plan = lt::plan_of(y, lt::target::cpu, lt::streaming(x, axis<2>));
