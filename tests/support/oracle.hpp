// Checks targets and schedules against the reference target, on made-up params and inputs:
//
//   const support::oracle reference(y, {.runs = support::awkward_images()});
//   reference.check(lt::target::cpu);
//   reference.check(support::four_lanes, lt::everywhere(lt::materialize));
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/any_pipeline.hpp"
#include "support/random.hpp"
#include "support/sweep.hpp"

namespace support {

/// A sweep's inputs, and what one pipeline made of them.
class recorded_sweep {
 public:
  recorded_sweep(any_pipeline& reference, const sweep& plan)
      : plan_(plan), inputs_(reference.input_nodes()) {
    for (const sizes& size : plan_.runs) {
      record run;
      for (const lt::detail::graph_node& input : inputs_)
        run.inputs.push_back(make_up(input, size));
      for (const placed_tensor& result :
           reference(place(run, order_of(reference), layout::dense, guard::after)))
        run.results.push_back(result.values());
      records_.push_back(std::move(run));
    }
  }

  random_params params() const { return {plan_.seed}; }

  /// The first way in which `net` departs from the record; empty if there is none.
  std::string first_fault(any_pipeline& net) const {
    if (records_.empty() || plan_.placements.empty()) return "the sweep is empty";
    for (std::size_t i = 0; i < records_.size(); ++i) {
      for (const placement& where : plan_.placements) {
        const std::string fault = fault_in(net, records_[i], where);
        if (fault.empty()) continue;
        return lt::detail::join({"at the sizes ", plan_.runs[i].usual, ", from ",
                                 name_of(where.inputs), " to ", name_of(where.results), ": ",
                                 fault});
      }
    }
    return {};
  }

  void check(any_pipeline& net, int line) const {
    INFO("checked on line ", line);
    const std::string fault = first_fault(net);
    CHECK_MESSAGE(fault.empty(), fault);
  }

 private:
  struct record {
    std::vector<lt::tensor<double>> inputs;
    std::vector<lt::tensor<double>> results;
  };

  lt::tensor<double> make_up(const lt::detail::graph_node& input, const sizes& size) const {
    lt::tensor<double> values(size.extents_of(input.op->name, input.type->shape));
    std::uint64_t seed = seed_for(input.op->name, plan_.seed + records_.size());
    with_element(input.type->element, [&]<class T>(T /*zero*/) {
      const lt::tensor<T> drawn = random_tensor<T>(values.extents(), seed);
      std::copy(drawn.begin(), drawn.end(), values.begin());
    });
    if (plan_.specials.empty() || input.type->element != lt::detail::dtype::f32) return values;
    for (double& value : values) {
      seed = lt::detail::mix(seed, 2);
      if (seed % plan_.special_rarity == 0)
        value = plan_.specials[(seed >> 32U) % plan_.specials.size()];
    }
    return values;
  }

  /// For each of a pipeline's inputs, its place in the record. A rewrite may reorder them.
  std::vector<std::size_t> order_of(const any_pipeline& net) const {
    std::vector<std::size_t> places;
    for (const lt::detail::graph_node& input : net.input_nodes())
      places.push_back(static_cast<std::size_t>(
          std::ranges::find(inputs_, input.id, &lt::detail::graph_node::id) - inputs_.begin()));
    return places;
  }

  std::vector<placed_tensor> place(const record& run, const std::vector<std::size_t>& inputs,
                                   layout order, guard side) const {
    std::vector<placed_tensor> placed;
    placed.reserve(inputs_.size());
    for (const std::size_t i : inputs)
      placed.push_back(placed_input(inputs_[i].type->element, run.inputs[i], order, side));
    return placed;
  }

  std::string fault_in(any_pipeline& net, const record& run, const placement& where) const {
    using lt::detail::join;
    const std::vector<std::size_t> order = order_of(net);
    const std::vector<placed_tensor> inputs = place(run, order, where.inputs, where.side);
    const std::vector<placed_tensor> results = net(inputs, where.results, where.side);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const bool rounds = lt::detail::is_floating(net.result_type(static_cast<int>(i)));
      const std::string fault =
          difference(results[i].values(), run.results[i], rounds ? plan_.within : exact);
      if (!fault.empty()) return join({"in result ", i, ", ", fault});
      if (!results[i].surroundings_are_untouched())
        return join({"bytes outside result ", i, " were written"});
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].surroundings_are_untouched() ||
          !difference(inputs[i].values(), run.inputs[order[i]], exact).empty())
        return join({"the input ", inputs_[order[i]].op->name, " was written"});
    }
    return {};
  }

  sweep plan_;
  std::vector<lt::detail::graph_node> inputs_;
  std::vector<record> records_;
};

/// Runs the reference once, for any number of checks.
template <lt::computation Computation>
class oracle {
 public:
  explicit oracle(Computation computation, const sweep& plan = {})
      : recorded_(*compile_any(computation, lt::target::reference, lt::empty_schedule,
                               random_params{plan.seed}),
                  plan) {}

  /// At every size and placement, the results must agree and nothing else may be written.
  template <lt::schedule Schedule = lt::detail::schedule_list<>>
  void check(lt::compile_target auto target, Schedule schedule = {},
             int line = __builtin_LINE()) const {
    recorded_.check(*compile_any(Computation{}, target, schedule, recorded_.params()), line);
  }

  /// The same for what a rewrite or a partition made of the computation.
  template <lt::schedule Schedule = lt::detail::schedule_list<>>
  void check_equal(lt::computation auto other, lt::compile_target auto target,
                   Schedule schedule = {}, int line = __builtin_LINE()) const {
    recorded_.check(*compile_any(other, target, schedule, recorded_.params()), line);
  }

  const recorded_sweep& recorded() const { return recorded_; }

 private:
  recorded_sweep recorded_;
};

}  // namespace support
