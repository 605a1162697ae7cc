// Any row as a loomtile expression.
#pragma once

#include <cstddef>
#include <cstdint>
#include <loomtile/loomtile.hpp>
#include <string>
#include <type_traits>

#include "workload.hpp"

namespace bench {

namespace lt = loomtile;

enum class layout : std::uint8_t { nchw, nhwc };

inline std::string name_of(layout in, layout out) {
  return std::string(in == layout::nchw ? "nchw>" : "nhwc>") +
         (out == layout::nchw ? "nchw" : "nhwc");
}

/// The layouts in which a row is compared with itself: channels last, unless there are few.
constexpr layout usual_input_layout(const workload& row) {
  return row.input().c >= 8 ? layout::nhwc : layout::nchw;
}

constexpr layout usual_output_layout(const workload& row) {
  return row.input().c >= 8 || row.output().c >= 32 ? layout::nhwc : layout::nchw;
}

template <bool Wanted>
constexpr auto only_if(auto x, auto stage) {
  if constexpr (Wanted) {
    return x | stage;
  } else {
    return x;
  }
}

/// A param, so that the kernels do the work that a trained model's scale would ask of them.
inline constexpr auto activation_scale = lt::param<"scale", float>;

template <const workload& Row>
struct row_graph {
  using activation = std::conditional_t<Row.is_in_bytes(), lt::u8, float>;
  using weight = std::conditional_t<Row.is_in_bytes(), lt::i8, float>;

  template <std::size_t Index>
  static constexpr auto weights() {
    constexpr shape of = Row.layers()[Index].weights();
    return lt::param<lt::digits<Index> + ".weight", weight, of.n, of.c, of.h, of.w>;
  }

  template <std::size_t Index>
  static constexpr auto bias() {
    return lt::param<lt::digits<Index> + ".bias", float, Row.layers()[Index].output.c>;
  }

  template <std::size_t Index>
  static constexpr auto scales() {
    return lt::param<lt::digits<Index> + ".scales", float, Row.layers()[Index].output.c>;
  }

  template <layout In, shape Extents = Row.input(), class Element = activation>
  static constexpr auto input() {
    if constexpr (In == layout::nchw) {
      return lt::input<"x", Element, Extents.n, Extents.c, Extents.h, Extents.w>;
    } else {
      return lt::input<"x", Element, Extents.n, Extents.h, Extents.w, Extents.c>;
    }
  }

  template <layout In, layout Out, shape Extents = Row.input()>
  static constexpr auto result() {
    const auto x = only_if<In == layout::nhwc>(input<In, Extents>(), lt::from_nhwc());
    return only_if<Out == layout::nhwc>(apply_layers<0>(x), lt::to_nhwc());
  }

  static constexpr auto layers_on(auto x) { return apply_layers<0>(x); }

 private:
  template <std::size_t Index>
  static constexpr auto apply_layer(auto x) {
    constexpr layer step = Row.layers()[Index];
    constexpr auto stride = lt::stride<step.stride>;
    constexpr auto padding = lt::padding<step.padding>;
    if constexpr (step.kind == operation::max_pool) {
      return x | lt::max_pool2d(lt::window<step.window>, stride, padding);
    } else if constexpr (step.kind == operation::avg_pool) {
      return x | lt::avg_pool2d(lt::window<step.window>, stride, padding);
    } else {
      constexpr bool in_bytes = Row.is_in_bytes();
      const auto w = only_if<in_bytes>(weights<Index>(),
                                       lt::dequantize(scales<Index>(), lt::lit<0>, lt::axis<0>));
      const auto sums = only_if<in_bytes>(x, lt::dequantize(activation_scale, lt::lit<0>)) |
                        lt::conv2d(w, stride, padding, lt::groups<step.groups>) |
                        lt::bias_add(bias<Index>());
      return only_if<in_bytes>(only_if<step.has_relu>(sums, lt::relu()),
                               lt::quantize<lt::u8>(activation_scale, lt::lit<0>));
    }
  }

  template <std::size_t First>
  static constexpr auto apply_layers(auto x) {
    if constexpr (First == Row.layers().size()) {
      return x;
    } else {
      return apply_layers<First + 1>(apply_layer<First>(x));
    }
  }
};

}  // namespace bench
