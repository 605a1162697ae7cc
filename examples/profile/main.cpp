// Profiles a small classifier on two threads, and prints each kernel's time and share of its limit.
// `profile CHART.svg TRACE.json` also writes a chart, and a trace for Perfetto.
#include <iostream>
#include <loomtile/bench.hpp>
#include <loomtile/thread_pool.hpp>

namespace lt = loomtile;

constexpr auto image = lt::input<"image", float, 1, 3, 128, 128>;
constexpr auto features =
    image | lt::conv2d(lt::param<"stem", float, 32, 3, 3, 3>, lt::padding<1>) | lt::relu() |
    lt::max_pool2d(lt::window<2>) |
    lt::conv2d(lt::param<"reduce", float, 64, 32, 3, 3>, lt::stride<2>, lt::padding<1>) |
    lt::relu() | lt::conv2d(lt::param<"mix", float, 64, 64, 1, 1>) | lt::relu() |
    lt::max_pool2d(lt::window<4>);
constexpr auto scores =
    features | lt::flatten() | lt::linear(lt::param<"classes", float, 100, 4096>) | lt::softmax();

int main(int argc, char** argv) try {
  const lt::thread_pool pool(2);
  const lt::bench::subject classifier("A small classifier", scores, lt::target::cpu);
  const lt::bench::stage_times times = lt::bench::profile(pool, classifier);
  std::cout << times;
  if (argc > 1) lt::bench::save_chart(argv[1], times);
  if (argc > 2) lt::bench::save_trace(argv[2], times);
} catch (const lt::error& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
