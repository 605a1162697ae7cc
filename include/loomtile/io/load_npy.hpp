#pragma once

#include <filesystem>

#include "loomtile/core/tensor.hpp"
#include "loomtile/io/input_file.hpp"
#include "loomtile/io/npy_header.hpp"
#include "loomtile/io/stored_tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA {

/// Reads a NumPy .npy file of any version, byte order and axis order.
///
/// Any stored number converts to a floating `T`. An integer `T` takes integers that it can hold,
/// and no floats. Every fault throws an `error` that names the file.
template <class T = float>
  requires detail::io::storable<T>
LOOMTILE_COMPACT tensor<T> load_npy(const std::filesystem::path& path) {
  const detail::io::disk_file file(path);
  return detail::io::read_tensor<T>(file, "the array", detail::io::read_npy_header(file));
}

LOOMTILE_SHARED_TEMPLATE(tensor<float> load_npy(const std::filesystem::path&));

}  // namespace loomtile::inline LOOMTILE_ISA
