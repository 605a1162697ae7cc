// The CRC-32 of zip archives, with no need of zlib.
#pragma once

#include <array>
#include <cstdint>

#include "loomtile/io/input_file.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

LOOMTILE_NOINLINE inline std::uint32_t checksum_of(const input_file& file) {
  static constexpr auto remainders = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit)
        table[byte] = (table[byte] >> 1) ^ (table[byte] % 2 * 0xEDB88320U);
    }
    return table;
  }();
  std::uint32_t sum = ~0U;
  for (index_t offset = 0; offset < file.size(); offset += chunk_bytes) {
    for (const char byte : file.text("it", offset, min_of(chunk_bytes, file.size() - offset)))
      sum = (sum >> 8) ^ remainders[(sum ^ static_cast<std::uint8_t>(byte)) & 0xFFU];
  }
  return ~sum;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
