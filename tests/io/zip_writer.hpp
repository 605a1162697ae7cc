// Zip archives for the readers' tests, with any fault that a test wants.
#pragma once

#include <doctest/doctest.h>
#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/fixtures.hpp"

namespace io_test {

inline std::string field(std::uint64_t value, std::size_t width) {
  return bytes_of<std::uint64_t>({value}).substr(0, width);
}

struct zip_entry {
  std::string name;
  std::string packed;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
  std::uint64_t method = 0;
  std::uint64_t flags = 0;
  std::string extra{};
};

inline zip_entry stored(const std::string& name, const std::string& plain) {
  return {name, plain, plain.size(),
          crc32_z(0, reinterpret_cast<const Bytef*>(plain.data()), plain.size())};
}

inline zip_entry deflated(const std::string& name, const std::string& plain) {
  std::string packed(compressBound(plain.size()), '\0');
  uLongf length = packed.size();
  REQUIRE(compress(reinterpret_cast<Bytef*>(packed.data()), &length,
                   reinterpret_cast<const Bytef*>(plain.data()), plain.size()) == Z_OK);
  zip_entry entry = stored(name, plain);
  entry.packed = packed.substr(2, length - 6);  // without zlib's own frame
  entry.method = Z_DEFLATED;
  return entry;
}

inline std::string zip_of(const std::vector<zip_entry>& entries) {
  std::string members;
  std::string directory;
  for (const zip_entry& each : entries) {
    const std::string shared = field(45, 2) + field(each.flags, 2) + field(each.method, 2) +
                               field(0, 4) + field(each.checksum, 4) +
                               field(each.packed.size(), 4) + field(each.size, 4) +
                               field(each.name.size(), 2) + field(each.extra.size(), 2);
    directory += "PK\1\2" + field(0, 2) + shared + std::string(10, '\0') +
                 field(members.size(), 4) + each.name + each.extra;
    members += "PK\3\4" + shared + each.name + each.extra + each.packed;
  }
  return members + directory + "PK\5\6" + field(0, 4) + field(entries.size(), 2) +
         field(entries.size(), 2) + field(directory.size(), 4) + field(members.size(), 4) +
         field(0, 2);
}

}  // namespace io_test
