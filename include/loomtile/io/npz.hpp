// The .npz container: a zip archive with a .npy file for each array, and perhaps other files. As in
// NumPy, a damaged member is reported only when that member is read.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "loomtile/core/error.hpp"
#include "loomtile/io/catalog.hpp"
#include "loomtile/io/checksum.hpp"
#include "loomtile/io/format.hpp"
#include "loomtile/io/input_file.hpp"
#include "loomtile/io/npy_header.hpp"
#include "loomtile/io/ordering.hpp"
#include "loomtile/io/zip.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

class npz_archive {
 public:
  /// Reads the directory of `file`, which must outlive this object.
  LOOMTILE_COMPACT npz_archive(const input_file& file, inflater inflate)
      : file_(file),
        inflate_(inflate),
        directory_(read_zip_directory(file)),
        members_(read_zip_members(file, directory_)) {
    // Appending to an archive may repeat a name. The last counts.
    for (std::size_t index = 0; index < members_.size(); ++index) {
      std::string_view name = members_[index].name;
      const bool has_suffix = ends_with(name, suffix);
      if (has_suffix) name.remove_suffix(suffix.size());
      const auto [entry, is_new] = add_entry(names_, name, index);
      if (!is_new && (has_suffix || is_array(members_[index]))) entry->second = index;
    }
  }
  npz_archive(const npz_archive&) = delete;
  npz_archive& operator=(const npz_archive&) = delete;

  /// Lists the archive's arrays. One that cannot be read is listed with a null `element`. Throws if
  /// this is another kind of archive, or if every array needs zlib.
  LOOMTILE_COMPACT catalog read_catalog() const {
    catalog arrays;
    bool all_need_zlib = inflate_ == nullptr;
    for (const auto& [name, index] : names_) {
      const zip_member& member = members_[index];
      if (!is_array(member)) continue;
      all_need_zlib = all_need_zlib && member.is_deflated();
      add_entry(arrays, name, header_if_readable(member));
    }
    if (arrays.empty()) refuse_other_archive();
    if (!arrays.empty() && all_need_zlib) file_.fail({needs_zlib});
    return arrays;
  }

  /// If a member has this name but `arrays`, the archive's catalog, has no readable tensor for it,
  /// throws the error that says why.
  LOOMTILE_SHARED_COMPACT void require_readable(const catalog& arrays,
                                                std::string_view name) const {
    const zip_member* member = find(name);
    const stored_tensor* listed = look_up(arrays, name);
    if (member != nullptr && (listed == nullptr || listed->element == nullptr))
      read_npy_header(*open(*member));
  }

  /// The .npy file of an array that is in the catalog.
  LOOMTILE_SHARED_COMPACT owned_file open_array(std::string_view name) const {
    const zip_member& member = *find(name);
    owned_file array = open(member);
    // Inflating verifies the checksum too, but only after the tensor has been allocated. A member
    // that claims to be much larger than its packed bytes is verified first, so that a small
    // damaged file cannot cause a huge allocation.
    const bool checks_first = !member.is_deflated() || member.size > 2 * member.packed_size;
    if (checks_first && checksum_of(*array) != member.checksum)
      array->fail({"is damaged: its checksum is wrong"});
    return array;
  }

 private:
  static constexpr std::string_view suffix = ".npy";

  LOOMTILE_COMPACT const zip_member* find(std::string_view name) const {
    const auto found = names_.find(name);
    return found == names_.end() ? nullptr : &members_[found->second];
  }

  owned_file open(const zip_member& member) const { return open_member(file_, member, inflate_); }

  LOOMTILE_COMPACT stored_tensor header_if_readable(const zip_member& member) const {
    try {
      return read_npy_header(*open(member));
    } catch (const error&) {
      return {};
    }
  }

  /// Whether a member is a .npy file. Some writers leave the suffix out, so the bytes decide then.
  /// They also do for `._w.npy`, in which macOS keeps the attributes of `w.npy`.
  LOOMTILE_COMPACT bool is_array(const zip_member& member) const {
    const std::string_view path = member.name;
    if (ends_with(path, suffix) && !has_at(path, path.rfind('/') + 1, "._")) return true;
    try {
      require_format(*open(member), file_format::npy, suffix);
      return true;
    } catch (const error&) {
      return false;
    }
  }

  /// For an archive with no arrays: throws, saying what it is instead. An empty archive is
  /// accepted, because NumPy writes one when it is given no arrays.
  LOOMTILE_COMPACT void refuse_other_archive() const {
    for (const auto& entry : names_) {
      if (ends_with(entry.first, "/data.pkl"))
        file_.fail(
            {"is a PyTorch .pt, which holds a pickle and is not read: save its tensors with "
             "safetensors.torch.save_file"});
    }
    if (members_.empty()) return;
    file_.fail({"is a zip archive, but not an .npz: it holds ",
                escaped(members_[names_.begin()->second].name), ", and no .npy file"});
  }

  const input_file& file_;
  inflater inflate_;
  std::string directory_;
  std::vector<zip_member> members_;
  name_index names_;  ///< each member's place in `members_`, by its name without the suffix
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
