// Times this row, which must be one launch, with several tiles.
#include <stdexcept>

#include "gpu/row_contender.hpp"
#include "gpu/sample.hpp"

namespace bench::gpu {
namespace {

/// A zero leaves that choice to the planner.
struct trial {
  int batch;
  precision products;
  int rows = 0, channels = 0;
  int thread_pixels = 0, thread_channels = 0;
  int depth = 0;
};

// Large batches show the rates of throughput, and small ones those of latency.
constexpr trial trials[] = {{32, precision::f32},
                            {32, precision::f32, 2, 16, 2, 4},
                            {32, precision::f32, 4, 32, 4, 8, 1},
                            {32, precision::f32, 4, 64, 8, 8},
                            {32, precision::tf32},
                            {32, precision::tf32, 2, 32, 2, 8, 2},
                            {32, precision::tf32, 4, 64, 8, 16, 3},
                            {32, precision::f16},
                            {32, precision::f16, 4, 32, 4, 8, 2},
                            {1, precision::f32},
                            {1, precision::f32, 4, 32, 4, 8, 1},
                            {1, precision::tf32, 2, 32, 2, 8, 3}};

template <bool Wanted>
constexpr auto everywhere_if(auto directive) {
  if constexpr (Wanted) {
    return lt::everywhere(directive);
  } else {
    return lt::empty_schedule;
  }
}

template <trial Trial>
constexpr auto schedule_of() {
  if constexpr (Trial.rows == 0) {
    return schedule_for<Trial.products>();
  } else {
    return schedule_for<Trial.products>() + lt::everywhere(lt::tile<lt::dim::h, Trial.rows>) +
           lt::everywhere(lt::tile<lt::dim::c, Trial.channels>) +
           lt::everywhere(lt::thread_tile<Trial.thread_pixels, Trial.thread_channels>) +
           everywhere_if<(Trial.depth > 0)>(lt::pipeline_depth<std::max(Trial.depth, 1)>);
  }
}

template <class Result, class Schedule>
sample planned_sample() {
  namespace planned = lt::detail::planned;
  using request =
      lt::detail::plan_request<Result, std::decay_t<decltype(lt::target::cuda)>, Schedule>;
  static_assert(planned::step_count<request> == 1, "a row of the sweep must be one launch");
  constexpr model::gpu_problem problem = planned::problems<request>.of[0];
  constexpr model::gpu_choice choice = planned::cores<request>.of[0];
  static_assert(choice.kind == model::kernel_class::convolution);
  const double blocks = model::tile_search(problem, choice.block).blocks_of(choice.block);
  return {problem, choice.block, static_cast<long>(blocks)};
}

fields fields_of(sample launch) {
  fields named;
  std::vector<long> numbers;
  launch.for_each_field([&](const std::string& name, auto field) {
    named.emplace_back(name, std::to_string(numbers.emplace_back(static_cast<long>(field))));
  });
  if (sample::from(numbers.data()).cycles({}) != launch.cycles({}))
    throw std::logic_error("the cost model reads a field that sample.hpp does not save");
  named.emplace_back("kilohertz", std::to_string(attribute(cudaDevAttrClockRate)));
  return named;
}

std::string method_of(const model::block_tile& tile) {
  return lt::detail::join({tile.images, "x", tile.rows, "x", tile.columns, "x", tile.channels,
                           ", thread ", tile.thread_pixels, "x", tile.thread_channels, ", depth ",
                           tile.depth});
}

template <trial Trial>
void time_trial(const label& of) {
  using subject = gpu_row<compared_form(input_times(Trial.batch)), Trial.products>;
  using schedule = decltype(schedule_of<Trial>());
  const sample launch = planned_sample<decltype(subject::result()), schedule>();
  const row_data& data = data_of(of.name, subject::row);
  contender entry = subject::template prepare<schedule>(data);
  entry.side = Trial.rows == 0 ? "loomtile" : "other tiles";
  entry.method = method_of(launch.tile);
  contest alone;
  alone.enter(std::move(entry), data.values.back(), tolerance_of(Trial.products));
  fields line = alone.results().front();
  for (auto& field : fields_of(launch)) line.push_back(std::move(field));
  print_result(of, line);
}

template <std::size_t... Place>
bool enter_trials(std::index_sequence<Place...> /*places*/) {
  const auto group_of = [](const trial& each) {
    return "batch " + std::to_string(input_times(each.batch).n) + ", " + name_of(each.products);
  };
  (cases.push_back({{LOOMTILE_BENCH_ROW_NAME, group_of(trials[Place])}, time_trial<trials[Place]>}),
   ...);
  return true;
}

[[maybe_unused]] const bool entered = enter_trials(std::make_index_sequence<std::size(trials)>{});

}  // namespace
}  // namespace bench::gpu
