// The two innermost loops of a map. The compiled loop takes only rows of adjacent elements, so any
// other tensor is *staged*: a tile at a time, it is copied to or from a dense buffer in the
// first-level cache.
#pragma once

#include <cstddef>

#include "loomtile/cpu/map/program.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// One loop, with each tensor's stride along it. Where it has a table, that gives the sources'
/// indices.
struct strided_loop {
  index_t count;
  const index_table* table;
  index_t strides[max_map_tensors];
};

/// Rows lie `along` one loop, and follow one another `across` the other. At most one has a table.
class plane_shape {
 public:
  plane_shape() = default;
  plane_shape(const map_program& program, const strided_loop& along, const strided_loop& across)
      : program_(&program), along_(&along), across_(&across), joins_rows_(should_join()) {}

  /// The bytes that would be staged for each element.
  LOOMTILE_NOINLINE index_t staged_bytes(bool with_repeats) const {
    index_t bytes = 0;
    for (int place = 0; place < program_->count; ++place) {
      if (is_staged(place) && (with_repeats || !repeats(place)))
        bytes += program_->tensors[place].size;
    }
    return bytes;
  }

 protected:
  bool joins_rows() const { return joins_rows_; }
  /// Rows shorter than a vector are joined into one. So are many rows of a few vectors, if only
  /// what repeats must be staged for that, such as a value for each channel.
  LOOMTILE_NOINLINE bool should_join() const {
    const index_t length = along_->count;
    if (length < program_->lanes) return true;
    bool joins = length < 4 * program_->lanes && across_->count >= 64 && along_->table == nullptr &&
                 across_->table == nullptr;
    for (int place = 0; joins && place < program_->count; ++place) {
      joins = across_->strides[place] == 0 ||
              (along_->strides[place] == 1 && across_->strides[place] == length);
    }
    return joins;
  }
  bool is_tiny() const { return along_->count * across_->count < program_->lanes; }

  bool is_picked(int place, const strided_loop& loop) const {
    return loop.table != nullptr && place >= program_->first_source && loop.strides[place] != 0;
  }
  bool is_uniform(int place) const {
    return place > 0 && along_->strides[place] == 0 &&
           (!joins_rows() || across_->strides[place] == 0);
  }
  /// Whether all its tiles are the same, as are those of a colour's three values.
  bool repeats(int place) const {
    return joins_rows() && across_->count > 1 && across_->strides[place] == 0;
  }
  LOOMTILE_NOINLINE bool is_staged(int place) const {
    if (is_picked(place, *along_) || is_picked(place, *across_)) return true;
    if (is_uniform(place)) return false;
    return along_->strides[place] != 1 ||
           (joins_rows() && (across_->strides[place] != along_->count || is_tiny()));
  }

  const map_program* program_;
  const strided_loop* along_;
  const strided_loop* across_;
  bool joins_rows_;
};

class map_plane : plane_shape {
 public:
  LOOMTILE_COMPACT void prepare(const plane_shape& shape) {
    static_cast<plane_shape&>(*this) = shape;
    if (program_->compute == nullptr) return;
    const index_t bytes = staged_bytes(true);
    tile_rows_ = across_->count;
    tile_length_ = along_->count;
    const index_t room = bytes == 0 ? 0 : room_bytes / bytes / program_->lanes * program_->lanes;
    if (bytes > 0 && tile_rows_ * tile_length_ > room) {
      const bool transposes = !joins_rows() && staged_across();
      const index_t rows = transposes ? min_of(min_of(tile_rows_, block / 2), room / block) : 1;
      tile_length_ = min_of(tile_length_, even_part(tile_length_, room / max_of(rows, 1)));
      tile_rows_ = min_of(tile_rows_, even_part(tile_rows_, room / tile_length_));
    }
    std::byte* next = room_;
    for (int place = 0; place < program_->count; ++place) {
      const bool stages = is_staged(place);
      buffers_[place] = stages ? next : nullptr;
      held_[place] = nullptr;
      cursors_[place] = {next, across_->strides[place], !stages && is_uniform(place)};
      if (stages) next += room * program_->tensors[place].size;
    }
  }

  /// `first` has each tensor's address at the start of both loops.
  LOOMTILE_SHARED void run(std::byte* const* first) {
    if (program_->compute == nullptr) {
      return read(1, first[1], {0, across_->count, 0, along_->count},
                  {first[0], across_->strides[0], along_->strides[0]});
    }
    // A last tile that would be short starts earlier, and overlaps the one before it.
    const index_t fewest_rows = joins_rows() ? min_of(tile_rows_, block) : 1;
    const index_t least_length = min_of(tile_length_, block);
    for (index_t i = 0; i < along_->count; i += tile_length_) {
      const index_t column = min_of(i, along_->count - least_length);
      for (index_t j = 0; j < across_->count; j += tile_rows_) {
        const index_t row = min_of(j, across_->count - fewest_rows);
        compute(first, {row, min_of(tile_rows_, across_->count - row), column,
                        min_of(tile_length_, along_->count - column)});
      }
    }
  }

 private:
  /// About 16 kB, which holds two of the widest vectors of each tensor.
  static constexpr index_t room_bytes = max_map_tensors * index_t{256};
  /// Enough for a vector, and for the blocks of a strided copy.
  static constexpr index_t block = 64;

  struct tile {
    index_t row, rows, column, length;
  };

  /// The size of nearly equal parts of at most `most`, in whole blocks if it can be.
  static index_t even_part(index_t total, index_t most) {
    if (total <= most) return most;
    if (most < block) return most < block / 4 ? most : most / (block / 4) * (block / 4);
    return round_up(ceil_div(total, ceil_div(total, most / block * block)), block);
  }

  /// Whether some staged tensor has its nearest elements in different rows.
  bool staged_across() const {
    for (int place = 0; place < program_->count; ++place) {
      const index_t stride = magnitude_of(across_->strides[place]);
      if (is_staged(place) && stride != 0 && stride < magnitude_of(along_->strides[place]))
        return true;
    }
    return false;
  }

  std::byte* address(int place, std::byte* first, index_t row, index_t column) const {
    return first + (row * across_->strides[place] + column * along_->strides[place]) *
                       program_->tensors[place].size;
  }

  LOOMTILE_KERNEL void read(int place, std::byte* first, const tile& part,
                            const strided_matrix& to) const {
    const map_tensor& tensor = program_->tensors[place];
    const index_t across = across_->strides[place];
    const index_t along = along_->strides[place];
    const auto from = [](const index_table& table, index_t skipped) {
      return index_table{table.indices + skipped, table.least, table.largest, table.ascends};
    };
    if (is_picked(place, *along_)) {
      tensor.pick({to.data, to.column, to.row}, {address(place, first, part.row, 0), along, across},
                  from(*along_->table, part.column), part.length, part.rows);
    } else if (is_picked(place, *across_)) {
      tensor.pick(to, {address(place, first, 0, part.column), across, along},
                  from(*across_->table, part.row), part.rows, part.length);
    } else {
      tensor.copy(to, {address(place, first, part.row, part.column), across, along, true},
                  part.rows, part.length);
    }
  }

  void compute(std::byte* const* first, const tile& part) {
    const index_t count = part.rows * part.length;
    for (int place = 0; place < program_->count; ++place) {
      std::byte* const start = address(place, first[place], part.row, part.column);
      std::byte* const buffer = buffers_[place];
      if (buffer == nullptr) {
        cursors_[place].first = start;
        continue;
      }
      cursors_[place].row_stride = part.length;
      if (place == 0 || held_[place] == start) continue;
      read(place, first[place], part, {buffer, part.length, 1});
      if (repeats(place) && !is_picked(place, *along_)) held_[place] = start;
      if (is_tiny()) {  // Spare lanes get real values, which cannot fault.
        const map_tensor& tensor = program_->tensors[place];
        tensor.copy({buffer + count * tensor.size, 0, 1}, {buffer, 0, 0}, 1,
                    program_->lanes - count);
      }
    }
    if (joins_rows()) {
      program_->compute(cursors_, 1, max_of(count, program_->lanes));
    } else {
      program_->compute(cursors_, part.rows, part.length);
    }
    if (buffers_[0] == nullptr) return;
    program_->tensors[0].copy(
        {address(0, first[0], part.row, part.column), across_->strides[0], along_->strides[0]},
        {buffers_[0], part.length, 1}, part.rows, part.length);
  }

  alignas(64) std::byte room_[room_bytes];
  index_t tile_rows_;
  index_t tile_length_;
  std::byte* buffers_[max_map_tensors];  ///< null unless it is staged
  std::byte* held_[max_map_tensors];     ///< where the tile that repeats was read from
  map_cursor cursors_[max_map_tensors];
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
