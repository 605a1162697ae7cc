// The text of a tuning record.
#pragma once

#include <filesystem>
#include <iomanip>
#include <ios>
#include <span>
#include <string>

#include "loomtile/measure/plain_stream.hpp"
#include "loomtile/plan/directives.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The record's variable is named for its file.
inline std::string variable_for(const std::filesystem::path& file) {
  std::string name;
  for (const char c : file.stem().string() + "_") {
    const bool is_alphanumeric =
        (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    if (is_alphanumeric || (!name.empty() && name.back() != '_')) name += is_alphanumeric ? c : '_';
  }
  return (name.empty() || name[0] <= '9' ? "tuned_" : "") + name + "schedule";
}

/// Makes one comment line. The text holds users' names, so characters that could end or continue
/// the line are blanked.
inline std::string as_comment(std::string text) {
  for (char& c : text) c = c < ' ' || c == '\\' || c == '?' ? ' ' : c;
  return "// " + text + '\n';
}

inline std::string hexadecimal(node_id id) {
  return (plain_stream() << "0x" << std::hex << id << 'U').str();
}

/// A directive as C++, with `prefix` before each name. With a prefix it is for a record, which
/// cannot see the user's variables, and so declares its own.
inline std::string spelled_directive(directive order, std::string_view prefix) {
  const std::string variable =
      (plain_stream() << prefix << "index_var<" << std::quoted(order.variable) << '>').str();
  if (!prefix.empty() && !order.variable.empty()) order.variable = variable;
  std::string text(spelling_of(order).view());
  if (const std::size_t axis = text.find("<dim::"); axis != std::string::npos)
    text.insert(axis + 1, prefix);
  return join({prefix, text});
}

/// A schedule as C++, with `prefix` before each name and `plus` between instances. Tags become ids.
inline std::string spelled_schedule(const graph_view& graph,
                                    std::span<const schedule_entry> entries,
                                    std::string_view prefix, std::string_view plus,
                                    auto name_instance) {
  std::string text;
  std::string last_place;
  for (const schedule_entry& entry : entries) {
    if (entry.nodes.means == selector::by::computation) continue;
    message unused;
    const bool every = entry.nodes.means == selector::by::every;
    const std::string place =
        every ? "everywhere(" : name_instance(find_selected(graph, entry.nodes, unused));
    text += join({place == last_place
                      ? ", "
                      : join({text.empty() ? "" : ")", text.empty() ? "" : plus, prefix, place}),
                  spelled_directive(entry.order, prefix)});
    last_place = place;
  }
  return text.empty() ? join({prefix, "empty_schedule"}) : text + ')';
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
