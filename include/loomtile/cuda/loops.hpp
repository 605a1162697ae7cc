// The loops that a launch spreads over its threads, with each tensor's strides along them. The host
// orders and merges them for the strides of each run, so a kernel needs no layout in its type.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "loomtile/cuda/operands.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

inline constexpr int most_loops = 8;
/// The most that the steps of a launch read and write. A few more may serve as counters.
inline constexpr int most_tensors = max_arity + max_epilogue_operands + 1;

/// A tensor with its strides along the axes of a step's result. One more axis may be summed.
struct strided_tensor {
  void* data = nullptr;
  index_t element_bytes = 0;  ///< zero if its elements are never read
  index_t strides[max_rank + 1]{};
};

LOOMTILE_COMPACT inline strided_tensor strided(const tensor_ref& tensor, index_t element_bytes) {
  strided_tensor result{tensor.data, element_bytes};
  for (int axis = 0; axis < tensor.shape.rank(); ++axis)
    result.strides[axis] = tensor.strides[axis];
  return result;
}

/// An operand of a contraction. Its summed axis comes after those of the result.
LOOMTILE_COMPACT inline strided_tensor strided_factor(const step_call& call, int place,
                                                      index_t element_bytes) {
  const tensor_ref& tensor = call.operand(place);
  const access_map map = call.access(place);
  strided_tensor result{tensor.data, element_bytes};
  for (const index_term& term : map)
    result.strides[term.result_axis < 0 ? map.result.rank() : term.result_axis] =
        tensor.strides[term.axis];
  return result;
}

/// An `epilogue_operand` as a value, so that the host's code need not be a template.
struct operand_form {
  index_t element_bytes = 0;  ///< zero if no epilogue reads it
  int axes[max_rank]{};
};

template <class Step, class = typename Step::epilogue_operands>
struct operand_forms;
template <class Step, class... Operands>
struct operand_forms<Step, epilogue_operand_list<Operands...>> {
  struct list {
    operand_form of[sizeof...(Operands) + 1];
  };
  static constexpr list value = [] {
    constexpr unsigned read = Step::before::operands_read | Step::after::operands_read;
    list forms{};
    Step::epilogue_operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
      forms.of[place].element_bytes = ((read >> place) & 1U) * sizeof(typename Operand::value_type);
      for (int axis = 0; axis < max_rank; ++axis)
        forms.of[place].axes[axis] = axis < Step::rank ? Operand::own_axis(axis) : -1;
    });
    return forms;
  }();
};

LOOMTILE_COMPACT inline strided_tensor strided_operand(const tensor_ref& tensor,
                                                       const operand_form& form) {
  strided_tensor result{tensor.data, form.element_bytes};
  for (int axis = 0; axis < max_rank && form.element_bytes > 0; ++axis)
    result.strides[axis] = form.axes[axis] < 0 ? 0 : tensor.strides[form.axes[axis]];
  return result;
}

/// Puts the operands of a step's epilogue in `to`.
template <class Step>
void list_epilogue_operands(const step_call& call, strided_tensor* to) {
  for (int place = 0; place < Step::epilogue_operands::size; ++place)
    to[place] = strided_operand(call.epilogue_operand(place), operand_forms<Step>::value.of[place]);
}

struct loop {
  index_t extent = 1;
  index_t strides[most_tensors + 3]{};  ///< by tensor
};

/// Loops from the innermost on. Those past `count` have one turn.
class loop_list {
 public:
  LOOMTILE_COMPACT loop_list(const strided_tensor* tensors, int count)
      : tensors_(tensors), tensor_count_(count) {}

  int count() const { return count_; }
  int tensor_count() const { return tensor_count_; }
  const strided_tensor& tensor(int place) const { return tensors_[place]; }
  loop& operator[](int place) { return loops_[place]; }
  const loop& operator[](int place) const { return loops_[place]; }

  /// A loop that moves `step` along an axis in each turn.
  LOOMTILE_COMPACT loop& add(index_t extent, int axis, index_t step = 1) {
    loop& added = loops_[count_++];
    added.extent = extent;
    for (int place = 0; place < tensor_count_; ++place)
      added.strides[place] = step * tensors_[place].strides[axis];
    return added;
  }

  index_t turns() const {
    index_t product = 1;
    for (int place = 0; place < count_; ++place) product *= loops_[place].extent;
    return product;
  }

  /// Puts the loops in the order of one tensor's memory, and merges those that continue one
  /// another in all tensors. At least one loop remains.
  LOOMTILE_COMPACT void follow_memory_of(int tensor) {
    const auto is_nearer = [&](const loop& a, const loop& b) {
      return a.strides[tensor] != 0 &&
             (b.strides[tensor] == 0 || std::abs(a.strides[tensor]) < std::abs(b.strides[tensor]));
    };
    int kept = 0;
    for (int place = 0; place < count_; ++place) {
      for (int later = place + 1; later < count_; ++later) {
        if (is_nearer(loops_[later], loops_[place])) std::swap(loops_[later], loops_[place]);
      }
      const loop next = std::exchange(loops_[place], {});
      if (next.extent == 1) continue;
      if (kept > 0 && continues(next, loops_[kept - 1])) {
        loops_[kept - 1].extent *= next.extent;
      } else {
        loops_[kept++] = next;
      }
    }
    count_ = kept > 0 ? kept : 1;
  }

  /// Whether one access can move `lanes` turns of the loop `along`, from any multiple of `lanes`.
  LOOMTILE_COMPACT bool is_packed(int tensor, int lanes, int along = 0) const {
    const auto address = reinterpret_cast<std::intptr_t>(tensors_[tensor].data);
    bool is = loops_[along].strides[tensor] == 1 &&
              address % (lanes * max_of(tensors_[tensor].element_bytes, 1)) == 0;
    for (int place = 0; place < count_; ++place)
      is = is && (place == along || loops_[place].extent == 1 ||
                  loops_[place].strides[tensor] % lanes == 0);
    return is;
  }

  /// Whether the turns, and each tensor's offsets, fit an `int`.
  LOOMTILE_COMPACT bool fits_32_bits() const {
    constexpr index_t limit = index_t{1} << 31;
    bool fits = turns() < limit;
    for (int tensor = 0; tensor < tensor_count_; ++tensor) {
      index_t reach = 0;
      for (int place = 0; place < count_; ++place)
        reach += (loops_[place].extent - 1) * std::abs(loops_[place].strides[tensor]);
      fits = fits && reach < limit;
    }
    return fits;
  }

  /// Makes each turn of a loop stand for `size` of its old ones.
  LOOMTILE_COMPACT void tile(int place, index_t size) {
    count_ = place < count_ ? count_ : place + 1;
    loops_[place].extent = ceil_div(loops_[place].extent, size);
    for (index_t& stride : loops_[place].strides) stride *= size;
  }

 private:
  bool continues(const loop& outer, const loop& inner) const {
    bool does = true;
    for (int place = 0; place < tensor_count_; ++place)
      does = does && outer.strides[place] == inner.extent * inner.strides[place];
    return does;
  }

  const strided_tensor* tensors_;
  int tensor_count_;
  loop loops_[most_loops];
  int count_ = 0;
};

/// The exponent of the least power of two that is not below `count`.
inline int bits_for(index_t count) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(max_of(count, 1) - 1)));
}

/// Divides by a product and a shift, since a GPU has no instruction that divides integers. `Index`
/// is `int` or `index_t`, and no number is negative.
template <class Index>
class divider {
 public:
  divider() = default;
  explicit divider(index_t by) : divisor(static_cast<Index>(max_of(by, 1))), shift_(bits_for(by)) {
    const auto exact = static_cast<word>(divisor);
    magic_ = static_cast<word>((((twice{1} << shift_) - exact) << bits) / exact + 1);
  }

  LOOMTILE_DEVICE Index quotient(Index number) const {
    const auto own = static_cast<word>(number);
    return static_cast<Index>((static_cast<word>(twice{own} * magic_ >> bits) + own) >> shift_);
  }

  Index divisor = 1;

 private:
  static constexpr int bits = 8 * sizeof(Index);
  using word = std::make_unsigned_t<Index>;
  using twice = std::conditional_t<bits == 32, std::uint64_t, __uint128_t>;

  int shift_ = 0;
  word magic_ = 1;
};

template <class Index, int Tensors>
struct tensor_offsets {
  Index of[Tensors];
};

/// A `loop_list` as a kernel's argument. It finds where each tensor is in a given turn.
template <class Index, int Tensors>
class index_nest {
 public:
  using offsets = tensor_offsets<Index, Tensors>;

  index_nest() = default;
  LOOMTILE_COMPACT explicit index_nest(const loop_list& loops) : last_(loops.count() - 1) {
    for (int place = 0; place <= last_; ++place) {
      if (place < last_) extents_[place] = divider<Index>(loops[place].extent);
      for (int tensor = 0; tensor < Tensors; ++tensor)
        strides_[place][tensor] = static_cast<Index>(loops[place].strides[tensor]);
    }
  }

  /// Adds to `found` the offsets of several turns, which share the work of going through the loops.
  template <int Count>
  LOOMTILE_DEVICE void locate(Index (&turns)[Count], offsets (&found)[Count]) const {
    LOOMTILE_UNROLL(1)
    for (int place = 0; place < last_; ++place) {
      LOOMTILE_UNROLL()
      for (int i = 0; i < Count; ++i) {
        const Index outer = extents_[place].quotient(turns[i]);
        advance(found[i], place, turns[i] - outer * extents_[place].divisor);
        turns[i] = outer;
      }
    }
    LOOMTILE_UNROLL()
    for (int i = 0; i < Count; ++i) advance(found[i], last_, turns[i]);
  }

  LOOMTILE_DEVICE offsets at(Index turn, const offsets& start = {}) const {
    Index turns[] = {turn};
    offsets found[] = {start};
    locate(turns, found);
    return found[0];
  }

 private:
  LOOMTILE_DEVICE void advance(offsets& found, int place, Index index) const {
    LOOMTILE_UNROLL()
    for (int tensor = 0; tensor < Tensors; ++tensor)
      found.of[tensor] += index * strides_[place][tensor];
  }

  int last_ = 0;
  divider<Index> extents_[most_loops];
  Index strides_[most_loops][Tensors]{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
