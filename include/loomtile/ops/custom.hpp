// Users' operators: function objects over elements or windows, and whole operator types.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/core/math.hpp"
#include "loomtile/core/members.hpp"
#include "loomtile/ops/elementwise/arithmetic.hpp"
#include "loomtile/ops/window/cells.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// An element type as a value, for an operator type's shape rule.
using detail::dtype;
/// Text of a fixed capacity, in which a shape rule says what is wrong. What does not fit is
/// dropped.
using detail::message;
/// The sorts of node. An operator type is `opaque`, or else `elementwise`.
using detail::op_kind;
/// An index for each axis: the element that an operator type is asked for.
using detail::position;
/// Records a shape rule's fault: `return refuse(why, {"it takes a matrix"});`.
using detail::refuse;
/// What a shape rule knows of an operand, and says of the result.
using detail::tensor_type;

/// An answer of `custom_op::follows`: each part of the result needs the whole operand.
inline constexpr int needs_all = -1;
/// An answer of `custom_op::follows`: the result cannot be computed in parts along this axis.
inline constexpr int cannot_split = -2;

/// The base of a user's operator type. docs/custom-operators.md says which members to add.
struct custom_op : detail::op_base {
  /// Tells the planner that it is a user's. Do not hide it.
  static constexpr bool is_built_in = false;
  /// With `op_kind::elementwise`, an operator has `apply(values...)` to give its elements.
  static constexpr op_kind kind = op_kind::opaque;
  /// How to call it, for compile errors.
  static constexpr std::string_view usage = "f(x, others...) or x | f(others...)";

  /// The operand's axis that is read at the same index as the result's `axis`, or `needs_all` if
  /// there is none.
  static constexpr int follows(int /*operand*/, int /*axis*/, const tensor_type* /*operands*/) {
    return cannot_split;
  }
};

namespace detail {

template <class T>
concept named = requires { std::string_view(T::name); };

template <class Op>
constexpr std::string_view flaw_in() {
  constexpr bool names_cpu_kernel = !requires { &probe<Op>::run_on_cpu; };
  constexpr bool names_cuda_kernel = !requires { &probe<Op>::run_on_cuda; };
  if constexpr (!named<Op> || !requires { requires Op::arity >= 1 && Op::arity <= max_arity; }) {
    return "needs a static constexpr `name`, and an `arity` from 1 to 6";
  } else if constexpr (std::is_final_v<Op>) {
    return "must not be final, because rules and back ends are given a type derived from it";
  } else if constexpr (Op::kind == op_kind::elementwise) {
    return requires { &probe<Op>::apply; } ? "needs `apply(values...)`"
           : names_cpu_kernel || names_cuda_kernel
               ? "that is element-wise cannot have a kernel. Drop its `kind`, and write `at`"
               : "";
  } else if constexpr (Op::kind != op_kind::opaque) {
    return "may have no `kind` but op_kind::elementwise";
  } else if constexpr (requires { &probe<Op>::at; }) {
    return "needs `at(index, operands...)`, its definition";
  } else if constexpr ((names_cpu_kernel && !requires {
                         requires std::is_pointer_v<decltype(&Op::run_on_cpu)>;
                       }) || (names_cuda_kernel && !requires {
                         requires std::is_pointer_v<decltype(&Op::run_on_cuda)>;
                       })) {
    return "must have each kernel as one static function that is not a template";
  } else {
    return "";
  }
}

template <class Op>
constexpr auto function_of_type() {
  if constexpr (flaw_in<Op>().empty()) {
    return plain_function<Op>{};
  } else {
    refusal<message{"function_for: an operator type ", flaw_in<Op>()}>::report();
    return [](const auto&... /*arguments*/) { return refused_expr{}; };
  }
}

}  // namespace detail

/// Calls an operator type as the built-in ones are: `constexpr function_for<my_op> my{};`.
template <std::derived_from<custom_op> Op>
using function_for = decltype(detail::function_of_type<Op>());

namespace detail {

/// Kernels construct their own function object, so it must have no state.
template <class F>
concept stateless_functor = named<F> && std::is_empty_v<F> && std::default_initializable<F>;

// The id of a user's operator hashes the spelling of its type. So tuning records depend on the
// names and template parameters of `map_op` and `stencil_op`, and on those of `window_spec`.
template <class F, class Result, int Arity>
struct map_op : custom_op {
  using functor = F;
  using result_type = Result;
  static constexpr std::string_view name = F::name;
  static constexpr op_kind kind = op_kind::elementwise;
  static constexpr int arity = Arity;

  static constexpr tensor_type shape(message& why, const auto&... operands) {
    tensor_type result;
    for (const tensor_type& each : {operands...}) {
      if (why.empty()) result = broadcast_shapes(why, result, each);
    }
    return {dtype_of<Result>, result.shape};
  }
};

template <class F, class... Taken>
constexpr int operands_taken() {
  if constexpr (sizeof...(Taken) > max_arity) {
    return 0;
  } else if constexpr (std::is_invocable_v<F, Taken...>) {
    return sizeof...(Taken);
  } else {
    return operands_taken<F, float, Taken...>();
  }
}

template <class F>
struct map_signature {
  static constexpr std::string_view name = F::name;
  static constexpr std::string_view usage =
      "map<F>(x, others...), with an operand for each of F's parameters";
  static constexpr int arity = operands_taken<F, float>();
  static constexpr option_kinds accepted{};
  static_assert(arity > 0,
                "loomtile: map<F> needs a call operator that takes one to six values: template "
                "<class V> LOOMTILE_HOST_DEVICE V operator()(V x) const");

  template <class X, class... Others>
  struct operator_on {
    using returned = std::invoke_result_t<F, element_t<X>, element_t<Others>...>;
    using type = map_op<F, std::conditional_t<std::floating_point<returned>, float, returned>,
                        1 + sizeof...(Others)>;
  };
  template <options, class... Operands>
  using op = typename operator_on<Operands...>::type;
};

constexpr bool check_cells(message& why, const window_spec& window) {
  constexpr index_t most = 121;
  if (index_t{window.rows.size} * window.columns.size <= most) return true;
  why.add({"a stencil's window may have ", most, " cells. For more, write a formula"});
  return false;
}

/// A stencil of one operand. formula/stencil.hpp has the others, and the public name.
template <class F, window_spec Window>
struct stencil_op : custom_op {
  using functor = F;
  using result_type = float;
  static constexpr std::string_view name = F::name;
  static constexpr op_kind kind = op_kind::windowed;
  static constexpr int arity = 1;
  static constexpr pattern form = pattern::pooling;
  static constexpr window_spec window = Window;
  static constexpr bool uses_count = false;
  template <window_spec Other, int /*Groups*/>
  using over = stencil_op<F, Other>;
  template <class V>
  using cells_of = window_cells<V, Window.rows.size, Window.columns.size>;

  /// What padding holds.
  template <class T>
  static constexpr T init = [] {
    if constexpr (requires { F::padding; })
      return static_cast<T>(finite_if_assumed(static_cast<float>(F::padding)));
    return T{0};
  }();

  static constexpr void describe(message& text) {
    describe_list(text, "window", {Window.rows.size, Window.columns.size});
    Window.describe(text);
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_cells(why, Window)) return {};
    if (!std::is_invocable_v<F, cells_of<float>&>) {
      return refuse(why, {"its function cannot be called with a window of ", Window.rows.size, "x",
                          Window.columns.size, " cells"});
    }
    return check_image(why, x) && check_float(why, "input", x) ? slide_over(why, Window, x, x[1])
                                                               : tensor_type{};
  }

  LOOMTILE_HOST_DEVICE static cells_of<float> cells(const position& index, const auto& x) {
    constexpr window_spec own = Window;
    constexpr float padding = init<float>;
    const placed_slide rows = own.over_rows(x.extent(2));
    const placed_slide columns = own.over_columns(x.extent(3));
    cells_of<float> seen;
    LOOMTILE_UNROLL()
    for (int place = 0; place < seen.size; ++place) {
      const index_t row = rows.input_at(index[2], place / seen.columns);
      const index_t column = columns.input_at(index[3], place % seen.columns);
      seen[place] =
          rows.inside(row) && columns.inside(column) ? x(index[0], index[1], row, column) : padding;
    }
    return seen;
  }
};

/// Stands in for `map<F>` or `stencil<F>`, to say what `F` lacks.
template <class F>
struct unfit_functor {
  constexpr refused_expr operator()(const auto&... /*arguments*/) const {
    static_assert(
        stateless_functor<F>,
        "loomtile: the F of map<F> and stencil<F> needs a `static constexpr std::string_view "
        "name`, and no data. Pass a run-time number as an operand: an input of rank 0");
    return {};
  }
};

template <class F, class Function>
using function_of_functor = std::conditional_t<stateless_functor<F>, Function, unfit_functor<F>>;

}  // namespace detail

/// `x | map<F>(others...)`
/// Applies `F` to each element of its operands, which broadcast. It fuses as a built-in activation
/// does.
template <class F>
inline constexpr detail::function_of_functor<F, detail::operator_function<detail::map_signature<F>>>
    map{};

}  // namespace loomtile::inline LOOMTILE_ISA
