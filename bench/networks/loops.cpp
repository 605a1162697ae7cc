// The plain loops of an entry of the gallery, with its file in ENTRY_HEADER and its name in ENTRY.
// It speaks as children.py describes. With `record` after its folder, it only writes its inputs,
// and its result as the expected output.
#include <filesystem>
#include <iostream>
#include <loomtile/io.hpp>
#include <string>
#include <tuple>

#include "serving.hpp"
#include ENTRY_HEADER

namespace lt = loomtile;
using entry = gallery::ENTRY<>;

int main(int argc, char** argv) try {
  const std::filesystem::path folder = argv[1];
  const auto inputs = gallery::made_up_inputs<entry>();
  auto result = gallery::zeros_like(gallery::expression_of<entry>);
  // Through a volatile pointer, so that no run is merged with the next.
  auto* volatile const run = &gallery::run_loops<entry, decltype(inputs), decltype(result)>;
  const auto save = [&](const std::string& name, const auto& data) {
    lt::save_npy(folder / (name + ".npy"), data);
  };
  if (argc > 2 && std::string(argv[2]) == "record") {
    int place = 0;
    std::apply([&](const auto&... each) { (save("input_" + std::to_string(place++), each), ...); },
               inputs);
    run(inputs, result);
    save("output_0", result);
  } else {
    serving::serve([&] { run(inputs, result); }, [&] { save("result_0", result); });
  }
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
