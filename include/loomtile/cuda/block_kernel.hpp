// What a block of threads does in every tiled kernel: it brings slices of the input channels to
// shared memory, sums their products, and hands the sums to the writer.
#pragma once

#include <type_traits>

#include "loomtile/cuda/depthwise.hpp"
#include "loomtile/cuda/reader.hpp"
#include "loomtile/cuda/running_totals.hpp"
#include "loomtile/cuda/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Op>
inline constexpr window_spec window_of = Op::window;
template <>
inline constexpr window_spec window_of<absent>{};

/// A block's tile as compile-time constants. The operand is what the atoms multiply by the weights.
/// It is the halo, or the depthwise producer's result if the tile fuses one.
template <block_tile Choice, window_spec Read, window_spec Pool, class X, class W>
struct static_tile {
  using input_type = X;
  using weight_type = W;
  static constexpr block_tile choice = Choice;
  static constexpr window_spec read = Read;
  static constexpr window_spec pool = Pool;
  static constexpr tile_layout layout{Choice, Read, Pool};

  static constexpr int operand_pitch = Choice.fuses_producer ? layout.capacity : layout.chunk_pitch;
  LOOMTILE_DEVICE static int operand_offset(int pixel) {
    constexpr tile_layout own = layout;
    return choice.fuses_producer ? pixel : own.pixel_offset(pixel);
  }
};

/// How many tiles cover the output along each axis.
struct tile_counts {
  unsigned channels;  ///< of one group
  unsigned groups;
  unsigned columns;
  unsigned rows;
};

/// `Producer` is the depthwise step that computes the input, or else the step itself.
template <class Machine, class Step, block_tile Choice, class Producer>
struct block_kernel {
  using tile = static_tile<Choice, Producer::core::op::window, window_of<typename Step::pool>,
                           typename Step::core::template element_at<0>,
                           typename Step::core::template element_at<1>>;
  using atom = std::conditional_t<!on_tensor_cores(Choice.precision), fma_atom<Machine, tile>,
                                  mma_atom<Machine, tile>>;

  static constexpr int threads = tile::layout.threads;
  static constexpr int shared_bytes = static_cast<int>(tile::layout.shared_bytes);

  struct arguments {
    read_source input;
    write_target<Step::epilogue_operands::size> output;
    operand_images<Choice.fuses_producer ? Producer::epilogue_operands::size : 0> producer_operands;
    const float* weights;
    const quad* depthwise_weights;
    const quad* zero_terms;  ///< this and the next point into the last row of pack_bytes.hpp
    const std::uint32_t* zero_points;
    tile_counts tiles;
    /// The channels of one group. The depthwise core counts all channels as one group.
    int inputs, outputs;
    int pool_top, pool_left;
    fault* faults;
  };

  LOOMTILE_DEVICE static void run(const arguments& given, float* shared) {
    const block_place place = locate(given);
    auto* sums = reinterpret_cast<quad*>(shared);
    if constexpr (Choice.core == block_core::depthwise) {
      sums += tile::layout.halo_floats / 4;
      sum_depthwise(given, place, shared, sums);
    } else if constexpr (Choice.core == block_core::planar) {
      sum_products<false>(given, place, shared, sums);
    } else if (given.input.tensor.has_quads) {
      sum_products<true>(given, place, shared, sums);
    } else {
      sum_products<false>(given, place, shared, sums);
    }
    Machine::barrier();
    tile_writer<Machine, Step, tile>::write(sums, given.output, place.first_output, place.channels,
                                            given.faults);
  }

 private:
  static constexpr int slice = Choice.slice;
  static constexpr int depth = Choice.depth;
  static constexpr int splits = Choice.splits;

  template <bool ByQuads>
  using reader_of = halo_reader<Machine, tile, ByQuads>;

  struct block_place {
    point first_output;
    /// The first pixel before the pool. Its `c` is the first input channel.
    point first_pixel;
    int channels;
    int channel_tile;  ///< among those of all groups
  };

  /// Finds this block's tile. Neighbouring blocks take other channels of the same pixels, so they
  /// find their input in the cache.
  LOOMTILE_DEVICE static block_place locate(const arguments& given) {
    constexpr block_tile own = Choice;
    unsigned rest = Machine::block();
    const auto take = [&](unsigned count) {
      const unsigned digit = rest % count;
      rest /= count;
      return static_cast<int>(digit);
    };
    const int channel_tile = take(given.tiles.channels);
    const int group = take(given.tiles.groups);
    const int column = take(given.tiles.columns) * own.columns;
    const int row = take(given.tiles.rows) * own.rows;
    const int item = static_cast<int>(rest) * own.images;
    const int channel = channel_tile * own.channels;
    return {{item, group * given.outputs + channel, row, column},
            {item, own.core == block_core::depthwise ? channel : group * given.input.channels,
             row * tile::pool.rows.stride - given.pool_top,
             column * tile::pool.columns.stride - given.pool_left},
            static_cast<int>(min_of(own.channels, given.outputs - channel)),
            group * static_cast<int>(given.tiles.channels) + channel_tile};
  }

  LOOMTILE_DEVICE static const quad* depthwise_weights_from(const arguments& given, int channel) {
    return given.depthwise_weights +
           index_t{channel / 4} * tile::read.rows.size * tile::read.columns.size;
  }

  LOOMTILE_DEVICE static void sum_depthwise(const arguments& given, const block_place& place,
                                            float* halo, quad* sums) {
    if (given.input.tensor.has_quads) {
      reader_of<true>(given.input, place.first_pixel).start(halo, 0, place.channels);
    } else {
      reader_of<false>(given.input, place.first_pixel).start(halo, 0, place.channels);
    }
    Machine::commit_copies();
    Machine::template wait_for_copies<0>();
    Machine::barrier();
    convolve_depthwise<Machine, tile, tile::layout.sums_pitch>(
        halo, depthwise_weights_from(given, place.first_pixel.c), place.channels, sums,
        [](quad values, int /*pixel*/, int /*chunk*/) { return values; });
  }

  /// The main loop over slices of the input channels. While one slice is multiplied, the `depth -
  /// 1` after it are being copied to shared memory.
  template <bool ByQuads>
  LOOMTILE_DEVICE static void sum_products(const arguments& given, const block_place& place,
                                           float* shared, quad* sums) {
    constexpr tile_layout layout = tile::layout;
    const int slices = tiles_of(given.inputs, slice);
    const reader_of<ByQuads> reader(given.input, place.first_pixel,
                                    Choice.has_zeros ? Machine::load(given.zero_points) : 0);
    const bool has_weight_zeros = Choice.has_zeros && Machine::load(given.zero_points + 1) != 0;
    const float* weights =
        given.weights + index_t{place.channel_tile} * slices * layout.weight_floats;
    constexpr int room = layout.slice_floats();
    const auto start = [&](int number, int buffer) {
      if (number < slices) {
        float* halo = shared + buffer * room;
        reader.start(halo, number * slice, given.inputs - number * slice);
        start_weights<Machine, tile::layout.weight_floats, threads>(
            halo + tile::layout.halo_floats,
            weights + index_t{number} * tile::layout.weight_floats);
      }
      Machine::commit_copies();
    };

    LOOMTILE_UNROLL(1)
    for (int number = 0; number < depth - 1; ++number) start(number, number);
    const thread_place own = place_thread();
    atom products(own);
    running_totals<tile> totals;
    LOOMTILE_UNROLL(1)
    for (int number = 0, buffer = 0; number < slices; ++number) {
      if constexpr (depth == 1) {
        if (number > 0) Machine::barrier();
        start(number, 0);
      }
      Machine::template wait_for_copies<depth == 1 ? 0 : depth - 2>();
      Machine::barrier();
      if constexpr (depth > 1) start(number + depth - 1, buffer == 0 ? depth - 1 : buffer - 1);

      const float* halo = shared + buffer * room;
      const float* operand = halo;
      if constexpr (Choice.fuses_producer) {
        operand = shared + depth * room;
        compute_producer(given, place, number * slice, halo,
                         reinterpret_cast<quad*>(shared + depth * room));
        Machine::barrier();
      }
      multiply_slice<ByQuads || Choice.core == block_core::planar>(products, own.split, operand,
                                                                   halo + layout.halo_floats);
      if (has_weight_zeros) {
        // Subtracts zw sum(x), as plan/zero_points.hpp explains. Atoms can only add.
        negate(products);
        multiply_slice<false, false>(products, own.split, operand,
                                     halo + room - layout.zero_floats);
        negate(products);
      }
      totals.after_slice(number, products.sums);
      buffer = buffer + 1 == depth ? 0 : buffer + 1;
    }
    totals.add_to(products.sums);
    Machine::barrier();  // the sums overwrite the slices in shared memory
    if (Choice.has_zeros && own.split == 0)
      add_terms(products,
                given.zero_terms + index_t{place.channel_tile} * layout.quads + own.first_quad);
    leave_sums(products, own, sums);
  }

  LOOMTILE_DEVICE static thread_place place_thread() {
    constexpr tile_layout layout = tile::layout;
    constexpr int across = layout.channel_threads / layout.channel_lanes;
    constexpr int down = layout.pixel_threads / layout.pixel_lanes;
    const int lane = Machine::thread() % warp_size;
    const int warp = Machine::thread() / warp_size;
    return {warp / across % down * layout.pixel_lanes * tile::choice.thread_pixels +
                atom::pixel_lane(lane),
            warp % across * layout.channel_lanes * (tile::choice.thread_channels / 4) +
                atom::channel_lane(lane),
            splits == 1 ? 0 : warp / (across * down)};
  }

  /// Computes a slice of the core's input with the depthwise producer and its epilogue. Pixels
  /// outside the image get zeros, since their results are never stored.
  LOOMTILE_DEVICE static void compute_producer(const arguments& given, const block_place& place,
                                               int channel, const float* halo, quad* operand) {
    const auto finish = [&](quad values, int pixel, int chunk) {
      const point own =
          pixel_in<Choice.images, tile::layout.rows.outputs, tile::layout.columns.outputs>(pixel);
      const point at{place.first_pixel.n + own.n, channel + 4 * chunk, place.first_pixel.h + own.h,
                     place.first_pixel.w + own.w};
      if (at.n >= given.output.images || at.h < 0 || at.h >= given.output.unpooled_height ||
          at.w < 0 || at.w >= given.output.unpooled_width || pixel >= tile::layout.pixels) {
        return quad{};
      }
      quad_epilogue<Machine, Producer, typename Producer::before> epilogue;
      epilogue.template load<operands_that::are_any>(given.producer_operands, at,
                                                     given.inputs - at.c);
      return epilogue.apply(values, given.inputs - at.c, given.faults);
    };
    convolve_depthwise<Machine, tile, tile::operand_pitch>(
        halo, depthwise_weights_from(given, channel), given.inputs - channel, operand, finish);
  }

  /// Multiplies one slice. Loops are unrolled from the inside out, for as long as the code fits the
  /// instruction cache. `Usual` is false for the fallback that takes input in another layout, which
  /// unrolls only the innermost loop. Without `WeightsMove`, every multiplication takes the same
  /// weights, which is how the weights' zero points are applied.
  template <bool Usual, bool WeightsMove = true>
  LOOMTILE_DEVICE static void multiply_slice(atom& products, int split, const float* operand,
                                             const float* weights) {
    constexpr tile_layout layout = tile::layout;
    constexpr int height = Choice.fuses_producer ? 1 : tile::read.rows.size;
    constexpr int width = Choice.fuses_producer ? 1 : tile::read.columns.size;
    constexpr int inputs = atom_channels(Choice.core, Choice.precision);
    constexpr int k_blocks = slice / inputs / splits;
    constexpr int multiply_floats = (WeightsMove ? layout.weight_floats - layout.zero_floats : 0) /
                                    (slice / inputs * height * width);
    constexpr int most_unrolled = 2400 / atom::instructions;
    [[maybe_unused]] constexpr int columns_unrolled = width <= most_unrolled ? width : 1;
    [[maybe_unused]] constexpr int rows_unrolled =
        Usual && height * width <= most_unrolled ? height : 1;
    [[maybe_unused]] constexpr int k_blocks_unrolled =
        Usual && k_blocks * height * width <= most_unrolled ? k_blocks : 1;

    operand += split * k_blocks * inputs * tile::operand_pitch;
    weights += split * k_blocks * height * width * multiply_floats;
    LOOMTILE_UNROLL(k_blocks_unrolled)
    for (int k_block = 0; k_block < k_blocks; ++k_block) {
      LOOMTILE_UNROLL(rows_unrolled)
      for (int row = 0; row < height; ++row) {
        LOOMTILE_UNROLL(columns_unrolled)
        for (int column = 0; column < width; ++column) {
          const int tap = layout.rows.tap_offset(row) + layout.columns.tap_offset(column);
          products.multiply(
              operand + k_block * inputs * tile::operand_pitch + tap * layout.pixel_floats,
              weights + ((k_block * height + row) * width + column) * multiply_floats);
        }
      }
    }
  }

  LOOMTILE_DEVICE static void negate(atom& products) {
    for_each_sum<tile>([&](int pixel, int q, int channel) {
      float& sum = products.sums[pixel][q][channel];
      sum = with_bits_of<float>(0 - word_of(sum));
    });
  }
  LOOMTILE_DEVICE static void add_terms(atom& products, const quad* terms) {
    for_each_sum<tile>([&](int pixel, int q, int channel) {
      float& sum = products.sums[pixel][q][channel];
      sum = add_words(sum, Machine::load(terms + q * tile::layout.channel_lanes)[channel]);
    });
  }

  LOOMTILE_DEVICE static void leave_sums(const atom& products, const thread_place& own,
                                         quad* sums) {
    constexpr int pitch = tile::layout.sums_pitch;
    sums += (own.split * tile::layout.quads + own.first_quad) * pitch + own.first_pixel;
    for_each_quad_of_sums<tile>([&](int pixel, int q) {
      Machine::store_shared(
          sums + q * tile::layout.channel_lanes * pitch + pixel * tile::layout.pixel_lanes,
          products.sums[pixel][q]);
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
