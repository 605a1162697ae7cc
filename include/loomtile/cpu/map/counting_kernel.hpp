// A step whose core reads no elements and only counts, as `arange` does.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/cpu/map/loop.hpp"
#include "loomtile/cpu/map/matrix_writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The core's definition gives its first two numbers, and the rest follow from those.
template <class Step, class V>
class counting_kernel : public kernel_base {
 public:
  static void run(const step_call& call) {
    const auto number_at = [&]<class Op, class... Operands, std::size_t... Place>(
                               index_t index, core<Op, Operands...> /*core*/,
                               std::index_sequence<Place...> /*places*/) {
      return Op::at(position{{index}}, typename Operands::reader(call.operand(Place))...);
    };
    const i64 start = number_at(0, typename Step::core{}, typename Step::core::places{});
    const i64 step = number_at(1, typename Step::core{}, typename Step::core::places{}) - start;

    alignas(buffer_alignment) i64 numbers[at_once];
    matrix_writer writer(
        map_program_of<V, typename Step::value_type, stored_value<i64>, step_formula<Step>>, call,
        reinterpret_cast<std::byte*>(numbers));
    const box wanted = box_of(call);
    const index_t end = wanted.origin[0] + wanted.shape[0];
    for (index_t first = wanted.origin[0]; first < end; first += at_once) {
      const index_t count = min_of(at_once, end - first);
      for (index_t i = 0; i < count; ++i) numbers[i] = start + (first + i) * step;
      writer.write({{{first}}, 0, 0, 1, count}, count);
    }
  }

 private:
  static constexpr index_t at_once = 512;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
