// Classifies Fashion-MNIST images, shows the plan, and times it with and without fusion.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <loomtile/io.hpp>
#include <loomtile/loomtile.hpp>
#include <span>
#include <string>
#include <vector>

#include "dataset.hpp"
#include "network.hpp"

namespace lt = loomtile;

namespace {

constexpr std::size_t batch = 32;

struct files {
  std::string images = LOOMTILE_EXAMPLE_DIR "/data/test_images.npy";
  std::string labels = LOOMTILE_EXAMPLE_DIR "/data/test_labels.npy";
  std::string weights = LOOMTILE_EXAMPLE_DIR "/data/weights.safetensors";
};

/// Goes a batch at a time, so that the workspace stays small however many images there are.
void classify(auto& net, std::span<const float> pixels, std::span<lt::i64> classes) {
  constexpr std::size_t size = fashion::pixels_per_image;
  for (std::size_t first = 0; first < classes.size(); first += batch) {
    const std::size_t count = std::min(batch, classes.size() - first);
    net.run(fashion::images = pixels.subspan(first * size, count * size),
            fashion::classes = classes.subspan(first, count));
  }
}

/// The best of the passes that fit in a quarter of a second.
double images_per_second(auto& net, std::span<const float> pixels, std::span<lt::i64> classes) {
  using clock = std::chrono::steady_clock;
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (const auto end = clock::now() + std::chrono::milliseconds(250); clock::now() < end;) {
    const auto start = clock::now();
    classify(net, pixels, classes);
    best = std::min<decltype(best)>(best, clock::now() - start);
  }
  return static_cast<double>(classes.size()) / best.count();
}

void print_classes(std::span<const lt::i64> classes) {
  for (std::size_t i = 0; i < classes.size(); ++i) {
    std::printf("image %zu: %d, %s\n", i, static_cast<int>(classes[i]),
                fashion::class_names[classes[i]]);
  }
}

void print_accuracy(std::span<const lt::i64> classes, const lt::tensor<lt::i64>& labels) {
  std::size_t right = 0;
  for (std::size_t i = 0; i < classes.size(); ++i) right += classes[i] == labels[i] ? 1 : 0;
  std::printf("accuracy: %zu of %zu, %.2f%%\n", right, classes.size(),
              100 * static_cast<double>(right) / static_cast<double>(classes.size()));
}

void run(const files& paths) {
  const lt::weights_file weights = lt::load_weights(paths.weights);
  auto fused = lt::compile(fashion::classes, lt::target::cpu, weights);
  auto unfused =
      lt::compile(fashion::classes, lt::target::cpu, lt::everywhere(lt::materialize), weights);

  const std::vector<float> pixels = fashion::read_images(paths.images);
  std::vector<lt::i64> classes(pixels.size() / fashion::pixels_per_image);
  classify(fused, pixels, classes);
  std::printf("%zu Fashion-MNIST images; the first shows: %s\n", classes.size(),
              classes.empty() ? "nothing" : fashion::class_names[classes[0]]);
  if (paths.labels.empty()) {
    print_classes(classes);
  } else {
    print_accuracy(classes, fashion::read_labels(paths.labels, classes.size()));
  }

  std::printf("\nThe plan: %s\n", lt::explain(fused).c_str());
  std::printf("On one thread, %zu images at a time:\n", batch);
  const double fast = images_per_second(fused, pixels, classes);
  const double slow = images_per_second(unfused, pixels, classes);
  std::printf("fused:   %8.0f images a second, %.2f times the unfused speed\n", fast, fast / slow);
  std::printf("unfused: %8.0f images a second\n", slow);
}

}  // namespace

int main(int argc, char** argv) {
  files paths;
  CLI::App app("Classifies Fashion-MNIST images: by default, 500 from its test set.");
  const CLI::Option* images =
      app.add_option("--images", paths.images,
                     "A .npy of [N, 28, 28], [N, 1, 28, 28], [N, 784] or [28, 28]:\n"
                     "uint8 from 0 to 255, or floats from 0 to 1, light on black");
  const CLI::Option* labels =
      app.add_option("--labels", paths.labels,
                     "A .npy of N integers from 0 to 9.\n"
                     "With --images and no labels, each image's class is printed");
  app.add_option("--weights", paths.weights, "A .safetensors file, as train.py writes it");
  CLI11_PARSE(app, argc, argv);
  if (*images && !*labels) paths.labels.clear();

  try {
    run(paths);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "classify: %s\n", error.what());
    return 1;
  }
}
