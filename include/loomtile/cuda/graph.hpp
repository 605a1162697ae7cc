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
  explicit basic_graph(Enqueue enqueue, stream_type stream = nullptr)
      : stream_(stream), graph_(Machine::capture([&](void* recorder) {
          enqueue(stream_executor{recorder, nullptr, true});
        })) {}

  /// Queues them all on the graph's stream, and returns. The `wait` of a pipeline that is in a
  /// graph waits for the whole device.
  void replay() const { Machine::replay(graph_, stream_); }

 private:
  stream_type stream_;
  typename Machine::graph_type graph_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
