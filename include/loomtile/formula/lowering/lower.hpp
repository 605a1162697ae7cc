// The expression that the planner runs in place of a formula. Its parts become tensors, one after
// another. What a built-in operator does is left to that, and the rest stays a formula.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "loomtile/formula/formula_op.hpp"
#include "loomtile/formula/lowering/built_ins.hpp"
#include "loomtile/formula/lowering/parts.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How far a formula may be changed.
struct lowering_rules {
  bool uses_built_ins = true;  ///< for the formula itself. Its parts always may.
  bool takes_borders = false;  ///< the target's kernel for formulas reads through a `pad`
};

/// What a formula would have to know to read through an expression's last operator.
template <class Op>
struct border_of {
  static constexpr operand_border for_rank(int /*rank*/) { return {}; }
};
template <border_kind Kind, int Arity, int... Pads>
  requires((Pads >= 0) && ...)
struct border_of<pad_op<Kind, Arity, Pads...>> {
  static constexpr operand_border for_rank(int rank) {
    operand_border border{true, Kind, Arity == 2 ? 0 : -1};
    for (int axis = 0; axis < rank; ++axis) {
      border.before[axis] =
          static_cast<int>(pad_op<Kind, Arity, Pads...>::added(axis, rank, false));
      border.after[axis] = static_cast<int>(pad_op<Kind, Arity, Pads...>::added(axis, rank, true));
    }
    return border;
  }
};

/// A formula that has taken in the pads among its operands. Their constants are further operands.
template <class Formula, class... Operands>
struct with_borders {
  static constexpr auto value = [] {
    auto copy = Formula::value;
    const operand_border borders[] = {
        border_of<typename Operands::root::op>::for_rank(type_of<Operands>.rank())...};
    for (int place = 0; place < int{sizeof...(Operands)}; ++place) {
      formula_operand& operand = copy.result.operands[place];
      operand.origin = place;
      const bool has_constant = borders[place].constant >= 0;
      if (has_constant && copy.result.operand_count == max_operands) continue;
      operand.border = borders[place];
      if (!has_constant) continue;
      operand.border.constant = copy.result.operand_count;
      copy.result.operands[copy.result.operand_count++] = {operand.element, 0, place};
    }
    return copy;
  }();

  template <int Place>
  static auto operand() {
    constexpr formula_operand own = value.result.operands[Place];
    using given =
        std::tuple_element_t<static_cast<std::size_t>(own.origin), std::tuple<Operands...>>;
    if constexpr (own.origin != Place || own.border.is_given) {
      return operand_of<given, (own.origin == Place ? 0 : 1)>{};
    } else {
      return given{};
    }
  }

  template <int... Place>
  static auto applied_to(std::integer_sequence<int, Place...> /*operands*/) {
    return apply<typename formula_op_from<with_borders>::type, decltype(operand<Place>())...>();
  }
};

template <bool IsWanted, class Formula, class... Operands>
concept has_built_in_form =
    IsWanted && expression<decltype(in_built_ins<Formula, Operands...>::expression())>;

template <class Formula, class... Operands>
struct formula_lowering;

/// The `formula_lowering` of a formula that was made from one with these operands.
template <class Formula, class... Old>
struct lowering_of_derived {
  template <int... Place>
  static formula_lowering<
      Formula,
      std::tuple_element_t<static_cast<std::size_t>(Formula::view.operands[Place].origin + 1),
                           std::tuple<literal_expr<float, 0>, Old...>>...>
      with(std::integer_sequence<int, Place...>);
  using type = decltype(with(std::make_integer_sequence<int, Formula::view.operand_count>{}));
};

template <class Formula, class... Operands>
struct formula_lowering {
  static constexpr tensor_type types[] = {type_of<Operands>...};
  static constexpr typed_formula view{Formula::view, types};

  template <int Part>
  static constexpr variable_list axes = view.axes_of(view[Part].variables, Part);

  template <int Part>
  struct part {
    static constexpr auto value =
        formula_copy<Formula::view.size>(Formula::view, axes<Part>).finish(Part);
    static constexpr formula_view view = value.result.view();
  };
  template <int Part>
  struct rest {
    static constexpr auto value = [] {
      formula_copy<Formula::view.size> copy(Formula::view);
      copy.replace(Part, axes<Part>, part_finder(formula_lowering::view, true).loose_in(Part));
      return copy.finish(Formula::view.root());
    }();
    static constexpr formula_view view = value.result.view();
  };

  template <lowering_rules Rules>
  static auto expression() {
    if constexpr (view.size > typed_formula::most_nodes || view.is_stencil()) {
      return as_formula<Rules>();
    } else if constexpr (has_built_in_form<Rules.uses_built_ins, Formula, Operands...>) {
      return in_built_ins<Formula, Operands...>::expression();
    } else {
      return apart<part_finder(view, Rules.uses_built_ins).next(), Rules>();
    }
  }

 private:
  template <int Part, lowering_rules Rules>
  static auto apart() {
    if constexpr (Part < 0) {
      return as_formula<Rules>();
    } else {
      using inner = typename lowering_of_derived<part<Part>, Operands...>::type;
      using tensor =
          decltype(inner::template expression<lowering_rules{true, Rules.takes_borders}>());
      return lowering_of_derived<rest<Part>, Operands...,
                                 tensor>::type::template expression<Rules>();
    }
  }

  template <lowering_rules Rules>
  static auto as_formula() {
    if constexpr (Rules.takes_borders && view.rank > 0) {
      using bordered = with_borders<Formula, Operands...>;
      return bordered::applied_to(
          std::make_integer_sequence<int, bordered::value.result.operand_count>{});
    } else {
      return apply<typename formula_op_from<Formula>::type, Operands...>();
    }
  }
};

template <lowering_rules Rules, class Op, class... Operands>
using lowered_formula =
    decltype(lowering_of_derived<settled_formula<Op, typename Operands::type...>,
                                 Operands...>::type::template expression<Rules>());

}  // namespace loomtile::inline LOOMTILE_ISA::detail
