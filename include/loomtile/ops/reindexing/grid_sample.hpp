#pragma once

#include <cmath>

#include "loomtile/core/view.hpp"
#include "loomtile/core/wide.hpp"
#include "loomtile/ops/reindexing/cubic_resize.hpp"
#include "loomtile/ops/reindexing/pad.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The inputs that one coordinate of a grid reads along its axis.
template <interpolation_kind Kind, border_kind Border, bool AlignsCorners>
struct sampled_taps {
  static constexpr int count = Kind == interpolation_kind::nearest  ? 1
                               : Kind == interpolation_kind::linear ? 2
                                                                    : 4;

  /// The axis runs from -1 to 1.
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE sampled_taps(float coordinate, index_t extent) {
    constexpr float far = 0x1p40F;  // keeps an infinity or a NaN from becoming an index
    const auto size = static_cast<float>(extent);
    const float exact = AlignsCorners ? (coordinate + 1) / 2 * (size - 1)
                                      : (as_written((coordinate + 1) * size) - 1) / 2;
    const float place = exact > -far ? (exact < far ? exact : far) : -far;
    const float whole = count == 1 ? std::rint(place) : std::floor(place);
    if constexpr (count == 4) {
      cubic_weights<Kind>(place - whole, weights);
    } else {
      weights[count - 1] = place - whole;
      weights[0] = count == 1 ? 1 : 1 - (place - whole);
    }
    for (int tap = 0; tap < count; ++tap) {
      const index_t index = static_cast<index_t>(whole) - count / 4 + tap;
      indices[tap] = index >= 0 && index < extent ? index : for_outside(index, extent);
    }
  }

  index_t indices[count];  ///< negative where a zero stands
  float weights[count];

 private:
  LOOMTILE_HOST_DEVICE static index_t for_outside(index_t index, index_t extent) {
    if (Border == border_kind::constant) return -1;
    if (Border != border_kind::reflect || AlignsCorners)
      return border_source(Border, index, extent);
    // The mirror lies beyond the last pixel, and so repeats it.
    const index_t phase = border_source(border_kind::wrap, index, 2 * extent);
    return phase < extent ? phase : 2 * extent - 1 - phase;
  }
};

/// `Axes` is the number of axes after N and C.
template <interpolation_kind Kind, border_kind Border, bool AlignsCorners, int Axes>
struct grid_sample_op : op_base {
  static constexpr std::string_view name = "grid_sample";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 2;
  using taps = sampled_taps<Kind, Border, AlignsCorners>;

  static constexpr void describe(message& text) {
    constexpr std::string_view kinds[] = {"nearest", "linear", "cubic", "catmull_rom"};
    text.add({", interpolation::", kinds[static_cast<int>(Kind)],
              border_names[static_cast<int>(Border)],
              AlignsCorners ? ", coordinates::align_corners" : ""});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x, const tensor_type& grid) {
    if (!check_float(why, "input", x) || !check_float(why, "grid", grid)) return {};
    if (Axes == 0)
      return refuse(why, {"it takes N, C and one to three more axes, no border::constant, and ",
                          "coordinates::half_pixel or align_corners"});
    if (grid.rank() != x.rank() || !may_equal(grid[0], x[0]) || !may_equal(grid[Axes + 1], Axes))
      return refuse(
          why, {"the grid ", grid.shape, " must have the rank and the batch of the input ", x.shape,
                ", and ", Axes, " coordinates in its last axis"});
    extents result{max_of(x[0], grid[0]), x[1]};
    for (int axis = 0; axis < Axes; ++axis) {
      if (x[2 + axis] == 0) return refuse(why, {"the input ", x.shape, " has no pixels"});
      result.push_back(grid[1 + axis]);
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    map.follow(0, place == 0 ? 2 : 1, 0);
    for (int axis = 2; place == 0 && axis < 2 + Axes; ++axis) map.read_any(axis);
    if (place == 0) return;
    map.follow(1, 1 + Axes, 2);
    map.reduce(1 + Axes, Axes);
  }

  LOOMTILE_HOST_DEVICE static float at(const position& index, const auto& x, const auto& grid) {
    using total = sum_type<decltype(x), most_taps>;
    total sum = 0;
    for_each_tap<0>(index, index, 1, x, grid, [&](const position& source, float weight) {
      sum += total{weight} * total{x[source]};
    });
    return static_cast<float>(sum);
  }

  /// Finds the taps of a run of pixels once, and uses them for all channels.
  static void run_on_cpu(tensor_view<float> result, tensor_view<const float> x,
                         tensor_view<const float> grid) {
    extents rows = result.extents();
    rows[1] = 1;
    const index_t width = std::exchange(rows[Axes + 1], 1);
    const tensor_ref grid_ref{const_cast<float*>(grid.data()), grid.extents(), grid.strides()};
    const elements<const float, Axes + 2> coordinates(grid_ref);
    for_each_position(rows, [&](position index) {
      float* const row = result.data() + offset_of(index, result.strides());
      for (index_t first = 0; first < width; first += run_length) {
        const index_t count = min_of(run_length, width - first);
        pixel_taps run[run_length];
        for (index_t i = 0; i < count; ++i) {
          index[Axes + 1] = first + i;
          run[i].count = 0;
          for_each_tap<0>(index, index, 1, x, coordinates, [&](const position& at, float weight) {
            run[i].offsets[run[i].count] = offset_of(at, x.strides());
            run[i].weights[run[i].count++] = weight;
          });
        }
        for (index_t channel = 0; channel < x.extent(1); ++channel) {
          const float* const plane = x.data() + channel * x.strides()[1];
          float* const to = row + channel * result.strides()[1];
          for (index_t i = 0; i < count; ++i)
            to[(first + i) * result.strides()[Axes + 1]] = run[i].sum(plane);
        }
      }
    });
  }

 private:
  static constexpr int most_taps =
      Axes < 2 ? taps::count : taps::count * taps::count * (Axes < 3 ? 1 : taps::count);
  static constexpr index_t run_length = min_of(64, 512 / most_taps);

  struct pixel_taps {
    LOOMTILE_INLINE float sum(const float* plane) const {
      float total = 0;
      if (count == most_taps) {
        LOOMTILE_UNROLL()
        for (int tap = 0; tap < most_taps; ++tap) total += weights[tap] * plane[offsets[tap]];
      } else {
        for (int tap = 0; tap < count; ++tap) total += weights[tap] * plane[offsets[tap]];
      }
      return total;
    }
    index_t offsets[most_taps];
    float weights[most_taps];
    int count;
  };

  LOOMTILE_INLINE static index_t offset_of(const position& index, const strides& steps) {
    index_t offset = 0;
    LOOMTILE_UNROLL_AXES
    for (int axis = 0; axis < Axes + 2; ++axis) offset += index[axis] * steps[axis];
    return offset;
  }

  /// Calls `visit(source, weight)` for each input that the output at `index` reads. In `source`,
  /// the axes before `Axis` have been sampled. A grid has the coordinate of the last axis first.
  template <int Axis>
  LOOMTILE_INLINE LOOMTILE_HOST_DEVICE static void for_each_tap(const position& index,
                                                                position source, float weight,
                                                                const auto& x, const auto& grid,
                                                                auto visit) {
    if constexpr (Axis == Axes) {
      visit(source, weight);
    } else {
      position in_grid = index;
      for (int axis = 0; axis < Axes; ++axis) in_grid[1 + axis] = index[2 + axis];
      in_grid[1 + Axes] = Axes - 1 - Axis;
      const taps own(grid[in_grid], x.extent(2 + Axis));
      for (int tap = 0; tap < taps::count; ++tap) {
        source[2 + Axis] = own.indices[tap];
        if (own.indices[tap] >= 0)
          for_each_tap<Axis + 1>(index, source, weight * own.weights[tap], x, grid, visit);
      }
    }
  }
};

struct grid_sample_signature {
  static constexpr std::string_view name = "grid_sample";
  static constexpr std::string_view usage = "x | grid_sample(grid, options...)";
  static constexpr int arity = 2;
  static constexpr option_kinds accepted{option_kind::interpolation, option_kind::border,
                                         option_kind::coordinates};

  static constexpr interpolation_kind kind_in(const options& given) {
    return given.given.has(option_kind::interpolation)
               ? static_cast<interpolation_kind>(given.mode(option_kind::interpolation))
               : interpolation_kind::linear;
  }
  static constexpr bool aligns_corners(const options& given) {
    return given.mode(option_kind::coordinates) ==
           static_cast<int>(coordinates_kind::align_corners);
  }
  /// Zero if the call is wrong, which the shape rule then reports.
  static constexpr int axes_for(const options& given, int rank) {
    const bool is_known = given.mode(option_kind::coordinates) == 0 || aligns_corners(given);
    return is_known && given.list_size == 0 && rank >= 3 && rank <= 5 ? rank - 2 : 0;
  }
  template <options Options, class X, class Grid>
  using op =
      grid_sample_op<kind_in(Options), static_cast<border_kind>(Options.mode(option_kind::border)),
                     aligns_corners(Options), axes_for(Options, type_of<X>.rank())>;
};

}  // namespace detail

/// `x | grid_sample(grid, options...)`
/// Samples N, C, H, W images at the places in an N, H, W, 2 grid, each an x and a y from -1 to 1.
/// It is linear and finds zeros outside, unless it is given an `interpolation` or a `border`.
/// Options: `interpolation`, `border`, `coordinates::align_corners`.
inline constexpr detail::operator_function<detail::grid_sample_signature> grid_sample{};

}  // namespace loomtile::inline LOOMTILE_ISA
