// Extents and strides: one integer for each axis of a tensor.
#pragma once

#include <concepts>
#include <cstdint>

#include "loomtile/core/config.hpp"
#include "loomtile/core/error.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// The type of extents, strides and indices.
using index_t = std::int64_t;

namespace detail {

inline constexpr index_t dyn_value = -1;

/// Tells `dyn` from a plain -1 by its address, since `range<0, dyn>` must not pass for `range<0,
/// -1>`. The reference is not `const`, because an overload for a `const` reference would also bind
/// a user's constants, which a lambda would then have to capture.
constexpr bool is_dyn_itself(index_t& number) { return &number == &dyn_value; }

}  // namespace detail

/// An extent that is known only when data is bound. It is a constant: never assign to it.
#if defined(__CUDA_ARCH__)  // Device code cannot follow a reference into the host's memory.
inline constexpr index_t dyn = detail::dyn_value;
#else
inline constexpr index_t& dyn = const_cast<index_t&>(detail::dyn_value);
#endif

/// The most axes that a tensor can have.
inline constexpr int max_rank = 6;

namespace detail {

struct of_extents;
struct of_strides;

/// Up to `max_rank` integers. `Meaning` keeps extents and strides from being mixed up.
template <class Meaning>
class axis_list {
 public:
  constexpr axis_list() = default;

  /// One integer for each axis.
  template <std::integral... Integers>
    requires(sizeof...(Integers) >= 1 && sizeof...(Integers) <= max_rank)
  constexpr axis_list(Integers... values)  // NOLINT(google-explicit-constructor): for `{n, c}`
      : values_{static_cast<index_t>(values)...}, rank_(sizeof...(Integers)) {}

  /// A zero for each of `rank` axes.
  static constexpr axis_list zeros(int rank) {
    axis_list result;
    result.rank_ = rank;
    return result;
  }

  /// The number of axes.
  LOOMTILE_HOST_DEVICE constexpr int rank() const { return rank_; }
  /// The value for an axis, unchecked.
  LOOMTILE_HOST_DEVICE constexpr index_t operator[](int axis) const { return values_[axis]; }
  constexpr index_t& operator[](int axis) { return values_[axis]; }
  /// The start of the values, as a range.
  constexpr const index_t* begin() const { return values_; }
  /// The end of that range.
  constexpr const index_t* end() const { return values_ + rank_; }

  /// Adds an axis after the last.
  constexpr void push_back(index_t value) {
    if (rank_ == max_rank) throw error("a tensor has at most 6 axes");
    values_[rank_++] = value;
  }

  /// Whether the ranks and all the values are equal.
  friend constexpr bool operator==(const axis_list& a, const axis_list& b) {
    index_t differences = a.rank_ ^ b.rank_;
    LOOMTILE_UNROLL_AXES
    for (int axis = 0; axis < max_rank; ++axis) differences |= a.values_[axis] ^ b.values_[axis];
    return differences == 0;
  }

 private:
  index_t values_[max_rank]{};  ///< zero past the rank
  int rank_ = 0;
};

}  // namespace detail

/// The size of each axis, outermost first: `extents{1, 3, 224, 224}`.
using extents = detail::axis_list<detail::of_extents>;

/// The distance in elements between neighbours along each axis.
using strides = detail::axis_list<detail::of_strides>;

namespace detail {

LOOMTILE_HOST_DEVICE constexpr index_t ceil_div(index_t a, index_t b) { return (a + b - 1) / b; }
LOOMTILE_HOST_DEVICE constexpr index_t round_up(index_t a, index_t multiple) {
  return ceil_div(a, multiple) * multiple;
}
LOOMTILE_HOST_DEVICE constexpr index_t min_of(index_t a, index_t b) { return a < b ? a : b; }
LOOMTILE_HOST_DEVICE constexpr index_t max_of(index_t a, index_t b) { return a < b ? b : a; }

/// From `begin` up to, but not including, `end`.
struct interval {
  index_t begin = 0;
  index_t end = 0;

  constexpr index_t size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
};

/// One of `parts` nearly equal parts of `total`.
constexpr interval nth_share(index_t total, index_t part, index_t parts) {
  return {total * part / parts, total * (part + 1) / parts};
}

/// No tensor spans more elements than this, so its count of bytes cannot overflow.
inline constexpr index_t max_elements = index_t{1} << 48;

/// A saturating product, for sizes that are checked against `max_elements` later. The cap is well
/// above that limit, but low enough that a few such products can be added and turned into bytes.
constexpr index_t capped_product(index_t a, index_t b) {
  constexpr index_t cap = max_elements << 8;
#if defined(__CUDACC__)  // which lacks the built-in while compiling
  return b > 0 && a > cap / b ? cap : a * b;
#else
  index_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? cap : min_of(product, cap);
#endif
}

/// Whether no extent is negative and the product of those that are not zero is at most
/// `max_elements`.
LOOMTILE_COMPACT constexpr bool is_addressable(const extents& shape) {
  index_t count = 1;
  for (const index_t extent : shape) {
    if (extent < 0 || extent > max_elements / count) return false;
    count *= max_of(extent, 1);
  }
  return true;
}

/// The number of elements of an addressable shape, or `dyn` if any extent is.
constexpr index_t element_count(const extents& shape) {
  index_t count = 1;
  LOOMTILE_PLAIN_LOOP
  for (const index_t extent : shape) {
    if (extent == dyn) return dyn;
    count *= extent;
  }
  return count;
}

/// The number of elements, with each `dyn` extent counted as 1.
constexpr index_t static_count(const extents& shape) {
  index_t count = 1;
  for (const index_t extent : shape) count *= extent == dyn ? 1 : extent;
  return count;
}

/// The strides of a dense tensor whose last axis varies fastest.
LOOMTILE_NOINLINE constexpr strides row_major(const extents& shape) {
  strides result = strides::zeros(shape.rank());
  index_t stride = 1;
  LOOMTILE_PLAIN_LOOP
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    result[axis] = stride;
    if (axis > 0) stride *= shape[axis];
  }
  return result;
}

}  // namespace detail
}  // namespace loomtile::inline LOOMTILE_ISA
