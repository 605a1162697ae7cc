// The plans of the functions that built-in targets run. Each gets the directives that concern it.
#pragma once

#include <string>
#include <utility>

#include "loomtile/partition/print.hpp"
#include "loomtile/plan/print.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

constexpr bool concerns(const graph_view& graph, int region, const selector& nodes) {
  for (int index = 0; index < graph.size; ++index) {
    if (graph.region_of(index) == region && nodes.picks(graph[index])) return true;
  }
  return false;
}

template <class Nodes, int Region, class... Entries>
auto schedule_within(schedule_list<Entries...> /*whole*/) {
  return (schedule_list<>{} + ... +
          std::conditional_t<concerns(Nodes::view, Region, Entries::value.nodes),
                             schedule_list<Entries>, schedule_list<>>{});
}

template <class Request, int Region>
struct call_to {
  using nodes = typename Request::written;
  using back_end = typename nodes::template back_end_of<Region>;
  using function = function_of<nodes, Region>;
  using schedule = decltype(schedule_within<nodes, Region>(typename Request::schedule{}));
  using request = plan_request<typename function::type, back_end, schedule>;
  static constexpr region_info region = nodes::view.regions[Region];

  static constexpr message error() {
    if constexpr (region.is_call() && Request::target::has_device) {
      return {
          "compile: the host of a partition with back ends must be the CPU. Compile it for "
          "target::cpu, and put regions on<target::cuda>"};
    } else if constexpr (region.is_target) {
      return planned::error<request>;
    } else {
      return {};
    }
  }

  static std::string print() {
    if constexpr (region.is_target) {
      return join({"\nthe plan of ", region.name().view(),
                   ", which numbers its values anew: ", explain_plan<request>("")});
    } else {
      return {};
    }
  }
};

template <class Request>
using region_numbers = std::make_integer_sequence<int, Request::nodes::view.region_count>;

template <class Request>
struct planned::function_error<Request, true> {
  template <int... Region>
  static constexpr message first(std::integer_sequence<int, Region...> /*regions*/) {
    const message errors[] = {call_to<Request, Region>::error()..., {}};
    int place = 0;
    while (place < int{sizeof...(Region)} && errors[place].empty()) ++place;
    return errors[place];
  }
  static constexpr message value = first(region_numbers<Request>{});
};

template <class Request>
struct function_plans<Request, true> {
  template <class Module, class Target, class Schedule, int... Region>
  static std::string print_all(plan_request<Module, Target, Schedule> /*request*/,
                               std::integer_sequence<int, Region...> /*regions*/) {
    return (("\n" + loomtile::to_string(Module{})) + ... + call_to<Request, Region>::print());
  }
  static std::string print() { return print_all(Request{}, region_numbers<Request>{}); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
