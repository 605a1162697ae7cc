// A partition as text: main, its functions, each decision's reason and each transfer's bytes.
#pragma once

#include <string>

#include "loomtile/core/owners.hpp"
#include "loomtile/expr/print.hpp"
#include "loomtile/partition/function_of.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

inline std::string reason_for(const node_place& place) {
  constexpr std::string_view reasons[] = {"",
                                          "the partition names it",
                                          "the back end supports these operators",
                                          "the back end does not support it",
                                          "compile works it out once",
                                          "it picks the branch that runs",
                                          "stop_at names its operator",
                                          "it comes after an operator of stop_at",
                                          "its region would have too little work"};
  const bool weighed =
      place.why == placed_because::supported || place.why == placed_because::too_little_work;
  return join({reasons[static_cast<int>(place.why)],
               weighed ? join({" (", place.work, " operations)"}) : ""});
}

class partition_printer {
 public:
  partition_printer(const graph_view& graph, const bool* is_constant, const branch* branches)
      : graph_(graph), is_constant_(is_constant), branches_(branches) {}

  std::string print() const {
    std::string text = "main:\n";
    std::string functions;
    for (int index = 0; index < graph_.size; ++index) {
      const int region = graph_.region_of(index);
      if (region < 0) text += print_on_host(index);
      if (region < 0 || index != last_of(region)) continue;
      table<function_part> parts(graph_.size);
      find_parts(graph_, region, is_constant_, parts.data());
      text += print_call(index, parts.data());
      functions += print_function(index, parts.data());
    }
    text += "  return ";
    for (int place = 0; place < graph_.result_count; ++place)
      text += join({place == 0 ? "" : ", ", reference_to(graph_, graph_.results[place])});
    return text + '\n' + functions;
  }

 private:
  int last_of(int region) const {
    int index = graph_.size - 1;
    while (graph_.region_of(index) != region) --index;
    return index;
  }

  static std::string with_notes(const std::string& line, const std::string& first,
                                const std::string& second) {
    const bool both = !first.empty() && !second.empty();
    return join({"  ", line, first.empty() && second.empty() ? "" : "  // ", first,
                 both ? "; " : "", second, "\n"});
  }

  std::string print_on_host(int index) const {
    if (graph_[index].op->kind == op_kind::literal) return {};
    if (graph_[index].op->is_leaf()) return with_notes(definition_of(graph_, index), "", "");
    const std::string reason = reason_for(graph_.places[index]);
    return with_notes(definition_of(graph_, index), condition_of(graph_, branches_[index], ""),
                      reason.empty() ? "" : "stays, because " + reason);
  }

  /// "a, b", or with bytes "a (40 bytes), b (40 bytes)".
  std::string listed(const function_part* parts, function_part wanted,
                     bool with_bytes = false) const {
    std::string text;
    for (int index = 0; index < graph_.size; ++index) {
      if (parts[index] != wanted) continue;
      const tensor_type& type = *graph_[index].type;
      text += join({text.empty() ? "" : ", ", reference_to(graph_, index)});
      if (with_bytes)
        text += join({" (", static_bytes(type), " bytes",
                      type.dyn_axes != 0 ? " times its dyn extents)" : ")"});
    }
    return text;
  }

  std::string signature(int last, const function_part* parts) const {
    return join({graph_.regions[graph_.region_of(last)].name().view(), "(",
                 listed(parts, function_part::input), ")"});
  }

  std::string print_call(int last, const function_part* parts) const {
    const std::string sent = listed(parts, function_part::input, true);
    const std::string transfers = join({"sends ", sent.empty() ? "nothing" : sent, ", receives ",
                                        listed(parts, function_part::result, true)});
    return with_notes(listed(parts, function_part::result) + " = " + signature(last, parts),
                      condition_of(graph_, branches_[last], ""),
                      graph_.is_offloaded(last) ? transfers : "");
  }

  std::string print_function(int last, const function_part* parts) const {
    const region_info& region = graph_.regions[graph_.region_of(last)];
    std::string text = join({"\nfunction ", signature(last, parts), " on ",
                             region.is_call() ? region.back_end : "the host", ":  // because ",
                             reason_for(graph_.places[last]), "\n"});
    const std::string params = listed(parts, function_part::param, true);
    if (!params.empty() && region.is_call())
      text += join({"  // is given, in compile, ", params, "\n"});
    for (int index = 0; index <= last; ++index) {
      if (parts[index] >= function_part::member)
        text += with_notes(definition_of(graph_, index), "", "");
    }
    return text + join({"  return ", listed(parts, function_part::result), "\n"});
  }

  graph_view graph_;
  const bool* is_constant_;
  const branch* branches_;
};

}  // namespace detail

/// Main and its functions. The text is for people, and may change.
template <class Computation, class... Annotations>
std::string to_string(detail::partitioned<Computation, Annotations...> module) {
  using nodes = detail::graph_of<decltype(module)>;
  static constexpr detail::constant_marks<nodes::size> constants(nodes::view);
  static constexpr detail::branch_map<nodes::size> branches(nodes::view);
  return detail::partition_printer(nodes::view, constants.of, branches.of).print();
}

}  // namespace loomtile::inline LOOMTILE_ISA
