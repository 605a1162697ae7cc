// A stage of several steps as a graph, with the extents of a run. It works backwards from a tile of
// the stage's outputs to what each step must compute and each buffer must hold.
#pragma once

#include <cstddef>
#include <cstring>

#include "loomtile/exec/rolling_buffer.hpp"
#include "loomtile/exec/stage.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class stage_graph {
 public:
  struct member {
    output_range range() const { return {wanted[loop_n], wanted[loop_h], wanted[loop_w], {}}; }
    bool is_idle() const {
      return wanted[loop_n].empty() || wanted[loop_h].empty() || wanted[loop_w].empty();
    }

    int step;
    int buffer;  ///< that it writes to, or -1 if it is stored
    int end_read;
    bool reads_band;  ///< this and the next: as in `step_call`
    bool comes_padded;
    index_t extent[tiled_count];
    index_t done;                  ///< the row that it has computed up to
    interval wanted[tiled_count];  ///< what it must compute next
    std::byte* scratch;
    bool has_run;
  };

  struct buffer {
    int owner;
    index_t offset;  ///< in bytes, from the first
    rolling_buffer memory;
    interval wanted[tiled_count];  ///< what it must hold for that
  };

  LOOMTILE_NOINLINE explicit stage_graph(const stage& work) : steps_(work.code.steps) {
    for (int number = work.last; number >= 0; number = work.code.steps[number].previous) {
      const staged_step& step = work.code.steps[number];
      if (step.is_companion) continue;
      add_member(work, number);
      for (int i = 0; i < step.companion_count; ++i) add_member(work, step.companions[i]);
    }
    for (int place = 0; place < member_count; ++place) add_reads(work, members[place]);
    // A leader walks all its inputs alike, so it can rely on padding only if each has it.
    for (int place = member_count - 1; place > 0; --place) {
      if (work.code.steps[members[place].step].is_companion && !members[place].comes_padded)
        members[place - 1].comes_padded = false;
    }
  }

  /// From what `save` wrote for the same stage.
  LOOMTILE_NOINLINE stage_graph(const stage& work, const std::byte* saved)
      : steps_(work.code.steps) {
    for_each_part([&](void* part, std::size_t bytes) {
      std::memcpy(part, saved, bytes);
      saved += bytes;
    });
  }

  /// It saves only what is in use, which is a small share of its room.
  void save(std::byte* to) {
    for_each_part([&](const void* part, std::size_t bytes) {
      std::memcpy(to, part, bytes);
      to += bytes;
    });
  }
  index_t saved_bytes() {
    std::size_t total = 0;
    for_each_part([&](const void* /*part*/, std::size_t bytes) { total += bytes; });
    return static_cast<index_t>(total);
  }

  /// Sets every `wanted` along one loop, for a tile of the outputs. Rows that are done are left
  /// out. As tiles move on, no interval's start moves back.
  ///
  /// With `roughly`, intervals are as long as they would be far from any border and at the worst
  /// alignment, so their lengths do not depend on where the tile is.
  LOOMTILE_SHARED void infer_bounds(int loop, interval tile, bool roughly = false) {
    for (int place = 0; place < buffer_count; ++place) buffers[place].wanted[loop] = nothing;
    for (int place = 0; place < member_count; ++place)
      members[place].wanted[loop] = members[place].buffer < 0 ? tile : nothing;
    for (int place = 0, first_read = 0; place < member_count;
         first_read = members[place++].end_read) {
      unite_companions(place, loop);
      member& step = members[place];
      interval& own = step.wanted[loop];
      if (own.begin == nothing.begin) continue;
      const index_t granule = loop == loop_n ? 1 : steps_[step.step].row_granule;
      if (!roughly) {
        own = whole_granules(own, granule, step.extent[loop]);
      } else if (own.size() > max_of(step.extent[loop], index_t{1} << 24)) {
        own = {0, step.extent[loop]};
      } else if (step.buffer >= 0) {
        own = {own.begin - granule + 1, own.end + granule - 1};
      }
      if (step.buffer >= 0) include(buffers[step.buffer].wanted[loop], own);
      if (loop == loop_h && !roughly) own.begin = max_of(own.begin, step.done);
      if (!roughly && own.begin >= step.extent[loop]) continue;
      for (int at = first_read; at < step.end_read; ++at) pass_back(reads_[at], loop, own, roughly);
    }
  }

  /// Sizes each buffer, and returns the bytes of all.
  index_t lay_out_buffers(const index_t (*capacity)[tiled_count]) {
    index_t bytes = 0;
    for (int place = 0; place < buffer_count; ++place) {
      buffers[place].offset = bytes;
      bytes += round_up(buffers[place].memory.lay_out(capacity[place]), buffer_alignment);
    }
    return bytes;
  }

  /// The buffer that a node lies in, or -1.
  int buffer_of(const program& code, int node) const {
    const int owner = owner_of(code.buffers, node);
    int place = buffer_count - 1;
    while (place >= 0 && buffers[place].owner != owner) --place;
    return place;
  }

  /// From the last to run, so that each comes before those it reads.
  member members[max_stage_steps];
  union {  // so that only those in use are ever written
    buffer buffers[max_stage_steps];
  };
  int member_count = 0;
  int buffer_count = 0;

 private:
  static constexpr interval nothing{max_elements << 8, -(max_elements << 8)};

  struct band_read {
    int buffer;
    unsigned writers;  ///< a bit for each member whose value it sees
    bool is_padded;
    index_t column_period;  ///< see `core_choice`
    read_path paths[tiled_count];
  };

  /// Calls `visit(address, bytes)` for each count, and then for what it counts.
  void for_each_part(auto visit) {
    const auto list = [&](int& count, auto* items) {
      visit(&count, sizeof count);
      visit(items, static_cast<std::size_t>(count) * sizeof *items);
    };
    list(member_count, members);
    list(buffer_count, buffers);
    list(read_count_, reads_);
  }

  static void include(interval& hull, interval part) {
    hull = {min_of(hull.begin, part.begin), max_of(hull.end, part.end)};
  }

  static interval whole_granules(interval part, index_t granule, index_t extent) {
    if (part.begin >= extent) return {extent, nothing.end};
    const index_t begin = max_of(part.begin, 0) / granule * granule;
    return {begin, part.end <= max_of(part.begin, 0) ? nothing.end
                                                     : min_of(round_up(part.end, granule), extent)};
  }

  /// A reader with nothing to compute now still holds on to the first row that it will need.
  void pass_back(const band_read& read, int loop, interval outputs, bool roughly) {
    const read_path& path = read.paths[loop];
    interval asked{outputs.begin, max_of(outputs.end, outputs.begin + 1)};
    if (const index_t period = read.column_period; loop == loop_w && period > 0) {
      asked = roughly ? interval{asked.begin - period + 1, asked.end + period - 1}
                      : whole_granules(asked, period, path.core.outputs);
    }
    interval inputs{0, max_elements};
    if (path.is_local()) inputs = roughly ? path.covered_by(asked) : path.inputs_for(asked);
    if (roughly && path.is_local() && !path.core.is_steady()) ++inputs.end;
    if (outputs.empty() || inputs.empty()) inputs.end = nothing.end;
    for (int place = 0; place < member_count; ++place) {
      if (((read.writers >> place) & 1U) != 0) include(members[place].wanted[loop], inputs);
    }
    if (!read.is_padded || !path.is_local()) return;
    const interval covered = path.covered_by(asked);
    include(buffers[read.buffer].wanted[loop],
            {covered.begin, outputs.empty() ? nothing.end : covered.end});
  }

  LOOMTILE_SHARED_COMPACT void add_member(const stage& work, int number) {
    const program& code = work.code;
    const staged_step& step = code.steps[number];
    const int output = code.links[number].output;
    const int owner = owner_of(code.buffers, output);
    if (!step.is_stored() && buffer_of(code, output) < 0) {
      new (buffers + buffer_count++)
          buffer{owner,
                 0,
                 {work.tensors[owner].shape, step.buffer_axes, code.graph[owner].type->element,
                  code.buffers[owner].channels_last},
                 {}};
      if (step.stays_in_registers) buffers[buffer_count - 1].memory.hold_nothing();
    }
    const image_extents size = work.output_of(number);
    const bool is_empty = element_count(work.tensors[output].shape) == 0;
    members[member_count++] = {number,  buffer_of(code, output),
                               0,       false,
                               false,   {is_empty ? 0 : size.n, size.h, size.w},
                               0,       {},
                               nullptr, false};
  }

  /// A leader and its companions, which follow it, all compute what any of them must.
  void unite_companions(int leader, int loop) {
    const int count = steps_[members[leader].step].companion_count;
    for (int i = 1; i <= count; ++i)
      include(members[leader].wanted[loop], members[leader + i].wanted[loop]);
    for (int i = 1; i <= count; ++i)
      members[leader + i].wanted[loop] = members[leader].wanted[loop];
  }

  LOOMTILE_SHARED_COMPACT void add_reads(const stage& work, member& reader) {
    const program& code = work.code;
    const staged_step& step = code.steps[reader.step];
    const step_links& links = code.links[reader.step];
    for_each_read(code.graph, code.links, reader.step, step.prologue, [&](const step_read& use) {
      const int place = buffer_of(code, use.node);
      if (place < 0) return;
      band_read& read = *new (&reads_[read_count_++]) band_read{place, 0, false, 0, {}};
      trace_read(code.graph, code.buffers, links, step.axes, use, extents_in{work.tensors},
                 read.paths);
      for (int writer = 0; writer < member_count; ++writer) {
        const int number = members[writer].step;
        if (!sees(code.buffers, use.node, code.links[number].output)) continue;
        read.writers |= 1U << writer;
        for (int loop = 0; loop < tiled_count; ++loop) {
          if (read.paths[loop].axis != code.steps[number].buffer_axes[tiled_dims[loop]])
            read.paths[loop].axis = -1;
        }
      }
      if (use.reader != links.core || use.place != 0) return;
      const auto is_direct = [&](int loop) {
        return read.paths[loop].is_local() && read.paths[loop].is_direct;
      };
      read.column_period = step.column_period;
      reader.reads_band = true;
      reader.comes_padded = read.is_padded =
          step.takes_padding && is_direct(loop_h) && is_direct(loop_w) &&
          buffers[place].memory.pad_with(code.kernels[reader.step]->padding);
    });
    reader.end_read = read_count_;
  }

  const staged_step* steps_;
  int read_count_ = 0;
  union {
    band_read reads_[max_band_reads];  // NOLINT(readability-identifier-naming): it is private
  };
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
