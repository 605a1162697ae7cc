// Puts a step of the window core together: the driver, a register tile with the epilogue, and a
// reader with the prologue.
#pragma once

#include <concepts>
#include <cstring>
#include <type_traits>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/cpu/window/driver.hpp"
#include "loomtile/cpu/window/pool_tiles.hpp"
#include "loomtile/cpu/window/row_loop.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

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

template <class... Instructions>
constexpr index_t length_of(epilogue<Instructions...> /*program*/) {
  return sizeof...(Instructions);
}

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

  static constexpr bool is_separated = Choice.is_separated;
  static constexpr window_shape down{shape.rows, {}, shape.channels, shape.lanes, shape.tile_rows};
  static constexpr window_shape across{{}, shape.columns, shape.channels, shape.lanes, 1};

  template <class Vector, class Operands>
  using source = row_operands<Vector, Operands, is_interleaved>;

  /// A program that only reads the core's input, as the prologue of a step that has none.
  using input = epilogue_operand<X, 0, 1, 2, 3>;
  using plain_read = step<X, 4, absent, epilogue<loaded<0, input>>, absent, epilogue<>,
                          epilogue_operand_list<input>>;

  template <int Count>
  using divisor = pool_divisor<Count, Processor.has_fma && !Processor.uses_arrays>;

  template <class Prologue>
  static auto choose_tile() {
    if constexpr (has_functor<op>) {
      return std::type_identity<stencil_tile<op, lanes, shape>>{};
    } else if constexpr (is_pool) {
      using by = divisor<counts_vary() ? varying_count : op::uses_count ? shape.taps() : 1>;
      if constexpr (Choice.slides) {
        return std::type_identity<
            sliding_pool_tile<typename op::reducer, lanes, shape, by, typename Prologue::before,
                              source<V, typename Prologue::epilogue_operands>>>{};
      } else {
        return std::type_identity<
            pool_tile<typename op::reducer, lanes, is_separated ? across : shape, by>>{};
      }
    } else {
      return std::type_identity<filter_tile<lanes, shape, op::arity == 4, Choice.skips_zeros>>{};
    }
  }

  using T = typename Step::value_type;
  using operands = typename Step::epilogue_operands;
  template <class Prologue>
  static constexpr block_function loop = &row_loop<typename decltype(choose_tile<Prologue>())::type,
                                                   T, whole_epilogue, source<V, operands>>;

  /// A tile has a copy of the prologue for each of its lines, so it takes only a short one.
  static constexpr block_function loop_with_prologue() {
    if constexpr (has_prologue && Choice.slides) {
      if constexpr (length_of(typename Producer::before{}) * shape.rows.span(shape.tile_rows) <= 32)
        return loop<Producer>;
    }
    return nullptr;
  }

  static constexpr row_program reader() {
    if constexpr (has_prologue || !std::same_as<X, lane>) {
      using prologue = std::conditional_t<has_prologue, Producer, plain_read>;
      using read = typename prologue::epilogue_operands;
      using vector = vector_of_size<max_of(
          lane_size, has_prologue ? widest_lane<typename prologue::before> : 1)>;
      return {&row_loop<empty_tile<vector>, lane, typename prologue::before, source<vector, read>>,
              read::size, flat_formats<read, is_interleaved>::of};
    } else {
      return {};
    }
  }

  static constexpr block_function column_reducer() {
    if constexpr (is_separated) {
      return &row_loop<pool_tile<typename op::reducer, lanes, down, divisor<1>>, lane, epilogue<>,
                       source<V, epilogue_operand_list<>>>;
    }
    return nullptr;
  }

  static constexpr lane padding_lane = [] {
    if constexpr (is_pool) return static_cast<lane>(op::template init<X>);
    return lane{0};
  }();

  static void read_padding([[maybe_unused]] const step_call& call, void* to) {
    lane value = padding_lane;
    if constexpr (Choice.border.is_given) {
      value = static_cast<lane>(border_constant_of<X>(call));
    } else if constexpr (op::arity == 4) {
      value = reinterpret_cast<const filter_header*>(call.packed)->input_zero;
    }
    std::memcpy(to, &value, sizeof value);
  }

  static constexpr auto counted() {
    if constexpr (counts_vary()) {
      return &op::counted;
    } else {
      return nullptr;
    }
  }

  template <class T>
  static constexpr flat_format whole{{{0, 1, 2, 3}}, sizeof(T), matrix_copy_of<T>};

  static constexpr window_config config{
      .shape = shape,
      .window = Choice.border.around(op::window),
      .layout = {shape, sizeof(lane), Processor.l1_bytes, is_separated},
      .lanes = whole<lane>,
      .output = whole<T>,
      .loop = {loop<plain_read>, operands::size, flat_formats<operands, is_interleaved>::of},
      .reader = reader(),
      .loop_with_prologue = loop_with_prologue(),
      .reduce_columns = column_reducer(),
      .reads_producer = has_prologue,
      .has_filters = !is_pool,
      .read_padding = &read_padding,
      .border = Choice.border.kind,
      .write_border =
          Choice.border.kind == border_kind::constant ? nullptr : &window_input::write_border,
      .counted = counted()};

 public:
  static constexpr auto padding = static_cast<float>(padding_lane);

  static index_t packed_bytes(const step_call& call) {
    return is_pool ? 0 : call.operand(1).shape[0] / shape.channels * filter_bytes(shape);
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
