// What the examples on rewrites, operators and partitions share: data, a check, and pictures.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <loomtile/loomtile.hpp>
#include <random>
#include <string_view>

namespace example {

namespace lt = loomtile;

/// The same values for the same name, uniform from `-limit` to `limit`.
inline lt::tensor<float> made_up(std::string_view name, const lt::extents& shape, float limit = 1) {
  std::seed_seq seed(name.begin(), name.end());
  std::mt19937 engine(seed);
  lt::tensor<float> values(shape);
  for (float& value : values) value = std::uniform_real_distribution(-limit, limit)(engine);
  return values;
}

/// In place of a weights file.
struct made_up_params {
  bool contains(std::string_view /*name*/) const { return true; }

  template <class T>
  lt::tensor<T> read(std::string_view name, const lt::extents& shape) const {
    lt::tensor<T> values(shape);
    std::ranges::transform(made_up(name, shape, 0.25F), values.begin(),
                           [](float value) { return static_cast<T>(value); });
    return values;
  }
};

/// Ends the program unless the two agree but for rounding.
inline void require_close(std::string_view what, const lt::tensor<float>& actual,
                          const lt::tensor<float>& expected) {
  const bool agree = std::ranges::equal(actual, expected, [](float p, float q) {
    return std::abs(p - q) <= 1e-4F * (1 + std::abs(q));
  });
  std::cout << what << (agree ? " agrees with" : " DIFFERS from")
            << " the original on the reference target.\n";
  if (!agree) std::exit(1);
}

inline void show(std::string_view title, const std::string& text) {
  std::cout << "== " << title << " ==\n" << text << '\n';
}

/// With `--dot`, an example prints its picture and nothing else.
inline void draw_if_asked(int argc, char** argv, const std::string& picture) {
  if (argc == 1) return;
  const bool asked = argc == 2 && std::string_view(argv[1]) == "--dot";
  asked ? std::cout << picture
        : std::cerr << "the only option is --dot, which prints a picture for Graphviz\n";
  std::exit(asked ? 0 : 2);
}

}  // namespace example
