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

/// Maps names to numbers. It also serves as a set of names, because each further type of container
/// would have to be compiled.
using name_index = std::map<std::string, std::size_t, by_name>;

/// Adds an entry unless its name is taken, as `emplace` does. The name is passed as a view because,
/// for a `std::string`, libstdc++ compiles twice as much code.
template <class Value>
auto add_entry(std::map<std::string, Value, by_name>& map, std::string_view name, Value value) {
  return map.emplace(name, std::move(value));
}

/// Sorts by `<`, with the C library's sort, which unlike `std::sort` needs no compiling.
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
