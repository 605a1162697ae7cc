// A tensor's place and layout in a file of any format, and reading it from there.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "loomtile/core/strided_walk.hpp"
#include "loomtile/core/tensor.hpp"
#include "loomtile/io/input_file.hpp"
#include "loomtile/io/scanner.hpp"
#include "loomtile/io/stored_type.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// The most axes that a header may give a tensor, as in NumPy. Only `max_rank` can be read.
inline constexpr std::size_t max_stored_rank = 64;

/// Extents as a header gives them. None is negative, but their product may overflow, and there may
/// be more than `max_rank` of them.
using stored_shape = std::vector<index_t>;

struct stored_tensor {
  const type_spelling* element = nullptr;  // null if the type is not one that is read
  std::string type_text;                   // the type as the file spells it
  stored_shape shape;
  std::endian byte_order = std::endian::little;
  bool first_axis_fastest = false;
  index_t begin = 0;  // the offset of its first byte in the file
  index_t end = 0;
};

LOOMTILE_COMPACT inline void take_extent(scanner& in, stored_shape& shape) {
  if (shape.size() == max_stored_rank) in.fail({"a shape has over ", max_stored_rank, " axes"});
  shape.push_back(in.take_size());
}

/// A part of a message that shows `shape` as `[2, 3]`. It must not outlive `shape`.
LOOMTILE_COMPACT inline phrase shape_text(const stored_shape& shape) {
  phrase list(strides{});
  list.axes = shape.data();
  list.size = static_cast<std::uint32_t>(shape.size());
  return list;
}

/// The bytes that a tensor of a known type needs. Throws if its shape is not addressable.
LOOMTILE_COMPACT inline index_t bytes_needed(const input_file& file, std::string_view label,
                                             const stored_tensor& stored) {
  index_t span = 1;
  bool empty = false;
  for (const index_t extent : stored.shape) {
    if (extent > max_elements / span) {
      file.fail({label, " has the extents ", shape_text(stored.shape),
                 ", which multiply to over the limit of 2^48"});
    }
    span *= max_of(extent, 1);
    empty = empty || extent == 0;
  }
  return empty ? 0 : span * stored.element->type.bytes;
}

/// The extents of a tensor that can be read as `wanted`. Throws if it cannot.
LOOMTILE_SHARED_COMPACT extents readable_extents(const input_file& file, std::string_view label,
                                                 const stored_tensor& stored, stored_type wanted) {
  if (stored.element == nullptr) {
    file.fail({label, " has the element type ", escaped(stored.type_text), ", which is not read"});
  }
  if (stored.shape.size() > std::size_t{max_rank}) {
    file.fail({label, " has the extents ", shape_text(stored.shape), ", but a tensor has at most ",
               max_rank, " axes"});
  }
  if (stored.element->type.is_floating() && !wanted.is_floating()) {
    file.fail({label, " holds ", stored.element->name, ", which is not converted to ",
               spelling_of(wanted).name, ": read it as float, or save it as integers"});
  }
  extents shape;
  for (const index_t extent : stored.shape) shape.push_back(extent);
  return shape;
}

/// Where the elements go in a dense tensor, in the order that the file has them.
LOOMTILE_SHARED_COMPACT strided_walk destinations(const extents& shape, bool first_axis_fastest) {
  if (!first_axis_fastest) return {{element_count(shape)}, {1}};
  const strides dense = row_major(shape);
  extents reversed_shape;
  strides reversed_steps;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    reversed_shape.push_back(shape[axis]);
    reversed_steps.push_back(dense[axis]);
  }
  return {reversed_shape, reversed_steps};
}

/// Reads and converts a tensor whose bytes are known to lie in the file and to match its shape.
/// Errors call it `label`. `to` has room for its elements.
template <storable T>
LOOMTILE_NOINLINE void read_elements(const input_file& file, std::string_view label,
                                     const stored_tensor& stored, T* to) {
  const extents shape = readable_extents(file, label, stored, stored_type_of<T>);
  const stored_type type = stored.element->type;

  // Bools are always converted, because a file may hold any byte where C++ allows only 0 and 1.
  if (type == stored_type_of<T> && !std::same_as<T, bool> && !stored.first_axis_fastest &&
      stored.byte_order == std::endian::native) {
    return file.read(stored.begin, stored.end - stored.begin, to);
  }

  strided_walk destination = destinations(shape, stored.first_axis_fastest);
  for (index_t offset = stored.begin; offset < stored.end; offset += chunk_bytes) {
    const index_t count = min_of(chunk_bytes, stored.end - offset);
    const std::string chunk = file.text(label, offset, count);
    for (index_t at = 0; at < count; at += type.bytes) {
      const std::uint64_t bits = bits_at(chunk.data() + at, type.bytes, stored.byte_order);
      if constexpr (std::integral<T>) {
        if (!fits_in<T>(type, bits)) {
          file.fail({label, " holds the value ", integer_text(type, bits),
                     ", which is outside the range of ", spelling_of(stored_type_of<T>).name});
        }
      }
      to[destination.next()] = value_as<T>(type, bits);
    }
  }
}

/// The same into a new tensor.
template <storable T>
tensor<T> read_tensor(const input_file& file, std::string_view label, const stored_tensor& stored) {
  tensor<T> result(readable_extents(file, label, stored, stored_type_of<T>));
  read_elements(file, label, stored, result.data());
  return result;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
