// What a schedule can ask of a node.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "loomtile/core/element.hpp"
#include "loomtile/core/extents.hpp"
#include "loomtile/core/known.hpp"
#include "loomtile/core/message.hpp"
#include "loomtile/formula/indices.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// The axes of an image. For `linear`, `n` is the rows and `c` the outputs.
enum class dim : std::uint8_t { n, c, h, w };

namespace detail {

/// Tuning records store these values. No directive asks for the window core.
enum class core_kind : std::uint8_t {
  generic,
  direct,
  winograd,
  winograd_2x2,
  winograd_4x4,
  window
};

constexpr std::string_view name_of(core_kind core) {
  constexpr std::string_view names[] = {"generic",      "direct",       "winograd",
                                        "winograd_2x2", "winograd_4x4", "window"};
  return names[static_cast<int>(core)];
}

constexpr std::string_view name_of(dim axis) {
  constexpr std::string_view names[] = {"n", "c", "h", "w"};
  return names[static_cast<int>(axis)];
}

/// What a core multiplies in. `dp4a` and `int8` are for 8 bits, with sums in i32. A schedule picks
/// among the others, whose sums are f32. Tuning records store these values.
enum class arithmetic : std::uint8_t { f32, tf32, f16, dp4a, int8, bf16 };

constexpr bool takes_bytes(arithmetic kind) {
  return kind == arithmetic::dp4a || kind == arithmetic::int8;
}
constexpr bool on_tensor_cores(arithmetic kind) {
  return kind != arithmetic::f32 && kind != arithmetic::dp4a;
}

constexpr std::string_view name_of(arithmetic kind) {
  constexpr std::string_view names[] = {"f32", "tf32", "f16", "dp4a", "int8", "bf16"};
  return names[static_cast<int>(kind)];
}

/// The choices that a schedule can make for a node. Each directive makes one.
enum class setting : std::uint8_t {
  placement,
  storage,
  algorithm,
  precision,
  vector_axis,
  pipeline_depth,
  thread_tile,
  tile_n,
  tile_c,
  tile_h,
  tile_w,
  tile_4,  ///< this and the next are for the further axes of a formula
  tile_5,
  parallel_n,
  parallel_c,
  parallel_h,
  parallel_w
};
inline constexpr int setting_count = static_cast<int>(setting::parallel_w) + 1;

enum class placement : std::uint8_t { materialize, fuse };

constexpr setting along(setting first, dim axis) {
  return static_cast<setting>(static_cast<int>(first) + static_cast<int>(axis));
}

struct directive {
  setting sets;
  index_t value;
  /// A formula's, in place of an axis. `sets` is then the setting of axis 0.
  std::string_view variable{};
};

/// A thread tile's two numbers as one directive's value: zero unless both are from 1 to 65535.
constexpr index_t thread_tile_value(index_t pixels, index_t channels) {
  const bool fits = min_of(pixels, channels) >= 1 && max_of(pixels, channels) < 0x10000;
  return fits ? pixels << 16 | channels : 0;
}
constexpr int pixels_in(index_t thread_tile) { return static_cast<int>(thread_tile >> 16); }
constexpr int channels_in(index_t thread_tile) { return static_cast<int>(thread_tile & 0xFFFF); }

/// The directive as it is written.
constexpr message spelling_of(const directive& order) {
  if (!order.variable.empty()) {
    if (order.sets == setting::tile_n) return {"tile_by<", order.variable, ", ", order.value, ">"};
    return {order.sets == setting::vector_axis ? "vectorize_along<" : "parallel_over<",
            order.variable, ">"};
  }
  const auto axis = [&](setting first) {
    return name_of(static_cast<dim>(static_cast<int>(order.sets) - static_cast<int>(first)));
  };
  if (order.sets >= setting::parallel_n) return {"parallel<dim::", axis(setting::parallel_n), ">"};
  if (order.sets >= setting::tile_n) {
    return {"tile<dim::", axis(setting::tile_n), ", ", order.value, ">"};
  }
  if (order.sets == setting::thread_tile) {
    if (order.value == 0) return {"thread_tile"};
    return {"thread_tile<", pixels_in(order.value), ", ", channels_in(order.value), ">"};
  }
  if (order.sets == setting::pipeline_depth) return {"pipeline_depth<", order.value, ">"};
  if (order.sets == setting::precision) {
    return {"precision::", name_of(static_cast<arithmetic>(order.value))};
  }
  if (order.sets == setting::vector_axis) {
    return {"vectorize<dim::", name_of(static_cast<dim>(order.value)), ">"};
  }
  if (order.sets == setting::algorithm) {
    return {"algorithm::", name_of(static_cast<core_kind>(order.value))};
  }
  if (order.sets == setting::storage) return {"stored_as<", static_cast<dtype>(order.value), ">"};
  return {static_cast<placement>(order.value) == placement::fuse ? "fuse" : "materialize"};
}

template <setting Sets, auto Value>
struct directive_constant {
  static constexpr directive value{Sets, static_cast<index_t>(Value)};
};

template <setting Sets, class Variable, index_t Value>
struct variable_directive {
  static constexpr directive value{Sets, Value, Variable::value.name};
};

template <setting Sets, class Variable, index_t Value>
constexpr auto directive_on() {
  if constexpr (is_variable<std::remove_cvref_t<Variable>>) {
    return variable_directive<Sets, std::remove_cvref_t<Variable>, Value>{};
  } else {
    refusal<message{Sets == setting::tile_n        ? "tile_by"
                    : Sets == setting::vector_axis ? "vectorize_along"
                                                   : "parallel_over",
                    " takes an index_var of a formula. For other operators there are ",
                    "tile<dim::c, 8>, vectorize<dim::w> and parallel<dim::n>"}>::report();
    return directive_constant<setting::placement,
                              placement::materialize>{};  // causes no second error
  }
}

template <core_kind Core>
using algorithm_constant = directive_constant<setting::algorithm, Core>;

template <arithmetic Kind>
using precision_constant = directive_constant<setting::precision, Kind>;

template <class T>
inline constexpr bool is_directive = false;
template <setting Sets, auto Value>
inline constexpr bool is_directive<directive_constant<Sets, Value>> = true;
template <setting Sets, class Variable, index_t Value>
inline constexpr bool is_directive<variable_directive<Sets, Variable, Value>> = true;

/// The directives that hold for one node or step: at most one value for each setting.
struct settings {
  constexpr bool has(setting which) const { return ((given >> bit(which)) & 1U) != 0; }
  constexpr index_t operator[](setting which) const { return values[bit(which)]; }
  constexpr directive as_directive(setting which) const { return {which, (*this)[which]}; }

  /// Whether any from `first` to `last` was set.
  constexpr bool has_any(setting first, setting last) const {
    return (given & ((2U << bit(last)) - (1U << bit(first)))) != 0;
  }
  /// Whether `which` was set, and to this.
  constexpr bool is(setting which, auto value) const {
    return has(which) && (*this)[which] == static_cast<index_t>(value);
  }
  /// Whether `which` is open, or set to this.
  constexpr bool allows(setting which, auto value) const { return !has(which) || is(which, value); }

  constexpr void set(const directive& order) {
    given |= 1U << bit(order.sets);
    values[bit(order.sets)] = order.value;
  }

  constexpr void clear(setting which) { given &= ~(1U << bit(which)); }

  static constexpr unsigned bit(setting which) { return static_cast<unsigned>(which); }

  unsigned given = 0;
  index_t values[setting_count]{};
};

}  // namespace detail

/// `tile<dim::h, 8>`
/// How much of an axis is computed at once: the channels or columns of a register tile, or the rows
/// of a band. On a GPU it is the tile of a block of threads.
template <dim Axis, detail::known Size>
inline constexpr detail::directive_constant<detail::along(detail::setting::tile_n, Axis),
                                            detail::value_for<"tile", Size>()>
    tile{};

/// On a GPU, the pixels and the channels whose sums one thread holds.
template <detail::known Pixels, detail::known Channels>
inline constexpr detail::directive_constant<detail::setting::thread_tile,
                                            detail::thread_tile_value(
                                                detail::value_for<"thread_tile", Pixels>(),
                                                detail::value_for<"thread_tile", Channels>())>
    thread_tile{};

/// On a GPU, how many slices of the input channels are in shared memory or on their way there.
template <detail::known Depth>
inline constexpr detail::directive_constant<detail::setting::pipeline_depth,
                                            detail::value_for<"pipeline_depth", Depth>()>
    pipeline_depth{};

/// The axis that runs along a vector's lanes.
template <dim Axis>
inline constexpr detail::directive_constant<detail::setting::vector_axis, Axis> vectorize{};

/// An axis that threads may share out.
template <dim Axis>
inline constexpr detail::directive_constant<detail::along(detail::setting::parallel_n, Axis), 1>
    parallel{};

/// `tile_by<i, 4>`
/// For a formula: how many values of one of its result's variables are computed at once. As many of
/// those as fit make a register tile.
template <auto Variable, detail::known Size>
inline constexpr auto tile_by = detail::directive_on<detail::setting::tile_n, decltype(Variable),
                                                     detail::value_for<"tile_by", Size>()>();

/// For a formula: the variable of its result that runs along a vector's lanes.
template <auto Variable>
inline constexpr auto vectorize_along =
    detail::directive_on<detail::setting::vector_axis, decltype(Variable), 0>();

/// For a formula: a variable that threads may share out, among the first four of its result.
template <auto Variable>
inline constexpr auto parallel_over =
    detail::directive_on<detail::setting::parallel_n, decltype(Variable), 1>();

/// Stores the node's value, so that a kernel ends there.
inline constexpr detail::directive_constant<detail::setting::placement,
                                            detail::placement::materialize>
    materialize{};

/// Demands that the node is computed in its consumer's kernel.
inline constexpr detail::directive_constant<detail::setting::placement, detail::placement::fuse>
    fuse{};

/// On a GPU, keeps a tensor of floats between two kernels as `f16` or `bf16`. Under `everywhere` it
/// is for each one that a convolution or `linear` reads, which then multiplies in that type.
template <class T>
  requires detail::half_float<T> || std::same_as<T, float>
inline constexpr detail::directive_constant<detail::setting::storage, detail::dtype_of<T>>
    stored_as{};

/// Directives that pick how a convolution is computed.
namespace algorithm {

/// Slides the window over register tiles.
inline constexpr detail::algorithm_constant<detail::core_kind::direct> direct{};

/// For a dense convolution whose windows overlap: fewer multiplications, and other rounding. The
/// planner picks the size of the output patch, unless the name says it. A huge value may disturb
/// outputs of its patch that do not read it. docs/schedules.md has the bound.
inline constexpr detail::algorithm_constant<detail::core_kind::winograd> winograd{};
/// `winograd` with output patches of 2 by 2.
inline constexpr detail::algorithm_constant<detail::core_kind::winograd_2x2> winograd_2x2{};
/// `winograd` with output patches of 4 by 4.
inline constexpr detail::algorithm_constant<detail::core_kind::winograd_4x4> winograd_4x4{};

/// Evaluates the operator's definition for each element.
inline constexpr detail::algorithm_constant<detail::core_kind::generic> generic{};

}  // namespace algorithm

/// What a convolution or a matrix product rounds its factors to. Only a GPU has `tf32` and `f16`.
/// There those and `bf16` use tensor cores.
namespace precision {

/// Leaves the factors as they are. It keeps an operator out of an `everywhere` that rounds them.
inline constexpr detail::precision_constant<detail::arithmetic::f32> f32{};
/// On a GPU, rounds them to TensorFloat-32, which has 10 bits of fraction.
inline constexpr detail::precision_constant<detail::arithmetic::tf32> tf32{};
/// On a GPU, rounds them to IEEE's binary16.
inline constexpr detail::precision_constant<detail::arithmetic::f16> f16{};
/// Rounds them to bfloat16, which has 7 bits of fraction. Sums stay f32.
inline constexpr detail::precision_constant<detail::arithmetic::bf16> bf16{};

}  // namespace precision
}  // namespace loomtile::inline LOOMTILE_ISA
