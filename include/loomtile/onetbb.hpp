// Runs on oneTBB's threads. A program that includes this links oneTBB.
#pragma once

#include "loomtile/core/header_begin.inc"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "loomtile/exec/threads.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

struct onetbb_for {
  void operator()(int count, task each) const {
    oneapi::tbb::parallel_for(0, count, each, oneapi::tbb::static_partitioner{});
  }
};

}  // namespace detail

/// The threads of the current task arena: all of them, or up to `count`.
inline auto onetbb(int count = oneapi::tbb::this_task_arena::max_concurrency()) {
  return threads(count, detail::onetbb_for{});
}

}  // namespace loomtile::inline LOOMTILE_ISA

#include "loomtile/core/header_end.inc"
