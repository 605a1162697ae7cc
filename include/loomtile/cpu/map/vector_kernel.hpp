// The generic core on vectors, for steps that are all element-wise, or whose core has `lane_axes`.
#pragma once

#include "loomtile/cpu/simd/lanes.hpp"
#include "loomtile/plan/step.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// `Axis` runs along the lanes. Rows take in further axes for as long as every tensor allows it.
template <class Step, class V, int Axis>
class generic_vector_kernel : public kernel_base {
 public:
  static void run(const step_call& call) {
    const tensor_ref& output = call.output();
    index_t steps[operands + 1][max_rank];
    for (int axis = 0; axis < Step::rank; ++axis) steps[operands][axis] = output.strides[axis];
    Step::epilogue_operands::for_each([&](int place, auto operand) {
      for (int axis = 0; axis < Step::rank; ++axis)
        steps[place][axis] = operand.stride(call.epilogue_operand(place), axis);
    });
    const box wanted = box_of(call, Step::axes);
    if (element_count(wanted.shape) == 0) return;
    extents rows = wanted.shape;
    const index_t length =
        Step::has_core ? std::exchange(rows[Axis], 1) : lengthen_rows(rows, steps);
    int across = Step::rank - 1;
    while (across > 0 && rows[across] == 1) --across;
    const index_t count = std::exchange(rows[across], 1);

    row at{};
    bool adjacent = steps[operands][Axis] == 1;
    Step::epilogue_operands::for_each([&](int place, auto operand) {
      at.strides[place] = steps[place][Axis];
      at.row_steps[place] = steps[place][across];
      adjacent = adjacent && (!operand.varies(Axis) || steps[place][Axis] == 1);
    });
    at.output_stride = steps[operands][Axis];
    at.row_steps[operands] = steps[operands][across];
    if constexpr (Step::has_core) {
      at.core.operand = call.operand(0);
      adjacent = adjacent && at.core.stride() == 1;
    }

    for_each_position(rows, [&](const position& start) {
      const auto offset = [&](int tensor) {
        index_t sum = 0;
        for (int axis = 0; axis < Step::rank; ++axis)
          sum += (wanted.origin[axis] + start[axis]) * steps[tensor][axis];
        return sum;
      };
      Step::epilogue_operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
        at.cells[place] =
            static_cast<const typename Operand::value_type*>(call.epilogue_operand(place).data) +
            offset(place);
      });
      at.output = static_cast<typename Step::value_type*>(output.data) + offset(operands);
      if constexpr (Step::has_core) {
        at.core.across = across;
        for (int axis = 0; axis < Step::rank; ++axis)
          at.core.place[axis] = wanted.origin[axis] + start[axis];
      }
      compute_rows(at, count, length, adjacent);
    });
  }

 private:
  static constexpr int operands = Step::epilogue_operands::size;

  struct core_row {
    index_t stride() const { return operand.strides[Step::core::op::follows(0, Axis, nullptr)]; }

    tensor_ref operand;
    position place;  ///< of the row's first output
    int across;      ///< the axis that leads to the next row
  };

  struct row {
    const void* cells[operands + 1];
    index_t strides[operands + 1];
    typename Step::value_type* output;
    index_t output_stride;
    index_t row_steps[operands + 1];  ///< the output's is last
    [[no_unique_address]] std::conditional_t<Step::has_core, core_row, absent> core;
  };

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
  struct source : host_source {
    const row& at;
    index_t first;
    Lanes lanes;

    template <int Place, class Operand>
    LOOMTILE_INLINE auto load() const {
      using T = typename Operand::value_type;
      const auto* cells = static_cast<const T*>(at.cells[Place]);
      if constexpr (Operand::varies(Axis)) {
        const index_t stride = Lanes::adjacent ? 1 : at.strides[Place];
        return lanes.template load<V>(cells + first * stride, stride);
      } else {
        return broadcast_to_lanes<V>(*cells);
      }
    }
    LOOMTILE_INLINE static auto broadcast(auto constant) { return broadcast_to_lanes<V>(constant); }
  };

  /// Takes the axes that continue a row out of `rows`, and returns the row's length.
  static index_t lengthen_rows(extents& rows, const index_t (&steps)[operands + 1][max_rank]) {
    index_t length = std::exchange(rows[Axis], 1);
    for (int pass = 1; pass < Step::rank; ++pass) {
      for (int axis = 0; axis < Step::rank; ++axis) {
        bool continues = true;
        for (const auto& tensor : steps)
          continues = continues && tensor[axis] == tensor[Axis] * length;
        if (continues) length *= std::exchange(rows[axis], 1);
      }
    }
    return length;
  }

  template <class Lanes>
  LOOMTILE_INLINE static auto core_value(const row& at, index_t first, Lanes lanes) {
    if constexpr (Step::has_core) {
      using reader = typename Step::core::template reader_at<0>;
      position place = at.core.place;
      place[Axis] += first;
      return Step::core::op::at(
          place, vectors<Lanes, reader::rank>{reader(at.core.operand), lanes, at.core.stride()});
    } else {
      return absent{};
    }
  }

  template <class Lanes>
  LOOMTILE_INLINE static void compute(const row& at, index_t first, Lanes lanes) {
    const index_t stride = Lanes::adjacent ? 1 : at.output_stride;
    lanes.store(
        Step::before::apply(source<Lanes>{{}, at, first, lanes}, core_value(at, first, lanes)),
        at.output + first * stride, stride);
  }

  [[gnu::flatten]] static void compute_rows(row at, index_t count, index_t length, bool adjacent) {
    while (true) {
      compute_row(at, length, adjacent);
      if (--count <= 0) return;
      Step::epilogue_operands::for_each([&]<class Operand>(int place, Operand /*operand*/) {
        at.cells[place] =
            static_cast<const typename Operand::value_type*>(at.cells[place]) + at.row_steps[place];
      });
      at.output += at.row_steps[operands];
      if constexpr (Step::has_core) ++at.core.place[at.core.across];
    }
  }

  static void compute_row(const row& at, index_t length, bool adjacent) {
    if (adjacent && length >= V::lanes) {
      // The last vector overlaps the one before it. Outputs never share memory with operands.
      for (index_t first = 0; first < length; first += V::lanes) {
        compute(at, min_of(first, length - V::lanes), all_lanes{});
      }
    } else {
      for (index_t first = 0; first < length; first += V::lanes) {
        compute(at, first, spaced_lanes{static_cast<int>(min_of(V::lanes, length - first))});
      }
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
