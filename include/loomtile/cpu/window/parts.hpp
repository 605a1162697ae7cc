// The types and constants that follow from a step of the window core: its lanes, its register tile,
// and a reader with the prologue.
#pragma once

#include <array>
#include <concepts>
#include <cstring>
#include <type_traits>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/simd/vector.hpp"
#include "loomtile/cpu/window/byte_tile.hpp"
#include "loomtile/cpu/window/companion.hpp"
#include "loomtile/cpu/window/filters.hpp"
#include "loomtile/cpu/window/input.hpp"
#include "loomtile/cpu/window/row_loop.hpp"
#include "loomtile/cpu/window/sliding_tiles.hpp"
#include "loomtile/ops/elementwise/cast.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `InRegisters` has a bit for each operand that a companion computes. The driver takes those for
/// numbers, which it never touches.
template <class Operands, bool IsInterleaved, unsigned InRegisters = 0>
inline constexpr auto flat_formats = [] {
  std::array<flat_format, Operands::size + 1> formats{};
  Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
    using T = typename Operand::value_type;
    static_assert(sizeof(T) <= sizeof(float), "window_layout has no room for wider operands");
    const bool is_loaded = (InRegisters >> place & 1U) == 0;
    flat_format& format = formats[static_cast<std::size_t>(place)] = {{}, sizeof(T), nullptr};
    for (int axis = 0; axis < 4; ++axis)
      format.axes.of[axis] = is_loaded ? Operand::own_axis(axis) : -1;
    if constexpr (varies_along_rows<Operand>(IsInterleaved))
      format.copy = is_loaded ? matrix_copy_of<T> : nullptr;
  });
  return formats;
}();

/// The two halves of an epilogue whose pool, if it has one, is 1x1.
template <class... Before, class... After>
epilogue<Before..., After...> joined(epilogue<Before...>, epilogue<After...>);

template <class... Instructions>
constexpr index_t length_of(epilogue<Instructions...> /*program*/) {
  return sizeof...(Instructions);
}

/// Whether a prologue does no more than cast an image of bytes to floats.
template <class Prologue, bool IsInterleaved>
inline constexpr bool only_widens_bytes = false;
template <class Image, bool IsInterleaved>
inline constexpr bool only_widens_bytes<
    epilogue<instruction<typed_op<cast_op<float>, float, u8>, loaded<0, Image>>>, IsInterleaved> =
    varies_along_rows<Image>(IsInterleaved);

/// `Producer` is the element-wise step that computes the core's input, or `absent`.
template <class Step, processor Processor, cpu_choice Choice, class Producer>
class window_parts {
  using op = typename Step::core::op;
  using X = typename Step::core::template element_at<0>;
  static constexpr bool is_pool = op::form == pattern::pooling;
  static constexpr bool is_interleaved = Choice.vectorizes(dim::c);
  static constexpr bool has_prologue = Choice.takes_prologue && !std::same_as<Producer, absent>;

 public:
  using whole_epilogue = decltype(joined(typename Step::before{}, typename Step::after{}));

 private:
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
  static constexpr int byte_terms() {
    constexpr slide columns = unpadded(op::window.columns);
    if constexpr (has_prologue && !is_pool && has_byte_taps<floats>) {
      // A single column would leave three quarters of each lane idle.
      if (only_widens_bytes<typename Producer::before, is_interleaved> &&
          !op::window.is_dilated() && columns.stride == 1 && columns.size > 1 &&
          columns.size * op::window.rows.size <= most_unrolled_taps)
        return static_cast<int>(ceil_div(columns.size, taps_in_lane(Choice.channel_granule)));
    }
    return 0;
  }
  static constexpr window_shape shape{unpadded(op::window.rows),
                                      unpadded(op::window.columns),
                                      Choice.channel_granule,
                                      lanes::lanes,
                                      Choice.mr,
                                      byte_terms()};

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

  /// A prologue that only reads elements of type `E`.
  template <class E, class Input = epilogue_operand<E, 0, 1, 2, 3>>
  using plain_read = step<E, 4, absent, epilogue<loaded<0, Input>>, absent, epilogue<>,
                          epilogue_operand_list<Input>>;
  using prologue = std::conditional_t<has_prologue, Producer, plain_read<X>>;
  static constexpr bool has_reader = has_prologue || !std::same_as<X, lane>;

  template <unsigned Sharers, bool HasRegisters>
  using sums = filter_sums<lanes, shape, Sharers, op::arity == 4, Choice.skips_zeros,
                           HasRegisters && shape.is_unrolled() && shape.period() == 1>;

  template <class Prologue, bool IsAlone, unsigned Sharers>
  static auto choose_tile() {
    using lines = computed_lines<lanes, shape, typename Prologue::before,
                                 source<V, typename Prologue::epilogue_operands>>;
    if constexpr (has_functor<op>) {
      return std::type_identity<stencil_tile<op, lanes, shape>>{};
    } else if constexpr (is_pool) {
      using by = pool_divisor<counts_vary() ? varying_count : op::uses_count ? shape.taps() : 1>;
      using reducer = typename op::reducer;
      return std::conditional<Choice.slides, sliding_pool_tile<reducer, lanes, shape, by, lines>,
                              pool_tile<reducer, lanes, is_separated ? across : shape, by>>{};
    } else if constexpr (Choice.slides) {
      return std::type_identity<
          sliding_filter_tile<sums<Sharers, IsAlone && shape.taps() <= 9>, lanes, shape, lines>>{};
    } else {
      return std::type_identity<filter_tile<sums<Sharers, IsAlone>, lanes, shape>>{};
    }
  }

  static constexpr window_reader reader() {
    if constexpr (has_reader) {
      using read = typename prologue::epilogue_operands;
      using vector = vector_of_size<max_of(
          lane_size, has_prologue ? widest_lane<typename prologue::before> : 1)>;
      return {&row_loop<empty_tile<vector>, lane, typename prologue::before, source<vector, read>>,
              {read::size, flat_formats<read, is_interleaved>.data()}};
    } else {
      return {};
    }
  }

  static constexpr block_function column_reducer() {
    if constexpr (is_separated) {
      return &row_loop<pool_tile<typename op::reducer, lanes, down, pool_divisor<1>>, lane,
                       epilogue<>, source<V, epilogue_operand_list<>>>;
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

 public:
  /// A sliding tile has a copy of the prologue for each of its lines, so it takes only a short one.
  static constexpr bool reads_in_place =
      !has_reader ||
      (Choice.slides && length_of(typename prologue::before{}) * shape.lines() <= 32);

  /// For an input in place or in the reader's buffer. Only a tile that is alone in its loop has
  /// registers to spare. `Sharers` is as in `filter_sums`.
  template <bool InPlace, bool IsAlone = false, unsigned Sharers = 0>
  struct tile : decltype(choose_tile<std::conditional_t<InPlace, prologue, plain_read<lane>>,
                                     IsAlone, Sharers>()) {};
  static constexpr bool may_sum_bytes = shape.byte_terms > 0;
  template <unsigned Sharers>
  using byte_tile = byte_filter_tile<lanes, shape, Sharers>;
  using tile_in_host = borrowed_tile<lanes, shape>;
  using operands = source<V, typename Step::epilogue_operands>;

  template <unsigned InRegisters, bool Stores>
  static constexpr window_step step{
      .shape = shape,
      .window = Choice.border.around(op::window),
      .layout = {shape, sizeof(lane), Processor.l1_bytes, is_separated},
      .lanes = whole<lane>,
      .output =
          Stores ? whole<typename Step::value_type> : flat_format{{{-1, -1, -1, -1}}, 0, nullptr},
      .operands =
          {Step::epilogue_operands::size,
           flat_formats<typename Step::epilogue_operands, is_interleaved, InRegisters>.data()},
      .reader = reader(),
      .reduce_columns = column_reducer(),
      .reads_producer = has_prologue,
      .has_filters = !is_pool,
      .read_padding = &read_padding,
      .border = Choice.border.kind,
      .write_border =
          Choice.border.kind == border_kind::constant ? nullptr : &window_input::write_border,
      .counted = counted()};

  /// All of a kernel but its loop.
  struct packer : kernel_base {
    static constexpr float padding = static_cast<float>(padding_lane);

    static index_t packed_bytes(const step_call& call) {
      return is_pool ? 0 : call.operand(1).shape[0] / shape.channels * filter_bytes(shape);
    }
    static void pack([[maybe_unused]] const step_call& call, [[maybe_unused]] std::byte* packed) {
      if constexpr (!is_pool)
        pack_filters<X, typename Step::core::template element_at<1>>(shape, call, packed);
      if constexpr (may_sum_bytes)
        pack_whole_filters(shape, call.operand(1).shape[0] / shape.channels, packed);
    }
    static void run(const step_call& /*call*/) {}
  };
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
