// The epilogue and the writer on vectors. Every tuned core hands its accumulators to this.
#pragma once

#include "loomtile/cpu/image.hpp"
#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Where a vector's first lane belongs.
struct point {
  index_t n, c, h, w;
};

template <class Step, class V, dim Axis>
class tile_writer {
  using input_type = typename Step::core::template element_at<0>;
  using sum_type = std::conditional_t<
      Step::core::op::form == pattern::pooling || std::is_same_v<input_type, float>, float, i32>;

 public:
  static constexpr image_axes axes = Step::axes;
  static constexpr window_spec pool = [] {
    if constexpr (Step::has_pool) return Step::pool::window;
    return window_spec{};
  }();

  explicit tile_writer(const step_call& call) : output_(image_of(call.output(), axes)) {
    Step::epilogue_operands::for_each([&](int place, auto operand) {
      const tensor_ref& tensor = call.epilogue_operand(place);
      operands_[place] =
          image_of(tensor.data, axes, [&](int axis) { return operand.stride(tensor, axis); });
    });
  }

  /// Whether every tensor has a vector's lanes at adjacent addresses.
  bool is_adjacent() const {
    bool adjacent = along(output_) == 1;
    Step::epilogue_operands::for_each([&](int place, auto operand) {
      const index_t spacing =
          ((Step::before::operands_read >> place) & 1U) != 0 ? spacing_before_pool : 1;
      adjacent =
          adjacent && (!operand.varies(axes[Axis]) || along(operands_[place]) * spacing == 1);
    });
    return adjacent;
  }

  /// The epilogue up to its pool, for the member at `row` and `column` of the output's window.
  template <class Lanes>
  LOOMTILE_INLINE V before_pool(V value, point at, index_t row, index_t column, Lanes lanes) const {
    return bits_of(
        Step::before::apply(member_source(at, row, column, lanes), typed_lanes<sum_type>(value)));
  }

  /// Whether `addend`, a core's sum and `after_sum` may stand in for that core and `before_pool`.
  static constexpr bool has_addend =
      leading_sum<typename Step::before>::exists && std::is_same_v<sum_type, float>;

  template <class Lanes>
  LOOMTILE_INLINE V addend(point at, index_t row, index_t column, Lanes lanes) const {
    return leading_sum<typename Step::before>::addend::get(member_source(at, row, column, lanes));
  }

  template <class Lanes>
  LOOMTILE_INLINE V after_sum(V sum, point at, index_t row, index_t column, Lanes lanes) const {
    return leading_sum<typename Step::before>::rest::apply(member_source(at, row, column, lanes),
                                                           sum);
  }

  /// Adds a member to what the pool has folded. With no pool, it is the only one.
  LOOMTILE_INLINE static V fold([[maybe_unused]] V folded, V value) {
    if constexpr (Step::has_pool) return Step::pool::step(folded, value);
    return value;
  }

  /// The rest of the epilogue, for what the pool has folded.
  template <class Lanes>
  LOOMTILE_INLINE V after_pool(V value, point at, Lanes lanes) const {
    if constexpr (Step::has_pool) {
      value = Step::pool::finish(value, V(static_cast<float>(pool.rows.size * pool.columns.size)));
    }
    return bits_of(Step::after::apply(source<Lanes>{{}, operands_, at, lanes, 1}, value));
  }

  template <class Lanes>
  LOOMTILE_INLINE void store(V value, point at, Lanes lanes) const {
    lanes.store(value,
                address<Lanes, typename Step::value_type>(output_, at, [](dim) { return true; }),
                along(output_));
  }

  LOOMTILE_INLINE void prefetch(point at) const {
    __builtin_prefetch(
        address<all_lanes, typename Step::value_type>(output_, at, [](dim) { return true; }), 1);
    Step::epilogue_operands::for_each(
        [&]<class Operand>(int place, Operand /*side*/) LOOMTILE_INLINE {
          if constexpr (!Step::has_pool && Operand::varies(axes[dim::c]) &&
                        Operand::varies(axes[dim::h]))
            __builtin_prefetch(address<all_lanes, typename Operand::value_type>(
                operands_[place], at, [](dim) { return true; }));
        });
  }

 private:
  static constexpr index_t spacing_before_pool = Axis == dim::w ? pool.columns.stride : 1;

  LOOMTILE_INLINE static index_t along(const image& tensor) {
    return Axis == dim::w ? tensor.w : tensor.c;
  }

  template <class Lanes, class T>
  LOOMTILE_INLINE static T* address(const image& tensor, point at, auto varies) {
    const auto term = [&](dim part, index_t index, index_t stride) LOOMTILE_INLINE {
      return !varies(part) ? 0 : part == Axis && Lanes::adjacent ? index : index * stride;
    };
    return reinterpret_cast<T*>(tensor.data) +
           (term(dim::n, at.n, tensor.n) + term(dim::h, at.h, tensor.h) +
            term(dim::w, at.w, tensor.w)) +
           term(dim::c, at.c, tensor.c);
  }

  template <class Lanes>
  struct source : host_source {
    const image* operands;
    point at;
    Lanes lanes;
    index_t spacing;

    template <int Place, class Operand>
    LOOMTILE_INLINE auto load() const {
      using T = typename Operand::value_type;
      constexpr bool varies[] = {Operand::varies(axes[dim::n]), Operand::varies(axes[dim::c]),
                                 Operand::varies(axes[dim::h]), Operand::varies(axes[dim::w])};
      const T* from = address<Lanes, T>(operands[Place], at, [&](dim part) LOOMTILE_INLINE {
        return varies[static_cast<int>(part)];
      });
      if constexpr (varies[static_cast<int>(Axis)]) {
        return typed_lanes<T>(lanes.template load<V>(from, along(operands[Place]) * spacing));
      } else {
        return broadcast_to_lanes<V>(*from);
      }
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  template <class Lanes>
  LOOMTILE_INLINE source<Lanes> member_source(point at, index_t row, index_t column,
                                              Lanes lanes) const {
    at.h = at.h * pool.rows.stride + row * pool.rows.dilation;
    at.w = at.w * pool.columns.stride + column * pool.columns.dilation;
    return {{}, operands_, at, lanes, spacing_before_pool};
  }

  image output_;
  image operands_[Step::epilogue_operands::size + 1];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
