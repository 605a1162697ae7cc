// Where a target keeps its constants and its workspace. A device's memory has the same members.
#pragma once

#include "loomtile/exec/tensors.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct host_memory {
  using buffer = aligned_buffer;
  static buffer allocate(index_t bytes, memory_source source) { return buffer(bytes, source); }

  /// The stride of a channels-last tensor's pixels in the workspace.
  static constexpr index_t pixel_stride(index_t channels, index_t size) {
    return pixel_pitch(channels, size);
  }

  /// Whether kernels can read the caller's params where they are.
  static constexpr bool reaches_params = true;

  /// Copies the caller's tensor of `size`-byte elements into a buffer, last axis fastest.
  static void copy_in(const tensor_ref& from, index_t size, std::byte* to) {
    copy_densely(from, size, to);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
