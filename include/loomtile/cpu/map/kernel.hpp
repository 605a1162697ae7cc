// The generic core on vectors, for steps that are all element-wise, or whose core has `lane_axes`.
#pragma once

#include <type_traits>

#include "loomtile/cpu/map/driver.hpp"
#include "loomtile/cpu/simd/typed_call.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The loop over one plane of a step's output, with vectors along `Axis`.
template <class Step, class V, int Axis>
class map_loop {
 public:
  static constexpr int core_lane_axis = [] {
    if constexpr (Step::has_core) return Step::core::op::follows(0, Axis, nullptr);
    return -1;
  }();

  [[gnu::flatten]] LOOMTILE_KERNEL static void compute(const map_plane& plane) {
    map_loop loop(plane);
    const index_t length = plane.length;
    const bool takes_whole_vectors = plane.is_adjacent && length >= V::lanes;
    for (index_t left = plane.rows; left > 0; --left, loop.next_row()) {
      if (takes_whole_vectors) {
        // The last vector overlaps the one before it. Outputs never share memory with operands.
        for (index_t first = 0; first < length; first += V::lanes)
          loop.compute_vector(min_of(first, length - V::lanes), all_lanes{});
      } else {
        for (index_t first = 0; first < length; first += V::lanes)
          loop.compute_vector(first,
                              spaced_lanes{static_cast<int>(min_of(V::lanes, length - first))});
      }
    }
  }

 private:
  using operands = typename Step::epilogue_operands;
  using T = typename Step::value_type;

  /// Whether an operand is one number, whose vector is made once.
  template <class Operand>
  static constexpr bool is_kept = Operand::is_number && sizeof(typename Operand::value_type) <= 4;

  /// It copies all that it reads, since any store would make the compiler read that again.
  explicit map_loop(const map_plane& plane) : output_(plane.tensors[0]) {
    operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
      operands_[place] = plane.tensors[place + 1];
      if constexpr (is_kept<Operand>)
        numbers_[place] = reinterpret_lanes<V>(broadcast_to_lanes<V>(*first_of<Operand>(place)));
    });
    if constexpr (Step::has_core) core_ = {*plane.core_operand, plane.first, plane.row_axis};
  }

  template <class Operand>
  auto first_of(int place) const {
    return reinterpret_cast<const typename Operand::value_type*>(operands_[place].first);
  }

  void next_row() {
    output_.first += output_.row_stride * index_t{sizeof(T)};
    operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
      operands_[place].first +=
          operands_[place].row_stride * index_t{sizeof(typename Operand::value_type)};
    });
    if constexpr (Step::has_core) ++core_.first[core_.row_axis];
  }

  /// The core's operand, with the vector that starts at each element in its place.
  template <class Lanes, int Rank>
  struct vectors : elements<const float, Rank> {
    using value_type = V;

    LOOMTILE_INLINE V operator[](const position& at) const {
      return lanes.template load<V>(&elements<const float, Rank>::operator[](at), stride);
    }

    void operator()(auto... index) const = delete;

    Lanes lanes;
    index_t stride;
  };

  template <class Lanes>
  LOOMTILE_INLINE auto core_value(index_t first, Lanes lanes) const {
    if constexpr (Step::has_core) {
      using reader = typename Step::core::template reader_at<0>;
      position place = core_.first;
      place[Axis] += first;
      return Step::core::op::at(
          place, vectors<Lanes, reader::rank>{reader(core_.operand), lanes,
                                              core_.operand.strides[core_lane_axis]});
    } else {
      return absent{};
    }
  }

  /// Gives an `epilogue` its operands for one vector.
  template <class Lanes>
  struct source : host_source {
    const map_loop& loop;
    index_t first;
    Lanes lanes;

    template <int Place, class Operand>
    LOOMTILE_INLINE auto load() const {
      const auto* const row = loop.template first_of<Operand>(Place);
      if constexpr (is_kept<Operand>) {
        return reinterpret_lanes<lanes_of<V, typename Operand::value_type>>(loop.numbers_[Place]);
      } else if constexpr (Operand::varies(Axis)) {
        const index_t stride = Lanes::adjacent ? 1 : loop.operands_[Place].lane_stride;
        return lanes.template load<V>(row + first * stride, stride);
      } else {
        return broadcast_to_lanes<V>(*row);
      }
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
    LOOMTILE_INLINE int active_lanes() const { return lanes.count_of(V::lanes); }
  };

  template <class Lanes>
  LOOMTILE_INLINE void compute_vector(index_t first, Lanes lanes) const {
    const index_t stride = Lanes::adjacent ? 1 : output_.lane_stride;
    lanes.store(
        Step::before::apply(source<Lanes>{{}, *this, first, lanes}, core_value(first, lanes)),
        reinterpret_cast<T*>(output_.first) + first * stride, stride);
  }

  struct core_row {
    tensor_ref operand;
    position first;  ///< output of the row
    int row_axis;
  };

  map_cursor output_;
  map_cursor operands_[operands::size + 1];
  V numbers_[operands::size + 1];
  [[no_unique_address]] std::conditional_t<Step::has_core, core_row, absent> core_;
};

template <class T, class Operands>
struct map_tensors;
template <class T, class... Operands>
struct map_tensors<T, epilogue_operand_list<Operands...>> {
  template <class Operand>
  static constexpr map_tensor describe() {
    map_tensor tensor{{}, sizeof(typename Operand::value_type)};
    for (int axis = 0; axis < Operand::rank; ++axis) tensor.axes[axis] = Operand::own_axis(axis);
    return tensor;
  }

  static constexpr map_tensor of[] = {{{0, 1, 2, 3, 4, 5}, sizeof(T)}, describe<Operands>()...};
};

template <class Step, class V, int Axis>
struct map_kernel : kernel_base {
  using loop =
      map_loop<Step,
               std::conditional_t<Step::has_core, V, narrowest_vector<typename Step::before, V>>,
               Axis>;
  using operands = typename Step::epilogue_operands;
  static constexpr map_config config{
      .rank = Step::rank,
      .lane_axis = Axis,
      .core_lane_axis = loop::core_lane_axis,
      .tensor_count = operands::size + 1,
      .tensors = map_tensors<typename Step::value_type, operands>::of,
      .compute = &loop::compute};

  static void run(const step_call& call) { map_driver::run(config, call); }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
