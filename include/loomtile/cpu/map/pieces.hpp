// Cuts a box of a copy's output into *pieces*, on each of which the access is a nest of strided
// loops: the inside and the margins of a pad, the remainders of a division, the parts of a table.
#pragma once

#include <utility>

#include "loomtile/cpu/map/record_copier.hpp"
#include "loomtile/cpu/map/tables.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Copies what one operand gives to a box of the output.
class piece_walk {
 public:
  /// A gather's indices. They replace the axis that the access may read anywhere.
  struct lookup {
    const tensor_ref& indices;
    index_reader read;
  };

  /// `outside` holds the constant of the border. It is null if the operand gives nothing there.
  piece_walk(const access_map& map, const box& wanted, const map_operands& inside,
             const map_operands* outside, const lookup* gathered)
      : map_(map), wanted_(wanted), inside_(inside), outside_(outside), gathered_(gathered) {}

  LOOMTILE_COMPACT void run() {
    position source;
    for (int axis = 0; axis < max_rank; ++axis) source[axis] = map_.offsets[axis];
    if (has_record_copier && gathered_ == nullptr)
      records_ = record_shape(map_, wanted_, inside_, outside_ != nullptr);
    cut(0, source, loops_, false);
  }

 private:
  /// The axes before `axis` have their start in `at_`, and their loops before `next`.
  LOOMTILE_COMPACT void cut(int axis, const position& source, map_turns* next, bool is_outside) {
    if (axis == wanted_.shape.rank()) return finish(source, next, is_outside);
    // Once records have failed, only their axes are left to cut.
    if (records_.holds(axis) != cuts_records_) {
      if (!cuts_records_) at_[axis] = wanted_.origin[axis];
      return cut(axis + 1, source, next, is_outside);
    }
    for (const index_term& term : map_) {
      if (term.kind == term_kind::any && term.axis == axis && gathered_->indices.shape.rank() > 0)
        return look_up(axis, source, next);
      if (term.kind == term_kind::resampled && term.axis == axis)
        return resample(term, source, next);
    }
    const axis_access access(map_, axis);
    const index_t end = wanted_.origin[axis] + wanted_.shape[axis];
    for (index_t index = wanted_.origin[axis]; index < end;) {
      const bool leaves = map_.border == border_kind::constant && access.is_outside(index);
      map_turns* after = next;
      const index_t length = access.add_loops(index, end, source, after);
      at_[axis] = index;
      if (!leaves || outside_ != nullptr)
        cut(axis + 1, access.moved(source, index), after, is_outside || leaves);
      index += length;
    }
  }

  /// All axes are cut, but for those of a record.
  LOOMTILE_COMPACT void finish(const position& source, map_turns* end, bool is_outside) {
    if (!records_.exists() || cuts_records_) return copy(source, end, is_outside);
    const void* const constant = outside_ == nullptr ? nullptr : outside_->data[1];
    if (!is_outside && copy_records({records_, map_, wanted_, inside_, constant, loops_,
                                     static_cast<int>(end - loops_), at_, source}))
      return;
    const position start = at_;
    cuts_records_ = true;
    cut(0, source, end, is_outside);
    cuts_records_ = false;
    at_ = start;
  }

  LOOMTILE_NOINLINE void copy(const position& source, const map_turns* end, bool is_outside) const {
    map_nest nest(is_outside ? *outside_ : inside_);
    nest.prepare(loops_, static_cast<int>(end - loops_));
    nest.run(at_, source);
  }

  /// A loop over a table, or a plain one if its indices are evenly spaced.
  LOOMTILE_COMPACT static map_turns turns_over(const table_buffer& buffer, index_t count, int axis,
                                               position& source, int source_axis) {
    const i32* const indices = buffer.indices;
    const index_t step = count > 1 ? indices[1] - indices[0] : 0;
    index_t even = 1;
    while (even < count && indices[even] - indices[even - 1] == step) ++even;
    map_turns turns{count, axis, 1, {}, even == count ? nullptr : &buffer.table};
    turns.source_step[source_axis] = even == count ? step : 1;
    source[source_axis] = buffer.base + (even == count ? indices[0] : 0);
    return turns;
  }

  LOOMTILE_COMPACT void resample(const index_term& term, position source, map_turns* next) {
    const int axis = term.axis;
    const index_t room = table_buffer::room_for(map_.operand[axis]);
    const index_t end = wanted_.origin[axis] + wanted_.shape[axis];
    table_buffer buffer;
    for (at_[axis] = wanted_.origin[axis]; at_[axis] < end; at_[axis] += room) {
      const index_t count = min_of(room, end - at_[axis]);
      buffer.resample(term.resample, map_.operand[axis], map_.result[axis], at_[axis], count);
      *next = turns_over(buffer, count, axis, source, axis);
      cut(axis + 1, source, next + 1, false);
    }
  }

  /// Takes out of `rest` the axes of the indices that continue `axis` in every tensor, and returns
  /// the length of them all. The indices' axes start at `first` in the result.
  LOOMTILE_COMPACT index_t take_run(extents& rest, int axis, int first) const {
    const strides& own = gathered_->indices.strides;
    index_t length = std::exchange(rest[axis], 1);
    for (int other = 0; other < rest.rank(); ++other) {
      bool continues = rest[other] > 1 && own[other] == own[axis] * length;
      for (int place = 0; continues && place < inside_.program.first_source; ++place) {
        const index_t* const steps = inside_.strides[place] + first;
        continues = steps[other] == steps[axis] * length;
      }
      if (!continues) continue;
      length *= std::exchange(rest[other], 1);
      other = -1;
    }
    return length;
  }

  /// Tables are made of the longest runs of indices.
  LOOMTILE_COMPACT void look_up(int first, position source, map_turns* next) {
    const tensor_ref& indices = gathered_->indices;
    const int rank = indices.shape.rank();
    extents shape = indices.shape;
    for (int axis = 0; axis < rank; ++axis) shape[axis] = wanted_.shape[first + axis];
    int along = 0;
    for (int axis = 1; axis < rank; ++axis) {
      extents own = shape;
      extents best = shape;
      if (take_run(own, axis, first) >= take_run(best, along, first)) along = axis;
    }
    const index_t length = take_run(shape, along, first);
    const index_t room = table_buffer::room_for(map_.operand[first]);
    table_buffer buffer;
    for_each_position(shape, [&](const position& start) {
      index_t offset = 0;
      for (int axis = 0; axis < rank; ++axis) {
        at_[first + axis] = wanted_.origin[first + axis] + start[axis];
        offset += at_[first + axis] * indices.strides[axis];
      }
      for (index_t done = 0; done < length; done += room, at_[first + along] += room) {
        const index_t count = min_of(room, length - done);
        gathered_->read(buffer, indices.data, offset + done * indices.strides[along],
                        indices.strides[along], count, map_.operand[first]);
        *next = turns_over(buffer, count, first + along, source, first);
        cut(first + rank, source, next + 1, false);
      }
    });
  }

  const access_map& map_;
  const box& wanted_;
  const map_operands& inside_;
  const map_operands* outside_;
  const lookup* gathered_;
  record_shape records_;
  bool cuts_records_ = false;
  position at_;
  map_turns loops_[max_map_loops];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
