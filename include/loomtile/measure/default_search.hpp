// The changes that `tune` tries when it is given no space. Each is compiled, so they are few: some
// variations of the costliest steps, and some other borders and bands for stages.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loomtile/plan/print.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int steps_varied = 3;
inline constexpr int variations_tried = 5;  ///< of each of those
inline constexpr int borders_tried = 2;     ///< of each kind: to add and to remove
inline constexpr int bands_tried = 2;

template <int Most>
struct picks {
  constexpr const int* begin() const { return of; }
  constexpr const int* end() const { return of + count; }

  int of[Most]{};
  int count = 0;
};

/// Picks up to `Most` places below `size`, one after another. `merit_of(place, picked)` says how
/// much a place would add to those picked so far, which is zero to rule it out.
template <int Most>
constexpr picks<Most> best_few(int size, auto merit_of) {
  picks<Most> picked;
  while (picked.count < Most) {
    double most = 0;
    for (int place = 0; place < size; ++place) {
      bool is_picked = false;
      for (const int earlier : picked) is_picked = is_picked || earlier == place;
      const double merit = is_picked ? 0 : merit_of(place, picked);
      if (merit > most) most = merit, picked.of[picked.count] = place;
    }
    if (most == 0) break;
    ++picked.count;
  }
  return picked;
}

/// What the search needs to know of each step of the planner's own plan.
template <class Request>
struct step_survey {
  static constexpr int count = planned::step_count<Request>;

  constexpr step_survey() {
    const graph_view& graph = planned::graph<Request>;
    for (int step = 0; step < count; ++step) {
      const step_nodes& nodes = planned::steps<Request>.steps[step];
      if (planned::roles<Request>.of[nodes.root].is_constant) continue;
      cycles[step] = cycles_of_step(graph, nodes, planned::cores<Request>.cycles[step]);
      total += cycles[step];
      most = cycles[step] > most ? cycles[step] : most;
      has_name[step] = Request::nodes::storage.indices.find(graph[nodes.root].id) == nodes.root;
    }
  }

  /// Whether a change to a step could show in the time of the whole.
  constexpr bool matters(int step) const { return has_name[step] && 20 * cycles[step] >= most; }

  double cycles[count + 1]{};  ///< zero for a step that runs in `compile`
  double total = 0;
  double most = 0;
  /// Whether a directive can name its value. It cannot if `simplify` made that.
  bool has_name[count + 1]{};
};

template <class Request>
constexpr variation_list variations_of(int step) {
  using target = typename Request::target;
  // A directive would take such a step out of the loops that it shares.
  const staged_step& place = planned::stages<Request>.of[step];
  if (place.is_prologue) return variation_list("it is computed as the next step reads it");
  if (place.is_in_row_chain)
    return variation_list("it is part of a chain along rows, which follows the order of memory");
  return target::variations_for(planned_step<typename target::choice>{
      planned::problems<Request>.of[step], planned::cores<Request>.of[step]});
}

template <class Problem>
constexpr Problem varied(Problem problem, const variation& change) {
  for (int i = 0; i < change.count; ++i) problem.demanded.set(change.orders[i]);
  return problem;
}

/// The variations of a step that should be fastest, given each one's candidates. Estimates are
/// rough, so a core or a vector axis is worth less each time that it is picked. But they are not
/// so rough that three times the `cycles` of the planner's choice could win.
template <class Choice>
constexpr auto pick_variations(const Choice& planned, double cycles,
                               const candidate_list<Choice>* const* found, int count) {
  const auto cheaper = [&](int place) -> const candidate_for<Choice>& {
    const candidate_list<Choice>& both = *found[place];
    return both.list[both.count > 1 && both.list[1].cost < both.list[0].cost ? 1 : 0];
  };
  return best_few<variations_tried>(count, [&](int place, const auto& picked) {
    const Choice& own = cheaper(place).choice;
    const auto repeats = [&](const Choice& other) {
      return own.same_loops(other) && own.band_rows == other.band_rows;
    };
    const double cost = cheaper(place).cost;
    if (found[place]->count == 0 || repeats(planned) || (cycles > 0 && cost > 3 * cycles))
      return 0.0;
    double merit = 1 / (1 + cost);
    for (const int earlier : picked) {
      const Choice& other = cheaper(earlier).choice;
      if (repeats(other)) merit = 0;
      if (own.core == other.core && own.vector_axis == other.vector_axis) merit *= 0.8;
    }
    return merit;
  });
}

template <class Request, int Step>
struct step_variations {
  static constexpr variation_list offered = variations_of<Request>(Step);

  template <int... Place>
  static constexpr auto pick(std::integer_sequence<int, Place...> /*offered*/) {
    using target = typename Request::target;
    const candidate_list<typename target::choice>* const found[] = {
        &cached_candidates<target, varied(planned::problems<Request>.of[Step], offered.of[Place]),
                           settings{}>...};
    return pick_variations(planned::cores<Request>.of[Step], planned::cores<Request>.cycles[Step],
                           found, offered.count);
  }
};

/// One change, as directives on the value of a step.
struct proposal {
  int step = 0;
  variation change;
  bool is_for_stage = false;
};

struct proposal_list {
  constexpr void add(const proposal& one) { of[count++] = one; }

  proposal of[steps_varied * variations_tried + 2 * borders_tried + bands_tried]{};
  int count = 0;
};

/// Whether the planner stores a value only by its estimates, which `fuse` overrules.
constexpr bool is_stored_by_choice(stored_because cause) {
  return cause == stored_because::fits_the_cache || cause == stored_because::stage_full ||
         cause == stored_because::bands_cost_more || cause == stored_because::bands_are_shallow ||
         cause == stored_because::pool_is_too_wide;
}

template <class Request>
class default_search {
  static constexpr step_survey<Request> survey{};
  static constexpr const staged_step* stages = planned::stages<Request>.of;

  static constexpr const graph_node& value_of(int step) {
    return planned::graph<Request>[planned::steps<Request>.steps[step].root];
  }

  /// The costliest steps for which the target has variations.
  static constexpr auto varied_steps = best_few<steps_varied>(survey.count, [](int step, auto&) {
    return survey.matters(step) && variations_of<Request>(step).count > 0 ? survey.cycles[step] : 0;
  });

  template <int Step>
  static constexpr void propose_variations(proposal_list& list) {
    using own = step_variations<Request, Step>;
    for (const int place : own::pick(std::make_integer_sequence<int, own::offered.count>{}))
      list.add({Step, own::offered.of[place]});
  }

  /// Moves the borders after the costliest steps. What stays in registers is not worth storing.
  static constexpr void propose_borders(proposal_list& list, placement where) {
    const auto merit_of = [&](int step, const auto& /*picked*/) {
      const staged_step& own = stages[step];
      const bool may = where == placement::fuse
                           ? is_stored_by_choice(own.stored)
                           : !own.is_stored() && !own.is_prologue && !own.stays_in_registers;
      return may && survey.has_name[step] ? survey.cycles[step] : 0;
    };
    for (const int step : best_few<borders_tried>(survey.count, merit_of))
      list.add({step, {{set_to(setting::placement, where)}, 1}, true});
  }

  /// Varies the bands of the costliest stage that has any.
  static constexpr void propose_bands(proposal_list& list) {
    const auto merit_of = [](int last, const auto& /*picked*/) {
      double cycles = 0;
      bool has_bands = false;
      for (int step = last; step >= 0; step = stages[step].previous) {
        cycles += survey.cycles[step];
        has_bands = has_bands || (!stages[step].is_stored() && !stages[step].stays_in_registers);
      }
      const staged_step& own = stages[last];
      const bool may = own.last == last && own.axes[dim::h] >= 0 && !own.is_in_row_chain;
      return may && has_bands && survey.has_name[last] ? cycles : 0;
    };
    for (const int last : best_few<1>(survey.count, merit_of)) {
      bool contracts = false;
      for (int step = last; step >= 0; step = stages[step].previous)
        contracts = contracts || stages[step].contracts;
      const variation_list offered = Request::target::band_variations(
          (*value_of(last).type)[stages[last].axes[dim::h]], contracts);
      for (int i = 0; i < offered.count && i < bands_tried; ++i)
        list.add({last, offered.of[i], true});
    }
  }

  template <int... Rank>
  static constexpr proposal_list propose(std::integer_sequence<int, Rank...> /*varied_steps*/) {
    proposal_list list;
    (propose_variations<varied_steps.of[Rank]>(list), ...);
    propose_borders(list, placement::materialize);
    propose_borders(list, placement::fuse);
    propose_bands(list);
    return list;
  }

  /// A step that the report should speak of if nothing was tried for it.
  struct costly_step {
    int step = -1;
    int percent = 0;
    std::string_view why_idle;
  };

  /// The costliest step, and the next few if each takes a tenth of the time.
  static constexpr auto costly_steps = [] {
    std::array<costly_step, steps_varied> found{};
    std::size_t count = 0;
    for (const int step : best_few<steps_varied>(survey.count, [](int each, const auto& picked) {
           const double cycles = survey.cycles[each];
           return picked.count == 0 || 10 * cycles >= survey.total ? cycles : 0;
         })) {
      found[count++] = {step, static_cast<int>(100 * survey.cycles[step] / survey.total),
                        survey.has_name[step]
                            ? variations_of<Request>(step).why_no_more
                            : "it was made by simplifying, so no directive can name it"};
    }
    return found;
  }();

 public:
  static constexpr proposal_list proposals =
      propose(std::make_integer_sequence<int, varied_steps.count>{});

  template <int Place, int... Order>
  static auto schedule_of(std::integer_sequence<int, Order...> /*orders*/) {
    constexpr node_id id = value_of(proposals.of[Place].step).id;
    constexpr variation change = proposals.of[Place].change;
    return schedule_list<entry<select_id<id>, directive_constant<change.orders[Order].sets,
                                                                 change.orders[Order].value>>...>{};
  }
  template <int Place>
  using schedule_at = decltype(schedule_of<Place>(
      std::make_integer_sequence<int, proposals.of[Place].change.count>{}));

  /// Adds a sentence for each costly step of which no variation was tried. `is_tried` is by
  /// proposal.
  static void note_idle_steps(const bool* is_tried, std::vector<std::string>& notes) {
    if (survey.total == 0) notes.emplace_back("No step runs on the target itself.");
    for (const auto& [step, percent, why_idle] : costly_steps) {
      bool is_idle = step >= 0;
      for (int place = 0; place < proposals.count; ++place) {
        const proposal& each = proposals.of[place];
        if (is_tried[place] && each.step == step && !each.is_for_stage) is_idle = false;
      }
      if (!is_idle) continue;
      std::string operators;
      for (const step_member& member : planned::steps<Request>.members_of(step))
        operators +=
            join({operators.empty() ? "" : " + ", planned::graph<Request>[member.node].op->name});
      notes.push_back(join({"Nothing to try for ", operators, ", an estimated ", percent,
                            "% of the time, because ", why_idle, "."}));
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
