// Rewrites, partitions and users' operators that cannot be.
#include <loomtile/loomtile.hpp>

namespace lt = loomtile;

constexpr auto a = lt::input<"a", float, 4>;
constexpr auto b = lt::input<"b", float, 4>;
constexpr auto c = lt::input<"c", bool>;
constexpr auto sum = a + b;
constexpr auto active = lt::relu(sum);
constexpr auto y = lt::if_else(c, active, a* b);

struct special {
  static constexpr std::string_view name = "special";
  static constexpr bool supports(lt::is<lt::op::add, lt::op::multiply, lt::op::if_else> auto /*op*/,
                                 auto... /*operands*/) {
    return true;
  }
  auto prepare(auto function, const auto&... params) const {
    return lt::compile(function, lt::target::reference, params...);
  }
  explicit special(int /*device*/) {}
};

constexpr auto swap = [](lt::is<lt::op::add> auto add, auto p, auto q) { return add(q, p); };

struct scale {
  static constexpr std::string_view name = "scale";
#if defined(CASE_functor_with_data)
  // expect: Pass a run-time number as an operand
  float factor = 2;
#endif
  auto operator()(auto x) const { return x; }
};
constexpr auto scaled = lt::map<scale>(a);

template <auto Function>
struct by_lanes {
  static constexpr std::string_view name = "by_lanes";
  auto operator()(auto x) const { return lt::math::each_lane(x, Function); }
};
constexpr auto add_one = [](float x) { return x + 1; };
constexpr auto double_it = [](float x) { return x * 2; };

struct copy_op : lt::custom_op {
  static constexpr std::string_view name = "copy";
  static constexpr int arity = 1;
  static constexpr lt::tensor_type shape(lt::message& /*why*/, const lt::tensor_type& x) {
    return x;
  }
  static float at(const lt::position& index, const auto& x) { return x[index]; }
#if defined(CASE_kernel_is_a_template)
  // expect: must have each kernel as one static function that is not a template
  static void run_on_cpu(auto /*out*/, auto /*x*/) {}
#endif
};
constexpr auto copied = lt::function_for<copy_op>{}(a);

void use() {
#if defined(CASE_operators_look_alike)
  // expect: two_operators_look_alike_so_give_each_its_own_name
#if defined(__clang__)  // which spells lambdas apart
  static_assert(lt::detail::hash_claim<1, int>::hash == lt::detail::hash_claim<1, char>::hash);
#endif
  lt::map<by_lanes<add_one>>(a) + lt::map<by_lanes<double_it>>(a);
#elif defined(CASE_rule_changes_a_shape)
  // expect: rewrite: a rule turns add f32[4] into concat f32[8]. A replacement must keep the shape
  lt::rewrite(y + (b + b), [](lt::is<lt::op::add> auto, auto p, auto q) {
    return lt::concat(p, q, lt::axis<0>);
  });
#elif defined(CASE_only_where_no_rule_applies)
  // expect: rewrite: no rule applies to relu [4], which only(...) names
  lt::rewrite(y, swap, lt::only(active));
#elif defined(CASE_only_a_stranger)
  // expect: rewrite: only(...) names `add`, which is not an operator of this expression
  lt::rewrite(y, swap, lt::only(b + b));
#elif defined(CASE_directive_on_a_removed_node)
  // expect: the schedule names a add that is not part of the expression
  // expect: A rewrite makes new instances
  static_cast<void>(
      lt::compile(lt::rewrite(y, swap), lt::target::cpu, lt::at(sum, lt::materialize)));
#elif defined(CASE_node_in_two_regions)
  // expect: region<"else">: add [4] is in the region `then` too
  // expect: make two of it with | tag<...>
  lt::partition(lt::if_else(c, a + b, a + b), lt::region<"then">(a + b), lt::region<"else">(a + b));
#elif defined(CASE_back_end_lacks_an_operator)
  // expect: region<"then">: the back end `special` does not support relu [4]
  lt::partition(y, lt::region<"then">(active, lt::on<special>));
#elif defined(CASE_region_across_branches)
  // expect: are needed in different branches of an if_else
  lt::partition(y, lt::region<"both">(lt::outputs(sum, a * b), lt::on<special>));
#elif defined(CASE_branch_outside_its_region)
  // expect: region<"outer">: it holds an if_else, and
  // expect: where it would always run
  lt::partition(y, lt::region<"outer">(y, lt::on<special>), lt::region<"then">(active));
#elif defined(CASE_region_in_a_cycle)
  // expect: region<"r">: a value leaves it and comes back
  lt::partition(active * b, lt::region<"r">(lt::outputs(sum, active * b), lt::on<special>),
                lt::region<"host">(active));
#elif defined(CASE_no_such_function)
  // expect: no region has this name. There are `special_0`, `special_1`
  lt::function<"special">(lt::partition(y, lt::offload<special>()));
#elif defined(CASE_directive_on_a_back_end)
  // expect: materialize on add [4]: it runs on the back end `special`, which takes no schedule
  static_cast<void>(lt::compile(lt::partition(y, lt::offload<special>()), lt::target::cpu,
                                lt::at(sum, lt::materialize), special(0)));
#elif defined(CASE_back_end_not_given)
  // expect: the back end `special` has no default constructor
  static_cast<void>(lt::compile(lt::partition(y, lt::offload<special>()), lt::target::cpu));
#elif defined(CASE_branches_differ)
  // expect: if_else: the branches are f32[4] and f32[3]
  lt::if_else(c, a, b | lt::slice(lt::range<1>));
#elif defined(CASE_concat_without_an_axis)
  // expect: concat: an option is missing. Write concat(a, b, ..., axis<1>)
  lt::concat(a, b);
#elif defined(CASE_reshape_loses_elements)
  // expect: reshape: the input [4] has 4 elements
  a | lt::reshape(lt::shape<3, lt::infer>);
#elif defined(CASE_gather_by_floats)
  // expect: gather: the indices are f32[4]. They must be integers
  lt::gather(a, b);
#else
  constexpr auto tagged = lt::if_else(c, sum | lt::tag<"first">, sum);
  static_cast<void>(
      lt::compile(lt::partition(tagged, lt::region<"then">(lt::operand<1>(tagged), lt::on<special>),
                                lt::region<"else">(sum)),
                  lt::target::cpu, special(0)));
  static_cast<void>(lt::compile(lt::rewrite(tagged, swap, lt::only(sum)), lt::target::cpu,
                                lt::at<"first">(lt::materialize)));
#endif
}
