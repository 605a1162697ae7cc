// Decides the region of each node, from annotations as values.
#pragma once

#include "loomtile/expr/key_table.hpp"
#include "loomtile/expr/running_order.hpp"
#include "loomtile/plan/work.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct annotation_info {
  bool is_rule;
  region_info region;
  index_t least_work;
  const node_id* roots;
  int root_count;
  const node_id* from;
  int from_count;
  const bool* supports;  ///< this and the next are indexed by node
  const bool* stops;
};

template <int Size>
struct region_map {
  node_place places[Size];
  region_info regions[Size];
  int count = 0;
  message error;

  constexpr graph_view over(graph_view graph) const {
    graph.region_count = count;
    graph.regions = regions;
    graph.places = places;
    graph.is_partitioned = true;
    return graph;
  }
};

/// Regions that name their instances.
template <int Size>
class named_regions {
 public:
  constexpr named_regions(const graph_view& graph, const key_table<Size>& indices,
                          region_map<Size>& map)
      : graph_(graph), indices_(indices), map_(map) {}

  /// Takes in a region's roots, and the nodes between them and its `from` instances.
  constexpr void start(const annotation_info& given) {
    for (int region = 0; region < map_.count; ++region) {
      if (map_.regions[region].stem == given.region.stem)
        fail(given.region, {"two regions have this name. Rename one"});
    }
    if (map_.count == Size) return fail(given.region, {"there are more regions than nodes"});
    const int region = map_.count++;
    map_.regions[region] = given.region;
    grows_[region] = given.from_count == 0;

    bool inside[Size]{};
    bool bound[Size]{};
    for (int i = 0; i < given.root_count; ++i) mark(given.region, given.roots[i], inside);
    for (int i = 0; i < given.from_count; ++i) mark(given.region, given.from[i], bound);
    bool beyond[Size]{};  // upstream of a bound
    for (int index = Size - 1; index >= 0 && map_.error.empty(); --index) {
      const graph_node& node = graph_[index];
      const bool outside = bound[index] || beyond[index] || node.op->is_leaf();
      if (bound[index] && !inside[index] && !beyond[index])
        fail(given.region, {instance_label(node).view(),
                            ", which from(...) names, is not upstream of the region's result"});
      for (int i = 0; i < given.root_count; ++i) {
        if (outside && given.roots[i] == node.id)
          fail(given.region,
               {instance_label(node).view(),
                " is a leaf or lies before from(...), so nothing is left to compute"});
      }
      if (inside[index] && !outside) claim(index, region);
      for (int i = 0; i < node.op->arity && !grows_[region]; ++i) {
        beyond[node.operands[i]] = beyond[node.operands[i]] || outside;
        inside[node.operands[i]] = inside[node.operands[i]] || inside[index];
      }
    }
  }

  /// A region without `from` takes in the operands that nothing outside it needs.
  constexpr void grow() {
    constexpr int unused = -2;
    int user[Size];
    for (int& region : user) region = unused;
    for (int place = 0; place < graph_.result_count; ++place) user[graph_.results[place]] = -1;
    for (int index = Size - 1; index >= 0; --index) {
      const graph_node& node = graph_[index];
      if (map_.places[index].region < 0 && user[index] >= 0 && grows_[user[index]] &&
          !node.op->is_leaf())
        claim(index, user[index]);
      for (int i = 0; i < node.op->arity; ++i) {
        int& known = user[node.operands[i]];
        known =
            known == unused || known == map_.places[index].region ? map_.places[index].region : -1;
      }
    }
  }

  /// What a back end is given must be something that it can run, and run at one time.
  constexpr void check(const annotation_info* annotations) {
    const graph_view placed = map_.over(graph_);
    const branch_map<Size> branches(graph_);
    int last[Size]{};
    for (int index = 0; index < Size; ++index) {
      if (placed.is_offloaded(index)) last[placed.region_of(index)] = index;
    }
    for (int index = 0; index < Size; ++index) {
      const int choice = branches.of[index].choice;
      if (choice >= 0 && placed.is_offloaded(choice) && !graph_[index].op->is_leaf() &&
          placed.region_of(index) != placed.region_of(choice)) {
        fail(map_.regions[placed.region_of(choice)],
             {"it holds an if_else, and ", instance_label(graph_[index]).view(),
              " in one of its branches lies outside, where it would always run. Leave the if_else "
              "on the host, or its branches in the region"});
      }
      if (!placed.is_offloaded(index)) continue;
      const int region = placed.region_of(index);
      const region_info& own = map_.regions[region];
      if (!annotations[own.annotation].supports[index]) {
        fail(own, {"the back end `", own.back_end, "` does not support ",
                   instance_label(graph_[index]).view(),
                   ". End the region after it with from(...), or use offload<...>()"});
      }
      if ((choice < 0 || placed.region_of(choice) != region) &&
          branches.of[index] != branches.of[last[region]]) {
        fail(own,
             {instance_label(graph_[index]).view(), " and ",
              instance_label(graph_[last[region]]).view(),
              " are needed in different branches of an if_else. Give each a region of its own"});
      }
    }
    const int cyclic = running_order<Size>(placed).cyclic_region;
    if (cyclic >= 0)
      fail(map_.regions[cyclic],
           {"a value leaves it and comes back through operators outside it. Split it in two"});
  }

 private:
  constexpr void fail(const region_info& region, phrases reason) {
    if (map_.error.empty()) map_.error.add({"region<\"", region.stem, "\">: "}).add(reason);
  }

  constexpr void mark(const region_info& region, node_id id, bool (&marks)[Size]) {
    const int index = indices_.find(id);
    if (index < 0)
      return fail(region, {"it names an instance that is not part of the expression. Pass the very "
                           "instance that the expression uses, with its tag if it has one"});
    marks[index] = true;
  }

  constexpr void claim(int index, int region) {
    if (const int other = map_.places[index].region; other >= 0) {
      fail(map_.regions[region],
           {instance_label(graph_[index]).view(), " is in the region `", map_.regions[other].stem,
            "` too. Equal expressions are one instance: make two of it with | tag<...>"});
    }
    map_.places[index] = {region, placed_because::named};
  }

  const graph_view& graph_;
  const key_table<Size>& indices_;
  region_map<Size>& map_;
  bool grows_[Size]{};
};

/// The regions of one `offload` rule, among the nodes that have none yet.
template <int Size>
class offloaded_regions {
 public:
  constexpr offloaded_regions(const graph_view& graph, region_map<Size>& map)
      : graph_(graph), map_(map), branches_(graph) {
    int first_in_region[Size]{};  // index + 1, or 0 for none
    for (int index = 0; index < Size; ++index) {
      unit_[index] = index;
      next_[index] = -1;
      if (!map.over(graph).is_offloaded(index)) continue;
      int& first = first_in_region[map.places[index].region];
      first == 0 ? void(first = index + 1) : unite(first - 1, index);
    }
  }

  constexpr void find(const annotation_info& rule) {
    bool stopped[Size]{};
    bool constant[Size]{};
    const graph_view placed = map_.over(graph_);
    for (int index = 0; index < Size; ++index) {
      const graph_node& node = graph_[index];
      constant[index] = placed.folds(index, [&](int operand) { return constant[operand]; });
      stopped[index] = rule.stops[index] && !constant[index];
      for (int i = 0; i < node.op->arity; ++i)
        stopped[index] = stopped[index] || stopped[node.operands[i]];
      if (node.op->is_leaf() || map_.places[index].region >= 0) continue;
      const placed_because why = constant[index]                    ? placed_because::constant
                                 : rule.stops[index]                ? placed_because::stop
                                 : stopped[index]                   ? placed_because::after_stop
                                 : node.op->kind == op_kind::choice ? placed_because::is_choice
                                 : rule.supports[index]             ? placed_because::supported
                                                                    : placed_because::unsupported;
      map_.places[index].why = why;
      taken_[index] = why == placed_because::supported;
      for (int i = 0; i < node.op->arity && taken_[index]; ++i)
        try_merging(node.operands[i], index);
    }
    for (int index = 0; index < Size; ++index) {
      if (taken_[index] && unit_[index] == index) settle(index, rule);
    }
  }

 private:
  constexpr void try_merging(int operand, int index) {
    const int a = unit_[operand];
    const int b = unit_[index];
    if (taken_[operand] && a != b && branches_.of[operand] == branches_.of[index] &&
        !needs_indirectly(b, a) && (next_[b] < 0 || !needs_indirectly(a, b))) {
      unite(a < b ? a : b, a < b ? b : a);
    }
  }

  /// Whether `unit` needs `source` through a third unit. Merging the two would then make a cycle.
  constexpr bool needs_indirectly(int unit, int source) {
    int depth = 0;
    seen_in_[unit] = ++searches_;
    for (stack_[depth++] = unit; depth > 0;) {
      const int current = stack_[--depth];
      for (int member = current; member >= 0; member = next_[member]) {
        for (int i = 0; i < graph_[member].op->arity; ++i) {
          const int needed = unit_[graph_[member].operands[i]];
          if (needed == source && current != unit) return true;
          if (needed == source || seen_in_[needed] == searches_) continue;
          seen_in_[needed] = searches_;
          stack_[depth++] = needed;
        }
      }
    }
    return false;
  }

  constexpr void unite(int first, int other) {
    int last = other;
    for (int member = other; member >= 0; member = next_[member]) unit_[last = member] = first;
    next_[last] = next_[first];
    next_[first] = other;
  }

  constexpr void settle(int unit, const annotation_info& rule) {
    index_t work = 0;
    const auto declared = [this](int index) { return graph_[index].type->shape; };
    for (int member = unit; member >= 0; member = next_[member])
      work += work_of(graph_, member, declared).multiply_adds_or_results();
    const bool pays = work >= rule.least_work;
    for (int member = unit; member >= 0; member = next_[member])
      map_.places[member] = {pays ? map_.count : -1,
                             pays ? placed_because::supported : placed_because::too_little_work,
                             work};
    if (!pays) return;
    region_info& region = map_.regions[map_.count] = rule.region;
    region.serial = 0;
    for (int earlier = 0; earlier < map_.count; ++earlier)
      region.serial +=
          map_.regions[earlier].serial >= 0 && map_.regions[earlier].stem == region.stem ? 1 : 0;
    ++map_.count;
  }

  const graph_view& graph_;
  region_map<Size>& map_;
  branch_map<Size> branches_;
  bool taken_[Size]{};
  int unit_[Size]{};  ///< by node: the first of the nodes that run together with it
  int next_[Size]{};  ///< by node: the next in its unit
  int stack_[Size]{};
  int seen_in_[Size]{};
  int searches_ = 0;
};

/// Named regions come first, and then each rule in its turn.
template <int Size, int Results>
constexpr region_map<Size> find_regions(const graph<Size, Results>& nodes,
                                        const annotation_info* annotations, int count) {
  const graph_view view = nodes.view();
  region_map<Size> map;
  set_defaults(map.places);
  named_regions<Size> named(view, nodes.indices, map);
  for (int i = 0; i < count && map.error.empty(); ++i) {
    if (!annotations[i].is_rule) named.start(annotations[i]);
  }
  if (map.error.empty()) named.grow();
  if (map.error.empty()) named.check(annotations);
  for (int i = 0; i < count && map.error.empty(); ++i) {
    if (annotations[i].is_rule) offloaded_regions<Size>(view, map).find(annotations[i]);
  }
  return map;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
