// Simulates sixteen threads on the plans of whole networks. Everything is real but the kernels,
// which only count the multiply-adds that they are asked for, halos included.
#include <doctest/doctest.h>

#include <algorithm>
#include <loomtile/loomtile.hpp>
#include <loomtile/thread_pool.hpp>
#include <vector>

#include "support/processors.hpp"
#include "support/workloads.hpp"

namespace threads_test::even_shares_test {
namespace {

namespace lt = loomtile;
namespace detail = lt::detail;

using lt::index_t;
using support::convolved;

template <lt::name Name, int Outputs, int Stride>
constexpr auto residual_level(auto x) {
  const auto hidden = convolved<Name + ".a", Outputs, 3, Stride>(x) | lt::relu();
  const auto shortcut = convolved<Name + ".s", Outputs, 1, Stride>(x);
  return lt::relu(convolved<Name + ".b", Outputs, 3>(hidden) + shortcut);
}

template <lt::name Name, int Outputs, int Stride = 1>
constexpr auto inverted_block(auto x) {
  constexpr int wide = 6 * lt::extent_v<1, decltype(x)>;
  const auto hidden = convolved<Name + ".a", wide, 1>(x) | lt::relu();
  const auto filtered = convolved<Name + ".b", wide, 3, Stride, wide>(hidden) | lt::relu();
  const auto narrow = convolved<Name + ".c", Outputs, 1>(filtered);
  if constexpr (Stride == 1) {
    return narrow + x;
  } else {
    return narrow;
  }
}

constexpr auto photo = lt::input<"x", float, 1, 3, 224, 224>;

/// Both have layers at each size from 112x112 down to 7x7.
constexpr auto resnet = [] {
  const auto early = residual_level<"1", 64, 1>(support::resnet_stem(photo));
  return residual_level<"4", 512, 2>(
      residual_level<"3", 256, 2>(residual_level<"2", 128, 2>(early)));
}();
constexpr auto mobilenet = [] {
  const auto stem = convolved<"stem", 16, 3, 2>(photo) | lt::relu();
  const auto at_28 = inverted_block<"2", 32, 2>(inverted_block<"1", 24, 2>(stem));
  const auto at_14 = inverted_block<"4", 96>(inverted_block<"3", 96, 2>(at_28));
  return convolved<"head", 1280, 1>(inverted_block<"6", 160>(inverted_block<"5", 160, 2>(at_14)));
}();

class simulation {
 public:
  /// The multiply-adds of each stage's longest path: for each launch, those of its largest task.
  static std::vector<double> critical_paths(detail::program code, int threads) {
    const std::vector kernels(static_cast<std::size_t>(code.step_count),
                              &detail::entry_of<counting_kernel>);
    code.kernels = kernels.data();
    present = &code;
    detail::table<detail::tensor_ref> tensors(code.graph.size);
    for (int node = 0; node < code.graph.size; ++node)
      tensors[node].shape = code.graph[node].type->shape;
    detail::workspace<detail::host_memory> room(code, {});
    room.widen(code, threads);
    room.fit(code, tensors.data());

    const detail::crew crew{detail::team::crew_of(threads), nullptr, &run_all};
    std::vector<double> paths;
    for (detail::stage_sequence stages({code, tensors.data(), -1}, code.step_count, room);
         stages.advance();) {
      counted = 0;
      crew.run(stages);
      paths.push_back(counted);
    }
    return paths;
  }

 private:
  struct counting_kernel : detail::kernel_base {
    static void run(const detail::step_call& call) {
      if (call.links->core < 0 || call.links->op->form != detail::pattern::convolution) return;
      const lt::extents& weights = call.operand(1).shape;
      const detail::staged_step& step = present->steps[call.links - present->links];
      const index_t block = step.channel_granule;
      const auto [items, rows, columns, channels] = call.wanted;
      const detail::interval blocks = channels.of(detail::ceil_div(weights[0], block));
      const index_t outputs = std::min(blocks.end * block, weights[0]) - blocks.begin * block;
      // Winograd computes whole patches, even where they overhang.
      const index_t pixels = detail::round_up(rows.size(), step.row_granule) *
                             detail::round_up(columns.size(), step.row_granule);
      counted += static_cast<double>(items.size() * pixels * outputs * weights[1] * weights[2] *
                                     weights[3]);
    }
  };

  static void run_all(const void* /*threads*/, detail::task_set& tasks) {
    const double start = counted;
    double end = start;
    for (int task = 0; task < tasks.size(); ++task) {
      counted = start;
      tasks.run(task, task);
      end = std::max(end, counted);
    }
    counted = end;
  }

  static inline const detail::program* present = nullptr;
  static inline double counted = 0;
};

template <auto Network, auto Target>
constexpr detail::program without_kernels() {
  using request = detail::request_for<Network, Target, lt::empty_schedule>;
  namespace planned = detail::planned;
  detail::program code{};
  code.graph = planned::graph<request>;
  code.buffers = planned::buffers<request>.of;
  code.step_count = planned::step_count<request>;
  code.links = planned::links<request>.of;
  code.timings = planned::buffers<request>.timings;
  code.steps = planned::stages<request>.of;
  code.band_bytes = request::target::band_bytes;
  code.chains = &detail::rolling_rows;
  return code;
}

/// An efficiency of 1 means that each of 16 threads does a sixteenth of what one thread would. With
/// 7, 14, 28 or 56 rows and nothing else to cut, it could be 0.875 at best.
void check_shares(const detail::program& code) {
  const std::vector<double> alone = simulation::critical_paths(code, 1);
  const std::vector<double> shared = simulation::critical_paths(code, 16);
  double all_alone = 0;
  double all_shared = 0;
  for (std::size_t stage = 0; stage < alone.size(); ++stage) {
    all_alone += alone[stage];
    all_shared += shared[stage];
    CAPTURE(stage);
    // Smaller stages take microseconds, and rightly use fewer threads.
    if (alone[stage] > 4e6) CHECK(alone[stage] / (16 * shared[stage]) >= 0.6);
  }
  CHECK(all_alone / (16 * all_shared) >= 0.8);
}

TEST_CASE("two blocks of channels that overlap go to one thread, and shares stay even") {
  const auto blocks_by_thread = [](index_t channels, index_t threads) {
    const detail::direct_shape shape{
        .tile = {lt::dim::c, 8}, .window = {}, .pool = {}, .most_spare = 0};
    const detail::direct_layout layout(shape, {1, 8, 1, 1}, {1, channels, 1, 1});
    std::vector<index_t> counts;
    counts.reserve(static_cast<std::size_t>(threads));
    for (index_t thread = 0; thread < threads; ++thread)
      counts.push_back(layout.blocks_in({thread, threads}).size());
    return counts;
  };
  CHECK(blocks_by_thread(30, 2) == std::vector<index_t>{2, 2});
  CHECK(blocks_by_thread(30, 4) == std::vector<index_t>{1, 1, 0, 2});
  CHECK(blocks_by_thread(32, 4) == std::vector<index_t>{1, 1, 1, 1});
}

TEST_CASE("sixteen threads get even shares of a ResNet") {
  check_shares(without_kernels<resnet, support::avx2>());
  check_shares(without_kernels<resnet, support::avx512_vnni>());
}

TEST_CASE("sixteen threads get even shares of a MobileNet") {
  check_shares(without_kernels<mobilenet, support::avx2>());
  check_shares(without_kernels<mobilenet, support::avx512_vnni>());
}

}  // namespace
}  // namespace threads_test::even_shares_test
