// A step of the lean core: it finds its tensors, and runs the loop on each item.
#pragma once

#include <utility>

#include "loomtile/cpu/lean/loop.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `weights` are those of a `conv2d` of one row, or of `linear`. Each output has `depth` lanes, for
/// so many adjacent inputs.
LOOMTILE_SHARED_COMPACT void pack_lean_weights(const tensor_ref& weights, index_t block,
                                               index_t depth, float* to) {
  const extents& shape = weights.shape;
  const index_t taps = shape.rank() == 4 ? shape[3] : 1;
  const index_t tap_stride = shape.rank() == 4 ? weights.strides[3] : 0;
  for (index_t first = 0; first < shape[0]; first += block) {
    for (index_t input = 0; input < taps * shape[1]; input += depth) {
      const float* const from = static_cast<const float*>(weights.data) +
                                input / shape[1] * tap_stride +
                                input % shape[1] * weights.strides[1];
      for (index_t lane = 0; lane < block * depth; ++lane) {
        const index_t output = first + lane / depth;
        *to++ = output < shape[0]
                    ? from[output * weights.strides[0] + lane % depth * weights.strides[1]]
                    : 0;
      }
    }
  }
}

template <class V, lean_shape Shape, image_axes Axes, class Epilogue, class Operands>
class lean_step {
  using arguments = lean_arguments<Operands::size>;
  static constexpr bool is_product = Axes[dim::w] < 0;

 public:
  using loop = lean_loop<V, Shape, Epilogue, Operands::size>;

  LOOMTILE_KERNEL static void run(const step_call& call, index_t dilation) {
    interval items = call.wanted.items;
    interval positions = is_product ? call.wanted.rows : call.wanted.columns;
    // With one row for each item, as where time comes first, the items are the positions. Threads
    // may cut those anywhere, so what is left over must round as tiles do.
    const bool joins_items = is_product && Axes[dim::n] == 0 && call.output().shape[0] >= 4 &&
                             call.output().shape[1] == 1;
    if (joins_items) positions = std::exchange(items, interval{0, 1});
    const auto* const weights = reinterpret_cast<const float*>(call.packed);
    const interval blocks = call.wanted.channels.of(loop::blocks);
    for (index_t item = items.begin; item < items.end; ++item) {
      arguments given;
      given.dilation = dilation;
      const index_t dense_end = !find_tensors(call, item, joins_items, given) ? positions.begin
                                : joins_items ? positions.end - positions.size() % 4
                                              : positions.end;
      loop::template run<true>(given, weights, blocks, {positions.begin, dense_end});
      if (dense_end < positions.end)
        run_strided(given, weights, blocks, {dense_end, positions.end});
    }
  }

 private:
  /// Returns whether they are dense, as `lean_loop` means it.
  LOOMTILE_INLINE static bool find_tensors(const step_call& call, index_t item, bool joins_items,
                                           arguments& given) {
    const int along = joins_items ? 0 : Shape.position_axis;
    const auto item_of = [&](const tensor_ref& tensor) LOOMTILE_INLINE {
      return lean_tensor{
          static_cast<float*>(tensor.data) + (Axes[dim::n] < 0 ? 0 : item * tensor.strides[0]),
          along < 0 ? 0 : tensor.strides[along], tensor.strides[Axes[dim::c]]};
    };
    given.output = item_of(call.output());
    bool is_dense = Shape.channels.outputs == 1 || given.output.channel == 1;
    if constexpr (Shape.channels.inputs > 0) {
      constexpr index_t pixel = loop::sums::pixel;
      given.input = item_of(call.operand(0));
      is_dense = is_dense && (given.input.channel == 1 || pixel == 1) &&
                 (given.input.position == pixel || along < 0 || call.operand(0).shape[along] == 1);
    }
    Operands::for_each([&]<class Operand>(int place, Operand /*operand*/) LOOMTILE_INLINE {
      const tensor_ref& own = call.epilogue_operand(place);
      given.operands[place] = {
          static_cast<float*>(own.data) + item * Operand::stride(own, Axes[dim::n]),
          joins_items ? Operand::stride(own, 0) : Operand::stride(own, Shape.position_axis),
          Operand::stride(own, Axes[dim::c])};
      is_dense = is_dense && (!Operand::varies(Axes[dim::c]) || given.operands[place].channel == 1);
    });
    return is_dense;
  }

  LOOMTILE_KERNEL static void run_strided(const arguments& given, const float* weights,
                                          interval blocks, interval positions) {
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
    return step::loop::blocks * step::loop::sums::block_weights * index_t{sizeof(float)};
  }
  static void pack(const step_call& call, std::byte* packed) {
    pack_lean_weights(call.operand(1), Choice.nr * V::lanes, Choice.lean.is_doubled ? 2 : 1,
                      reinterpret_cast<float*>(packed));
  }
  static void run(const step_call& call) { step::run(call, window.dilation); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
