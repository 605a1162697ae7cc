// The planner's passes in order. Each is a variable of its own, so that each has the compiler's
// whole budget for constant evaluation, and runs only if those before it found no fault.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/plan/borders.hpp"
#include "loomtile/plan/half_storage.hpp"
#include "loomtile/plan/problems.hpp"
#include "loomtile/plan/simplify.hpp"
#include "loomtile/plan/stage_builder.hpp"
#include "loomtile/plan/summary.hpp"

namespace loomtile::inline LOOMTILE_ISA {

namespace detail {

template <class Computation, class Target, class Schedule>
struct plan_request {
  using target = Target;
  using schedule = Schedule;
  using written = graph_of<Computation>;
  using nodes = planned_nodes<Computation, Target, Schedule>;
};

/// `planned::pass<Request>` is that pass's result.
namespace planned {

template <class Request>
inline constexpr const graph_view& graph = Request::nodes::view;

template <class Request>
inline constexpr auto directives = resolve_directives<Request::nodes::size>(
    graph<Request>, Request::written::view, Request::schedule::entries, Request::schedule::size,
    Request::target::processor_name);

template <class Request>
inline constexpr auto roles = [] {
  auto found = assign_roles(graph<Request>, directives<Request>, Request::target::fuses);
  if (Request::target::takes_borders) fold_borders(graph<Request>, directives<Request>, found.of);
  if constexpr (Request::target::has_device || Request::schedule::size > 0)
    half_storage(graph<Request>, directives<Request>, found).decide(Request::target::has_device);
  return found;
}();

template <class Request>
inline constexpr auto steps =
    step_builder(graph<Request>, directives<Request>, roles<Request>, Request::target::fuses,
                 &Request::target::obstacle_to_fusing)
        .build();

template <class Request>
inline constexpr int step_count = steps<Request>.count;

template <class Request>
using step_numbers = std::make_index_sequence<std::size_t{step_count<Request>}>;

template <class Request>
inline constexpr auto problems = state_problems<typename Request::target, step_count<Request>>(
    graph<Request>, directives<Request>, roles<Request>, steps<Request>,
    Request::schedule::streams);

template <class Request, class = step_numbers<Request>>
struct candidates;
template <class Request, std::size_t... Number>
struct candidates<Request, std::index_sequence<Number...>> {
  static constexpr const candidate_list<typename Request::target::choice>*
      of[sizeof...(Number) + 1] = {
          &cached_candidates<typename Request::target, problems<Request>.of[Number],
                             directives<Request>.everywhere>...,
          nullptr};
};

template <class Request>
inline constexpr message refused_directive =
    first_refusal(graph<Request>, directives<Request>, steps<Request>, candidates<Request>::of);

template <class Request>
inline constexpr auto links = link_steps<step_count<Request>>(
    graph<Request>, roles<Request>, steps<Request>, Request::target::loads_literals);

template <class Request>
inline constexpr auto cores =
    layout_chooser(graph<Request>, roles<Request>, links<Request>, candidates<Request>::of)
        .choose();

template <class Request>
constexpr auto start_stages() {
  return stage_builder<typename Request::target, step_count<Request>, Request::nodes::size>(
      graph<Request>, directives<Request>, roles<Request>, steps<Request>, problems<Request>,
      links<Request>, cores<Request>);
}

/// The stages as far as they are formed after some turns.
template <class Request, int Turns>
inline constexpr auto forming = forming<Request, Turns - 1>.after_turn();
template <class Request>
inline constexpr auto forming<Request, 0> = start_stages<Request>();

/// It instantiates no more turns than the steps need.
template <class Request, int Turns = 0>
constexpr auto fully_formed() {
  if constexpr (forming<Request, Turns>.left() == 0) {
    return forming<Request, Turns>;
  } else {
    return fully_formed<Request, Turns + 1>();
  }
}

template <class Request>
inline constexpr auto stages = [] {
  if constexpr (step_count<Request> < 2 || !Request::target::fuses) {
    return single_stages(roles<Request>, steps<Request>, problems<Request>, cores<Request>);
  } else if constexpr (Request::target::has_device) {
    return Request::target::form_stages(graph<Request>, roles<Request>, steps<Request>,
                                        problems<Request>, links<Request>, cores<Request>);
  } else if constexpr (step_count<Request> <= steps_in_a_turn) {
    return start_stages<Request>().build();
  } else {
    return fully_formed<Request>().build();
  }
}();

template <class Request>
inline constexpr auto buffers =
    plan_buffers(graph<Request>, roles<Request>, links<Request>, cores<Request>, stages<Request>);

/// The first fault in the plan of a function that a built-in target runs. functions.hpp has it.
template <class Request, bool = graph<Request>.is_partitioned>
struct function_error {
  static constexpr message value{};
};

/// Why the request cannot be met; empty if it can.
template <class Request>
inline constexpr message error = [] {
  using written = typename Request::written;
  if constexpr (
      !stream_error<written, typename Request::target, typename Request::schedule>.empty()) {
    return stream_error<written, typename Request::target, typename Request::schedule>;
  } else if constexpr (!directives<Request>.error.empty()) {
    return directives<Request>.error;
  } else if constexpr (!roles<Request>.error.empty()) {
    return roles<Request>.error;
  } else if constexpr (!function_error<Request>::value.empty()) {
    return function_error<Request>::value;
  } else if constexpr (!problems<Request>.error.empty()) {
    return problems<Request>.error;
  } else if constexpr (!refused_directive<Request>.empty()) {
    return refused_directive<Request>;
  } else {
    return unmet_demand(graph<Request>, directives<Request>, roles<Request>, steps<Request>,
                        stages<Request>);
  }
}();

}  // namespace planned

template <class Request>
inline constexpr plan_summary summary_of =
    summarize(planned::graph<Request>, planned::links<Request>, planned::cores<Request>,
              planned::stages<Request>, planned::buffers<Request>);

}  // namespace detail

/// Whether `compile` would accept this schedule.
template <computation Computation, compile_target Target, schedule Schedule>
constexpr bool is_legal(Computation /*computation*/, Target /*target*/, Schedule /*schedule*/) {
  if constexpr (detail::refused<Computation>) {
    return false;
  } else {
    return detail::planned::error<detail::plan_request<Computation, Target, Schedule>>.empty();
  }
}

/// Plans without building any kernel.
template <computation Computation, compile_target Target,
          schedule Schedule = detail::schedule_list<>>
constexpr plan_summary plan_of(Computation /*computation*/, Target /*target*/,
                               Schedule /*schedule*/ = {}) {
  using request = detail::plan_request<Computation, Target, Schedule>;
  if constexpr (detail::refused<Computation>) {
    return {};
  } else if constexpr (!detail::planned::error<request>.empty()) {
    detail::refusal<detail::planned::error<request>>::report();
    return {};
  } else {
    return detail::summary_of<request>;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
