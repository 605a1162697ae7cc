// The header of a .npy file: a magic number, a version, a size, and a Python dictionary.
#pragma once

#include <bit>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>

#include "loomtile/io/format.hpp"
#include "loomtile/io/scanner.hpp"
#include "loomtile/io/stored_tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

inline constexpr index_t max_npy_header_bytes = index_t{1} << 20;

/// A Python string with no escapes, which is all that the header of an array of numbers has.
inline std::string take_python_string(scanner& in) {
  in.take("u");  // Python 2's mark for Unicode
  const std::string_view quote = in.next_is("\"") ? "\"" : "'";
  if (!in.take(quote)) in.fail_expecting("a string");
  std::string text;
  while (!in.take_byte_of(quote)) text.push_back(in.take_byte("the end of a string"));
  return text;
}

/// Calls `take_item()` at each item of a tuple or a dictionary, which may end with a comma.
void take_python_items(scanner& in, std::string_view open, std::string_view close,
                       auto&& take_item) {
  in.expect(open);
  do {
    if (in.next_is(close)) break;
    take_item();
  } while (in.take(","));
  in.expect(close);
}

/// The type that NumPy spells so, without its byte order, or null.
inline const type_spelling* find_npy_type(std::string_view code) {
  if (code.empty() || code.find(' ') != std::string_view::npos) return nullptr;
  const std::string word = join({" ", code, " "});
  for (const type_spelling& row : type_spellings) {
    if (join({" ", row.npy, " ", row.npy_aliases, " "}).find(word) != std::string::npos)
      return &row;
  }
  return nullptr;
}

/// Takes a type such as `'<f4'`, `'<f'` or `'float32'`.
inline void take_npy_type(scanner& in, stored_tensor& stored) {
  if (in.next_is("[")) in.file().fail({"holds a structured array: save each field by itself"});
  stored.type_text = take_python_string(in);
  std::string_view code = stored.type_text;
  stored.byte_order = code.starts_with('<')   ? std::endian::little
                      : code.starts_with('>') ? std::endian::big
                                              : std::endian::native;
  if (code.find_first_of("<>=|") == 0) code.remove_prefix(1);
  stored.element = find_npy_type(code);
}

[[noreturn]] inline void refuse_npy_type(const input_file& file, const std::string& type) {
  if (type.find('O') < 2 || type.starts_with("object"))
    file.fail({"holds pickled Python objects, which are not read: save an array of numbers"});
  file.fail({"has the element type ", escaped(type),
             ", but only bool, integers, float16, float32 and float64 are read"});
}

inline stored_tensor take_npy_dictionary(scanner& in) {
  stored_tensor stored;
  std::set<std::string> keys;
  take_python_items(in, "{", "}", [&] {
    const std::string key = take_python_string(in);
    if (!keys.insert(key).second) in.fail({"the key ", escaped(key), " appears twice"});
    in.expect(":");
    if (key == "descr") {
      take_npy_type(in, stored);
    } else if (key == "fortran_order") {
      stored.first_axis_fastest = in.take("True");
      if (!stored.first_axis_fastest && !in.take("False")) in.fail_expecting("True or False");
    } else if (key == "shape") {
      take_python_items(in, "(", ")", [&] {
        take_extent(in, stored.shape);
        in.take_byte_of("L");  // Python 2's mark for a long integer
      });
    } else {
      in.fail({"the key ", escaped(key), " is unknown"});
    }
  });
  for (const char* key : {"descr", "fortran_order", "shape"}) {
    if (!keys.contains(key)) in.fail({"the key ", escaped(key), " is missing"});
  }
  in.expect_end();
  return stored;
}

/// Reads the header, and checks it against the file's size. Throws unless it is one of numbers.
inline stored_tensor read_npy_header(const input_file& file) {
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
inline std::string npy_header_for(stored_type type, const extents& shape) {
  constexpr std::size_t prefix_bytes = 10;
  constexpr std::size_t alignment = 64;
  const char* order = type.bytes == 1 ? "|" : std::endian::native == std::endian::big ? ">" : "<";
  std::string text =
      join({"{'descr': '", order, spelling_of(type).npy, "', 'fortran_order': False, 'shape': ("});
  for (int axis = 0; axis < shape.rank(); ++axis) text += join({axis > 0 ? ", " : "", shape[axis]});
  text += shape.rank() == 1 ? ",), }" : "), }";
  text.append(alignment - 1 - (prefix_bytes + text.size()) % alignment, ' ').push_back('\n');

  std::string header(npy_magic);
  header.append({1, 0, static_cast<char>(text.size() & 255), static_cast<char>(text.size() >> 8)});
  return header + text;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
