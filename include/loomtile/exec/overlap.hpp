// Decides whether strided tensors share memory.
#pragma once

#include <cstdint>

#include "loomtile/core/tensor_ref.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The sums `k0 * stride0 + k1 * stride1 + ...`, with each `k` from 0 to its term's `most`.
class offset_set {
 public:
  /// Adds the axes of a tensor that is not empty.
  LOOMTILE_NOINLINE void add(const tensor_ref& tensor, index_t scale) {
    for (int axis = 0; axis < tensor.shape.rank(); ++axis) {
      const index_t most = tensor.shape[axis] - 1;
      if (most == 0) continue;
      const index_t stride = tensor.strides[axis] * scale;
      add(stride < 0 ? -stride : stride, most);
    }
  }

  void add(index_t stride, index_t most) {
    int place = count_++;
    for (; place > 0 && terms_[place - 1].stride < stride; --place)
      terms_[place] = terms_[place - 1];
    terms_[place] = {stride, most};
    span_ += stride * most;
  }

  /// Whether each stride is larger than the span of all smaller ones. If so, no two sums are equal.
  bool is_nested() const {
    index_t inner = span_;
    for (int place = 0; place < count_; ++place) {
      inner -= terms_[place].stride * terms_[place].most;
      if (terms_[place].stride <= inner) return false;
    }
    return true;
  }

  /// Whether some sum equals `offset`. The search gives up and says yes if it would take long, but
  /// it is exact for two crops of one image.
  bool may_contain(index_t offset) const {
    int budget = 4096;
    return search(0, offset, span_, budget);
  }

 private:
  struct term {
    index_t stride;
    index_t most;
  };

  LOOMTILE_COMPACT bool search(int place, index_t offset, index_t span, int& budget) const {
    if (offset < 0 || offset > span) return false;
    if (span == 0 || --budget < 0) return true;
    auto [stride, most] = terms_[place];
    while (++place < count_ && terms_[place].stride == stride) most += terms_[place].most;
    const index_t rest = span - stride * most;
    for (index_t k = min_of(most, offset / stride); k >= 0 && offset - k * stride <= rest; --k) {
      if (search(place, offset - k * stride, rest, budget)) return true;
    }
    return false;
  }

  term terms_[2 * max_rank + 2];  // NOLINT(*-member-init): only `count_` of them are read
  int count_ = 0;
  index_t span_ = 0;
};

/// The addresses of a tensor's first byte and of the byte past its last. Equal if it is empty.
struct byte_range {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  bool meets(const byte_range& other) const {
    return begin < other.end && other.begin < end && begin != end && other.begin != other.end;
  }
};

/// Whether two tensors whose byte ranges meet have a byte in common.
LOOMTILE_COMPACT inline bool share_bytes(const tensor_ref& a, const byte_range& a_range,
                                         index_t a_size, const tensor_ref& b,
                                         const byte_range& b_range, index_t b_size) {
  // They share a byte if a's first byte + i == b's last byte - j, for some offsets i in a and j in
  // b. So the distance between those two bytes must be such a sum i + j.
  offset_set sums;
  sums.add(a, a_size);
  sums.add(b, b_size);
  sums.add(1, a_size - 1 + b_size - 1);
  return sums.may_contain(static_cast<index_t>(b_range.end - 1 - a_range.begin));
}

/// Whether two indices of a tensor that is not empty might name one element.
inline bool may_overlap_itself(const tensor_ref& tensor) {
  offset_set offsets;
  offsets.add(tensor, 1);
  return !offsets.is_nested();
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
