// The micro-kernel of depthwise convolutions of floats, with vectors along the channels. It has no
// register tile. It holds one vector's weights for a few rows of the window, and moves along the
// image: each input is loaded once and added to every sum that is open, and each step completes
// one sum. A taller window takes several such *passes*. Padding is skipped, so it need not exist.
// With a dilation, the outputs that are so far apart share their inputs, and are taken together.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/tile/micro_kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Adds some rows of the window to the sums of one output row, for some vectors of channels.
/// Strides are in bytes.
struct window_pass {
  struct pixels {
    std::byte* first;
    index_t stride;
  };

  pixels input;
  index_t row_stride;
  interval inside;  ///< the columns of the image, counted from that first input
  const std::byte* weights;
  index_t weights_stride;  ///< this and the next: from one vector of channels to the next
  index_t starts_stride;
  pixels starts;
  pixels sums;
  index_t count;  ///< of sums in the row
  index_t channels;
  const destination* to;  ///< for the bounds, and the numbers of an activation
};

/// Windows are `Width` wide and `Pitch` apart, and the first has at most `Width - Pitch` columns
/// before the image. `Bounds` is 1 to apply `low`, and 2 for `high` too. The
/// `Activation` that follows is an epilogue that reads no tensor.
template <class V, int Width, int Pitch, int Rows, int Bounds, class Activation>
LOOMTILE_KERNEL void add_rows(const window_pass& given) {
  constexpr int open = (Width + Pitch - 1) / Pitch;
  constexpr int lead = Width - Pitch;
  constexpr index_t vector_bytes = V::lanes * sizeof(float);
  const index_t row_stride = given.row_stride;
  const index_t column_stride = given.input.stride;
  const index_t start_stride = given.starts.stride;
  const index_t sum_stride = given.sums.stride;
  // The sums whose last columns are in the image.
  const index_t whole = min_of(max_of(given.inside.end - lead, 0) / Pitch, given.count);
  const V low(given.to->low);
  const V high(given.to->high);
  const tile_position anywhere{};
  const Activation activation(*given.to, {&anywhere, &anywhere, 0, 0}, {});

  LOOMTILE_PLAIN_LOOP
  for (index_t n = 0; n * V::lanes < given.channels; ++n) {
    const auto* const own =
        reinterpret_cast<const float*>(given.weights + n * given.weights_stride);
    V weights[Rows][Width];
    for_each_vector<Rows, Width>([&](int row, int k) LOOMTILE_INLINE {
      weights[row][k] = V::load(own + (row * Width + k) * V::lanes);
    });
    const std::byte* input = given.input.first + n * vector_bytes;
    const std::byte* start = given.starts.first + n * given.starts_stride;
    std::byte* sum = given.sums.first + n * vector_bytes;
    const auto lanes = static_cast<int>(min_of(given.channels - n * V::lanes, V::lanes));
    V sums[open];

    const auto open_sum = [&](int m) LOOMTILE_INLINE {
      sums[m] = V::load(reinterpret_cast<const float*>(start));
      start += start_stride;
    };
    // `place` counts from the first column of the oldest sum.
    const auto add_column = [&](int place, bool is_inside) LOOMTILE_INLINE {
      LOOMTILE_UNROLLED
      for (int row = 0; row < Rows; ++row) {
        if (!is_inside) break;
        const V value =
            V::load(reinterpret_cast<const float*>(input + row * row_stride)).in_register();
        LOOMTILE_UNROLLED
        for (int m = 0; m < open; ++m) {
          if (m * Pitch <= place)
            sums[m] = multiply_add(value, weights[row][place - m * Pitch], sums[m]);
        }
      }
      input = address_barrier(input + column_stride);
    };
    // Only so many of the next columns are in the image.
    const auto complete_sum = [&](index_t columns) LOOMTILE_INLINE {
      open_sum(open - 1);
      LOOMTILE_UNROLLED
      for (int k = 0; k < Pitch; ++k) add_column(lead + k, k < columns);
      if constexpr (Bounds > 0) sums[0] = at_least(sums[0], low);
      if constexpr (Bounds > 1) sums[0] = at_most(sums[0], high);
      sums[0] = activation.before_pool(sums[0], 0, 0, all_lanes{});
      if constexpr (V::has_masks) {
        sums[0].store_first(reinterpret_cast<float*>(sum), lanes);
      } else {
        sums[0].store(reinterpret_cast<float*>(sum));
      }
      sum += sum_stride;
      LOOMTILE_UNROLLED
      for (int m = 1; m < open; ++m) sums[m - 1] = sums[m];
    };

    LOOMTILE_UNROLLED
    for (int m = 0; m + 1 < open; ++m) open_sum(m);
    LOOMTILE_UNROLLED
    for (int k = 0; k < lead; ++k) add_column(k, k >= given.inside.begin && k < given.inside.end);
    LOOMTILE_PLAIN_LOOP
    for (index_t left = whole; left > 0; --left) complete_sum(Pitch);
    if (whole == given.count) continue;
    complete_sum(Pitch == 1 ? 0 : given.inside.end - lead - whole * Pitch);
    LOOMTILE_PLAIN_LOOP
    for (index_t left = given.count - whole - 1; left > 0; --left) complete_sum(0);
  }
}

/// The passes for one kind of window.
struct window_passes {
  int lanes;
  int width;
  int depth;  ///< the most rows that a pass takes
  void (*last[most_pass_depth])(
      const window_pass&);  ///< by rows, from one; these apply the inline epilogue
  void (*earlier)(const window_pass&);
};

/// Cuts a call into parts whose inputs stay in the first-level cache from one row to the next.
class depthwise_rows {
 public:
  LOOMTILE_SHARED static void run(const window_passes& passes, micro_call& call) {
    const pixel_box box = call.walk.box();
    depthwise_rows kernel(passes, call);
    const index_t columns =
        ceil_div(box.columns.size(), ceil_div(box.columns.size(), most_columns * kernel.step_));
    pixel_box strip;
    for (box_parts strips(box, {1, box.rows.size(), columns}); strips.next(strip);) {
      const index_t end = min_of(strip.columns.begin + kernel.step_, strip.columns.end);
      for (; strip.columns.begin < end; ++strip.columns.begin) kernel.compute(strip);
    }
  }

 private:
  static constexpr index_t most_columns = 64;
  /// A part's channels are a multiple of this, which is a cache line.
  static constexpr index_t line_floats = 16;
  /// The inputs in one row of a part, unless it has only one line of channels.
  static constexpr index_t most_floats = most_columns * line_floats;
  /// A pass opens sums past the row's end: fewer than there are registers.
  static constexpr index_t spare_floats = 32 * line_floats;

  depthwise_rows(const window_passes& passes, micro_call& call)
      : passes_(passes), call_(call), step_(call.arguments.columns->window.dilation) {
    const micro_arguments& arguments = call.arguments;
    pass_.input.stride = step_ * arguments.column_stride;
    pass_.row_stride = arguments.tap_count > passes.width ? arguments.taps[passes.width] : 0;
    pass_.weights_stride = arguments.block_weight_bytes;
    pass_.to = &call.to;
    // The sums past the row's end are dropped, but subnormals would be slow.
    if (arguments.rows->window.size > passes.depth) std::memset(buffer_, 0, sizeof buffer_);
  }

  /// Computes the strip's first column, and those that are a multiple of `step_` after it.
  void compute(const pixel_box& strip) {
    const micro_arguments& arguments = call_.arguments;
    const placed_slide& window = arguments.columns->window;
    const index_t first = window.input_at(strip.columns.begin, 0);
    const interval inside{ceil_div(max_of(-first, 0), step_),
                          ceil_div(max_of(window.extent - first, 0), step_)};
    const index_t row_step = arguments.rows->window.dilation;
    pass_.count = ceil_div(strip.columns.size(), step_);
    call_.to.tile.mr = static_cast<int>(pass_.count);
    for (index_t m = 0; call_.to.apart != nullptr && m < pass_.count; ++m)
      positions_[m] = call_.walk.at(0, 0, m * step_);

    const index_t lanes = passes_.lanes;
    const index_t at_once =
        max_of(most_floats / (pass_.count * window.stride + window.size) / line_floats, 1) *
        line_floats;
    channel_block block;
    arguments.rewind(block);
    do {
      const channel_block own = block;
      int vectors = 0;
      do arguments.advance(block, lanes);
      while (++vectors * lanes < at_once && block.first < arguments.end_channel);
      call_.to.tile.nr = vectors;
      pass_.channels = min_of(vectors * lanes, own.group_end - own.first);
      for (index_t phase = 0; phase < min_of(row_step, strip.rows.size()); ++phase) {
        for (index_t row = strip.rows.begin + phase; row < strip.rows.end; row += row_step) {
          pass_.inside = inside;
          compute_row(call_.walk.at(strip.items.begin, row, strip.columns.begin), own);
        }
      }
    } while (block.first < arguments.end_channel);
  }

  void compute_row(const tile_position& first, const channel_block& block) {
    const micro_arguments& arguments = call_.arguments;
    const destination& to = call_.to;
    const placed_slide& window = arguments.rows->window;
    interval rows{0, window.size};
    while (!rows.empty() && window.input_at(first.row, rows.begin) < 0) ++rows.begin;
    while (!rows.empty() && window.input_at(first.row, rows.end - 1) >= window.extent) --rows.end;
    // A window that is all padding takes one pass that adds nothing.
    if (rows.empty()) rows = {0, 1}, pass_.inside = {0, 0};

    const index_t vector_bytes = passes_.lanes * index_t{sizeof(float)};
    const index_t row_weights = passes_.width * vector_bytes;
    const window_pass::pixels waiting{reinterpret_cast<std::byte*>(buffer_),
                                      to.tile.nr * vector_bytes};
    pass_.input.first = const_cast<std::byte*>(arguments.input) +
                        (first.input + block.input + rows.begin * pass_.row_stride);
    pass_.weights = block.weights + rows.begin * row_weights;
    pass_.starts = {const_cast<std::byte*>(block.starts), 0};
    pass_.starts_stride = arguments.starts_stride;
    pass_.sums = waiting;
    for (; rows.size() > passes_.depth; rows.begin += passes_.depth) {
      passes_.earlier(pass_);
      pass_.input.first += passes_.depth * pass_.row_stride;
      pass_.weights += passes_.depth * row_weights;
      pass_.starts = waiting;
      pass_.starts_stride = vector_bytes;
    }
    if (to.apart == nullptr) {
      pass_.sums = {static_cast<std::byte*>(to.output().data) + first.output +
                        block.first * index_t{sizeof(float)},
                    call_.walk.at(0, 0, step_).output};
    }
    passes_.last[rows.size() - 1](pass_);
    if (to.apart != nullptr)
      to.apart(to, {&first, positions_, block.first, block.group_end - block.first}, buffer_);
  }

  const window_passes& passes_;
  micro_call& call_;
  index_t step_;  ///< between the outputs of a pass, and between its inputs
  window_pass pass_;
  tile_position positions_[most_columns];
  /// Sums wait here for the next pass, or for the epilogue.
  alignas(buffer_alignment) float buffer_[most_floats + spare_floats];
};

/// A `micro_kernel_function`.
template <class V, int Width, int Pitch, int Depth, bool IsTall, int Bounds, class Activation>
void depthwise_by_rows(micro_call& call) {
  static_assert(Depth <= most_pass_depth && most_pass_depth == 3);
  constexpr int two = Depth < 2 ? Depth : 2;
  // Only a tall window has earlier passes, so others need no more code for them.
  constexpr int earlier_bounds = IsTall ? 0 : Bounds;
  using earlier = std::conditional_t<IsTall, plain_epilogue<V, dim::c>, Activation>;
  static constexpr window_passes passes{V::lanes,
                                        Width,
                                        Depth,
                                        {&add_rows<V, Width, Pitch, 1, Bounds, Activation>,
                                         &add_rows<V, Width, Pitch, two, Bounds, Activation>,
                                         &add_rows<V, Width, Pitch, Depth, Bounds, Activation>},
                                        &add_rows<V, Width, Pitch, Depth, earlier_bounds, earlier>};
  depthwise_rows::run(passes, call);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
