// The directory of a zip archive, with or without the 64-bit extensions, and its members as files.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loomtile/io/input_file.hpp"
#include "loomtile/io/stored_type.hpp"
#include "loomtile/io/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

inline constexpr index_t max_zip_directory_bytes = index_t{1} << 24;
/// The most that deflate can pack into a byte.
inline constexpr index_t max_deflate_ratio = 1032;
inline constexpr index_t max_inflated_bytes = index_t{1} << 32;

struct zip_member {
  std::string name;
  bool is_deflated = false;
  std::uint32_t checksum = 0;
  index_t size = 0;
  index_t packed_size = 0;
  index_t begin = 0;  ///< of its packed bytes
};

/// Makes a reader of a deflated member. zlib.hpp has one.
using inflater = input_file::reader (*)(const input_file& archive, const zip_member& member);

/// Takes little-endian fields from a record.
class zip_fields {
 public:
  zip_fields(const input_file& file, std::string_view bytes) : file_(file), rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string_view take_bytes(index_t count) {
    if (std::cmp_greater(count, rest_.size())) damaged("a record is cut short");
    const std::string_view taken = rest_.substr(0, static_cast<std::size_t>(count));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  index_t take(int width) {
    const std::uint64_t value = bits_at(take_bytes(width).data(), width, std::endian::little);
    if (value > std::uint64_t{max_elements}) damaged("a size is over the limit of 2^48");
    return static_cast<index_t>(value);
  }
  /// Takes a record's signature, and passes over `skipped` bytes after it.
  void expect(std::string_view signature, int skipped) {
    if (take_bytes(4) != signature) damaged("a record is not where its directory says");
    take_bytes(skipped);
  }
  [[noreturn]] void damaged(std::string_view how) const {
    file_.fail({"is a damaged zip archive: ", how});
  }

 private:
  const input_file& file_;
  std::string_view rest_;
};

inline std::string read_zip_directory(const input_file& file) {
  constexpr index_t end_record = 22;
  constexpr index_t locator = 20;
  const index_t length = least(file.size(), locator + end_record + 0xFFFF);
  const std::string tail = file.text("the end", file.size() - length, length);
  const std::size_t found =
      length < end_record ? std::string::npos
                          : tail.rfind("PK\5\6", static_cast<std::size_t>(length - end_record));
  if (found == std::string::npos)
    file.fail(
        {"is truncated: it is a zip archive, such as an .npz or a PyTorch .pt, with no directory"});

  zip_fields end(file, std::string_view(tail).substr(found + 12));
  index_t size = end.take(4);
  index_t begin = end.take(4);
  if (found >= locator && tail.compare(found - locator, 4, "PK\6\7") == 0) {
    const index_t place =
        zip_fields(file, std::string_view(tail).substr(found - locator + 8)).take(8);
    const std::string record = file.text("the directory's end", place, 56);
    zip_fields wide(file, record);
    wide.expect("PK\6\6", 36);
    size = wide.take(8);
    begin = wide.take(8);
  }
  if (size > max_zip_directory_bytes)
    file.fail(
        {"claims a directory of ", size, " bytes, over the limit of ", max_zip_directory_bytes});
  return file.text("the directory", begin, size);
}

/// Its `begin` is still that of its header.
inline zip_member take_zip_entry(const input_file& file, zip_fields& in) {
  zip_member member;
  in.expect("PK\1\2", 4);
  const bool is_encrypted = in.take(2) % 2 == 1;
  const index_t method = in.take(2);
  in.take_bytes(4);
  member.is_deflated = method == 8;
  member.checksum = static_cast<std::uint32_t>(in.take(4));
  member.packed_size = in.take(4);
  member.size = in.take(4);
  const index_t lengths[] = {in.take(2), in.take(2), in.take(2)};
  in.take_bytes(8);
  member.begin = in.take(4);
  member.name = in.take_bytes(lengths[0]);
  for (zip_fields extras(file, in.take_bytes(lengths[1])); !extras.empty();) {
    const bool has_wide_sizes = extras.take(2) == 1;
    zip_fields extra(file, extras.take_bytes(extras.take(2)));
    for (index_t* field : {&member.size, &member.packed_size, &member.begin}) {
      if (has_wide_sizes && *field == 0xFFFFFFFF) *field = extra.take(8);
    }
  }
  in.take_bytes(lengths[2]);
  if (is_encrypted || (method != 0 && method != 8))
    file.fail({"its member ", escaped(member.name),
               " is encrypted, or packed by a method other than deflate"});
  if (member.is_deflated ? member.size > member.packed_size * max_deflate_ratio
                         : member.size != member.packed_size)
    in.damaged(join({"its member ", escaped(member.name), " claims ", member.size, " bytes from ",
                     member.packed_size}));
  if (member.is_deflated && member.size > max_inflated_bytes)
    file.fail({"its member ", escaped(member.name), " unpacks to ", member.size,
               " bytes, over the limit of ", max_inflated_bytes, ": save it uncompressed"});
  return member;
}

/// In the file's order. No two share bytes, so a small archive cannot pose as a vast one.
inline std::vector<zip_member> read_zip_members(const input_file& file) {
  const std::string directory = read_zip_directory(file);
  std::vector<zip_member> members;
  for (zip_fields in(file, directory); !in.empty();) members.push_back(take_zip_entry(file, in));
  std::ranges::sort(members, {}, &zip_member::begin);
  index_t covered = 0;
  for (zip_member& member : members) {
    constexpr index_t header_bytes = 30;
    const std::string header = file.text("a member's header", member.begin, header_bytes);
    zip_fields in(file, header);
    if (member.begin < covered) in.damaged("two members overlap");
    in.expect("PK\3\4", 22);
    member.begin += header_bytes + in.take(2);
    member.begin += in.take(2);
    covered = member.begin + member.packed_size;
    file.require_bytes(join({"its member ", escaped(member.name)}), covered);
  }
  return members;
}

/// It refers to both arguments, and is for one thread.
inline input_file open_member(const input_file& archive, const zip_member& member,
                              inflater inflate) {
  std::string name = join({archive.name(), ": ", escaped(member.name)});
  if (!member.is_deflated) {
    return {std::move(name), member.size,
            [&](const input_file& /*own*/, index_t offset, index_t count, void* to) {
              archive.read(member.begin + offset, count, to);
            }};
  }
  if (inflate == nullptr)
    archive.fail(
        {"is compressed: include <loomtile/zlib.hpp>, link zlib, and write load_weights(path, "
         "with_zlib)"});
  return {std::move(name), member.size, inflate(archive, member)};
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
