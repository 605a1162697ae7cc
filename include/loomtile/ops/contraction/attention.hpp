// Attention, spelled as a user would spell it. It is the planner that keeps its scores out of
// memory, by making one stage of the two products and the softmax between them.
#pragma once

#include <cfloat>

#include "loomtile/ops/calling/composition.hpp"
#include "loomtile/ops/contraction/matmul.hpp"
#include "loomtile/ops/elementwise/cast.hpp"
#include "loomtile/ops/elementwise/comparisons.hpp"
#include "loomtile/ops/elementwise/where.hpp"
#include "loomtile/ops/reduction/softmax.hpp"
#include "loomtile/ops/reindexing/ranges.hpp"
#include "loomtile/ops/reindexing/regrouping.hpp"
#include "loomtile/ops/reindexing/unit_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// By Newton's method, since `std::sqrt` is not constexpr.
constexpr double reciprocal_root(index_t value) {
  const auto square = static_cast<double>(value);
  double root = square;
  for (int i = 0; i < 64; ++i) root = (root + square / root) / 2;
  return 1 / root;
}

template <name Name, bool IsCausal>
struct attention_definition {
  static constexpr std::string_view name = Name.view();

  static constexpr void check(message& why, const tensor_type& q, const tensor_type& k,
                              const tensor_type& v) {
    const auto all_are = [&](phrases fix) {
      why.add({"q, k and v are ", q.element, q.shape, ", ", k.element, k.shape, " and ", v.element,
               v.shape, ". "});
      why.add(fix);
    };
    if (q.rank() != 4 || k.rank() != 4 || v.rank() != 4 || q.element != dtype::f32 ||
        k.element != dtype::f32 || v.element != dtype::f32) {
      all_are({"Make each f32, with the axes batch, heads, tokens and features"});
    } else if (q[3] < 1 || !may_equal(k[3], q[3])) {
      all_are({"q must have a static number of features, and k as many"});
    } else if (!may_equal(k[1], v[1]) || !may_equal(k[2], v[2])) {
      all_are({"k and v must have the same heads and tokens"});
    } else if (!may_equal(q[1], k[1]) && !k.broadcasts(1) && group_of(q, k) == 1) {
      all_are({"The heads of q must be a multiple of those of k"});
    } else if (!spans(k, 0, q[0]) || !spans(v, 0, q[0])) {
      all_are({"k and v must have the batch of q, or 1"});
    }
  }

  static constexpr void check(message& why, const tensor_type& q, const tensor_type& k,
                              const tensor_type& v, const tensor_type& mask) {
    check(why, q, k, v);
    if (!why.empty()) return;
    const extents scores{q[0], q[1], q[2], k[2]};
    bool does_fit =
        (mask.element == dtype::boolean || mask.element == dtype::f32) && mask.rank() <= 4;
    for (int axis = 0; does_fit && axis < mask.rank(); ++axis)
      does_fit = spans(mask, axis, scores[axis + 4 - mask.rank()]);
    if (!does_fit)
      why.add({"the mask is ", mask.element, mask.shape, ". Make it bool or f32, with extents ",
               "that broadcast to the scores' ", scores});
  }

  /// Where heads of q share one of k, each such group gets an axis of its own.
  template <class Q, class K, class V, class... Mask>
  static constexpr auto of(Q q, K k, V v, Mask... mask) {
    constexpr auto group = static_cast<int>(group_of(type_of<Q>, type_of<K>));
    if constexpr (group == 1) {
      return attend(q, k, v, mask...);
    } else {
      return apply<merge_axes_op<1, 3>,
                   decltype(attend(in_groups<group, Q>(), in_groups<1, K>(), in_groups<1, V>(),
                                   in_groups<group, Mask>()...))>();
    }
  }

 private:
  /// A score that is masked out. It is finite, so a row with no other has no NaN.
  using masked_score = literal_expr<float, -FLT_MAX>;

  static constexpr bool spans(const tensor_type& x, int axis, index_t extent) {
    return x.broadcasts(axis) || may_equal(x[axis], extent);
  }

  static constexpr index_t group_of(const tensor_type& q, const tensor_type& k) {
    return k[1] > 1 && q[1] > k[1] && q[1] % k[1] == 0 ? q[1] / k[1] : 1;
  }

  template <int Size, class X>
  static constexpr auto in_groups() {
    constexpr int heads = rank_v<X> - 3;
    if constexpr (heads < 0) {
      return X{};
    } else {
      return apply<split_axis_op<heads, type_of<X>.broadcasts(heads) ? 1 : Size>, X>();
    }
  }

  /// 0, 1, 2 and so on along one axis of the scores, for each token of `x`.
  template <int Axis, class X>
  static constexpr auto token_numbers(X x) {
    constexpr int rank = rank_v<X>;
    using numbers = applied<cast_op<i32>, decltype(arange(lit<0>, extent_of<rank - 2>(x)))>;
    return apply<unsqueeze_op<(1U << rank) - 1 - (1U << Axis), rank - 1>, numbers>();
  }

  static constexpr auto with_mask(auto scores) { return scores; }
  template <class Mask>
  static constexpr auto with_mask(auto scores, Mask mask) {
    if constexpr (type_of<Mask>.element == dtype::boolean) {
      return where(mask, scores, masked_score{});
    } else {
      return scores + mask;
    }
  }

  template <class Q>
  static constexpr auto attend(Q q, auto k, auto v, auto... mask) {
    constexpr int last = rank_v<Q> - 1;
    using transposition =
        std::conditional_t<last == 3, transpose_op<0, 1, 3, 2>, transpose_op<0, 1, 2, 4, 3>>;
    const auto scores = with_mask(matmul(q, applied<transposition, decltype(k)>{}) *
                                      literal_expr<float, reciprocal_root(type_of<Q>[last])>{},
                                  mask...);
    if constexpr (IsCausal) {
      // This is lower than any other mask, so that no row ever sees a later token.
      const auto is_seen = token_numbers<last>(k) <= token_numbers<last - 1>(q);
      return matmul(softmax(where(is_seen, scores, literal_expr<float, -HUGE_VALF>{})), v);
    } else {
      return matmul(softmax(scores), v);
    }
  }
};

template <name Name, name Usage, int Arity>
struct attention_signature {
  static constexpr std::string_view name = Name.view();
  static constexpr std::string_view usage = Usage.view();
  static constexpr int arity = Arity;
  static constexpr bool is_for_pipes = false;
  static constexpr option_kinds accepted{option_kind::causal};
  template <options Options, class...>
  using op = composition<attention_definition<Name, Options.given.has(option_kind::causal)>>;
};

}  // namespace detail

/// `attention(q, k, v)`
/// `attention(q, k, v, causal)`
/// Computes `softmax(q transpose(k) / sqrt(features)) v`, on the axes batch, heads, tokens and
/// features. With `causal`, query `i` sees the keys up to `i`. Several heads of `q` may share one
/// of `k` and `v`.
inline constexpr detail::operator_function<
    detail::attention_signature<"attention", "attention(q, k, v)", 3>>
    attention{};

/// `masked_attention(q, k, v, mask)`
/// `attention` with a mask that broadcasts to batch, heads, queries and keys. One of `bool` is true
/// where a key is seen, and one of floats is added to the scores.
/// Options: `causal`.
inline constexpr detail::operator_function<
    detail::attention_signature<"masked_attention", "masked_attention(q, k, v, mask)", 4>>
    masked_attention{};

}  // namespace loomtile::inline LOOMTILE_ISA
