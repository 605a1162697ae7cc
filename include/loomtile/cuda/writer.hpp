// The end of every tiled kernel. Cores leave their sums in shared memory, so this is the only code
// that knows of epilogues, pools, and the output's layout.
#pragma once

#include "loomtile/cuda/epilogue.hpp"
#include "loomtile/cuda/tile_layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <int Sides>
struct write_target {
  image tensor;
  side_images<Sides> sides;
  int images, height, width;
  int unpooled_height, unpooled_width;
};

/// A pool's window, for four channels. Members that are not taken are padding.
template <class Pool>
struct window_fold {
  static constexpr float padding = Pool::template init<float>;

  LOOMTILE_DEVICE void take(int /*member*/, quad values) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) folded[i] = Pool::step(folded[i], values[i]);
  }
  LOOMTILE_DEVICE quad finish(float counted) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) folded[i] = Pool::finish(folded[i], counted);
    return folded;
  }

  quad folded{{padding, padding, padding, padding}};
};

/// A stencil's, which keeps every member.
template <has_functor Stencil>
struct window_fold<Stencil> {
  static constexpr float padding = Stencil::template init<float>;

  LOOMTILE_DEVICE window_fold() {
    LOOMTILE_UNROLL()
    for (int member = 0; member < cells[0].size; ++member)
      take(member, {{padding, padding, padding, padding}});
  }
  LOOMTILE_DEVICE void take(int member, quad values) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) cells[i][member] = values[i];
  }
  LOOMTILE_DEVICE quad finish(fault* faults) const {
    quad results;
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) results[i] = device_source{faults}.apply<Stencil>(cells[i]);
    return results;
  }

  typename Stencil::template cells_of<float> cells[4];
};

template <class Machine, class Step, class Tile>
class tile_writer {
  using target = write_target<Step::sides::size>;
  template <class Epilogue>
  using epilogue = quad_epilogue<Machine, Step, Epilogue>;

 public:
  /// `first` is the block's first output, which has `channels` channels from there.
  LOOMTILE_DEVICE static void write(const quad* sums, const target& output, point first,
                                    int channels, fault* faults) {
    constexpr block_tile tile = Tile::choice;
    constexpr int outputs = tile.images * tile.rows * tile.columns;
    constexpr int quads = tiles_of(tile.channels, 4);
    // Neighbouring threads follow the output's memory.
    const bool channels_first = output.tensor.c == 1;

    LOOMTILE_UNROLL(1)
    for (int item = Machine::thread(); item < outputs * quads; item += Tile::layout.threads) {
      const int pixel = channels_first ? item / quads : item % outputs;
      const int chunk = channels_first ? item % quads : item / outputs;
      const point own{pixel / (tile.columns * tile.rows), 4 * chunk,
                      pixel / tile.columns % tile.rows, pixel % tile.columns};
      const point at{first.n + own.n, first.c + own.c, first.h + own.h, first.w + own.w};
      const int count = channels - own.c;
      if (at.n >= output.images || at.h >= output.height || at.w >= output.width || count <= 0)
        continue;

      const quad* plane = sums + chunk * Tile::layout.sums_pitch;
      quad values;
      if constexpr (Step::has_pool) {
        values = pooled(plane, own, output, at, count, faults);
        values = through<typename Step::after, float>(values, output, at, count, faults);
      } else {
        values = through<typename Step::before, sum_type>(total(plane + pixel), output, at, count,
                                                          faults);
      }
      store_channels<Machine>(
          output.tensor, output.tensor.template at<typename Step::value_type>(at), count, values);
    }
  }

 private:
  static constexpr bool sums_integers = takes_bytes(Tile::choice.precision);
  using sum_type = std::conditional_t<sums_integers, i32, float>;

  template <class Epilogue, class Incoming>
  LOOMTILE_DEVICE static quad through(quad values, const target& output, point at, int count,
                                      fault* faults) {
    epilogue<Epilogue> steps;
    steps.template load<sides_that::are_any>(output.sides, at, count);
    return steps.template apply<Incoming>(values, count, faults);
  }

  /// Of what each team of threads left.
  LOOMTILE_DEVICE static quad total(const quad* first) {
    quad sum = Machine::load_shared(first);
    LOOMTILE_UNROLL()
    for (int split = 1; split < Tile::choice.splits; ++split) {
      const quad part =
          Machine::load_shared(first + split * Tile::layout.quads * Tile::layout.sums_pitch);
      LOOMTILE_UNROLL()
      for (int i = 0; i < 4; ++i)
        sum[i] = sums_integers ? add_words(sum[i], part[i]) : sum[i] + part[i];
    }
    return sum;
  }

  /// The pool's value at `at`, which is `own` in the tile. Its windows may overlap or overhang.
  LOOMTILE_DEVICE static quad pooled(const quad* plane, point own, const target& output, point at,
                                     int count, fault* faults) {
    using pool = typename Step::pool;
    constexpr window_spec window = Tile::pool;
    constexpr int height = window.rows.size;
    constexpr int width = window.columns.size;
    constexpr bool whole =
        window.mode == padding_mode::given && !window.ceil &&
        window.rows.before + window.rows.after + window.columns.before + window.columns.after == 0;
    [[maybe_unused]] constexpr int unrolled =
        height * width <= 9 || has_functor<pool> ? height * width : 1;
    const placed_slide rows = window.over_rows(output.unpooled_height);
    const placed_slide columns = window.over_columns(output.unpooled_width);

    epilogue<typename Step::before> before;
    before.template load<sides_that::are_steady>(output.sides, at, count);
    window_fold<pool> folded;
    LOOMTILE_UNROLL(unrolled)
    for (int member = 0; member < height * width; ++member) {
      const int down = member / width * rows.dilation;
      const int across = member % width * columns.dilation;
      const point cell{at.n, at.c, at.h * rows.stride - rows.before + down,
                       at.w * columns.stride - columns.before + across};
      if (!whole && (cell.h < 0 || cell.h >= output.unpooled_height || cell.w < 0 ||
                     cell.w >= output.unpooled_width))
        continue;
      const int line = own.n * Tile::layout.rows.outputs + own.h * rows.stride + down;
      before.template load<sides_that::follow_pixels>(output.sides, cell, count);
      const quad values = before.template apply<sum_type>(
          total(plane + line * Tile::layout.columns.outputs + own.w * columns.stride + across),
          count, faults);
      folded.take(member, values);
    }
    if constexpr (has_functor<pool>) {
      return folded.finish(faults);
    } else {
      return folded.finish(static_cast<float>(
          whole ? height * width : pool::counted(rows, at.h) * pool::counted(columns, at.w)));
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
