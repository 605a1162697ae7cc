// An access map says which elements of one operand an element of the result reads. Views, layouts,
// halos, splitting, work and the class of a kernel are all derived from it.
//
// Each index of the operand is an offset plus a sum of terms. For a 3x3 window with stride 2 and
// padding 1, the row is -1 + 2 * h + r: one term in the result's row h, and one in a reduction
// index r. For depth_to_space it is h / 2, and h % 2 adds a term to the channel.
#pragma once

#include <cstdint>

#include "loomtile/core/extents.hpp"
#include "loomtile/expr/border.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where an output of a resize lies: at the input `index`, and `fraction` of the way to the next.
struct resampled_place {
  index_t index = 0;
  float fraction = 0;
};

/// It never decreases with `output`.
using resampler = resampled_place (*)(index_t output, index_t inputs, index_t outputs);

enum class term_kind : std::uint8_t {
  affine,     ///< scale * ((i + shift) / divisor % modulus), for the result's index i
  resampled,  ///< `resample` of the result's index
  reduced,    ///< scale * r, for each r below `modulus`
  any         ///< any index of the axis, such as one that depends on data
};

/// In place of a term's number that depends on a `dyn` extent. A run has the real one.
inline constexpr index_t known_later = max_elements + 1;

struct index_term {
  /// Whether it is the result's index itself.
  constexpr bool is_plain() const {
    return kind == term_kind::affine && scale == 1 && divisor == 1 && modulus == 0 && shift == 0;
  }

  /// The value of an affine term.
  constexpr index_t at(index_t index) const {
    const index_t quotient = divisor == 1 ? index + shift : (index + shift) / divisor;
    return scale * (modulus == 0 ? quotient : quotient % modulus);
  }

  int axis = 0;          ///< the operand's
  int result_axis = -1;  ///< -1 unless it is affine or resampled
  index_t scale = 1;
  index_t divisor = 1;
  index_t modulus = 0;  ///< zero for none
  index_t shift = 0;    ///< never negative
  term_kind kind = term_kind::affine;
  resampler resample = nullptr;
};

struct access_map {
  static constexpr int capacity = 2 * max_rank;

  constexpr access_map(const extents& operand_shape, const extents& result_shape)
      : operand(operand_shape), result(result_shape) {}

  constexpr const index_term* begin() const { return terms; }
  constexpr const index_term* end() const { return terms + count; }

  LOOMTILE_NOINLINE constexpr void add(const index_term& term) { terms[count++] = term; }

  /// The operand's axes from `first` to before `end` take the result's indices from `result_axis`.
  LOOMTILE_NOINLINE constexpr void follow(int first, int end, int result_axis) {
    for (int axis = first; axis < end; ++axis) add({axis, result_axis++});
  }
  constexpr void follow_all() { follow(0, operand.rank(), 0); }

  /// Reads `values` elements that are `step` apart, for each element of the result.
  LOOMTILE_NOINLINE constexpr void reduce(int axis, index_t values, index_t step = 1) {
    add({.axis = axis,
         .scale = step,
         .modulus = values == dyn ? known_later : values,
         .kind = term_kind::reduced});
  }

  constexpr void read_any(int axis) { add({.axis = axis, .kind = term_kind::any}); }

  /// Moves a window along an axis that the operand and the result both have.
  constexpr void slide_along(int axis, const placed_slide& window) {
    add({axis, axis, window.stride});
    reduce(axis, window.size, window.dilation);
    offsets[axis] = -window.before;
    if (window != slide{}) indivisible |= 1U << axis;
  }

  /// The elements that are read for each one of the result. A `dyn` extent counts as 1.
  constexpr index_t reduction_size() const {
    index_t size = 1;
    for (const index_term& term : *this) {
      if (term.kind == term_kind::reduced && term.modulus != known_later) size *= term.modulus;
    }
    return size;
  }

  constexpr bool is_tied_to(int result_axis) const {
    return ((indivisible >> result_axis) & 1U) != 0;
  }

  /// Whether the result's strides over the operand's memory can say all this, which they cannot
  /// once an axis of the result spans several of the operand's.
  constexpr bool is_strided() const {
    return !is_piece && is_one_to_many(&index_term::result_axis);
  }

  /// The reverse: whether the operand can be given strides over the result's memory.
  constexpr bool is_invertible() const {
    return !is_slice && !is_spread && is_one_to_many(&index_term::axis);
  }

  /// The operand's axis that takes the smallest steps as `result_axis` does, or -1 if none moves.
  constexpr int axis_moving_with(int result_axis) const {
    const index_term* finest = nullptr;
    int axis = -1;
    for (const index_term& term : *this) {
      if (term.result_axis != result_axis || (axis >= 0 && term.divisor > finest->divisor))
        continue;
      finest = &term;
      axis = term.axis;
    }
    return axis;
  }

  /// The result's axis that moves the operand's `axis` in the smallest steps, or -1 if none does.
  constexpr int result_axis_moving(int axis) const {
    int result_axis = -1;
    index_t least = 0;
    for (const index_term& term : *this) {
      if (term.axis != axis || term.result_axis < 0 || (result_axis >= 0 && term.scale > least))
        continue;
      least = term.scale;
      result_axis = term.result_axis;
    }
    return result_axis;
  }

  extents operand;
  extents result;
  index_term terms[capacity];
  int count = 0;
  index_t offsets[max_rank]{};  ///< by the operand's axis; exact only once its extents are known
  border_kind border = border_kind::constant;
  /// The result holds this operand only where the indices lie inside it, and others elsewhere.
  bool is_piece = false;
  bool is_slice = false;     ///< some elements may never be read, and none is read twice
  bool is_spread = false;    ///< it is broadcast: some axes of the result may have no term
  bool is_in_order = false;  ///< both have the same elements in the same order, as for a reshape
  bool is_moved = false;  ///< the result is the element that is read, or a resize's blend of them
  bool repeats = false;   ///< a resize that, by a whole factor, gives each element so many times
  bool is_permutation = false;  ///< it is moved, and both have each element once
  bool is_measured = false;     ///< only its extents are used
  /// A bit for each axis of the result that the operator is *tied to*: applied to slices along it,
  /// the operator would give something else.
  unsigned indivisible = 0;

 private:
  /// Whether all terms are affine, and no two have the same axis on one side.
  constexpr bool is_one_to_many(int index_term::*side) const {
    unsigned seen = 0;
    for (const index_term& term : *this) {
      if (term.kind != term_kind::affine || ((seen >> term.*side) & 1U) != 0) return false;
      seen |= 1U << term.*side;
    }
    return true;
  }
};

/// `axes` has a bit for each axis that is reduced whole. The result drops those, or keeps them
/// as 1.
constexpr void reduction_access(access_map& map, unsigned axes) {
  const bool keeps_axes = map.result.rank() == map.operand.rank();
  for (int axis = 0, result_axis = 0; axis < map.operand.rank(); ++axis) {
    const bool is_reduced = ((axes >> axis) & 1U) != 0;
    is_reduced ? map.reduce(axis, map.operand[axis]) : map.add({axis, result_axis});
    if (keeps_axes || !is_reduced) ++result_axis;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
