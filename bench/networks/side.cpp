// loomtile's side of a network, built beside an imported model.hpp with INPUT as its input's name.
// It speaks as children.py describes. With EXPLAINS, `profile` gives the plan and its times.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <loomtile/io.hpp>
#include <string>
#include <tuple>
#include <vector>

#include "model.hpp"
// After the umbrella header, which that includes.
#include <loomtile/measure/compare.hpp>
#include <loomtile/measure/peak.hpp>

namespace lt = loomtile;

int main(int /*argc*/, char** argv) try {
  const std::filesystem::path folder = argv[1];
  const auto threads = lt::openmp(std::stoi(argv[2]));
  const auto input = lt::load_npy(folder / "input_0.npy");
  const lt::weights_file weights = lt::load_weights(folder / "model.safetensors");
  auto net = lt::compile(model::network, lt::target::cpu, weights);
  const auto run = [&] { return net(threads, model::INPUT = input); };
  run();
  std::cout << "ready" << std::endl;

  for (std::string request; std::cin >> request;) {
    if (request == "save") {
      int place = 0;
      const auto save = [&](const auto& result) {
        lt::save_npy(folder / ("result_" + std::to_string(place++) + ".npy"), result);
      };
      std::apply([&](const auto&... results) { (save(results), ...); }, run());
      std::cout << "saved" << std::endl;
#if defined(EXPLAINS)
    } else if (request == "profile") {
      const lt::bench::subject whole("", model::network, lt::target::cpu, weights);
      std::cout << lt::explain(net) << lt::bench::profile(whole) << "The core's peak is "
                << lt::bench::peak_operations() / 1e9 << " G operations/s\n";
#endif
    } else {
      run();
      const int count = std::stoi(request);
      const auto runs = [&] {
        for (int i = 0; i < count; ++i) run();
      };
      std::cout << lt::detail::host_seconds_of(runs) / count << std::endl;
    }
  }
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
