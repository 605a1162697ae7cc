// The driver of Winograd's algorithm on signals. For a chunk of patches at a time it transforms the
// inputs, multiplies each point with the micro-kernels of `matmul`, and transforms the products
// back. It computes whole periods, and writes those of their outputs that are wanted.
#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/map/matrix_writer.hpp"
#include "loomtile/cpu/winograd_1d/transforms.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct signal_config {
  static constexpr float padding = 0;
  static constexpr image_axes axes = image_axes_for(pattern::convolution, 4);

  signal_layout layout_of(const step_call& call) const {
    const extents& weights = call.operand(1).shape;
    return {window.columns, weights[1], weights[0], loops.panel_columns()};
  }

  window_spec window;
  product_loops loops;
  /// Null unless the factors are rounded to bf16, which they are before their transforms.
  void (*round)(float* to, const float* from, index_t count);
  signal_function transform_input;
  signal_function transform_output;
  matrix_copy copy;
  const map_program* write;  ///< the outputs in a buffer, through the epilogue
};

/// A chunk's buffers in the scratch memory, in floats. Each has its channels last.
struct signal_scratch {
  LOOMTILE_COMPACT signal_scratch(const signal_layout& layout, index_t lanes)
      : pixel(round_up(layout.input_channels, lanes)) {
    // An odd number of cache lines spreads the points over the cache's sets.
    constexpr index_t line = buffer_alignment / sizeof(float);
    const auto odd_lines = [](index_t size) { return (ceil_div(size, line) | 1) * line; };
    const index_t periods = layout.chunk() + layout.sections - 1;
    input_point = odd_lines(periods * layout.dilation * pixel);
    product_point = odd_lines(layout.chunk() * layout.dilation * layout.block());
    inputs = round_up((periods + 1) * layout.period() * pixel, line);
    products = inputs + layout.points * input_point;
    outputs = products + layout.points * product_point;
    end = outputs + round_up(layout.chunk() * layout.period() * layout.block(), line);
  }

  index_t pixel;                       ///< the input channels, as whole vectors
  index_t input_point, product_point;  ///< from one point to the next
  index_t inputs, products, outputs;   ///< a copy of the chunk's input comes before these
  index_t end;
};

class signal_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t packed_bytes(const signal_config& config,
                                                      const step_call& call) {
    return config.layout_of(call).packed_bytes();
  }

  /// Transforms the weights in double.
  LOOMTILE_SHARED_COMPACT static void pack(const signal_config& config, const step_call& call,
                                           std::byte* packed) {
    const signal_layout layout = config.layout_of(call);
    const auto points = static_cast<int>(layout.points);
    const image weights = image_of(call.operand(1), signal_config::axes);
    auto* to = reinterpret_cast<float*>(packed);
    for (index_t section = 0; section < layout.sections; ++section) {
      for (auto point = static_cast<int>(layout.first_point(section)); point < points; ++point) {
        double shares[max_part_taps];
        for (int tap = 0; tap < layout.taps_in(section); ++tap)
          shares[tap] = share_of_tap(tap, static_cast<int>(layout.whole_section()), point, points);
        to = pack_matrix(layout, weights, config.round != nullptr, section, shares, to);
      }
    }
  }

  LOOMTILE_SHARED_COMPACT static index_t scratch_bytes(const signal_config& config,
                                                       const step_call& call) {
    return signal_scratch(config.layout_of(call), config.loops.lanes).end * index_t{sizeof(float)};
  }

  LOOMTILE_SHARED static void run(const signal_config& config, const step_call& call) {
    signal_driver driver(config, call);
    for (index_t item = call.wanted.items.begin; item < call.wanted.items.end; ++item)
      driver.compute(item);
  }

 private:
  static float* pack_matrix(const signal_layout& layout, const image& weights, bool rounds,
                            index_t section, const double* shares, float* to) {
    const index_t taps = layout.taps_in(section);
    for (index_t first = 0; first < layout.output_channels; first += layout.panel) {
      for (index_t input = 0; input < layout.input_channels; ++input) {
        for (index_t output = first; output < first + layout.panel; ++output) {
          double sum = 0;
          for (index_t tap = 0; tap < taps && output < layout.output_channels; ++tap) {
            const float weight = *weights.at(output, input, 0, section * signal_patch + tap);
            sum += shares[tap] * double{rounds ? float{bf16(weight)} : weight};
          }
          *to++ = static_cast<float>(sum);
        }
      }
    }
    return to;
  }

  signal_driver(const signal_config& config, const step_call& call)
      : config_(config),
        call_(call),
        layout_(config.layout_of(call)),
        scratch_(layout_, config.loops.lanes),
        memory_(reinterpret_cast<float*>(call.scratch)),
        input_(image_of(call.operand(0), signal_config::axes)),
        window_(config.window.over_columns(call.operand(0).shape[3])),
        writer_(*config.write, call, reinterpret_cast<std::byte*>(memory_ + scratch_.outputs)),
        periods_{call.wanted.columns.begin / layout_.period(),
                 ceil_div(call.wanted.columns.end, layout_.period())} {
    const interval read =
        window_.inputs_for({periods_.begin * layout_.period(),
                            min_of(periods_.end * layout_.period(), window_.count)});
    readable_ = {max_of(read.begin, 0), min_of(read.end, window_.extent)};
    const interval panels = call.wanted.channels.of(layout_.panel_count());
    channels_ = {panels.begin * layout_.panel,
                 min_of(panels.end * layout_.panel, layout_.output_channels)};
  }

  void compute(index_t item) {
    const index_t chunk = layout_.chunk();
    for (index_t first = periods_.begin; first < periods_.end && !channels_.empty();
         first += chunk) {
      const interval periods{first, min_of(first + chunk, periods_.end)};
      read(item, {periods.begin, periods.end + layout_.sections - 1});
      for (index_t channel = channels_.begin; channel < channels_.end; channel += layout_.block()) {
        const interval block{channel, min_of(channel + layout_.block(), channels_.end)};
        multiply(periods.size() * layout_.dilation, block);
        write(item, periods, block);
      }
    }
  }

  /// Transforms the inputs of some periods: in place if they can be, and otherwise from a copy.
  void read(index_t item, interval periods) const {
    const index_t first = periods.begin * layout_.period() - window_.before;
    const index_t count =
        periods.size() * layout_.period() + (layout_.points - signal_patch) * layout_.dilation;
    const interval inside{max_of(first, readable_.begin), min_of(first + count, readable_.end)};
    patch_rows from{memory_, scratch_.pixel, 0};
    const bool is_whole = inside.size() == count && scratch_.pixel == layout_.input_channels;
    if (is_whole && input_.c == 1 && config_.round == nullptr) {
      from = {input_.at(item, 0, 0, first), input_.w, 0};
    } else {
      if (!is_whole)
        std::memset(memory_, 0, static_cast<std::size_t>(count * scratch_.pixel) * sizeof(float));
      if (!inside.empty()) {
        config_.copy({memory_ + (inside.begin - first) * scratch_.pixel, scratch_.pixel, 1},
                     {input_.at(item, 0, 0, inside.begin), input_.w, input_.c}, inside.size(),
                     layout_.input_channels);
      }
      if (config_.round != nullptr) config_.round(memory_, memory_, count * scratch_.pixel);
    }
    for_each_run(periods.size(), from,
                 {memory_ + scratch_.inputs, scratch_.pixel, scratch_.input_point},
                 [&](patch_rows columns, patch_rows points, index_t patches) {
                   config_.transform_input(columns, points, patches, scratch_.pixel);
                 });
  }

  /// Patches are numbered by period, and then by their first column. This goes through them in the
  /// longest runs that have even strides. `columns` comes with the stride of one column.
  void for_each_run(index_t periods, patch_rows columns, patch_rows points, auto visit) const {
    const index_t dilation = layout_.dilation;
    const index_t column = columns.patch;
    columns.part = dilation * column;
    const bool by_periods = dilation > periods;
    const index_t next_columns = by_periods ? layout_.period() * column : column;
    const index_t next_points = by_periods ? dilation * points.patch : points.patch;
    if (!by_periods) columns.patch *= layout_.period(), points.patch *= dilation;
    for (index_t runs = min_of(periods, dilation); runs > 0; --runs) {
      visit(columns, points, max_of(periods, dilation));
      columns.first += next_columns;
      points.first += next_points;
    }
  }

  void multiply(index_t patches, interval channels) const {
    product_block block{.a_row = scratch_.pixel,
                        .b_term = layout_.panel,
                        .b_panel = layout_.panel * layout_.input_channels,
                        .c_row = layout_.block(),
                        .rows = patches,
                        .terms = layout_.input_channels};
    for (index_t point = 0; point < layout_.points; ++point) {
      block.c = memory_ + scratch_.products + point * scratch_.product_point;
      block.continues = false;
      for (index_t section = 0; section < layout_.sections; ++section) {
        const index_t place = point - layout_.first_point(section);
        if (place < 0) continue;
        block.a = memory_ + scratch_.inputs + point * scratch_.input_point +
                  section * layout_.dilation * scratch_.pixel;
        block.b = reinterpret_cast<const float*>(call_.packed) +
                  (section * layout_.points_in(0) + place) * layout_.matrix_size() +
                  channels.begin * layout_.input_channels;
        config_.loops.multiply(block, channels.size());
        block.continues = true;
      }
    }
  }

  void write(index_t item, interval periods, interval channels) {
    const index_t pitch = layout_.block();
    const index_t first = periods.begin * layout_.period();
    float* const outputs = memory_ + scratch_.outputs;
    for_each_run(periods.size(), {outputs, pitch, 0},
                 {memory_ + scratch_.products, pitch, scratch_.product_point},
                 [&](patch_rows columns, patch_rows points, index_t patches) {
                   config_.transform_output(points, columns, patches,
                                            round_up(channels.size(), config_.loops.lanes));
                 });
    const interval wanted{max_of(first, call_.wanted.columns.begin),
                          min_of(periods.end * layout_.period(), call_.wanted.columns.end)};
    writer_.write({{{item, channels.begin, 0, wanted.begin}}, 3, 1, wanted.size(), channels.size()},
                  pitch, wanted.begin - first);
  }

  const signal_config& config_;
  const step_call& call_;
  signal_layout layout_;
  signal_scratch scratch_;
  float* memory_;
  image input_;
  placed_slide window_;
  matrix_writer writer_;
  interval periods_;   ///< that hold the wanted columns
  interval readable_;  ///< the inputs that those need; a band holds no others
  interval channels_;  ///< that this call computes
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
