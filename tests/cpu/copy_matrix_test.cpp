// The strided copy, on every kind of matrix for which it has a loop of its own.
#include "loomtile/cpu/simd/copy_matrix.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/guarded_buffer.hpp"

namespace cpu_test::copy_matrix_test {
namespace {

using loomtile::index_t;

struct strides {
  index_t row, column;
};

/// A matrix in the least memory that holds it, beside a guard page.
template <class T>
struct guarded_matrix {
  guarded_matrix(strides given, index_t rows, index_t columns, support::guard side)
      : first(std::max<index_t>(0, -given.row * (rows - 1)) +
              std::max<index_t>(0, -given.column * (columns - 1))),
        size(1 + std::abs(given.row) * (rows - 1) + std::abs(given.column) * (columns - 1)),
        memory(static_cast<std::size_t>(size) * sizeof(T), side) {}

  T* data() const { return reinterpret_cast<T*>(memory.data()); }

  index_t first;
  index_t size;
  support::guarded_buffer memory;
};

template <class T>
bool copies(strides to, strides from, index_t rows, index_t columns, support::guard side) {
  const guarded_matrix<T> source(from, rows, columns, side);
  const guarded_matrix<T> target(to, rows, columns, side);
  for (index_t i = 0; i < source.size; ++i)
    source.data()[i] = static_cast<T>(static_cast<std::uint64_t>(i + 1) * 0x9E3779B97F4A7C15 >> 7);
  std::vector<T> expected(static_cast<std::size_t>(target.size));
  for (index_t row = 0; row < rows; ++row) {
    for (index_t column = 0; column < columns; ++column) {
      expected.data()[target.first + row * to.row + column * to.column] =
          source.data()[source.first + row * from.row + column * from.column];
    }
  }
  loomtile::detail::matrix_copy_of<T>({target.data() + target.first, to.row, to.column},
                                      {source.data() + source.first, from.row, from.column, true},
                                      rows, columns);
  return std::equal(expected.begin(), expected.end(), target.data());
}

TEST_CASE_TEMPLATE("a strided copy moves each element, and touches nothing else", T, std::uint8_t,
                   std::uint16_t, std::uint32_t, std::uint64_t) {
  int turn = 0;
  for (const index_t rows : {1, 2, 3, 4, 5, 9, 16, 33, 70}) {
    for (const index_t columns : {1, 2, 3, 4, 7, 17, 32, 33, 131}) {
      const strides targets[] = {{columns, 1}, {1, rows}, {columns + 3, 1}, {2 * columns, 2}};
      const strides sources[] = {
          {columns, 1},     {1, rows},        {1, rows + 1}, {-1, rows}, {columns, -1},
          {2 * columns, 2}, {3 * columns, 3}, {1, 4},        {1, 0},     {0, 1}};
      for (const strides to : targets) {
        for (const strides from : sources) {
          const auto side = ++turn % 3 == 0 ? support::guard::before : support::guard::after;
          if (!copies<T>(to, from, rows, columns, side)) {
            FAIL(rows << "x" << columns << " from strides " << from.row << ", " << from.column
                      << " to " << to.row << ", " << to.column);
          }
        }
      }
    }
  }
}

TEST_CASE_TEMPLATE("long copies of narrow elements pass through a buffer", T, std::uint8_t,
                   std::uint16_t) {
  for (const auto side : {support::guard::before, support::guard::after}) {
    for (const index_t pixels : {256, 1024, 1201}) {
      for (const strides from : {strides{3, -1}, {-3, 1}, {-4, -1}, {4, 1}})
        CHECK(copies<T>({3, 1}, from, pixels, 3, side));
      CHECK(copies<T>({19, 1}, {1, 2048}, pixels, 19, side));
      CHECK(copies<T>({1, 2048}, {19, 1}, pixels, 19, side));
    }
  }
}

}  // namespace
}  // namespace cpu_test::copy_matrix_test
