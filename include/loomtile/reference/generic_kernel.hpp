// The generic core: plain loops over an operator's own definition. It runs any step.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// An epilogue's source of single elements.
struct scalar_source {
  const step_call& call;
  const position& at;
  int rank;

  template <int Place, class Side>
  auto load() const {
    const tensor_ref& tensor = call.side(Place);
    index_t offset = 0;
    for (int axis = 0; axis < rank; ++axis) offset += at[axis] * Side::stride(tensor, axis);
    return static_cast<const typename Side::value_type*>(tensor.data)[offset];
  }

  static auto spread(auto constant) { return constant; }
};

template <class Step>
struct generic_kernel : kernel_base {
  static void run(const step_call& call) {
    const elements<typename Step::value_type, Step::rank> output(call.output());
    const auto before_pool = [&](const position& at) {
      return Step::before::apply(scalar_source{call, at, Step::rank},
                                 define(call, at, typename Step::core{}));
    };
    const box wanted = box_of(call, Step::axes);
    for_each_position(wanted.shape, [&](position at) {
      for (int axis = 0; axis < Step::rank; ++axis) at[axis] += wanted.origin[axis];
      output[at] = Step::after::apply(scalar_source{call, at, Step::rank}, pooled(at, before_pool));
    });
  }

 private:
  static absent define(const step_call& /*call*/, const position& /*at*/, absent /*core*/) {
    return {};
  }

  template <class Op, class... Operands>
  static auto define(const step_call& call, const position& at, core<Op, Operands...> /*core*/) {
    return [&]<std::size_t... Place>(std::index_sequence<Place...>) {
      return Op::at(at, typename Operands::reader(call.operand(Place))...);
    }(std::index_sequence_for<Operands...>{});
  }

  /// A pool is in an epilogue only if all its windows are whole.
  static auto pooled(const position& at, const auto& value_at) {
    if constexpr (Step::has_pool) {
      using pool = typename Step::pool;
      using T = typename Step::value_type;
      constexpr slide rows = pool::window.rows;
      constexpr slide columns = pool::window.columns;
      T folded = pool::template init<T>;
      position member = at;
      for (index_t i = 0; i < rows.size; ++i) {
        for (index_t j = 0; j < columns.size; ++j) {
          member[2] = at[2] * rows.stride + i * rows.dilation;
          member[3] = at[3] * columns.stride + j * columns.dilation;
          folded = pool::step(folded, value_at(member));
        }
      }
      return pool::finish(folded, static_cast<T>(rows.size * columns.size));
    } else {
      return value_at(at);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
