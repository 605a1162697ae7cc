// Starts copies from global memory to shared memory, a slice of the input channels at a time.
#pragma once

#include "loomtile/cuda/image.hpp"
#include "loomtile/cuda/tile_layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A core's input, and where its windows start.
struct read_source {
  image tensor;
  int images, height, width;
  int top, left;  ///< padding
  int channels;   ///< of one group
};

/// Copies a block's halo to shared memory. Padding, and channels past the last, become zeros.
/// Neighbouring threads read neighbouring addresses: with `ByQuads` they take one pixel's chunks in
/// turn, and otherwise neighbouring pixels.
template <class Machine, class Tile, bool ByQuads>
class halo_reader {
  static constexpr int pixel_floats = Tile::layout.pixel_floats;
  static constexpr int chunks = Tile::layout.chunks;
  static constexpr int threads = Tile::layout.threads;
  static constexpr int parts = pixel_floats == 1 ? 1 : chunks;
  static constexpr int copies = Tile::layout.halo_pixels() * parts;
  static constexpr int iterations = tiles_of(copies, threads);
  using element = typename Tile::input_type;
  static constexpr int in_word = 4 / sizeof(element);
  static constexpr bool is_cached = caches_routes(Tile::choice, iterations);

 public:
  /// `first` is the block's first pixel and its first input channel. For bytes, `blank` is what
  /// padding holds: the input's zero point, four times.
  LOOMTILE_DEVICE halo_reader(const read_source& source, point first, std::uint32_t blank = 0)
      : source_(source), first_(first), blank_(blank) {
    if constexpr (is_cached) {
      LOOMTILE_UNROLL()
      for (int iteration = 0; iteration < iterations; ++iteration)
        cached_[iteration] = route_of(iteration * threads + Machine::thread());
    }
  }

  /// Starts to copy the slice that begins `skipped` channels past the first. `left` channels remain
  /// from there.
  LOOMTILE_DEVICE void start(float* halo, int skipped, int left) const {
    if constexpr (in_word > 1) {
      for_each_route([&](route way) {
        ByQuads ? start_quad(halo, way, skipped, left) : gather_words(halo, way, skipped);
      });
    } else if constexpr (ByQuads) {
      for_each_route([&](route way) {
        Machine::template copy_async<16>(halo + way.to, way.from + skipped, way.channel < left);
      });
    } else {
      constexpr int each = pixel_floats == 1 ? chunks : 4;
      constexpr int pitch = pixel_floats == 1 ? Tile::layout.chunk_pitch : 1;
      for_each_route([&](route way) {
        const float* from = way.from + skipped * source_.tensor.c;
        LOOMTILE_UNROLL(4)
        for (int i = 0; i < each; ++i, from += source_.tensor.c)
          Machine::template copy_async<4>(halo + way.to + i * pitch, from, way.channel < left - i);
      });
    }
  }

 private:
  /// The source and destination of one copy in the first slice. Other slices differ by an offset.
  struct route {
    const element* from;
    int to;
    int channel;  ///< within the slice; for padding, a number past every channel
  };

  LOOMTILE_DEVICE void start_quad(float* halo, route way, int skipped, int left) const {
    if (way.channel < left) {
      Machine::template copy_async<16>(halo + way.to,
                                       reinterpret_cast<const float*>(way.from) + skipped, true);
    } else {
      Machine::store_shared(reinterpret_cast<fragment*>(halo + way.to),
                            fragment{{blank_, blank_, blank_, blank_}});
    }
  }

  /// Copies bytes from any layout. It uses plain loads, since `cp.async` cannot copy a single byte.
  LOOMTILE_DEVICE void gather_words(float* halo, route way, int skipped) const {
    LOOMTILE_UNROLL(1)
    for (int i = 0; i < (pixel_floats == 1 ? chunks : 4); ++i) {
      auto word = with_bits_of<four<element>>(blank_);
      LOOMTILE_UNROLL()
      for (int part = 0; part < 4; ++part) {
        const int ahead = 4 * (skipped + i) + part;
        if (4 * index_t{way.channel} + ahead < source_.channels)
          word[part] = Machine::load(way.from + ahead * source_.tensor.c);
      }
      Machine::store_shared(halo + way.to + i * (pixel_floats == 1 ? Tile::layout.chunk_pitch : 1),
                            with_bits_of<float>(word));
    }
  }

  LOOMTILE_DEVICE route route_of(int copy) const {
    constexpr tile_layout layout = Tile::layout;
    constexpr unsigned inner = ByQuads ? parts : layout.halo_pixels();
    const auto fast = static_cast<int>(static_cast<unsigned>(copy) % inner);
    const auto slow = static_cast<int>(static_cast<unsigned>(copy) / inner);
    const int chunk = ByQuads ? fast : parts == 1 ? 0 : slow;
    const auto [item, none, row, column] =
        pixel_in<Tile::layout.images, Tile::layout.rows.inputs, Tile::layout.columns.inputs>(
            ByQuads ? slow : fast);
    const point at{
        first_.n + item, first_.c + 4 * in_word * chunk,
        first_.h * layout.rows.stride - source_.top + layout.rows.distance(row),
        first_.w * layout.columns.stride - source_.left + layout.columns.distance(column)};
    const bool inside = at.n < source_.images && at.h >= 0 && at.h < source_.height && at.w >= 0 &&
                        at.w < source_.width;
    return {source_.tensor.template at<element>(inside ? at : point{}),
            pixel_floats * (chunk * layout.chunk_pitch + item * layout.image_pitch +
                            layout.rows.offset(row) + layout.columns.offset(column)),
            inside ? 4 * chunk : static_cast<int>(longest_axis)};
  }

  /// Calls `visit` with the route of each copy that this thread makes.
  template <class Visit>
  LOOMTILE_DEVICE void for_each_route(Visit visit) const {
    [[maybe_unused]] constexpr int unrolled = is_cached ? iterations : 1;
    LOOMTILE_UNROLL(unrolled)
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const int copy = iteration * threads + Machine::thread();
      if ((iteration + 1) * threads <= copies || copy < copies)
        visit(is_cached ? cached_[iteration] : route_of(copy));
    }
  }

  const read_source& source_;
  point first_;
  std::uint32_t blank_;
  route cached_[is_cached ? iterations : 1]{};
};

/// Copies a slice of weights, which were packed in the order of shared memory.
template <class Machine, int Floats, int Threads>
LOOMTILE_DEVICE void start_weights(float* to, const float* from) {
  const int first = 4 * Machine::thread();
  LOOMTILE_UNROLL(16)
  for (int done = 0; done < Floats; done += 4 * Threads) {
    if (done + 4 * Threads <= Floats || done + first < Floats)
      Machine::template copy_async<16>(to + first + done, from + first + done, true);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
