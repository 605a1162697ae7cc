// Sorting and look-up for the readers, in forms that add little to a program's build time.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "loomtile/core/extents.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

struct by_name {
  using is_transparent = void;
  LOOMTILE_NOINLINE bool operator()(std::string_view a, std::string_view b) const {
    return a.compare(b) < 0;
  }
};

/// A number for each name. Each type of map is compiled anew, so this one also serves as a set.
using name_index = std::map<std::string, std::size_t, by_name>;

/// As `emplace`. Given a key of another type than its own, a map takes a path with half the code.
template <class Value>
auto add_entry(std::map<std::string, Value, by_name>& map, std::string_view name, Value value) {
  return map.emplace(name, std::move(value));
}

/// Sorts by `<`. The C library's sort is compiled already, which `std::sort` is not.
template <class T>
  requires std::is_trivially_copyable_v<T>
void sort_ascending(std::vector<T>& items) {
  if (items.empty()) return;
  std::qsort(items.data(), items.size(), sizeof(T), [](const void* first, const void* second) {
    const T& a = *static_cast<const T*>(first);
    const T& b = *static_cast<const T*>(second);
    return a < b ? -1 : static_cast<int>(b < a);
  });
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
