#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "loomtile/core/tensor.hpp"
#include "loomtile/io/catalog.hpp"
#include "loomtile/io/format.hpp"
#include "loomtile/io/input_file.hpp"
#include "loomtile/io/safetensors.hpp"
#include "loomtile/io/stored_tensor.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail::io {

/// The tensors of a weights file. This is the one place that knows which containers there are.
inline catalog read_catalog(const input_file& file) {
  require_format(file, file_format::safetensors, "safetensors");
  return read_safetensors_catalog(file);
}

struct open_weights {
  explicit open_weights(const std::filesystem::path& path)
      : file(path), tensors(read_catalog(file)) {}

  input_file file;
  catalog tensors;
};

}  // namespace detail::io

/// Named tensors in a file whose header has been checked. It holds no tensor's bytes: each `read`
/// fetches them. Copies share the open file, and any number of threads may read at once.
class weights_file {
 public:
  // There is no move, which would leave a weights_file with no file.
  weights_file(const weights_file&) = default;
  weights_file& operator=(const weights_file&) = default;

  bool contains(std::string_view name) const { return open_->tensors.contains(name); }

  /// The name of every tensor, readable or not, sorted by their bytes.
  std::vector<std::string> names() const {
    std::vector<std::string> result;
    for (const auto& entry : open_->tensors) result.push_back(entry.first);
    return result;
  }

  /// The tensor of this name, converted as by `load_npy`. If there is none, the `error` suggests
  /// the nearest name.
  template <class T = float>
    requires detail::io::storable<T>
  tensor<T> read(std::string_view name) const {
    return fetch<T>(name, nullptr);
  }

  /// The same, but it must have these extents, where `dyn` stands for any.
  template <class T = float>
    requires detail::io::storable<T>
  tensor<T> read(std::string_view name, const extents& expected) const {
    return fetch<T>(name, &expected);
  }

 private:
  friend weights_file load_weights(const std::filesystem::path& path);

  explicit weights_file(const std::filesystem::path& path)
      : open_(std::make_shared<const detail::io::open_weights>(path)) {}

  template <class T>
  tensor<T> fetch(std::string_view name, const extents* expected) const {
    const auto& stored = detail::io::find_tensor(open_->file, open_->tensors, name, expected);
    return detail::io::read_tensor<T>(open_->file, detail::io::tensor_label(name), stored);
  }

  std::shared_ptr<const detail::io::open_weights> open_;
};

/// Opens a .safetensors file and checks its header. Every fault throws an `error` that names it.
inline weights_file load_weights(const std::filesystem::path& path) { return weights_file(path); }

}  // namespace loomtile::inline LOOMTILE_ISA
