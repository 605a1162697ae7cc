// Operators that only re-index. The planner turns them into strides wherever it can.
#pragma once

#include "loomtile/expr/reshape_access.hpp"
#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Axis `i` of the operand becomes axis `Destination[i]` of the result.
template <int... Destination>
struct permutation_op : op_base {
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (x.rank() != sizeof...(Destination)) {
      return refuse(why, {"the input ", x.shape, " must have ", sizeof...(Destination),
                          " axes. Declare the missing ones with extent 1"});
    }
    extents result = x.shape;
    int axis = 0;
    ((result[Destination] = x[axis++]), ...);
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    int axis = 0;
    (map.add({axis++, Destination}), ...);
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x) {
    return x(index[Destination]...);
  }
};

struct from_nhwc_op : permutation_op<0, 2, 3, 1> {
  static constexpr std::string_view name = "from_nhwc";
  static constexpr std::string_view usage = "x | from_nhwc()";
};

struct to_nhwc_op : permutation_op<0, 3, 1, 2> {
  static constexpr std::string_view name = "to_nhwc";
  static constexpr std::string_view usage = "x | to_nhwc()";
};

template <int... Source>
struct transpose_op : op_base {
  static constexpr std::string_view name = "transpose";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  static constexpr void describe(message& text) { describe_list(text, "perm", {Source...}); }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    const unsigned taken = (0U | ... | (Source >= 0 && Source < max_rank ? 1U << Source : 0));
    if (sizeof...(Source) != x.rank() || taken + 1 != 1U << x.rank()) {
      return refuse(why, {"perm<...> must hold each axis of the input ", x.shape,
                          " once, from 0 to ", x.rank() - 1});
    }
    extents result;
    (result.push_back(x[Source]), ...);
    return {x.element, result};
  }

  static constexpr void access([[maybe_unused]] access_map& map, int /*place*/,
                               const tensor_type* /*operands*/) {
    [[maybe_unused]] int axis = 0;
    (map.add({Source, axis++}), ...);
  }

  LOOMTILE_HOST_DEVICE static auto at([[maybe_unused]] const position& index, const auto& x) {
    position source;
    [[maybe_unused]] int axis = 0;
    ((source[Source] = index[axis++]), ...);
    return x[source];
  }
};

struct transpose_signature {
  static constexpr std::string_view name = "transpose";
  static constexpr std::string_view usage = "x | transpose(perm<0, 2, 1>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::perm};

  static constexpr options with_default(options given, int rank) {
    while (!given.given.has(option_kind::perm) && rank > 0) given.list[given.list_size++] = --rank;
    return given;
  }
  template <options Options, class X>
  using op = typename with_list<transpose_op, with_default(Options, type_of<X>.rank())>::type;
};

/// An element of `x` as seen under the extents `wanted`, of which one may be `infer`.
template <int Rank, class X>
LOOMTILE_HOST_DEVICE auto reshaped_at(const position& index, const index_t* wanted, const X& x) {
  index_t inferred = 1;
  for (int axis = 0; axis < X::rank; ++axis) inferred *= x.extent(axis);
  for (int axis = 0; axis < Rank; ++axis) inferred /= wanted[axis] == infer ? 1 : wanted[axis];
  index_t place = 0;
  for (int axis = 0; axis < Rank; ++axis)
    place = place * (wanted[axis] == infer ? inferred : wanted[axis]) + index[axis];
  position source;
  for (int axis = X::rank - 1; axis >= 0; place /= x.extent(axis--))
    source[axis] = place % x.extent(axis);
  return x[source];
}

template <int... Extents>
struct reshape_op : op_base {
  static constexpr std::string_view name = "reshape";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  static constexpr void describe(message& text) {
    text.add({", shape<"});
    std::string_view separator;
    for (const int extent : std::initializer_list<int>{Extents...}) {
      text.add({std::exchange(separator, ", "), extent == keep    ? phrase("keep")
                                                : extent == infer ? phrase("infer")
                                                                  : phrase(extent)});
    }
    text.add({">"});
  }

  /// Axes marked `keep` are left out of the counts of elements, so that an inferred extent is
  /// static even if the batch is `dyn`.
  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    extents result;
    extents rest = x.shape;
    extents given;
    int open_axis = -1;
    for (const int extent : std::initializer_list<int>{Extents...}) {
      const int axis = result.rank();
      if (extent < keep || (extent == keep && axis >= x.rank()) ||
          (extent == infer && open_axis >= 0)) {
        return refuse(why, {"shape<...> takes extents, `keep` on axes that the input ", x.shape,
                            " has, and `infer` once"});
      }
      result.push_back(extent == keep ? x[axis] : extent);
      if (extent == keep) rest[axis] = 1;
      if (extent == infer) open_axis = axis;
      if (extent >= 0) given.push_back(extent);
    }
    const index_t count = element_count(rest);
    const index_t known = is_addressable(given) ? element_count(given) : max_elements + 1;
    if (open_axis >= 0 && known > 0) result[open_axis] = count == dyn ? dyn : count / known;
    if (open_axis >= 0 ? known == 0 || (count != dyn && count % known != 0)
                       : !may_equal(count, known)) {
      return refuse(why, {"the input ", x.shape, " has ", count,
                          " elements beside its kept axes, and the extents ", given,
                          open_axis >= 0 ? " do not divide that" : " hold another number",
                          ". Change the shape<...>"});
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    unsigned kept = 0;
    [[maybe_unused]] int axis = 0;
    ((kept |= unsigned{Extents == keep} << axis++), ...);
    match_reshaped_axes(map, kept);
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at([[maybe_unused]] const position& index, const X& x) {
    index_t wanted[] = {Extents..., 0};
    for (int axis = 0; axis < X::rank && axis < int{sizeof...(Extents)}; ++axis) {
      if (wanted[axis] == keep) wanted[axis] = x.extent(axis);
    }
    return reshaped_at<sizeof...(Extents)>(index, wanted, x);
  }
};

struct reshape_signature {
  static constexpr std::string_view name = "reshape";
  static constexpr std::string_view usage = "x | reshape(shape<keep, infer, 4>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::shape};
  static constexpr option_kinds required{option_kind::shape};
  template <options Options, class X>
  using op = typename with_list<reshape_op, Options>::type;
};

template <int Axis>
struct flatten_op : op_base {
  static constexpr std::string_view name = "flatten";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  static constexpr void describe(message& text) {
    if (Axis != 1) text.add({", axis<", Axis, ">"});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (Axis != x.rank() && !check_axis(why, Axis, x)) return {};
    extents parts[2];
    for (int axis = 0; axis < x.rank(); ++axis) parts[axis < Axis ? 0 : 1].push_back(x[axis]);
    return {x.element, {element_count(parts[0]), element_count(parts[1])}};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    merge_axes(map, 0, Axis, 0);
    merge_axes(map, Axis, map.operand.rank(), 1);
    map.is_in_order = true;
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(position index, const X& x) {
    position source;
    for (int axis = X::rank - 1; axis >= 0; --axis) {
      index_t& merged = index[axis < Axis ? 0 : 1];
      source[axis] = merged % x.extent(axis);
      merged /= x.extent(axis);
    }
    return x[source];
  }
};

struct flatten_signature {
  static constexpr std::string_view name = "flatten";
  static constexpr std::string_view usage = "x | flatten()";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis};
  template <options Options, class X>
  using op = flatten_op<Options.axis_or(1, type_of<X>.rank())>;
};

}  // namespace detail

/// `x | from_nhwc()`
/// Sees N, H, W, C data as N, C, H, W.
inline constexpr detail::plain_function<detail::from_nhwc_op> from_nhwc{};

/// `x | to_nhwc()`
/// Sees N, C, H, W data as N, H, W, C.
inline constexpr detail::plain_function<detail::to_nhwc_op> to_nhwc{};

/// `x | flatten()`
/// A matrix: the axes before axis 1, or `axis<N>`, make its rows, and the others its columns.
inline constexpr detail::operator_function<detail::flatten_signature> flatten{};

/// `x | transpose(perm<0, 2, 1>)`
/// Reorders the axes by `perm<...>`, or reverses them.
inline constexpr detail::operator_function<detail::transpose_signature> transpose{};

/// `x | reshape(shape<keep, infer, 4>)`
/// The same elements in the same order, last axis fastest, under another `shape<...>`.
inline constexpr detail::operator_function<detail::reshape_signature> reshape{};

}  // namespace loomtile::inline LOOMTILE_ISA
