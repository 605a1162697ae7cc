// The .npz container: a zip archive with a .npy file for each array, and perhaps other files. As in
// NumPy, a fault in a member matters only to whoever asks for that member.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "loomtile/core/error.hpp"
#include "loomtile/io/catalog.hpp"
#include "loomtile/io/checksum.hpp"
#include "loomtile/io/format.hpp"
#include "loomtile/io/input_file.hpp"
#include "loomtile/io/npy_header.hpp"
#include "loomtile/io/zip.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

class npz_archive {
 public:
  /// Reads the directory of `file`, which must outlive this object.
  npz_archive(const input_file& file, inflater inflate) : file_(file), inflate_(inflate) {
    // Appending to an archive may repeat a name. The last counts.
    for (const zip_member& member : read_zip_members(file)) {
      std::string_view name = member.name;
      if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
      const auto [entry, is_new] = members_.try_emplace(std::string(name), member);
      if (!is_new && (name != member.name || is_array(member))) entry->second = member;
    }
  }

  /// Its arrays, of which one that cannot be read has no `element`. Throws if this is another kind
  /// of archive, or if every array needs zlib.
  catalog read_catalog() const {
    catalog arrays;
    bool all_need_zlib = inflate_ == nullptr;
    for (const auto& [name, member] : members_) {
      if (!is_array(member)) continue;
      all_need_zlib = all_need_zlib && member.is_deflated();
      stored_tensor& stored = arrays[name];
      succeeds([&, &source = member] { stored = read_npy_header(open(source)); });
    }
    if (arrays.empty()) refuse_other_archive();
    if (!arrays.empty() && all_need_zlib) file_.fail({needs_zlib});
    return arrays;
  }

  /// `arrays` is its catalog. The rest is as for `find_tensor`.
  template <class T>
  tensor<T> read(const catalog& arrays, std::string_view name, const extents* expected) const {
    const auto found = members_.find(name);
    const auto listed = arrays.find(name);
    if (found != members_.end() && (listed == arrays.end() || listed->second.element == nullptr))
      read_npy_header(open(found->second));  // throws the cause
    const stored_tensor& stored = find_tensor(file_, arrays, name, expected);
    const zip_member& member = found->second;
    const input_file array = open(member);
    // Inflating checks the sum too, but only once the tensor has its memory. That is too late for
    // a member that claims much more than the file holds.
    const bool checks_first = !member.is_deflated() || member.size > 2 * member.packed_size;
    if (checks_first && checksum_of(array) != member.checksum)
      array.fail({"is damaged: its checksum is wrong"});
    return read_tensor<T>(array, tensor_label(name), stored);
  }

 private:
  static constexpr std::string_view suffix = ".npy";

  static bool succeeds(auto action) {
    try {
      action();
      return true;
    } catch (const error&) {
      return false;
    }
  }

  input_file open(const zip_member& member) const { return open_member(file_, member, inflate_); }

  /// Some writers leave the suffix out. macOS keeps the attributes of `w.npy` in `._w.npy`.
  bool is_array(const zip_member& member) const {
    const std::string_view path = member.name;
    if (path.ends_with(suffix) && !path.substr(path.rfind('/') + 1).starts_with("._")) return true;
    return succeeds([&] { require_format(open(member), file_format::npy, suffix); });
  }

  /// An archive with no members at all is what NumPy writes for no arrays.
  void refuse_other_archive() const {
    for (const auto& entry : members_) {
      if (entry.first.ends_with("/data.pkl"))
        file_.fail(
            {"is a PyTorch .pt, which holds a pickle and is not read: save its tensors with "
             "safetensors.torch.save_file"});
    }
    if (members_.empty()) return;
    file_.fail({"is a zip archive, but not an .npz: it holds ",
                escaped(members_.begin()->second.name), ", and no .npy file"});
  }

  const input_file& file_;
  inflater inflate_;
  std::map<std::string, zip_member, std::less<>> members_;  ///< by their names without the suffix
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
