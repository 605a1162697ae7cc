// Runs a cell on vectors, with its features in the lanes.
#pragma once

#include <utility>

#include "loomtile/cpu/simd/typed_call.hpp"
#include "loomtile/formula/evaluator.hpp"
#include "loomtile/ops/scan/cell.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One line's part of a tensor. Its `pitch` is the stride of the features.
using feature_line = lines<float, 1>;

/// Takes `Items` lines through a step together, so that they share the loads of the weights. Value
/// `Place` of an item is its vectors from `Cell::offset(Place, lanes)` on, among `size`. One of a
/// single feature has that in every lane. With `Unrolls` every index is a constant, which lets the
/// compiler keep the values in registers.
template <class Cell, class V, int Registers, int Items, bool Unrolls>
class cell_machine {
  static constexpr int lanes = V::lanes;
  template <int Place>
  using value = typename Cell::template value<Place>;
  template <int Place>
  static constexpr int count = (value<Place>::features + lanes - 1) / lanes;
  template <int Place>
  static constexpr int first = Cell::offset(Place, lanes);

 public:
  static constexpr int size = Cell::offset(Cell::size, lanes);
  using item_values = V[size];

  /// Gives a state the features at `from`.
  template <int State>
  LOOMTILE_INLINE static void load_state(V* values, const float* from, index_t pitch) {
    load<State>(values, from, pitch);
  }
  template <int State>
  LOOMTILE_INLINE static void store_state(const V* values, float* to, index_t pitch) {
    for_each_vector<count<State>>([&](int i) LOOMTILE_INLINE {
      store_floats(values[first<State> + i], to + i * lanes * pitch, pitch, lanes_used<State>(i));
    });
  }

  /// Computes a step of each item, and leaves the new states in the place of the old.
  /// `operands[item]` are that item's lines.
  template <int Operands>
  LOOMTILE_INLINE static void step(item_values* values, const feature_line (*operands)[Operands],
                                   index_t at) {
    [&]<int... Place>(std::integer_sequence<int, Place...>) LOOMTILE_INLINE {
      (compute<Place>(values, operands, at, typename value<Place>::arguments{}), ...);
    }(std::make_integer_sequence<int, Cell::size>{});
    for (int item = 0; item < Items; ++item)
      renew(values[item], std::make_integer_sequence<int, Cell::states>{});
  }

 private:
  struct source : host_source {
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  template <int Count>
  LOOMTILE_INLINE static void for_each_vector(auto visit) {
    if constexpr (Unrolls) {
      for_each_below<Count>(visit);
    } else {
      for (int i = 0; i < Count; ++i) visit(i);
    }
  }

  template <int Place>
  LOOMTILE_INLINE static int lanes_used(int vector) {
    return static_cast<int>(min_of(value<Place>::features - vector * lanes, lanes));
  }

  template <int Place>
  LOOMTILE_INLINE static V vector_of(const V* values, int i) {
    return values[first<Place> + (value<Place>::features == 1 ? 0 : i)];
  }

  template <int Place>
  LOOMTILE_INLINE static void load(V* values, const float* from, index_t pitch) {
    for_each_vector<count<Place>>([&](int i) LOOMTILE_INLINE {
      values[first<Place> + i] =
          load_floats<V>(from + i * lanes * pitch, pitch, lanes_used<Place>(i));
    });
  }

  template <int... State>
  LOOMTILE_INLINE static void renew(V* values, std::integer_sequence<int, State...> /*states*/) {
    for_each_vector<count<0>>([&](int i) LOOMTILE_INLINE {
      const V fresh[] = {vector_of<Cell::result(State)>(values, i)...};
      ((values[first<State> + i] = fresh[State]), ...);
    });
  }

  template <int Place, int Operands, int... Arguments>
  LOOMTILE_INLINE static void compute([[maybe_unused]] item_values* values,
                                      [[maybe_unused]] const feature_line (*operands)[Operands],
                                      [[maybe_unused]] index_t at,
                                      std::integer_sequence<int, Arguments...> /*arguments*/) {
    using own = value<Place>;
    if constexpr (own::action == cell_action::product) {
      multiply<Place, Arguments...>(values, operands[0][own::number].data, at % 2 != 0);
    } else if constexpr (own::action != cell_action::state) {
      for (int item = 0; item < Items; ++item) {
        if constexpr (own::action == cell_action::read) {
          const feature_line& line = operands[item][own::number];
          load<Place>(values[item], &line(at, 0), line.pitch);
        } else {
          for_each_vector<count<Place>>([&](int i) LOOMTILE_INLINE {
            values[item][first<Place> + i] = computed<Place, Arguments...>(values[item], i);
          });
        }
      }
    }
  }

  template <int Place, int... Arguments>
  LOOMTILE_INLINE static V computed([[maybe_unused]] const V* values, [[maybe_unused]] int i) {
    using own = value<Place>;
    if constexpr (own::action == cell_action::literal) {
      return inline_literal<typename own::op>::get(source{});
    } else if constexpr (own::action == cell_action::slice) {
      const V part = sliced<own::number, Arguments...>(values, i);
      return own::features == 1 ? V(part.first_lane()) : part;
    } else {
      using op = with_types<typename own::op, typename own::value_type,
                            typename value<Arguments>::value_type...>;
      return plain_lanes(operator_call<op>::on(source{}, vector_of<Arguments>(values, i)...));
    }
  }

  template <int Begin, int Whole>
  LOOMTILE_INLINE static V sliced(const V* values, int i) {
    const int low = Begin / lanes + i;
    if constexpr (Begin % lanes == 0) {
      return values[first<Whole> + low];
    } else {
      return V::template from_lane<Begin % lanes>(
          values[first<Whole> + low], values[first<Whole> + min_of(low + 1, count<Whole> - 1)]);
    }
  }

  /// Every second step of a large cell takes the panels `backwards`, and so starts with the weights
  /// that the cache still holds.
  template <int Place, int Input>
  LOOMTILE_INLINE static void multiply(item_values* values, const float* weights, bool backwards) {
    float inputs[Items][count<Input> * lanes];
    for (int item = 0; item < Items; ++item) {
      for_each_vector<count<Input>>([&](int i) LOOMTILE_INLINE {
        values[item][first<Input> + i].store(inputs[item] + i * lanes);
      });
    }
    if constexpr (Unrolls) {
      V apart[1][count<Place>];  // so that no loop's index reaches the values
      multiply_all<Place, Input>(apart, 0, inputs, weights, backwards);
      for_each_below<count<Place>>(
          [&](int i) LOOMTILE_INLINE { values[0][first<Place> + i] = apart[0][i]; });
    } else {
      multiply_all<Place, Input>(values, first<Place>, inputs, weights, backwards);
    }
  }

  /// An item's products are `products[item]`, from vector `to` on.
  template <int Place, int Input>
  LOOMTILE_INLINE static void multiply_all(auto* products, int to, const auto& inputs,
                                           const float* weights, bool backwards) {
    constexpr int in_panel = weight_panels::width / lanes;
    constexpr int whole = count<Place> / in_panel;
    constexpr index_t each = weight_panels::width * value<Input>::features;
    for (int turn = 0; turn < whole; ++turn) {
      const int panel = backwards ? whole - 1 - turn : turn;
      multiply_panel<Place, Input, in_panel>(products, to + panel * in_panel, inputs,
                                             weights + panel * each);
    }
    if constexpr (count<Place> % in_panel != 0)
      multiply_panel<Place, Input, count<Place> % in_panel>(products, to + whole * in_panel, inputs,
                                                            weights + whole * each);
  }

  /// A panel of `Width` vectors, in tiles whose sums fit the registers.
  template <int Place, int Input, int Width>
  LOOMTILE_INLINE static void multiply_panel(auto* products, int to, const auto& inputs,
                                             const float* weights) {
    constexpr index_t pitch = weight_panels{Width * lanes, 1}.padded_outputs();
    constexpr auto most = static_cast<int>(min_of(Registers * 3 / 4 / Items, Width));
    constexpr int in_tiles = Width - Width % most;
    for (int done = 0; done < in_tiles; done += most)
      multiply_tile<Place, Input, most, pitch>(products, to + done, inputs, weights + done * lanes);
    if constexpr (in_tiles < Width)
      multiply_tile<Place, Input, Width - in_tiles, pitch>(products, to + in_tiles, inputs,
                                                           weights + in_tiles * lanes);
  }

  /// With few sums, each is split into *chains*, so that no multiply-add waits for the one before.
  template <int Place, int Input, int Width, index_t Pitch, class Products, class Inputs>
  LOOMTILE_INLINE static void multiply_tile(Products* products, int to, const Inputs& inputs,
                                            const float* weights) {
    constexpr int terms = value<Input>::features;
    constexpr auto chains = static_cast<int>(max_of(min_of(12 / (Width * Items), terms / 4), 1));
    V sums[chains * Items * Width];
    for_each_below<chains * Items * Width>([&](int i) LOOMTILE_INLINE { sums[i] = V(0); });
    const auto add_terms = [&]<int Count>(int term) LOOMTILE_INLINE {
      for_each_below<Count * Width>([&](int i) LOOMTILE_INLINE {
        const int chain = i / Width;
        V weight = V::load(weights + chain * Pitch + i % Width * lanes);
        if constexpr (Items > 1) weight = weight.in_register();
        for_each_below<Items>([&](int item) LOOMTILE_INLINE {
          V& sum = sums[i * Items + item];
          sum = multiply_add(V(inputs[item][term + chain]), weight, sum);
        });
      });
      weights += Count * Pitch;
    };
    for (int term = 0; term + chains <= terms; term += chains)
      add_terms.template operator()<chains>(term);
    add_terms.template operator()<terms % chains>(terms - terms % chains);
    for_each_below<Width * Items>([&](int i) LOOMTILE_INLINE {
      V sum = sums[i];
      for_each_below<chains - 1>(
          [&](int chain) LOOMTILE_INLINE { sum = sum + sums[(chain + 1) * Width * Items + i]; });
      products[i % Items][to + i / Items] = value<Place>::features == 1 ? V(sum.first_lane()) : sum;
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
