// Einstein's notation. Operands are multiplied in pairs from the left, and each pair becomes views
// around one `matmul`.
#pragma once

#include <bit>
#include <tuple>

#include "loomtile/ops/contraction/einsum_equation.hpp"
#include "loomtile/ops/contraction/matmul.hpp"
#include "loomtile/ops/reduction/reduce.hpp"
#include "loomtile/ops/reindexing/diagonal.hpp"
#include "loomtile/ops/reindexing/regrouping.hpp"
#include "loomtile/ops/reindexing/unit_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// An expression, and a label for each of its axes.
template <axis_labels Labels, class E>
struct labelled {
  using type = E;
  static constexpr axis_labels labels = Labels;
  static constexpr index_t extent(char label) { return type_of<E>[Labels.find(label)]; }
};

/// `Op` of the axis that each of `Wanted` has among `Labels`.
template <template <int...> class Op, axis_labels Wanted, axis_labels Labels, int... Place>
static constexpr auto with_places() {
  if constexpr (sizeof...(Place) == Wanted.count) {
    return Op<Place...>{};
  } else {
    return with_places<Op, Wanted, Labels, Place..., Labels.find(Wanted.of[sizeof...(Place)])>();
  }
}

constexpr bool same_order(const axis_labels& a, const axis_labels& b) {
  return std::string_view(a.begin(), a.end()) == std::string_view(b.begin(), b.end());
}

/// Leaves one axis for each label of `Kept` that `X` has, by diagonals and sums.
template <axis_labels Kept, class X>
static constexpr auto narrowed(X x) {
  constexpr axis_labels distinct = X::labels.within(X::labels);
  constexpr unsigned summed = distinct.axes_outside(Kept);
  if constexpr (distinct.count < X::labels.count) {
    using diagonal = decltype(with_places<diagonal_op, X::labels, X::labels.within(X::labels)>());
    return narrowed<Kept>(labelled<distinct, applied<diagonal, typename X::type>>{});
  } else if constexpr (summed != 0) {
    using sum = reduce_op<reduction::sum, summed, false>;
    return labelled<distinct.within(Kept), applied<sum, typename X::type>>{};
  } else {
    return x;
  }
}

/// The expression with its axes in this order. A label that it lacks gets an axis of extent 1, and
/// one that `Order` lacks must be of such an axis.
template <axis_labels Order, class X>
static constexpr auto arranged(X /*x*/) {
  using E = typename X::type;
  constexpr axis_labels own = Order.within(X::labels);
  constexpr unsigned dropped = X::labels.axes_outside(Order);
  constexpr unsigned added = Order.axes_outside(X::labels);
  if constexpr (dropped != 0) {
    return arranged<Order>(labelled<X::labels.within(Order), applied<squeeze_op<dropped>, E>>{});
  } else if constexpr (!same_order(own, X::labels)) {
    // With `own` as its argument here, nvcc crashes.
    using transposing = decltype(with_places<transpose_op, Order.within(X::labels), X::labels>());
    return arranged<Order>(labelled<own, applied<transposing, E>>{});
  } else if constexpr (added != 0) {
    return apply<unsqueeze_op<added, std::popcount(added)>, E>();
  } else {
    return E{};
  }
}

/// The labels of a matrix's own axes, while they stand for several others or for none.
inline constexpr axis_labels rows_label{{'-'}, 1};
inline constexpr axis_labels columns_label{{'|'}, 1};

/// `labels`, with `with` in place of the adjacent labels `run`.
constexpr axis_labels replaced(const axis_labels& labels, const axis_labels& run,
                               const axis_labels& with) {
  const int first = labels.find(*run.begin());
  const axis_labels before = labels.filtered([&](char own) { return labels.find(own) < first; });
  return before + with + labels.without(run);
}

/// The adjacent axes `Run` become one, labelled `Whole`.
template <axis_labels Run, axis_labels Whole, class X>
static constexpr auto joined(X x) {
  constexpr int first = X::labels.find(*Run.begin());
  if constexpr (Run.count == 0) {
    return x;
  } else if constexpr (Run.count == 1) {
    return labelled<replaced(X::labels, Run, Whole), typename X::type>{};
  } else {
    return labelled<replaced(X::labels, Run, Whole),
                    applied<merge_axes_op<first, first + Run.count>, typename X::type>>{};
  }
}

/// The reverse, with the extents that `Source` has.
template <axis_labels Run, axis_labels Whole, class Source, int... Inner, class X>
static constexpr auto parted(X x) {
  constexpr int next = sizeof...(Inner) + 1;
  if constexpr (Run.count == 0) {
    return labelled<X::labels.without(Whole), decltype(arranged<X::labels.without(Whole)>(x))>{};
  } else if constexpr (Run.count == 1) {
    return labelled<replaced(X::labels, Whole, Run), typename X::type>{};
  } else if constexpr (next < Run.count) {
    return parted<Run, Whole, Source, Inner..., int{Source::extent(Run.of[next])}>(x);
  } else {
    using split = split_axis_op<X::labels.find(*Whole.begin()), Inner...>;
    return labelled<replaced(X::labels, Whole, Run), applied<split, typename X::type>>{};
  }
}

/// The last of an operand's `free` axes that can be joined and parted again, since all but the
/// first are static. Any others go into the stack of matrices.
template <class X>
constexpr axis_labels matrix_side(const axis_labels& free, int most) {
  int first = free.count - 1;
  while (first > 0 && free.count - first < most && X::extent(free.of[first]) > 0) --first;
  return free.filtered([&](char label) { return free.find(label) >= first; });
}

/// An operand as a stack of matrices, whose two axes are made of `First` and of `Second`. Leading
/// axes of the stack that it lacks are left to broadcasting.
template <axis_labels Stack, axis_labels First, axis_labels Second, class X>
static constexpr auto as_matrices(X x) {
  constexpr axis_labels own = Stack.within(X::labels);
  constexpr axis_labels stack = Stack.filtered(
      [&](char label) { return own.count > 0 && Stack.find(label) >= Stack.find(*own.begin()); });
  using in_order = labelled<own + First + Second, decltype(arranged<own + First + Second>(x))>;
  return arranged<stack + rows_label + columns_label>(
      joined<Second, columns_label>(joined<First, rows_label>(in_order{})));
}

/// Sums the products over the labels that `Kept` lacks, which both operands have.
template <axis_labels Kept, class A, class B>
static constexpr auto as_matrix_product(A a, B b) {
  constexpr axis_labels terms = A::labels.without(Kept);
  constexpr axis_labels shared = A::labels.within(B::labels).without(terms);
  // With no shared axis, the leading axes of `a` are rows as they stand.
  constexpr axis_labels rows =
      matrix_side<A>(A::labels.without(B::labels), shared.count == 0 ? 1 : max_rank);
  constexpr axis_labels columns = matrix_side<B>(B::labels.without(A::labels), max_rank);
  constexpr axis_labels stack = (shared + A::labels + B::labels).without(terms + rows + columns);
  using product = applied<matmul_op, decltype(as_matrices<stack, rows, terms>(a)),
                          decltype(as_matrices<stack, terms, columns>(b))>;
  return parted<rows, rows_label, A>(
      parted<columns, columns_label, B>(labelled<stack + rows_label + columns_label, product>{}));
}

/// The labels of `X` that stay until it meets `Other`. One that broadcasts is summed before.
template <class X, class Other>
constexpr axis_labels needed_for(const axis_labels& kept) {
  return X::labels.filtered([&](char label) {
    return kept.has(label) ||
           (Other::labels.has(label) && (X::extent(label) == 1) == (Other::extent(label) == 1));
  });
}

/// The product of two operands, summed over the labels that `Kept` lacks.
template <axis_labels Kept, class GivenA, class GivenB>
static constexpr auto contracted(GivenA given_a, GivenB given_b) {
  using A = decltype(narrowed<needed_for<GivenA, GivenB>(Kept)>(given_a));
  using B = decltype(narrowed<needed_for<GivenB, GivenA>(Kept)>(given_b));
  constexpr axis_labels all = A::labels + B::labels;
  if constexpr (all.without(Kept).count == 0) {
    constexpr axis_labels order = Kept.within(all);
    return labelled<order, decltype(arranged<order>(A{}) * arranged<order>(B{}))>{};
  } else if constexpr (all.count == A::labels.count && all.count == B::labels.count) {
    return narrowed<Kept>(labelled<all, decltype(arranged<all>(A{}) * arranged<all>(B{}))>{});
  } else if constexpr (A::type::root::op::kind == op_kind::param) {
    return as_matrix_product<Kept>(B{}, A{});  // weights are packed once if they are on the right
  } else {
    return as_matrix_product<Kept>(A{}, B{});
  }
}

template <name Equation, class... Operands>
struct einsum_call {
  static constexpr einsum_equation<sizeof...(Operands)> equation{Equation.view(),
                                                                 {type_of<Operands>...}};

  template <int Place>
  using operand =
      labelled<equation.terms[Place], std::tuple_element_t<Place, std::tuple<Operands...>>>;

  /// `Product` is that of the operands before `Place`.
  template <int Place, class Product>
  static constexpr auto from(Product product) {
    if constexpr (Place == sizeof...(Operands)) {
      return arranged<equation.result>(narrowed<equation.result>(product));
    } else {
      return from<Place + 1>(contracted<equation.needed_after(Place)>(product, operand<Place>{}));
    }
  }
};

}  // namespace detail

/// `einsum<"bhqd,bhkd->bhqk">(q, k)`
/// Sums of products in Einstein's notation, as in NumPy. Operands are multiplied in pairs from the
/// left.
template <name Equation, expression First, expression... Rest>
constexpr auto einsum(First /*first*/, Rest... /*rest*/) {
  using call = detail::einsum_call<Equation, First, Rest...>;
  if constexpr ((detail::refused<First> || ... || detail::refused<Rest>)) {
    return detail::refused_expr{};
  } else if constexpr (!call::equation.why.empty()) {
    detail::refusal<detail::message{"einsum<\"", Equation.view(),
                                    "\">: ", call::equation.why.view()}>::report();
    return detail::refused_expr{};
  } else {
    return call::template from<1>(typename call::template operand<0>{});
  }
}

// For a call with no template argument. Compilers print its line, and so its equation.
#if defined(__clang__)  // which follows a call of a deleted function with more errors
template <class... Arguments>
  requires(expression<Arguments> || ...)
__attribute__((
    unavailable("loomtile: write einsum<\"ij,jk->ik\">(a, b)"))) constexpr detail::refused_expr
einsum(Arguments... /*arguments*/) {
  return {};
}
#else
template <expression First, class... Rest>
void einsum(const char*, First, Rest...) = delete;  // loomtile: write einsum<"ij,jk->ik">(a, b)
#endif

}  // namespace loomtile::inline LOOMTILE_ISA
