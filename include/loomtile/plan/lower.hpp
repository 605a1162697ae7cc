// Values in, types out: each planned step as a `step<...>`. Nothing here is ever called. Whatever
// a step's type depends on, alike.hpp must compare.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "loomtile/plan/alike.hpp"
#include "loomtile/plan/plan.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct argument_recipe {
  enum class from : std::uint8_t { computed, loaded, literal };
  from source = from::computed;
  int place = 0;  ///< how far back, which epilogue operand, or the literal's node
};

struct instruction_recipe {
  int node = -1;
  argument_recipe arguments[max_arity];
  int sole_reader = -1;  ///< the node that takes its value, if no other does
};

struct epilogue_recipe {
  instruction_recipe instructions[max_epilogue_operands];
  std::size_t size = 0;

  /// How far back from the next instruction the value of `node` is. One that no instruction
  /// computes has entered the epilogue.
  constexpr int back_to(int node) const {
    std::size_t back = 0;
    while (back < size && instructions[size - 1 - back].node != node) ++back;
    return static_cast<int>(back);
  }
};

struct step_recipe {
  epilogue_recipe parts[2];  ///< before and after the pool
  operand_access operands[max_epilogue_operands];
  std::size_t epilogue_operand_count = 0;
};

constexpr int sole_reader_in(const graph_view& graph, member_range members, int node) {
  int reader = -1;
  for (const step_member& member : members) {
    for (int place = 0; place < graph[member.node].op->arity; ++place) {
      if (graph[member.node].operands[place] == node && std::exchange(reader, member.node) >= 0)
        return -1;
    }
  }
  return reader;
}

template <int Size>
constexpr step_recipe write_recipe(const graph_view& graph, const step_list<Size>& steps,
                                   int number, bool loads_literals) {
  using from = argument_recipe::from;
  const step_nodes& step = steps.steps[number];
  step_recipe recipe;
  const int pooled = step.pool < 0 ? -1 : graph[step.pool].operands[0];
  // A function such as relu moves after a max pool, where there are fewer values. It cannot if the
  // pool is dilated, since a window may then hold only padding, which must not go through it.
  const bool defers = pooled >= 0 && graph[step.pool].op->keeps_order &&
                      graph[pooled].op->keeps_order && !graph[step.pool].op->window.is_dilated();
  for (const auto [index, precedes_pool] : steps.members_of(number)) {
    if (index == step.core || index == step.pool) continue;
    const bool after_pool = step.pool >= 0 && (!precedes_pool || (defers && index == pooled));
    epilogue_recipe& part = recipe.parts[after_pool ? 1 : 0];
    instruction_recipe instruction{
        index,
        {},
        index == step.root ? -1 : sole_reader_in(graph, steps.members_of(number), index)};
    for (int place = 0; place < graph[index].op->arity; ++place) {
      const int operand = graph[index].operands[place];
      if (is_loaded(graph, steps, number, index, place, loads_literals)) {
        instruction.arguments[place] =
            repeats_operand(graph[index], place)
                ? instruction.arguments[0]
                : argument_recipe{from::loaded, static_cast<int>(recipe.epilogue_operand_count)};
        recipe.operands[recipe.epilogue_operand_count++] = access_to(graph, index, place);
      } else if (graph[operand].op->kind == op_kind::literal) {
        instruction.arguments[place] = {from::literal, operand};
      } else {
        instruction.arguments[place] = {
            from::computed, part.back_to(defers && operand == step.pool ? pooled : operand)};
      }
    }
    part.instructions[part.size++] = instruction;
  }
  return recipe;
}

/// A prologue's recipe in the axes of `view`, which is how its core sees it.
constexpr step_recipe seen_through(const graph_view& graph, const node_role* roles, int view,
                                   step_recipe recipe) {
  for (std::size_t i = 0; view >= 0 && i < recipe.epilogue_operand_count; ++i) {
    const operand_access own = recipe.operands[i];
    for (int axis = 0; axis < graph[view].type->rank(); ++axis) {
      const int under = axis_under_views(graph, roles, view, axis);
      recipe.operands[i].axes[axis] = under < 0 ? -1 : own.axes[under];
    }
  }
  return recipe;
}

namespace planned {

template <class Request>
inline constexpr alike_steps<step_count<Request>, Request::nodes::size> alike{
    graph<Request>, roles<Request>.of, steps<Request>, Request::target::loads_literals};

}  // namespace planned

/// The type in memory of an element of `Type`.
template <dtype Type, dtype StoredAs>
struct stored_element {
  using type = half_stored<element_of<StoredAs>>;
};
template <dtype Type>
struct stored_element<Type, Type> {
  using type = element_of<Type>;
};

// Internal, so that g++ does not work out a symbol's name for each member.
namespace {

template <class Request, int Number, int View>
struct step_lowering {
  static constexpr graph_view graph = planned::graph<Request>;
  static constexpr step_nodes nodes = planned::steps<Request>.steps[Number];
  static constexpr step_recipe recipe = seen_through(
      graph, planned::roles<Request>.of, View,
      write_recipe(graph, planned::steps<Request>, Number, Request::target::loads_literals));
  static constexpr int rank = graph[View < 0 ? nodes.root : View].type->rank();

  template <int Index>
  using op_at = typename Request::nodes::template node<Index>::op;
  template <int Index>
  using element_at = element_of<graph[Index].type->element>;
  template <int Index>
  using stored_at = typename stored_element<graph[Index].type->element,
                                            planned::roles<Request>.of[Index].stored_as>::type;
  template <int Count>
  using up_to = std::make_index_sequence<static_cast<std::size_t>(Count)>;

  // Recipes are read in bodies, because nvcc fails to substitute them into signatures.
  template <int Place, std::size_t... Axis>
  static auto operand_at(std::index_sequence<Axis...> /*axes*/) {
    return epilogue_operand<stored_at<recipe.operands[Place].node>,
                            recipe.operands[Place].axes[Axis]...>{};
  }
  template <std::size_t... Place>
  static auto operand_list_of(std::index_sequence<Place...> /*places*/) {
    return epilogue_operand_list<decltype(operand_at<int{Place}>(up_to<rank>{}))...>{};
  }

  template <argument_recipe::from Source, int Place>
  static auto argument() {
    if constexpr (Source == argument_recipe::from::computed) {
      return computed<Place>{};
    } else if constexpr (Source == argument_recipe::from::loaded) {
      return loaded<Place, decltype(operand_at<Place>(up_to<rank>{}))>{};
    } else {
      return inline_literal<op_at<Place>>{};
    }
  }

  /// Whether a quotient by a literal can be a product, since what reads it would not notice.
  template <int Node, int Reader>
  static constexpr bool may_multiply() {
    if constexpr (gives_quotient<op_at<Node>> && Reader >= 0) {
      using divisor = op_at<graph[Node].operands[1]>;
      if constexpr (forgives_rounding<op_at<Reader>> && divisor::kind == op_kind::literal)
        return divisor::written.exponent != number::not_finite && divisor::value > 1e-30F &&
               divisor::value < 1e30F;
    }
    return false;
  }

  /// A node's operator, or a cheaper one that serves as well where it stands.
  template <int Node, int Reader>
  static auto cheapest_op() {
    using op = op_at<Node>;
    if constexpr (gains_from_sign<op>) {
      return std::conditional<is_never_positive(graph, graph[graph[Node].operands[0]]),
                              typename op::if_never_positive, op>{};
    } else if constexpr (quantizes<op>) {
      return std::conditional<is_literal_of(graph[graph[Node].operands[1]], "1"),
                              typename op::if_unit_scale, op>{};
    } else {
      return std::conditional<may_multiply<Node, Reader>(), times_inverse_op, op>{};
    }
  }

  template <int Part, std::size_t I, std::size_t... Place>
  static auto instruction_at(std::index_sequence<Place...> /*places*/) {
    constexpr instruction_recipe own = recipe.parts[Part].instructions[I];
    using op = with_types<typename decltype(cheapest_op<own.node, own.sole_reader>())::type,
                          element_at<own.node>, element_at<graph[own.node].operands[Place]>...>;
    return instruction<
        op, decltype(argument<own.arguments[Place].source, own.arguments[Place].place>())...>{};
  }

  template <int Part, std::size_t... I>
  static auto epilogue_with(std::index_sequence<I...> /*instructions*/) {
    return epilogue<decltype(instruction_at<Part, I>(
        up_to<graph[recipe.parts[Part].instructions[I].node].op->arity>{}))...>{};
  }
  template <int Part>
  using epilogue_at =
      decltype(epilogue_with<Part>(std::make_index_sequence<recipe.parts[Part].size>{}));

  template <int Index>
  using core_operand_at = core_operand<stored_at<Index>, graph[Index].type->rank()>;
  template <int Index, std::size_t... Place>
  static auto core_with(std::index_sequence<Place...> /*places*/) {
    return core<op_at<Index>, core_operand_at<graph[Index].operands[Place]>...>{};
  }

  static auto core_or_absent() {
    if constexpr (nodes.core < 0) {
      return absent{};
    } else {
      return decltype(core_with<nodes.core>(up_to<graph[nodes.core].op->arity>{})){};
    }
  }

  static auto pool_or_absent() {
    if constexpr (nodes.pool < 0) {
      return absent{};
    } else {
      return op_at<nodes.pool>{};
    }
  }

  using type =
      step<stored_at<nodes.root>, rank, decltype(core_or_absent()), epilogue_at<0>,
           decltype(pool_or_absent()), epilogue_at<1>,
           decltype(operand_list_of(std::make_index_sequence<recipe.epilogue_operand_count>{}))>;
};

template <class Request, int Number, int View = -1>
struct step_at {
  using type = typename step_lowering<Request, planned::alike<Request>.first[Number], View>::type;
};
template <class Request>
struct step_at<Request, -1, -1> {
  using type = absent;
};

template <class Request, int Number>
using producer_at = typename step_at<Request, planned::stages<Request>.of[Number].producer,
                                     planned::stages<Request>.of[Number].prologue_view>::type;

template <class Request, int Number, int Leader>
struct companion_at {
  static constexpr const auto& links = planned::links<Request>;
  using type =
      companion<typename step_at<Request, Number>::type, planned::cores<Request>.of[Number],
                producer_at<Request, Number>, links.of[Leader].places_of(links.of[Number].output),
                !planned::stages<Request>.of[Number].stays_in_registers,
                planned::stages<Request>.of[Number].is_paired>;
};

template <class Request, int Number,
          class =
              std::make_integer_sequence<int, planned::stages<Request>.of[Number].companion_count>>
struct place_at;
template <class Request, int Number, int... I>
struct place_at<Request, Number, std::integer_sequence<int, I...>> {
  static constexpr staged_step own = planned::stages<Request>.of[Number];
  using type = place_in_stage<producer_at<Request, Number>, own.is_companion,
                              typename companion_at<Request, own.companions[I], Number>::type...>;
};

template <class Request, int Number>
struct launch_at {
  static constexpr launch_order order{planned::stages<Request>.of, Number};
  template <int Place>
  static constexpr step_links links = planned::links<Request>.of[order.steps[Place]];

  template <int Place, int... Operand>
  static auto step_with(std::integer_sequence<int, Operand...> /*operands*/) {
    return launched_step<typename step_at<Request, order.steps[Place]>::type,
                         planned::cores<Request>.of[order.steps[Place]],
                         order.source_of(planned::links<Request>.of, planned::roles<Request>.of,
                                         Place, Operand)...>{};
  }
  template <int... Place>
  static auto steps_with(std::integer_sequence<int, Place...> /*places*/) {
    return launch_steps<decltype(step_with<Place>(
        std::make_integer_sequence<int, links<Place>.operand_count +
                                            links<Place>.epilogue_operand_count>{}))...>{};
  }
  using type = decltype(steps_with(std::make_integer_sequence<int, order.count>{}));
};

template <class Request, int Number>
using place_for =
    typename std::conditional_t<Request::target::has_device, launch_at<Request, Number>,
                                place_at<Request, Number>>::type;

}  // namespace

template <class Request, int Number>
using kernel_at = typename Request::target::template kernel<typename step_at<Request, Number>::type,
                                                            planned::cores<Request>.of[Number],
                                                            place_for<Request, Number>>;

/// A prologue has no kernel of its own.
template <class Request, int Number,
          bool IsPrologue = planned::stages<Request>.of[Number].is_prologue>
inline constexpr const kernel_entry* entry_at = &entry_of<kernel_at<Request, Number>>;
template <class Request, int Number>
inline constexpr const kernel_entry* entry_at<Request, Number, true> = nullptr;

/// The kernel of each step.
template <class Request, class = planned::step_numbers<Request>>
struct kernels_of;
template <class Request, std::size_t... Number>
struct kernels_of<Request, std::index_sequence<Number...>> {
  static constexpr const kernel_entry* entries[] = {entry_at<Request, int{Number}>..., nullptr};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
