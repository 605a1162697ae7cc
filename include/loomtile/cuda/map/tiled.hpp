// A map with any strides. A block takes a tile of 1,024 elements along three loops, and its threads
// follow the output's memory. An input that has its adjacent elements along the second loop is read
// in its own order, and transposed through shared memory.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "loomtile/cuda/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A tile's sides are powers of two, so an element's number in it is its three indices as bits.
struct map_tile {
  static constexpr int bits = 10;
  static constexpr int sides = 3;

  /// Moves the tile's loops to the front of the list.
  LOOMTILE_COMPACT explicit map_tile(loop_list& loops) {
    const int across = transposed_loop(loops);
    if (across > 0) std::swap(loops[1], loops[across]);
    for (int place = across > 0 ? 2 : 1; place < sides; ++place) {
      for (int later = place + 1; later < loops.count(); ++later) {
        if (loops[later].extent > loops[place].extent) std::swap(loops[later], loops[place]);
      }
    }
    const auto take = [&](int place, int room) {
      side_bits[place] = static_cast<int>(min_of(bits_for(loops[place].extent), room));
      return side_bits[place];
    };
    take(0, bits - take(1, bits - take(0, across > 0 ? bits / 2 : bits)));
    side_bits[2] = bits - side_bits[0] - side_bits[1];
    for (int place = 0; place < sides; ++place) extents[place] = loops[place].extent;
  }

  /// The indices of an element. Transposed tensors number the elements with the second side first.
  LOOMTILE_DEVICE pack<int, 4> indices_of(int element, bool is_transposed) const {
    const int inner_bits = is_transposed ? side_bits[1] : side_bits[0];
    const int plane_bits = side_bits[0] + side_bits[1];
    const int inner = element & ((1 << inner_bits) - 1);
    const int middle = (element & ((1 << plane_bits) - 1)) >> inner_bits;
    return {
        {is_transposed ? middle : inner, is_transposed ? inner : middle, element >> plane_bits}};
  }

  /// An element's place in shared memory. A gap after every 32 keeps both orders off each other's
  /// banks.
  LOOMTILE_DEVICE int place_of(pack<int, 4> at) const {
    const int element = at[0] + ((at[1] + (at[2] << side_bits[1])) << side_bits[0]);
    return element + element / warp_size;
  }

  int side_bits[sides]{};
  index_t extents[sides]{};

 private:
  /// The loop along which an input has its nearest elements, if that is not the first; or else 0.
  static int transposed_loop(const loop_list& loops) {
    int nearest = 0;
    for (int tensor = 0; nearest == 0 && tensor < loops.tensor_count(); ++tensor) {
      for (int place = 1; place < loops.count(); ++place) {
        const index_t stride = std::abs(loops[place].strides[tensor]);
        if (stride != 0 && stride < std::abs(loops[nearest].strides[tensor])) nearest = place;
      }
    }
    return nearest;
  }
};

/// Its tensors are the step's inputs, and then its output.
template <class Machine, class Step>
struct tiled_map {
  using inputs = inputs_of<Step>;
  using result = typename Step::value_type;
  static constexpr int output = inputs::size;
  static constexpr int first_counter = output + 1;
  using nest_type = index_nest<index_t, first_counter + map_tile::sides>;

  static constexpr int threads = 256;
  static constexpr int elements = (1 << map_tile::bits) / threads;
  static constexpr int shared_bytes = (elements * threads + warp_size) * sizeof(i64);

  struct arguments {
    nest_type nest;
    map_tile tile;
    void* data[output + 1];
    index_t strides[output + 1][map_tile::sides];
    bool is_transposed[output + 1];
    fault* faults;
  };

  static void launch(loop_list& loops, const device_queue& queue) {
    arguments given{{}, map_tile(loops), {}, {}, {}, queue.faults};
    for (int place = 0; place <= output; ++place) {
      given.data[place] = loops.tensor(place).data;
      index_t* strides = given.strides[place];
      for (int side = 0; side < map_tile::sides; ++side) strides[side] = loops[side].strides[place];
      given.is_transposed[place] = strides[1] != 0 && std::abs(strides[1]) < std::abs(strides[0]);
    }
    for (int side = 0; side < map_tile::sides; ++side) {
      loops[side].strides[first_counter + side] = 1;
      loops.tile(side, index_t{1} << given.tile.side_bits[side]);
    }
    given.nest = nest_type(loops);
    Machine::template launch<tiled_map>(loops.turns(), queue.stream, given);
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* shared) {
    const typename nest_type::offsets corner = given.nest.at(Machine::block());
    int left[map_tile::sides];
    LOOMTILE_UNROLL()
    for (int side = 0; side < map_tile::sides; ++side) {
      left[side] = static_cast<int>(
          min_of(given.tile.extents[side] - corner.of[first_counter + side], 1 << map_tile::bits));
    }
    // Calls `visit(i, indices, offset)` for each of this thread's elements of one tensor.
    const auto for_each_element = [&](int place, bool is_transposed, auto visit) {
      LOOMTILE_UNROLL()
      for (int i = 0; i < elements; ++i) {
        const auto at = given.tile.indices_of(i * threads + Machine::thread(), is_transposed);
        const index_t* strides = given.strides[place];
        if (at[0] < left[0] && at[1] < left[1] && at[2] < left[2])
          visit(i, at,
                corner.of[place] + at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2]);
      }
    };

    typename inputs::template packs<elements> held{};
    for_each_constant<inputs::size>([&](auto input) {
      constexpr int place = decltype(input)::value;
      if constexpr (reads_input<Step>(place)) {
        using T = typename inputs::template at<place>;
        pack<T, elements>& own = slot_at<place>(held);
        for_each_element(place, given.is_transposed[place], [&](int i, auto, index_t offset) {
          own[i] = Machine::load(static_cast<const T*>(given.data[place]) + offset);
        });
        if (!given.is_transposed[place]) return;
        const auto cell = [&](auto at) {
          return reinterpret_cast<T*>(shared + given.tile.place_of(at) * tiles_of(sizeof(T), 4));
        };
        for_each_element(place, true,
                         [&](int i, auto at, index_t) { Machine::store_shared(cell(at), own[i]); });
        Machine::barrier();
        for_each_element(place, false,
                         [&](int i, auto at, index_t) { own[i] = Machine::load_shared(cell(at)); });
        if constexpr (place + 1 < inputs::size) Machine::barrier();
      }
    });
    for_each_element(output, false, [&](int i, auto, index_t offset) {
      Machine::store(static_cast<result*>(given.data[output]) + offset,
                     map_lane<Step>(held, i, given.faults));
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
