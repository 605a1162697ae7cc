// The lean core's loop, with the channels in the lanes. All sizes but a block's length are
// constants, and it reads its tensors in place.
#pragma once

#include "loomtile/cpu/lean/sums.hpp"
#include "loomtile/cpu/simd/typed_call.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <int Operands>
struct lean_arguments {
  lean_tensor input;
  index_t dilation;
  lean_tensor output;
  lean_tensor operands[Operands + 1];
};

/// With `IsDense`, every tensor has adjacent channels, and the input's positions are `pixel` apart.
/// Positions past a multiple of 4 are then summed in chains, which round in another way.
template <class V, lean_shape Shape, class Epilogue, int Operands>
class lean_loop {
  static constexpr int lanes = V::lanes;
  static constexpr int outputs = Shape.channels.outputs;
  static constexpr bool has_core = Shape.channels.inputs > 0;
  static constexpr int block = Shape.nr * lanes;
  using arguments = lean_arguments<Operands>;

 public:
  using sums = lean_sums<V, Shape>;
  static constexpr int blocks = (outputs + block - 1) / block;

  template <bool IsDense>
  LOOMTILE_INLINE static void run(const arguments& given, const float* weights, interval own_blocks,
                                  interval positions) {
    for (index_t number = own_blocks.begin; number < own_blocks.end; ++number) {
      const float* const own = weights + number * sums::block_weights;
      if (outputs % block == 0 || number < blocks - 1) {
        if constexpr (outputs >= block)
          run_block<IsDense, block>(given, own, number * block, positions);
      } else if constexpr (outputs % block != 0) {
        run_block<IsDense, outputs % block>(given, own, number * block, positions);
      }
    }
  }

 private:
  template <bool IsDense, int Width>
  LOOMTILE_INLINE static void run_block(const arguments& given, const float* weights,
                                        index_t channel, interval positions) {
    const index_t whole = positions.end - positions.size() % 4;
    if (whole > positions.begin)
      run_tiles<IsDense, Width>(given, weights, channel, {positions.begin, whole});
    for (index_t at = whole; at < positions.end; ++at)
      tile<IsDense, Width, 1>(given, weights, channel, at);
  }

  template <bool IsDense, int Width>
  LOOMTILE_KERNEL static void run_tiles(const arguments& shared, const float* weights,
                                        index_t channel, interval positions) {
    const arguments given = shared;  // a copy that no store can change
    index_t at = positions.begin;
    if constexpr (IsDense && Shape.mr > 4) {
      for (; at + Shape.mr <= positions.end; at += Shape.mr)
        tile<IsDense, Width, Shape.mr>(given, weights, channel, at);
    }
    for (; at < positions.end; at += 4) tile<IsDense, Width, 4>(given, weights, channel, at);
  }

  /// One vector's place in the tensors. It gives the epilogue its operands.
  template <bool IsDense, int Used>
  struct place : host_source {
    const arguments& given;
    index_t position;
    index_t channel;

    template <int Place, class Operand>
    LOOMTILE_INLINE V load() const {
      const lean_tensor& tensor = given.operands[Place];
      const float* from = tensor.data;
      if constexpr (Operand::varies(Shape.position_axis) || Operand::varies(0))
        from += position * tensor.position;
      if constexpr (!Operand::varies(Shape.channel_axis)) return V(*from);
      const index_t step = IsDense ? 1 : tensor.channel;
      return load_floats<V>(from + channel * step, step, Used);
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }

    LOOMTILE_INLINE void store(V value) const {
      const lean_tensor& output = given.output;
      const index_t step = IsDense ? 1 : output.channel;
      store_floats(value, output.data + position * output.position + channel * step, step, Used);
    }
  };

  /// The same for two positions in one doubled vector.
  template <class Place>
  struct two_places : host_source {
    Place low;
    Place high;

    template <int Number, class Operand>
    LOOMTILE_INLINE auto load() const {
      return doubled<V>::joined(low.template load<Number, Operand>(),
                                high.template load<Number, Operand>());
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) {
      return broadcast_to_lanes<typename sums::vector>(constant);
    }
  };

  template <bool IsDense, int Width, int Positions>
  LOOMTILE_INLINE static void tile(const arguments& given, [[maybe_unused]] const float* weights,
                                   index_t channel, index_t first) {
    if (blocks == 1) channel = 0;
    constexpr int vectors = (Width + lanes - 1) / lanes;
    [[maybe_unused]] typename sums::vector totals[Positions * vectors];
    if constexpr (has_core) {
      lean_tensor input = given.input;
      input.data +=
          first * Shape.stride * input.position + (Shape.per_channel ? channel * input.channel : 0);
      sums::template sum<IsDense, Width, Positions, IsDense && Positions == 1>(
          totals, input, given.dilation, weights);
    }
    if constexpr (Shape.channels.is_doubled) {
      for_each_below<(Positions + 1) / 2>([&](int pair) LOOMTILE_INLINE {
        const int low = 2 * pair;
        const int high = Positions == 1 ? low : low + 1;
        const two_places<place<IsDense, Width>> at{
            {}, {{}, given, first + low, 0}, {{}, given, first + high, 0}};
        const auto values = Epilogue::apply(at, doubled<V>::pair_sums(totals[low], totals[high]));
        at.low.store(doubled<V>::template half_of<0>(values));
        if (Positions > 1) at.high.store(doubled<V>::template half_of<1>(values));
      });
    } else {
      for_each_vector_of<Width, lanes>([&]<int Used>(int n) LOOMTILE_INLINE {
        for_each_below<Positions>([&](int m) LOOMTILE_INLINE {
          const place<IsDense, Used> at{{}, given, first + m, channel + n * lanes};
          if constexpr (has_core) {
            at.store(Epilogue::apply(at, totals[m * vectors + n]));
          } else {
            at.store(Epilogue::apply(at));
          }
        });
      });
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
