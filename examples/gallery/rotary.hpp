// A transformer's rotary embedding: each pair of adjacent features turns by an angle that depends
// on the token and the pair, and whose cosine and sine come from tables.
#pragma once

#include "entry.hpp"

namespace gallery {

template <int Heads = 32, int Tokens = 256, int Pairs = 64>
struct rotary {
  static constexpr std::tuple inputs{lt::input<"queries", float, Heads, Tokens, 2 * Pairs>,
                                     lt::input<"cosines", float, Tokens, Pairs>,
                                     lt::input<"sines", float, Tokens, Pairs>};

  static constexpr auto formula(auto queries, auto cosines, auto sines) {
    constexpr auto h = lt::index_var<"h">;
    constexpr auto t = lt::index_var<"t">;
    constexpr auto f = lt::index_var<"f">;
    const auto pair = f / 2_c;
    const auto a = queries(h, t, 2_c * pair);
    const auto b = queries(h, t, 2_c * pair + 1_c);
    return lt::compute<h, t, f>(lt::where(f % 2_c == 0_c, a * cosines(t, pair) - b * sines(t, pair),
                                          a * sines(t, pair) + b * cosines(t, pair)));
  }

  static void loops(const float* queries, const float* cosines, const float* sines,
                    float* __restrict turned) {
    for (int h = 0; h < Heads; ++h) {
      for (int angle = 0; angle < Tokens * Pairs; ++angle) {
        const int first = 2 * (h * Tokens * Pairs + angle);
        const float a = queries[first];
        const float b = queries[first + 1];
        turned[first] = a * cosines[angle] - b * sines[angle];
        turned[first + 1] = a * sines[angle] + b * cosines[angle];
      }
    }
  }
};

}  // namespace gallery
