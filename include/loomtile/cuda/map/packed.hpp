// A map whose tensors all have their adjacent elements along the same loop. Each thread moves a few
// packs of 16 bytes, with offsets of 32 bits.
#pragma once

#include "loomtile/cuda/loops.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// A bit for each operand that is one number.
template <class Operands>
inline constexpr unsigned numbers_among = [] {
  unsigned bits = 0;
  Operands::for_each(
      [&](int place, auto operand) { bits |= decltype(operand)::is_number ? 1U << place : 0; });
  return bits;
}();

/// Its tensors are the step's inputs, and then its output.
template <class Machine, class Step>
struct packed_map {
  using inputs = inputs_of<Step>;
  using result = typename Step::value_type;
  static constexpr int output = inputs::size;

  template <class... T>
  static constexpr int lanes_for(type_list<T...> /*types*/) {
    index_t largest = sizeof(result);
    [[maybe_unused]] int place = 0;
    ((largest = is_number(place++) ? largest : max_of(largest, sizeof(T))), ...);
    return widest_access / static_cast<int>(largest);
  }
  LOOMTILE_HOST_DEVICE static constexpr bool is_number(int place) {
    return place >= inputs::of_core &&
           ((numbers_among<typename Step::epilogue_operands> >> (place - inputs::of_core)) & 1U) !=
               0;
  }

  static constexpr int threads = 256;
  static constexpr int shared_bytes = 0;
  static constexpr int lanes = lanes_for(inputs{});
  /// A thread's packs. Their loads are all on their way before the first is needed.
  static constexpr int packs = lanes < 4 ? 4 : 16 / lanes;
  /// Whether an input may be one element for a whole pack, as a bias of planar images is.
  static constexpr bool may_repeat = inputs::size > 1;

  struct arguments {
    index_nest<int, output + 1> nest;
    int count;  ///< of packs
    void* data[output + 1];
    bool repeats[output + 1];
    fault* faults;
  };

  static bool can_run(const loop_list& loops) {
    bool can = loops[0].extent % lanes == 0 && loops.fits_32_bits();
    for (int place = 0; place <= output; ++place) {
      const bool is_unread = loops.tensor(place).element_bytes == 0;
      can = can &&
            (is_unread || loops.is_packed(place, lanes) ||
             (place < output && (may_repeat || is_number(place)) && loops[0].strides[place] == 0));
    }
    return can;
  }

  static void launch(loop_list& loops, const device_queue& queue) {
    loops.tile(0, lanes);
    arguments given{
        index_nest<int, output + 1>(loops), static_cast<int>(loops.turns()), {}, {}, queue.faults};
    for (int place = 0; place <= output; ++place) {
      given.data[place] = loops.tensor(place).data;
      given.repeats[place] = loops[0].strides[place] == 0;
    }
    Machine::template launch<packed_map>(ceil_div(given.count, threads * packs), queue.stream,
                                         given);
  }

  LOOMTILE_DEVICE static void run(const arguments& given, float* /*shared*/) {
    const int first = static_cast<int>(Machine::block()) * threads * packs + Machine::thread();
    int turns[packs];
    tensor_offsets<int, output + 1> at[packs]{};
    // Packs past the end are loaded from the last one, so that the loads need no branch.
    LOOMTILE_UNROLL()
    for (int i = 0; i < packs; ++i)
      turns[i] = first + i * threads < given.count ? first + i * threads : given.count - 1;
    given.nest.locate(turns, at);

    typename inputs::template packs<lanes> held[packs];
    for_each_constant<inputs::size>([&](auto input) {
      constexpr int place = decltype(input)::value;
      using T = typename inputs::template at<place>;
      const T* data = static_cast<const T*>(given.data[place]);
      LOOMTILE_UNROLL()
      for (int i = 0; i < packs; ++i) {
        if constexpr (is_number(place)) {
          slot_at<place>(held[i]) =
              i == 0 ? repeated<lanes>(Machine::load(data)) : slot_at<place>(held[0]);
        } else if constexpr (reads_input<Step>(place)) {
          const T* from = data + at[i].of[place];
          slot_at<place>(held[i]) =
              may_repeat && given.repeats[place]
                  ? repeated<lanes>(Machine::load(from))
                  : Machine::load(reinterpret_cast<const pack<T, lanes>*>(from));
        }
      }
    });

    LOOMTILE_UNROLL()
    for (int i = 0; i < packs; ++i) {
      pack<result, lanes> values;
      LOOMTILE_UNROLL()
      for (int lane = 0; lane < lanes; ++lane)
        values[lane] = map_lane<Step>(held[i], lane, given.faults);
      result* to = static_cast<result*>(given.data[output]) + at[i].of[output];
      if (first + i * threads < given.count)
        Machine::store(reinterpret_cast<pack<result, lanes>*>(to), values);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
