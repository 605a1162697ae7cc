// Seeded random graphs. A few are expressions that run, and thousands are values that are only
// partitioned.
#include <random>

#include "extend/fixtures.hpp"
#include "support/seeds.hpp"

namespace extend_test::random_graphs_test {
namespace {

template <std::uint64_t Seed>
constexpr auto random_step(auto x, auto y, auto z) {
  constexpr std::uint64_t kind = Seed % 8;
  if constexpr (kind == 0) {
    return x + y;
  } else if constexpr (kind == 1) {
    return x * z;
  } else if constexpr (kind == 2) {
    return lt::sigmoid(x) - y;
  } else if constexpr (kind == 3) {
    return lt::if_else(lt::input<"c" + lt::digits<Seed / 8 % 2>, bool>, lt::relu(x), y * z);
  } else if constexpr (kind == 4) {
    return lt::concat(x | lt::slice(axis<2>, range<2>),
                      lt::relu(z) | lt::slice(axis<2>, range<0, 2>), axis<2>);
  } else if constexpr (kind == 5) {
    return (y | lt::transpose(lt::perm<0, 1, 3, 2>)) + x;
  } else if constexpr (kind == 6) {
    return x | lt::max_pool2d(lt::window<3>, lt::stride<1>, lt::padding<1>);
  } else {
    return x | lt::conv2d(lt::param<"w", float, 2, 2, 3, 3>, lt::padding<1>);
  }
}

/// Each step reads the last three values.
template <std::uint64_t Seed, int Steps>
constexpr auto random_graph(auto x, auto y, auto z) {
  if constexpr (Steps == 0) {
    return lt::outputs(x, z | lt::tag<"early">);
  } else {
    return random_graph<lt::detail::mix(Seed, 1), Steps - 1>(random_step<Seed>(x, y, z), x, y);
  }
}

template <std::uint64_t Seed>
void check_random_graph() {
  constexpr auto x = lt::input<"x", float, 1, 2, 5, 5>;
  constexpr auto graph = random_graph<lt::detail::mix(Seed, 0), 7>(x, lt::relu(x), -x);
  constexpr auto split = lt::rewrite(graph, lt::split_along < Seed % 2 == 0 ? dim::c : dim::h, 2 >);
  using special = counting<lt::op::sigmoid, lt::op::max_pool2d, lt::op::slice>;
  INFO(lt::to_string(graph));
  const oracle expected(graph, several_runs());
  expected.check_equal(split, cpu, lt::everywhere(lt::algorithm::generic));
  expected.check_equal(lt::partition(graph, lt::offload<special>(lt::min_work<Seed % 4 * 30>)), cpu,
                       lt::everywhere(lt::algorithm::generic));
}

TEST_CASE("rewrites and partitions keep the results") {
  support::for_each_seed<1, 2, 3>([]<std::uint64_t Seed>() { check_random_graph<Seed>(); });
}

TEST_CASE("a second plan of the same size is what the passes give at run time") {
  namespace in = lt::detail;
  constexpr auto y = support::resnet_stem(lt::input<"x", float, 1, 3, 32, 32>);
  const auto compare = [&]<class Target>(Target /*target*/) {
    using request = in::plan_request<std::remove_const_t<decltype(y)>, Target, in::schedule_list<>>;
    const in::graph_view graph = in::planned::graph<request>;
    const auto roles = in::assign_roles(graph, in::planned::directives<request>, Target::fuses);
    const auto steps = in::step_builder(graph, in::planned::directives<request>, roles,
                                        Target::fuses, &Target::obstacle_to_fusing)
                           .build();
    for (int index = 0; index < graph.size; ++index) {
      CHECK(in::planned::roles<request>.of[index].base == roles.of[index].base);
      CHECK(in::planned::steps<request>.of[index].step == steps.of[index].step);
      CHECK(in::planned::steps<request>.members[index] == steps.members[index]);
    }
  };
  compare(cpu);
  compare(reference);
}

constexpr int size = 24;
using value_graph = lt::detail::graph<size, 1>;

/// Every node is used: each is the last operand of a later one. Only kinds and arities matter here.
value_graph random_values(std::mt19937& random) {
  namespace in = lt::detail;
  value_graph graph;
  graph.results[0] = size - 1;
  for (int index = 0; index < size; ++index) {
    in::graph_node& node = graph.nodes[index];
    const in::op_info* const kinds[] = {&in::info_of<in::relu_op>, &in::info_of<in::add_op>,
                                        &in::info_of<in::add_op>, &in::info_of<in::add_op>,
                                        &in::info_of<in::if_else_op>};
    node.op = index == 0 ? &in::info_of<in::leaf<in::op_kind::input, "x">> : kinds[random() % 5];
    node.type = &in::typed<float, 1>::value;
    for (int i = 0; i < node.op->arity; ++i)
      node.operands[i] =
          std::max(0, index - 1 - (i + 1 == node.op->arity ? 0 : static_cast<int>(random() % 6)));
  }
  return graph;
}

TEST_CASE("regions that a rule finds can always run in order, and each lies in one branch") {
  namespace in = lt::detail;
  std::mt19937 random;
  int merged = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    CAPTURE(trial);
    const value_graph graph = random_values(random);
    bool supports[2][size];
    const bool stops[size]{};
    for (auto& rule : supports) std::ranges::generate(rule, [&] { return random() % 3 != 0; });
    const in::annotation_info rules[] = {
        {true, {"one", "one"}, 2, nullptr, 0, nullptr, 0, supports[0], stops},
        {true, {"two", "two"}, 0, nullptr, 0, nullptr, 0, supports[1], stops}};
    const in::region_map<size> map = in::find_regions(graph, rules, 2);
    const in::graph_view view = map.over(graph.view());
    const in::running_order<size> order(view);
    const in::branch_map<size> branches(view);

    // A region runs at one time, so its nodes must be neighbours, after all that they read.
    std::vector<bool> done(size);
    std::vector<bool> begun(size);
    for (int turn = 0; turn < size; ++turn) {
      const int index = order.nodes[turn];
      for (int i = 0; i < view[index].op->arity; ++i)
        REQUIRE(done[static_cast<std::size_t>(view[index].operands[i])]);
      if (const in::branch side = branches.of[index]; !side.is_whole())
        REQUIRE(done[static_cast<std::size_t>(view[side.choice].operands[0])]);
      done[static_cast<std::size_t>(index)] = true;
      const int region = view.region_of(index);
      if (region < 0) continue;
      if (begun[static_cast<std::size_t>(region)]) {
        REQUIRE(view.region_of(order.nodes[turn - 1]) == region);
        REQUIRE(branches.of[order.nodes[turn - 1]] == branches.of[index]);
        ++merged;
      }
      begun[static_cast<std::size_t>(region)] = true;
    }
  }
  CHECK(merged > 10'000);
}

}  // namespace
}  // namespace extend_test::random_graphs_test
