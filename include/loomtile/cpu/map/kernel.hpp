// The kernels of the map class. Each gives a driver its programs, and is keyed on no operator but
// those that are element-wise.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/map/copy_driver.hpp"
#include "loomtile/cpu/map/counting_kernel.hpp"
#include "loomtile/cpu/map/loop.hpp"
#include "loomtile/cpu/map/resize_driver.hpp"
#include "loomtile/ops/elementwise/cast.hpp"
#include "loomtile/ops/reindexing/blend.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class V, class T, class Formula>
struct elementwise_kernel : kernel_base {
  static void run(const step_call& call) {
    run_elementwise(map_program_of<V, T, no_formula, Formula>, call);
  }
};

/// `First` gives the elements of operand 0, whose type is `Element`. `Index` is a gather's.
template <class V, class T, class Element, class First, class Epilogue, bool Picks, class Index>
struct copy_kernel : kernel_base {
  static constexpr copy_config config{
      .first = &map_program_of<V, T, First, Epilogue, Picks>,
      .others = &map_program_of<V, T, stored_value<Element>, Epilogue, Picks>,
      .has_prologue = !std::same_as<First, stored_value<Element>>,
      .read_indices = []() -> index_reader {
        if constexpr (std::integral<Index>) return &read_indices<Index>;
        return nullptr;
      }()};

  static void run(const step_call& call) { copy_driver::run(config, call); }
};

/// The type in memory of what a formula only loads, or loads and casts to float; else `absent`.
template <class Instructions>
struct loaded_type : std::type_identity<absent> {};
template <class Operand>
struct loaded_type<epilogue<loaded<0, Operand>>>
    : std::type_identity<typename Operand::value_type> {};
template <class T, class Operand>
struct loaded_type<epilogue<instruction<typed_op<cast_op<float>, float, T>, loaded<0, Operand>>>>
    : std::type_identity<T> {};

template <class V, class T, class Element, class First, class Epilogue>
struct resize_kernel : kernel_base {
  template <class Op>
  using after = instruction<Op, computed<0>>;
  template <class... Rest>
  using blend_then = map_formula<
      epilogue<instruction<blend_op<std::integral<Element>>, loaded<0, whole_operand<float>>,
                           loaded<1, whole_operand<float>>, loaded<2, whole_operand<float>>>,
               Rest...>,
      epilogue_operand_list<whole_operand<float>, whole_operand<float>, whole_operand<float>>>;

  static constexpr bool is_float = std::same_as<Element, float>;
  using to_floats =
      std::conditional_t<is_float, no_formula,
                         map_formula<epilogue<after<typed_op<cast_op<float>, float, Element>>>,
                                     epilogue_operand_list<>>>;
  using last_blend = std::conditional_t<is_float, blend_then<>, blend_then<after<to_nearest_op>>>;

  static constexpr resize_config config{
      .read = &map_program_of<V, float, First, to_floats, true>,
      .blend = &map_loop<V, float, blend_then<>, no_formula>::compute,
      .blend_pixels =
          pixel_blend_for<V, typename loaded_type<typename First::instructions>::type, !is_float>(),
      .write = &map_program_of<V, T, last_blend, Epilogue>,
      .copy = matrix_copy_of<float>,
      .has_prologue = !std::same_as<First, stored_value<Element>>};

  static index_t scratch_bytes(const step_call& call) { return resize_driver::scratch_bytes(call); }
  static void run(const step_call& call) { resize_driver::run(config, call); }
};

/// `Prologue` is the step that computes operand 0, or `absent`.
template <class Step, class V, map_kind Kind, class Prologue>
auto map_kernel_for() {
  using T = typename Step::value_type;
  if constexpr (!Step::has_core) {
    return std::type_identity<
        elementwise_kernel<narrowest_vector<typename Step::before, V>, T, step_formula<Step>>>{};
  } else if constexpr (Kind == map_kind::count) {
    return std::type_identity<counting_kernel<Step, V>>{};
  } else {
    constexpr bool chooses = Step::core::op::kind == op_kind::choice;
    using element = typename Step::core::template element_at<chooses ? 1 : 0>;
    constexpr bool has_prologue = !std::same_as<Prologue, absent>;
    using prologue = step_formula<std::conditional_t<has_prologue, Prologue, Step>>;
    using first = std::conditional_t<has_prologue, prologue, stored_value<element>>;
    if constexpr (Kind == map_kind::linear_resize) {
      return std::type_identity<resize_kernel<V, T, element, first, step_formula<Step>>>{};
    } else {
      constexpr bool gathers = Kind == map_kind::gather;
      using index =
          std::conditional_t<gathers, typename Step::core::template element_at<gathers>, absent>;
      using widest = std::conditional_t<(widest_lane<typename prologue::instructions> >
                                         widest_lane<typename Step::before>),
                                        typename prologue::instructions, typename Step::before>;
      return std::type_identity<copy_kernel<narrowest_vector<widest, V>, T, element, first,
                                            step_formula<Step>, Kind != map_kind::copy, index>>{};
    }
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
