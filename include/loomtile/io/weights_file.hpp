#pragma once

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loomtile/core/tensor.hpp"
#include "loomtile/io/catalog.hpp"
#include "loomtile/io/checksum.hpp"
#include "loomtile/io/format.hpp"
#include "loomtile/io/input_file.hpp"
#include "loomtile/io/npy_header.hpp"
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
  open_weights(input_file source, inflater inflate) : file(std::move(source)), inflate_(inflate) {
    if (format_of(file.text("the start", 0, least(file.size(), 64))) == file_format::zip) {
      read_npz();
    } else {
      require_format(file, file_format::safetensors, "safetensors");
      tensors = read_safetensors_catalog(file);
    }
  }

  template <class T>
  tensor<T> read(std::string_view name, const extents* expected) const {
    const stored_tensor& stored = find_tensor(file, tensors, name, expected);
    if (members_.empty()) return read_tensor<T>(file, tensor_label(name), stored);
    const zip_member& member = members_.find(name)->second;
    const input_file array = open_member(file, member, inflate_);
    // Inflating checks the sum too, but only once the tensor has its memory. That is too late for
    // a member that claims much more than the file holds.
    const bool checks_first = !member.is_deflated || member.size > 2 * member.packed_size;
    if (checks_first && checksum_of(array) != member.checksum)
      array.fail({"is damaged: its checksum is wrong"});
    return read_tensor<T>(array, tensor_label(name), stored);
  }

  input_file file;
  catalog tensors;

 private:
  void read_npz() {
    const std::vector<zip_member> members = read_zip_members(file);
    for (const zip_member& member : members) {
      if (member.name.ends_with("data.pkl"))
        file.fail(
            {"is a PyTorch .pt, which holds a pickle and is not read: save its tensors with "
             "safetensors.torch.save_file"});
    }
    for (const zip_member& member : members) {
      if (!member.name.ends_with(".npy"))
        file.fail({"is a zip archive, but not an .npz: it holds ", escaped(member.name)});
      const std::string name = member.name.substr(0, member.name.size() - 4);
      if (!members_.emplace(name, member).second) file.fail({"has ", tensor_label(name), " twice"});
      const input_file array = open_member(file, member, inflate_);
      require_format(array, file_format::npy, ".npy");
      tensors.emplace(name, read_npy_header(array, /*may_be_unreadable=*/true));
    }
  }

  inflater inflate_;
  std::map<std::string, zip_member, std::less<>> members_;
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
    return open_->read<T>(name, nullptr);
  }

  /// The same, but it must have these extents, where `dyn` stands for any.
  template <class T = float>
    requires detail::io::storable<T>
  tensor<T> read(std::string_view name, const extents& expected) const {
    return open_->read<T>(name, &expected);
  }

 private:
  /// For `compile`. Integers are most likely quantised, and would be wrong without their scale.
  friend void check_float_param(detail::for_compile /*caller*/, const weights_file& weights,
                                std::string_view name) {
    const detail::io::open_weights& open = *weights.open_;
    const auto found = open.tensors.find(name);
    const auto* element = found == open.tensors.end() ? nullptr : found->second.element;
    if (element != nullptr && !element->type.is_floating())
      open.file.fail({detail::io::tensor_label(name), " holds ", element->name,
                      ", but its param holds floats: dequantize an integer param, or bind what "
                      "`read` gives"});
  }

  friend weights_file load_weights(const std::filesystem::path& path,
                                   detail::io::decompression how);
  friend weights_file weights_in_memory(std::span<const std::byte> bytes);

  weights_file(detail::io::input_file file, detail::io::inflater inflate)
      : open_(std::make_shared<const detail::io::open_weights>(std::move(file), inflate)) {}

  std::shared_ptr<const detail::io::open_weights> open_;
};

/// Opens a .safetensors or .npz file and checks its headers. Every fault throws an `error` that
/// names it. For a compressed .npz, pass `with_zlib`.
inline weights_file load_weights(const std::filesystem::path& path,
                                 detail::io::decompression how = {}) {
  return {detail::io::input_file(path), how.inflate};
}

/// The same for such a file's bytes, which must outlive the result.
inline weights_file weights_in_memory(std::span<const std::byte> bytes) {
  const auto copy = [bytes](const auto& /*file*/, index_t offset, index_t count, void* to) {
    std::memcpy(to, bytes.data() + offset, static_cast<std::size_t>(count));
  };
  return {{"the weights in memory", std::ssize(bytes), copy}, nullptr};
}

}  // namespace loomtile::inline LOOMTILE_ISA
