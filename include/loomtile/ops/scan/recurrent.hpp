// The recurrent layers of ONNX, in one direction, as scans.
#pragma once

#include <tuple>

#include "loomtile/ops/contraction/linear.hpp"
#include "loomtile/ops/elementwise/activation.hpp"
#include "loomtile/ops/elementwise/arithmetic.hpp"
#include "loomtile/ops/reindexing/expand.hpp"
#include "loomtile/ops/scan/scan.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The parts from `First` to before `End` of an axis that has `Units` elements for each.
template <int Units, int First, int End, int Axis = -1, class E>
static constexpr auto gates_of(E /*all*/) {
  return apply<slice_op<(Axis < 0 ? type_of<E>.rank() - 1 : Axis), First * Units, End * Units>,
               E>();
}

template <bool LinearBeforeReset, class W, class R, class B>
struct gru_step {
  static constexpr auto units = static_cast<int>(type_of<R>[1]);

  constexpr auto operator()(auto x, auto h) const {
    const auto given = linear(x, W{}) + gates_of<units, 0, 3>(B{});
    if constexpr (LinearBeforeReset) {
      const auto own = linear(h, R{}) + gates_of<units, 3, 6>(B{});
      const auto gates = sigmoid(gates_of<units, 0, 2>(given) + gates_of<units, 0, 2>(own));
      return blend(gates, h, given, gates_of<units, 1, 2>(gates) * gates_of<units, 2, 3>(own));
    } else {
      const auto own = linear(h, gates_of<units, 0, 2, 0>(R{})) + gates_of<units, 3, 5>(B{});
      const auto gates = sigmoid(gates_of<units, 0, 2>(given) + own);
      const auto reset = gates_of<units, 1, 2>(gates) * h;
      return blend(gates, h, given,
                   linear(reset, gates_of<units, 2, 3, 0>(R{})) + gates_of<units, 5, 6>(B{}));
    }
  }

  /// The update gate says how much of the old state stays.
  static constexpr auto blend(auto gates, auto h, auto given, auto recalled) {
    const auto candidate = tanh(gates_of<units, 2, 3>(given) + recalled);
    return candidate + gates_of<units, 0, 1>(gates) * (h - candidate);
  }
};

template <class W, class R, class B>
struct lstm_step {
  static constexpr auto units = static_cast<int>(type_of<R>[1]);

  constexpr auto operator()(auto x, auto h, auto c) const {
    const auto bias = gates_of<units, 0, 4>(B{}) + gates_of<units, 4, 8>(B{});
    const auto sums = linear(x, W{}) + bias + linear(h, R{});
    const auto gates = sigmoid(gates_of<units, 0, 3>(sums));
    const auto cell = gates_of<units, 2, 3>(gates) * c +
                      gates_of<units, 0, 1>(gates) * tanh(gates_of<units, 3, 4>(sums));
    return std::tuple{gates_of<units, 1, 2>(gates) * tanh(cell), cell};
  }
};

enum class recurrent_layer : std::uint8_t { gru, lstm, lstm_states };

/// The function behind each of those. Its operands are x, w, r, b, and perhaps the initial states.
template <recurrent_layer Layer>
struct recurrent_function {
  static constexpr bool is_gru = Layer == recurrent_layer::gru;
  static constexpr int gates = is_gru ? 3 : 4;
  static constexpr int states = is_gru ? 1 : 2;
  static constexpr std::string_view name = is_gru                           ? "gru"
                                           : Layer == recurrent_layer::lstm ? "lstm"
                                                                            : "lstm_states";
  static constexpr option_kinds accepted =
      is_gru ? option_kinds{option_kind::axis, option_kind::in_reverse,
                            option_kind::linear_before_reset}
             : option_kinds{option_kind::axis, option_kind::in_reverse};

  static constexpr message flaw_in(int axis, const tensor_type& x, const tensor_type& w,
                                   const tensor_type& r, const tensor_type& b,
                                   const auto&... initial) {
    message why;
    if (!check_float(why, "input", x) || !check_float(why, "weights", w) ||
        !check_float(why, "recurrent weights", r) || !check_float(why, "bias", b) ||
        !check_axis(why, axis, x))
      return why;
    const int last = x.rank() - 1;
    if (axis == last)
      return {"the last axis of the input ", x.shape,
              " is its features, so the steps need another"};
    const index_t units = r.rank() == 2 ? r[1] : 0;
    if (units < 1 || r[0] != gates * units)
      return {"the recurrent weights ", r.shape, " must be [", gates, " H, H], for H units"};
    if (w.rank() != 2 || w[0] != r[0] || w[1] < 1 || !may_equal(w[1], x[last]))
      return {
          "for the input ",      x.shape, " and ", units, " units, make the weights ", w.shape, " ",
          extents{r[0], x[last]}};
    if (b.shape != extents{2 * r[0]})
      return {"the bias ", b.shape, " must be ", extents{2 * r[0]},
              ": that of the input's products, and then that of the state's"};
    if (((initial.rank() == 0 || initial[initial.rank() - 1] != units) || ...))
      return {"the last extent of an initial state must be the ", units, " units"};
    return {};
  }

  template <class Given, class X, class W, class R, class B, class... Initial>
  static auto layer(operand_list<X, W, R, B, Initial...> /*operands*/) {
    constexpr int axis = Given::value.axis_or(0, type_of<X>.rank());
    constexpr bool is_refused =
        refused<X> || refused<W> || refused<R> || refused<B> || (refused<Initial> || ...);
    constexpr bool has_flaw =
        !flaw_in(axis, type_of<X>, type_of<W>, type_of<R>, type_of<B>, type_of<Initial>...).empty();
    if constexpr (is_refused) {
      return no_result();
    } else if constexpr (has_flaw) {
      refusal<message{
          name, ": ",
          flaw_in(axis, type_of<X>, type_of<W>, type_of<R>, type_of<B>, type_of<Initial>...)
              .view()}>::report();
      return no_result();
    } else if constexpr (sizeof...(Initial) == 0) {
      using zeros = applied<expand_op<1, fixed_extent<type_of<R>[1]>>, literal_expr<float, 0>>;
      using all = std::conditional_t<is_gru, operand_list<X, W, R, B, zeros>,
                                     operand_list<X, W, R, B, zeros, zeros>>;
      return layer<Given>(all{});
    } else {
      using step = std::conditional_t<
          is_gru, gru_step<Given::value.given.has(option_kind::linear_before_reset), W, R, B>,
          lstm_step<W, R, B>>;
      constexpr bool reverses = Given::value.given.has(option_kind::in_reverse);
      constexpr int shown = Layer == recurrent_layer::lstm_states ? 2 : 1;
      return typename scan_builder<step, axis, reverses, shown, X, Initial...>::type{};
    }
  }

  static constexpr auto no_result() {
    return std::conditional_t<Layer == recurrent_layer::lstm_states,
                              std::tuple<refused_expr, refused_expr>, refused_expr>{};
  }

  /// A layer that waits for its input.
  template <class Given, class... Operands>
  struct pending : pipeable {
    template <class X>
    using applied_to = decltype(layer<Given>(operand_list<X, Operands...>{}));

    template <expression X>
    constexpr auto operator()(X /*x*/) const {
      return applied_to<X>{};
    }
  };

  template <class Given, class... Operands>
  static auto call(operand_list<Operands...> operands) {
    if constexpr (lacks_input(sizeof...(Operands), {type_of<Operands>...})) {
      return pending<Given, Operands...>{};
    } else {
      return layer<Given>(operands);
    }
  }

  /// `gru(x, w, r, b)` and `gru(w, r, b, h)` differ in where the bias, a vector, comes.
  static constexpr bool lacks_input(int count, std::initializer_list<tensor_type> operands) {
    return count == 3 || (count == 3 + states && (!is_gru || operands.begin()[2].rank() == 1));
  }

  template <class... Arguments>
  constexpr auto operator()(const Arguments&... /*arguments*/) const {
    using given = options_in<recurrent_function, Arguments...>;
    constexpr int count = (0 + ... + (expression<Arguments> ? 1 : 0));
    if constexpr (!((expression<Arguments> || is_option<Arguments>)&&...) ||
                  (count != 3 && count != 4 && count != 3 + states && count != 4 + states)) {
      refusal<message{name, ": write x | ", name, "(w, r, b, options...), with ",
                      is_gru ? "any initial state" : "both initial states or neither",
                      " after the bias"}>::report();
      return no_result();
    } else if constexpr (!given::are_valid) {
      refusal<message{name, ": ", given::why.view()}>::report();
      return no_result();
    } else {
      return decltype(call<given>(operands_in<Arguments...>{})){};
    }
  }
};

}  // namespace detail

// These are functions, and no objects, so that a user's own `gru` or `lstm` only overloads them.

/// `x | gru(w, r, b, options...)`
/// The hidden states of a GRU along axis 0, or `axis<N>`. For I features and H units, `w` is 3H by
/// I, `r` is 3H by H and `b` is 6H, with the gates in ONNX's order: update, reset, candidate. An
/// initial state may follow; otherwise it is zero.
/// Options: `axis`, `in_reverse`, `linear_before_reset`.
template <expression First, class... Rest>
constexpr auto gru(First first, const Rest&... rest) {
  return detail::recurrent_function<detail::recurrent_layer::gru>{}(first, rest...);
}

/// `x | lstm(w, r, b, options...)`
/// As `gru`, for an LSTM, whose four gates are input, output, forget and cell. The initial hidden
/// and cell states may follow the bias.
/// Options: `axis`, `in_reverse`.
template <expression First, class... Rest>
constexpr auto lstm(First first, const Rest&... rest) {
  return detail::recurrent_function<detail::recurrent_layer::lstm>{}(first, rest...);
}

/// `const auto [hidden, cell] = lstm_states(x, w, r, b, options...);`
/// As `lstm`, but gives a `std::tuple` of the hidden states and the cell states.
template <expression First, class... Rest>
constexpr auto lstm_states(First first, const Rest&... rest) {
  return detail::recurrent_function<detail::recurrent_layer::lstm_states>{}(first, rest...);
}

}  // namespace loomtile::inline LOOMTILE_ISA
