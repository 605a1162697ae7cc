// The generic core on the device: a thread for each element of the output. It runs any step.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "loomtile/cuda/operands.hpp"
#include "loomtile/reference/definition.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Reads an operand for a definition, as `elements` does, and widens what it reads.
template <class Stored, int Rank, class Wide>
struct widening_elements : private elements<const Stored, Rank> {
  using stored = elements<const Stored, Rank>;
  using value_type = const widened_type<Stored>;
  using wide = Wide;
  using stored::extent;
  using stored::rank;

  LOOMTILE_HOST_DEVICE explicit widening_elements(const tensor_ref& tensor) : stored(tensor) {}
  LOOMTILE_HOST_DEVICE widened_type<Stored> operator[](const position& at) const {
    return widened(stored::operator[](at));
  }
  LOOMTILE_HOST_DEVICE widened_type<Stored> operator()(std::integral auto... index) const {
    return widened(stored::operator()(index...));
  }
};

/// How definitions run on the device. A user's operator reads its operands as they are declared.
template <class Wide>
struct definition_caller : device_source {
  using wide = Wide;

  template <class Op, class Operand, class Declared = typename Operand::reader>
  using reader = std::conditional_t<
      Op::is_built_in,
      widening_elements<std::remove_const_t<typename Declared::value_type>, Declared::rank, Wide>,
      Declared>;
};

/// A step's tensors, copied into a kernel's arguments, with the interface that `definition` needs.
template <int Operands, int EpilogueOperands, class Loops = absent>
struct step_tensors {
  LOOMTILE_HOST_DEVICE const tensor_ref& operand(int place) const { return all[place]; }
  LOOMTILE_HOST_DEVICE const tensor_ref& epilogue_operand(int place) const {
    return all[Operands + place];
  }
  LOOMTILE_HOST_DEVICE const tensor_ref& output() const { return all[Operands + EpilogueOperands]; }
  LOOMTILE_HOST_DEVICE const extents& unpooled() const { return core_extents; }

  tensor_ref all[Operands + EpilogueOperands + 1];
  extents core_extents;
  Loops loops;
};

/// `Wide` is as in core/wide.hpp.
template <class Machine, class Step, class Wide>
struct generic_kernel : kernel_base {
  static constexpr int threads = 256;
  static constexpr int shared_bytes = 0;
  using tensors =
      step_tensors<inputs_of<Step>::of_core, Step::epilogue_operands::size, loop_extents<Step>>;

  struct arguments {
    tensors step;
    index_t count;
    int inner_axis;  ///< neighbouring threads follow this axis, the output's fastest
    fault* faults;
  };

  static void load() { Machine::template load_kernel<generic_kernel>(); }

  static void run(const step_call& call) {
    const tensor_ref& output = call.output();
    arguments given{{}, element_count(output.shape), fastest_axis(output), call.queue->faults};
    tensor_ref* next = given.step.all;
    for (int place = 0; place < inputs_of<Step>::of_core; ++place) *next++ = call.operand(place);
    for (int place = 0; place < Step::epilogue_operands::size; ++place)
      *next++ = call.epilogue_operand(place);
    *next = output;
    given.step.loops = loop_extents_of<Step>(call);
    if constexpr (Step::has_pool) given.step.core_extents = call.unpooled();
    Machine::template launch<generic_kernel>(min_of(ceil_div(given.count, threads), most_blocks),
                                             call.queue->stream, given);
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* /*shared*/) {
    const elements<typename Step::value_type, Step::rank> output(given.step.output());
    const definition<Step, tensors, definition_caller<Wide>> value{given.step, {{given.faults}}};
    for (index_t place = index_t{Machine::block()} * threads + Machine::thread();
         place < given.count; place += index_t{Machine::blocks()} * threads) {
      // Division is several times faster in 32 bits.
      const position at = given.count <= 0xFFFFFFFF ? position_of<std::uint32_t>(given, place)
                                                    : position_of<std::uint64_t>(given, place);
      Machine::store(&output[at], static_cast<typename Step::value_type>(value.at(at)));
    }
  }

 private:
  static int fastest_axis(const tensor_ref& tensor) {
    int fastest = 0;
    for (int axis = 1; axis < Step::rank; ++axis) {
      const bool faster = std::abs(tensor.strides[axis]) < std::abs(tensor.strides[fastest]);
      if (tensor.shape[axis] > 1 && (faster || tensor.shape[fastest] == 1)) fastest = axis;
    }
    return fastest;
  }

  template <class Unsigned>
  LOOMTILE_DEVICE static position position_of(const arguments& given, index_t place) {
    position at;
    if constexpr (Step::rank > 0) {
      const extents& shape = given.step.output().shape;
      auto rest = static_cast<Unsigned>(place);
      const auto take = [&](index_t extent) {
        const Unsigned digit = rest % static_cast<Unsigned>(extent);
        rest /= static_cast<Unsigned>(extent);
        return static_cast<index_t>(digit);
      };
      const index_t inner = take(shape[given.inner_axis]);
      LOOMTILE_UNROLL()
      for (int axis = Step::rank - 1; axis >= 0; --axis)
        at[axis] = axis == given.inner_axis ? inner : take(shape[axis]);
    }
    return at;
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
