// Finds the fastest schedule of a space, and writes it as a tuning record.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include "loomtile/measure/compare.hpp"
#include "loomtile/measure/plain_stream.hpp"
#include "loomtile/measure/record_file.hpp"
#include "loomtile/measure/record_text.hpp"
#include "loomtile/measure/space.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace bench {

struct tuning {
  std::filesystem::path record{};       ///< the header to write, if any
  double seconds = 5;                   ///< the time to spend on timing
  std::ostream* progress = &std::cerr;  ///< or null
};

template <auto Computation>
struct tuned {
  any_pipeline<Computation> best;  ///< empty unless every param was bound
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

template <class Computation>
Computation whole_of(Computation);
template <class Computation, class... Annotations>
Computation whole_of(partitioned<Computation, Annotations...>);

template <class Computation, class Target>
class tuner {
  using nodes = graph_of<Computation>;
  using whole = decltype(whole_of(Computation{}));

 public:
  explicit tuner(const bench::tuning& how) : how_(how) {}

  template <class... Schedules>
  auto run(schedule_space<Schedules...> /*space*/, const auto&... arguments) {
    if (!(how_.seconds >= 0 && how_.seconds < 1e6))
      fail({"tune: seconds must be from 0 to a million"});
    const std::string heading = how_.record.empty() ? "" : heading_to_keep(how_.record);
    show("running the reference", 0);
    expected_ = subject_access::of(
                    bench::subject("", whole{}, reference_target{}, for_reference(arguments)...))
                    .results();
    try_schedule<schedule_list<>>(0, arguments...);
    int done = 0;
    static_cast<void>(std::initializer_list<int>{
        (try_schedule<Schedules>(++done / double{sizeof...(Schedules)}, arguments...), 0)...});

    bench::tuned<whole{}> result{{}, subjects_[0], {}, 0, 1, {}};
    result.times =
        bench::compare(subjects_, how_.seconds * 0.7, [&](double share) { show("timing", share); });
    const auto fastest = static_cast<std::size_t>(
        std::ranges::max_element(result.times.rows, {}, &bench::compared::speed) -
        result.times.rows.begin());
    if (fastest > 0) {
      // The fastest of many may only have been lucky, so it is timed again beside the empty
      // schedule, and must win three rounds in four.
      const bench::compared again =
          bench::compare({subjects_[0], subjects_[fastest]}, how_.seconds * 0.3, [&](double share) {
            show("confirming", share);
          }).rows[1];
      if (again.lowest_speed > 1) result.winner = fastest, result.speed = again.speed;
    }
    result.best = candidates_[result.winner].compile();
    result.timed = subjects_[result.winner];
    result.record = heading + record_of(result.winner, result.speed);
    if (!how_.record.empty()) replace_file(how_.record, result.record);
    if (how_.progress != nullptr)
      *how_.progress << join(
          {"\n",
           counted(static_cast<index_t>(sizeof...(Schedules) + 1 - subjects_.size()), "schedule"),
           " left out as not legal\n"});
    return result;
  }

 private:
  struct candidate {
    std::function<any_pipeline<whole{}>()> compile;
    std::string schedule;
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

  template <class Schedule, class... Arguments>
  void try_schedule(double share, const Arguments&... arguments) {
    if constexpr (is_legal(Computation{}, Target{}, Schedule{})) {
      show("checking", share);
      const auto spelled = [](std::string_view prefix, std::string_view plus, auto name_instance) {
        return spelled_schedule(nodes::view, Schedule::entries, Schedule::size, prefix, plus,
                                name_instance);
      };
      const std::string name = spelled("", " + ", [](int index) {
        return join({"at(", reference_to(nodes::view, index), ", "});
      });
      const bench::subject& made =
          subjects_.emplace_back(name, Computation{}, Target{}, Schedule{}, arguments...);
      if (made.operations() == 0)
        fail({"tune: on inputs of these extents there is no work to time"});
      require_reference_results(made,
                                std::any_of(Schedule::entries, Schedule::entries + Schedule::size,
                                            [](const schedule_entry& each) {
                                              return each.order.sets == setting::precision;
                                            }));
      candidates_.push_back(
          {[&] {
             return with_params_among(
                 [](const auto&... params) { return compile_if_bound<Schedule>(params...); },
                 arguments...);
           },
           spelled("loomtile::", " +\n    ", [](int index) {
             return "at_id<" + hexadecimal(nodes::view[index].id) + ">(";
           })});
    }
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

  /// Throws unless the results agree with the reference target's. Results in i32 must be equal.
  /// Narrow types get a wider tolerance, since a float near a tie may have rounded the other way.
  void require_reference_results(const bench::subject& made, bool has_low_precision) const {
    const auto results = subject_access::of(made).results();
    for (std::size_t place = 0; place < results.size(); ++place) {
      const dtype type = nodes::view[nodes::view.results[place]].type->element;
      const double distance = distance_between(results[place], expected_[place]);
      if (!(distance <= (type == dtype::i32                         ? 0
                         : type == dtype::f32 && !has_low_precision ? 1e-4
                                                                    : 5e-3)))
        fail({"tune: ", made.name(), " differs from the reference target by ",
              (plain_stream() << distance).str(), " of a result's norm"});
    }
  }

  std::string record_of(std::size_t winner, double speed) const {
    std::string text = join({record_mark, ", for ", Target::describe(), ".\n"});
    for (const std::string& stage : subject_access::of(subjects_[winner]).stages)
      text += stage.empty() ? "" : as_comment("  kernel: " + stage);
    for (const std::string& given : subject_access::of(subjects_[winner]).inputs)
      text += as_comment("  input: " + given);
    for (int index = 0; index < nodes::size; ++index) {
      const bool is_named = candidates_[winner].schedule.find(hexadecimal(nodes::view[index].id)) !=
                            std::string::npos;
      if (is_named) text += as_comment("  " + definition_of(nodes::view, index));
    }
    text += as_comment(
        join({"The best of ", counted(static_cast<index_t>(subjects_.size()), "schedule"), ", at ",
              std::lround(100 * speed), "% of the empty one's speed."}));
    return text +
           join({"#pragma once\n\n#include <loomtile/loomtile.hpp>\n\ninline constexpr auto ",
                 variable_for(how_.record), " = loomtile::tuning_record<", record_version, ", ",
                 hexadecimal(id_of_results(nodes::view)), ", \"", Target::processor_name,
                 "\">(\n    ", candidates_[winner].schedule, ");\n"});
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
  std::vector<bench::subject> subjects_;
  std::vector<candidate> candidates_;
  std::string shown_;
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
  return detail::tuner<Computation, Target>(how).run(choices, arguments...);
}

/// Tunes without a space. It tries the planner's next best few choices for each of the costliest
/// steps, one step at a time.
template <computation Computation, compile_target Target, class... Arguments>
  requires(!((schedule<Arguments> || detail::is_space<Arguments>) || ...))
auto tune(Computation computation, Target target, const tuning& how = {},
          const Arguments&... arguments) {
  return tune(computation, target, how,
              typename detail::default_space<
                  detail::plan_request<Computation, Target, detail::schedule_list<>>>::type{},
              arguments...);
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
