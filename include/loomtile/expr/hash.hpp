// The hash that names nodes. Tuning records store its values, so it must never change.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "loomtile/core/config.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A hash of a node's operator, options, tag and operands' ids, or of a leaf's name and type. With
/// built-in operators it is the same with every compiler.
using node_id = std::uint64_t;

/// The finaliser of SplitMix64, over a running hash.
constexpr node_id mix(node_id hash, std::uint64_t value) {
  hash = (hash ^ value) + 0x9E3779B97F4A7C15U;
  hash = (hash ^ (hash >> 30U)) * 0xBF58476D1CE4E5B9U;
  hash = (hash ^ (hash >> 27U)) * 0x94D049BB133111EBU;
  return hash ^ (hash >> 31U);
}

constexpr node_id mix(node_id hash, std::string_view text) {
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
  return mix(hash, text.size());
}

constexpr node_id mix_all(node_id hash, std::initializer_list<std::uint64_t> values) {
  for (const std::uint64_t value : values) hash = mix(hash, value);
  return hash;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
