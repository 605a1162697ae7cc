// The operators of whole networks.
#include <loomtile/loomtile.hpp>

namespace lt = loomtile;

constexpr auto x = lt::input<"x", float, 1, 4, 8, 8>;
constexpr auto four = lt::param<"four", float, 4>;
constexpr auto w = lt::param<"w", float, 4, 6, 3, 3>;

#if defined(CASE_batch_norm_of_other_channels)
// expect: batch_norm: an operand is f32[5]. For the input [1, 4, 8, 8]
constexpr auto y = x | lt::batch_norm(four, four, lt::param<"five", float, 5>, four);
#elif defined(CASE_layer_norm_of_another_axis)
// expect: layer_norm: an operand is f32[4]. Make it f32, with the extents of the input [1, 4, 8, 8]
constexpr auto y = x | lt::layer_norm(four, four);
#elif defined(CASE_einsum_with_a_stray_character)
// expect: einsum<"nchw>nc">: `nchw>nc` may hold only letters and one `...`
constexpr auto y = lt::einsum<"nchw>nc">(x) | lt::relu();
#elif defined(CASE_einsum_of_unequal_axes)
// expect: einsum<"...w,w">: `w` is 8 in [1, 4, 8, 8] and 4 in [4]
constexpr auto y = lt::einsum<"...w,w">(x, four);
#elif defined(CASE_prelu_without_its_axis)
// expect: prelu: the slopes [4] do not fit the input [1, 4, 8, 8]
constexpr auto y = x | lt::prelu(four);
#elif defined(CASE_conv1d_of_an_image)
// expect: conv1d: the input [1, 4, 8, 8] must have three axes
constexpr auto y = x | lt::conv1d(w);
#elif defined(CASE_three_strides_for_an_image)
// expect: max_pool2d: write stride<All> or stride<H, W>
constexpr auto y = x | lt::max_pool2d(lt::window<2>, lt::stride<1, 2, 2>);
#elif defined(CASE_attention_without_heads)
// expect: attention: q, k and v are f32[4], f32[4] and f32[4]. Make each f32, with the axes batch
constexpr auto y = lt::attention(four, four, four, lt::causal);
#elif defined(CASE_attention_with_a_mask_of_other_keys)
// expect: masked_attention: the mask is f32[4]. Make it bool or f32, with extents that broadcast
constexpr auto y = lt::masked_attention(x, x, x, four);
#elif defined(CASE_conv3d_of_an_image)
// expect: conv3d: the input [1, 4, 8, 8] must have five axes
constexpr auto y = x | lt::conv3d(w);
#elif defined(CASE_window_deeper_than_its_volume)
// expect: conv3d: the window spans 3x1x1 and does not fit in the input [1, 4, 1, 8, 8]
constexpr auto y =
    x | lt::unsqueeze(lt::axis<2>) | lt::conv3d(lt::param<"w", float, 2, 4, 3, 1, 1>);
#elif defined(CASE_top_k_of_too_few)
// expect: top_k: axis 1 of the input [1, 4, 8, 8] cannot give 5
constexpr auto y = std::get<0>(lt::top_k<5>(x, lt::axis<1>));
#elif defined(CASE_grid_with_its_coordinates_first)
// expect: grid_sample: the grid [1, 2, 8, 8] must have
constexpr auto y = x | lt::grid_sample(lt::input<"grid", float, 1, 2, 8, 8>);
#elif defined(CASE_transposed_weights)
// expect: conv_transpose2d: the weights [6, 4, 3, 3] must have
constexpr auto y = x | lt::conv_transpose2d(lt::param<"w", float, 6, 4, 3, 3>);
#elif defined(CASE_softmax_along_no_axis)
// expect: softmax: the input [1, 4, 8, 8] has no axis 4
constexpr auto y = x | lt::softmax(lt::axis<4>);
#elif defined(CASE_resize_by_nothing)
// expect: resize: give the input [1, 4, 8, 8] positive factors
constexpr auto y = x | lt::resize(lt::scale_by<0>);
#elif defined(CASE_one_factor_for_three_axes)
// expect: resize: give the input [1, 4, 8] positive factors
constexpr auto y = lt::input<"signal", float, 1, 4, 8> | lt::resize(lt::scale_by<2>);
#elif defined(CASE_extent_of_no_axis)
// expect: extent_of: the shape [4] has no axis 1
constexpr auto y = x | lt::reshape_to(lt::extent_of<1>(four) * lt::lit<2>, lt::lit<lt::infer>);
#elif defined(CASE_plain_number_as_an_extent)
// expect: resize_to: an extent is lit<N>, extent_of<Axis>(x)
constexpr auto y = x | lt::resize_to(1, 4, lt::extent_of<0>(four), 8);
#elif defined(CASE_reshape_to_other_elements)
// expect: reshape_to: the input [1, 4, 8, 8] has 256 elements, and the extents [4, 8]
constexpr auto y = x | lt::reshape_to(lt::extent_of<0>(four), lt::lit<8>);
#elif defined(CASE_reshape_to_seven_axes)
// expect: reshape_to: give it at most 6 extents
constexpr auto two = lt::lit<2>;
constexpr auto y = x | lt::reshape_to(two, two, two, two, two, two, lt::extent_of<0>(four)) |
                   lt::resize_to(lt::extent_of<0>(four));
#elif defined(CASE_letterbox_of_a_dyn_size)
// expect: letterbox: its height and width must be static
constexpr auto y = x | lt::letterbox<lt::dyn, 4>();
#elif defined(CASE_border_value_of_another_type)
// expect: letterbox: its border::constant is not a value of the input's type, u8
constexpr auto y = lt::input<"frame", lt::u8, 8, 8> |
                   lt::letterbox<4, 4>(lt::interpolation::nearest, lt::border::constant<300>);
#elif defined(CASE_letterbox_of_interleaved_colours)
// expect: seems to have its colours last. Add from_nhwc()
constexpr auto y = lt::input<"frame", lt::u8, 1, lt::dyn, lt::dyn, 3> | lt::letterbox<4, 4>();
#elif defined(CASE_substitute_of_another_shape)
// expect: substitute: input `x` is f32[1, 4, 8, 8], and its replacement is f32[4]
constexpr auto y = lt::substitute(lt::relu(x), x, four);
#elif defined(CASE_substitute_of_another_type)
// expect: its replacement is u8[1, 4, 8, 8]. Give it that element type
constexpr auto y = lt::substitute(lt::relu(x), x, x | lt::cast<lt::u8>());
#elif defined(CASE_substitute_for_no_part)
// expect: substitute: param `four` f32[4] is not part of this expression
constexpr auto y = lt::substitute(lt::relu(x), four, lt::exp(four));
#elif defined(CASE_padding_for_three_axes)
// expect: pad: give the input [1, 4, 8] pads<...>
constexpr auto y = lt::input<"signal", float, 1, 4, 8> | lt::pad(lt::padding<1>);
#elif defined(CASE_parts_do_not_add_up)
// expect: split: axis 1 of the input [1, 4, 8, 8] must have a static extent
constexpr auto y = lt::split_into<1, 2>(x, lt::axis<1>);
#else
constexpr auto y =
    lt::split_into<1, 5>(x | lt::batch_norm(four, four, four, four) | lt::prelu(four, lt::axis<1>) |
                             lt::conv_transpose2d(w) | lt::softmax() | lt::resize(lt::scale_by<2>),
                         lt::axis<1>);
#endif
