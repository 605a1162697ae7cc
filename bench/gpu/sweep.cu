// Times this row, which must be one launch, with the planner's tile and with its runners-up.
#include <stdexcept>

#include "gpu/sweep_rows.hpp"
// After the rows, of which it takes one.
#include "gpu/row_contender.hpp"
#include "gpu/sample.hpp"

namespace bench::gpu {
namespace {

/// Searches above a floor on the estimate, which grows with `rank` from `least` to twice that.
constexpr model::tile_search search_at(int rank, const model::gpu_problem& problem,
                                       const model::block_tile& kind, double least) {
  const double share = static_cast<double>(rank) / LOOMTILE_GPU_TILES;
  return {problem, kind, least * (1 + share * (0.3 + 0.7 * share))};
}

/// The CUDA target, with a runner-up in place of each convolution's tile where there is one.
template <int Rank>
struct ranked_target : cuda_target {
  static constexpr model::gpu_candidate_list candidates_for(const model::gpu_problem& problem) {
    model::gpu_candidate_list all = model::candidates_for(problem);
    for (int place = 0; Rank > 0 && place < all.count; ++place) {
      model::block_tile& tile = all.list[place].choice.block;
      const model::tile_search other = search_at(Rank, problem,
                                                 {.core = tile.core,
                                                  .precision = tile.precision,
                                                  .fuses_producer = tile.fuses_producer,
                                                  .expanded_from = tile.expanded_from},
                                                 all.list[place].cost - model::gpu_rates{}.launch);
      if (other.found()) tile = other.best;
    }
    return all;
  }
};

}  // namespace
}  // namespace bench::gpu

template <int Rank>
struct loomtile::detail::runner_of<bench::gpu::ranked_target<Rank>>
    : runner_of<bench::gpu::cuda_target> {};

namespace bench::gpu {
namespace {

struct variation {
  int batch;
  precision products;
};

// Large batches show the rates of throughput, and small ones those of latency.
constexpr variation variations[] = {{32, precision::f32},
                                    {32, precision::tf32},
                                    {32, precision::f16},
                                    {1, precision::f32},
                                    {1, precision::tf32}};

template <class Result, class Target, class Schedule>
sample planned_sample() {
  namespace planned = lt::detail::planned;
  using request = lt::detail::plan_request<Result, Target, Schedule>;
  static_assert(lt::plan_of(Result{}, Target{}, Schedule{}).kernels == 1,
                "a row of the sweep must be one launch");
  constexpr int last = planned::step_count<request> - 1;
  constexpr model::gpu_problem problem = planned::problems<request>.of[last];
  constexpr model::gpu_choice choice = planned::cores<request>.of[last];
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
                           ", thread ", tile.thread_pixels, "x", tile.thread_channels, ", slice ",
                           tile.slice, ", depth ", tile.depth});
}

template <variation Case, int Rank>
void time_tile(const label& of) {
  using subject = gpu_row<compared_form(input_times(Case.batch)), Case.products>;
  using schedule = decltype(schedule_for<Case.products>());
  const sample launch =
      planned_sample<decltype(subject::result()), ranked_target<Rank>, schedule>();
  const row_data& data = data_of(of.name, subject::row);
  contender entry = subject::template prepare<schedule, ranked_target<Rank>>(data);
  entry.side = Rank == 0 ? "loomtile" : "other tiles";
  entry.method = method_of(launch.tile);
  contest alone;
  alone.enter(std::move(entry), data.values.back(), tolerance_of(Case.products));
  fields line = alone.results().front();
  for (auto& field : fields_of(launch)) line.push_back(std::move(field));
  print_result(of, line);
}

template <variation Case, int Rank>
void enter_tile() {
  const std::string group =
      "batch " + std::to_string(input_times(Case.batch).n) + ", " + name_of(Case.products);
  cases.push_back({{LOOMTILE_BENCH_ROW_NAME, group}, time_tile<Case, Rank>});
}

template <int... Place>
bool enter_tiles(std::integer_sequence<int, Place...> /*places*/) {
  (enter_tile<variations[Place / LOOMTILE_GPU_TILES], Place % LOOMTILE_GPU_TILES>(), ...);
  return true;
}

[[maybe_unused]] const bool entered =
    enter_tiles(std::make_integer_sequence<int, std::size(variations) * LOOMTILE_GPU_TILES>{});

}  // namespace
}  // namespace bench::gpu
