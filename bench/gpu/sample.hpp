// All that the cost model knows of a launch, as named numbers. A sweep saves them with its times,
// so that a fit is of the tiles that ran, whatever the planner would choose by then.
#pragma once

#include <loomtile/cuda/convolution/cost.hpp>
#include <string>

namespace bench::gpu {

namespace model = loomtile::detail::gpu;

struct sample {
  model::gpu_problem problem{};
  model::block_tile tile{};
  long blocks = 0;

  double cycles(const model::gpu_rates& rates) const {
    const model::tile_layout layout(tile, read_window(problem, tile), problem.pool);
    return rates.launch + cycles_of(problem, tile, layout, static_cast<double>(blocks), rates);
  }

  /// Calls `visit(name, field)` for each field that `cycles` reads.
  void for_each_field(auto visit) {
    const auto visit_axis = [&](const std::string& name, auto& axis) {
      visit(name + "_size", axis.size);
      visit(name + "_stride", axis.stride);
      visit(name + "_dilation", axis.dilation);
    };
    visit_axis("window_rows", problem.window.rows);
    visit_axis("window_columns", problem.window.columns);
    visit_axis("pool_rows", problem.pool.rows);
    visit_axis("pool_columns", problem.pool.columns);
    visit_axis("producer_rows", problem.producer.window.rows);
    visit_axis("producer_columns", problem.producer.window.columns);
    visit("inputs", problem.input.c);
    visit("groups", problem.groups);
    visit("input_type", problem.input_type);
    visit("input_stored_as", problem.input_stored_as);
    visit("epilogue_size", problem.epilogue_size);
    visit("core", tile.core);
    visit("precision", tile.precision);
    visit("images", tile.images);
    visit("rows", tile.rows);
    visit("columns", tile.columns);
    visit("channels", tile.channels);
    visit("thread_pixels", tile.thread_pixels);
    visit("thread_channels", tile.thread_channels);
    visit("slice", tile.slice);
    visit("splits", tile.splits);
    visit("depth", tile.depth);
    visit("is_long", tile.is_long);
    visit("has_one_slice", tile.has_one_slice);
    visit("fuses_producer", tile.fuses_producer);
    visit("expanded_from", tile.expanded_from);
    visit("blocks", blocks);
  }

  /// Takes one number for each field, in that order.
  static sample from(const long* numbers) {
    sample made;
    made.for_each_field([&]<class Field>(const std::string& /*name*/, Field& field) {
      field = static_cast<Field>(*numbers++);
    });
    return made;
  }
};

}  // namespace bench::gpu
