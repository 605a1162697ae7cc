// The kernel of a scan whose cell has features. A scan with none runs as `line_kernel`.
#pragma once

#include "loomtile/cpu/scan/cell_machine.hpp"
#include "loomtile/reference/line_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Step>
concept is_cell_step = is_line_step<Step> && Step::core::op::has_features;

template <class Step, class V, int Registers>
class cell_kernel : public line_kernel<Step, false> {
  using op = typename Step::core::op;
  using cell = typename op::cell;
  static constexpr int operands = op::lines_read;
  static constexpr int vectors = cell::offset(cell::size, V::lanes);
  /// Few of a cell's values are alive at once, so with this many most stay in registers.
  static constexpr int most_unrolled = 256;
  /// A cell of many features waits for its weights, so it takes this many lines at once if it can.
  static constexpr int many = cell::features >= 64 ? 4 : 1;

 public:
  static index_t scratch_bytes(const step_call& /*call*/) {
    return many == 1 && vectors <= most_unrolled ? 0 : many * vectors * index_t{sizeof(V)};
  }

  static void run(const step_call& call) {
    const extents starts = starts_of_lines<op>(call.output().shape);
    tensor_ref tensors[operands + 1];
    for (int place = 0; place < operands; ++place)
      tensors[place] = broadcast_to_rank(call.operand(place), Step::rank);
    tensors[operands] = call.output();

    feature_line group[many][operands + 1];
    index_t done = 0;
    int waiting = 0;
    for_each_position(starts, [&](const position& at) {
      for (int place = 0; place <= operands; ++place)
        group[waiting][place] = {tensors[place], at, op::line_axis, Step::rank - 1};
      if (++waiting < many) return;
      take<many>(call, group, done);
      done += std::exchange(waiting, 0);
    });
    for (int item = 0; item < waiting; ++item) take<1>(call, group + item, done + item);
  }

 private:
  /// Runs some lines from start to end. Each has its operands and then its result. The first is
  /// line `number`.
  template <int Items>
  LOOMTILE_KERNEL static void take(const step_call& call, const feature_line (*group)[operands + 1],
                                   index_t number) {
    constexpr bool is_small = Items == 1 && vectors <= most_unrolled;
    using machine = cell_machine<cell, V, Registers, Items, is_small>;
    V in_registers[1][is_small ? vectors : 1];
    auto* const values = [&]() LOOMTILE_INLINE {
      if constexpr (is_small)
        return in_registers;
      else
        return reinterpret_cast<V(*)[vectors]>(call.scratch);
    }();
    const auto for_each_state = [&](auto visit) LOOMTILE_INLINE {
      for (int item = 0; item < Items; ++item) {
        [&]<int... State>(std::integer_sequence<int, State...>) LOOMTILE_INLINE {
          (visit.template operator()<State>(item), ...);
        }(std::make_integer_sequence<int, cell::states>{});
      }
    };
    // The states lie line after line, as `line_kernel::state_bytes` counts them.
    const auto kept = [&](int item, int state) LOOMTILE_INLINE {
      return reinterpret_cast<float*>(call.state) + (number + item) * op::kept +
             state * cell::features;
    };

    for_each_state([&]<int State>(int item) LOOMTILE_INLINE {
      const feature_line& initial = group[item][State];
      machine::template load_state<State>(values[item],
                                          call.resumes ? kept(item, State) : initial.data,
                                          call.resumes ? 1 : initial.pitch);
    });
    const index_t length = group[0][operands].length;
    for (index_t done = 0; done < length; ++done) {
      const index_t at = op::in_reverse ? length - 1 - done : done;
      machine::step(values, group, at);
      for_each_state([&]<int State>(int item) LOOMTILE_INLINE {
        if (State >= op::shown) return;
        const feature_line& result = group[item][operands];
        machine::template store_state<State>(values[item], &result(at, 0) + State * result.layer,
                                             result.pitch);
      });
    }
    if (call.state == nullptr) return;
    for_each_state([&]<int State>(int item) LOOMTILE_INLINE {
      machine::template store_state<State>(values[item], kept(item, State), 1);
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
