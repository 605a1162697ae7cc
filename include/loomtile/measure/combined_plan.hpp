// Runs the changes of several schedules together. Which of them win is known only once the program
// runs, and to compile each combination would take far too long. But a plan is plain data, so
// where schedules change different steps, their kernels and decisions can be put into one.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "loomtile/measure/subject.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How a schedule's plan differs from the empty schedule's.
template <class Target>
class plan_change {
 public:
  plan_change(const compiled_plan<Target>& before, const compiled_plan<Target>& after)
      : before_(before), after_(after) {}

  /// Whether both have the same nodes in the same steps. Otherwise they cannot be compared further.
  bool keeps_steps() const {
    bool same = before_.graph.size == after_.graph.size &&
                std::equal(before_.links, before_.links + before_.step_count, after_.links,
                           after_.links + after_.step_count);
    for (int index = 0; same && index < before_.graph.size; ++index) {
      const graph_node& own = before_.graph[index];
      const graph_node& other = after_.graph[index];
      same = own.id == other.id && is_same_operator(own.op, other.op) &&
             before_.buffers[index].alias == after_.buffers[index].alias &&
             before_.buffers[index].base == after_.buffers[index].base;
    }
    return same;
  }

  bool is_empty() const {
    bool is = keeps_steps();
    for (int step = 0; is && step < before_.step_count; ++step) is = !alters(step);
    return is;
  }

  /// Whether no other change may touch a step. That holds too for all of a stage that some step has
  /// joined, since it may have been able to only with the others as they are.
  bool claims(int step) const {
    const int stage = after_.stages[step].last;
    for (int other = stage; other >= 0; other = after_.stages[other].previous) {
      if (before_.stages[other].last != stage) return true;
    }
    return alters(step) || after_.problems[step].demanded.given != 0;
  }

 private:
  /// Whether a step has another kernel or place in a stage, or a tensor in another layout.
  bool alters(int step) const {
    const step_links& links = before_.links[step];
    const auto is_transposed = [this](int index) {
      const int owner = owner_of(before_.buffers, index);
      return before_.buffers[owner].channels_last != after_.buffers[owner].channels_last;
    };
    return before_.code->kernels[step] != after_.code->kernels[step] ||
           before_.stages[step] != after_.stages[step] || is_transposed(links.output) ||
           std::any_of(links.operands, links.operands + links.operand_count, is_transposed) ||
           std::any_of(links.epilogue_operands,
                       links.epilogue_operands + links.epilogue_operand_count, is_transposed);
  }

  const compiled_plan<Target>& before_;
  const compiled_plan<Target>& after_;
};

/// The plan of `Request`, whose schedule is empty, with the changes that it has taken from others.
template <class Request>
class combined_plan {
  using target = typename Request::target;
  static constexpr int step_count = planned::step_count<Request>;
  static constexpr int size = Request::nodes::size;

 public:
  combined_plan() {
    std::copy_n(code_.kernels, step_count, kernels_);
    code_.buffers = buffers_.of;
    code_.timings = buffers_.timings;
    code_.steps = stages_.of;
    code_.kernels = kernels_;
  }
  combined_plan(const combined_plan&) = delete;  // it points into itself
  combined_plan& operator=(const combined_plan&) = delete;

  /// Takes what another plan changes, unless that meets an earlier change. Says whether it did.
  bool take(const compiled_plan<target>& other) {
    const compiled_plan<target> first = compiled_plan_of<Request>();
    const plan_change<target> change(first, other);
    if (!change.keeps_steps()) return false;
    for (int step = 0; step < step_count; ++step) {
      if (is_claimed_[step] && change.claims(step)) return false;
    }
    for (int step = 0; step < step_count; ++step) {
      if (!change.claims(step)) continue;
      is_claimed_[step] = true;
      kernels_[step] = other.code->kernels[step];
      stages_.of[step] = other.stages[step];
      cores_.of[step] = other.cores[step];
      cores_.cycles[step] = other.cycles[step];
    }
    for (int index = 0; index < size; ++index) {
      if (other.demanded[index].given != 0) demanded_[index] = other.demanded[index];
      if (other.buffers[index].channels_last != first.buffers[index].channels_last)
        cores_.channels_last[index] = other.buffers[index].channels_last;
    }
    buffers_ = plan_buffers(planned::graph<Request>, planned::roles<Request>,
                            planned::links<Request>, cores_, stages_);
    if (other.code->chains != nullptr) code_.chains = other.code->chains;
    if (other.code->packer != nullptr) code_.packer = other.code->packer;
    return true;
  }

  compiled_plan<target> compiled() const {
    compiled_plan<target> plan = compiled_plan_of<Request>();
    plan.demanded = demanded_;
    plan.cores = cores_.of;
    plan.cycles = cores_.cycles;
    plan.stages = stages_.of;
    plan.buffers = buffers_.of;
    plan.timings = buffers_.timings;
    plan.code = &code_;
    return plan;
  }

  std::string explanation(std::string_view memory) const {
    const plan_summary summary =
        summarize(planned::graph<Request>, planned::links<Request>, cores_, stages_, buffers_);
    return explain_plan<Request>(memory, summary.kernels, compiled());
  }

 private:
  settings demanded_[size]{};
  chosen_cores<typename target::choice, step_count, size> cores_ = planned::cores<Request>;
  stage_list<step_count> stages_ = planned::stages<Request>;
  buffer_list<step_count, size> buffers_ = planned::buffers<Request>;
  const kernel_entry* kernels_[step_count + 1]{};
  program code_ = program_of<Request>;
  bool is_claimed_[step_count + 1]{};
};

/// A pipeline that runs a combined plan. It shares that by a base, so as to let go of it last.
template <class Computation, class Target>
class combined_pipeline
    : std::shared_ptr<const combined_plan<plan_request<Computation, Target, schedule_list<>>>>,
      public pipeline<Computation{}, Target{}, schedule_list<>{}> {
  using request = plan_request<Computation, Target, schedule_list<>>;
  using shared_plan = std::shared_ptr<const combined_plan<request>>;
  using base = pipeline<Computation{}, Target{}, schedule_list<>{}>;

 public:
  /// `params` must be what `compile` would accept.
  explicit combined_pipeline(const shared_plan& plan, const auto&... params)
      : shared_plan(plan), base(typename base::without_params{}) {
    pipeline_access::runner_of(*this) = base::runner_with(plan->compiled().code, params...);
  }

  /// `Whole` is the computation without its partition.
  template <class Whole>
  any_pipeline<Whole{}> erased() && {
    any_pipeline<Whole{}> any;
    pipeline_access::runner_of(any).held = owned<erased_pipeline>(
        new held_pipeline<graph_of<Whole>, request, combined_pipeline>(std::move(*this)));
    return any;
  }

  friend std::string explain(const combined_pipeline& net) {
    return net.get()->explanation(describe_memory(net));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
