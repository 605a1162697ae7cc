// The amplifier's WaveNet as a stream. Each block is timed alone, so that the upkeep of the rolling
// buffers shows in the slowest ones.
#include "race.hpp"
// After the umbrella header.
#include <loomtile/measure/peak.hpp>

#include "../../examples/amplifier/wavenet.hpp"

namespace {

namespace lt = loomtile;
using wavenet::x;
using wavenet::y;

/// For each sample: two for each weight that multiplies, but for those of the last layer's output,
/// which nothing reads. The tanh counts for nothing.
constexpr double operations_in_stack(int inputs, int channels, int head) {
  return 2.0 * channels * (inputs + head + wavenet::layers * ((wavenet::taps + 1) * channels + 1));
}
constexpr double operations = operations_in_stack(1, wavenet::wide, wavenet::narrow) +
                              operations_in_stack(wavenet::wide, wavenet::narrow, 1) -
                              2 * wavenet::narrow * wavenet::narrow;

constexpr lt::index_t length = 1 << 14;

struct blocks {
  const char* name;
  lt::index_t shortest;
  lt::index_t longest;
  std::vector<double> seconds{};
};

}  // namespace

int main(int argc, char** argv) try {
  const wavenet::weights weights = wavenet::made_up_weights();
  const lt::tensor<float> signal = cliffs::made_up(x, {1, 1, length});
  const lt::tensor<float> expected = lt::compile(y, lt::target::reference, weights)(x = signal);
  auto live = lt::compile(y, lt::target::cpu, lt::streaming(x, lt::axis<2>), weights);
  live.reserve(x = lt::extents{1, 1, 512});

  std::vector<blocks> all{{"64", 64, 64},
                          {"1", 1, 1},
                          {"16", 16, 16},
                          {"512", 512, 512},
                          {"60 to 68, by turns", 60, 68}};
  lt::tensor<float> found(expected.extents());
  const auto play = [&](blocks& each) {
    live.reset();
    lt::index_t count = each.shortest;
    for (lt::index_t done = 0; done < length; done += count) {
      count = std::min(count < each.longest ? count + 1 : each.shortest, length - done);
      each.seconds.push_back(lt::detail::host_seconds_of([&] {
        live.run(x = lt::view(signal.data() + done, {1, 1, count}),
                 y = lt::view(found.data() + done, {1, 1, count}));
      }));
    }
    cliffs::require_close(each.name, found, expected);
  };
  const double peak = lt::bench::peak_operations();
  for (double left = argc > 1 ? std::stod(argv[1]) : 2; left > 0;)
    left -= lt::detail::host_seconds_of([&] { std::ranges::for_each(all, play); });

  std::puts("block\tmicroseconds\t99th percentile\tof the peak\tfor each sample, against 64");
  const auto for_each_sample = [](const blocks& each) {
    return 2 * lt::detail::quantile(each.seconds, 0.5) /
           static_cast<double>(each.shortest + each.longest);
  };
  for (const blocks& each : all) {
    std::printf("%s\t%.2f\t%.2f\t%.0f%%\t%.2f\n", each.name,
                lt::detail::quantile(each.seconds, 0.5) * 1e6,
                lt::detail::quantile(each.seconds, 0.99) * 1e6,
                100 * operations / for_each_sample(each) / peak,
                for_each_sample(each) / for_each_sample(all[0]));
  }
} catch (const std::exception& fault) {
  std::fprintf(stderr, "%s\n", fault.what());
  return 1;
}
