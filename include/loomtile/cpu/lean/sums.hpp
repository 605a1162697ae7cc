// The sums of one register tile of the lean core.
#pragma once

#include "loomtile/cpu/choice.hpp"
#include "loomtile/cpu/simd/doubled.hpp"
#include "loomtile/cpu/simd/lanes.hpp"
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

/// Calls `visit<Used>(n)` for each vector of `Width` channels, with the lanes that it uses.
template <int Width, int Lanes>
LOOMTILE_INLINE inline void for_each_vector_of(auto visit) {
  for_each_below<Width / Lanes>([&](int n)
                                    LOOMTILE_INLINE { visit.template operator()<Lanes>(n); });
  if constexpr (Width % Lanes != 0) visit.template operator()<Width % Lanes>(Width / Lanes);
}

/// `V` holds the channels of one position. Weights are packed by block of channels, then tap, then
/// *term*, which is one input, or a pair if the sums are doubled.
template <class V, lean_shape Shape>
class lean_sums {
  static constexpr int lanes = V::lanes;
  static constexpr int depth = Shape.channels.is_doubled ? 2 : 1;
  static constexpr int terms = Shape.channels.inputs / depth;
  static constexpr int term_weights = Shape.nr * lanes * depth;

  static auto choose_vector() {
    if constexpr (depth == 2) {
      return typename doubled<V>::vector{};
    } else {
      return V{};
    }
  }

 public:
  using vector = decltype(choose_vector());
  static constexpr index_t block_weights = index_t{Shape.taps} * terms * term_weights;
  /// The stride of the input's positions, as the planner lays it out.
  static constexpr index_t pixel = pixel_pitch(
      Shape.per_channel ? Shape.channels.outputs : Shape.channels.inputs, sizeof(float));

  /// Gives `totals` the sums of `Width` channels for each position. `input` starts at the first of
  /// both. A single position would wait for each multiply-add, so `InChains` splits its sums.
  template <bool IsDense, int Width, int Positions, bool InChains>
  LOOMTILE_INLINE static void sum(vector* totals, const lean_tensor& input, index_t dilation,
                                  const float* weights) {
    constexpr int vectors = (Width + lanes - 1) / lanes;
    constexpr int size = Positions * vectors;
    constexpr auto chains = static_cast<int>(InChains ? max_of(min_of(8 / size, terms / 2), 1) : 1);
    constexpr auto unrolled =
        static_cast<int>(min_of(terms, max_of(64 / size / chains, 1) * chains));
    const index_t pitch = IsDense ? pixel : input.position;
    const index_t step = IsDense ? 1 : input.channel;
    vector sums[chains * size];
    for_each_below<chains * size>([&](int i) LOOMTILE_INLINE { sums[i] = vector(0); });
    const auto add_terms = [&]<int Count>(const float* from) LOOMTILE_INLINE {
      for_each_below<Count>([&](int i) LOOMTILE_INLINE {
        for_each_vector_of<Width, lanes>([&]<int Used>(int n) LOOMTILE_INLINE {
          const vector weight = vector::load(weights + i * term_weights + n * lanes);
          const index_t channel = Shape.per_channel ? n * lanes : i * depth;
          for_each_below<Positions>([&](int m) LOOMTILE_INLINE {
            vector& to = sums[i % chains * size + m * vectors + n];
            to = multiply_add(
                term_at<IsDense, Used>(from + m * Shape.stride * pitch + channel * step, step),
                weight, to);
          });
        });
      });
      weights += Count * term_weights;
    };
    const float* tap = input.data;
    LOOMTILE_PLAIN_LOOP
    for (int left = Shape.taps; left > 0; --left, tap += dilation * pitch) {
      int done = 0;
      LOOMTILE_PLAIN_LOOP
      for (; done + unrolled <= terms; done += unrolled)
        add_terms.template operator()<unrolled>(tap + done * depth * step);
      add_terms.template operator()<terms % unrolled>(tap + done * depth * step);
    }
    for_each_below<size>([&](int i)
                             LOOMTILE_INLINE { totals[i] = total_of<chains>(sums + i, size); });
  }

 private:
  template <bool IsDense, int Used>
  LOOMTILE_INLINE static vector term_at(const float* from, [[maybe_unused]] index_t step) {
    if constexpr (Shape.per_channel) {
      return load_floats<V>(from, step, Used);
    } else if constexpr (depth == 1) {
      return V(*from);
    } else if constexpr (IsDense) {
      return doubled<V>::broadcast_pair(from);
    } else {
      const float pair[] = {from[0], from[step]};
      return doubled<V>::broadcast_pair(pair);
    }
  }

  /// Adds chains in pairs.
  template <int Count>
  LOOMTILE_INLINE static vector total_of(const vector* sums, [[maybe_unused]] int stride) {
    if constexpr (Count == 1) {
      return sums[0];
    } else {
      return total_of<Count / 2>(sums, stride) +
             total_of<Count - Count / 2>(sums + Count / 2 * stride, stride);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
