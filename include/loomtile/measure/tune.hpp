// Finds the fastest schedule of a space, and writes it as a tuning record.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <iostream>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "loomtile/measure/combined_plan.hpp"
#include "loomtile/measure/compare.hpp"
#include "loomtile/measure/default_search.hpp"
#include "loomtile/measure/plain_stream.hpp"
#include "loomtile/measure/record_file.hpp"
#include "loomtile/measure/record_text.hpp"
#include "loomtile/measure/space.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace bench {

/// The options of `tune`.
struct tuning {
  std::filesystem::path record{};       ///< the header to write, if any
  double seconds = 5;                   ///< the time to spend on timing
  std::ostream* progress = &std::cerr;  ///< where the progress bar and notes go, or null
};

/// What `tune` found.
template <auto Computation>
struct tuned {
  any_pipeline<Computation> best;  ///< the winner; empty unless every param was bound
  subject timed;                   ///< the winner as a subject, to compare with others
  comparison times;                ///< of each schedule that was tried, the empty one first
  std::size_t winner = 0;          ///< the winner's row in `times`
  double speed = 1;                ///< the winner's speed over the empty schedule's, timed anew
  std::string record;              ///< the header's text
};

}  // namespace bench

namespace detail {

/// The relative error in the L2 norm. Values that are not finite must match exactly.
inline double distance_between(const std::vector<double>& actual,
                               const std::vector<double>& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto got = static_cast<float>(actual[i]);
    const auto wanted = static_cast<float>(expected[i]);
    if (!is_finite(wanted) && (is_nan(wanted) ? is_nan(got) : !is_nan(got) && got == wanted))
      continue;
    error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    size += expected[i] * expected[i];
  }
  return error == 0 ? 0 : std::sqrt(error / size);
}

/// The rows that beat the first in three rounds of four, the fastest first.
inline std::vector<std::size_t> clear_winners(const bench::comparison& times) {
  std::vector<std::size_t> places;
  for (std::size_t place = 1; place < times.rows.size(); ++place) {
    const auto is_slower = [&](std::size_t other) {
      return times.rows[other].speed < times.rows[place].speed;
    };
    if (times.rows[place].lowest_speed > 1)
      places.insert(std::ranges::find_if(places, is_slower), place);
  }
  return places;
}

template <class Computation>
Computation whole_of(Computation);
template <class Computation, class... Annotations>
Computation whole_of(partitioned<Computation, Annotations...>);

template <class Computation, class Target>
class tuner {
  using nodes = graph_of<Computation>;
  using whole = decltype(whole_of(Computation{}));
  using untuned = plan_request<Computation, Target, schedule_list<>>;

 public:
  /// Runs the reference, and makes the empty schedule the first trial.
  explicit tuner(const bench::tuning& how, const auto&... arguments) : how_(how) {
    if (!(how_.seconds >= 0 && how_.seconds < 1e6))
      fail({"tune: seconds must be from 0 to a million"});
    if (!how_.record.empty()) heading_ = heading_to_keep(how_.record);
    show("running the reference", 0);
    expected_ = subject_access::of(
                    bench::subject("", whole{}, reference_target{}, for_reference(arguments)...))
                    .results();
    try_schedule<schedule_list<>>(0, arguments...);
  }

  /// The winner is one of the schedules that were given.
  template <class... Schedules>
  auto choose_among(schedule_space<Schedules...> /*space*/, const auto&... arguments) {
    int done = 0;
    static_cast<void>(std::initializer_list<bool>{
        try_schedule<Schedules>(++done / double{sizeof...(Schedules)}, arguments...)...});
    if (trials_.size() == 1)
      notes_.emplace_back("Nothing to try: the space has no legal schedule.");
    time_trials();
    return finish();
  }

  /// The winner may be several of the default search's changes together.
  auto search(const auto&... arguments) {
    using changes = default_search<untuned>;
    constexpr int count = changes::proposals.count;
    bool is_tried[count + 1]{};
    [&]<int... Place>(std::integer_sequence<int, Place...> /*proposals*/) {
      ((is_tried[Place] = try_change<typename changes::template schedule_at<Place>>(
            (Place + 1.0) / count, arguments...)),
       ...);
    }(std::make_integer_sequence<int, count>{});
    if (trials_.size() == 1) notes_.emplace_back("Nothing to try, so the empty schedule stands.");
    changes::note_idle_steps(is_tried, notes_);
    time_trials();
    if constexpr (count > 1 && planned::step_count<untuned> > 1) combine_winners(arguments...);
    return finish();
  }

 private:
  struct trial {
    bench::subject timed;
    std::vector<schedule_entry> schedule;
    compiled_plan<Target> plan;
    std::function<any_pipeline<whole{}>()> compile;
  };

  /// The reference runs unpartitioned and takes no back end, so one is replaced by an argument that
  /// has no effect.
  template <class Argument>
  static decltype(auto) for_reference(const Argument& argument) {
    if constexpr (nodes::template is_back_end<Argument>) {
      return bench::caches::warm;
    } else {
      return argument;
    }
  }

  /// Says whether the schedule is legal, and so became a trial.
  template <class Schedule, class... Arguments>
  bool try_schedule(double share, const Arguments&... arguments) {
    static_assert(
        !Schedule::streams && !Schedule::flushes,
        "loomtile: tune without streaming and flush_subnormals, and add them to the record");
    if constexpr (is_legal(Computation{}, Target{}, Schedule{})) {
      show("checking", share);
      add_trial(bench::subject("", Computation{}, Target{}, Schedule{}, arguments...),
                {Schedule::entries, Schedule::size},
                compiled_plan_of<plan_request<Computation, Target, Schedule>>(), [&] {
                  return with_params_among(
                      [](const auto&... params) { return compile_if_bound<Schedule>(params...); },
                      arguments...);
                });
      return true;
    } else {
      ++illegal_;
      return false;
    }
  }

  /// The same, but it drops a schedule that turns out to change nothing.
  template <class Schedule>
  bool try_change(double share, const auto&... arguments) {
    if (!try_schedule<Schedule>(share, arguments...)) return false;
    const bool is_new = !plan_change<Target>(trials_[0].plan, trials_.back().plan).is_empty();
    if (!is_new) trials_.pop_back();
    return is_new;
  }

  /// A schedule as a row of the times has it. As in `explain`, the axes of what stays a formula go
  /// by their variables.
  static std::string name_for(std::span<const schedule_entry> schedule) {
    const graph_view& graph = planned::graph<untuned>;
    std::vector<schedule_entry> shown(schedule.begin(), schedule.end());
    for (schedule_entry& each : shown) {
      for (int index = 0; each.nodes.means != selector::by::every && index < graph.size; ++index) {
        if (each.nodes.picks(graph[index])) each.order = by_variable(each.order, *graph[index].op);
      }
    }
    return spelled_schedule(nodes::view, shown, "", " + ", [](int index) {
      return join({"at(", reference_to(nodes::view, index), ", "});
    });
  }

  void add_trial(const bench::subject& timed, std::span<const schedule_entry> schedule,
                 const compiled_plan<Target>& plan,
                 std::function<any_pipeline<whole{}>()> compile) {
    if (timed.operations() == 0)
      fail({"tune: on inputs of these extents there is no work to time"});
    trials_.push_back({timed.named(name_for(schedule)),
                       {schedule.begin(), schedule.end()},
                       plan,
                       std::move(compile)});
    require_reference_results(trials_.back().timed, tolerance_under(schedule));
  }

  /// For results in f32. Factors in bf16 have three bits fewer than in tf32 and f16.
  static double tolerance_under(std::span<const schedule_entry> schedule) {
    double most = 1e-4;
    for (const schedule_entry& each : schedule) {
      if (each.order.sets != setting::precision) continue;
      most =
          std::max(most, each.order.value == static_cast<index_t>(arithmetic::bf16) ? 4e-2 : 5e-3);
    }
    return most;
  }

  /// Compiles only if the caller bound every param, so that made-up weights can never be deployed.
  template <class Schedule, class... Params>
  static any_pipeline<whole{}> compile_if_bound(const Params&... params) {
    if constexpr (
        compile_error_for<plan_request<Computation, Target, Schedule>, Params...>.empty()) {
      return compile(Computation{}, Target{}, Schedule{}, params...);
    } else {
      return {};
    }
  }

  template <class... Params>
  static any_pipeline<whole{}> combine_if_bound(const std::shared_ptr<combined_plan<untuned>>& plan,
                                                const Params&... params) {
    if constexpr (compile_error_for<untuned, Params...>.empty()) {
      return combined_pipeline<Computation, Target>(plan, params...).template erased<whole>();
    } else {
      return {};
    }
  }

  /// Times all trials, and makes the fastest a finalist.
  void time_trials() {
    std::vector<bench::subject> subjects;
    subjects.reserve(trials_.size());
    for (const trial& each : trials_) subjects.push_back(each.timed);
    times_ = bench::compare(subjects, trials_.size() > 1 ? how_.seconds * 0.7 : 0,
                            [&](double share) { show("timing", share); });
    const auto fastest = std::ranges::max_element(times_.rows, {}, &bench::compared::speed);
    if (fastest != times_.rows.begin())
      finalists_.push_back(static_cast<std::size_t>(fastest - times_.rows.begin()));
  }

  /// Takes the trials that clearly won, the fastest first, as far as they change different steps.
  /// If those are several, together they make one more trial, which is a finalist.
  void combine_winners(const auto&... arguments) {
    using net = combined_pipeline<Computation, Target>;
    const auto plan = std::make_shared<combined_plan<untuned>>();
    std::vector<schedule_entry> schedule;
    int taken = 0;
    for (const std::size_t place : clear_winners(times_)) {
      if (!plan->take(trials_[place].plan)) continue;
      for (const schedule_entry& each : trials_[place].schedule) schedule.push_back(each);
      ++taken;
    }
    if (taken < 2) return;

    auto timed = std::make_shared<timed_pipeline_of<untuned, net>>(
        with_params_among(
            [&](const auto&... params) { return net(plan, made_up_params{}, params...); },
            arguments...),
        plan->compiled(), arguments...);
    finalists_.push_back(trials_.size());
    add_trial(subject_access::with_pipeline(trials_[0].timed, std::move(timed)), schedule,
              plan->compiled(), [plan, &arguments...] {
                return with_params_among(
                    [&](const auto&... params) { return combine_if_bound(plan, params...); },
                    arguments...);
              });
  }

  /// The fastest of many may only have been lucky, so the finalists are timed again beside the
  /// empty schedule, and must win three rounds in four. Gives the winner's place and its speed.
  std::pair<std::size_t, double> hold_final() {
    if (finalists_.empty()) return {0, 1};
    std::vector<bench::subject> subjects{trials_[0].timed};
    for (const std::size_t place : finalists_) subjects.push_back(trials_[place].timed);
    const bench::comparison again = bench::compare(
        subjects, how_.seconds * 0.3, [&](double share) { show("confirming", share); });
    // A combination has had no other timing.
    if (times_.rows.size() < trials_.size()) times_.rows.push_back(again.rows.back());
    const std::vector<std::size_t> winners = clear_winners(again);
    if (winners.empty()) return {0, 1};
    return {finalists_[winners[0] - 1], again.rows[winners[0]].speed};
  }

  bench::tuned<whole{}> finish() {
    const auto [winner, speed] = hold_final();
    const trial& best = trials_[winner];
    bench::tuned<whole{}> result{best.compile(), best.timed, times_,
                                 winner,         speed,      heading_ + record_of(best, speed)};
    if (!how_.record.empty()) replace_file(how_.record, result.record);
    if (how_.progress != nullptr) {
      *how_.progress << join({"\n", counted(illegal_, "schedule"), " left out as not legal\n"});
      for (const std::string& note : notes_) *how_.progress << note << '\n';
    }
    return result;
  }

  /// Throws unless the results agree with the reference target's. Results in i32 must be equal.
  /// Narrow types get a wider tolerance, since a float near a tie may have rounded the other way.
  void require_reference_results(const bench::subject& made, double tolerance) const {
    const auto results = subject_access::of(made).results();
    for (std::size_t place = 0; place < results.size(); ++place) {
      const dtype type = nodes::view[nodes::view.results[place]].type->element;
      const double distance = distance_between(results[place], expected_[place]);
      if (!(distance <= (type == dtype::i32   ? 0
                         : type == dtype::f32 ? tolerance
                                              : std::max(tolerance, 5e-3))))
        fail({"tune: ", made.name(), " differs from the reference target by ",
              (plain_stream() << distance).str(), " of a result's norm"});
    }
  }

  std::string record_of(const trial& winner, double speed) const {
    const std::string schedule = spelled_schedule(
        nodes::view, winner.schedule, "loomtile::", " +\n    ",
        [](int index) { return "at_id<" + hexadecimal(nodes::view[index].id) + ">("; });
    std::string text = join({record_mark, ", for ", Target::describe(), ".\n"});
    for (const kernel_work& stage : subject_access::of(winner.timed).stages)
      text += stage.operators.empty() ? "" : as_comment("  kernel: " + stage.operators);
    for (const std::string& given : subject_access::of(winner.timed).inputs)
      text += as_comment("  input: " + given);
    for (int index = 0; index < nodes::size; ++index) {
      const bool is_named = schedule.find(hexadecimal(nodes::view[index].id)) != std::string::npos;
      if (is_named) text += as_comment("  " + definition_of(nodes::view, index));
    }
    text +=
        as_comment(join({"The best of ", counted(static_cast<index_t>(trials_.size()), "schedule"),
                         ", at ", std::lround(100 * speed), "% of the empty one's speed."}));
    for (const std::string& note : notes_) text += as_comment(note);
    return text +
           join({"#pragma once\n\n#include <loomtile/loomtile.hpp>\n\ninline constexpr auto ",
                 variable_for(how_.record), " = loomtile::tuning_record<", record_version, ", ",
                 hexadecimal(id_of_results(nodes::view)), ", \"", Target::processor_name,
                 "\">(\n    ", schedule, ");\n"});
  }

  void show(std::string_view task, double share) {
    const auto filled = static_cast<std::size_t>(share * 30);
    const std::string line =
        join({"\rtune [", std::string(filled, '#'), std::string(30 - filled, ' '), "] ", task,
              std::string(24 - task.size(), ' ')});
    if (how_.progress != nullptr && std::exchange(shown_, line) != line)
      *how_.progress << line << std::flush;
  }

  const bench::tuning& how_;
  std::vector<std::vector<double>> expected_;
  std::string heading_;
  std::vector<trial> trials_;
  index_t illegal_ = 0;
  bench::comparison times_;
  std::vector<std::size_t> finalists_;  ///< places in `trials_`
  std::vector<std::string> notes_;      ///< on what had nothing to try
  std::string shown_;
};

/// An expression that was refused has had its error, and causes no more. Nothing gets linked.
template <refused Computation, class Target>
class tuner<Computation, Target> {
 public:
  explicit tuner(const auto&... /*arguments*/) {}
  bench::tuned<Computation{}> choose_among(const auto&... arguments);
  bench::tuned<Computation{}> search(const auto&... arguments);
};

}  // namespace detail

namespace bench {

/// Checks each legal schedule of `choices` against the reference target and times it. The winner is
/// the empty schedule unless another is clearly faster. The further arguments are as for a
/// `subject`.
template <computation Computation, compile_target Target, class... Schedules, class... Arguments>
  requires(!(schedule<Arguments> || ...))
auto tune(Computation /*computation*/, Target /*target*/, const tuning& how,
          detail::schedule_space<Schedules...> choices, const Arguments&... arguments) {
  return detail::tuner<Computation, Target>(how, arguments...).choose_among(choices, arguments...);
}

/// Tunes without a space. It tries other tiles, vector axes and cores for the costliest steps, and
/// other borders and bands for stages, and then the winners together.
template <computation Computation, compile_target Target, class... Arguments>
  requires(!((schedule<Arguments> || detail::is_space<Arguments>) || ...))
auto tune(Computation /*computation*/, Target /*target*/, const tuning& how = {},
          const Arguments&... arguments) {
  return detail::tuner<Computation, Target>(how, arguments...).search(arguments...);
}

/// Catches calls that lack the `tuning` or a `space`, to give a clear error.
template <computation Computation, compile_target Target, class First, class... Rest>
  requires(!std::same_as<First, tuning> || (schedule<Rest> || ...))
void tune(Computation /*computation*/, Target /*target*/, const First& /*first*/,
          const Rest&... /*rest*/) {
  static_assert(std::is_void_v<First>,
                "loomtile: write tune(y, target, {options}, space(schedules...), arguments...), "
                "where {} will do and the space is optional");
}

}  // namespace bench
}  // namespace loomtile::inline LOOMTILE_ISA
