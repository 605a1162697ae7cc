// The directory of a zip archive, with or without the 64-bit extensions, and its members as files.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loomtile/io/input_file.hpp"
#include "loomtile/io/ordering.hpp"
#include "loomtile/io/stored_type.hpp"
#include "loomtile/io/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

inline constexpr index_t max_zip_directory_bytes = index_t{1} << 24;
/// The most that deflate can pack into a byte.
inline constexpr index_t max_deflate_ratio = 1032;
inline constexpr index_t max_inflated_bytes = index_t{1} << 32;

inline constexpr std::string_view damaged_zip = "is a damaged zip archive: ";
inline constexpr std::string_view needs_zlib =
    "is compressed: include <loomtile/zlib.hpp>, link zlib, and write load_weights(path, "
    "with_zlib)";

/// What the directory says of a member. `open_member` checks it.
struct zip_member {
  bool is_stored() const { return method == 0; }
  bool is_deflated() const { return method == 8; }

  std::string_view name;  ///< within the directory's bytes
  bool is_encrypted = false;
  index_t method = 0;
  std::uint32_t checksum = 0;
  index_t size = 0;
  index_t packed_size = 0;
  index_t header = 0;  ///< the offset of its local header, which its packed bytes follow
  index_t limit = 0;   ///< the offset of the next member's header
};

/// Opens a deflated member whose packed bytes start at `begin`, under the name that errors will
/// give it. zlib.hpp has such a function.
using inflater = owned_file (*)(std::string_view name, const input_file& archive,
                                const zip_member& member, index_t begin);

/// A member that is not compressed, which is a range of its archive's bytes.
class stored_member final : public input_file {
 public:
  stored_member(std::string_view name, const input_file& archive, index_t begin, index_t size)
      : input_file(name, size), archive_(archive), begin_(begin) {}

 private:
  void copy(index_t offset, index_t count, void* to) const override {
    archive_.read(begin_ + offset, count, to);
  }

  const input_file& archive_;
  index_t begin_;
};

/// Takes little-endian fields from a record.
class zip_fields {
 public:
  zip_fields(const input_file& file, std::string_view bytes) : file_(file), rest_(bytes) {}

  index_t bytes_left() const { return std::ssize(rest_); }

  LOOMTILE_COMPACT std::string_view take_bytes(index_t count) {
    if (count > bytes_left()) damaged("a record is cut short");
    const std::string_view taken = rest_.substr(0, static_cast<std::size_t>(count));
    rest_.remove_prefix(taken.size());
    return taken;
  }
  LOOMTILE_COMPACT index_t take(int width) {
    const std::uint64_t value = bits_at(take_bytes(width).data(), width, std::endian::little);
    if (value > std::uint64_t{max_elements}) damaged("a size is over the limit of 2^48");
    return static_cast<index_t>(value);
  }
  /// Takes a record's signature, and passes over `skipped` bytes after it.
  LOOMTILE_COMPACT void expect(std::string_view signature, int skipped) {
    if (take_bytes(4) != signature) damaged("a record is not where its directory says");
    take_bytes(skipped);
  }
  [[noreturn]] LOOMTILE_COMPACT void damaged(std::string_view how) const {
    file_.fail({damaged_zip, how});
  }

 private:
  const input_file& file_;
  std::string_view rest_;
};

LOOMTILE_COMPACT inline std::string read_zip_directory(const input_file& file) {
  constexpr index_t end_record = 22;
  constexpr index_t locator = 20;
  const index_t length = min_of(file.size(), locator + end_record + 0xFFFF);
  const std::string bytes = file.text("the end", file.size() - length, length);
  const std::string_view tail = bytes;
  const std::size_t found =
      length < end_record ? std::string::npos
                          : tail.rfind("PK\5\6", static_cast<std::size_t>(length - end_record));
  if (found == std::string::npos)
    file.fail(
        {"is truncated: it is a zip archive, such as an .npz or a PyTorch .pt, with no directory"});

  zip_fields end(file, tail.substr(found + 12));
  index_t size = end.take(4);
  index_t begin = end.take(4);
  if (found >= locator && has_at(tail, found - locator, "PK\6\7")) {
    const index_t place = zip_fields(file, tail.substr(found - locator + 8)).take(8);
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

LOOMTILE_COMPACT inline zip_member take_zip_entry(const input_file& file, zip_fields& in) {
  zip_member member;
  in.expect("PK\1\2", 4);
  member.is_encrypted = in.take(2) % 2 == 1;
  member.method = in.take(2);
  in.take_bytes(4);
  member.checksum = static_cast<std::uint32_t>(in.take(4));
  member.packed_size = in.take(4);
  member.size = in.take(4);
  const index_t lengths[] = {in.take(2), in.take(2), in.take(2)};
  in.take_bytes(8);
  member.header = in.take(4);
  member.name = in.take_bytes(lengths[0]);
  // Fewer than four bytes cannot hold an extra field's tag and size, so they are padding.
  for (zip_fields extras(file, in.take_bytes(lengths[1])); extras.bytes_left() >= 4;) {
    const bool has_wide_sizes = extras.take(2) == 1;
    zip_fields extra(file, extras.take_bytes(extras.take(2)));
    for (index_t* field : {&member.size, &member.packed_size, &member.header}) {
      if (has_wide_sizes && *field == 0xFFFFFFFF) *field = extra.take(8);
    }
  }
  in.take_bytes(lengths[2]);
  return member;
}

/// Lists the members in the directory's order. Each gets a `limit`, so that no two can share bytes.
/// Otherwise a small archive could unpack the same bytes any number of times.
LOOMTILE_COMPACT inline std::vector<zip_member> read_zip_members(const input_file& file,
                                                                 std::string_view directory) {
  std::vector<zip_member> members;
  std::vector<index_t> headers;
  for (zip_fields in(file, directory); in.bytes_left() > 0;) {
    const zip_member member = take_zip_entry(file, in);
    members.push_back(member);
    headers.push_back(index_t{member.header});
  }
  headers.push_back(std::numeric_limits<index_t>::max());
  sort_ascending(headers);
  for (zip_member& member : members)
    member.limit = std::lower_bound(headers.begin(), headers.end(), member.header)[1];
  return members;
}

LOOMTILE_COMPACT inline std::string name_of_zip_method(index_t method) {
  static constexpr std::pair<index_t, const char*> names[] = {
      {9, "Deflate64"}, {12, "bzip2"}, {14, "LZMA"}, {93, "Zstandard"}, {95, "xz"}, {98, "PPMd"}};
  for (const auto& [number, name] : names) {
    if (number == method) return join({name});
  }
  return join({"the zip method ", method});
}

/// Throws unless a member can be unpacked, within the limits.
LOOMTILE_COMPACT inline void check_zip_member(const input_file& archive, const zip_member& member,
                                              std::string_view label) {
  if (member.is_encrypted) archive.fail({label, " is encrypted: save it without a password"});
  if (!member.is_stored() && !member.is_deflated())
    archive.fail({label, " is packed by ", name_of_zip_method(member.method),
                  ", a method other than deflate: save it with numpy.savez or savez_compressed"});
  if (member.is_deflated() ? member.size > member.packed_size * max_deflate_ratio
                           : member.size != member.packed_size)
    archive.fail({damaged_zip, label, " claims ", member.size, " bytes from ", member.packed_size});
  if (member.is_deflated() && member.size > max_inflated_bytes)
    archive.fail({label, " unpacks to ", member.size, " bytes, over the limit of ",
                  max_inflated_bytes, ": save it uncompressed"});
}

/// Where a member's packed bytes begin. Throws if they run past the end of the file, or into the
/// next member.
LOOMTILE_COMPACT inline index_t find_packed_bytes(const input_file& archive,
                                                  const zip_member& member,
                                                  std::string_view label) {
  constexpr index_t fixed_bytes = 30;
  const std::string header = archive.text(label, member.header, fixed_bytes);
  zip_fields in(archive, header);
  in.expect("PK\3\4", 22);
  const index_t begin = member.header + fixed_bytes + in.take(2) + in.take(2);
  archive.require_bytes(label, begin + member.packed_size);
  if (begin + member.packed_size > member.limit)
    archive.fail({damaged_zip, label, " overlaps another"});
  return begin;
}

/// Opens a member as a file. `archive` and `member` must outlive the result, and only one thread
/// may read it.
LOOMTILE_COMPACT inline owned_file open_member(const input_file& archive, const zip_member& member,
                                               inflater inflate) {
  const std::string shown = escaped(member.name);
  const std::string label = join({"its member ", shown});
  check_zip_member(archive, member, label);
  const index_t begin = find_packed_bytes(archive, member, label);
  const std::string name = join({archive.name(), ": ", shown});
  if (member.is_stored()) return own<stored_member>(name, archive, begin, member.size);
  if (inflate == nullptr) fail({name, ": ", needs_zlib});
  return inflate(name, archive, member, begin);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
