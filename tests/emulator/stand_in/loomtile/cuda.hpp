// Stands in for the library's header of this name, so that a program for a GPU runs on the
// emulator as it is written, if it calls nothing of CUDA's own.
#pragma once

#include "emulator/machine.hpp"
#include "loomtile/cuda/graph.hpp"
#include "loomtile/cuda/tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace target {

inline constexpr auto cuda = emulator::target;

}  // namespace target

template <element T = float>
using device_tensor = detail::gpu::basic_device_tensor<emulator::machine, T>;
using cuda_graph = detail::gpu::basic_graph<emulator::machine>;

inline bool has_cuda_device() { return true; }

}  // namespace loomtile::inline LOOMTILE_ISA
