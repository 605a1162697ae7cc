// What a micro-kernel reads, as run-time data. All offsets and strides here are in bytes.
#pragma once

#include <cstddef>

#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/tile/destination.hpp"
#include "loomtile/plan/sweep.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The output channels of one register tile. A block never spans two groups.
struct channel_block {
  index_t first;
  index_t group_end;
  index_t input;  ///< the offset of the first input channel that it reads
  const std::byte* weights;
  const std::byte* starts;  ///< for each channel, what its sum starts from: a float, or an i32
};

/// A *tap* is the offset from an output's first input to another that it needs. A list of them
/// describes any window, dilation and layout, in the order of the packed weights.
struct tap_list {
  const index_t* begin;
  const index_t* end;
};

/// What an inner loop reads for one tile.
template <int Mr>
struct tile_inputs {
  /// Given the address of an input of the first position, returns that of position `m`'s.
  template <class T>
  LOOMTILE_INLINE const T* at(int m, const std::byte* input) const {
    return reinterpret_cast<const T*>(input + offsets[m]);
  }

  const std::byte* first;  ///< input of the first position
  tap_list taps;
  const std::byte* weights;
  const std::byte* starts;
  tile_place place;
  pool_member member;
  bool is_straight;
  index_t offsets[Mr]{};  ///< of each position, copied so that they stay in registers
};

struct micro_arguments {
  /// Member by member. A whole copy would go through a vector register, and so wait for all of the
  /// last tile's arithmetic before the next tile's loads could begin.
  LOOMTILE_INLINE void rewind(channel_block& block) const {
    block.first = first_block.first;
    block.group_end = first_block.group_end;
    block.input = first_block.input;
    block.weights = first_block.weights;
    block.starts = first_block.starts;
  }

  LOOMTILE_INLINE void advance(channel_block& block, index_t channels) const {
    block.first += channels;
    block.input += block_stride;
    block.weights += block_weight_bytes;
    block.starts += starts_stride;
    if (block.first < block.group_end) return;
    block.first = block.group_end;
    block.group_end += group_outputs;
    block.input += group_stride;
  }

  /// Makes a block start that many channels earlier. Its weights must have been packed for that.
  void move_back(channel_block& block, index_t channels) const {
    block.first -= channels;
    if (block_stride != 0) block.input -= channels * channel_stride;
    if (starts_stride != 0) block.starts -= channels * index_t{sizeof(float)};
  }

  template <int Mr>
  LOOMTILE_INLINE tile_inputs<Mr> inputs_of(const tile_place& place, bool is_straight,
                                            const channel_block& block, pool_member member) const {
    const index_t* const own = taps + member.column * tap_count;
    tile_inputs<Mr> inputs{
        address_barrier(input + (place.first->input + block.input + member.row * member_stride)),
        {own, own + tap_count},
        block.weights,
        block.starts,
        place,
        member,
        is_straight};
    LOOMTILE_UNROLLED
    for (int m = 1; m < Mr; ++m) inputs.offsets[m] = place.positions[m].input;
    return inputs;
  }

  const std::byte* input;      ///< where the first input of output 0, 0, 0 would be
  const index_t* taps;         ///< a list for each column of the pool's window
  index_t tap_count;           ///< in each list
  index_t run = 1;             ///< the terms, adjacent in memory, that one tap stands for
  index_t member_stride = 0;   ///< from one row of the pool's window to the next
  index_t channel_stride = 0;  ///< of the input
  index_t column_stride = 0;

  channel_block first_block;
  index_t end_channel;  ///< the first after the last block
  index_t block_weight_bytes = 0;
  index_t starts_stride = 0;  ///< 0 where every block starts alike
  index_t block_stride = 0;   ///< in the input, where each channel reads only its own
  index_t group_outputs = 0;
  index_t group_stride = 0;  ///< in the input

  /// Where prefetching starts, and how far it moves with each term.
  const std::byte* ahead = nullptr;
  index_t prefetch_stride = 0;

  /// From a channel's start to its weights' zero point, negated. It is 0 if those are all zero.
  index_t weight_zeros = 0;

  /// For the loops that must know where the padding is.
  const sweep* rows = nullptr;
  const sweep* columns = nullptr;
  bool has_pieces = false;  ///< so all lanes of a vector along the width are in the same column
};

/// The bias as a micro-kernel's `starts`, with each group filled up to `padded` channels. It is
/// copied to `room` unless it is in that form already.
LOOMTILE_PLAIN_FUNCTION inline const std::byte* padded_bias(const image& bias, index_t groups,
                                                            index_t channels, index_t padded,
                                                            float* room) {
  if (bias.c == 1 && channels == padded) return static_cast<const std::byte*>(bias.data);
  for (index_t group = 0; group < groups; ++group) {
    const float* const from = bias.at(0, group * channels, 0, 0);
    LOOMTILE_PLAIN_LOOP
    for (index_t i = 0; i < padded; ++i)
      room[group * padded + i] = i < channels ? from[i * bias.c] : 0;
  }
  return reinterpret_cast<const std::byte*>(room);
}

/// The members that most inner loops have in common.
template <class Sums, tile_shape Tile>
class inner_loop {
 public:
  using sum_vector = Sums;
  using register_tile = Sums[Tile.mr][Tile.nr];
  static constexpr tile_shape tile = Tile;
  static constexpr index_t term_bytes = 0;

  LOOMTILE_INLINE explicit inner_loop(const micro_arguments& arguments) : arguments_(arguments) {}

  LOOMTILE_INLINE void start(register_tile& tile_sums, const tile_inputs<Tile.mr>& inputs) const {
    const auto* const starts = reinterpret_cast<const typename Sums::value_type*>(inputs.starts);
    for_each_vector<Tile.mr, Tile.nr>(
        [&](int m, int n) LOOMTILE_INLINE { tile_sums[m][n] = for_channels(starts, n); });
  }

  LOOMTILE_INLINE void finish(register_tile& /*sums*/,
                              const tile_inputs<Tile.mr>& /*inputs*/) const {}

 protected:
  LOOMTILE_INLINE const micro_arguments& arguments() const { return arguments_; }

  /// Of one number for each channel of the tile, those that go with vector `n` of a position.
  LOOMTILE_INLINE static Sums for_channels(const typename Sums::value_type* numbers, int n) {
    return Tile.axis == dim::c ? Sums::load(numbers + n * Tile.lanes) : Sums(numbers[n]);
  }

  /// Calls `visit(input)` with the first position's input at each tap. There is at least one.
  LOOMTILE_INLINE static void for_each_tap(const tile_inputs<Tile.mr>& inputs, auto visit) {
    const index_t* tap = inputs.taps.begin;
    LOOMTILE_PLAIN_LOOP
    do visit(address_barrier(inputs.first + *tap));
    while (++tap != inputs.taps.end);
  }

 private:
  const micro_arguments& arguments_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
