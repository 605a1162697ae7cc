// The schedules that `tune` tries: the user's, or the planner's next best few for the costliest
// steps.
#pragma once

#include <utility>

#include "loomtile/plan/plan.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <class... Schedules>
struct schedule_space {
  template <class... Others>
  constexpr schedule_space<Schedules..., Others...> operator+(
      schedule_space<Others...> /*other*/) const {
    return {};
  }
};

template <class T>
inline constexpr bool is_space = false;
template <class... Schedules>
inline constexpr bool is_space<schedule_space<Schedules...>> = true;

/// Up to three directives for a step. The target works out the rest, and refuses what it cannot do.
struct variation {
  directive orders[3];
  int count;
};

inline constexpr int steps_varied = 3;
inline constexpr int variations_tried = 5;

struct variation_list {
  constexpr variation_list() {
    const auto as = [](setting which, auto value) {
      return directive{which, static_cast<index_t>(value)};
    };
    const directive direct = as(setting::algorithm, core_kind::direct);
    for (const index_t channels : {8, 16, 32, 48, 64, 128}) {
      of[count++] = {{direct, as(setting::vector_axis, dim::c), as(setting::tile_c, channels)}, 3};
      if (channels < 16 || channels > 64) continue;
      for (const core_kind core : {core_kind::winograd_2x2, core_kind::winograd_4x4})
        of[count++] = {{as(setting::algorithm, core), as(setting::tile_c, channels)}, 2};
    }
    for (const index_t channels : {2, 3, 4, 6, 8})
      of[count++] = {{direct, as(setting::vector_axis, dim::w), as(setting::tile_c, channels)}, 3};
    for (const index_t pixels : {4, 7}) {
      of[count++] = {{as(setting::vector_axis, dim::c), as(setting::tile_w, pixels)}, 2};
      of[count++] = {{as(setting::thread_tile, thread_tile_value(pixels + pixels % 2, 8))}, 1};
    }
  }

  variation of[24]{};
  int count = 0;
};
inline constexpr variation_list variations{};

template <class Problem>
constexpr Problem varied(Problem problem, const variation& change) {
  for (int i = 0; i < change.count; ++i) problem.demanded.set(change.orders[i]);
  return problem;
}

template <class Choice>
constexpr const candidate_for<Choice>& cheaper_of(const candidate_list<Choice>& candidates) {
  return candidates
      .list[candidates.count > 1 && candidates.list[1].cost < candidates.list[0].cost ? 1 : 0];
}

template <int Most>
struct picks {
  int of[Most]{};
  int count = 0;
};

/// Picks up to `Most` places below `size`, cheapest first. `admits(place, picked)` says whether a
/// place may join those picked so far.
template <int Most>
constexpr picks<Most> cheapest_few(int size, auto cost_of, auto admits) {
  picks<Most> picked;
  while (picked.count < Most) {
    int best = -1;
    for (int place = 0; place < size; ++place) {
      if (admits(place, picked) && (best < 0 || cost_of(place) < cost_of(best))) best = place;
    }
    if (best < 0) break;
    picked.of[picked.count++] = best;
  }
  return picked;
}

template <class Request, int Step, class = std::make_integer_sequence<int, variations.count>>
struct step_variations;

template <class Request, int Step, int... Place>
struct step_variations<Request, Step, std::integer_sequence<int, Place...>> {
  static constexpr const candidate_list<typename Request::target::choice>*
      candidates[sizeof...(Place)] = {
          &cached_candidates<typename Request::target,
                             varied(planned::problems<Request>.of[Step], variations.of[Place]),
                             settings{}>...};

  static constexpr auto best = cheapest_few<variations_tried>(
      variations.count, [](int place) { return cheaper_of(*candidates[place]).cost; },
      [](int place, const auto& picked) {
        bool is_new =
            candidates[place]->count > 0 &&
            !cheaper_of(*candidates[place]).choice.same_loops(planned::cores<Request>.of[Step]);
        for (int i = 0; i < picked.count; ++i)
          is_new = is_new && !cheaper_of(*candidates[place])
                                  .choice.same_loops(cheaper_of(*candidates[picked.of[i]]).choice);
        return is_new;
      });

  template <int Chosen, int... Order>
  static auto schedule_of(std::integer_sequence<int, Order...> /*orders*/) {
    constexpr node_id root = planned::graph<Request>[planned::steps<Request>.steps[Step].root].id;
    return schedule_list<
        entry<select_id<root>, directive_constant<variations.of[Chosen].orders[Order].sets,
                                                  variations.of[Chosen].orders[Order].value>>...>{};
  }
  template <int... Rank>
  static auto space_of(std::integer_sequence<int, Rank...> /*best*/) {
    return schedule_space<decltype(schedule_of<best.of[Rank]>(
        std::make_integer_sequence<int, variations.of[best.of[Rank]].count>{}))...>{};
  }
  using space = decltype(space_of(std::make_integer_sequence<int, best.count>{}));
};

template <class Request>
struct default_space {
  static constexpr auto steps = cheapest_few<steps_varied>(
      planned::step_count<Request>,
      [](int step) { return -cheaper_of(*planned::candidates<Request>::of[step]).cost; },
      [](int step, const auto& picked) {
        bool is_open = planned::cores<Request>.of[step].core != core_kind::generic &&
                       !planned::buffers<Request>.timings[step].in_compile;
        for (int i = 0; i < picked.count; ++i) is_open = is_open && picked.of[i] != step;
        return is_open;
      });

  template <int... Rank>
  static auto join_all(std::integer_sequence<int, Rank...> /*steps*/) {
    return (schedule_space<>{} + ... + typename step_variations<Request, steps.of[Rank]>::space{});
  }
  using type = decltype(join_all(std::make_integer_sequence<int, steps.count>{}));
};

}  // namespace detail

namespace bench {

/// Schedules for `tune` to try. Those that are not legal are left out. Spaces join with `+`.
template <schedule... Schedules>
constexpr detail::schedule_space<Schedules...> space(Schedules... /*schedules*/) {
  return {};
}

/// Each schedule of one space merged with each of another.
template <class... First, class... Second>
constexpr auto product(detail::schedule_space<First...> /*first*/,
                       detail::schedule_space<Second...> /*second*/) {
  [[maybe_unused]] const auto after = [](auto start) { return space((start + Second{})...); };
  return (space() + ... + after(First{}));
}

}  // namespace bench
}  // namespace loomtile::inline LOOMTILE_ISA
