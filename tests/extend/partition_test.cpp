#include "extend/fixtures.hpp"

namespace extend_test::partition_test {
namespace {

using special = counting<lt::op::sigmoid>;

constexpr auto a = lt::input<"a", float, dyn>;
constexpr auto b = lt::input<"b", float, dyn>;
constexpr auto c = lt::input<"c", bool>;
constexpr auto d = lt::input<"d", bool>;

TEST_CASE("nested branches of the same kind of operator, of which only the one taken runs") {
  constexpr auto first = a + b;
  constexpr auto second = a + a;
  constexpr auto inner = lt::if_else(d, first, second);
  constexpr auto f = lt::if_else(c, inner, b + b);
  constexpr auto m = lt::partition(
      f, lt::region<"first">(first, lt::on<special>), lt::region<"second">(second, lt::on<special>),
      lt::region<"inner">(inner), lt::region<"else">(b + b, lt::on<cpu>));
  static_assert(lt::plan_of(m, cpu).calls == 3);
  call_log log;
  auto net = lt::compile(m, cpu, special{&log});
  const auto run = [&](bool outer, bool within) {
    return net(a = {1}, b = {10}, c = outer, d = within)[0];
  };
  CHECK(run(true, true) == 11);
  CHECK(run(true, false) == 2);
  CHECK(run(false, true) == 20);
  CHECK(log.runs == 2);

  // The whole's instances bind a function's inputs and its result.
  floats out(1);
  lt::compile(lt::function<"inner">(m), cpu).run(d = false, first = {5}, second = {6}, inner = out);
  CHECK(out[0] == 6);

  SUBCASE("an exception from a back end reaches the caller, and leaves the pipeline usable") {
    log.fails = true;
    CHECK_THROWS_AS(run(true, true), std::domain_error);
    auto copy = net;
    net = std::move(copy);
    CHECK(run(true, true) == 11);
  }
}

TEST_CASE("a region ends at values that are needed outside, or at from(...)") {
  constexpr auto shared = lt::relu(a);
  constexpr auto middle = shared * b;
  constexpr auto end = middle + shared;
  constexpr auto y = lt::sigmoid(shared) * end;
  CHECK(
      says(lt::to_string(lt::partition(y, lt::region<"r">(end))), "function r(%1, b) on the host"));
  CHECK(says(lt::to_string(lt::partition(y, lt::region<"r">(end, lt::from(middle)))),
             "function r(%1, %4)"));
  constexpr auto m = lt::partition(y, lt::region<"r">(end, lt::from(a), lt::on<special>));
  CHECK(says(lt::to_string(m), "return %2, %4"));
  oracle(y, {.runs = {{{0}}, {{7}}, {{40}}}}).check_equal(m, cpu);
  // No kernel crosses a border, even on the host.
  CHECK(lt::plan_of(y, cpu).kernels == 1);
  CHECK(lt::plan_of(lt::partition(y, lt::region<"r">(end)), cpu).kernels == 3);
}

TEST_CASE("regions merge unless that would make a cycle, also through an if_else") {
  constexpr auto first = a + b;
  static_assert(
      lt::plan_of(lt::partition(lt::relu(first) * first, lt::offload<special>()), cpu).calls == 1);
  constexpr auto through_host = lt::sigmoid(first) * first;
  constexpr auto through_choice = lt::if_else(c, first, b) * first;
  constexpr auto through_branch = lt::if_else(c, lt::relu(first), b) * first;
  static_assert(lt::plan_of(lt::partition(through_host, lt::offload<special>()), cpu).calls == 2);
  static_assert(lt::plan_of(lt::partition(through_choice, lt::offload<special>()), cpu).calls == 2);
  static_assert(lt::plan_of(lt::partition(through_branch, lt::offload<special>()), cpu).calls == 3);
  constexpr auto all = lt::outputs(through_host, through_choice, through_branch);
  support::sweep plan = several_runs();
  for (support::sizes& run : plan.runs) run.usual = {5};
  oracle(all, plan).check_equal(lt::partition(all, lt::offload<special>()), cpu);
}

TEST_CASE("constants are folded on the host, and given to a back end once") {
  constexpr auto x = lt::input<"x", float, 2, 3>;
  constexpr auto w = lt::param<"w", float, 3, 4> | lt::transpose() | lt::sigmoid();
  constexpr auto y = (x | lt::linear(w)) * lt::lit<2>;
  constexpr auto m = lt::partition(y, lt::offload<special>());
  static_assert(lt::plan_of(m, cpu).kernels == 0);
  CHECK(says(lt::to_string(m), "is given, in compile, %3 (48 bytes)"));
  CHECK(lt::compile(m, cpu, support::random_params{}).weight_bytes() == 0);
  oracle(y).check_equal(m, cpu);
}

TEST_CASE("a target as a back end takes the directives on its nodes") {
  constexpr auto product = a * b;
  constexpr auto m = lt::partition(lt::relu(product), lt::offload<cpu>());
  CHECK(says(lt::explain(m, reference),
             "the plan of cpu_0, which numbers its values anew: 1 kernel"));
  CHECK(says(lt::explain(m, reference, lt::at(product, lt::materialize)), "anew: 2 kernels"));
  CHECK(!lt::is_legal(m, reference, lt::at(product, lt::algorithm::winograd)));
  auto net = lt::compile(m, reference, lt::at(product, lt::materialize));
  const std::size_t before = net.workspace_bytes();
  net.reserve(a = lt::extents{1000}, b = lt::extents{1000});
  CHECK(net.workspace_bytes() - before >= 3900);
}

TEST_CASE("pictures box regions and kernels, and keep names as text") {
  constexpr auto odd = lt::input<"\"]; \\n &lt;", float, 2>;
  const std::string picture =
      lt::to_dot(lt::partition(lt::sigmoid(lt::relu(odd)), lt::offload<special>()), cpu);
  CHECK(says(picture, R"([label="\"]; \\n &amp;lt;\nf32[2]")"));
  CHECK(says(picture, "label=\"special_0 on special\""));
  CHECK(says(picture, "label=\"kernel 1\""));
}

}  // namespace
}  // namespace extend_test::partition_test
