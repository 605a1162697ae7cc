// The lean core's loop, with the channels in the lanes. All sizes but a block's length are
// constants, and it reads its tensors in place.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/simd/typed_call.hpp"
#include "loomtile/formula/evaluator.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One item of a tensor, as positions by channels.
struct lean_tensor {
  float* data;
  index_t position;  ///< this and the next are strides
  index_t channel;
};

/// What a loop is compiled for. Layers that differ only in dilation share one.
struct lean_shape {
  lean_channels channels;
  int taps = 1;
  int stride = 1;
  bool per_channel = false;
  int mr = 0;
  int nr = 0;
  int channel_axis = 1;  ///< this and the next: of the step
  int position_axis = 3;
};

template <int Operands>
struct lean_arguments {
  lean_tensor input;
  index_t dilation;
  lean_tensor output;
  lean_tensor operands[Operands + 1];
};

/// Weights are packed by block of channels, then tap, then input, with a vector for each `nr`.
///
/// Tiles of several positions sum in order. A single position would then wait for each
/// multiply-add, so it splits its sums into *chains*. Only the last positions of a block, past a
/// multiple of 4, are single, so a value does not depend on how threads share the block.
template <class V, lean_shape Shape, class Epilogue, int Operands>
class lean_loop {
  static constexpr int lanes = V::lanes;
  static constexpr int inputs = Shape.channels.inputs;
  static constexpr int outputs = Shape.channels.outputs;
  static constexpr int block = Shape.nr * lanes;
  static constexpr auto pixel =
      static_cast<int>(pixel_pitch(Shape.per_channel ? outputs : inputs, 4));
  using arguments = lean_arguments<Operands>;

 public:
  static constexpr int blocks = (outputs + block - 1) / block;
  static constexpr index_t block_weights = index_t{Shape.taps} * inputs * block;

  /// Whether the input is as the planner lays it out.
  LOOMTILE_INLINE static bool is_dense(const lean_tensor& input, index_t positions) {
    return inputs == 0 || ((input.position == pixel || (positions == 1 && Shape.taps == 1)) &&
                           (input.channel == 1 || pixel == 1));
  }

  /// With `IsDense` the input `is_dense`, and all other tensors have adjacent channels.
  template <bool IsDense>
  LOOMTILE_INLINE static void run(const arguments& given, const float* weights, interval own_blocks,
                                  interval positions) {
    for (index_t number = own_blocks.begin; number < own_blocks.end; ++number) {
      const float* const own = weights + number * block_weights;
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
    if (blocks == 1) channel = 0;
    const index_t whole = positions.end - positions.size() % 4;
    if (whole > positions.begin)
      run_tiles<IsDense, Width>(given, weights, channel, {positions.begin, whole});
    for (index_t at = whole; at < positions.end; ++at)
      tile<IsDense, Width, 1>(given, weights, channel, at);
  }

  template <bool IsDense, int Width>
  LOOMTILE_KERNEL static void run_tiles(const arguments& shared, const float* weights,
                                        index_t channel, interval positions) {
    const arguments given = shared;  // which no store can change
    index_t at = positions.begin;
    if constexpr (IsDense && Shape.mr > 4) {
      for (; at + Shape.mr <= positions.end; at += Shape.mr)
        tile<IsDense, Width, Shape.mr>(given, weights, channel, at);
    }
    for (; at < positions.end; at += 4) tile<IsDense, Width, 4>(given, weights, channel, at);
  }

  /// `Used` channels of a tensor, `stride` apart.
  template <bool IsDense, int Used>
  LOOMTILE_INLINE static V load(const float* from, index_t stride) {
    if (!IsDense && stride != 1) return load_strided<V>(from, stride, Used);
    return Used == lanes ? V::load(from) : Used == 1 ? V(*from) : V::load_first(from, Used);
  }

  template <bool IsDense, int Used>
  LOOMTILE_INLINE static void store(V value, float* to, index_t stride) {
    if (Used == 1) return void(*to = value.first_lane());
    if (!IsDense && stride != 1) return store_strided(value, to, stride, Used);
    Used == lanes ? value.store(to) : value.store_first(to, Used);
  }

  /// Gives the epilogue its operands for one vector.
  template <bool IsDense, int Used>
  struct source : host_source {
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
      return lean_loop::load<IsDense, Used>(from + channel * (IsDense ? 1 : tensor.channel),
                                            tensor.channel);
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  template <bool IsDense, int Width, int Positions>
  LOOMTILE_INLINE static void tile(const arguments& given, const float* weights, index_t channel,
                                   index_t first) {
    constexpr int vectors = (Width + lanes - 1) / lanes;
    V sums[Positions * vectors];
    if constexpr (inputs > 0) sum<IsDense, Width, Positions>(sums, given, weights, channel, first);
    for_each_vector<Width>([&]<int Used>(int n) LOOMTILE_INLINE {
      for_each_below<Positions>([&](int m) LOOMTILE_INLINE {
        const source<IsDense, Used> operands{{}, given, first + m, channel + n * lanes};
        const lean_tensor& to = given.output;
        store<IsDense, Used>(finished(operands, sums[m * vectors + n]),
                             to.data + operands.position * to.position +
                                 operands.channel * (IsDense ? 1 : to.channel),
                             to.channel);
      });
    });
  }

  LOOMTILE_INLINE static V finished(const auto& operands, [[maybe_unused]] const V& sum) {
    if constexpr (inputs > 0) {
      return Epilogue::apply(operands, sum);
    } else {
      return Epilogue::apply(operands);
    }
  }

  /// Calls `visit<Used>(n)` for each vector of `Width` channels, with its lanes in use.
  template <int Width>
  LOOMTILE_INLINE static void for_each_vector(auto visit) {
    for_each_below<Width / lanes>([&](int n)
                                      LOOMTILE_INLINE { visit.template operator()<lanes>(n); });
    if constexpr (Width % lanes != 0) visit.template operator()<Width % lanes>(Width / lanes);
  }

  template <bool IsDense, int Width, int Positions>
  LOOMTILE_INLINE static void sum(V* totals, const arguments& given, const float* weights,
                                  index_t channel, index_t first) {
    constexpr int vectors = (Width + lanes - 1) / lanes;
    constexpr int size = Positions * vectors;
    constexpr int chains =
        Positions > 1 ? 1 : static_cast<int>(max_of(min_of(8 / vectors, inputs / 4), 1));
    constexpr int unrolled =
        static_cast<int>(min_of(inputs, max_of(64 / size / chains, 1) * chains));
    const index_t pitch = IsDense ? pixel : given.input.position;
    const index_t step = IsDense ? 1 : given.input.channel;
    V sums[chains * size];
    for_each_below<chains * size>([&](int i) LOOMTILE_INLINE { sums[i] = V(0); });
    const auto add_inputs = [&]<int Count>(const float* from) LOOMTILE_INLINE {
      for_each_below<Count>([&](int i) LOOMTILE_INLINE {
        for_each_vector<Width>([&]<int Used>(int n) LOOMTILE_INLINE {
          const V weight = V::load(weights + i * block + n * lanes);
          for_each_below<Positions>([&](int m) LOOMTILE_INLINE {
            const float* const at = from + m * Shape.stride * pitch;
            V& to = sums[i % chains * size + m * vectors + n];
            to = multiply_add(Shape.per_channel
                                  ? load<IsDense, Used>(at + (channel + n * lanes) * step, step)
                                  : V(at[i * step]),
                              weight, to);
          });
        });
      });
      weights += Count * block;
    };
    const float* tap = given.input.data + first * Shape.stride * pitch;
    LOOMTILE_PLAIN_LOOP
    for (int left = Shape.taps; left > 0; --left, tap += given.dilation * pitch) {
      int done = 0;
      LOOMTILE_PLAIN_LOOP
      for (; done + unrolled <= inputs; done += unrolled)
        add_inputs.template operator()<unrolled>(tap + done * step);
      add_inputs.template operator()<inputs % unrolled>(tap + done * step);
    }
    for_each_below<size>([&](int i)
                             LOOMTILE_INLINE { totals[i] = total_of<chains>(sums + i, size); });
  }

  /// Adds chains in pairs.
  template <int Count>
  LOOMTILE_INLINE static V total_of(const V* sums, int stride) {
    if constexpr (Count == 1) {
      return sums[0];
    } else {
      return total_of<Count / 2>(sums, stride) +
             total_of<Count - Count / 2>(sums + Count / 2 * stride, stride);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
