// A pipeline with data in place, ready to be timed.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "loomtile/exec/any_pipeline.hpp"
#include "loomtile/measure/kernel_work.hpp"
#include "loomtile/measure/made_up.hpp"
#include "loomtile/measure/recorder.hpp"
#include "loomtile/measure/timing.hpp"
#include "loomtile/plan/work.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace bench {

/// Whether a subject's data is in the caches when a run begins.
enum class caches : std::uint8_t {
  warm,  ///< as the run before left it
  cold,  ///< evicted before each run
};

}  // namespace bench

namespace detail {

struct subject_access;

struct timed_pipeline {
  virtual ~timed_pipeline() = default;
  virtual double seconds_for(int runs) = 0;
  /// Runs once. The recorder must be one whose program is in use.
  virtual void run_recorded(const launcher& threads, run_recorder& recorder) = 0;
  /// Later runs on the host take this program: `code`, or a recorder's copy of it.
  virtual void use_program(const program& other) = 0;
  virtual void evict_caches() = 0;
  /// The results of the last run.
  virtual std::vector<std::vector<double>> results() const = 0;

  const program* code = nullptr;
  /// Each stage that runs launch, at the index of its last step. Other entries have no operators.
  std::vector<kernel_work> stages;
  std::vector<kernel_work> steps;
  std::vector<std::string> inputs;  ///< with the extents that are timed
  double operations = 0;
  double bytes = 0;
  bool is_on_device = false;
};

template <class Argument>
concept binds_input = is_binding<Argument> && Argument::node::op::kind == op_kind::input;

template <class Argument>
concept refers_to_data = is_binding<Argument> && Argument::form != data_form::extents_only;

/// Calls `use` with just those arguments that `compile` takes after its schedule.
auto with_params_among(auto use, const auto&... arguments) {
  const auto if_for_compile = []<class Argument>(const Argument& argument) {
    if constexpr (binds_input<Argument> || schedule<Argument> ||
                  std::is_same_v<Argument, bench::caches>) {
      return std::tuple<>{};
    } else {
      return std::tie(argument);
    }
  };
  static_cast<void>(if_for_compile);
  return std::apply(use, std::tuple_cat(if_for_compile(arguments)...));
}

/// A plan's decisions and its kernels, in one type for any schedule.
template <class Target>
struct compiled_plan : plan_printer<Target> {
  const program* code;
};

template <class Request>
compiled_plan<typename Request::target> compiled_plan_of() {
  return {printer_for<Request>(), &program_of<Request>};
}

/// `Pipeline` has the graph and the steps of `Request`.
template <class Request, class Pipeline>
class timed_pipeline_of final : public timed_pipeline {
  using target = typename Request::target;
  using runner = runner_for<Request>;
  using memory = typename runner::memory;
  static constexpr graph_view graph = Request::nodes::view;

 public:
  timed_pipeline_of(Pipeline net, const compiled_plan<target>& plan, const auto&... arguments)
      : net_(std::move(net)) {
    code = plan.code;
    is_on_device = target::has_device;
    for (int index = 0; index < graph.size; ++index) {
      if (graph[index].op->kind != op_kind::input) continue;
      bound_data given{data_form::extents_only, {nullptr, graph[index].type->shape, {}}};
      (take_if_for(index, given, arguments), ...);
      place_input(index, given);
    }
    own().reserve(bound_);
    for (int place = 0; place < graph.result_count; ++place)
      add_tensor(graph.results[place], own().present_extents(graph.results[place]));
    count_work(plan);
    seconds_for(1);
  }

  double seconds_for(int runs) override {
    const auto enqueue = [&] {
      for (int run = 0; run < runs; ++run) own().run({}, bound_);
    };
    if constexpr (target::has_device) {
      const double seconds = runner::machine::seconds_of(nullptr, enqueue);
      own().wait();
      return seconds;
    } else {
      return host_seconds_of(enqueue);
    }
  }

  void run_recorded([[maybe_unused]] const launcher& threads,
                    [[maybe_unused]] run_recorder& recorder) override {
    if constexpr (target::has_device) {
      std::vector<double> seconds(stages.size() + 1);
      own().run({nullptr, seconds.data()}, bound_);
      recorder.add_end_to_end(seconds);
    } else if constexpr (requires { runner::takes_back_ends; }) {
      const subnormal_flush flush(code->flushes_subnormals);
      own().run_with_calls(threads, bound_, [&](int region, auto call) {
        recorder.record(run_event::kind::call, region, {}, call);
      });
    } else {
      own().run(threads, bound_);
    }
  }

  void use_program([[maybe_unused]] const program& other) override {
    if constexpr (!target::has_device) own().use_program(other);
  }

  void evict_caches() override {
    constexpr index_t half = index_t{96} << 20;
    if (eviction_.size() == 0) eviction_ = typename memory::buffer(2 * half);
    if constexpr (target::has_device) {
      runner::machine::copy(eviction_.data(), eviction_.data() + half, half, nullptr);
    } else {
      volatile std::byte* lines = eviction_.data();
      for (index_t place = 0; place < 2 * half; place += buffer_alignment)
        lines[place] = ~lines[place];
    }
  }

  std::vector<std::vector<double>> results() const override {
    std::vector<std::vector<double>> all;
    for (const bound_node& node :
         std::span(bound_).last(static_cast<std::size_t>(graph.result_count))) {
      const index_t count = element_count(node.data.tensor.shape);
      const dtype type = graph[node.index].type->element;
      aligned_buffer fetched(target::has_device ? count * size_of(type) : 0);
      if constexpr (target::has_device) {
        runner::machine::copy(fetched.data(), node.data.tensor.data, fetched.size(), nullptr);
        runner::machine::wait(nullptr);
      }
      with_element(type, [&]<class T>(T /*zero*/) {
        const auto* values =
            static_cast<const T*>(target::has_device ? fetched.data() : node.data.tensor.data);
        std::vector<double>& result = all.emplace_back();
        for (index_t place = 0; place < count; ++place)
          result.push_back(static_cast<double>(values[place]));
      });
    }
    return all;
  }

 private:
  runner& own() { return pipeline_access::runner_of(net_); }

  template <class Argument>
  static void take_if_for(int index, bound_data& given, const Argument& argument) {
    if constexpr (binds_input<Argument>) {
      static_assert(Request::nodes::storage.indices.find(Argument::node::id) >= 0 &&
                        Argument::form != data_form::on_device,
                    "loomtile: a benchmark takes data on the host, or extents, for inputs of its "
                    "own expression");
      if (Argument::node::id == graph[index].id) given = argument.data();
    }
  }

  std::byte* add_tensor(int index, const extents& shape) {
    const index_t size = element_count(shape) * size_of(graph[index].type->element);
    std::byte* data = buffers_.emplace_back(size).data();
    bound_.push_back({index,
                      {target::has_device ? data_form::on_device : data_form::shaped,
                       {data, shape, row_major(shape)}}});
    bytes += static_cast<double>(size);
    return data;
  }

  void place_input(int index, const bound_data& given) {
    if (std::ranges::count(given.tensor.shape, dyn) > 0)
      fail_at(graph, index,
              {"is ", given.tensor.shape, ". Give the benchmark its size: ", graph[index].op->name,
               " = extents{...}"});
    tensor_ref source{nullptr, checked_extents(graph, index, graph[index].type->shape, given), {}};
    const dtype type = graph[index].type->element;
    aligned_buffer made(
        given.form == data_form::extents_only ? element_count(source.shape) * size_of(type) : 0);
    if (given.form == data_form::extents_only) {
      source = {made.data(), source.shape, row_major(source.shape)};
      with_element(type, [&]<class T>(T /*zero*/) {
        make_up(static_cast<T*>(source.data), source.shape, graph[index].op->name, 1);
      });
    } else {
      take_address(graph, index, given, take_strides(graph, index, given, source), source);
    }
    inputs.push_back(join({graph[index].op->name, " : ", type, source.shape}));
    memory::copy_in(source, size_of(type), add_tensor(index, source.shape));
  }

  /// Counts the operations of a run, and adds the weights to the bytes that it must move.
  void count_work(const compiled_plan<target>& plan) {
    bytes += static_cast<double>(net_.weight_bytes());
    const auto present = [this](int index) { return own().present_extents(index); };
    std::vector<double> by_node(static_cast<std::size_t>(graph.size));
    for (int index = 0; index < graph.size; ++index) {
      const graph_node& node = graph[index];
      if (node.op->is_leaf() || node.op->only_reindexes() ||
          planned::roles<Request>.of[index].is_constant)
        continue;
      operations += by_node[static_cast<std::size_t>(index)] =
          work_of(graph, index, present).operations();
    }
    // A node that several steps compute counts for the first.
    for (const step_nodes& step : std::span(plan.steps, plan.steps + plan.step_count)) {
      double& count = steps.emplace_back().operations;
      for (const step_member& member :
           member_range{plan.members + step.first_member, step.member_count})
        count += std::exchange(by_node[static_cast<std::size_t>(member.node)], 0);
    }
    const auto operators_up_to = [&](int number) { return plan.operators_up_to(number); };
    stages = work_of_stages(*code, present, operators_up_to, steps);
  }

  Pipeline net_;
  std::vector<typename memory::buffer> buffers_;
  std::vector<bound_node> bound_;  ///< the inputs, and then the results
  typename memory::buffer eviction_;
};

/// Compiles with made-up params in place of those that `arguments` lack.
template <class Computation, class Target, class Schedule>
std::shared_ptr<timed_pipeline> compile_for_timing(const auto&... arguments) {
  if constexpr (refused<Computation>) {
    return nullptr;
  } else {
    using request = plan_request<Computation, Target, Schedule>;
    auto net = with_params_among(
        [](const auto&... params) {
          return compile(Computation{}, Target{}, Schedule{}, made_up_params{}, params...);
        },
        arguments...);
    return std::make_shared<timed_pipeline_of<request, decltype(net)>>(
        std::move(net), compiled_plan_of<request>(), arguments...);
  }
}

template <class... Arguments>
auto schedule_among() {
  return (schedule_list<>{} + ... +
          std::conditional_t<schedule<Arguments>, Arguments, schedule_list<>>{});
}

}  // namespace detail

namespace bench {

/// A pipeline and its data. Copies share them.
class subject {
 public:
  /// Compiles the computation and runs it once. After the target come, in any order: a schedule,
  /// `caches::cold`, what `compile` takes, and for inputs data or extents. The rest of the data is
  /// made up.
  template <computation Computation, compile_target Target, class... Arguments>
  subject(std::string name, Computation /*computation*/, Target /*target*/,
          const Arguments&... arguments)
      : name_(std::move(name)),
        is_cold_((asks_for_cold(arguments) || ...)),
        timed_(detail::compile_for_timing<Computation, Target,
                                          decltype(detail::schedule_among<Arguments...>())>(
            arguments...)) {}

  /// What tables, charts and traces call it.
  const std::string& name() const { return name_; }
  /// A copy with another name.
  subject named(std::string other) const {
    subject copy = *this;
    copy.name_ = std::move(other);
    return copy;
  }
  /// The operations of one run. A multiply-add counts as two. Any other operator counts one for
  /// each result, or for each value in each of its windows.
  double operations() const { return timed_->operations; }
  /// The bytes of the inputs, the weights and the results.
  double bytes() const { return timed_->bytes; }

  /// The seconds that `runs` runs take together, on one thread or by a GPU's events.
  double seconds_for(int runs) const {
    if (!is_cold_) return timed_->seconds_for(runs);
    double seconds = 0;
    for (int run = 0; run < runs; ++run) {
      timed_->evict_caches();
      seconds += timed_->seconds_for(1);
    }
    return seconds;
  }

 private:
  friend struct detail::subject_access;
  static bool asks_for_cold(caches wanted) { return wanted == caches::cold; }
  static bool asks_for_cold(const auto& /*other*/) { return false; }

  std::string name_;
  bool is_cold_;
  std::shared_ptr<detail::timed_pipeline> timed_;
};

}  // namespace bench

struct detail::subject_access {
  static timed_pipeline& of(const bench::subject& given) { return *given.timed_; }
  static bool is_cold(const bench::subject& given) { return given.is_cold_; }
  static bench::subject with_pipeline(bench::subject like, std::shared_ptr<timed_pipeline> timed) {
    like.timed_ = std::move(timed);
    return like;
  }

  /// How many runs take about `seconds`. With cold caches it is always one.
  static int runs_for(const bench::subject& given, double seconds) {
    if (given.is_cold_) return 1;
    given.seconds_for(1);  // warms the caches
    return size_turn(seconds, [&](int runs) { return given.seconds_for(runs); }).runs;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA
