// The tensors that an element-wise program reads, as the window core's loops walk them.
#pragma once

#include <cstddef>

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/simd/typed_call.hpp"
#include "loomtile/cpu/window/shape.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether an operand has an element of its own for each of a flat row's.
template <class Operand>
constexpr bool varies_along_rows(bool is_interleaved) {
  return Operand::varies(3) || (is_interleaved && Operand::varies(1));
}

/// Gives an `epilogue` its operands for one vector after another, down a column. `V` is as in
/// lanes.hpp.
template <class V, class Operands, bool IsInterleaved>
class row_operands : public host_source {
 public:
  LOOMTILE_INLINE explicit row_operands(const row_cursor* tensors) : tensors_(tensors) {
    Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) LOOMTILE_INLINE {
      if constexpr (Operand::is_number) {
        numbers_[place] = reinterpret_lanes<V>(
            broadcast_to_lanes<V>(*elements_of<Operand>(tensors[place].first)));
      }
    });
  }

  /// Those of a step's epilogue.
  LOOMTILE_INLINE explicit row_operands(const row_block& block) : row_operands(block.operands) {}

  /// Makes `row` the top of the columns that follow.
  LOOMTILE_INLINE void start_row(index_t row) {
    for_each_tensor([&](int place, index_t /*size*/)
                        LOOMTILE_INLINE { tops_[place] = tensors_[place].row(row); });
  }
  LOOMTILE_INLINE void start_column(index_t element) {
    for_each_tensor([&](int place, index_t size)
                        LOOMTILE_INLINE { next_[place] = tops_[place] + element * size; });
  }
  LOOMTILE_INLINE void start_tile(const auto& /*tile*/, index_t element, int /*phase*/) {
    start_column(element);
  }
  LOOMTILE_INLINE void move_down() {
    for_each_tensor([&](int place, index_t /*size*/) LOOMTILE_INLINE {
      next_[place] = address_barrier(next_[place] + tensors_[place].stride);
    });
  }

  template <int Place, class Operand>
  LOOMTILE_INLINE auto load() const {
    if constexpr (Operand::is_number) {
      return reinterpret_lanes<lanes_of<V, typename Operand::value_type>>(numbers_[Place]);
    } else if constexpr (varies_along_rows<Operand>(IsInterleaved)) {
      return all_lanes{}.load<V>(elements_of<Operand>(next_[Place]));
    } else {
      return broadcast_to_lanes<V>(*elements_of<Operand>(next_[Place]));
    }
  }
  LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }

 private:
  template <class Operand>
  LOOMTILE_INLINE static auto elements_of(const std::byte* address) {
    return reinterpret_cast<const typename Operand::value_type*>(address);
  }

  /// Calls `visit(place, bytes from one element of a row to the next)` for all but the numbers.
  LOOMTILE_INLINE static void for_each_tensor(auto visit) {
    Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) LOOMTILE_INLINE {
      constexpr index_t size = sizeof(typename Operand::value_type);
      if constexpr (!Operand::is_number)
        visit(place, varies_along_rows<Operand>(IsInterleaved) ? size : 0);
    });
  }

  const row_cursor* tensors_;
  const std::byte* tops_[Operands::size + 1];
  const std::byte* next_[Operands::size + 1];
  V numbers_[Operands::size + 1];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
