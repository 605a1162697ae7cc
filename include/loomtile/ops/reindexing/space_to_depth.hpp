#pragma once

#include "loomtile/ops/reindexing/depth_to_space.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <int Block, bool IsPixelShuffle>
struct space_to_depth_op : op_base {
  static constexpr std::string_view name = "space_to_depth";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;
  static constexpr index_t block_pixels = index_t{Block} * Block;

  static constexpr void describe(message& text) {
    depth_to_space_op<Block, IsPixelShuffle>::describe(text);
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_image(why, x)) return {};
    extents result{x[0], x[1] * block_pixels};
    for (const index_t extent : {x[2], x[3]}) {
      if (extent != dyn && extent % Block != 0)
        return refuse(why, {"the height and the width of the input ", x.shape,
                            " must be multiples of ", Block, ". Pad it, or change the block_size"});
      result.push_back(extent == dyn ? dyn : extent / Block);
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    const index_t pixel_stride = IsPixelShuffle ? 1 : map.operand[1];
    map.add({0, 0});
    map.add(IsPixelShuffle ? index_term{1, 1, 1, block_pixels}
                           : index_term{1, 1, 1, 1, map.operand[1]});
    for (const int axis : {2, 3}) {
      map.add({axis, axis, Block});
      map.add({axis, 1, 1, (axis == 2 ? Block : 1) * pixel_stride, Block});
    }
    map.is_moved = map.is_permutation = true;
    map.indivisible = ~1U;
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x) {
    const index_t pixel = IsPixelShuffle ? index[1] % block_pixels : index[1] / x.extent(1);
    return x(index[0], IsPixelShuffle ? index[1] / block_pixels : index[1] % x.extent(1),
             index[2] * Block + pixel / Block, index[3] * Block + pixel % Block);
  }
};

struct space_to_depth_signature : depth_to_space_signature {
  static constexpr std::string_view name = "space_to_depth";
  static constexpr std::string_view usage = "x | space_to_depth(block_size<2>)";
  template <options Options, class X>
  using op =
      space_to_depth_op<Options.block_size, Options.given.has(option_kind::pixel_shuffle_order)>;
};

}  // namespace detail

/// `x | space_to_depth(block_size<2>)`
/// The inverse of `depth_to_space`: each square block of pixels becomes the channels of one.
/// Options: `pixel_shuffle_order`.
inline constexpr detail::operator_function<detail::space_to_depth_signature> space_to_depth{};

}  // namespace loomtile::inline LOOMTILE_ISA
