// Runs a stage of several steps, tile by tile.
#pragma once

#include "loomtile/exec/aliases.hpp"
#include "loomtile/exec/stage_setup.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

class band_driver {
 public:
  LOOMTILE_SHARED_COMPACT static index_t buffer_bytes(const stage& work) {
    if (work.code.steps[work.last].is_one_loop) return 0;
    stage_graph graph(work);
    index_t bytes = table_bytes(work) + stage_setup(work, graph).room;
    for (int place = 0; place < graph.member_count; ++place)
      bytes += kept_bytes(work, graph.members[place].step);
    return bytes;
  }

  /// The scratch holds this thread's own table of tensors, then the buffers, then what kernels
  /// keep from band to band, and then the scratch that they share. So a vector that is loaded past
  /// the end of a buffer stays inside the workspace.
  LOOMTILE_SHARED static void run(const stage& work, const output_range& wanted,
                                  std::byte* scratch) {
    if (work.code.steps[work.last].is_one_loop) {
      stage_graph::member only{};
      only.step = work.last, only.scratch = scratch;
      return run_step(work, only, wanted);
    }
    // A stage that `compile` folds runs only once.
    const bool is_kept = work.setups != nullptr;
    stage_graph graph = is_kept ? kept_setups::graph_of(work) : stage_graph(work);
    const stage_setup setup = is_kept ? kept_setups::setup_of(work) : stage_setup(work, graph);
    const interval range[] = {wanted.items, wanted.rows, wanted.columns};
    std::byte* const memory = scratch + table_bytes(work);
    place_scratch(work, graph, memory + setup.buffer_bytes);
    band_driver driver(work, graph, reinterpret_cast<tensor_ref*>(scratch), memory);

    const auto for_each_tile = [&](int loop, auto visit) {
      for (index_t begin = range[loop].begin; begin < range[loop].end;) {
        const interval tile = setup.tiles.tile_at(loop, begin, range[loop].end);
        graph.infer_bounds(loop, tile);
        visit();
        begin = tile.end;
      }
    };
    for_each_tile(loop_w, [&] {
      driver.start_strip();
      for_each_tile(loop_n, [&] {
        driver.start_items();
        for_each_tile(loop_h, [&] { driver.compute_band(wanted.channels); });
      });
    });
  }

  /// The memory that `for_each_whole_step` takes.
  static index_t whole_bytes(const stage& work) {
    stage_graph graph(work);
    return table_bytes(work) + lay_out_whole(work, graph);
  }

  /// Takes the whole stage as one tile, and leaves its steps to `run(stage, member, free)`, where
  /// `free` is the end of the memory taken. The stage may have no companions.
  static void for_each_whole_step(const stage& work, std::byte* scratch, auto run) {
    stage_graph graph(work);
    std::byte* const memory = scratch + table_bytes(work);
    std::byte* const free = memory + lay_out_whole(work, graph);
    band_driver driver(work, graph, reinterpret_cast<tensor_ref*>(scratch), memory);
    driver.start_strip();
    driver.start_items();
    const stage in_buffers = driver.start_band();
    for (int place = graph.member_count - 1; place >= 0; --place) {
      if (!graph.members[place].is_idle()) run(in_buffers, graph.members[place], free);
    }
  }

 private:
  /// A tensor that lies in a buffer, `offset` bytes from the buffer's origin.
  struct banded_tensor {
    int node;
    int buffer;
    std::uintptr_t offset;
  };

  static index_t table_bytes(const stage& work) {
    return round_up(work.code.graph.size * index_t{sizeof(tensor_ref)}, buffer_alignment);
  }

  /// A gap follows the buffers, so that no load past their end meets another thread's writes.
  LOOMTILE_SHARED_COMPACT static index_t lay_out_whole(const stage& work, stage_graph& graph) {
    const output_range all = work.whole();
    const interval range[] = {all.items, all.rows, all.columns};
    index_t capacity[max_stage_steps][tiled_count]{};
    for (int loop = 0; loop < tiled_count; ++loop) {
      graph.infer_bounds(loop, range[loop]);
      for (int place = 0; place < graph.buffer_count; ++place)
        capacity[place][loop] = max_of(graph.buffers[place].wanted[loop].size(), 0);
    }
    return graph.lay_out_buffers(capacity) + 4 * buffer_alignment;
  }

  static index_t kept_bytes(const stage& work, int step) {
    if (!work.code.steps[step].contracts) return 0;
    return work.with_call(step, work.code.kernels[step]->scratch_bytes);
  }

  static void place_scratch(const stage& work, stage_graph& graph, std::byte* free) {
    for (int place = 0; place < graph.member_count; ++place) {
      graph.members[place].scratch = free;
      free += kept_bytes(work, graph.members[place].step);
    }
    for (int place = 0; place < graph.member_count; ++place) {
      if (!work.code.steps[graph.members[place].step].contracts)
        graph.members[place].scratch = free;
    }
  }

  /// `memory` stands in for each buffer's origin while offsets are worked out.
  band_driver(const stage& work, stage_graph& graph, tensor_ref* table, std::byte* memory)
      : whole_(work), graph_(graph), table_(table), memory_(memory) {
    for (int place = 0; place < graph.buffer_count; ++place)
      graph.buffers[place].memory.place(memory + graph.buffers[place].offset);
    for (int place = 0; place < graph.member_count; ++place) {
      const int number = graph.members[place].step;
      for (const int part : {number, work.code.steps[number].prologue}) {
        if (part < 0) continue;
        const step_links& links = work.code.links[part];
        if (links.core >= 0) take(links.core);
        take(links.output);
        if (links.border_constant >= 0) take(links.border_constant);
        for (int i = 0; i < links.operand_count; ++i) take(links.operands[i]);
        for (int i = 0; i < links.epilogue_operand_count; ++i) take(links.epilogue_operands[i]);
      }
    }
  }

  /// Enters a tensor in the table, as its buffer has it if it lies in one.
  LOOMTILE_SHARED_COMPACT void take(int node) {
    const int buffer = graph_.buffer_of(whole_.code, node);
    new (table_ + node) tensor_ref(buffer < 0 ? whole_.tensors[node] : in_buffer(node, buffer));
    bool is_new = buffer >= 0;
    for (int i = 0; i < banded_count_; ++i) is_new = is_new && banded_[i].node != node;
    if (is_new)
      banded_[banded_count_++] = {node, buffer,
                                  reinterpret_cast<std::uintptr_t>(table_[node].data) -
                                      reinterpret_cast<std::uintptr_t>(memory_)};
  }

  tensor_ref in_buffer(int node, int buffer) const {
    tensor_ref tensor{memory_, whole_.tensors[node].shape,
                      graph_.buffers[buffer].memory.element_strides()};
    if (node != graph_.buffers[buffer].owner)
      place_alias(whole_.code, whole_.tensors, node,
                  in_buffer(whole_.code.buffers[node].base, buffer), tensor);
    return tensor;
  }

  void start_strip() {
    for (int place = 0; place < graph_.buffer_count; ++place)
      graph_.buffers[place].memory.start_strip(graph_.buffers[place].wanted[loop_w]);
  }

  void start_items() {
    for (int place = 0; place < graph_.buffer_count; ++place)
      graph_.buffers[place].memory.start_items(graph_.buffers[place].wanted[loop_n]);
    for (int place = 0; place < graph_.member_count; ++place) graph_.members[place].done = 0;
  }

  /// Returns the stage, with its tensors where the buffers now have them.
  stage start_band() {
    for (int place = 0; place < graph_.buffer_count; ++place)
      graph_.buffers[place].memory.advance_to(graph_.buffers[place].wanted[loop_h]);
    for (int i = 0; i < banded_count_; ++i) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): an origin may lie outside any object
      table_[banded_[i].node].data = reinterpret_cast<void*>(
          graph_.buffers[banded_[i].buffer].memory.origin() + banded_[i].offset);
    }
    return {whole_.code, table_, whole_.last, whole_.packed};
  }

  /// `channels` applies only to the last step, which needs all channels of the others.
  void compute_band(share channels) {
    const stage work = start_band();
    for (int place = graph_.member_count - 1; place >= 0; --place) {
      stage_graph::member& step = graph_.members[place];
      if (step.is_idle()) continue;
      const auto [items, rows, columns] = step.wanted;
      step.done = rows.end;
      if (!work.code.steps[step.step].is_companion)
        run_step(work, step, {items, rows, columns, place == 0 ? channels : share{}});
    }
  }

  /// Runs a step with its companions.
  static void run_step(const stage& work, stage_graph::member& step, const output_range& wanted) {
    const staged_step& own = work.code.steps[step.step];
    // Raw memory, so that only those in use are ever written.
    alignas(step_call) std::byte room[2 * max_companions * sizeof(step_call)];
    auto* const companions = reinterpret_cast<step_call*>(room);
    for (int i = 0; i < own.companion_count; ++i) {
      step_call& producer = *new (companions + max_companions + i) step_call;
      new (companions + i) step_call(work.full_call(own.companions[i], producer));
    }
    work.run_step(step.step, wanted, step.scratch, step.reads_band, step.comes_padded,
                  std::exchange(step.has_run, true), companions);
  }

  const stage& whole_;
  stage_graph& graph_;
  tensor_ref* table_;  ///< by node; only those that the stage touches are filled in
  std::byte* memory_;
  banded_tensor banded_[max_stage_steps + max_band_reads];
  int banded_count_ = 0;
};

inline constexpr chain_driver rolling_rows{&band_driver::buffer_bytes, &band_driver::run,
                                           &kept_setups::make};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
