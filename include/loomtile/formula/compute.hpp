// `compute`, which makes a tensor of a term.
#pragma once

#include <type_traits>
#include <utility>

#include "loomtile/formula/formula_op.hpp"
#include "loomtile/formula/from_term.hpp"
#include "loomtile/formula/terms.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Carries an error out to `compute`, where the compiler's trace of it is shortest.
template <message Why>
struct flawed {
  static constexpr message why = Why;
};

template <class Term>
inline constexpr term_nodes<Term::list::entry.size> nodes_of_term{Term::list::entry};

template <class Term, class... Variables>
struct written_formula {
  using nodes = term_nodes<Term::list::entry.size>;
  // nvcc refuses a static reference that would shorten this.
  static constexpr term_reader<nodes_of_term<Term>.room_for_formula(), nodes_of_term<Term>.count,
                               nodes>
      value{nodes_of_term<Term>, {Variables::value...}};

  template <int Place>
  static auto operand() {
    if constexpr (value.result.operands[Place].origin < 0) {
      return literal_expr<float, 0>{};
    } else {
      return typename subexpression<typename Term::list, value.operand(Place).id>::type{};
    }
  }

  /// What is wrong with the operands, if anything is.
  template <class... Operands>
  static constexpr message flaw_in() {
    constexpr bool is_open[] = {has_terms<Operands>..., false};
    for (int place = 0; place < int{sizeof...(Operands)}; ++place) {
      if (is_open[place])
        return {
            "`", value.operand(place).op->name, "` is applied to a term, and then used as a ",
            "tensor. Only element-wise operators take terms: put the term in a compute of its own"};
    }
    message why;
    const tensor_type types[] = {type_of<Operands>..., {}};
    formula_shape(why, value.result.view(), types);
    return why;
  }

  template <int... Place>
  static constexpr auto applied_to(std::integer_sequence<int, Place...> /*operands*/) {
    constexpr message why =
        value.why.empty() ? flaw_in<decltype(operand<Place>())...>() : value.why;
    if constexpr (why.empty()) {
      using op = typename formula_op_from<written_formula>::type;
      return apply<op, decltype(operand<Place>())...>();
    } else {
      return flawed<value.about(why)>{};
    }
  }
};

}  // namespace detail

/// `compute<i, j>(sum_over<k>(a(i, k) * b(k, j)))`
/// The tensor with an axis for each variable, whose elements a term gives. docs/formulas.md has the
/// rules.
template <auto... Variables, detail::term_like Term>
constexpr auto compute(Term /*term*/) {
  using term = decltype(detail::as_term<Term>());
  if constexpr (detail::refused<Term>) {
    return detail::refused_expr{};
  } else if constexpr (sizeof...(Variables) > max_rank ||
                       !(detail::is_variable<std::remove_cvref_t<decltype(Variables)>> && ...)) {
    detail::refusal<detail::message{
        "compute takes ", (sizeof...(Variables) > max_rank) ? "six variables at most" : "variables",
        ", each an index_var: compute<i, j>(a(j, i)). An extent goes in its variable: ",
        "index_var<\"i\", 3>"}>::report();
    return detail::refused_expr{};
  } else if constexpr (!detail::nodes_of_term<term>.why.empty()) {
    detail::refusal<detail::nodes_of_term<term>.why>::report();
    return detail::refused_expr{};
  } else {
    using written = detail::written_formula<term, std::remove_cvref_t<decltype(Variables)>...>;
    using result = decltype(written::applied_to(
        std::make_integer_sequence<int, written::value.result.operand_count>{}));
    if constexpr (expression<result>) {
      return result{};
    } else {
      detail::refusal<result::why>::report();
      return detail::refused_expr{};
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
