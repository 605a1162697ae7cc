// `compile`, and the pipeline that it gives.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "loomtile/exec/aliases.hpp"
#include "loomtile/exec/params.hpp"
#include "loomtile/exec/stream_runner.hpp"
#include "loomtile/expr/apply.hpp"
#include "loomtile/plan/lower.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

// By deduction, because nvcc drops a `remove_cv_t` that g++ needs.
template <class Computation, class Target, class Schedule>
plan_request<Computation, Target, Schedule> request_with(Computation, Target, Schedule);
template <auto Computation, auto Target, auto Schedule>
using request_for = decltype(request_with(Computation, Target, Schedule));

/// A partition that calls back ends has a runner of its own, in calling_runner.hpp.
template <class Request>
struct runner_choice : runner_of<typename Request::target> {};
template <class Request,
          class Runner = std::conditional_t<Request::schedule::streams, stream_runner,
                                            typename runner_choice<Request>::type>>
using runner_for = std::conditional_t<Request::schedule::flushes, flushing_runner<Runner>, Runner>;

template <class Request>
constexpr const stream_plan* stream_of() {
  if constexpr (Request::schedule::streams)
    return &Request::nodes::template stream<typename Request::nodes>;
  return nullptr;
}

template <class Request>
inline constexpr program program_of{
    planned::graph<Request>,
    planned::buffers<Request>.of,
    planned::step_count<Request>,
    planned::links<Request>.of,
    planned::buffers<Request>.timings,
    planned::stages<Request>.of,
    kernels_of<Request>::entries,

    Request::target::band_bytes,
    planned::stages<Request>.has_chains ? runner_for<Request>::chains : nullptr,
    planned::buffers<Request>.packs_each_run ? &pack_each_run : nullptr,
    planned::buffers<Request>.folds ? &run_once<typename runner_for<Request>::memory> : nullptr,
    planned::buffers<Request>.has_aliases ? &place_all_aliases : nullptr,
    planned::buffers<Request>.has_scales ? &check_scale : nullptr,
    stream_of<Request>(),
    Request::schedule::flushes};

/// Why `compile` would refuse these arguments; empty if it would not.
template <class Request, class... Arguments>
inline constexpr message compile_error_for = [] {
  if constexpr (!planned::error<Request>.empty()) {
    return planned::error<Request>;
  } else {
    return argument_error<typename Request::written, Request::target::has_device, compile_rules,
                          Arguments...>;
  }
}();

struct pipeline_access {
  static auto& runner_of(auto& net) { return net.runner_; }
};

template <class... Arguments>
inline constexpr bool begins_with_target = false;
template <compile_target First, class... Rest>
inline constexpr bool begins_with_target<First, Rest...> = true;

}  // namespace detail

/// A compiled computation, with its weights and a workspace. One thread may use it at a time. A
/// copy shares the weights, and has its own workspace and its own copy of a stream's state.
template <auto Computation, auto Target, auto Schedule = empty_schedule>
  requires computation<decltype(Computation)> && compile_target<decltype(Target)> &&
           schedule<decltype(Schedule)>
class pipeline {
  using request = detail::request_for<Computation, Target, Schedule>;
  using written = typename request::written;
  using nodes = typename request::nodes;
  using runner = detail::runner_for<request>;
  using launcher = typename runner::launcher;
  static constexpr bool has_device = request::target::has_device;

 public:
  /// Takes what `compile` does after its schedule.
  template <class... Params>
    requires(!(std::is_same_v<Params, pipeline> || ...))
  explicit pipeline(const Params&... params) : runner_(runner_with(nullptr, params...)) {
    if constexpr ((detail::refused<Params> || ...)) {
    } else if constexpr (!detail::compile_error_for<request, Params...>.empty()) {
      detail::refusal<detail::compile_error_for<request, Params...>>::report();
    }
  }

  /// Computes into the caller's memory. It takes a binding for each input and each result.
  template <class... Bindings>
  void run(const Bindings&... bindings) {
    if constexpr (accepts<detail::run_rules, Bindings...>()) {
      runner_.run({}, by_node(bindings...));
    }
  }

  /// The same on several threads, `run(threads(4, my_parallel_for), x = frame, y = out)`, or on a
  /// CUDA stream.
  template <executor Executor, class... Bindings>
  void run(const Executor& where, const Bindings&... bindings) {
    if constexpr (accepts<detail::run_rules, Bindings...>()) {
      runner_.run(launcher_of(where), by_node(bindings...));
    }
  }

  /// Computes into a new tensor, or for `outputs` a tuple of them. It takes a binding for each
  /// input.
  template <class... Bindings>
  [[nodiscard]] auto operator()(const Bindings&... bindings) {
    constexpr bool valid = accepts<detail::call_operator_rules, Bindings...>();
    return run_into_new<valid>({}, typename nodes::results{}, bindings...);
  }

  /// The same on an executor's threads, or on a CUDA stream.
  template <executor Executor, class... Bindings>
  [[nodiscard]] auto operator()(const Executor& where, const Bindings&... bindings) {
    constexpr bool valid = accepts<detail::call_operator_rules, Bindings...>();
    return run_into_new<valid>(launcher_of(where), typename nodes::results{}, bindings...);
  }

  /// Waits for the last run on a GPU, and throws any fault that it met. On the CPU runs have ended
  /// when they return.
  void wait() { runner_.wait(); }

  /// Makes a stream forget its blocks so far. It does not allocate. Other pipelines have nothing to
  /// forget.
  void reset() {
    if constexpr (requires { runner_.reset(); }) runner_.reset();
  }

  /// Makes room, so that runs up to these sizes never allocate:
  /// `reserve(x = extents{8, 3, 64, 64})`.
  template <class... Bindings>
  void reserve(const Bindings&... bindings) {
    if constexpr (accepts<detail::reserve_rules, Bindings...>())
      runner_.reserve(by_node(bindings...));
  }

  /// Nor do runs on this many threads. Extents may follow.
  template <executor Executor, class... Bindings>
  void reserve(const Executor& where, const Bindings&... bindings) {
    runner_.reserve_for(launcher_of(where));
    if constexpr (sizeof...(Bindings) > 0) reserve(bindings...);
  }

  /// The extents that a result, or any other part of the computation, has for these inputs.
  template <expression Part, class... Bindings>
  extents extents_of(Part /*part*/, const Bindings&... bindings) const {
    constexpr int index = index_of<typename Part::root>;
    if constexpr (index < 0) {
      detail::refusal<detail::message{
          "extents_of: ", detail::described(Part::root::info).view(),
          " is not part of this expression. Ask for a result"}>::report();
    } else if constexpr (accepts<detail::extents_of_rules, Bindings...>()) {
      return runner_.extents_of(index, by_node(bindings...));
    }
    return {};
  }

  /// The memory held for runs: kernels' scratch, the tensors between them, and a stream's state.
  std::size_t workspace_bytes() const {
    return static_cast<std::size_t>(runner_.workspace_bytes());
  }

  /// The memory held for packed weights and other constants, which copies share.
  std::size_t weight_bytes() const { return static_cast<std::size_t>(runner_.constant_bytes()); }

 protected:
  struct without_params {};
  explicit pipeline(without_params /*empty*/) {}

  /// `other` is null, or a program to run instead, which has this graph and outlives the runner.
  template <class... Params>
  LOOMTILE_COMPACT static runner runner_with([[maybe_unused]] const detail::program* other,
                                             const Params&... params) {
    if constexpr ((detail::refused<Params> || ...)) {
      return {};
    } else if constexpr (!detail::compile_error_for<request, Params...>.empty()) {
      return {};
    } else {
      const detail::program& code = other != nullptr ? *other : detail::program_of<request>;
      detail::param_collector collector(nodes::view);
      static_cast<void>(std::initializer_list<int>{(collect(collector, params), 0)...});
      if constexpr (requires { runner::takes_back_ends; }) {
        runner started;
        started.start(code, collector.collect(), params...);
        return started;
      } else {
        return runner(code, collector.collect());
      }
    }
  }

 private:
  friend struct detail::pipeline_access;

  template <class Node>
  static constexpr int index_of = nodes::storage.indices.find(Node::id);

  template <const detail::call_rules& Rules, class... Bindings>
  static constexpr bool accepts() {
    if constexpr ((detail::refused<Bindings> || ...) || !detail::planned::error<request>.empty()) {
      return false;
    } else if constexpr (!detail::argument_error<written, has_device, Rules, Bindings...>.empty()) {
      detail::refusal<detail::argument_error<written, has_device, Rules, Bindings...>>::report();
      return false;
    } else {
      return true;
    }
  }

  template <class Executor>
  static launcher launcher_of(const Executor& where) {
    if constexpr (std::is_convertible_v<decltype(where.as_launcher()), launcher>) {
      return where.as_launcher();
    } else {
      detail::refusal<detail::message{"this executor is for another target. Here a run takes ",
                                      runner::executors, ", or none"}>::report();
      return {};
    }
  }

  template <class Argument>
  static void collect(detail::param_collector& collector, const Argument& argument) {
    if constexpr (detail::is_binding<Argument>) {
      collector.bind(index_of<typename Argument::node>, argument.data());
    } else if constexpr (!nodes::template is_back_end<Argument>) {
      collector.take_from<detail::param_types(nodes::view)>(argument);
    }
  }

  template <class... Bindings>
  static std::array<detail::bound_node, sizeof...(Bindings)> by_node(const Bindings&... bindings) {
    return {detail::bound_node{index_of<typename Bindings::node>, bindings.data()}...};
  }

  template <bool Valid, class Nodes, class UserOps, class... Roots>
  LOOMTILE_COMPACT auto run_into_new(const launcher& threads,
                                     detail::output_list<Nodes, UserOps, Roots...> /*results*/,
                                     const auto&... inputs) {
    using all = std::tuple<tensor<typename Roots::type::value_type>...>;
    using returned = std::conditional_t<nodes::is_single, std::tuple_element_t<0, all>, all>;
    if constexpr (Valid) {
      runner_.reserve(by_node(inputs...));
      // Only a user's kernel or back end might leave some elements as it finds them.
      constexpr bool clears =
          !std::same_as<UserOps, detail::user_ops<>> || nodes::view.is_partitioned;
      returned results(detail::new_result{runner_.present_extents(index_of<Roots>), clears}...);
      const auto bound = [&](auto&... fresh) {
        return by_node(inputs..., detail::bind<Roots>(fresh)...);
      };
      if constexpr (nodes::is_single) {
        runner_.run(threads, bound(results));
      } else {
        runner_.run(threads, std::apply(bound, results));
      }
      return results;
    } else {
      return returned{};
    }
  }

  runner runner_;
};

/// The pipeline of an expression that was refused. Its uses raise no further error.
template <auto Computation, auto Target, auto Schedule>
  requires computation<decltype(Computation)> && compile_target<decltype(Target)> &&
           schedule<decltype(Schedule)> && detail::refused<decltype(Computation)>
class pipeline<Computation, Target, Schedule> {
 public:
  explicit pipeline(const auto&... /*params*/) {}
  void run(const auto&... /*bindings*/) {}
  auto operator()(const auto&... /*bindings*/) { return results_of(Computation); }
  void wait() {}
  void reset() {}
  void reserve(const auto&... /*bindings*/) {}
  extents extents_of(const auto&... /*bindings*/) const { return {}; }
  std::size_t workspace_bytes() const { return 0; }
  std::size_t weight_bytes() const { return 0; }

 private:
  static tensor<float> results_of(detail::refused_expr /*result*/) { return {}; }
  template <class... Results>
  static std::tuple<tensor<element_t<Results>>...> results_of(
      detail::output_list<detail::refused_expr, void, Results...> /*results*/) {
    return {};
  }
};

/// Plans the computation, checks the params, and packs or copies them, so that the caller's may go.
/// Each of `params` is `param = data` or a weights file, and the last that has a param decides it.
/// Among them may be `memory_from(resource)`, and a partition's back ends.
template <computation Computation, compile_target Target, schedule Schedule, class... Params>
[[nodiscard]] auto compile(Computation /*computation*/, Target /*target*/, Schedule /*schedule*/,
                           const Params&... params) {
  using result = pipeline<Computation{}, Target{}, Schedule{}>;
  using request = detail::plan_request<Computation, Target, Schedule>;
  if constexpr (detail::refused<Computation> || (detail::refused<Params> || ...)) {
    return result(detail::already_refused{});
  } else if constexpr (!detail::compile_error_for<request, Params...>.empty()) {
    // From the constructor, clang's trace would stop short of the caller's line.
    detail::refusal<detail::compile_error_for<request, Params...>>::report();
    return result(detail::already_refused{});
  } else {
    return result(params...);
  }
}

/// The same with `empty_schedule`, which leaves every choice to the planner.
template <computation Computation, compile_target Target, class... Params>
[[nodiscard]] auto compile(Computation computation, Target target, const Params&... params) {
  return compile(computation, target, empty_schedule, params...);
}

// Matches the calls that lack a target or an input, to give a clear error.
template <class First, class... Rest>
  requires detail::is_pipeable<First> ||
           (computation<First> && !detail::begins_with_target<Rest...>)
[[nodiscard]] auto compile(First /*first*/, const Rest&... /*rest*/) {
  if constexpr (!detail::refused<First>) {
    detail::refusal<detail::message{
        computation<First>
            ? "compile: the target comes second. Write compile(y, target::cpu, schedule, "
              "params...), where the schedule is optional"
            : "compile: these operators have no input yet. Begin with one: x | conv2d(w) | ..."}>::
        report();
  }
  return pipeline<detail::refused_expr{}, detail::target_base{}>();
}

}  // namespace loomtile::inline LOOMTILE_ISA
