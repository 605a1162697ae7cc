// Brings the halo and the weights from global memory to shared memory, a slice of the input
// channels at a time.
#pragma once

#include <type_traits>

#include "loomtile/cuda/convolution/arguments.hpp"
#include "loomtile/cuda/convolution/tile_layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Where a pixel of a block's halo lies in the input, and in a chunk.
struct halo_pixel {
  point at;
  bool is_inside;  ///< and not in the padding
  int offset;
};

/// `first` is the block's first pixel before any pool.
template <class Tile>
LOOMTILE_DEVICE halo_pixel halo_pixel_of(const read_source& source, point first, int pixel) {
  constexpr tile_layout layout = Tile::layout;
  const auto [item, none, row, column] =
      pixel_in<Tile::layout.images, Tile::layout.rows.inputs, Tile::layout.columns.inputs>(pixel);
  const point at{first.n + item, first.c,
                 first.h * layout.rows.stride - source.top + layout.rows.distance(row),
                 first.w * layout.columns.stride - source.left + layout.columns.distance(column)};
  return {
      at,
      at.n < source.images && at.h >= 0 && at.h < source.height && at.w >= 0 && at.w < source.width,
      item * layout.image_pitch + layout.rows.offset(row) + layout.columns.offset(column)};
}

/// Copies a block's halo to shared memory, as factors. Padding, and channels past the last, become
/// zeros. Neighbouring threads read neighbouring addresses: with `ByQuads` they take one pixel's
/// channels in turn, and otherwise neighbouring pixels.
///
/// Elements that need no conversion go by `cp.async`, unless they are scattered and smaller than a
/// word. Others go through registers, where a few can wait from `start` to `finish`.
template <class Machine, class Tile, bool ByQuads>
class halo_reader {
  using element = typename Tile::input_type;
  using factor = typename Tile::halo_type;
  static constexpr int pixel_floats = Tile::layout.pixel_floats;
  static constexpr int threads = Tile::layout.threads;
  static constexpr int in_word = 4 / sizeof(factor);
  static constexpr int in_chunk = pixel_floats * in_word;
  static constexpr int channels = Tile::layout.copied_chunks * in_chunk;
  static constexpr bool is_async =
      needs_no_conversion<element, factor> && (ByQuads || in_word == 1);

  /// A *route* moves this many channels of a pixel. In planes, it does so for each plane.
  static constexpr int lanes = ByQuads ? Tile::loaded_together : in_chunk;
  /// Whether each has all of those channels or none.
  static constexpr bool is_whole = ByQuads || Tile::choice.has_whole_chunks;
  static constexpr int planes = pixel_floats == 1 ? Tile::layout.copied_chunks : 1;
  static constexpr int parts = channels / lanes / planes;
  static constexpr int routes = Tile::layout.halo_pixels() * parts;
  static constexpr int turns = tiles_of(routes, threads);
  static constexpr bool is_cached = caches_routes(Tile::choice, turns);
  static constexpr int unrolled = is_cached ? turns : 1;
  /// The routes whose loads are on their way to registers together.
  static constexpr int batch =
      static_cast<int>(min_of(turns, max_of(1, 32 / (planes * (ByQuads ? 4 : lanes)))));
  static constexpr bool holds = !is_async && is_cached && planes == 1 && batch == turns;

 public:
  /// `first` is the block's first pixel and its first input channel. For bytes, `zero` is the
  /// input's zero point.
  LOOMTILE_DEVICE halo_reader(const read_source& source, point first, element zero = {})
      : source_(source), first_(first), zero_(zero) {
    if constexpr (is_cached) {
      LOOMTILE_UNROLL()
      for (int turn = 0; turn < turns; ++turn)
        cached_[turn] = route_of(turn * threads + Machine::thread());
    }
  }

  /// Starts to copy the slice that begins `skipped` channels past the first. `left` channels remain
  /// from there.
  LOOMTILE_DEVICE void start(float* halo, int skipped, int left) {
    const auto for_each_plane = [&](route way, auto visit) {
      const index_t stride = ByQuads ? 1 : source_.tensor.c;
      LOOMTILE_UNROLL()
      for (int plane = 0; plane < planes; ++plane)
        visit(plane, way.from + (skipped + plane * lanes) * stride,
              left - plane * lanes - way.channel);
    };
    if constexpr (is_async) {
      for_each_route([&](int /*turn*/, route way) {
        for_each_plane(way, [&](int plane, const element* from, int count) {
          copy(place_of(halo, way, plane), from, count);
        });
      });
    } else {
      LOOMTILE_UNROLL(unrolled)
      for (int first = 0; first < turns; first += batch) {
        for_each_route<batch>(first, [&](int turn, route way) {
          for_each_plane(way, [&](int plane, const element* from, int count) {
            held_[turn - first][plane] = load(from, count);
          });
        });
        if constexpr (!holds) store_batch(halo, first);
      }
    }
  }

  /// Call it before the barrier after which that slice is read.
  LOOMTILE_DEVICE void finish([[maybe_unused]] float* halo) const {
    if constexpr (holds) store_batch(halo, 0);
  }

 private:
  using elements = pack<element, lanes>;

  /// The source and destination of one copy in the first slice. Other slices differ by an offset.
  struct route {
    const element* from;
    int to;
    int channel;  ///< within the slice; for padding, a number past every channel
  };

  LOOMTILE_DEVICE static factor* place_of(float* halo, route way, int plane) {
    return reinterpret_cast<factor*>(halo + plane * Tile::layout.copied_pitch) + way.to;
  }

  LOOMTILE_DEVICE void store_batch(float* halo, int first) const {
    for_each_route<batch>(first, [&](int turn, route way) {
      LOOMTILE_UNROLL()
      for (int plane = 0; plane < planes; ++plane)
        store(place_of(halo, way, plane), held_[turn - first][plane]);
    });
  }

  LOOMTILE_DEVICE void copy(factor* to, const element* from, int count) const {
    if constexpr (!ByQuads) {
      for_each_lane<lanes>(from, source_.tensor.c, [&](int lane, const element* address) {
        Machine::template copy_async<4>(to + lane, address, (is_whole ? 0 : lane) < count);
      });
    } else if (Tile::choice.has_zeros && count <= 0) {
      store(to, repeated<lanes>(zero_));
    } else {
      Machine::template copy_async<widest_access>(to, from, count > 0);
    }
  }

  LOOMTILE_DEVICE elements load(const element* from, int count) const {
    elements values = repeated<lanes>(zero_);
    if (is_whole && count <= 0) return values;
    if constexpr (ByQuads) {
      values = Machine::load(reinterpret_cast<const elements*>(from));
    } else {
      for_each_lane<lanes>(from, source_.tensor.c, [&](int lane, const element* address) {
        if (is_whole || lane < count) values[lane] = Machine::load(address);
      });
    }
    return values;
  }

  /// Bytes that become floats lose their zero point.
  LOOMTILE_DEVICE void store(factor* to, const elements& values) const {
    pack<factor, lanes> factors = as_factors<Machine, factor>(values);
    if constexpr (std::is_integral_v<element> && !std::is_integral_v<factor>) {
      LOOMTILE_UNROLL()
      for (float& each : factors.lanes) each -= zero_;
    }
    Machine::store_shared(reinterpret_cast<pack<factor, lanes>*>(to), factors);
  }

  LOOMTILE_DEVICE route route_of(int number) const {
    constexpr unsigned inner = ByQuads ? parts : Tile::layout.halo_pixels();
    const auto fast = static_cast<int>(static_cast<unsigned>(number) % inner);
    const auto slow = static_cast<int>(static_cast<unsigned>(number) / inner);
    const int channel = lanes * (ByQuads ? fast : parts == 1 ? 0 : slow);
    halo_pixel pixel = halo_pixel_of<Tile>(source_, first_, ByQuads ? slow : fast);
    pixel.at.c += channel;
    return {source_.tensor.template at<element>(pixel.is_inside ? pixel.at : point{}),
            (channel / in_chunk * Tile::layout.copied_pitch + pixel.offset) * in_chunk +
                channel % in_chunk,
            pixel.is_inside ? channel : static_cast<int>(longest_axis)};
  }

  /// Calls `visit(turn, route)` for `Count` of this thread's routes, as far as it has them.
  template <int Count, class Visit>
  LOOMTILE_DEVICE void for_each_route(int first, Visit visit) const {
    LOOMTILE_UNROLL()
    for (int i = 0; i < Count; ++i) {
      const int turn = first + i;
      const int number = turn * threads + Machine::thread();
      if (turn < turns && ((turn + 1) * threads <= routes || number < routes))
        visit(turn, is_cached ? cached_[turn] : route_of(number));
    }
  }
  /// The same for all.
  template <class Visit>
  LOOMTILE_DEVICE void for_each_route(Visit visit) const {
    LOOMTILE_UNROLL(unrolled)
    for (int turn = 0; turn < turns; ++turn) for_each_route<1>(turn, visit);
  }

  const read_source& source_;
  point first_;
  element zero_;
  route cached_[is_cached ? turns : 1]{};
  elements held_[batch][planes];
};

/// Copies a slice of weights, which were packed in the order of shared memory. Where there
/// is only one, short blocks ask for it so often that it must stay in the first-level cache.
template <class Machine, class Tile>
LOOMTILE_DEVICE void start_weights(float* to, const float* from) {
  constexpr int floats = Tile::layout.weight_floats;
  constexpr int step = 4 * Tile::layout.threads;
  const int first = 4 * Machine::thread();
  to += first, from += first;  // so that each copy's address is a constant away
  LOOMTILE_UNROLL(32)
  for (int done = 0; done < floats; done += step) {
    if (done + step > floats && done + first >= floats) break;
    if constexpr (Tile::choice.has_one_slice) {
      Machine::template copy_async<widest_access>(to + done, from + done, true);
    } else {
      Machine::copy_run_async(to + done, from + done);
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
