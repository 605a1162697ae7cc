// The driver of every core that only moves elements. It follows the access maps of the run.
#pragma once

#include <cstdint>

#include "loomtile/cpu/map/pieces.hpp"
#include "loomtile/expr/reshape_access.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

struct copy_config {
  const map_program* first;   ///< reads operand 0
  const map_program* others;  ///< reads any other operand, and a border's constant
  bool has_prologue;
  index_reader read_indices;  ///< null unless it gathers
};

class copy_driver {
 public:
  LOOMTILE_SHARED_COMPACT static void run(const copy_config& config, const step_call& call) {
    const box wanted = box_of(call);
    if (element_count(wanted.shape) == 0) return;
    map_operands others(*config.others);
    others.bind_step(call);
    const int source = config.others->first_source;
    if (call.links->op->kind == op_kind::choice) {
      const int chosen = *static_cast<const bool*>(call.operand(0).data) ? 1 : 2;
      others.bind(source, call.operand(chosen));
      return piece_walk(call.access(chosen), wanted, others, nullptr, nullptr).run();
    }

    map_operands first(*config.first);
    first.bind_step(call);
    first.bind_sources(call, config.has_prologue);
    access_map map = call.access(0);
    if (map.is_in_order) return copy_in_order(map, wanted, first);
    if (config.read_indices != nullptr) return gather(config, call, map, wanted, first);
    if (map.is_piece) {
      piece_walk(map, wanted, first, nullptr, nullptr).run();
      for (int place = 1; place < call.links->operand_count; ++place) {
        others.bind(source, call.operand(place));
        piece_walk(call.access(place), wanted, others, nullptr, nullptr).run();
      }
      return;
    }
    // A second operand that is read is the border's constant.
    std::uint64_t zero = 0;
    const bool has_value = call.links->operand_count > 1 && !call.access(1).is_measured;
    others.bind(source, {has_value ? call.operand(1).data : &zero, {}, {}});
    piece_walk(map, wanted, first, &others, nullptr).run();
  }

 private:
  static const index_term* unmatched_term(const access_map& map) {
    for (const index_term& term : map) {
      if (term.kind == term_kind::any) return &term;
    }
    return nullptr;
  }

  LOOMTILE_COMPACT static void gather(const copy_config& config, const step_call& call,
                                      access_map& map, const box& wanted,
                                      const map_operands& operands) {
    const piece_walk::lookup lookup{call.operand(1), config.read_indices};
    if (lookup.indices.shape.rank() == 0) {  // one index, which has no axis in the result
      const int axis = unmatched_term(map)->axis;
      table_buffer buffer;
      lookup.read(buffer, lookup.indices.data, 0, 0, 1, map.operand[axis]);
      map.offsets[axis] = buffer.base;
    }
    piece_walk(map, wanted, operands, nullptr, &lookup).run();
  }

  /// Sees the sources with the axes that continue one another in all of them as one.
  LOOMTILE_COMPACT static extents join_axes(extents shape, map_operands& operands) {
    for (int axis = shape.rank() - 2, inner = axis + 1; axis >= 0; --axis) {
      bool continues = true;
      for (int place = operands.program.first_source; place < operands.program.count; ++place) {
        const index_t* const steps = operands.strides[place];
        continues = continues && steps[axis] == steps[inner] * shape[inner];
      }
      if (continues) shape[inner] *= std::exchange(shape[axis], 1);
      if (shape[axis] != 1) inner = axis;
    }
    return shape;
  }

  /// A reshape. Where the axes of its two shapes neither split nor merge, each row of the output is
  /// copied on its own, as a stretch of the operand with all its axes merged.
  LOOMTILE_COMPACT static void copy_in_order(access_map& map, box wanted, map_operands& operands) {
    if (unmatched_term(map) != nullptr) {
      map = access_map(join_axes(map.operand, operands), extents(map.result));
      match_reshaped_axes(map, 0);
    }
    if (unmatched_term(map) == nullptr)
      return piece_walk(map, wanted, operands, nullptr, nullptr).run();

    const int last = wanted.shape.rank() - 1;
    map.count = 0;
    merge_axes(map, 0, map.operand.rank(), last);
    box row = wanted;
    wanted.shape[last] = 1;
    for_each_position(wanted.shape, [&](const position& at) {
      index_t shift = 0;
      for (int axis = 0; axis < last; ++axis) {
        row.origin[axis] = wanted.origin[axis] + at[axis];
        row.shape[axis] = 1;
        shift = (shift + row.origin[axis]) * map.result[axis + 1];
      }
      for (int i = 0; i < map.count; ++i) map.terms[i].shift = shift;
      piece_walk(map, row, operands, nullptr, nullptr).run();
    });
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
