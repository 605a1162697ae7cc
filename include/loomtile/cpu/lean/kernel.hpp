// A step of the lean core: it finds its tensors, and runs the loop on each item.
#pragma once

#include <utility>

#include "loomtile/cpu/lean/loop.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `weights` are those of a `conv2d` of one row, or of `linear`.
LOOMTILE_SHARED_COMPACT void pack_lean_weights(const tensor_ref& weights, index_t block,
                                               float* to) {
  const extents& shape = weights.shape;
  const index_t taps = shape.rank() == 4 ? shape[3] : 1;
  const index_t tap_stride = shape.rank() == 4 ? weights.strides[3] : 0;
  for (index_t first = 0; first < shape[0]; first += block) {
    for (index_t term = 0; term < taps * shape[1]; ++term) {
      const float* const from = static_cast<const float*>(weights.data) +
                                term / shape[1] * tap_stride + term % shape[1] * weights.strides[1];
      for (index_t output = first; output < first + block; ++output)
        *to++ = output < shape[0] ? from[output * weights.strides[0]] : 0;
    }
  }
}

template <class V, lean_shape Shape, image_axes Axes, class Epilogue, class Operands>
struct lean_step {
  using loop = lean_loop<V, Shape, Epilogue, Operands::size>;
  static constexpr bool is_product = Axes[dim::w] < 0;

  LOOMTILE_KERNEL static void run(const step_call& call, index_t dilation) {
    interval items = call.wanted.items;
    interval positions = is_product ? call.wanted.rows : call.wanted.columns;
    int along = Shape.position_axis;
    // With one row for each item, as where time comes first, the items are the positions.
    if (is_product && Axes[dim::n] == 0 && call.output().shape[along] == 1) {
      if (items.begin > 0) return;
      positions = {0, call.output().shape[0]};
      items = {0, 1};
      along = 0;
    }
    for (index_t item = items.begin; item < items.end; ++item) {
      lean_arguments<Operands::size> given;
      given.dilation = dilation;
      given.output = item_of(call.output(), item, along);
      bool is_dense = Shape.channels.outputs == 1 || given.output.channel == 1;
      if constexpr (Shape.channels.inputs > 0) {
        given.input = item_of(call.operand(0), item, along);
        is_dense = is_dense && loop::is_dense(given.input, positions.end);
      }
      Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) LOOMTILE_INLINE {
        const tensor_ref& own = call.epilogue_operand(place);
        lean_tensor& to = given.operands[place] = {
            static_cast<float*>(own.data) + item * Operand::stride(own, Axes[dim::n]),
            along == Shape.position_axis ? Operand::stride(own, Shape.position_axis)
                                         : Operand::stride(own, 0),
            Operand::stride(own, Axes[dim::c])};
        is_dense = is_dense && (!Operand::varies(Axes[dim::c]) || to.channel == 1);
      });
      const auto* const weights = reinterpret_cast<const float*>(call.packed);
      const interval blocks = call.wanted.channels.of(loop::blocks);
      is_dense ? loop::template run<true>(given, weights, blocks, positions)
               : run_strided(given, weights, blocks, positions);
    }
  }

 private:
  LOOMTILE_INLINE static lean_tensor item_of(const tensor_ref& tensor, index_t item, int along) {
    return {static_cast<float*>(tensor.data) + (Axes[dim::n] < 0 ? 0 : item * tensor.strides[0]),
            along < 0 ? 0 : tensor.strides[along], tensor.strides[Axes[dim::c]]};
  }

  LOOMTILE_KERNEL static void run_strided(const lean_arguments<Operands::size>& given,
                                          const float* weights, interval blocks,
                                          interval positions) {
    loop::template run<false>(given, weights, blocks, positions);
  }
};

template <class Step, class V, cpu_choice Choice>
class lean_kernel : public kernel_base {
  static constexpr slide window = [] {
    if constexpr (Step::has_core) return Step::core::op::window.columns;
    return slide{};
  }();
  static constexpr image_axes axes = Step::axes;
  static constexpr lean_shape shape{
      Choice.lean, window.size, window.stride, Choice.per_channel,
      Choice.mr,   Choice.nr,   axes[dim::c],  axes[Step::rank == 4 ? dim::w : dim::h]};
  using step = lean_step<V, shape, axes, typename Step::before, typename Step::epilogue_operands>;

 public:
  static index_t packed_bytes(const step_call& /*call*/) {
    return step::loop::blocks * step::loop::block_weights * index_t{sizeof(float)};
  }
  static void pack(const step_call& call, std::byte* packed) {
    pack_lean_weights(call.operand(1), Choice.nr * V::lanes, reinterpret_cast<float*>(packed));
  }
  static void run(const step_call& call) { step::run(call, window.dilation); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
