// The preprocessing and the command line of an ImageNet classifier.
#pragma once

#include <CLI/CLI.hpp>
#include <fstream>
#include <iostream>
#include <loomtile/io.hpp>

#include "photo.hpp"

namespace example {

inline constexpr auto centre = lt::param<"centre", float, 3, 1, 1>;
inline constexpr auto spread = lt::param<"spread", float, 3, 1, 1>;
inline constexpr auto imagenet_input = (resampled<224, 224> * lt::lit<1 / 255.F> - centre) / spread;

inline void print_likeliest(lt::tensor<float> chances, const std::filesystem::path& labels_file) {
  std::vector<std::string> labels(chances.size());
  std::ifstream names(labels_file);
  for (std::string& label : labels) std::getline(names, label);
  for (int rank = 0; rank < 5; ++rank) {
    float* const best = std::ranges::max_element(chances);
    const auto number = static_cast<std::size_t>(best - chances.data());
    std::cout << std::lround(100 * std::exchange(*best, -1.0F)) << "%\tclass " << number << ' '
              << labels[number] << '\n';
  }
}

int classify_photo(lt::expression auto logits, int argc, char** argv) try {
  CLI::App app("Prints the five likeliest ImageNet classes of a photo.");
  std::string photo;
  std::filesystem::path folder;
  app.add_option("photo", photo, "a PNG or a JPEG")->required();
  app.add_option("--weights", folder, "a folder with model.safetensors, and perhaps labels.txt")
      ->envname("LOOMTILE_RESNET18")
      ->required();
  CLI11_PARSE(app, argc, argv);

  const auto image = load_photo(photo);
  auto net = lt::compile(logits | lt::softmax(), lt::target::cpu,
                         lt::load_weights(folder / "model.safetensors"),
                         centre = {0.485F, 0.456F, 0.406F}, spread = {0.229F, 0.224F, 0.225F});
  print_likeliest(net(pixels = central_square(image, 0.95)), folder / "labels.txt");
  return 0;
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}

}  // namespace example
