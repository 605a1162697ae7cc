// Works out, from a block's tile, how many threads it has and where things lie in its shared
// memory. The planner and the kernels both go by this.
//
// The block's pixels are numbered through columns, then rows, then images. The input that their
// windows cover is the halo. It is kept in chunks, each with four channels (a quad) of every pixel,
// or for the planar core with one. With factors of 8 or 16 bits, each word holds several channels.
//
// Within a chunk, each tap of the window is a constant distance from the window's start. Pixels
// that a warp reads together lie in different banks, whatever the stride and the tile's width.
#pragma once

#include <numeric>

#include "loomtile/cuda/choice.hpp"
#include "loomtile/cuda/factors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// The least number from `floor` up that differs from `like` by a multiple of `modulus`.
constexpr index_t congruent(index_t floor, index_t like, index_t modulus) {
  return floor + ((like - floor) % modulus + modulus) % modulus;
}

/// Lays out the inputs that `count` windows need along one axis. They are separated into planes, so
/// that neighbouring windows read neighbouring addresses whatever the stride. There is a plane for
/// each phase of the stride, or for each tap where that takes less memory.
struct halo_axis {
  constexpr halo_axis(const slide& window, int count)
      : outputs(count), stride(window.stride), dilation(window.dilation) {
    const index_t span = window.span(count);
    by_tap = index_t{window.size} * count < span;
    inputs = by_tap ? window.size * count : static_cast<int>(span);
    planes = by_tap ? window.size : static_cast<int>(min_of(stride, span));
    length = by_tap ? count : tiles_of(inputs, stride);
  }

  /// The distance in the image from the halo's first input to this one.
  LOOMTILE_HOST_DEVICE constexpr int distance(int input) const {
    return by_tap ? input % outputs * stride + input / outputs * dilation : input;
  }
  /// The same distance in shared memory.
  LOOMTILE_HOST_DEVICE constexpr int offset(int input) const {
    return by_tap ? input / outputs * plane_pitch + input % outputs * pitch
                  : input % stride * plane_pitch + input / stride * pitch;
  }
  LOOMTILE_HOST_DEVICE constexpr int tap_offset(int tap) const {
    return offset(tap * (by_tap ? outputs : dilation));
  }

  int outputs;
  int stride;
  int dilation;
  bool by_tap = false;
  int inputs = 0;
  int planes = 0;
  int length = 0;  ///< of a plane
  int pitch = 1;
  int plane_pitch = 0;
};

/// Whether the terms of one multiplication are taps as well as channels. With few channels, tensor
/// cores would otherwise multiply mostly zeros. Such a tile has one slice, and is in tf32.
constexpr bool flattens_window(const block_tile& tile) {
  return tile.core == block_core::planar && on_tensor_cores(tile.precision);
}

/// The words of input channels that an atom takes in one multiplication. They are called a K block.
constexpr int atom_words(block_core core, arithmetic precision) {
  return on_tensor_cores(precision) ? 8 : core == block_core::planar ? 1 : 4;
}

struct tile_layout {
  /// `read` is the window that slides over global memory: the depthwise producer's if the tile
  /// fuses one, and otherwise the core's.
  constexpr tile_layout(const block_tile& tile, const window_spec& read, const window_spec& pool)
      : images(tile.images),
        rows(read.rows, static_cast<int>(pool.rows.span(tile.rows))),
        columns(read.columns, static_cast<int>(pool.columns.span(tile.columns))),
        pixels(images * rows.outputs * columns.outputs),
        pixel_floats(tile.core == block_core::planar ? 1 : 4),
        chunks(tile.slice / pixel_floats *
               (tile.fuses_producer ? factors_in_word(tile.precision) : 1)),
        taps(tile.fuses_producer ? 1 : read.rows.size * read.columns.size) {
    share_out(tile);
    const index_t halo = place_halo();
    const bool multiplies = tile.core != block_core::depthwise;
    const index_t terms = round_up(index_t{taps} * tile.slice, flattens_window(tile) ? 8 : 1);
    const index_t weights = multiplies ? terms * 4 * quads : 0;
    zero_floats = tile.has_zeros ? atom_words(tile.core, tile.precision) * 4 * quads : 0;
    const index_t copied_halo = tile.expanded_from > 0 ? 0 : halo;
    const index_t slices = tile.depth * (copied_halo + weights + zero_floats);
    produced_pitch = static_cast<int>(congruent(capacity, conflict_free_pitch(tile.slice / 4), 8));
    const index_t produced = tile.fuses_producer ? index_t{tile.slice} * produced_pitch : 0;
    copied_chunks = tile.expanded_from > 0 ? tiles_of(tile.expanded_from, 4) : chunks;
    copied_pitch = static_cast<int>(congruent(chunk_pitch, conflict_free_pitch(copied_chunks), 8));
    const index_t unexpanded = index_t{padded_to(tile.expanded_from, 4)} * copied_pitch;
    sums_pitch = static_cast<int>(congruent(capacity, conflict_free_pitch(quads), 8));
    const index_t sums = index_t{4} * tile.splits * quads * sums_pitch;
    const index_t all = slices + produced + halo - copied_halo + unexpanded;
    const index_t written = (multiplies ? 0 : slices) + sums;
    lists_offsets =
        pixels == images * tile.rows * tile.columns && 4 * (written + pixels) <= most_shared_bytes;
    shared_bytes = 4 * max_of(all, written + (lists_offsets ? pixels : 0));
    sum_quads = static_cast<int>(sums / 4);
    halo_floats = static_cast<int>(copied_halo);
    weight_floats = static_cast<int>(weights) + zero_floats;
    produced_at = static_cast<int>(slices);
    expanded_at = static_cast<int>(slices + produced);
    unexpanded_at = static_cast<int>(all - unexpanded);
  }

  LOOMTILE_HOST_DEVICE constexpr int slice_floats() const { return halo_floats + weight_floats; }
  LOOMTILE_HOST_DEVICE constexpr int halo_pixels() const {
    return images * rows.inputs * columns.inputs;
  }

  /// Where a pixel's window starts in a chunk. Threads may hold more pixels than the tile has, and
  /// those spare ones read the windows of the tile's first pixels, so that they stay in bounds.
  LOOMTILE_HOST_DEVICE constexpr int pixel_offset(int pixel) const {
    if (pixel >= pixels) pixel = pixel % pixel_lanes < pixels ? pixel % pixel_lanes : 0;
    const int line = pixel / columns.outputs;
    return line / rows.outputs * image_pitch + line % rows.outputs * rows.pitch +
           pixel % columns.outputs;
  }

  int images;
  halo_axis rows;
  halo_axis columns;
  int pixels;
  int pixel_floats;
  int chunks;  ///< in a slice of the halo
  int taps;    ///< of the core's window

  /// A warp is `channel_lanes` threads along the channels by `pixel_lanes` along the pixels.
  int channel_lanes = 1;
  int pixel_lanes = warp_size;
  int channel_threads = 0;
  int pixel_threads = 0;
  int threads = 0;
  int capacity = 0;  ///< the pixels that the threads have between them
  int quads = 0;     ///< the quads of output channels that they have between them

  int image_pitch = 0;  ///< this and the next are in units of `pixel_floats`
  int chunk_pitch = 0;
  /// The chunks of a pixel that come from global memory at a time. They are the halo's, unless the
  /// tile expands its input.
  int copied_chunks = 0;
  int copied_pitch = 0;
  int sums_pitch = 0;  ///< this and the next are in quads, from one quad of channels to the next
  int produced_pitch = 0;
  int halo_floats = 0;  ///< this and the next are of one slice in the pipeline
  int weight_floats = 0;
  /// The last of the `weight_floats` hold the weights' zero points, laid out as the weights of one
  /// multiplication.
  int zero_floats = 0;
  /// After the slices come the results of any producers, and the first one's input.
  int produced_at = 0;
  int expanded_at = 0;
  int unexpanded_at = 0;
  /// After the sums may come each pixel's offset in the output, which threads then share.
  int sum_quads = 0;
  bool lists_offsets = false;
  /// If this is over the limit, the other sizes may have overflowed.
  index_t shared_bytes = 0;

 private:
  constexpr void share_out(const block_tile& tile) {
    const bool tensor_cores = on_tensor_cores(tile.precision);
    channel_threads =
        padded_to(tiles_of(tile.channels, tile.thread_channels), tensor_cores ? 4 : 1);
    if (tile.core != block_core::depthwise) {
      channel_lanes = channel_threads % 4 == 0 ? 4 : channel_threads % 2 == 0 ? 2 : 1;
    }
    pixel_lanes = warp_size / channel_lanes;
    pixel_threads = padded_to(tiles_of(pixels, tile.thread_pixels), pixel_lanes);
    threads = static_cast<int>(
        min_of(index_t{pixel_threads} * channel_threads * tile.splits, index_t{1} << 30));
    capacity = pixel_threads * tile.thread_pixels;
    quads = channel_threads * tile.thread_channels / 4;
  }

  /// Chooses the halo's pitches, and returns the floats that one slice of it takes.
  constexpr index_t place_halo() {
    const int together = pixel_floats == 1 ? pixel_lanes : 8;
    const auto pitch = [&](index_t floor, int run) {
      return run % together == 0 || run == pixels ? floor : congruent(floor, run, together);
    };
    const index_t row = pitch(columns.length, columns.outputs);
    const index_t image = pitch(rows.length * row, rows.outputs * columns.outputs);
    // Eight threads write the chunks of this many neighbouring inputs, which alternate in plane.
    const int neighbours = pixel_floats == 1 || columns.planes == 1 ? 1 : 8 / std::gcd(chunks, 8);
    const index_t plane =
        congruent(min_of(images * image, most_shared_bytes), neighbours / 2, neighbours);
    const index_t chunk =
        congruent(plane * rows.planes * columns.planes, conflict_free_pitch(chunks), 8);
    rows.pitch = static_cast<int>(row);
    image_pitch = static_cast<int>(image);
    columns.plane_pitch = static_cast<int>(plane);
    rows.plane_pitch = static_cast<int>(plane * columns.planes);
    chunk_pitch = static_cast<int>(chunk);
    return round_up(chunk * chunks * pixel_floats, 32);  // weights come faster to whole lines
  }
};

/// A `tile_layout`'s `read`.
constexpr const window_spec& read_window(const gpu_problem& problem, const block_tile& tile) {
  return tile.fuses_producer ? problem.producer.window : problem.window;
}

/// The words of one group's input channels.
constexpr int input_words(const gpu_problem& problem, arithmetic precision) {
  return static_cast<int>(ceil_div(problem.input.c / problem.groups, factors_in_word(precision)));
}

/// Whether a thread works out the addresses of its `copies` once, and not again for each slice.
/// That costs four registers for each copy.
constexpr bool caches_routes(const block_tile& tile, int copies) {
  return copies <= 8 && tile.depth > 1 && !tile.has_one_slice && tile.expanded_from == 0;
}

/// Whether a thread keeps a depthwise window's weights in registers. In a large block, each thread
/// has too few registers for that.
constexpr bool holds_window(const window_spec& window, const tile_layout& layout) {
  return index_t{window.rows.size} * window.columns.size <= 9 && layout.threads <= 512;
}

/// The quads that a thread takes, of a tile that has chunks of pixels.
struct thread_share {
  int first_chunk, chunk_stride;
  int first_pixel, pixel_stride;
};

/// Neighbouring threads take one pixel's chunks in turn. Each keeps to a chunk for many pixels, so
/// it loads what is per channel only once. Threads that are left over start past the last pixel.
template <int Chunks, int Pixels, int Threads>
LOOMTILE_DEVICE thread_share along_channels(int thread) {
  constexpr int across = static_cast<int>(min_of(Chunks, Threads));
  constexpr int down = Threads / across;
  const int pixel = thread / across;
  return {thread % across, across, pixel < down ? pixel : Pixels, down};
}

/// A thread's part of the block's sums. Its pixels are `pixel_lanes` apart, and its quads of
/// channels are `channel_lanes` apart. `split` is its warp group.
struct thread_place {
  int first_pixel;
  int first_quad;
  int split;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
