// What `tune` tries when it has no space, and how it joins the winners. Nothing here depends on how
// long a kernel takes, but that a copy is quicker than an operator that sleeps.
#include <doctest/doctest.h>

#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <utility>

#include "emulator/machine.hpp"
#include "loomtile/bench.hpp"
#include "support/processors.hpp"

namespace search_test {
namespace {

namespace lt = loomtile;
using doctest::Contains;
using lt::dim;
using lt::target::cpu;
using support::sixteen_lanes;

/// The proposals of the default search, each as `operator: directives;`.
template <class Computation, class Target>
std::string proposed(Computation /*computation*/, Target /*target*/) {
  using request = lt::detail::plan_request<Computation, Target, lt::detail::schedule_list<>>;
  const auto& proposals = lt::detail::default_search<request>::proposals;
  std::string text;
  for (const lt::detail::proposal& each : std::span(proposals.of, proposals.of + proposals.count)) {
    const int root = lt::detail::planned::steps<request>.steps[each.step].root;
    text += lt::detail::join({lt::detail::planned::graph<request>[root].op->name, ":"});
    for (int i = 0; i < each.change.count; ++i)
      text += lt::detail::join({" ", spelling_of(each.change.orders[i]).view()});
    text += ";\n";
  }
  return text;
}

constexpr auto x = lt::input<"x", float, 1, 32, 40, 40>;
constexpr auto first = x | lt::conv2d(lt::param<"a", float, 32, 32, 3, 3>, lt::padding<1>);
constexpr auto second = first | lt::conv2d(lt::param<"b", float, 32, 32, 1, 1>) | lt::relu();

TEST_CASE("a chain of layers has other cores, vector axes, borders and bands") {
  const std::string text = proposed(second, sixteen_lanes);
  CHECK(text.c_str() == Contains("conv2d: algorithm::winograd"));
  CHECK(text.c_str() == Contains("relu: algorithm::direct vectorize<dim::w>"));
  CHECK(text.c_str() == Contains("relu: algorithm::direct vectorize<dim::c>"));
  CHECK(text.c_str() == Contains("conv2d: materialize;"));
  CHECK(text.c_str() == Contains("relu: tile<dim::h, 8>;"));
  CHECK(proposed(second + first, sixteen_lanes).c_str() == Contains("conv2d: fuse;"));
}

TEST_CASE("each class has variations of its own") {
  constexpr auto stack = lt::input<"stack", float, 2, 200, 200>;
  CHECK(proposed(stack | lt::matmul(stack), sixteen_lanes) ==
        "matmul: tile<dim::w, 32>;\nmatmul: tile<dim::h, 48>;\nmatmul: tile<dim::h, 12>;\n");
  constexpr auto image = lt::input<"image", float, 1, 1, 200, 200>;
  CHECK(proposed(image | lt::conv2d(lt::param<"f", float, 1, 1, 3, 3>), sixteen_lanes).c_str() ==
        Contains("conv2d: tile<dim::h, 2>;"));
  CHECK(proposed(x * x, sixteen_lanes) == "multiply: vectorize<dim::c>;\n");
  CHECK(proposed(stack | lt::softmax(lt::axis<2>), sixteen_lanes).empty());
  CHECK(proposed(second, lt::target::reference).empty());
  const std::string on_gpu = proposed(first, emulator::target);
  CHECK(on_gpu.c_str() == Contains("thread_tile"));
  CHECK(on_gpu.find("algorithm") == std::string::npos);
}

constexpr auto rows = lt::input<"rows", float, lt::dyn, 1, lt::dyn, lt::dyn>;
constexpr auto pooled = rows | lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>);
constexpr auto filtered = pooled | lt::conv2d(lt::param<"f", float, 1, 1, 3, 3>, lt::padding<1>);
constexpr auto flipped = filtered | lt::pad(lt::padding<1>, lt::border::reflect);

template <auto Schedule>
auto plan_with() {
  return lt::detail::compiled_plan_of<lt::detail::request_for<flipped, cpu, Schedule>>();
}

TEST_CASE("a combined plan is the plan of the merged schedule, and takes no step twice") {
  constexpr auto stored = lt::at(pooled, lt::materialize);
  constexpr auto banded = lt::at(flipped, lt::tile<dim::h, 5>);
  lt::detail::combined_plan<lt::detail::request_for<flipped, cpu, lt::empty_schedule>> plan;
  CHECK(plan.take(plan_with<stored>()));
  CHECK(plan.take(plan_with<banded>()));
  CHECK(!plan.take(plan_with<lt::at(pooled, lt::tile<dim::h, 3>)>()));
  CHECK(plan.explanation("") == lt::explain(flipped, cpu, stored + banded));
}

struct plain_op : lt::custom_op {
  static constexpr std::string_view name = "twice";
  static constexpr int arity = 1;
  static constexpr lt::tensor_type shape(lt::message& /*why*/, const lt::tensor_type& in) {
    return in;
  }
  static float at(const lt::position& index, const auto& in) { return 2 * in[index]; }
};

struct slow_op : plain_op {
  static void run_on_cpu(lt::tensor_view<float> out, lt::tensor_view<const float> in) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    out(0) = 2 * in(0);
  }
};

/// It offers to run every step by its definition, which here is always quicker.
struct doubting_cpu : std::remove_cv_t<decltype(cpu)> {
  static constexpr lt::detail::variation_list variations_for(const auto& /*step*/) {
    lt::detail::variation_list list;
    list.add({lt::algorithm::generic.value});
    return list;
  }
};

constexpr auto one = lt::input<"one", float, 1>;

TEST_CASE("the winners of two steps are timed, recorded and compiled together") {
  constexpr lt::function_for<slow_op> slow;
  auto found =
      lt::bench::tune(slow(slow(one)), doubting_cpu{}, {.seconds = 0, .progress = nullptr});
  REQUIRE(found.times.rows.size() == 4);
  CHECK(found.winner == 3);
  CHECK(found.timed.name().c_str() == Contains(") + at("));
  CHECK(found.record.c_str() ==
        Contains(">(loomtile::algorithm::generic) +\n    loomtile::at_id<"));
  auto copy = std::exchange(found.best, {});
  CHECK(decltype(copy)(copy)(one = {3})[0] == 12);
  CHECK(lt::explain(copy).find("own kernel") == std::string::npos);
}

TEST_CASE("rows name a formula's variables, and a record declares those that it names") {
  constexpr auto i = lt::index_var<"i">;
  constexpr auto j = lt::index_var<"j">;
  constexpr auto matrix = lt::input<"matrix", float, 9, 20>;
  constexpr auto y = lt::compute<i, j>(matrix(i, j + lt::lit<1>) - matrix(i, j));
  constexpr auto tiled = lt::at(y, lt::tile<dim::n, 2>, lt::vectorize_along<j>);
  const auto found =
      lt::bench::tune(y, cpu, {.seconds = 0, .progress = nullptr}, lt::bench::space(tiled));
  CHECK(found.times.rows.back().name == "at(%1, tile_by<i, 2>, vectorize_along<j>)");
  CHECK(lt::detail::spelled_directive(tiled.entries[1].order, "loomtile::") ==
        "loomtile::vectorize_along<loomtile::index_var<\"j\">>");
  static_assert(lt::is_legal(y, cpu, lt::at(y, lt::tile_by<lt::index_var<"j", 3>, 8>)));
}

TEST_CASE("with nothing to try, the report and the record say why") {
  std::ostringstream report;
  const auto found = lt::bench::tune(lt::function_for<plain_op>{}(x), cpu, {.progress = &report});
  CHECK(found.times.rows.size() == 1);
  for (const std::string& text : {report.str(), found.record}) {
    CHECK(text.c_str() == Contains("Nothing to try, so the empty schedule stands"));
    CHECK(text.c_str() == Contains("for twice, an estimated 100% of the time"));
    CHECK(text.c_str() == Contains("write it as a formula"));
  }
}

}  // namespace
}  // namespace search_test
