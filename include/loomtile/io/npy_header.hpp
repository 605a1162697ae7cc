// The header of a .npy file: a magic number, a version, a size, and a Python dictionary.
#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "loomtile/io/format.hpp"
#include "loomtile/io/scanner.hpp"
#include "loomtile/io/stored_tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

inline constexpr index_t max_npy_header_bytes = index_t{1} << 20;

/// Takes a Python string. Escapes are not read, because the header of an array of numbers has none.
LOOMTILE_COMPACT inline std::string take_python_string(scanner& in) {
  in.take("u");  // Python 2's mark for Unicode
  const char* quote = in.next_is("\"") ? "\"" : "'";
  if (!in.take(quote)) in.fail_expecting("a string");
  std::string text;
  while (!in.take_byte_of(quote)) text.push_back(in.take_byte("the end of a string"));
  return text;
}

/// Takes a tuple of extents, which may end with a comma.
LOOMTILE_COMPACT inline void take_npy_shape(scanner& in, stored_shape& shape) {
  in.expect("(");
  while (!in.next_is(")")) {
    take_extent(in, shape);
    in.take_byte_of("L");  // Python 2's mark for a long integer
    if (!in.take(",")) break;
  }
  in.expect(")");
}

/// The element type for a NumPy code without its byte order, such as `f4`. Null if it is unknown.
LOOMTILE_COMPACT inline const type_spelling* find_npy_type(std::string_view code) {
  if (code.empty() || is_one_of(' ', code)) return nullptr;
  const std::string word = join({" ", code, " "});
  for (const type_spelling& row : type_spellings) {
    if (join({" ", row.npy, " ", row.npy_aliases, " "}).find(word) != std::string::npos)
      return &row;
  }
  return nullptr;
}

/// Takes a type such as `'<f4'`, `'<f'` or `'float32'`.
LOOMTILE_COMPACT inline void take_npy_type(scanner& in, stored_tensor& stored) {
  if (in.next_is("[")) in.file().fail({"holds a structured array: save each field by itself"});
  stored.type_text = take_python_string(in);
  std::string_view code = stored.type_text;
  const char order = code.empty() ? '\0' : code[0];
  stored.byte_order = order == '<'   ? std::endian::little
                      : order == '>' ? std::endian::big
                                     : std::endian::native;
  if (is_one_of(order, "<>=|")) code.remove_prefix(1);
  stored.element = find_npy_type(code);
}

[[noreturn]] LOOMTILE_COMPACT inline void refuse_npy_type(const input_file& file,
                                                          std::string_view type) {
  if (type.find('O') < 2 || has_at(type, 0, "object"))
    file.fail({"holds pickled Python objects, which are not read: save an array of numbers"});
  file.fail({"has the element type ", escaped(type),
             ", but only bool, integers, float16, float32 and float64 are read"});
}

LOOMTILE_COMPACT inline stored_tensor take_npy_dictionary(scanner& in) {
  stored_tensor stored;
  constexpr int key_count = 3;
  static constexpr std::string_view keys[key_count] = {"descr", "fortran_order", "shape"};
  bool seen[key_count]{};
  in.expect("{");
  while (!in.next_is("}")) {
    const std::string key = take_python_string(in);
    for (int known = 0; known < key_count; ++known) {
      if (key == keys[known] && std::exchange(seen[known], true))
        in.fail({"the key ", escaped(key), " appears twice"});
    }
    in.expect(":");
    if (key == "descr") {
      take_npy_type(in, stored);
    } else if (key == "fortran_order") {
      stored.first_axis_fastest = in.take("True");
      if (!stored.first_axis_fastest && !in.take("False")) in.fail_expecting("True or False");
    } else if (key == "shape") {
      take_npy_shape(in, stored.shape);
    } else {
      in.fail({"the key ", escaped(key), " is unknown"});
    }
    if (!in.take(",")) break;
  }
  in.expect("}");
  for (int known = 0; known < key_count; ++known) {
    if (!seen[known]) in.fail({"the key ", escaped(keys[known]), " is missing"});
  }
  in.expect_end();
  return stored;
}

/// Reads the header, and checks it against the file's size. Throws unless the array holds numbers.
LOOMTILE_SHARED_COMPACT stored_tensor read_npy_header(const input_file& file) {
  require_format(file, file_format::npy, ".npy");
  const std::string version = file.text("the version", 6, 2);
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    file.fail({"has the .npy version ", static_cast<unsigned char>(version[0]), ".",
               static_cast<unsigned char>(version[1]), ", but only 1.0, 2.0 and 3.0 are read"});
  }
  const int width = version[0] == 1 ? 2 : 4;
  scanner in = scan_header(file, 8, width, max_npy_header_bytes);
  stored_tensor stored = take_npy_dictionary(in);
  if (stored.element == nullptr) refuse_npy_type(file, stored.type_text);
  stored.begin = in.end_in_file();
  stored.end = stored.begin + bytes_needed(file, "the array", stored);

  const std::string array = join({"the array ", stored.element->name, shape_text(stored.shape)});
  file.require_bytes(array, stored.end);
  if (stored.end < file.size()) {
    file.fail({array, " ends at byte ", stored.end, ", but the file goes on to ", file.size(),
               ": it is damaged, or several arrays were saved into it"});
  }
  return stored;
}

/// The header that NumPy writes for a dense array in this processor's byte order.
LOOMTILE_COMPACT inline std::string npy_header_for(stored_type type, const extents& shape) {
  constexpr std::size_t prefix_bytes = 10;
  constexpr std::size_t alignment = 64;
  const char* order = type.bytes == 1 ? "|" : std::endian::native == std::endian::big ? ">" : "<";
  message text{"{'descr': '", order, spelling_of(type).npy,
               "', 'fortran_order': False, 'shape': ("};
  for (int axis = 0; axis < shape.rank(); ++axis) text.add({axis > 0 ? ", " : "", shape[axis]});
  text.add({shape.rank() == 1 ? ",), }" : "), }"});
  while ((prefix_bytes + text.size + 1) % alignment != 0) text.add({" "});
  text.add({"\n"});

  const char version_and_size[] = {1, 0, static_cast<char>(text.size & 255),
                                   static_cast<char>(text.size >> 8)};
  return join({npy_magic, std::string_view(version_and_size, 4), text.view()});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
