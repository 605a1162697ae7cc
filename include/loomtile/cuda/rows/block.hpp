// What a block of threads does in a launch of the reduction class. Each team takes its row through
// one pass for each reduction, and through one more if the last step is a map.
//
// If rows are cut into parts, each pass is a launch of its own. It leaves its partial results in
// the scratch, where the later ones combine them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "loomtile/cuda/rows/chain.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Machine, class Chain>
class row_block {
  static constexpr int output = Chain::output;
  static constexpr int counter = output + 1;
  static constexpr int lanes = row_layout::lanes;
  static constexpr int last = Chain::size - 1;

 public:
  static constexpr int threads = row_layout::threads;
  /// The bytes that are set aside for one partial result.
  static constexpr int partial_bytes = widest_access;
  static constexpr int shared_bytes = Chain::reductions * threads * partial_bytes;
  using nest_type = index_nest<index_t, counter + 1>;

  struct arguments {
    row_layout layout;
    nest_type rows;
    nest_type packs;
    void* data[counter];
    index_t lane_strides[counter];
    int pass;            ///< the one that this launch makes, if rows have parts
    int blocks_for_row;  ///< the parts, or 1 if it only has results to finish
    std::byte* partials;
    fault* faults;
  };

  LOOMTILE_DEVICE static void run(const arguments& given, float* shared) {
    row_block block(given, shared);
    bool goes_on = true;
    for_each_constant<Chain::size>([&](auto step) {
      constexpr int number = decltype(step)::value;
      if constexpr (Chain::template at<number>::reduces)
        goes_on = goes_on && block.template reduce<number>();
    });
    if (goes_on) block.store();
  }

 private:
  using offsets = typename nest_type::offsets;
  using frame = typename Chain::frame;
  using result = typename Chain::template at<last>::step::value_type;

  LOOMTILE_DEVICE row_block(const arguments& given, float* shared)
      : given_(given), shared_(reinterpret_cast<std::byte*>(shared)) {
    const row_layout& layout = given.layout;
    const int row_bits = row_layout::thread_bits - layout.team_bits;
    const int own_row = layout.first_team_bit == 0 ? Machine::thread() >> layout.team_bits
                                                   : Machine::thread() & ((1 << row_bits) - 1);
    const unsigned rows_before = Machine::block() / static_cast<unsigned>(given.blocks_for_row);
    part_ = static_cast<int>(Machine::block() -
                             rows_before * static_cast<unsigned>(given.blocks_for_row));
    row_ = (index_t{rows_before} << row_bits) + own_row;
    team_ = 1 << layout.team_bits;
    member_ = (Machine::thread() >> layout.first_team_bit) & (team_ - 1);
    has_row_ = row_ < layout.rows;
    start_ = given.rows.at(has_row_ ? row_ : 0);
  }

  /// Calls `use(held, at, count, is_plain)` for each of this thread's packs, with the inputs of a
  /// step up to `End` at hand.
  template <int Number, int End>
  LOOMTILE_DEVICE void for_each_pack(auto use) const {
    const row_layout& layout = given_.layout;
    const int first = part_ * team_ + member_;
    const int step = team_ * given_.blocks_for_row;
    if (!has_row_) return;
    if (layout.is_plain) {
      // Several packs at a time keep more loads on their way.
      constexpr int together = Chain::template loads<Number, End>() == 1 ? 4 : 2;
      const int rest = take_plain_packs<Number, End, together>(first, step, use);
      take_plain_packs<Number, End, 1>(rest, step, use);
      return;
    }
    LOOMTILE_UNROLL(1)
    for (index_t number = first; number < layout.packs; number += step) {
      const offsets at = given_.packs.at(number, start_);
      int count = 1;
      LOOMTILE_UNROLL()
      for (int lane = 1; lane < lanes; ++lane)
        count += at.of[counter] + lane * layout.spacing < layout.run ? 1 : 0;
      frame held;
      load<Number, 0, End>(held, at, count);
      use(held, at, count, false);
    }
  }

  /// Returns the first of those that are left, which are fewer than `Together`.
  template <int Number, int End, int Together, class Use>
  LOOMTILE_DEVICE int take_plain_packs(int first, int step, Use use) const {
    const auto packs = static_cast<int>(given_.layout.packs);
    const auto offsets_of = [&](int number) {
      offsets at = start_;
      LOOMTILE_UNROLL()
      for (index_t& offset : at.of) offset += lanes * number;
      return at;
    };
    const auto load_pack = [&](frame& held, int number) {
      Chain::template load_inputs<Number, 0, End>(held, [&]<class T>(four<T>& to, int tensor) {
        const T* row = static_cast<const T*>(given_.data[tensor]) + start_.of[tensor];
        to = is_packed(tensor) ? Machine::load(reinterpret_cast<const four<T>*>(row) + number)
                               : repeated<lanes>(Machine::load(row));
      });
    };
    LOOMTILE_UNROLL(1)
    for (; first + (Together - 1) * step < packs; first += Together * step) {
      frame held[Together];
      LOOMTILE_UNROLL()
      for (int i = 0; i < Together; ++i) load_pack(held[i], first + i * step);
      LOOMTILE_UNROLL()
      for (int i = 0; i < Together; ++i) use(held[i], offsets_of(first + i * step), lanes, true);
    }
    return first;
  }

  template <int Number, int First, int End>
  LOOMTILE_DEVICE void load(frame& held, const offsets& at, int count) const {
    Chain::template load_inputs<Number, First, End>(held, [&]<class T>(pack<T, lanes>& to,
                                                                       int tensor) {
      to = load_lanes<Machine, lanes>(static_cast<const T*>(given_.data[tensor]) + at.of[tensor],
                                      given_.lane_strides[tensor], count, is_packed(tensor));
    });
  }

  LOOMTILE_DEVICE bool is_packed(int tensor) const {
    return ((given_.layout.packed_tensors >> tensor) & 1U) != 0;
  }

  /// Returns whether the row's result is known, and not left to a later launch.
  template <int Number>
  LOOMTILE_DEVICE bool reduce() {
    using reducer = typename Chain::template reducer<Number>;
    using partials = typename Chain::template partials<Number>;
    using partial = typename partials::type;
    using inputs = typename Chain::template at<Number>::inputs;
    constexpr int pass = Chain::pass_of(Number);
    const row_layout& layout = given_.layout;
    const auto in_scratch = [&](index_t part) {
      return reinterpret_cast<partial*>(
          given_.partials + ((pass * layout.rows + row_) * layout.parts + part) * partial_bytes);
    };

    partial all = partials::none();
    if (pass < given_.pass) {
      LOOMTILE_UNROLL(1)
      for (index_t part = member_; has_row_ && part < layout.parts; part += team_)
        all = reducer::combine(all, Machine::load(in_scratch(part)));
    } else {
      for_each_pack<Number, inputs::of_core>(
          [&](const frame& held, const offsets& at, int count, bool is_plain) {
            const index_t spacing = is_plain ? 1 : layout.spacing;
            partial some = partials::none();
            LOOMTILE_UNROLL()
            for (int lane = 0; lane < lanes; ++lane) {
              if (lane >= count) continue;
              const auto term = Chain::template term<Number>({held, known_, lane, given_.faults});
              some = reducer::combine(some, partials::of(term, at.of[counter] + lane * spacing));
            }
            all = reducer::combine(all, some);
          });
    }
    all = combined_in_team<Machine, reducer>(
        all, layout, reinterpret_cast<partial*>(shared_ + pass * threads * partial_bytes));
    if (layout.parts > 1 && pass == given_.pass) {
      if (has_row_ && member_ == 0) Machine::store(in_scratch(part_), all);
      return false;
    }
    if (has_row_) {
      frame held;
      load<Number, inputs::of_core, inputs::size>(held, start_, 1);
      slot_at<Number>(known_) = Chain::template finish<Number>(partials::finish(all, layout.length),
                                                               {held, known_, 0, given_.faults});
    }
    return true;
  }

  LOOMTILE_DEVICE void store() const {
    auto* data = static_cast<result*>(given_.data[output]);
    if constexpr (Chain::template at<last>::reduces) {
      if (has_row_ && member_ == 0)
        Machine::store(data + start_.of[output], static_cast<result>(slot_at<last>(known_)));
    } else {
      for_each_pack<last, Chain::template at<last>::inputs::size>(
          [&](const frame& held, const offsets& at, int count, bool is_plain) {
            pack<result, lanes> values{};
            LOOMTILE_UNROLL()
            for (int lane = 0; lane < lanes; ++lane) {
              if (lane >= count) continue;
              values[lane] = static_cast<result>(
                  Chain::template finish<last>(absent{}, {held, known_, lane, given_.faults}));
            }
            store_lanes<Machine>(data + at.of[output], given_.lane_strides[output], count,
                                 is_plain || is_packed(output), values);
          });
    }
  }

  const arguments& given_;
  std::byte* shared_;
  index_t row_;
  int part_;
  int team_;    ///< its threads
  int member_;  ///< this thread's place among them
  bool has_row_;
  offsets start_;
  typename Chain::results known_{};
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
