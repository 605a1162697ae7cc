// An epilogue on vectors. Its type says nothing of the core, the window or the register tile, and
// its literals are operands, so all steps with the same expression share its code.
#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/cpu/simd/typed_call.hpp"
#include "loomtile/cpu/tile/destination.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// output = After(Pool(Before(sum))), for sums of type `Sum` and an output of type `T`.
template <class Sum, class T, image_axes Axes, class Before, class Pool, class After,
          class Operands>
struct epilogue_program {
  using sum_type = Sum;
  using value_type = T;
  using before = Before;
  using pool = Pool;
  using after = After;
  using operands = Operands;
  static constexpr image_axes axes = Axes;
};

/// A step with no pool is as one with a window of 1x1.
template <class Pool>
inline constexpr window_spec pool_window = Pool::window;
template <>
inline constexpr window_spec pool_window<absent>{};

/// The epilogue of one tile, and with a pool of one member of its window. `Sums` is the vector that
/// the micro-kernel sums in, which may hold sums of integers as floats.
template <class Sums, dim Axis, class Program>
class vector_epilogue {
  using V = typename Sums::template register_of<float>;
  using before = typename Program::before;
  using after = typename Program::after;

 public:
  using element = typename Program::value_type;
  using pooled_values = V;  ///< a fused pool is of floats, or of integers that they hold
  using pool_op = typename Program::pool;
  static constexpr bool has_masks = V::has_masks;
  static constexpr bool has_pool = !std::same_as<pool_op, absent>;
  static constexpr window_spec pool = pool_window<pool_op>;

  /// Whether an operand is read as a tensor, and not as a number or through the micro-kernel's
  /// bias.
  template <class Operand>
  static constexpr bool reads_tensor(int place) {
    return !Operand::is_number &&
           (((before::operands_read | after::operands_read) >> place) & 1U) != 0;
  }
  static constexpr bool reads_only_numbers() {
    bool only = true;
    Program::operands::for_each([&]<class Operand>(int at, Operand /*operand*/) {
      only = only && !reads_tensor<Operand>(at);
    });
    return only;
  }
  static constexpr bool is_pooled(int place) {
    return ((before::operands_read >> place) & 1U) != 0;
  }
  /// Whether it does nothing to the sums, and so may hand them to an epilogue apart.
  static constexpr bool is_plain = std::same_as<before, epilogue<>> && !has_pool;

  /// It copies what the tile's vectors share, since any store would make the compiler read that
  /// again.
  LOOMTILE_INLINE vector_epilogue(const destination& to, const tile_place& place,
                                  pool_member member)
      : positions_(place.positions), extent_(Axis == dim::c ? place.channels : to.lanes_in_row) {
    Program::operands::for_each([&]<class Operand>(int at, Operand /*operand*/) LOOMTILE_INLINE {
      using T = typename Operand::value_type;
      if constexpr (Operand::is_number) {
        numbers_[at] =
            reinterpret_lanes<V>(broadcast_to_lanes<V>(*to.operand(at).template at<T>(0, 0, 0, 0)));
      } else {
        tensors_[at] =
            from_tile<Operand>(to.operand(at), place, is_pooled(at) ? member : pool_member{});
      }
    });
  }

  /// How to load and store vector `n`. Any vector along a row may be short.
  LOOMTILE_INLINE auto lanes_for([[maybe_unused]] int n, [[maybe_unused]] bool may_be_short) const {
    if constexpr (has_masks) {
      if (Axis == dim::w) return first_lanes{static_cast<int>(extent_)};
      const index_t left = may_be_short ? extent_ - n * V::lanes : V::lanes;
      return first_lanes{static_cast<int>(max_of(min_of(left, V::lanes), 0))};
    } else {
      return all_lanes{};
    }
  }

  /// The epilogue up to its pool, or all of it if it has none, for vector `n` of position `m`.
  template <class Lanes>
  LOOMTILE_INLINE auto before_pool(Sums sums, int m, int n, Lanes lanes) const {
    if constexpr (std::same_as<typename Program::sum_type, typename Sums::value_type> ||
                  !std::same_as<before, epilogue<>>) {
      return before::apply(source<Lanes>{{}, *this, m, n, lanes}, sums);
    } else {
      return before::apply(source<Lanes>{{}, *this, m, n, lanes}, sums.to_integers());
    }
  }

  template <class Lanes>
  LOOMTILE_INLINE auto after_pool(V pooled, int m, int n, Lanes lanes) const {
    const V count(static_cast<float>(pool.rows.size * pool.columns.size));
    return after::apply(source<Lanes>{{}, *this, m, n, lanes}, pool_op::finish(pooled, count));
  }

  /// Asks for the cache lines of the operands that are as large as the output.
  LOOMTILE_INLINE void prefetch(int m, int n, index_t columns_ahead = 0) const {
    Program::operands::for_each([&]<class Operand>(int at, Operand /*operand*/) LOOMTILE_INLINE {
      if constexpr (!has_pool && varies<Operand>(dim::c) && varies<Operand>(dim::h))
        __builtin_prefetch(address<Operand>(at, m, n) + columns_ahead * tensors_[at].w);
    });
  }

 private:
  template <class Operand>
  static constexpr bool varies(dim part) {
    return Operand::varies(Program::axes[part]);
  }

  /// An operand as a tile reads it, from the tile's first position and channel on.
  template <class Operand>
  LOOMTILE_INLINE static image from_tile(const output_view& view, const tile_place& place,
                                         pool_member member) {
    auto* first = static_cast<typename Operand::value_type*>(view.data);
    if constexpr (varies<Operand>(dim::n)) first += place.first->item * view.n;
    if constexpr (varies<Operand>(dim::h))
      first += place.first->row * view.h + member.row * view.member_row;
    if constexpr (varies<Operand>(dim::w))
      first += place.first->column * view.w + member.column * view.member_column;
    if constexpr (varies<Operand>(dim::c)) first += place.channel * view.c;
    return {first, view.n, view.c, view.h, view.w};
  }

  template <class Operand>
  LOOMTILE_INLINE auto address(int place, int m, int n) const {
    const image& tensor = tensors_[place];
    const auto* first = static_cast<const typename Operand::value_type*>(tensor.data);
    if constexpr (varies<Operand>(dim::n)) first += positions_[m].item * tensor.n;
    if constexpr (varies<Operand>(dim::h)) first += positions_[m].row * tensor.h;
    if constexpr (varies<Operand>(dim::w)) first += positions_[m].column * tensor.w;
    if constexpr (varies<Operand>(dim::c)) first += Axis == dim::c ? n * V::lanes : n * tensor.c;
    return first;
  }

  /// Gives an `epilogue` its operands for one vector.
  template <class Lanes>
  struct source : host_source {
    const vector_epilogue& self;
    int m;
    int n;
    Lanes lanes;

    template <int Place, class Operand>
    LOOMTILE_INLINE auto load() const {
      if constexpr (Operand::is_number) {
        return reinterpret_lanes<lanes_of<V, typename Operand::value_type>>(self.numbers_[Place]);
      } else if constexpr (varies<Operand>(Axis)) {
        return lanes.template load<V>(self.template address<Operand>(Place, m, n));
      } else {
        return broadcast_to_lanes<V>(*self.template address<Operand>(Place, m, n));
      }
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  const tile_position* positions_;
  index_t extent_;  ///< along the vectors' axis
  V numbers_[Program::operands::size + 1];
  image tensors_[Program::operands::size + 1];
};

/// Stores the sums as they are. Micro-kernels with this epilogue serve most layers.
template <class Sums, dim Axis, class T = typename Sums::value_type>
using plain_epilogue = vector_epilogue<
    Sums, Axis,
    epilogue_program<T, T, image_axes{}, epilogue<>, absent, epilogue<>, epilogue_operand_list<>>>;

}  // namespace loomtile::inline LOOMTILE_ISA::detail
