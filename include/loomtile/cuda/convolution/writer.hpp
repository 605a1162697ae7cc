// The end of every tiled kernel. Cores leave their sums in shared memory, so this is the only code
// that knows of epilogues, pools, and the output's layout.
#pragma once

#include <bit>
#include <limits>
#include <numeric>
#include <type_traits>

#include "loomtile/cuda/convolution/arguments.hpp"
#include "loomtile/cuda/convolution/epilogue.hpp"
#include "loomtile/cuda/convolution/tile_layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <int Operands>
struct write_target : write_place {
  operand_images<Operands> operands;
};

/// Reduces one window of a pool, for four channels. A member that is never taken counts as padding.
template <class Pool>
struct window_reducer {
  static constexpr float padding = Pool::template init<float>;

  LOOMTILE_DEVICE void take(int /*member*/, quad values) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) reduced[i] = Pool::combine(reduced[i], values[i]);
  }
  LOOMTILE_DEVICE quad finish(float counted) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) reduced[i] = Pool::finish(reduced[i], counted);
    return reduced;
  }

  quad reduced{{padding, padding, padding, padding}};
};

/// A stencil's function needs the whole window, so this keeps every member.
template <has_functor Stencil>
struct window_reducer<Stencil> {
  static constexpr float padding = Stencil::template init<float>;

  LOOMTILE_DEVICE window_reducer() {
    LOOMTILE_UNROLL()
    for (int member = 0; member < windows[0].size; ++member)
      take(member, {{padding, padding, padding, padding}});
  }
  LOOMTILE_DEVICE void take(int member, quad values) {
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) windows[i][member] = values[i];
  }
  LOOMTILE_DEVICE quad finish(fault* faults) const {
    quad results;
    LOOMTILE_UNROLL()
    for (int i = 0; i < 4; ++i) results[i] = device_source{faults}.apply<Stencil>(windows[i]);
    return results;
  }

  typename Stencil::template cells_of<float> windows[4];
};

template <class Machine, class Step, class Tile>
class tile_writer {
  using target = write_target<Step::epilogue_operands::size>;
  template <class Epilogue>
  using epilogue = quad_epilogue<Machine, Step, Epilogue>;

 public:
  /// Lists where the tile's pixels lie in a regular output, in bytes. Call it before the last
  /// barrier.
  LOOMTILE_DEVICE static void list_offsets(quad* sums, const target& output, point first) {
    if (!has_regular_path || !output.is_regular) return;
    const auto narrow = [](index_t stride) {
      return static_cast<int>(stride * index_t{sizeof(result)});
    };
    const image& tensor = output.tensor;
    LOOMTILE_UNROLL(1)
    for (int pixel = Machine::thread(); pixel < outputs; pixel += threads) {
      const point own = pixel_in<Tile::choice.images, tile_rows, tile_columns>(pixel);
      Machine::store_shared(
          reinterpret_cast<int*>(sums + Tile::layout.sum_quads) + pixel,
          is_inside(own, output, first)
              ? own.n * narrow(tensor.n) + own.h * narrow(tensor.h) + own.w * narrow(tensor.w)
              : outside);
    }
  }

  /// Writes the block's tile, which starts at `first` and has `channels` channels. Neighbouring
  /// threads follow the output's memory.
  LOOMTILE_DEVICE static void write(const quad* sums, const target& output, point first,
                                    int channels, fault* faults) {
    const thread_share by_channels = along_channels<chunks, outputs, threads>(Machine::thread());
    if constexpr (has_regular_path) {
      if (output.is_regular)
        return write_share<true>(sums, by_channels, output, first, channels, faults);
    }
    write_share<false>(sums, output.tensor.c == 1 ? by_channels : along_pixels(), output, first,
                       channels, faults);
  }

 private:
  using result = typename Step::value_type;
  static constexpr bool sums_integers = std::is_integral_v<typename Tile::input_type>;
  using total_type = std::conditional_t<sums_integers, i32, float>;

  static constexpr bool has_regular_path = !Step::has_pool && Tile::layout.lists_offsets;
  static constexpr int outside = std::numeric_limits<int>::min();
  static constexpr int threads = Tile::layout.threads;
  static constexpr int tile_rows = Tile::choice.rows;
  static constexpr int tile_columns = Tile::choice.columns;
  static constexpr int outputs = Tile::choice.images * tile_rows * tile_columns;
  static constexpr int chunks = tiles_of(Tile::choice.channels, 4);
  /// How many chunks are written at once to a planar output. Each chunk gets whole warps if it has
  /// enough pixels for them.
  static constexpr int planar_chunks =
      std::gcd(chunks, threads / static_cast<int>(min_of(std::bit_ceil(0U + outputs), warp_size)));

  LOOMTILE_DEVICE static bool is_inside(point own, const target& output, point first) {
    return (Tile::choice.images == 1 || own.n < output.images - first.n) &&
           own.h < output.height - first.h && own.w < output.width - first.w;
  }

  LOOMTILE_DEVICE static thread_share along_pixels() {
    constexpr int along = threads / planar_chunks;
    return {Machine::thread() / along, planar_chunks, Machine::thread() % along, along};
  }

  template <bool IsRegular>
  LOOMTILE_DEVICE static void write_share(const quad* sums, const thread_share& own,
                                          const target& output, point first, int channels,
                                          fault* faults) {
    LOOMTILE_UNROLL(1)
    for (int chunk = own.first_chunk; 4 * chunk < channels; chunk += own.chunk_stride) {
      write_chunk<IsRegular>(sums, chunk, own, output,
                             {first.n, first.c + 4 * chunk, first.h, first.w},
                             IsRegular ? 4 : channels - 4 * chunk, faults);
    }
  }

  /// Writes this thread's pixels of one chunk. `count` channels remain from `first` on.
  template <bool IsRegular>
  LOOMTILE_DEVICE static void write_chunk(const quad* sums, int chunk, const thread_share& pixels,
                                          const target& output, point first, int count,
                                          fault* faults) {
    epilogue<typename Step::before> before;
    epilogue<typename Step::after> after;
    before.template load<operands_that::are_per_channel>(output.operands, first, count);
    after.template load<operands_that::are_per_channel>(output.operands, first, count);
    const image& tensor = output.tensor;
    auto* corner = tensor.at<result>(first);
    const quad* plane = sums + chunk * Tile::layout.sums_pitch;
    const auto* offsets = reinterpret_cast<const int*>(sums + Tile::layout.sum_quads);

    LOOMTILE_UNROLL(1)
    for (int pixel = pixels.first_pixel; pixel < outputs; pixel += pixels.pixel_stride) {
      const point own = pixel_in<Tile::choice.images, tile_rows, tile_columns>(pixel);
      const int offset = IsRegular ? Machine::load_shared(offsets + pixel) : 0;
      if (IsRegular ? offset == outside : !is_inside(own, output, first)) continue;

      const point at{first.n + own.n, first.c, first.h + own.h, first.w + own.w};
      four<result> values;
      if constexpr (Step::has_pool) {
        const quad reduced = pooled(plane, before, own, output, at, count, faults);
        after.template load<operands_that::are_per_pixel>(output.operands, at, count);
        values = after.template apply<result>(reduced, count, faults);
      } else {
        before.template load<operands_that::are_per_pixel>(output.operands, at, count, IsRegular);
        values = before.template apply<result>(total(plane + pixel), count, faults);
      }
      result* to = IsRegular ? reinterpret_cast<result*>(reinterpret_cast<char*>(corner) + offset)
                             : corner + tensor.offset_of(own);
      store_lanes<Machine>(to, tensor.c, count, IsRegular || tensor.has_quads, values);
    }
  }

  /// Adds up the partial sums that the warp groups left.
  LOOMTILE_DEVICE static four<total_type> total(const quad* first) {
    quad sum = Machine::load_shared(first);
    LOOMTILE_UNROLL()
    for (int split = 1; split < Tile::choice.splits; ++split) {
      const quad part =
          Machine::load_shared(first + split * Tile::layout.quads * Tile::layout.sums_pitch);
      LOOMTILE_UNROLL()
      for (int i = 0; i < 4; ++i)
        sum[i] = sums_integers ? add_words(sum[i], part[i]) : sum[i] + part[i];
    }
    return with_bits_of<four<total_type>>(sum);
  }

  /// Computes the pool's output at `at`, which is `own` within the tile. Windows may overlap, or
  /// reach past the image.
  LOOMTILE_DEVICE static quad pooled(const quad* plane, epilogue<typename Step::before>& before,
                                     point own, const target& output, point at, int count,
                                     fault* faults) {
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

    window_reducer<pool> reduced;
    LOOMTILE_UNROLL(unrolled)
    for (int member = 0; member < height * width; ++member) {
      const int down = member / width * rows.dilation;
      const int across = member % width * columns.dilation;
      const point source{at.n, at.c, at.h * rows.stride - rows.before + down,
                         at.w * columns.stride - columns.before + across};
      if (!whole && (source.h < 0 || source.h >= output.unpooled_height || source.w < 0 ||
                     source.w >= output.unpooled_width))
        continue;
      const int line = own.n * Tile::layout.rows.outputs + own.h * rows.stride + down;
      before.template load<operands_that::are_per_pixel>(output.operands, source, count);
      const quad values = before.template apply<float>(
          total(plane + line * Tile::layout.columns.outputs + own.w * columns.stride + across),
          count, faults);
      reduced.take(member, values);
    }
    if constexpr (has_functor<pool>) {
      return reduced.finish(faults);
    } else {
      return reduced.finish(static_cast<float>(
          whole ? height * width : pool::counted(rows, at.h) * pool::counted(columns, at.w)));
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
