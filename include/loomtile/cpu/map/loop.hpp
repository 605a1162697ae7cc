// The only code that is compiled for a map: one loop over rows, for each distinct expression.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/map/program.hpp"
#include "loomtile/cpu/simd/typed_call.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Element-wise operators, and the tensors that they read.
template <class Instructions, class Operands>
struct map_formula {
  using instructions = Instructions;
  using operands = Operands;
};

template <class Step>
using step_formula = map_formula<typename Step::before, typename Step::epilogue_operands>;

/// An operand that may move with every axis.
template <class T>
using whole_operand = epilogue_operand<T, 0, 1, 2, 3, 4, 5>;

template <class T>
using stored_value =
    map_formula<epilogue<loaded<0, whole_operand<T>>>, epilogue_operand_list<whole_operand<T>>>;
using no_formula = map_formula<epilogue<>, epilogue_operand_list<>>;

/// Stores `Epilogue` of the value of `Entry`, whose operands are the program's sources.
template <class V, class T, class Entry, class Epilogue>
class map_loop {
 public:
  [[gnu::flatten]] LOOMTILE_KERNEL static void compute(const map_cursor* tensors, index_t rows,
                                                       index_t length) {
    alignas(64) repeated_element repeated[count];
    for (map_loop loop(tensors); rows > 0; --rows, loop.next_row()) {
      loop.open_row(repeated);
      // The last vector overlaps the one before it. Outputs never share memory with operands.
      LOOMTILE_PLAIN_LOOP
      for (index_t first = 0; first < length; first += V::lanes)
        loop.compute_vector(min_of(first, length - V::lanes));
    }
  }

 private:
  static constexpr int first_source = 1 + Epilogue::operands::size;
  static constexpr int count = first_source + Entry::operands::size;

  /// Room for a vector of any type.
  using repeated_element = std::byte[V::lanes * sizeof(i64)];

  /// Whether an operand is one number, whose vector is made once.
  template <class Operand>
  static constexpr bool is_kept = Operand::is_number && sizeof(typename Operand::value_type) <= 4;

  LOOMTILE_INLINE static void for_each_operand(auto visit) {
    Epilogue::operands::for_each([&](int place, auto operand) { visit(1 + place, operand); });
    Entry::operands::for_each(
        [&](int place, auto operand) { visit(first_source + place, operand); });
  }

  /// It copies all that it reads, since any store would make the compiler read that again.
  explicit map_loop(const map_cursor* tensors) {
    const auto copy = [&](int place) {
      tensors_[place] = {tensors[place].first, tensors[place].row_stride,
                         tensors[place].is_uniform};
    };
    copy(0);
    for_each_operand([&]<class Operand>(int place, Operand /*operand*/) {
      copy(place);
      masks_[place] = tensors[place].is_uniform ? 0 : -1;
      if constexpr (is_kept<Operand>)
        numbers_[place] = reinterpret_lanes<V>(broadcast_to_lanes<V>(*row_of<Operand>(place)));
    });
  }

  template <class Operand>
  auto row_of(int place) const {
    return reinterpret_cast<const typename Operand::value_type*>(tensors_[place].first);
  }

  /// A uniform row is read from one vector in memory, at an index that is masked to zero. So the
  /// inner loop has no branch.
  void open_row(repeated_element* repeated) {
    for_each_operand([&]<class Operand>(int place, Operand /*operand*/) {
      using element = typename Operand::value_type;
      if constexpr (!is_kept<Operand>) {
        rows_[place] = tensors_[place].first;
        if (masks_[place] != 0) return;
        all_lanes{}.store(broadcast_to_lanes<V>(*row_of<Operand>(place)),
                          reinterpret_cast<element*>(repeated[place]));
        rows_[place] = repeated[place];
      }
    });
  }

  void next_row() {
    tensors_[0].first += tensors_[0].row_stride * index_t{sizeof(T)};
    for_each_operand([&]<class Operand>(int place, Operand /*operand*/) {
      tensors_[place].first +=
          tensors_[place].row_stride * index_t{sizeof(typename Operand::value_type)};
    });
  }

  /// Gives a formula its operands for one vector. They are the tensors from `First` on.
  template <int First>
  struct source : host_source {
    const map_loop& loop;
    index_t first;

    template <int Place, class Operand>
    LOOMTILE_INLINE auto load() const {
      using element = typename Operand::value_type;
      if constexpr (is_kept<Operand>) {
        return reinterpret_lanes<lanes_of<V, element>>(loop.numbers_[First + Place]);
      } else {
        return all_lanes{}.load<V>(reinterpret_cast<const element*>(loop.rows_[First + Place]) +
                                   (first & loop.masks_[First + Place]));
      }
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  LOOMTILE_INLINE void compute_vector(index_t first) const {
    const auto entry = Entry::instructions::apply(source<first_source>{{}, *this, first}, absent{});
    all_lanes{}.store(Epilogue::instructions::apply(source<1>{{}, *this, first}, entry),
                      reinterpret_cast<T*>(tensors_[0].first) + first);
  }

  map_cursor tensors_[count];
  const std::byte* rows_[count];
  index_t masks_[count];
  V numbers_[count];
};

/// `Picks` says whether a table may index it.
template <class Operand, bool Picks>
constexpr map_tensor describe_map_tensor() {
  using T = typename Operand::value_type;
  map_tensor tensor{{}, sizeof(T), nullptr, nullptr};
  for (int axis = 0; axis < max_rank; ++axis)
    tensor.axes[axis] = axis < Operand::rank ? Operand::own_axis(axis) : -1;
  if constexpr (!Operand::is_number) tensor.copy = matrix_copy_of<T>;
  if constexpr (!Operand::is_number && Picks) tensor.pick = matrix_pick_of<T>;
  return tensor;
}

template <class T, class Operands, class Sources, bool Picks>
struct map_tensors;
template <class T, class... Operands, class... Sources, bool Picks>
struct map_tensors<T, epilogue_operand_list<Operands...>, epilogue_operand_list<Sources...>,
                   Picks> {
  static constexpr map_tensor of[] = {describe_map_tensor<whole_operand<T>, false>(),
                                      describe_map_tensor<Operands, false>()...,
                                      describe_map_tensor<Sources, Picks>()...};
};

template <class V, class T, class Entry, class Epilogue>
constexpr map_function map_function_for() {
  if constexpr (std::same_as<Entry, stored_value<T>> && std::same_as<Epilogue, no_formula>) {
    return nullptr;
  } else {
    return &map_loop<V, T, Entry, Epilogue>::compute;
  }
}

template <class V, class T, class Entry, class Epilogue, bool Picks = false>
inline constexpr map_program map_program_of{
    .tensors = map_tensors<T, typename Epilogue::operands, typename Entry::operands, Picks>::of,
    .count = 1 + Epilogue::operands::size + Entry::operands::size,
    .first_source = 1 + Epilogue::operands::size,
    .lanes = V::lanes,
    .compute = map_function_for<V, T, Entry, Epilogue>()};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
