// A *cell* is the part of a scan's step that depends on the state: a straight-line program, whose
// values are vectors of features. This file has its type, and its meaning element by element.
#pragma once

#include <tuple>
#include <utility>

#include "loomtile/core/wide.hpp"
#include "loomtile/expr/lines.hpp"
#include "loomtile/expr/node_list.hpp"
#include "loomtile/expr/typed_op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

enum class cell_action : std::uint8_t {
  state,        ///< as the step before left it
  read,         ///< the operand `Number` at this step
  literal,      ///< `Op`
  elementwise,  ///< `Op` of the arguments
  product,      ///< the argument times the operand `Number`, which is `recurrent_weights`
  slice         ///< the argument's features from `Number` on
};

/// One value of a cell. `T` is `float` or `bool`, and `Arguments` are the places of earlier values.
/// A value of one feature is broadcast.
template <cell_action Action, class Op, int Number, class T, int Features, int... Arguments>
struct cell_value {
  static constexpr cell_action action = Action;
  using op = Op;
  static constexpr int number = Number;
  using value_type = T;
  static constexpr int features = Features;
  using arguments = std::integer_sequence<int, Arguments...>;
  static constexpr node_id hash =
      mix_all(op_hash<Op>, {static_cast<node_id>(Action), Number, Features, node_id{Arguments}...});
};

/// The `Op` of a value that has none.
struct no_cell_op : op_base {
  static constexpr std::string_view name = "none";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 0;
};

/// The rows of `recurrent_weights` are padded to whole cache lines, and so to whole vectors.
LOOMTILE_HOST_DEVICE constexpr index_t recurrent_pitch(index_t outputs) {
  return (outputs + 15) / 16 * 16;
}

/// Turns the weights of `linear` into one run, with a row of outputs for each input.
template <index_t Outputs>
struct recurrent_weights_op : op_base {
  static constexpr std::string_view name = "recurrent_weights";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;

  static constexpr tensor_type shape(message& /*why*/, const tensor_type& w) {
    return {w.element, {w[1] * recurrent_pitch(Outputs)}};
  }
  LOOMTILE_HOST_DEVICE static float at(const position& index, const auto& w) {
    const index_t output = index[0] % recurrent_pitch(Outputs);
    return output < Outputs ? w(output, index[0] / recurrent_pitch(Outputs)) : 0;
  }
};

/// `Results` are the places of the new states. The first values are the old ones.
template <class Results, class... Values>
struct cell;

template <int... Results, class... Values>
struct cell<std::integer_sequence<int, Results...>, Values...> {
  static constexpr int states = sizeof...(Results);
  static constexpr int size = sizeof...(Values);
  template <int Place>
  using value = std::tuple_element_t<Place, std::tuple<Values...>>;
  static constexpr int features = value<0>::features;
  static constexpr bool calls_users_code = (is_users_code<typename Values::op> || ...);
  static constexpr node_id hash = mix_all(0, {Values::hash..., node_id{Results}...});

  /// The place of the new value of a state.
  LOOMTILE_HOST_DEVICE static constexpr int result(int state) {
    const int places[] = {Results...};
    return places[state];
  }

  /// Where a value starts, if all lie in a row and each takes whole units of `lanes` features.
  LOOMTILE_HOST_DEVICE static constexpr int offset(int place, int lanes = 1) {
    const int counts[] = {Values::features...};
    int units = 0;
    for (int before = 0; before < place; ++before) units += (counts[before] + lanes - 1) / lanes;
    return units;
  }

  /// Computes the values of one step, but for the states. `values` is as in expr/lines.hpp, and
  /// `operands` are `lines` of floats.
  LOOMTILE_CALLS_EITHER
  template <class Lines, int... Place>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static void compute(
      const auto& team, float* values, const Lines* operands, index_t step,
      std::integer_sequence<int, Place...> /*places*/) {
    (compute_value<Place>(team, values, operands, step, typename value<Place>::arguments{}), ...);
  }

  /// Element `i` of a value: a feature, or with several `Lanes` a lane.
  template <int Place, int Lanes>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static auto element(const float* values, int i) {
    constexpr int first = offset(Place) * Lanes;
    return static_cast<typename value<Place>::value_type>(
        values[first + (value<Place>::features * Lanes == 1 ? 0 : i)]);
  }

 private:
  LOOMTILE_CALLS_EITHER
  template <int Place, class Lines, int... Arguments>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static void compute_value(
      [[maybe_unused]] const auto& team, [[maybe_unused]] float* values,
      [[maybe_unused]] const Lines* operands, [[maybe_unused]] index_t step,
      std::integer_sequence<int, Arguments...> /*arguments*/) {
    using own = value<Place>;
    constexpr int lanes = Lines::lanes;
    if constexpr (own::action != cell_action::state) {
      constexpr int first = offset(Place) * lanes;
      for (int i = team.member(); i < own::features * lanes; i += team.size()) {
        float& to = values[first + i];
        if constexpr (own::action == cell_action::read) {
          to = operands[own::number](step, i);
        } else if constexpr (own::action == cell_action::literal) {
          to = static_cast<float>(inline_literal<typename own::op>::get(team));
        } else if constexpr (own::action == cell_action::slice) {
          to = static_cast<float>(element<Arguments..., lanes>(values, own::number + i));
        } else if constexpr (own::action == cell_action::product) {
          to = product<Arguments...>(values, operands[own::number], i, own::features);
        } else {
          to = static_cast<float>(
              team.template apply<typename own::op>(element<Arguments, lanes>(values, i)...));
        }
      }
      team.wait();
    }
  }

  template <int Input, class Lines>
  LOOMTILE_HOST_DEVICE static float product(const float* values, const Lines& weights, int output,
                                            int outputs) {
    using wide = sum_type<Lines, value<Input>::features>;
    wide sum = 0;
    for (int i = 0; i < value<Input>::features; ++i)
      sum += wide(element<Input, 1>(values, i)) *
             wide(weights(0, i * recurrent_pitch(outputs) + output));
    return static_cast<float>(sum);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
