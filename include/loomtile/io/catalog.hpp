// The named tensors of a weights file, whatever its container, and finding one of them.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "loomtile/io/stored_tensor.hpp"
#include "loomtile/io/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// A container format is a function that makes one of these from a file, and checks it.
using catalog = std::map<std::string, stored_tensor, std::less<>>;

/// How messages refer to a tensor.
inline std::string tensor_label(std::string_view name) {
  return join({"the tensor ", escaped(name)});
}

/// Whether `shape` is `expected`, in which `dyn` stands for any extent.
inline bool has_extents(const stored_shape& shape, const extents& expected) {
  if (std::cmp_not_equal(shape.size(), expected.rank())) return false;
  const index_t* wanted = expected.begin();
  for (const index_t extent : shape) {
    if (*wanted != dyn && *wanted != extent) return false;
    ++wanted;
  }
  return true;
}

/// How unlike two names are. One that only adds a scope, as a wrapped model's "module." does, is
/// nearer than any misspelling.
inline index_t name_distance(std::string_view a, std::string_view b) {
  if (a.size() < b.size()) std::swap(a, b);
  const bool adds_scope =
      a.size() > b.size() && a.ends_with(b) && a[a.size() - b.size() - 1] == '.';
  return adds_scope ? 0 : edit_distance(a, b);
}

/// The entry, other than that of `name` itself, whose name is most like it. Among equals, one with
/// the `expected` extents wins. Null if there is no other.
inline const catalog::value_type* nearest_entry(const catalog& tensors, std::string_view name,
                                                const extents* expected) {
  const catalog::value_type* nearest = nullptr;
  index_t lowest_cost = 0;
  for (const catalog::value_type& entry : tensors) {
    if (entry.first == name) continue;
    const bool fits = expected != nullptr && has_extents(entry.second.shape, *expected);
    const index_t cost = 2 * name_distance(name, entry.first) + (fits ? 0 : 1);
    if (nearest != nullptr && cost >= lowest_cost) continue;
    nearest = &entry;
    lowest_cost = cost;
  }
  return nearest;
}

/// The tensor of this name and, unless `expected` is null, these extents. Throws if there is none.
inline const stored_tensor& find_tensor(const input_file& file, const catalog& tensors,
                                        std::string_view name, const extents* expected) {
  const auto found = tensors.find(name);
  std::string fault;
  if (found == tensors.end()) {
    fault = join({"has no tensor ", escaped(name)});
    if (expected != nullptr) fault += join({" (expected with the extents ", *expected, ")"});
    if (tensors.empty()) fault += ", nor any other";
  } else if (expected == nullptr || has_extents(found->second.shape, *expected)) {
    return found->second;
  } else {
    fault = join({tensor_label(name), " has the extents ", shape_text(found->second.shape),
                  ", but ", *expected, " are expected"});
    if (std::ranges::is_permutation(found->second.shape, *expected))
      fault += " (are its axes in another order?)";
  }
  const catalog::value_type* nearest = nearest_entry(tensors, name, expected);
  if (nearest == nullptr) file.fail({fault});
  const stored_tensor& other = nearest->second;
  file.fail({fault, "; the nearest ", found == tensors.end() ? "" : "other ", "name is ",
             escaped(nearest->first),
             other.element == nullptr ? ", which cannot be read"
                                      : ", with the extents " + shape_text(other.shape)});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
