// The safetensors container: the header's size, a JSON header, and the tensors' bytes end to end.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loomtile/io/catalog.hpp"
#include "loomtile/io/json.hpp"
#include "loomtile/io/ordering.hpp"
#include "loomtile/io/scanner.hpp"
#include "loomtile/io/stored_tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// Room for over 100,000 tensors, at the 100 or so bytes that one takes.
inline constexpr index_t max_safetensors_header_bytes = index_t{1} << 24;

/// Takes `{"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}`.
LOOMTILE_COMPACT inline stored_tensor take_safetensors_entry(scanner& in, std::string_view label) {
  stored_tensor stored;
  int keys_found = 0;
  for (json_object object(in); const std::string* key = object.next_key();) {
    if (*key == "dtype") {
      stored.type_text = take_json_string(in);
      stored.element = find_type(&type_spelling::safetensors, stored.type_text);
    } else if (*key == "shape") {
      for (json_list array(in, "[", "]"); array.next();) take_extent(in, stored.shape);
    } else if (*key == "data_offsets") {
      in.expect("[");
      stored.begin = in.end_in_file() + in.take_size();
      in.expect(",");
      stored.end = in.end_in_file() + in.take_size();
      in.expect("]");
    } else {
      skip_json_value(in, 2);
      continue;
    }
    ++keys_found;
  }
  if (keys_found < 3) in.fail({label, " needs a dtype, a shape and data_offsets"});
  if (stored.end < stored.begin) in.fail({label, " ends before it begins"});
  return stored;
}

/// Throws unless a tensor's bytes lie within the file and, if its element type is known, their
/// number matches its shape.
LOOMTILE_COMPACT inline void check_safetensors_entry(const input_file& file, std::string_view label,
                                                     const stored_tensor& stored) {
  const index_t given = stored.end - stored.begin;
  const index_t needed = stored.element == nullptr ? given : bytes_needed(file, label, stored);
  if (given != needed) {
    file.fail({label, " is ", stored.element->name, shape_text(stored.shape), " and needs ", needed,
               " bytes, but its data_offsets span ", given});
  }
  file.require_bytes(label, stored.end);
}

/// Throws unless each byte from `start` on belongs to exactly one tensor, as the format demands.
/// That catches files whose bytes have shifted, and keeps a small file from posing as a large one.
LOOMTILE_COMPACT inline void require_end_to_end(const input_file& file, const catalog& tensors,
                                                index_t start) {
  struct placed {
    bool operator<(const placed& other) const {
      return begin != other.begin ? begin < other.begin : place_by_name < other.place_by_name;
    }
    index_t begin;
    std::size_t place_by_name;
    const catalog::value_type* entry;
  };
  std::vector<placed> by_position(tensors.size());
  std::size_t place = 0;
  for (const catalog::value_type& entry : tensors) {
    by_position[place] = {entry.second.begin, place, &entry};
    ++place;
  }
  sort_ascending(by_position);

  index_t covered = start;
  const auto require_covered = [&](index_t end) {
    if (covered < end) file.fail({"is damaged: no tensor owns the bytes ", covered, " to ", end});
  };
  std::string_view previous;
  for (const auto& [begin, place_by_name, entry] : by_position) {
    if (entry->second.end == begin) continue;
    if (begin < covered) file.fail({tensor_label(entry->first), " overlaps ", escaped(previous)});
    require_covered(begin);
    covered = entry->second.end;
    previous = entry->first;
  }
  require_covered(file.size());
}

/// Reads the header, and checks it against the file's size.
LOOMTILE_COMPACT inline catalog read_safetensors_catalog(const input_file& file) {
  scanner in = scan_header(file, 0, 8, max_safetensors_header_bytes);
  catalog tensors;
  for (json_object object(in); const std::string* name = object.next_key();) {
    if (*name == "__metadata__") {
      skip_json_value(in, 1);
      continue;
    }
    const std::string label = tensor_label(*name);
    stored_tensor stored = take_safetensors_entry(in, label);
    check_safetensors_entry(file, label, stored);
    add_entry(tensors, *name, std::move(stored));
  }
  in.expect_end();
  require_end_to_end(file, tensors, in.end_in_file());
  return tensors;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
