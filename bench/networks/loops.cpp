// The plain loops of an entry of the gallery, with its file in ENTRY_HEADER and its name in ENTRY.
// It speaks as children.py describes. To `record` it writes its inputs, and its result as the
// expected output.
#include <chrono>
#include <filesystem>
#include <iostream>
#include <loomtile/io.hpp>
#include <string>
#include <tuple>

#include ENTRY_HEADER

namespace lt = loomtile;
using entry = gallery::ENTRY<>;

int main(int /*argc*/, char** argv) try {
  const std::filesystem::path folder = argv[1];
  const auto inputs = gallery::made_up_inputs<entry>();
  auto result = gallery::zeros_like(gallery::expression_of<entry>);
  // Through a volatile pointer, so that no run is merged with the next.
  auto* volatile const run = &gallery::run_loops<entry, decltype(inputs), decltype(result)>;
  run(inputs, result);
  std::cout << "ready" << std::endl;

  for (std::string request; std::cin >> request;) {
    if (request == "record") {
      int place = 0;
      const auto save = [&](const auto& input) {
        lt::save_npy(folder / ("input_" + std::to_string(place++) + ".npy"), input);
      };
      std::apply([&](const auto&... each) { (save(each), ...); }, inputs);
      lt::save_npy(folder / "output_0.npy", result);
    } else if (request == "save") {
      lt::save_npy(folder / "result_0.npy", result);
      std::cout << "saved" << std::endl;
    } else {
      run(inputs, result);
      const int count = std::stoi(request);
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < count; ++i) run(inputs, result);
      const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
      std::cout << spent.count() / count << std::endl;
    }
  }
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
