// Tensors on the GPU, in each form that a side wants. They are converted and compared there.
#pragma once

#include <memory>
#include <span>

#include "gpu/device.hpp"
#include "workload.hpp"

namespace bench::gpu {

struct format {
  bool is_planar = true;    ///< or else channels last
  bool has_halves = false;  ///< or else floats
};

/// Copies share the memory.
struct device_tensor {
  device_tensor(shape of, format as);
  /// Planar floats.
  device_tensor(shape of, std::span<const float> values);

  void* data() const { return memory.get(); }
  float* floats() const { return static_cast<float*>(data()); }
  std::size_t bytes() const { return extents.size() * (stored.has_halves ? 2 : 4); }

  /// The same values in new memory.
  device_tensor as(format wanted) const;
  /// Fills it with NaN, so that an element that is never written shows.
  void poison() const;

  shape extents;
  format stored;
  std::shared_ptr<void> memory;
};

/// The norm of the difference over the norm of `expected`. Their formats may differ.
double relative_error(const device_tensor& actual, const device_tensor& expected);

}  // namespace bench::gpu
