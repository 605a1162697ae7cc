// What `cuda_graph` is, on any `Machine`.
#pragma once

#include <concepts>

#include "loomtile/cuda/simt.hpp"
#include "loomtile/exec/threads.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

template <class Machine>
class basic_graph {
  using stream_type = typename Machine::stream_type;

 public:
  /// Records the runs that `enqueue(on)` makes with the executor `on`. They must have only device
  /// views and numbers, and need no larger a workspace than their pipelines have.
  template <std::invocable<stream_executor> Enqueue>
  explicit basic_graph(Enqueue enqueue, stream_type stream = Machine::capturing_stream())
      : stream_(stream),
        graph_(Machine::capture(stream, [&] { enqueue(stream_executor{stream}); })) {}

  /// Queues them all on the graph's stream, and returns. A pipeline's `wait` waits for them.
  void replay() const { Machine::replay(graph_, stream_); }

 private:
  stream_type stream_;
  typename Machine::graph_type graph_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
