// Finds the cheapest tile for one core, among those that obey a step's directives.
#pragma once

#include <initializer_list>

#include "loomtile/cuda/convolution/cost.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

inline constexpr int most_sums = 128;      ///< in a thread
inline constexpr int most_pixels = 16384;  ///< in a block; no more can fit
inline constexpr int deepest_pipeline = 8;
/// Of a slice, among warp groups. With more, adding up their sums outweighs the epilogue.
inline constexpr int most_splits = 4;

/// The size of equal tiles, none over `largest`, that cover `extent` with the least to spare.
constexpr int balanced(index_t extent, index_t largest) {
  return static_cast<int>(ceil_div(extent, ceil_div(extent, max_of(largest, 1))));
}

class tile_search {
 public:
  /// `kind` gives what is decided already: the core, the precision, and whether the tile fuses a
  /// producer. Only tiles that cost more than `floor` count, so a sweep can find the runners-up.
  constexpr tile_search(const gpu_problem& problem, block_tile kind, double floor = 0)
      : problem_(problem),
        floor_(floor),
        asked_(problem.demanded),
        read_(read_window(problem, kind)),
        shape_(assumed(problem.output)),
        is_depthwise_(kind.core == block_core::depthwise),
        groups_(is_depthwise_ ? 1 : problem.groups) {
    const index_t window = index_t{problem.pool.rows.stride} * problem.pool.columns.stride;
    all_sums_ = shape_.n * shape_.c * shape_.h * shape_.w * window;
    kind.is_long =
        !is_depthwise_ && !takes_bytes(kind.precision) &&
        problem.input.c / groups_ * problem.window.rows.size * problem.window.columns.size >
            most_plain_products;
    const int in_chunk = kind.fuses_producer ? 4 : 4 * factors_in_word(kind.precision);
    kind.has_whole_chunks =
        problem.input.c / groups_ % in_chunk == 0 && kind.expanded_from % in_chunk == 0;
    try_patches(kind);
    usual_only_ = false;
    if (!found()) try_patches(kind);
  }

  constexpr bool found() const { return cost > 0; }

  constexpr double blocks_of(const block_tile& tile) const {
    return patches_of(tile) *
           static_cast<double>(groups_ * ceil_div(shape_.c / groups_, tile.channels));
  }

  block_tile best{};
  double cost = 0;
  /// The least that any tile needed, so that an error can say how far over the limit it was.
  index_t fewest_threads = index_t{1} << 40;
  index_t least_bytes = index_t{1} << 40;

 private:
  constexpr void try_patches(const block_tile& kind) {
    block_tile last{};
    for (int capacity = usual_only_ ? 32 : 4; capacity <= 1024; capacity *= 2) {
      const block_tile patch = with_patch(kind, capacity);
      if (patch.images != last.images || patch.rows != last.rows || patch.columns != last.columns)
        try_channels(last = patch);
    }
  }

  /// A tile's size along an axis: the directive's, or what divides the axis best. A `dyn` axis may
  /// have any length.
  constexpr int size_along(setting which, index_t declared, index_t extent, index_t room) const {
    if (problem_.form == pattern::matrix_product && which != setting::tile_w) {
      which = which == setting::tile_h ? setting::tile_n : setting::tile_h;
    }
    if (asked_.has(which)) return static_cast<int>(min_of(asked_[which], most_pixels + 1));
    return declared == dyn ? static_cast<int>(max_of(min_of(room, extent), 1))
                           : balanced(extent, room);
  }

  constexpr index_t pixels_in_patch(const block_tile& tile) const {
    return tile.images * problem_.pool.rows.span(tile.rows) *
           problem_.pool.columns.span(tile.columns);
  }

  constexpr double patches_of(const block_tile& tile) const {
    return static_cast<double>(ceil_div(shape_.n, tile.images) * ceil_div(shape_.h, tile.rows) *
                               ceil_div(shape_.w, tile.columns));
  }

  /// Chooses the images, rows and columns of a tile of about `capacity` pixels. It prefers few
  /// blocks, small halos and long rows.
  constexpr block_tile with_patch(block_tile tile, int capacity) const {
    const slide& down = problem_.pool.rows;
    const slide& across = problem_.pool.columns;
    block_tile chosen = tile;
    double lowest = 0;
    for (index_t width = capacity; width >= 1; width /= 2) {
      tile.columns =
          size_along(setting::tile_w, problem_.output.w, shape_.w, width / across.stride);
      const index_t columns = across.span(tile.columns);
      tile.rows = size_along(setting::tile_h, problem_.output.h, shape_.h,
                             down.windows_in(capacity / columns));
      const index_t rows = down.span(tile.rows);
      const bool whole_images = problem_.output.h != dyn && problem_.output.w != dyn &&
                                tile.rows >= shape_.h && tile.columns >= shape_.w;
      tile.images = size_along(setting::tile_n, problem_.output.n, shape_.n,
                               whole_images ? capacity / (rows * columns) : 1);

      const index_t pixels = min_of(pixels_in_patch(tile), most_pixels + 1);
      const index_t halo =
          tile.images * (rows + read_.rows.size - 1) * (columns + read_.columns.size + 7);
      const double score =
          patches_of(tile) * (pixels > capacity ? 1e3 * static_cast<double>(pixels)
                                                : capacity + static_cast<double>(halo) / 4);
      if (lowest > 0 && score >= lowest) continue;
      lowest = score;
      chosen = tile;
    }
    return chosen;
  }

  constexpr void try_channels(block_tile tile) {
    if (pixels_in_patch(tile) > most_pixels) return;
    const index_t outputs = shape_.c / groups_;
    if (asked_.has(setting::tile_c)) {
      tile.channels = static_cast<int>(min_of(asked_[setting::tile_c], most_pixels));
      return try_thread_tiles(tile);
    }
    const bool for_planes = is_depthwise_ && asked_.is(setting::vector_axis, dim::w);
    const int least_channels = !is_depthwise_                 ? 8
                               : for_planes                   ? 4
                               : is_byte(problem_.input_type) ? 32
                                                              : 16;
    for (int channels = least_channels; channels <= (for_planes ? 4 : 128); channels *= 2) {
      const int even = balanced(outputs, channels);
      tile.channels =
          even == outputs && !is_depthwise_ ? even : padded_to(even, channels >= 32 ? 8 : 4);
      try_thread_tiles(tile);
      if (channels >= outputs) break;
    }
  }

  constexpr void try_thread_tiles(block_tile tile) {
    const auto pixels = static_cast<int>(pixels_in_patch(tile));
    const index_t sums = index_t{pixels} * tile.channels;
    const index_t even_share = min_of(all_sums_ / multiprocessors, 16384);
    if (usual_only_ &&
        (sums > 2 * max_of(even_share, 256) || sums > 16384 || sums * 8 < even_share))
      return;
    if (asked_.has(setting::thread_tile)) {
      tile.thread_pixels = pixels_in(asked_[setting::thread_tile]);
      tile.thread_channels = channels_in(asked_[setting::thread_tile]);
      return try_splits(tile);
    }
    const bool tensor_cores = on_tensor_cores(tile.precision);
    const int widest = is_depthwise_ ? 4 : tensor_cores || tile.core == block_core::planar ? 16 : 8;
    for (int channels = 4; channels <= widest; channels *= 2) {
      if (channels > 4 && channels * (tensor_cores ? 4 : 1) >= tile.channels * 2) break;
      tile.thread_channels = channels;
      for (const int most : {2, 4, 8, 16}) {
        if (tensor_cores ? most > 8 && channels != 8 : most > 8 || most * channels > 64) break;
        const int threads = padded_to(tiles_of(pixels, most), is_depthwise_ ? warp_size : 8);
        tile.thread_pixels = padded_to(tiles_of(pixels, threads), tensor_cores ? 2 : 1);
        if (!usual_only_ || threads * tiles_of(tile.channels, channels) <= 256) try_splits(tile);
        if (threads <= 8) break;
      }
    }
  }

  /// If the layer has too few threads to fill the GPU, several warp groups split each slice.
  constexpr void try_splits(block_tile tile) {
    const int inputs = input_words(problem_, tile.precision);
    if (is_depthwise_ || flattens_window(tile)) {
      tile.slice = is_depthwise_ ? padded_to(tile.channels, tile.thread_channels) : inputs;
      tile.has_one_slice = !is_depthwise_;
      consider(tile);
      return;
    }
    const int atom_inputs = atom_words(tile.core, tile.precision);
    for (tile.splits = 1; tile.splits <= most_splits && atom_inputs * (tile.splits - 1) < inputs;
         tile.splits *= 2) {
      const int threads = try_slices(tile);
      const index_t all_threads =
          all_sums_ / (tile.thread_pixels * tile.thread_channels) * tile.splits;
      if (threads > 128 || all_threads > multiprocessors * 512 || tile.core == block_core::planar)
        break;
    }
  }

  /// The K blocks of a warp group's slice that hold enough work to pay for its barrier.
  constexpr index_t enough_k_blocks(const block_tile& tile) const {
    const index_t taps = index_t{problem_.window.rows.size} * problem_.window.columns.size;
    if (on_tensor_cores(tile.precision)) return min_of(18 / taps, 4);
    if (tile.core == block_core::planar) return min_of(160 / taps, 16);
    return max_of(8, 288 / (tile.thread_pixels * tile.thread_channels)) / taps;
  }

  /// Halves the slice from that size on, and returns the block's threads. Without tensor cores,
  /// the first slice that leaves room for a second block is good enough.
  constexpr int try_slices(block_tile tile) {
    const int inputs = input_words(problem_, tile.precision);
    const int unit = atom_words(tile.core, tile.precision) * tile.splits;
    const index_t least =
        tile.core == block_core::planar ? 1 : tiles_of(8, unit);  // one 32-byte sector
    const bool has_depth = asked_.has(setting::pipeline_depth);
    for (index_t k_blocks = max_of(least, enough_k_blocks(tile));; k_blocks /= 2) {
      tile.slice = unit * balanced(tiles_of(inputs, unit), k_blocks);
      const int slices = tiles_of(inputs, tile.slice);
      tile.has_one_slice = slices == 1;
      tile.depth =
          static_cast<int>(has_depth ? asked_[setting::pipeline_depth] : min_of(slices, 2));
      const tile_layout layout = consider(tile);
      const bool fits = layout.shared_bytes <= portable_shared_bytes;
      if (!fits && k_blocks == 1 && !has_depth) {
        tile.depth = 1;
        consider(tile);
      }
      const bool is_small = index_t{4} * layout.unexpanded_at <= portable_shared_bytes / 2;
      const bool is_good =
          fits && !on_tensor_cores(tile.precision) && (is_small || k_blocks == least);
      if (is_good || k_blocks == 1 || layout.threads > most_threads) return layout.threads;
    }
  }

  constexpr tile_layout consider(block_tile tile) {
    const tile_layout layout(tile, read_, problem_.pool);
    fewest_threads = min_of(fewest_threads, layout.threads);
    if (layout.threads > most_threads) return layout;
    least_bytes = min_of(least_bytes, layout.shared_bytes);
    const bool is_scheduled = asked_.has_any(setting::pipeline_depth, setting::tile_w);
    if (layout.shared_bytes > (is_scheduled ? most_shared_bytes : portable_shared_bytes))
      return layout;
    tile.resident = resident_blocks(problem_, tile, layout);
    const double cycles =
        cycles_of(problem_, tile, layout, blocks_of(tile)) * handicap_of(problem_, tile, layout);
    if (cycles > floor_ && (!found() || cycles < cost)) best = tile, cost = cycles;
    return layout;
  }

  const gpu_problem& problem_;
  double floor_;
  const settings& asked_;
  const window_spec& read_;
  image_extents shape_;
  bool is_depthwise_;
  index_t groups_;
  index_t all_sums_ = 0;
  /// The first search skips tiles whose size or number of threads is far from what fills a GPU.
  bool usual_only_ = true;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
