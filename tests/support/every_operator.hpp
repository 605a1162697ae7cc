// The operators of whole networks and of 8 bits, each once. Stored ids depend on these, so add to
// them with a new function.
#pragma once

#include "loomtile/loomtile.hpp"

namespace support {

namespace lt = loomtile;

/// Of N, 4, H, W.
constexpr auto network_operators(auto x) {
  constexpr auto v = lt::param<"v", float, 4>;
  constexpr auto half = lt::lit<0.5F>;
  const auto a = x | lt::conv_transpose2d(lt::param<"t", float, 4, 4, 3, 2>, lt::stride<2, 1>) |
                 lt::batch_norm(v, v, v, lt::exp(v)) | lt::prelu(v, lt::axis<1>);
  const auto b = a | lt::pad(lt::padding<1>, lt::border::reflect) | lt::gelu() |
                 lt::clip(lt::lit<-1>, half) |
                 lt::resize(lt::scale_by<1.5F>, lt::interpolation::linear);
  const auto c = b | lt::hard_swish() | lt::depth_to_space(lt::block_size<2>) | lt::tanh() |
                 lt::pad_with(half, lt::pads<1, 0>) | lt::leaky_relu(half);
  const auto rows = c | lt::squeeze(lt::axis<1>) | lt::softmax();
  const auto line = a | lt::reduce_mean(lt::axis<2>, lt::keep_dims<false>) |
                    lt::conv1d(lt::param<"l", float, 4, 4, 3>, lt::padding<1>) |
                    lt::hard_sigmoid(half, half) | lt::erf();
  const auto peaks =
      lt::where(lt::param<"mask", bool, 4, 1>, line | lt::global_max_pool() | lt::sqrt(), half) |
      lt::log_softmax(lt::axis<1>);
  return (rows | lt::matmul(rows | lt::transpose(lt::perm<0, 2, 1>))) +
         (peaks | lt::reduce_sum(lt::axis<1>));
}

/// Of u8 N, 4, H, W.
constexpr auto byte_operators(auto x) {
  constexpr auto s = lt::param<"s", float>;
  const auto w = lt::param<"w", lt::i8, 4, 4, 1, 1> |
                 lt::dequantize(lt::param<"each", float, 4>, lt::lit<0>, lt::axis<0>);
  const auto y = x | lt::dequantize(s, lt::param<"z", lt::u8>) | lt::conv2d(w) | lt::relu() |
                 lt::quantize<lt::i8>(s, lt::lit<0>);
  return y | lt::cast<lt::f16>() | lt::conv2d(lt::param<"h", lt::bf16, 2, 4, 1, 1>) |
         lt::argmax(lt::axis<1>);
}

/// Of N, 4, H, W: the operators that take extents from tensors.
constexpr auto measuring_operators(auto x) {
  using lt::extent_of;
  using lt::lit;
  const auto wider = x | lt::resize_to(lit<lt::keep>, lit<lt::keep>, lit<3>,
                                       extent_of<3>(x) * lit<3> / lit<2>, lt::rounding::floor);
  const auto back = wider | lt::resize_to(lit<lt::keep>, lit<lt::keep>, extent_of<2>(x),
                                          extent_of<3>(x), lt::interpolation::linear);
  return back |
         lt::reshape_to(extent_of<0>(x) * lit<2>, lit<2>, extent_of<2>(x) * extent_of<3>(x)) |
         lt::transpose(lt::perm<0, 2, 1>) |
         lt::reshape_to(extent_of<0>(x), lit<4>, extent_of<2>(x), extent_of<3>(x));
}

/// Of N, 4, H, W: the operators that pad up to a size.
constexpr auto fitting_operators(auto x) {
  using lt::lit;
  const auto eights = (lt::extent_of<3>(x) + lit<7>) / lit<8> * lit<8>;
  return x | lt::pad_to(lit<lt::keep>, lit<lt::keep>, lit<13>, eights, lt::border::reflect) |
         lt::letterbox<9, 21>(lt::border::constant<0.25F>);
}

/// Of any floats: the functions of <cmath>, further activations, comparisons and logic.
constexpr auto math_operators(auto x) {
  using lt::lit;
  const auto waves = lt::maximum(lt::sin(x), lt::cos(x)) | lt::mish() | lt::elu() | lt::silu();
  const auto power = x | lt::softplus() | lt::pow(lt::abs(x)) | lt::reciprocal() | lt::log();
  const auto steps = lt::minimum(lit<0>, lt::floor(x)) + lt::pow(lt::ceil(x), lit<3>);
  const auto is_inside = (x > lit<-0.75F> && x <= lit<0.5F>) || !(lt::round(x) != steps);
  return lt::where(is_inside == (x < lit<0> || x >= lit<0.25F>), waves, power);
}

/// Of N, 4, H, W: the norms that take their statistics from the data.
constexpr auto norm_operators(auto x) {
  constexpr auto v = lt::param<"v", float, 4>;
  return x | lt::group_norm(v, -v, lt::groups<2>) | lt::instance_norm(-v, v, lt::epsilon<0.5F>) |
         lt::to_nhwc() | lt::layer_norm(v, v, lt::epsilon<0.25F>) | lt::rms_norm(v, lt::axis<2>);
}

/// Of N, 4, H, 5: attention, and a contraction that is spelled as a sum.
constexpr auto attention_operators(auto x) {
  const auto mixed = lt::masked_attention(x, lt::tanh(x), x, lt::lit<0.5F>, lt::causal);
  return (mixed | lt::unsqueeze(lt::axis<4>)) * lt::param<"m", float, 5, 8> |
         lt::reduce_sum(lt::axis<3>, lt::keep_dims<false>);
}

/// Of N, 4, H, W: einsums that join, part and take diagonals.
constexpr auto einsum_operators(auto x) {
  const auto gram = lt::einsum<"nchw,ndhw->ncd">(x, lt::tanh(x));
  return lt::einsum<"ncc,cde->ned">(gram, lt::param<"e", float, 4, 2, 3>);
}

/// Of N, 4, H, W, seen as a volume with two slices.
constexpr auto volume_operators(auto x) {
  const auto slice = x | lt::unsqueeze(lt::axis<2>);
  return lt::concat(slice, -slice, lt::axis<2>) |
         lt::conv3d(lt::param<"c", float, 6, 2, 3, 2, 3>, lt::groups<2>,
                    lt::padding<2, 1, 1, 3, 0, 1>) |
         lt::relu() | lt::max_pool3d(lt::window<2, 1, 2>, lt::stride<1>, lt::same_lower) |
         lt::avg_pool3d(lt::window<3>, lt::stride<2>, lt::padding<1>);
}

/// Of N, 4, H, W: the operators that spread a tensor out, or count along one.
constexpr auto sequence_operators(auto x) {
  using lt::extent_of;
  using lt::lit;
  const auto width = extent_of<3>(x);
  const auto table = lt::param<"table", float, 4, 1, 200> |
                     lt::slice_between(lit<3>, width + lit<3>, lt::axis<-1>);
  const auto rows = lt::arange(extent_of<2>(x) * lit<2>, lit<0>, lit<-2>) | lt::cast<float>() |
                    lt::unsqueeze(lt::axis<1>) | lt::expand(lit<4>, lit<lt::keep>, width);
  return (x + table * rows) | lt::repeat(lit<1>, lit<2>, lit<1>, lit<3>);
}

/// Of N, 4, H, W: the operators that go along lines, pick or sample.
constexpr auto sampling_operators(auto x) {
  using lt::lit;
  const auto sums = x | lt::cumsum(lt::axis<1>) | lt::cumsum(lt::exclusive, lt::in_reverse);
  const auto [least, places] = lt::top_k<2>(x, lt::axis<1>, lt::select_smallest);
  const auto grid = least | lt::to_nhwc();
  const auto larger = x | lt::resize_to(lit<lt::keep>, lit<lt::keep>, lit<6>,
                                        lt::extent_of<3>(x) * lit<2>, lt::interpolation::cubic);
  return lt::outputs(sums, sums | lt::gather_elements(places, lt::axis<1>),
                     x | lt::grid_sample(grid * lit<1.5F>),
                     larger | lt::space_to_depth(lt::block_size<2>), x | lt::argmin(lt::axis<3>),
                     x | lt::reduce_prod(lt::axis<3>));
}

/// Of N, 4, H, W: a formula with a nested reduction, a padded read and an index from data.
constexpr auto formula_operators(auto x) {
  constexpr auto n = lt::index_var<"n">;
  constexpr auto c = lt::index_var<"c">;
  constexpr auto i = lt::index_var<"i">;
  constexpr auto j = lt::index_var<"j">;
  constexpr auto shift = lt::index_var<"shift", 3>;
  const auto wide = x | lt::pad(lt::pads<2, 0>, lt::border::edge);
  const auto gap = lt::abs(wide(n, c, i, j + shift) + x(n, c, i, j));
  const auto best = lt::argmin_over<shift>(lt::sum_over<c>(gap));
  return lt::compute<n, i, j>(lt::param<"depths", float, 3>(best));
}

struct steered {
  static constexpr std::string_view name = "steered";
  static constexpr float padding = 2;
  template <class V>
  LOOMTILE_HOST_DEVICE V operator()(const lt::window_cells<V, 2, 3>& x,
                                    const lt::window_cells<V, 2, 3>& guide, V gain) const {
    return lt::math::select(guide(0, 1) < guide(1, 2), x(0, 0), x(1, 1)) * gain;
  }
};

/// Of N, C, H, W: a stencil that takes a guide and a run-time number.
constexpr auto guided_stencil(auto x) {
  return lt::stencil<steered>(x, lt::input<"guide", float, 1, 1, lt::dyn, lt::dyn>,
                              lt::input<"gain", float>, lt::window<2, 3>, lt::stride<2, 1>,
                              lt::padding<1>);
}

}  // namespace support
