// The tests for shared memory, against marking every byte.
#include "loomtile/exec/overlap.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <set>

namespace exec_test::overlap_test {
namespace {

namespace lt = loomtile;
using lt::index_t;

struct sample {
  lt::detail::tensor_ref tensor;
  index_t size = 0;
  std::set<index_t> bytes;

  lt::detail::byte_range range() const {
    return {static_cast<std::uintptr_t>(*bytes.begin()),
            static_cast<std::uintptr_t>(*bytes.rbegin() + 1)};
  }
};

sample placed(index_t address, index_t size, const lt::extents& shape, const lt::strides& steps) {
  sample result{{nullptr, shape, steps}, size, {}};
  lt::detail::for_each_position(shape, [&](const lt::detail::position& at) {
    index_t first = address;
    for (int axis = 0; axis < shape.rank(); ++axis) first += at[axis] * steps[axis] * size;
    for (index_t byte = 0; byte < size; ++byte) result.bytes.insert(first + byte);
  });
  return result;
}

sample random_sample(std::mt19937& random) {
  const auto below = [&](unsigned limit) { return static_cast<index_t>(random() % limit); };
  lt::extents shape;
  lt::strides steps;
  for (index_t rank = below(4); rank > 0; --rank) {
    shape.push_back(1 + below(4));
    steps.push_back(below(25) - 12);
  }
  constexpr index_t sizes[] = {1, 4, 8};
  const index_t size = sizes[below(3)];
  return placed(4096 + size * below(12), size, shape, steps);
}

bool share(const sample& a, const sample& b) {
  return a.range().meets(b.range()) &&
         lt::detail::share_bytes(a.tensor, a.range(), a.size, b.tensor, b.range(), b.size);
}

TEST_CASE("two small views are said to share bytes exactly when they do") {
  std::mt19937 random(2);
  int sharing = 0;
  int interleaved = 0;
  for (int round = 0; round < 10'000; ++round) {
    CAPTURE(round);
    const sample a = random_sample(random);
    const sample b = random_sample(random);
    const bool truth = std::any_of(a.bytes.begin(), a.bytes.end(),
                                   [&](index_t byte) { return b.bytes.contains(byte); });
    REQUIRE(share(a, b) == truth);
    sharing += truth ? 1 : 0;
    interleaved += !truth && a.range().meets(b.range()) ? 1 : 0;
  }
  CHECK(sharing > 1000);
  CHECK(interleaved > 1000);
}

TEST_CASE("a view that overlaps itself is always noticed") {
  std::mt19937 random(3);
  int overlapping = 0;
  for (int round = 0; round < 10'000; ++round) {
    CAPTURE(round);
    const sample a = random_sample(random);
    if (std::ssize(a.bytes) == lt::detail::element_count(a.tensor.shape) * a.size) continue;
    REQUIRE(lt::detail::may_overlap_itself(a.tensor));
    ++overlapping;
  }
  CHECK(overlapping > 500);
}

TEST_CASE("regions side by side in a large image are told apart") {
  const lt::extents half{1, 3, 2160, 1920};
  const lt::detail::tensor_ref region{nullptr, half, {0, 2160 * 3840, 3840, 1}};
  const auto range_at = [](std::uintptr_t column) {
    return lt::detail::byte_range{4 * column, 4 * (column + 3 * 2160 * 3840 - 1920)};
  };
  CHECK_FALSE(lt::detail::may_overlap_itself(region));
  CHECK_FALSE(lt::detail::share_bytes(region, range_at(0), 4, region, range_at(1920), 4));
  CHECK(lt::detail::share_bytes(region, range_at(0), 4, region, range_at(1919), 4));
}

}  // namespace
}  // namespace exec_test::overlap_test
