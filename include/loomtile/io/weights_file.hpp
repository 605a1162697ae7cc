#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loomtile/core/tensor.hpp"
#include "loomtile/io/catalog.hpp"
#include "loomtile/io/format.hpp"
#include "loomtile/io/input_file.hpp"
#include "loomtile/io/npz.hpp"
#include "loomtile/io/safetensors.hpp"
#include "loomtile/io/stored_tensor.hpp"
#include "loomtile/io/zip.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail::io {

struct decompression {
  inflater inflate = nullptr;
};

/// The tensors of a weights file. This is the one place that knows which containers there are.
class open_weights {
 public:
  LOOMTILE_COMPACT open_weights(owned_file source, inflater inflate) : file_(std::move(source)) {
    if (format_of(file().text("the start", 0, min_of(file().size(), 64))) == file_format::zip) {
      archive_ = std::make_unique<npz_archive>(file(), inflate);
      archive_->read_catalog().swap(tensors_);
    } else {
      require_format(file(), file_format::safetensors, "safetensors");
      read_safetensors_catalog(file()).swap(tensors_);
    }
  }

  const input_file& file() const { return *file_; }
  const catalog& tensors() const { return tensors_; }

  /// The first arguments are as for `find_tensor`. With `to`, the elements go there and the result
  /// is empty.
  template <class T>
  LOOMTILE_COMPACT tensor<T> read(std::string_view name, const extents* expected,
                                  T* to = nullptr) const {
    if (archive_) archive_->require_readable(tensors_, name);
    const stored_tensor& stored = find_tensor(file(), tensors_, name, expected);
    const owned_file member = archive_ ? archive_->open_array(name) : nullptr;
    const input_file& holder = member ? *member : file();
    if (to == nullptr) return read_tensor<T>(holder, tensor_label(name), stored);
    read_elements(holder, tensor_label(name), stored, to);
    return {};
  }

 private:
  owned_file file_;
  catalog tensors_;
  std::unique_ptr<npz_archive> archive_;  ///< null for safetensors
};

LOOMTILE_SHARED_TEMPLATE(tensor<float> open_weights::read(std::string_view, const extents*, float*)
                             const);
LOOMTILE_SHARED_TEMPLATE(tensor<u8> open_weights::read(std::string_view, const extents*, u8*)
                             const);
LOOMTILE_SHARED_TEMPLATE(tensor<i8> open_weights::read(std::string_view, const extents*, i8*)
                             const);
LOOMTILE_SHARED_TEMPLATE(tensor<i32> open_weights::read(std::string_view, const extents*, i32*)
                             const);

}  // namespace detail::io

/// Named tensors in a file whose header has been checked. It holds no tensor's bytes: each `read`
/// fetches them. Copies share the open file, and any number of threads may read at once.
class weights_file {
 public:
  /// Shares the other's file. There is no move, which would leave one with no file. The first
  /// comes from `load_weights` or `weights_in_memory`.
  weights_file(const weights_file&) = default;
  /// Shares the other's file, in place of its own.
  weights_file& operator=(const weights_file&) = default;

  /// Whether it has a tensor of this name.
  bool contains(std::string_view name) const {
    return detail::io::look_up(open_->tensors(), name) != nullptr;
  }

  /// The name of every tensor, readable or not, sorted by their bytes.
  std::vector<std::string> names() const {
    std::vector<std::string> result;
    for (const auto& entry : open_->tensors()) result.push_back(entry.first);
    return result;
  }

  /// The tensor of this name, converted as by `load_npy`. If there is none, the `error` suggests
  /// the nearest name.
  template <class T = float>
    requires detail::io::storable<T>
  tensor<T> read(std::string_view name) const {
    return open_->read<T>(name, nullptr);
  }

  /// The same, but it must have these extents, where `dyn` stands for any.
  template <class T = float>
    requires detail::io::storable<T>
  tensor<T> read(std::string_view name, const extents& expected) const {
    return open_->read<T>(name, &expected);
  }

 private:
  /// `compile` calls this before it reads a float param, and it throws if the file holds integers.
  /// Those are most likely quantised, and would be wrong without their scale.
  LOOMTILE_COMPACT friend void check_float_param(detail::for_compile /*caller*/,
                                                 const weights_file& weights,
                                                 std::string_view name) {
    const detail::io::open_weights& open = *weights.open_;
    const detail::io::stored_tensor* found = detail::io::look_up(open.tensors(), name);
    const auto* element = found == nullptr ? nullptr : found->element;
    if (element != nullptr && !element->type.is_floating())
      open.file().fail({detail::io::tensor_label(name), " holds ", element->name,
                        ", but its param holds floats: dequantize an integer param, or bind what "
                        "`read` gives"});
  }

  /// `compile` reads a param straight into its place, so that a large one is not held twice. A
  /// derived class may have a `read` of its own, and so goes without.
  template <std::same_as<weights_file> Self, detail::io::storable T>
  friend void read_param(detail::for_compile /*caller*/, const Self& weights, std::string_view name,
                         const extents& shape, T* to) {
    static_cast<void>(weights.open_->read(name, &shape, to));
  }

  friend weights_file load_weights(const std::filesystem::path& path,
                                   detail::io::decompression how);
  friend weights_file weights_in_memory(std::span<const std::byte> bytes);

  LOOMTILE_COMPACT weights_file(detail::io::owned_file file, detail::io::inflater inflate)
      : open_(std::make_shared<const detail::io::open_weights>(std::move(file), inflate)) {}

  std::shared_ptr<const detail::io::open_weights> open_;
};

/// Opens a .safetensors or .npz file and checks its headers. Every fault throws an `error` that
/// names it. For a compressed .npz, pass `with_zlib`. Give the result to `compile`, which binds
/// each param by its name.
LOOMTILE_SHARED_COMPACT weights_file load_weights(const std::filesystem::path& path,
                                                  detail::io::decompression how = {}) {
  return {detail::io::own<detail::io::disk_file>(path), how.inflate};
}

/// As `load_weights`, for such a file's bytes, which must outlive the result.
LOOMTILE_SHARED_COMPACT weights_file weights_in_memory(std::span<const std::byte> bytes) {
  return {detail::io::own<detail::io::memory_file>("the weights in memory", bytes), nullptr};
}

}  // namespace loomtile::inline LOOMTILE_ISA
