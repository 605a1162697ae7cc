// Formulas, einsums and stencils that cannot be.
#include <loomtile/loomtile.hpp>

namespace lt = loomtile;
using loomtile::literals::operator""_c;

constexpr auto a = lt::input<"a", float, 4>;
constexpr auto b = lt::input<"b", float, 4>;
constexpr auto m = lt::input<"m", float, 4, 6>;
constexpr auto places = lt::input<"places", lt::i32, 4>;
constexpr auto image = lt::input<"image", float, 1, 3, 8, 8>;
constexpr auto i = lt::index_var<"i">;
constexpr auto j = lt::index_var<"j">;
constexpr auto r = lt::index_var<"r", 3>;
constexpr auto s = lt::index_var<"s", 3>;

template <int... Place>
constexpr auto sum_of_many(std::integer_sequence<int, Place...> /*places*/) {
  return lt::compute<i>((lt::input<lt::name<2>({'A' + Place, 0}), float, 4>(i) + ...));
}

struct guided {
  static constexpr std::string_view name = "guided";
  template <class V>
  V operator()(const lt::window_cells<V, 3, 3>& x, const lt::window_cells<V, 3, 3>& guide) const {
    return x[0] * guide[0];
  }
};

#if defined(CASE_too_few_indices)
// expect: compute<i>(m(i)): `m` [4, 6] is read with 1 index. Give it 2, one for each axis
constexpr auto y = lt::compute<i>(m(i)) | lt::relu();
#elif defined(CASE_seven_indices)
// expect: compute<i, j>(m(i, j, i, j, i, ...)): `m` [4, 6] is read with 7 indices. Give it 2
constexpr auto y = lt::compute<i, j>(m(i, j, i, j, i, j, i));
#elif defined(CASE_tensor_with_no_index)
// expect: compute<i>(a(i) + b): `b` [4] is read with 0 indices. Give it 1
constexpr auto y = lt::compute<i>(a(i) + b);
#elif defined(CASE_plain_number_as_index)
// expect: compute<i>(m(i, ?)): the ? is a plain number. Write a constant in an index as 2_c
constexpr auto y = lt::compute<i>(m(i, 0));
#elif defined(CASE_product_of_variables)
// expect: compute<r, s>(a(r * s))
// expect: `r * s` is no index. One factor must be a constant
constexpr auto y = lt::compute<r, s>(a(r * s));
#elif defined(CASE_division_by_zero)
// expect: compute<i>(a(i / 0)): `i / 0` is no index. A divisor must be a positive constant
constexpr auto y = lt::compute<i>(a(i / 0_c));
#elif defined(CASE_fraction_in_an_index)
// expect: compute<i>(a(i * ?)): the ? is a float
// expect: i / 2_c
constexpr auto y = lt::compute<i>(a(i * 0.5F));
#elif defined(CASE_variable_added_to_data)
// expect: compute<i, r>(a(places(i) + r))
// expect: `r` is an index, and is used as a value. Write cast<i32>(r)
constexpr auto y = lt::compute<i, r>(a(places(i) + r));
#elif defined(CASE_float_as_index)
// expect: compute<i>(a(b(i))): an index from data holds f32. It must be an integer
constexpr auto y = lt::compute<i>(a(b(i)));
#elif defined(CASE_index_as_factor)
// expect: compute<i>(a(i) * i): `i` is an index, and is used as a value. Write cast<f
constexpr auto y = lt::compute<i>(a(i) * i);
#elif defined(CASE_function_of_an_index)
// expect: exp: an index is no value. Write cast<float>(i)
constexpr auto y = lt::compute<r>(lt::exp(r));
#elif defined(CASE_choice_of_indices)
// expect: where: an index is no value
constexpr auto y = lt::compute<r, s>(lt::where(r < s, r, s));
#elif defined(CASE_term_in_reshape)
// expect: reshape: a term such as a(i, j) is one element
// expect: compute<i, j>(...)
constexpr auto y = m(i, j) | lt::reshape(lt::shape<24>);
#elif defined(CASE_variable_on_two_axes)
// expect: compute<i, i>(a(i)): `i` names two axes. Give each its own variable
constexpr auto y = lt::compute<i, i>(a(i));
#elif defined(CASE_number_for_a_variable)
// expect: each an index_var: compute<i, j>(a(j, i))
constexpr auto y = lt::compute<3>(a(i));
#elif defined(CASE_free_variable)
// expect: compute<i>(m(i, j)): `j` is free. Put it in compute<...>, or in a reduction
constexpr auto y = lt::compute<i>(m(i, j));
#elif defined(CASE_variable_bound_again)
// expect: compute<i>(sum_over<i>(a(i))): `i` is bound again inside its own scope
constexpr auto y = lt::compute<i>(lt::sum_over<i>(a(i)));
#elif defined(CASE_sum_of_bool)
// expect: sum_over: an operand is bool[]. Give it a numeric type
constexpr auto y = lt::compute<>(lt::sum_over<i>(a(i) < b(i)));
#elif defined(CASE_argmax_of_two_variables)
// expect: argmax_over takes one variable
constexpr auto y = lt::compute<>(lt::argmax_over<r, s>(m(r, s)));
#elif defined(CASE_unequal_extents)
// expect: compute<i>(m(i, i)): `i` stands alone on axes of the extents 4 and 6. Make them equal
constexpr auto y = lt::compute<i>(m(i, i));
#elif defined(CASE_unused_variable)
// expect: compute<i, j>(a(i)): no read decides the extent of `j`. Give it one: index_var<"j", 3>
constexpr auto y = lt::compute<i, j>(a(i));
#elif defined(CASE_read_before_the_start)
// expect: compute<i>(a(i - 1)): the index `i - 1` reaches -1, outside axis 0 of [4]
// expect: or pad the tensor
constexpr auto y = lt::compute<i>(a(i - 1_c));
#elif defined(CASE_read_past_the_end)
// expect: compute<r, s>(a(r + s)), where r < 3, s < 3: the index `r + s` reaches 4
constexpr auto y = lt::compute<r, s>(a(r + s));
#elif defined(CASE_seventeen_tensors)
// expect: compute: it reads over 16 tensors. Split it into two formulas
constexpr auto y = sum_of_many(std::make_integer_sequence<int, 17>{});
#elif defined(CASE_equation_as_an_argument)
// expect: "ij,j->i"
// expect: loomtile: write einsum<
constexpr auto y = lt::einsum("ij,j->i", m, a) | lt::relu();
#elif defined(CASE_equation_lacks_an_operand)
// expect: einsum<"ij->i">: the equation names 1 operand, and the call has 2. Give each
constexpr auto y = lt::einsum<"ij->i">(m, a);
#elif defined(CASE_stencil_lacks_a_parameter)
// expect: guided: its function cannot be called with these operands
// expect: window_cells<V, 3, 3>
constexpr auto y = lt::stencil<guided>(image, image, a, a, lt::window<3>);
#elif defined(CASE_flawed_formula_measured)
// expect: `j` is free
#include <loomtile/measure/tune.hpp>
constexpr auto y = lt::compute<i>(m(i, j));
const auto found = lt::bench::tune(y, lt::target::cpu);
const lt::bench::subject timed("flawed", y, lt::target::cpu);
#elif defined(CASE_guide_of_another_size)
// expect: guided: the operand [1, 1, 8, 9] is taken as windows, so give it the rows and columns
constexpr auto y = image | lt::stencil<guided>(lt::input<"g", float, 1, 1, 8, 9>, lt::window<3>);
#else
constexpr auto y = lt::compute<i>(lt::sum_over<j>(m(i, j)) * a(places(i)) * lt::cast<float>(i));
constexpr auto filtered = image | lt::stencil<guided>(image, lt::window<3>);
#endif

void use() {
#if defined(CASE_term_compiled)
  // expect: a term such as a(i, j) is used outside a formula
  static_cast<void>(lt::compile(a(i) * b(i), lt::target::cpu));
#elif defined(CASE_tile_of_a_reduction)
  // expect: tile_by<j, 4> on compute [4]: it takes a variable of the result: i
  static_cast<void>(lt::compile(y, lt::target::cpu, lt::at(y, lt::tile_by<j, 4>)));
#elif defined(CASE_tile_of_no_formula)
  // expect: only a formula has variables
  static_cast<void>(lt::compile(a + b, lt::target::cpu, lt::at(a + b, lt::tile_by<i, 4>)));
#elif defined(CASE_tile_by_a_dim)
  // expect: tile_by takes an index_var of a formula
  static_cast<void>(lt::compile(y, lt::target::cpu, lt::at(y, lt::tile_by<lt::dim::c, 4>)));
#else
  static_cast<void>(sum_of_many(std::make_integer_sequence<int, 2>{}));
#endif
}
