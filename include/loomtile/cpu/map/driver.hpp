// The driver of the generic core on vectors. It cuts the output into rows along the vectors' axis,
// as long as the tensors allow, and hands a step's own loop one plane of rows at a time.
#pragma once

#include <cstddef>
#include <utility>

#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A tensor as a plane's loop reads or writes it. Strides are in elements.
struct map_cursor {
  std::byte* first;
  index_t lane_stride;
  index_t row_stride;
};

struct map_plane {
  index_t rows;
  index_t length;                                 ///< of a row
  bool is_adjacent;                               ///< the lanes of each vector are, in every tensor
  map_cursor tensors[max_epilogue_operands + 1];  ///< the output, and then the epilogue's operands

  /// These are for a core, which reads its operand by index.
  const tensor_ref* core_operand;
  position first;  ///< output
  int row_axis;    ///< that leads to the next row
};

/// For each axis of the step, the tensor's own that moves with it, or -1.
struct map_tensor {
  int axes[max_rank];
  index_t size;  ///< of an element
};

struct map_config {
  int rank;
  int lane_axis;
  int core_lane_axis;  ///< the same in the core's operand; -1 if there is no core
  int tensor_count;
  const map_tensor* tensors;  ///< as in `map_plane`
  void (*compute)(const map_plane&);
};

class map_driver {
 public:
  LOOMTILE_SHARED static void run(const map_config& config, const step_call& call) {
    const box wanted = box_of(call);
    if (element_count(wanted.shape) == 0) return;
    const map_driver driver(config, call);
    extents planes = wanted.shape;
    map_plane plane;
    plane.length = driver.take_row(planes);
    plane.row_axis = config.rank - 1;
    while (plane.row_axis > 0 && planes[plane.row_axis] == 1) --plane.row_axis;
    plane.rows = std::exchange(planes[plane.row_axis], 1);
    driver.set_strides(plane);

    for_each_position(planes, [&](const position& start) {
      for (int axis = 0; axis < config.rank; ++axis)
        plane.first[axis] = wanted.origin[axis] + start[axis];
      driver.set_addresses(plane);
      config.compute(plane);
    });
  }

 private:
  map_driver(const map_config& config, const step_call& call) : config_(config), call_(call) {
    for (int place = 0; place < config.tensor_count; ++place) {
      for (int axis = 0; axis < config.rank; ++axis) {
        const int own = config.tensors[place].axes[axis];
        strides_[place][axis] = own < 0 ? 0 : tensor(place).strides[own];
      }
    }
  }

  const tensor_ref& tensor(int place) const {
    return place == 0 ? call_.output() : call_.epilogue_operand(place - 1);
  }

  /// Takes the axes that make up a row out of `shape`, and returns the row's length. With no core,
  /// a row takes in each axis that continues it in every tensor.
  index_t take_row(extents& shape) const {
    const int lanes = config_.lane_axis;
    index_t length = std::exchange(shape[lanes], 1);
    for (int pass = 1; pass < config_.rank && config_.core_lane_axis < 0; ++pass) {
      for (int axis = 0; axis < config_.rank; ++axis) {
        bool continues = shape[axis] > 1;
        for (int place = 0; continues && place < config_.tensor_count; ++place)
          continues = strides_[place][axis] == strides_[place][lanes] * length;
        if (continues) length *= std::exchange(shape[axis], 1);
      }
    }
    return length;
  }

  void set_strides(map_plane& plane) const {
    const bool has_core = config_.core_lane_axis >= 0;
    plane.core_operand = has_core ? &call_.operand(0) : nullptr;
    plane.is_adjacent = !has_core || call_.operand(0).strides[config_.core_lane_axis] == 1;
    for (int place = 0; place < config_.tensor_count; ++place) {
      const index_t* const own = strides_[place];
      plane.tensors[place] = {nullptr, own[config_.lane_axis], own[plane.row_axis]};
      if (config_.tensors[place].axes[config_.lane_axis] >= 0 && own[config_.lane_axis] != 1)
        plane.is_adjacent = false;
    }
  }

  void set_addresses(map_plane& plane) const {
    for (int place = 0; place < config_.tensor_count; ++place) {
      index_t offset = 0;
      for (int axis = 0; axis < config_.rank; ++axis)
        offset += plane.first[axis] * strides_[place][axis];
      plane.tensors[place].first =
          static_cast<std::byte*>(tensor(place).data) + offset * config_.tensors[place].size;
    }
  }

  const map_config& config_;
  const step_call& call_;
  index_t strides_[max_epilogue_operands + 1][max_rank];  ///< by tensor, along the step's axes
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
