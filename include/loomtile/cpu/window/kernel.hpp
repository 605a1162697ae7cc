// Puts a step of the window core together: the driver, a register tile with the epilogue, and a
// reader with the prologue.
#pragma once

#include <concepts>
#include <cstring>
#include <type_traits>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/cpu/window/driver.hpp"
#include "loomtile/cpu/window/row_loop.hpp"
#include "loomtile/plan/zero_points.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Packs the padding, and from the next cache line each `filter_tile`'s weights. Products of bytes
/// are exact in floats. Operands 2 and 3, if there are any, are their zero points.
template <class X, class W>
LOOMTILE_COMPACT void pack_filters(const window_shape& shape, const step_call& call,
                                   std::byte* packed) {
  const elements<const W, 4> weights(call.operand(1));
  const bool has_zeros = call.links->operand_count == 4;
  const auto input_zero =
      static_cast<float>(has_zeros ? *static_cast<X*>(call.operand(2).data) : 0);
  std::memcpy(packed, &input_zero, sizeof input_zero);
  const index_t vectors = weights.extent(0) / shape.channels * shape.period();
  for (index_t place = 0; place < vectors * shape.lanes; ++place) {
    const index_t vector = place / shape.lanes;
    const index_t channel = shape.channels == 1 ? vector : place % shape.channels;
    const auto zero = static_cast<float>(
        has_zeros
            ? static_cast<W*>(call.operand(3).data)[channel * zero_point_stride(call.operand(3))]
            : 0);
    float* to = reinterpret_cast<float*>(packed + buffer_alignment) +
                vector * (shape.taps() + 1) * shape.lanes + place % shape.lanes;
    float total = 0;
    for (int tap = 0; tap < shape.taps(); ++tap, to += shape.lanes) {
      *to = static_cast<float>(weights(channel, 0, tap % shape.rows.size, tap / shape.rows.size)) -
            zero;
      total += *to;
    }
    *to = -input_zero * total;
  }
}

template <class Operands, bool IsInterleaved>
struct flat_formats;
template <class... Operands, bool IsInterleaved>
struct flat_formats<epilogue_operand_list<Operands...>, IsInterleaved> {
  template <class Operand>
  static constexpr flat_format describe() {
    using T = typename Operand::value_type;
    static_assert(sizeof(T) <= sizeof(float), "window_layout has no room for wider operands");
    flat_format format{{}, sizeof(T), nullptr};
    for (int axis = 0; axis < 4; ++axis) format.axes.of[axis] = Operand::own_axis(axis);
    if constexpr (varies_along_rows<Operand>(IsInterleaved)) format.copy = matrix_copy_of<T>;
    return format;
  }

  static constexpr flat_format of[] = {describe<Operands>()..., {}};
};

/// The two halves of an epilogue whose pool, if it has one, is 1x1.
template <class... Before, class... After>
epilogue<Before..., After...> joined(epilogue<Before...>, epilogue<After...>);

/// `Producer` is the element-wise step that computes the core's input, or `absent`.
template <class Step, processor Processor, cpu_choice Choice, class Producer>
class window_kernel : public kernel_base {
  using op = typename Step::core::op;
  using X = typename Step::core::template element_at<0>;
  using whole_epilogue = decltype(joined(typename Step::before{}, typename Step::after{}));
  static constexpr bool is_pool = op::form == pattern::pooling;
  static constexpr bool is_interleaved = Choice.vectorizes(dim::c);
  static constexpr bool has_prologue = Choice.takes_prologue && !std::same_as<Producer, absent>;

  // A pool of narrow integers keeps them so, if its epilogue allows.
  using floats = vector_for<Processor, Choice.lanes>;
  static constexpr int lane_size = is_pool ? max_of(sizeof(X), widest_lane<whole_epilogue>) : 4;
  template <int Size>
  using vector_of_size = typename floats::template register_of<
      std::conditional_t<Size == 1, i8, std::conditional_t<Size == 2, i16, float>>>;
  using V = vector_of_size<lane_size>;
  using lane = typename lanes_of<V, X>::value_type;
  using lanes = typename V::template register_of<lane>;

  static constexpr slide unpadded(slide axis) { return {axis.size, axis.stride, axis.dilation}; }
  static constexpr window_shape shape{unpadded(op::window.rows), unpadded(op::window.columns),
                                      Choice.channel_granule, lanes::lanes, Choice.mr};

  static constexpr bool counts_vary() {
    if constexpr (is_pool) {
      if constexpr (op::uses_count) return !op::counts_whole_windows;
    }
    return false;
  }

  static auto choose_tile() {
    if constexpr (has_functor<op>) {
      return std::type_identity<stencil_tile<op, lanes, shape>>{};
    } else if constexpr (is_pool) {
      return std::type_identity<pool_tile<typename op::reducer, lanes, shape, counts_vary()>>{};
    } else {
      return std::type_identity<filter_tile<lanes, shape, op::arity == 4>>{};
    }
  }

  template <class Tile, class Vector, class T, class Epilogue, class Operands>
  static constexpr row_program program{
      &row_loop<Tile, Vector, T, Epilogue, Operands, is_interleaved>::compute, Operands::size,
      flat_formats<Operands, is_interleaved>::of};

  static constexpr row_program reader() {
    if constexpr (has_prologue) {
      using prologue = typename Producer::before;
      using vector = vector_of_size<max_of(lane_size, widest_lane<prologue>)>;
      return program<empty_tile<vector>, vector, lane, prologue,
                     typename Producer::epilogue_operands>;
    } else if constexpr (!std::same_as<X, lane>) {
      using input = epilogue_operand<X, 0, 1, 2, 3>;
      return program<empty_tile<V>, V, lane, epilogue<loaded<0, input>>,
                     epilogue_operand_list<input>>;
    } else {
      return {};
    }
  }

  static constexpr lane padding_lane = [] {
    if constexpr (is_pool) return static_cast<lane>(op::template init<X>);
    return lane{0};
  }();

  static constexpr auto counted() {
    if constexpr (counts_vary()) {
      return &op::counted;
    } else {
      return nullptr;
    }
  }

  template <class T>
  static constexpr flat_format whole{{{0, 1, 2, 3}}, sizeof(T), matrix_copy_of<T>};

  using T = typename Step::value_type;
  static constexpr window_config config{
      .shape = shape,
      .window = op::window,
      .layout = {shape, sizeof(lane), Processor.l1_bytes},
      .lanes = whole<lane>,
      .output = whole<T>,
      .loop = program<typename decltype(choose_tile())::type, V, T, whole_epilogue,
                      typename Step::epilogue_operands>,
      .reader = reader(),
      .reads_producer = has_prologue,
      .has_weights = !is_pool,
      .padding = is_pool ? &padding_lane : nullptr,
      .counted = counted()};

 public:
  static constexpr auto padding = static_cast<float>(padding_lane);

  static index_t packed_bytes(const step_call& call) {
    if (is_pool) return 0;
    const index_t filters = call.operand(1).shape[0] / shape.channels;
    return buffer_alignment + filters * config.filter_size() * index_t{sizeof(float)};
  }
  static void pack([[maybe_unused]] const step_call& call, [[maybe_unused]] std::byte* packed) {
    if constexpr (!is_pool)
      pack_filters<X, typename Step::core::template element_at<1>>(config.shape, call, packed);
  }
  static index_t scratch_bytes(const step_call& /*call*/) {
    return window_driver::scratch_bytes(config);
  }
  static void run(const step_call& call) { window_driver::run(config, call); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
