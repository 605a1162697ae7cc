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

/// Where the weights of a cell's product lie. They are cut into *panels* of outputs, each with a
/// row for every input. A full row is a whole number of register tiles on every processor, and the
/// last panel's are padded to whole vectors.
struct weight_panels {
  static constexpr index_t width = 96;

  LOOMTILE_HOST_DEVICE constexpr index_t padded_outputs() const { return (outputs + 15) / 16 * 16; }
  /// The length of a row in the panel of an output.
  LOOMTILE_HOST_DEVICE constexpr index_t pitch_at(index_t output) const {
    const index_t left = padded_outputs() - output / width * width;
    return left < width ? left : width;
  }
  LOOMTILE_HOST_DEVICE constexpr index_t place_of(index_t output, index_t input) const {
    return output / width * width * inputs + input * pitch_at(output) + output % width;
  }

  index_t outputs;
  index_t inputs;
};

/// Turns the weights of `linear` into one run of those.
struct recurrent_weights_op : op_base {
  static constexpr std::string_view name = "recurrent_weights";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;

  static constexpr tensor_type shape(message& /*why*/, const tensor_type& w) {
    return {w.element, {weight_panels{w[0], w[1]}.padded_outputs() * w[1]}};
  }
  LOOMTILE_HOST_DEVICE static float at(const position& index, const auto& w) {
    const weight_panels panels{w.extent(0), w.extent(1)};
    const index_t first = index[0] / (panels.width * panels.inputs) * panels.width;
    const index_t inside = index[0] - first * panels.inputs;
    const index_t output = first + inside % panels.pitch_at(first);
    return output < panels.outputs ? w(output, inside / panels.pitch_at(first)) : 0;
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
             wide(weights(0, weight_panels{outputs, value<Input>::features}.place_of(output, i)));
    return static_cast<float>(sum);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
