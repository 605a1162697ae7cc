// Runs a program on the host.
#pragma once

#include <span>

#include "loomtile/exec/band_driver.hpp"
#include "loomtile/exec/host_memory.hpp"
#include "loomtile/exec/run_state.hpp"
#include "loomtile/exec/threads.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

LOOMTILE_SHARED_TEMPLATE(class run_state<host_memory>);
LOOMTILE_SHARED_TEMPLATE(void run_once<host_memory>(const stage&));

class host_runner : public run_state<host_memory> {
 public:
  using memory = host_memory;
  /// What a run's executor becomes, and for error messages the executors that this runner takes.
  using launcher = detail::launcher;
  static constexpr const char* executors =
      "a thread_pool, threads(n, parallel_for), openmp() or onetbb()";
  static constexpr const chain_driver* chains = &rolling_rows;

  using run_state::run_state;

  void reserve_for(const launcher& threads) { reserve_threads(threads.threads); }

  /// `bound` holds each input and each result. Nothing is written until all are checked.
  LOOMTILE_SHARED void run(const launcher& threads, std::span<const bound_node> bound) {
    begin_run(threads, bound);
    run_steps(threads, 0, code().step_count);
  }

  void wait() const { require_contents(); }

 protected:
  void begin_run(const launcher& threads, std::span<const bound_node> bound) {
    reserve_for(threads);
    take_bindings(bound);
    resolve_aliases();
  }

  void run_steps(const launcher& threads, int first, int end) {
    stage_sequence stages(stage_at(first - 1), end, room());
    threads.launch(threads, stages);
  }
};

/// A target with a device has a runner of its own.
template <class Target>
struct runner_of {
  using type = host_runner;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
