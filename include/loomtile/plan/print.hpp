// A plan as text: stages, loops, tiles, bytes, and why.
#pragma once

#include <string>

#include "loomtile/expr/print.hpp"
#include "loomtile/plan/plan.hpp"
#include "loomtile/plan/work.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// "1 kernel", "2 kernels".
inline std::string counted(index_t count, std::string_view noun, std::string_view plural = "s") {
  return join({count, " ", noun, count == 1 ? "" : plural});
}

/// Writes loops, each inside the one before.
class loop_nest {
 public:
  explicit loop_nest(const core_choice& choice) : parallel_(choice.parallel) {}

  loop_nest& line(phrases text) {
    text_ += std::string(indent_, ' ') + join(text) + '\n';
    return *this;
  }

  loop_nest& loop(phrases text) {
    line({"for ", join(text)}).indent_ += 2;
    return *this;
  }

  loop_nest& loop(dim axis, phrases text) {
    const bool parallel = ((parallel_ >> static_cast<unsigned>(axis)) & 1U) != 0;
    return loop({name_of(axis), join(text), parallel ? " (parallel)" : ""});
  }

  loop_nest& end_loop() {
    indent_ -= 2;
    return *this;
  }

  const std::string& text() const { return text_; }

 private:
  unsigned parallel_;
  std::size_t indent_ = 4;
  std::string text_;
};

/// A step's cycles. Where the target's estimate is zero, each element that the step reads or writes
/// counts as a few.
constexpr double cycles_of_step(const graph_view& graph, const step_nodes& step, double estimate) {
  if (estimate != 0) return estimate;
  const auto typical = [&](int index) {
    extents shape = graph[index].type->shape;
    for (int axis = 0; axis < shape.rank(); ++axis)
      shape[axis] = shape[axis] != dyn ? shape[axis] : axis == 0 ? 1 : 56;
    return shape;
  };
  const node_work work = work_of(graph, step.core < 0 ? step.root : step.core, typical);
  return 3 * static_cast<double>(work.results) * static_cast<double>(1 + work.terms);
}

/// The passes' results without their sizes, so that one printer serves every plan for a target.
template <class Target>
struct plan_printer {
  graph_view graph;
  const settings* demanded;
  const settings& wished;
  const node_role* roles;
  const step_nodes* steps;
  int step_count;
  const step_member* members;
  const typename Target::problem* problems;
  const typename Target::choice* cores;
  const staged_step* stages;
  const buffer_plan* buffers;
  const step_timing* timings;
  const step_links* links;
  const double* cycles;

  LOOMTILE_COMPACT std::string print() const {
    std::string text = wished.given == 0 ? "" : join({"everywhere: ", listed(wished), "\n"});
    text += print_shares();
    int launched = 0;
    for (int number = 0; number < step_count; ++number) {
      if (stages[number].last != number) continue;
      text += timings[number].in_compile ? "\nonce, in compile" : join({"\nkernel ", ++launched});
      text += join({": ", operators_up_to(number),
                    timings[number].in_compile
                        ? ""
                        : condition_of(graph, roles[steps[number].root].needed_in, ", "),
                    "\n", print_step(number)});
    }
    return text + print_all(&node_role::is_folded, "\nfolded into strides, with no copy\n") +
           print_all(&node_role::is_border, "\nread as the padding of windows, with no copy\n");
  }

  /// The names of a step's operators, after those of the steps before it in its stage.
  std::string operators_up_to(int number) const {
    std::string names;
    for (const int before : {stages[number].previous, stages[number].prologue}) {
      if (before >= 0) names += join({names.empty() ? "" : " + ", operators_up_to(before)});
    }
    for (const step_member& member : members_of(number))
      names += join({names.empty() ? "" : " + ", graph[member.node].op->name});
    return names;
  }

 private:
  member_range members_of(int number) const {
    return {members + steps[number].first_member, steps[number].member_count};
  }

  step_place place_of(int number) const {
    if (stages[number].last != number) return step_place::before_others;
    return stages[number].previous < 0 ? step_place::alone : step_place::after_others;
  }

  bool is_launched(int number) const {
    return stages[number].last == number && !timings[number].in_compile;
  }

  /// The cycles of the stage that ends with a step.
  double cycles_up_to(int number) const {
    if (number < 0) return 0;
    return cycles_of_step(graph, steps[number], cycles[number]) +
           cycles_up_to(stages[number].previous) + cycles_up_to(stages[number].prologue);
  }

  /// A line for each kernel, with its estimated share of a run's time.
  std::string print_shares() const {
    double total = 0;
    for (int number = 0; number < step_count; ++number)
      total += is_launched(number) ? cycles_up_to(number) : 0;
    std::string text;
    for (int last = 0, launched = 0; last < step_count; ++last) {
      if (!is_launched(last)) continue;
      bool has_scalar_step = false;
      for (int number = last; number >= 0; number = stages[number].previous)
        has_scalar_step = has_scalar_step || is_scalar(graph, links[number], cores[number]);
      const auto percent = static_cast<int>(total > 0 ? 0.5 + 100 * cycles_up_to(last) / total : 0);
      text += join({percent < 10    ? "    "
                    : percent < 100 ? "   "
                                    : "  ",
                    percent, "%  ", ++launched, ". ", operators_up_to(last),
                    has_scalar_step ? "  [scalar]" : "", "\n"});
    }
    return text.empty() ? text : "\nestimated shares of the time\n" + text;
  }

  std::string print_why_scalar(int number) const {
    if (!is_scalar(graph, links[number], cores[number]) || timings[number].in_compile) return "";
    const int core = steps[number].core;
    const std::string_view cause =
        problems[number].demanded.has(setting::algorithm) ||
                wished.is(setting::algorithm, core_kind::generic)
            ? "the schedule asks for the generic core"
        : core >= 0 && !graph[core].op->is_built_in
            ? "its operator has only a definition of one element"
            : "this target has no vector kernel for these operators and element types";
    return join({"  scalar: it runs an element at a time, because ", cause, "\n"});
  }

  static std::string listed(const settings& chosen, const op_info& op = info_of<identity>) {
    std::string text;
    for (int i = 0; i < setting_count; ++i) {
      const auto which = static_cast<setting>(i);
      if (!chosen.has(which)) continue;
      text += join({text.empty() ? "" : ", ",
                    spelling_of(by_variable(chosen.as_directive(which), op)).view()});
    }
    return text;
  }

  std::string print_node(int index) const {
    const std::string definition =
        graph[index].op->is_leaf() ? reference_to(graph, index) : definition_of(graph, index);
    if (demanded[index].given == 0) return join({"  ", definition, "\n"});
    return join({"  ", definition, "  [", listed(demanded[index], *graph[index].op), "]\n"});
  }

  std::string print_all(bool node_role::*with, std::string_view heading) const {
    std::string nodes;
    for (int index = 0; index < graph.size; ++index) {
      if (roles[index].*with) nodes += print_node(index);
    }
    return nodes.empty() ? nodes : join({heading, nodes});
  }

  std::string print_step(int number) const {
    const step_nodes& step = steps[number];
    std::string nodes;
    for (const int before : {stages[number].previous, stages[number].prologue}) {
      if (before >= 0) nodes += print_step(before);
    }
    for (const step_member& member : members_of(number)) nodes += print_node(member.node);
    if (stages[number].is_prologue) return nodes + "  computed as the next core reads it\n";
    if (cores[number].is_own) return nodes + "  the operator's own kernel\n" + print_store(number);
    const bool copies = step.core >= 0 && graph[step.core].op->only_reindexes();
    return join({nodes, "  ", name_of(cores[number].core), " core", copies ? ", as a copy" : "",
                 timings[number].weights == packing::in_compile ? ", weights packed in compile"
                 : timings[number].weights == packing::each_run
                     ? ", weights packed before each launch"
                     : "",
                 "\n", Target::describe_loops(problems[number], cores[number], place_of(number)),
                 print_why_scalar(number), print_store(number)});
  }

  std::string print_store(int number) const {
    const int index = steps[number].root;
    if (stages[number].stays_in_registers && stages[number].is_in_row_chain)
      return join({"  passes ", reference_to(graph, index),
                   " on a few rows at a time, in the first-level cache\n"});
    if (stages[number].stays_in_registers)
      return join({"  passes ", reference_to(graph, index),
                   " on in registers, in the loops of its reader\n"});
    if (!stages[number].is_stored()) {
      return join({"  passes ", reference_to(graph, index),
                   Target::has_device ? " on in slices, through shared memory"
                                      : " on in bands, through a rolling buffer of rows",
                   stages[number].is_companion ? ", from the loops of a later step" : "", "\n"});
    }
    const tensor_type& type = *graph[index].type;
    const dtype stored = roles[index].stored_as;
    const bool for_caller = buffers[owner_of(buffers, index)].home == residence::caller;
    return join(
        {"  stores ", reference_to(graph, index), " (", static_count(type.shape) * size_of(stored),
         " bytes", type.dyn_axes != 0 ? " times its dyn extents" : "",
         stored == type.element ? "" : ", as ", stored == type.element ? "" : name_of(stored),
         buffers[owner_of(buffers, index)].channels_last ? ", channels last" : "",
         for_caller ? ", in the caller's memory" : "",
         roles[roles[index].owner].is_history ? ", in a rolling buffer that the stream keeps" : "",
         "), because ", reason_for(stages[number].stored), "\n"});
  }
};

/// What a partition adds. functions.hpp has it.
template <class Request, bool = planned::graph<Request>.is_partitioned>
struct function_plans {
  static std::string_view print() { return ""; }
};

template <class Request>
plan_printer<typename Request::target> printer_for() {
  return {planned::graph<Request>,
          planned::directives<Request>.of,
          planned::directives<Request>.everywhere,
          planned::roles<Request>.of,
          planned::steps<Request>.steps,
          planned::step_count<Request>,
          planned::steps<Request>.members,
          planned::problems<Request>.of,
          planned::cores<Request>.of,
          planned::stages<Request>.of,
          planned::buffers<Request>.of,
          planned::buffers<Request>.timings,
          planned::links<Request>.of,
          planned::cores<Request>.cycles};
}

/// `memory` is a line on what a compiled pipeline holds. The rest is for a plan that `tune` has
/// changed.
template <class Request>
std::string explain_plan(
    std::string_view memory, int kernels = summary_of<Request>.kernels,
    const plan_printer<typename Request::target>& plan = printer_for<Request>()) {
  return join({counted(kernels, "kernel"), " on ", Request::target::describe(), "\n",
               planned::directives<Request>.has_idle_record
                   ? "the tuning record is for another processor, and is not used\n"
                   : "",
               Request::schedule::flushes ? "each run takes subnormal floats for zero\n" : "",
               memory, plan.print(), function_plans<Request>::print()});
}

}  // namespace detail

/// The plan that `compile` would make. The text is for people, and may change.
template <computation Computation, compile_target Target,
          schedule Schedule = detail::schedule_list<>>
std::string explain(Computation computation, Target target, Schedule schedule = {}) {
  if constexpr (is_legal(Computation{}, Target{}, Schedule{})) {
    return detail::explain_plan<detail::plan_request<Computation, Target, Schedule>>("");
  } else {
    static_cast<void>(plan_of(computation, target, schedule));  // reports the fault
    return {};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
