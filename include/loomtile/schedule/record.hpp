// What the tuning records that `tune` writes are made of. Users keep those, so the spellings here
// and the ids of nodes must not change.
#pragma once

#include "loomtile/expr/graph.hpp"
#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

inline constexpr int record_version = 1;

constexpr node_id id_of_results(const graph_view& graph) {
  node_id id = 0;
  for (int place = 0; place < graph.result_count; ++place)
    id = mix(id, graph[graph.results[place]].id);
  return id;
}

template <node_id Id>
struct select_id {
  static constexpr selector value{selector::by::id, Id, "recorded instance"};
};

/// An entry that only says which computation a record is for. Its directive is ignored.
template <node_id Id>
struct computation_entry {
  static constexpr schedule_entry value{{selector::by::computation, Id, {}}, {}};
};

template <name Processor, class Entry>
struct entry_only_on {
  static constexpr schedule_entry value{
      {Entry::value.nodes.means, Entry::value.nodes.id, Entry::value.nodes.text, Processor.view()},
      Entry::value.order};
};

}  // namespace detail

/// Directives for the instance with this `id_of`.
template <std::uint64_t Id, class... Directives>
constexpr auto at_id(Directives... /*directives*/) {
  return detail::schedule_for<detail::select_id<Id>, Directives...>();
}

/// A schedule for one computation, which holds on one kind of processor and is empty on others.
template <int Version, std::uint64_t Computation, name Processor, class... Entries>
constexpr auto tuning_record(detail::schedule_list<Entries...> /*schedule*/) {
  if constexpr (Version == detail::record_version) {
    return detail::schedule_list<detail::computation_entry<Computation>,
                                 detail::entry_only_on<Processor, Entries>...>{};
  } else {
    detail::refusal<detail::message{"this tuning record has the format version ", Version,
                                    ", and this loomtile knows version ", detail::record_version,
                                    ". Update loomtile, or tune again"}>::report();
    return empty_schedule;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA
