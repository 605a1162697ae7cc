// Files for the readers' tests, put together byte by byte with no help from the library.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "loomtile/io.hpp"

namespace io_test {

/// A new, empty folder, removed with this object.
class scratch_folder {
 public:
  scratch_folder() {
    std::random_device random;
    do {
      path_ = std::filesystem::temp_directory_path() / ("loomtile-" + std::to_string(random()));
    } while (!std::filesystem::create_directory(path_));
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

  /// Makes a new file of these bytes, in place of any other of that name.
  std::filesystem::path write(std::string_view bytes, std::string_view name = "sample") const {
    std::filesystem::path file = path_ / name;
    std::filesystem::remove(file);
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
  }

  std::ptrdiff_t entries() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

 private:
  std::filesystem::path path_;
};

inline std::string contents_of(const std::filesystem::path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

template <class T>
std::string bytes_of(const std::vector<T>& values, std::endian order = std::endian::little) {
  std::string bytes;
  for (const T& value : values) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
    if (order != std::endian::native) std::reverse(bytes.end() - sizeof(T), bytes.end());
  }
  return bytes;
}

inline std::string npy_with_header(const std::string& header, const std::string& data = "",
                                   char version = 1) {
  const std::string size = bytes_of<std::uint64_t>({header.size()}).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + size + header + data;
}

inline std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                       bool fortran = false) {
  return npy_with_header("{'descr': '" + type + "', 'fortran_order': " +
                             (fortran ? "True" : "False") + ", 'shape': " + shape + ", }\n",
                         data);
}

inline std::string safetensors(const std::string& header, const std::string& data = "") {
  return bytes_of<std::uint64_t>({header.size()}) + header + data;
}

struct named_tensor {
  std::string name;  // as JSON, without the quotes
  std::string type;
  std::string shape;
  std::string data;
};

inline std::string safetensors_of(const std::vector<named_tensor>& tensors) {
  std::string header = "{";
  std::string data;
  for (const named_tensor& tensor : tensors) {
    if (header.size() > 1) header += ',';
    header += '"' + tensor.name + R"(":{"dtype":")" + tensor.type + R"(","shape":)" + tensor.shape +
              R"(,"data_offsets":[)" + std::to_string(data.size()) + ',' +
              std::to_string(data.size() + tensor.data.size()) + "]}";
    data += tensor.data;
  }
  return safetensors(header + '}', data);
}

template <class T>
std::vector<T> values_of(const loomtile::tensor<T>& tensor) {
  return std::vector<T>(tensor.begin(), tensor.end());
}

/// Checks that `action` throws a loomtile::error that begins with `path` and has all these parts.
void check_refusal(const std::filesystem::path& path, std::initializer_list<std::string_view> parts,
                   auto&& action) {
  std::string message = "nothing was thrown";
  try {
    action();
  } catch (const loomtile::error& error) {
    message = error.what();
  }
  CAPTURE(message);
  CHECK(message.starts_with(path.string() + ": "));
  for (const std::string_view part : parts) {
    CHECK_MESSAGE(message.find(part) != std::string::npos, std::string(part));
  }
}

template <class T = float>
void check_npy_refused(std::string_view bytes, std::initializer_list<std::string_view> parts) {
  const scratch_folder folder;
  const std::filesystem::path path = folder.write(bytes);
  check_refusal(path, parts, [&] { loomtile::load_npy<T>(path); });
}

inline void check_weights_refused(std::string_view bytes,
                                  std::initializer_list<std::string_view> parts) {
  const scratch_folder folder;
  const std::filesystem::path path = folder.write(bytes);
  check_refusal(path, parts, [&] { loomtile::load_weights(path); });
}

}  // namespace io_test
