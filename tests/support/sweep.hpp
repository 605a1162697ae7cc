// The run-time side of a test: which sizes, values and layouts it goes through.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "support/compare.hpp"
#include "support/placed_tensor.hpp"

namespace support {

/// Gives the inputs' `dyn` extents for one run. Axes are matched from the last, as in broadcasting,
/// and static extents stay as they were declared.
struct sizes {
  struct named {
    std::string_view input;
    lt::extents shape;
  };

  lt::extents extents_of(std::string_view input, lt::extents declared) const {
    lt::extents given = usual;
    for (const named& other : others) {
      if (other.input == input) given = other.shape;
    }
    for (int axis = 0; axis < declared.rank(); ++axis) {
      if (declared[axis] != lt::dyn) continue;
      const int from = axis + given.rank() - declared.rank();
      if (from < 0) lt::detail::fail({"the sizes ", given, " have too few axes for ", input});
      declared[axis] = given[from];
    }
    return declared;
  }

  lt::extents usual;
  std::vector<named> others{};
};

/// Where one run's inputs and results lie.
struct placement {
  layout inputs;
  layout results;
  guard side;
};

/// Every layout on either side, and the unbroken ones against both guards.
inline std::vector<placement> varied_placements() {
  using enum layout;
  return {{dense, dense, guard::after},
          {dense, dense, guard::before},
          {channels_last, channels_last, guard::after},
          {channels_last, channels_last, guard::before},
          {pitched, region, guard::after},
          {region, bottom_up, guard::before},
          {bottom_up, pitched, guard::after},
          {reversed, every_second, guard::before},
          {every_second, reversed, guard::after}};
}

struct sweep {
  /// By default one run, for a computation with no `dyn` extent.
  std::vector<sizes> runs = std::vector<sizes>(1);
  tolerance within = rounding;  ///< for floats; integers must be equal
  /// Values such as NaN, which take the place of about one in `special_rarity` float inputs.
  std::vector<double> specials{};
  std::uint64_t special_rarity = 61;
  std::vector<placement> placements = varied_placements();
  std::uint64_t seed = 0;
};

/// 1, primes, and one or two vectors of 4, 8 and 16 lanes, plus and minus 1. They are out of order,
/// so that a run finds the workspace as a larger or a smaller one left it.
inline constexpr lt::index_t awkward_lengths[] = {9,  1, 16, 3, 33, 2, 15, 4,
                                                  17, 5, 31, 7, 32, 8, 13, 53};

/// The smallest image that gives an output, and the further cells that each further output needs.
struct footprint {
  lt::index_t height = 1;
  lt::index_t width = 1;
  lt::index_t stride = 1;
};

/// N, C, H, W sizes whose outputs have every awkward width, with and without cells left over. One
/// batch is empty.
inline std::vector<sizes> awkward_images(footprint least = {}) {
  constexpr lt::index_t batches[] = {1, 2, 1, 1, 3};
  constexpr lt::index_t heights[] = {7, 1, 2, 11, 3, 5, 1};
  std::vector<sizes> runs;
  lt::index_t i = 0;
  for (const lt::index_t width : awkward_lengths) {
    runs.push_back({{batches[i % 5], 1,
                     least.height + (heights[i % 7] - 1) * least.stride + i / 3 % least.stride,
                     least.width + (width - 1) * least.stride + i / 2 % least.stride}});
    ++i;
  }
  runs.insert(runs.begin() + 2, sizes{{0, 1, least.height + 2, least.width + 2}});
  return runs;
}

}  // namespace support
