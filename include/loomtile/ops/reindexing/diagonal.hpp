#pragma once

#include "loomtile/ops/calling/checks.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Axis `i` of the operand takes the index of the result's axis `Follows[i]`. Several may share
/// one, as for a letter that `einsum` repeats.
template <int... Follows>
struct diagonal_op : op_base {
  static constexpr std::string_view name = "diagonal";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;

  static constexpr void describe(message& text) { describe_list(text, "axes", {Follows...}); }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    extents result;
    int axis = 0;
    for (const int own : {Follows...}) {
      const index_t extent = x[axis++];
      if (own == result.rank()) result.push_back(extent);
      if (!may_equal(result[own], extent))
        return refuse(why, {"the axes of ", x.shape, " that share an index must be equally long"});
      result[own] = max_of(result[own], extent);
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    int axis = 0;
    (map.add({axis++, Follows}), ...);
    map.is_moved = true;
    map.indivisible = ~0U;
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x) {
    return x(index[Follows]...);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
