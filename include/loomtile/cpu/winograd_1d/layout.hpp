// The sizes of what Winograd's algorithm works with on a signal: an image of one row.
//
// A *patch* is four outputs that lie the dilation apart, and a *period* is the columns that as many
// patches as the dilation fill between them. Each patch's input becomes `points` numbers for each
// channel, and each point is then one matrix product over the channels.
//
// A long window is cut into *sections* that start four taps apart. So a section's transformed input
// is that of the patch one period on, and needs no transform of its own.
#pragma once

#include "loomtile/core/memory.hpp"
#include "loomtile/cpu/contraction/block.hpp"
#include "loomtile/expr/window.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int signal_patch = 4;

/// A window of 6, 10 and so on would end with a section so short that the transform would mix in an
/// input from beyond the window.
constexpr bool suits_winograd_1d(const window_spec& window, index_t groups) {
  const int size = window.columns.size;
  return groups == 1 && window.rows == slide{} && window.columns.stride == 1 && size > 1 &&
         (size == 2 || size % signal_patch != 2);
}

/// The points for a window of this size.
constexpr int signal_points(int size) {
  return signal_patch - 1 + (size < 4 ? size : size % signal_patch == 1 ? 5 : 4);
}

struct signal_layout {
  constexpr signal_layout(const slide& columns, index_t inputs, index_t outputs,
                          index_t panel_columns)
      : size(columns.size),
        dilation(columns.dilation),
        points(signal_points(columns.size)),
        sections(max_of(ceil_div(size - 1, signal_patch), 1)),
        input_channels(inputs),
        output_channels(outputs),
        panel(panel_columns) {}

  index_t size, dilation;  ///< of the window
  index_t points, sections;
  index_t input_channels, output_channels;
  index_t panel;  ///< the output channels of a register tile

  constexpr index_t period() const { return signal_patch * dilation; }
  /// The taps that the transform is made for.
  constexpr index_t whole_section() const { return points - signal_patch + 1; }
  constexpr index_t taps_in(index_t section) const {
    return section + 1 < sections ? signal_patch : size - section * signal_patch;
  }
  /// Point 0 holds only the last tap of a whole section, so a shorter one does without it.
  constexpr index_t first_point(index_t section) const {
    return taps_in(section) < whole_section() ? 1 : 0;
  }
  constexpr index_t points_in(index_t section) const { return points - first_point(section); }
  /// The matrix products for each patch. The direct core has four for each tap.
  constexpr index_t products() const {
    return (sections - 1) * points_in(0) + points_in(sections - 1);
  }

  /// Weights are packed by section, point, panel and input channel.
  constexpr index_t panel_count() const { return ceil_div(output_channels, panel); }
  constexpr index_t matrix_size() const { return panel_count() * panel * input_channels; }
  constexpr index_t packed_bytes() const {
    return products() * matrix_size() * index_t{sizeof(float)};
  }

  /// The output channels whose products are computed before any is transformed back.
  constexpr index_t block() const { return min_of(panel_count(), ceil_div(128, panel)) * panel; }
  /// The periods that are transformed at a time. Each such *chunk* reads all the weights.
  constexpr index_t chunk() const {
    const index_t patches = min_of(max_of(2048 / max_of(input_channels, block()), 24), 48);
    return ceil_div(patches, dilation);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
