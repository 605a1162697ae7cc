#pragma once

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <int Block, bool IsPixelShuffle>
struct depth_to_space_op : op_base {
  static constexpr std::string_view name = "depth_to_space";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;
  static constexpr index_t block_pixels = index_t{Block} * Block;

  static constexpr void describe(message& text) {
    describe_list(text, "block_size", {Block});
    if (IsPixelShuffle) text.add({", pixel_shuffle_order"});
  }
  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_image(why, x)) return {};
    if (x[1] % block_pixels != 0)
      return refuse(why, {"the ", x[1], " channels of the input ", x.shape,
                          " must be a multiple of ", block_pixels, ". Change the block_size"});
    return {x.element,
            {x[0], x[1] / block_pixels, x[2] == dyn ? dyn : x[2] * Block,
             x[3] == dyn ? dyn : x[3] * Block}};
  }
  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    const index_t pixel_stride = IsPixelShuffle ? 1 : map.result[1];
    map.add({0, 0});
    map.add({1, 1, IsPixelShuffle ? block_pixels : 1});
    for (const int axis : {2, 3}) {
      map.add({.axis = axis, .result_axis = axis, .divisor = Block});
      map.add({1, axis, (axis == 2 ? Block : 1) * pixel_stride, 1, Block});
    }
    map.is_moved = map.is_permutation = true;
    map.indivisible = ~1U;
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x) {
    const index_t pixel = index[2] % Block * Block + index[3] % Block;
    return x(index[0],
             IsPixelShuffle ? index[1] * block_pixels + pixel
                            : pixel * (x.extent(1) / block_pixels) + index[1],
             index[2] / Block, index[3] / Block);
  }
};

struct depth_to_space_signature {
  static constexpr std::string_view name = "depth_to_space";
  static constexpr std::string_view usage = "x | depth_to_space(block_size<2>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::block_size, option_kind::pixel_shuffle_order};
  static constexpr option_kinds required{option_kind::block_size};
  template <options Options, class X>
  using op =
      depth_to_space_op<Options.block_size, Options.given.has(option_kind::pixel_shuffle_order)>;
};

}  // namespace detail

/// `x | depth_to_space(block_size<2>)`
/// Rearranges the channels of each pixel into a square block of pixels.
/// Options: `pixel_shuffle_order`.
inline constexpr detail::operator_function<detail::depth_to_space_signature> depth_to_space{};

}  // namespace loomtile::inline LOOMTILE_ISA
