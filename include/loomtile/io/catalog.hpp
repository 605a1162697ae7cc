// The named tensors of a weights file, whatever its container, and finding one of them.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "loomtile/io/ordering.hpp"
#include "loomtile/io/stored_tensor.hpp"
#include "loomtile/io/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// A file's tensors by name. Each container format has a function that reads and checks one.
using catalog = std::map<std::string, stored_tensor, by_name>;

/// Null if there is no tensor of this name.
LOOMTILE_SHARED_COMPACT const stored_tensor* look_up(const catalog& tensors,
                                                     std::string_view name) {
  const auto found = tensors.find(name);
  return found == tensors.end() ? nullptr : &found->second;
}

/// How messages refer to a tensor.
LOOMTILE_SHARED_COMPACT std::string tensor_label(std::string_view name) {
  return join({"the tensor ", escaped(name)});
}

/// Whether `shape` is `expected`, in which `dyn` stands for any extent.
LOOMTILE_COMPACT inline bool has_extents(const stored_shape& shape, const extents& expected) {
  if (shape.size() != static_cast<std::size_t>(expected.rank())) return false;
  const index_t* wanted = expected.begin();
  for (const index_t extent : shape) {
    if (*wanted != dyn && *wanted != extent) return false;
    ++wanted;
  }
  return true;
}

/// Whether `shape` has the extents `expected`, in any order.
LOOMTILE_COMPACT inline bool is_permutation_of(const stored_shape& shape, const extents& expected) {
  if (shape.size() != static_cast<std::size_t>(expected.rank())) return false;
  for (const index_t extent : expected) {
    int surplus = 0;
    for (const index_t other : shape) surplus += other == extent ? 1 : 0;
    for (const index_t other : expected) surplus -= other == extent ? 1 : 0;
    if (surplus != 0) return false;
  }
  return true;
}

/// How much two names differ. A name that only adds a prefix, such as the "module." of a wrapped
/// PyTorch model, counts as nearer than any misspelling.
LOOMTILE_COMPACT inline index_t name_distance(std::string_view a, std::string_view b) {
  if (a.size() < b.size()) std::swap(a, b);
  const bool adds_scope =
      a.size() > b.size() && ends_with(a, b) && a[a.size() - b.size() - 1] == '.';
  return adds_scope ? 0 : edit_distance(a, b);
}

/// The entry to suggest in place of `name`: the one with the most similar name, and on a tie one
/// with the `expected` extents. Null if the file has no other tensor.
LOOMTILE_COMPACT inline const catalog::value_type* nearest_entry(const catalog& tensors,
                                                                 std::string_view name,
                                                                 const extents* expected) {
  const catalog::value_type* nearest = nullptr;
  index_t lowest_cost = 0;
  for (const catalog::value_type& entry : tensors) {
    if (std::string_view(entry.first) == name) continue;
    const bool fits = expected != nullptr && has_extents(entry.second.shape, *expected);
    const index_t cost = 2 * name_distance(name, entry.first) + (fits ? 0 : 1);
    if (nearest != nullptr && cost >= lowest_cost) continue;
    nearest = &entry;
    lowest_cost = cost;
  }
  return nearest;
}

/// Says why `found`, which is null or has other extents, is not the tensor that was asked for.
LOOMTILE_COMPACT inline std::string mismatch_text(const stored_tensor* found, std::string_view name,
                                                  const extents* expected) {
  if (expected == nullptr) return join({"has no tensor ", escaped(name)});
  if (found == nullptr)
    return join({"has no tensor ", escaped(name), " (expected with the extents ", *expected, ")"});
  return join(
      {tensor_label(name), " has the extents ", shape_text(found->shape), ", but ", *expected,
       " are expected",
       is_permutation_of(found->shape, *expected) ? " (are its axes in another order?)" : ""});
}

/// The tensor of this name and, unless `expected` is null, these extents. Throws if there is none.
LOOMTILE_SHARED_COMPACT const stored_tensor& find_tensor(const input_file& file,
                                                         const catalog& tensors,
                                                         std::string_view name,
                                                         const extents* expected) {
  const stored_tensor* found = look_up(tensors, name);
  if (found != nullptr && (expected == nullptr || has_extents(found->shape, *expected)))
    return *found;
  const std::string fault = mismatch_text(found, name, expected);
  const catalog::value_type* nearest = nearest_entry(tensors, name, expected);
  if (nearest == nullptr) file.fail({fault, tensors.empty() ? ", nor any other" : ""});
  const bool is_readable = nearest->second.element != nullptr;
  file.fail({fault, "; the nearest ", found == nullptr ? "" : "other ", "name is ",
             escaped(nearest->first),
             is_readable ? ", with the extents " : ", which cannot be read",
             is_readable ? shape_text(nearest->second.shape) : phrase("")});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
