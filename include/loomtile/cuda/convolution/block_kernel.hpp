// What a block of threads does in every tiled kernel: it brings slices of the input channels to
// shared memory, sums their products, and hands the sums to the writer.
//
// It uses nothing that needs an H100. There, bulk copies of the weights and rounding to tf32 in
// shared memory gain nothing, and dependent launches save about 0.4 microseconds each. `wgmma`
// gains up to a quarter over `mma` on some tiles and nothing on others, and needs sm_90a.
#pragma once

#include <type_traits>

#include "loomtile/cuda/convolution/producers.hpp"
#include "loomtile/cuda/convolution/reader.hpp"
#include "loomtile/cuda/convolution/running_totals.hpp"
#include "loomtile/cuda/convolution/writer.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Op>
inline constexpr window_spec window_of = Op::window;
template <>
inline constexpr window_spec window_of<absent>{};

/// A block's tile as compile-time constants. `X` is the type in memory of what it reads, and `W`
/// that of its weights. The operand is what the atoms multiply by the weights. It is the halo, or
/// the depthwise producer's result if the tile fuses one.
template <block_tile Choice, window_spec Read, window_spec Pool, class X, class W>
struct static_tile {
  using input_type = X;
  using weight_type = W;
  using operand_type = factor_type<Choice.precision, X>;
  using halo_type = std::conditional_t<Choice.fuses_producer, float, operand_type>;
  static constexpr block_tile choice = Choice;
  static constexpr window_spec read = Read;
  static constexpr window_spec pool = Pool;
  static constexpr tile_layout layout{Choice, Read, Pool};

  static constexpr int k_block = atom_words(Choice.core, Choice.precision);
  static constexpr bool flattens = flattens_window(Choice);
  static constexpr int slice_channels = Choice.slice * factors_in_word(Choice.precision);
  /// The channels that one access takes, if they are adjacent.
  static constexpr int loaded_together =
      needs_no_conversion<X, halo_type> ? widest_access / sizeof(X) : 4;

  static constexpr int operand_pitch =
      Choice.fuses_producer ? layout.produced_pitch : layout.chunk_pitch;
  LOOMTILE_DEVICE static int operand_offset(int pixel) {
    constexpr tile_layout own = layout;
    return choice.fuses_producer ? pixel : own.pixel_offset(pixel);
  }
};

template <class Step>
struct images_for {
  using type = operand_images<Step::epilogue_operands::size>;
};
template <>
struct images_for<absent> {
  using type = operand_images<0>;
};

/// `Steps` are the block's producers, if it has any, and then its own step.
template <class Machine, block_tile Choice, class... Steps>
struct block_kernel {
  template <int Back>
  using step_before =
      typename type_list<absent, absent, Steps...>::template at<int{sizeof...(Steps)} + 1 - Back>;
  using step = step_before<0>;
  using producer = step_before<1>;
  using expander = step_before<2>;
  /// The one that reads global memory, and the one whose window the halo is for.
  using first_step = step_before<int{sizeof...(Steps)} - 1>;
  using windowed_step = step_before<Choice.fuses_producer ? 1 : 0>;

  using tile = static_tile<Choice, windowed_step::core::op::window, window_of<typename step::pool>,
                           typename inputs_of<first_step>::template at<0>,
                           typename inputs_of<step>::template at<1>>;
  using atom = atom_for<Machine, tile>;

  static constexpr int threads = tile::layout.threads;
  static constexpr int resident_blocks = Choice.resident;
  static constexpr int shared_bytes = static_cast<int>(tile::layout.shared_bytes);

  struct arguments : block_arguments {
    write_target<step::epilogue_operands::size> output;
    typename images_for<producer>::type producer_operands;
    typename images_for<expander>::type expander_operands;
  };

  LOOMTILE_DEVICE static void run(const arguments& given, float* shared) {
    const block_place place = locate(given);
    auto* sums = reinterpret_cast<quad*>(shared);
    if constexpr (Choice.core == block_core::depthwise) {
      sums += tile::layout.halo_floats / 4;
      sum_depthwise(given, place, shared, sums);
    } else if constexpr (Choice.core == block_core::planar) {
      sum_products<false>(given, place, shared, sums);
    } else if constexpr (Choice.expanded_from > 0) {
      copy_halo(given, place, shared + tile::layout.unexpanded_at, given.input.channels);
      sum_products<true>(given, place, shared, sums);
    } else if (given.input.tensor.has_quads) {
      sum_products<true>(given, place, shared, sums);
    } else {
      sum_products<false>(given, place, shared, sums);
    }
    using writer = tile_writer<Machine, step, tile>;
    writer::list_offsets(sums, given.output, place.first_output);
    Machine::barrier();
    writer::write(sums, given.output, place.first_output, place.channels, given.faults);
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
    auto rest = static_cast<int>(Machine::block());
    const auto take = [&](const divider<int>& count) {
      const int all = rest;
      rest = count.quotient(all);
      return all - rest * count.divisor;
    };
    const int channel_tile = take(given.tiles.channels);
    const int group = take(given.tiles.groups);
    const int column = take(given.tiles.columns) * own.columns;
    const int row = take(given.tiles.rows) * own.rows;
    const int item = rest * own.images;
    const int channel = channel_tile * own.channels;
    return {{item, group * given.outputs + channel, row, column},
            {item, own.core == block_core::depthwise ? channel : group * given.input.channels,
             row * tile::pool.rows.stride - given.pool_top,
             column * tile::pool.columns.stride - given.pool_left},
            static_cast<int>(min_of(own.channels, given.outputs - channel)),
            group * given.tiles.channels.divisor + channel_tile};
  }

  LOOMTILE_DEVICE static typename tile::input_type input_zero(const arguments& given) {
    if constexpr (step::core::op::arity == 4) {
      return static_cast<typename tile::input_type>(Machine::load(given.zero_points));
    } else {
      return {};
    }
  }

  /// Starts to copy all channels of a halo that is not taken in slices.
  LOOMTILE_DEVICE static void copy_halo(const arguments& given, const block_place& place,
                                        float* halo, int channels) {
    if (given.input.tensor.has_quads) {
      reader_of<true>(given.input, place.first_pixel, input_zero(given)).start(halo, 0, channels);
    } else {
      reader_of<false>(given.input, place.first_pixel, input_zero(given)).start(halo, 0, channels);
    }
  }

  /// Sums of bytes are exact in floats, as the planner takes only windows for which they are.
  LOOMTILE_DEVICE static void sum_depthwise(const arguments& given, const block_place& place,
                                            float* halo, quad* sums) {
    copy_halo(given, place, halo, place.channels);
    Machine::commit_copies();
    Machine::template wait_for_copies<0>();
    Machine::barrier();
    convolve_depthwise<Machine, tile>(
        halo, {given.depthwise_weights, given.outputs, place.first_pixel.c}, [&](int chunk) {
          return [plane = sums + chunk * tile::layout.sums_pitch](quad values, int pixel) {
            if constexpr (std::is_integral_v<typename tile::input_type>) {
              LOOMTILE_UNROLL()
              for (float& each : values.lanes) each = with_bits_of<float>(static_cast<i32>(each));
            }
            Machine::store_shared(plane + pixel, values);
          };
        });
  }

  /// The main loop over slices of the input channels. While one slice is multiplied, the `depth -
  /// 1` after it are being copied to shared memory.
  template <bool ByQuads>
  LOOMTILE_DEVICE static void sum_products(const arguments& given, const block_place& place,
                                           float* shared, quad* sums) {
    constexpr tile_layout layout = tile::layout;
    constexpr int channels = tile::slice_channels;
    constexpr int room = layout.slice_floats();
    const int slices = Choice.has_one_slice ? 1 : tiles_of(given.inputs, channels);
    reader_of<ByQuads> reader(given.input, place.first_pixel, input_zero(given));
    [[maybe_unused]] const bool has_weight_zeros =
        Choice.has_zeros && Machine::load(given.zero_points + 1) != 0;
    const float* weights =
        given.weights + index_t{place.channel_tile} * slices * layout.weight_floats;
    const auto start = [&](int number, int buffer) {
      if (number < slices) {
        float* halo = shared + buffer * room;
        if constexpr (Choice.expanded_from == 0)
          reader.start(halo, number * channels, given.inputs - number * channels);
        start_weights<Machine, tile>(halo + tile::layout.halo_floats,
                                     weights + index_t{number} * tile::layout.weight_floats);
      }
      Machine::commit_copies();
    };
    const auto finish = [&](int number, int buffer) {
      if (number < slices) reader.finish(shared + buffer * room);
    };

    LOOMTILE_UNROLL(1)
    for (int number = 0; number < depth - 1; ++number)
      start(number, number), finish(number, number);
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
      const int spare = buffer == 0 ? depth - 1 : buffer - 1;
      if constexpr (depth > 1) start(number + depth - 1, spare);

      const float* halo = shared + buffer * room;
      const float* operand = halo;
      if constexpr (Choice.fuses_producer) {
        compute_producers(given, place, number * channels, halo, shared);
        operand = shared + layout.produced_at;
      }
      if constexpr (tile::flattens) {
        products.multiply_window(operand, halo + layout.halo_floats);
      } else {
        multiply_slice<ByQuads || Choice.core == block_core::planar>(products, own.split, operand,
                                                                     halo + layout.halo_floats);
        if (has_weight_zeros)
          subtract_zeros(products, own.split, operand, halo + room - layout.zero_floats);
      }
      if constexpr (depth > 1) finish(number + depth - 1, spare);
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

  /// Computes a slice of the core's input, from `channel` on, with the producers and their
  /// epilogues.
  LOOMTILE_DEVICE static void compute_producers(const arguments& given, const block_place& place,
                                                int channel, const float* halo, float* shared) {
    if constexpr (Choice.expanded_from > 0) {
      halo = shared + tile::layout.expanded_at;
      expand_halo<Machine, tile>(
          reinterpret_cast<quad*>(shared + tile::layout.unexpanded_at),
          {given.expander_weights, given.inputs, channel}, given.input, place.first_pixel,
          reinterpret_cast<quad*>(shared + tile::layout.expanded_at), [&](int chunk) {
            return producer_epilogue<Machine, tile, expander>(
                given.expander_operands, channel + 4 * chunk, given.inputs, given.faults);
          });
      Machine::barrier();
    }
    convolve_depthwise<Machine, tile>(
        halo, {given.depthwise_weights, given.inputs, channel}, [&](int chunk) {
          return operand_writer(given, place.first_pixel, channel, chunk,
                                shared + tile::layout.produced_at);
        });
    Machine::barrier();
  }

  /// Gives a function that finishes the depthwise producer's sums in one chunk, and stores them as
  /// factors. Pixels outside the image get zeros, since their results are never stored.
  LOOMTILE_DEVICE static auto operand_writer(const arguments& given, point first, int channel,
                                             int chunk, float* operand) {
    using factors = four<typename tile::operand_type>;
    constexpr int in_chunk = widest_access / sizeof(factors);
    auto* to = reinterpret_cast<factors*>(operand) +
               chunk / in_chunk * tile::operand_pitch * in_chunk + chunk % in_chunk;
    producer_epilogue<Machine, tile, producer> finish(given.producer_operands, channel + 4 * chunk,
                                                      given.inputs, given.faults);
    return [&output = given.output, first, to, finish](quad sums, int pixel) mutable {
      const point own =
          pixel_in<Choice.images, tile::layout.rows.outputs, tile::layout.columns.outputs>(pixel);
      const point at{first.n + own.n, 0, first.h + own.h, first.w + own.w};
      const bool is_inside = finish.has_channels() && at.n < output.images && at.h >= 0 &&
                             at.h < output.unpooled_height && at.w >= 0 &&
                             at.w < output.unpooled_width && pixel < tile::layout.pixels;
      Machine::store_shared(to + pixel * in_chunk, as_factors<Machine, typename tile::operand_type>(
                                                       is_inside ? finish(sums, at) : quad{}));
    };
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
    constexpr int inputs = tile::k_block;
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

  /// Subtracts zw sum(x), as plan/zero_points.hpp explains. Atoms can only add.
  LOOMTILE_DEVICE static void subtract_zeros(atom& products, int split, const float* operand,
                                             const float* zeros) {
    negate(products);
    multiply_slice<false, false>(products, split, operand, zeros);
    negate(products);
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
