// A step's *inputs* are the operands of its core, and then those of its epilogue. A kernel loads a
// pack of each into registers, and then applies the epilogue to one lane after another.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "loomtile/cuda/simt.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <int Value>
struct constant {
  static constexpr int value = Value;
};

/// Calls `visit(constant<I>{})` for each `I`.
template <int... I>
LOOMTILE_DEVICE void for_each_constant(std::integer_sequence<int, I...> /*numbers*/,
                                       [[maybe_unused]] auto&& visit) {
  (visit(constant<I>{}), ...);
}
template <int Count>
LOOMTILE_DEVICE void for_each_constant(auto&& visit) {
  for_each_constant(std::make_integer_sequence<int, Count>{}, visit);
}

template <int Place, class T>
struct slot {
  T value;
};
template <class Places, class... T>
struct numbered_slots;
template <int... Place, class... T>
struct numbered_slots<std::integer_sequence<int, Place...>, T...> : slot<Place, T>... {};

/// A tuple for the device.
template <class... T>
using slots = numbered_slots<std::make_integer_sequence<int, sizeof...(T)>, T...>;

template <int Place, class T>
LOOMTILE_DEVICE T& slot_at(slot<Place, T>& all) {
  return all.value;
}
template <int Place, class T>
LOOMTILE_DEVICE const T& slot_at(const slot<Place, T>& all) {
  return all.value;
}

template <class... T>
struct type_list {
  static constexpr int size = sizeof...(T);
  template <int Place>
  using at = std::tuple_element_t<static_cast<std::size_t>(Place), std::tuple<T...>>;
  template <int Lanes>
  using packs = slots<pack<T, Lanes>...>;
};

/// It does not ask the operator: nvcc's stubs name a kernel before the planner has made its
/// formula.
template <class Core, class EpilogueOperands>
struct input_types;
template <class... Operands>
struct input_types<absent, epilogue_operand_list<Operands...>>
    : type_list<typename Operands::value_type...> {
  static constexpr int of_core = 0;
};
template <class Op, class... T, int... Rank, class... Operands>
struct input_types<core<Op, core_operand<T, Rank>...>, epilogue_operand_list<Operands...>>
    : type_list<T..., typename Operands::value_type...> {
  static constexpr int of_core = sizeof...(T);
};

template <class Step>
using inputs_of = input_types<typename Step::core, typename Step::epilogue_operands>;

/// Whether a step with no pool needs the elements of an input. An epilogue loads the operand of a
/// square only once, and a core that copies only measures all but its first operand.
template <class Step>
LOOMTILE_HOST_DEVICE constexpr bool reads_input(int place) {
  constexpr int of_core = inputs_of<Step>::of_core;
  if (place >= of_core) return ((Step::before::operands_read >> (place - of_core)) & 1U) != 0;
  if constexpr (Step::has_core) return place == 0 || Step::core::op::kind == op_kind::reducing;
  return false;
}

template <class Load>
struct operand_source : device_source {
  const Load& operand;

  template <int Place, class Operand>
  LOOMTILE_DEVICE auto load() const {
    return widened(operand(constant<Place>{}));
  }
  LOOMTILE_DEVICE static auto broadcast(auto number) { return number; }
};

/// `operand(constant<Place>{})` gives the element of each of the epilogue's operands.
template <class Epilogue, class Load>
LOOMTILE_DEVICE auto apply_epilogue(auto value, fault* faults, const Load& operand) {
  return Epilogue::apply(operand_source<Load>{{faults}, operand}, value);
}

/// One lane of the value of a step with no pool, from that of its core and packs of its inputs.
template <class Step>
LOOMTILE_DEVICE typename Step::value_type finish_lane(auto value, const auto& inputs, int lane,
                                                      fault* faults) {
  return static_cast<typename Step::value_type>(
      apply_epilogue<typename Step::before>(value, faults, [&](auto place) {
        return slot_at<inputs_of<Step>::of_core + decltype(place)::value>(inputs)[lane];
      }));
}

/// The same for a map, whose core, if it has one, copies its first operand.
template <class Step>
LOOMTILE_DEVICE typename Step::value_type map_lane(const auto& inputs, int lane, fault* faults) {
  if constexpr (Step::has_core) {
    return finish_lane<Step>(widened(slot_at<0>(inputs)[lane]), inputs, lane, faults);
  } else {
    return finish_lane<Step>(absent{}, inputs, lane, faults);
  }
}

/// Calls `visit(lane, address)` for elements that are `stride` apart. It steps from each to the
/// next, since nvcc would otherwise multiply anew under each lane's condition.
template <int Lanes, class T>
LOOMTILE_DEVICE void for_each_lane(T* first, index_t stride, auto visit) {
  auto* address =
      reinterpret_cast<std::conditional_t<std::is_const_v<T>, const char, char>*>(first);
  LOOMTILE_UNROLL()
  for (int lane = 0; lane < Lanes; ++lane, address += stride * index_t{sizeof(T)})
    visit(lane, reinterpret_cast<T*>(address));
}

/// Loads `count` elements that are `stride` apart, and leaves zeros in the other lanes. With
/// `is_packed`, a whole pack is adjacent and aligned.
template <class Machine, int Lanes, class T>
LOOMTILE_DEVICE pack<T, Lanes> load_lanes(const T* from, index_t stride, int count,
                                          bool is_packed) {
  if (is_packed && count >= Lanes)
    return Machine::load(reinterpret_cast<const pack<T, Lanes>*>(from));
  pack<T, Lanes> values{};
  for_each_lane<Lanes>(from, stride, [&](int lane, const T* address) {
    if (lane < count) values[lane] = Machine::load(address);
  });
  return values;
}

template <class Machine, int Lanes, class T>
LOOMTILE_DEVICE void store_lanes(T* to, index_t stride, int count, bool is_packed,
                                 const pack<T, Lanes>& values) {
  if (is_packed && count >= Lanes)
    return Machine::store(reinterpret_cast<pack<T, Lanes>*>(to), values);
  for_each_lane<Lanes>(to, stride, [&](int lane, T* address) {
    if (lane < count) Machine::store(address, values[lane]);
  });
}

template <int Lanes, class T>
LOOMTILE_DEVICE pack<T, Lanes> repeated(T value) {
  pack<T, Lanes> values;
  LOOMTILE_UNROLL()
  for (int lane = 0; lane < Lanes; ++lane) values[lane] = value;
  return values;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
