#pragma once

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "loomtile/core/strided_walk.hpp"
#include "loomtile/core/tensor.hpp"
#include "loomtile/core/view.hpp"
#include "loomtile/io/npy_header.hpp"
#include "loomtile/io/output_file.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail::io {

/// Throws unless the view has a pointer, and an offset for each element that cannot overflow.
/// `owner` begins the message.
LOOMTILE_SHARED_COMPACT void require_walkable(std::string_view owner, const void* data,
                                              const extents& shape, const strides& steps) {
  require_addressable(owner, shape);
  if (steps.rank() != shape.rank()) {
    fail({owner, ": the strides ", steps, " need one entry for each of the extents ", shape});
  }
  if (element_count(shape) == 0) return;
  if (data == nullptr) fail({owner, ": the view with the extents ", shape, " has a null pointer"});
  index_t room = max_elements;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const index_t moves = shape[axis] - 1;
    if (moves == 0) continue;
    if (steps[axis] > room / moves || steps[axis] < -room / moves) {
      fail({owner, ": the extents ", shape, " and strides ", steps, " span over 2^48 elements"});
    }
    room -= moves * max_of(steps[axis], -steps[axis]);
  }
}

LOOMTILE_SHARED_COMPACT void write_npy_header(output_file& file, stored_type type,
                                              const extents& shape) {
  const std::string header = npy_header_for(type, shape);
  file.write(header.data(), header.size());
}

/// Writes a strided tensor's elements densely, last axis fastest.
template <class T>
LOOMTILE_NOINLINE void write_elements(output_file& file, const T* data, const extents& shape,
                                      const strides& steps) {
  auto left = static_cast<std::size_t>(element_count(shape)) * sizeof(T);
  if (steps == row_major(shape)) return file.write(data, left);

  strided_walk source(shape, steps);
  std::vector<char> chunk(chunk_bytes);
  for (; left > 0; left -= chunk.size()) {
    if (left < chunk.size()) chunk.resize(left);
    for (std::size_t at = 0; at < chunk.size(); at += sizeof(T)) {
      std::memcpy(&chunk[at], data + source.next(), sizeof(T));
    }
    file.write(chunk.data(), chunk.size());
  }
}

}  // namespace detail::io

/// Writes a NumPy .npy file of the same element type and extents, whatever the strides.
///
/// The file is written beside `path` and then renamed, so a failure, which throws an `error` with
/// the cause, leaves an existing file whole.
template <class T>
  requires detail::io::storable<std::remove_const_t<T>>
LOOMTILE_COMPACT void save_npy(const std::filesystem::path& path, const tensor_view<T>& values) {
  detail::io::require_walkable(detail::join({path.string(), ": cannot be written"}), values.data(),
                               values.extents(), values.strides());
  detail::io::output_file file(path);
  detail::io::write_npy_header(file, detail::io::stored_type_of<std::remove_const_t<T>>,
                               values.extents());
  detail::io::write_elements(file, values.data(), values.extents(), values.strides());
  file.commit();
}

/// The same for a `tensor`.
template <class T>
  requires detail::io::storable<T>
LOOMTILE_COMPACT void save_npy(const std::filesystem::path& path, const tensor<T>& values) {
  detail::io::output_file file(path);
  detail::io::write_npy_header(file, detail::io::stored_type_of<T>, values.extents());
  file.write(values.data(), values.size() * sizeof(T));
  file.commit();
}

LOOMTILE_SHARED_TEMPLATE(void save_npy(const std::filesystem::path&, const tensor<float>&));

}  // namespace loomtile::inline LOOMTILE_ISA
