// Runs a program on a GPU: one launch for each stage.
#pragma once

#include <optional>
#include <span>

#include "loomtile/cuda/staging.hpp"
#include "loomtile/exec/run_state.hpp"
#include "loomtile/exec/threads.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

/// Calls `use` with the arguments of a stage's last step, whose companions are the other steps.
auto with_launch(const stage& work, std::byte* scratch, auto use) {
  const launch_order order(work.code.steps, work.last);
  step_call calls[max_stage_steps]{};
  for (int place = 0; place < order.count; ++place)
    calls[place] = work.with_call(order.steps[place], [](const step_call& call) { return call; });
  step_call& last = calls[order.count - 1];
  last.scratch = scratch;
  last.companions = calls;
  return use(last);
}

inline constexpr chain_driver in_one_launch{
    [](const stage& /*work*/) { return index_t{0}; },
    [](const stage& work, const output_range& /*wanted*/, std::byte* scratch) {
      with_launch(work, scratch, work.code.kernels[work.last]->run);
    }};

/// Ties a pipeline to its device. It is a base class, so that kernels are loaded and faults can be
/// reported before `compile` launches anything.
template <class Machine>
struct device_link {
  device_link() = default;
  explicit device_link(const program& code) : device(Machine::current_device()) {
    for (int number = 0; number < code.step_count; ++number) code.kernels[number]->load();
    Machine::wait_for_all();  // any stream may still be writing a param
    faults.open();
    first_queue.faults = faults.address();
  }

  /// A copy allocates, so the pipeline's device must be the current one.
  device_link(const device_link& other) : device(other.own_device()), faults(other.faults) {}
  device_link(device_link&&) noexcept = default;
  device_link& operator=(const device_link& other) { return *this = device_link(other); }
  device_link& operator=(device_link&&) noexcept = default;
  ~device_link() = default;

  int own_device() const {
    if (const int current = Machine::current_device(); current != device) {
      fail({"this pipeline was compiled on device ", device, ", and the current device is ",
            current, ". Call cudaSetDevice first, or compile one for each device"});
    }
    return device;
  }

  int device = 0;
  fault_slot<Machine> faults;
  device_queue first_queue;  ///< for `compile` alone
};

template <class Machine>
class device_runner : device_link<Machine>, public run_state<device_memory<Machine>> {
  using state = run_state<device_memory<Machine>>;

 public:
  using memory = device_memory<Machine>;
  using machine = Machine;
  using launcher = stream_executor;
  static constexpr const char* executors = "on_stream(stream)";
  static constexpr const chain_driver* chains = &in_one_launch;

  device_runner() = default;
  device_runner(const program& code, compile_data given)
      : device_link<Machine>(code),
        state(code, given, &this->first_queue),
        bindings_(code.graph.size) {
    for (int index = 0; index < code.graph.size; ++index)
      bindings_[index].data = staging_buffer<Machine>(is_number(index));
    Machine::wait(nullptr);
    require_no(this->faults.take());
  }

  device_runner(const device_runner&) = default;
  device_runner(device_runner&&) noexcept = default;
  /// Copies and then moves, so that a failure cannot leave parts of two pipelines mixed.
  device_runner& operator=(const device_runner& other) { return *this = device_runner(other); }
  device_runner& operator=(device_runner&&) noexcept = default;
  ~device_runner() = default;

  void reserve_for(const launcher& /*stream*/) const { this->require_contents(); }

  void reserve(std::span<const bound_node> inputs) {
    require_own_device();
    state::reserve(inputs);
  }

  index_t workspace_bytes() const {
    index_t bytes = state::workspace_bytes();
    for (int index = 0; index < bindings_.size(); ++index) bytes += bindings_[index].data.bytes();
    return bytes;
  }

  /// If it is given only device views and numbers, a run does not wait, and once it has its
  /// workspace it does not allocate.
  void run(const launcher& where, std::span<const bound_node> bound) {
    require_own_device();
    if (const fault late = this->faults.take(); late != fault::none) {
      fail({"in an earlier run on device views, ", text_of(late)});
    }
    for (const bound_node& node : bound) {
      if (where.is_capturing && on_host(node) && !is_number(node.index))
        fail({"cuda_graph: ", label_of(this->code().graph[node.index]).view(),
              " is on the host. Bind a device_view"});
    }
    this->take_bindings(bound);
    // The last run may have replaced the strides with those of a staging buffer.
    for (const bound_node& node : bound) {
      if (node.data.form != data_form::flat)
        this->tensors()[node.index].strides = node.data.tensor.strides;
    }
    const device_queue queue{where.stream, this->faults.address()};
    for_each_stage(queue, [&](const stage& work) { require_indexable(work); });

    bool waits = false;
    for (const bound_node& node : bound) {
      require_reachable(node);
      if (!on_host(node)) continue;
      waits = waits || !is_number(node.index);
      bindings_[node.index].data.replace(this->tensors()[node.index],
                                         size_of(this->code().graph[node.index].type->element));
    }
    this->resolve_aliases();
    last_ = where;
    is_in_graph_ = is_in_graph_ || where.is_capturing;
    if (!waits) return enqueue(queue, bound);

    try {
      enqueue(queue, bound);
    } catch (...) {
      Machine::wait(queue.stream);  // copies may still be using the caller's memory
      this->faults.take();          // discards any fault, which the next run would else report
      throw;
    }
    Machine::wait(queue.stream);
    require_no(this->faults.take());
    for (const bound_node& node : bound) {
      if (on_host(node) && !this->is_input(node.index)) bindings_[node.index].data.scatter();
    }
  }

  void wait() {
    require_own_device();
    is_in_graph_ ? Machine::wait_for_all() : Machine::wait(last_.stream);
    require_no(this->faults.take());
  }

 private:
  struct binding_state {
    staging_buffer<Machine> data;
    const void* checked = nullptr;  ///< the last address that was verified to be on the device
    std::optional<bool> truth;      ///< the value of a condition, once this run knows it
  };

  static bool on_host(const bound_node& node) { return node.data.form != data_form::on_device; }
  bool is_number(int index) const {
    return this->is_input(index) && this->code().graph[index].type->rank() == 0;
  }

  void for_each_stage(const device_queue& queue, auto visit) {
    for (int number = 0; number < this->code().step_count; ++number) {
      const stage work = this->stage_at(number, &queue);
      if (is_launched(this->code(), number) && !work.is_empty()) visit(work);
    }
  }

  /// Reads the condition of an `if_else`. The host launches only the branch that is taken, so it
  /// must wait for a condition that is computed on the device.
  bool is_true(int condition, const device_queue& queue) {
    std::optional<bool>& truth = bindings_[condition].truth;
    if (!truth) {
      bool fetched = false;
      // Wait first: in a graph capture that throws, before the graph records a local's address.
      Machine::wait(queue.stream);
      Machine::copy(&fetched, this->tensors()[condition].data, sizeof fetched, queue.stream);
      Machine::wait(queue.stream);
      truth = fetched;
    }
    return *truth;
  }

  void enqueue(const device_queue& queue, std::span<const bound_node> bound) {
    for (int index = 0; index < bindings_.size(); ++index) bindings_[index].truth.reset();
    for (const bound_node& node : bound) {
      if (!on_host(node) || !this->is_input(node.index)) continue;
      if (is_number(node.index) && this->code().graph[node.index].type->element == dtype::boolean)
        bindings_[node.index].truth = *static_cast<const bool*>(node.data.tensor.data);
      const staging_buffer<Machine>& data = bindings_[node.index].data;
      is_number(node.index) ? data.send_number(queue.stream) : data.send(queue.stream);
    }
    for_each_stage(queue, [&](const stage& work) {
      const auto truth_of = [&](int condition) { return is_true(condition, queue); };
      if (!is_needed(work.code, work.code.links[work.last].output, truth_of)) return;
      const auto launch = [&] {
        work.pack(this->room().packing_room(work.last));
        work.run(work.whole(), this->room().scratch(work.last));
      };
      if (last_.stage_seconds == nullptr) return launch();
      last_.stage_seconds[work.last] += Machine::seconds_of(queue.stream, launch);
    });
    for (const bound_node& node : bound) {
      if (on_host(node) && !this->is_input(node.index))
        bindings_[node.index].data.fetch(queue.stream);
    }
  }

  void require_own_device() const {
    this->require_contents();
    this->own_device();
  }

  void require_indexable(const stage& work) const {
    const auto can_index = work.code.kernels[work.last]->can_index;
    if (can_index == nullptr || with_launch(work, nullptr, can_index)) return;
    const step_links& links = work.code.links[work.last];
    fail({label_of(work.code.graph[links.core]).view(), ": ", work.tensors[links.operands[0]].shape,
          " to ", work.tensors[links.output].shape,
          " is too large for one launch, which takes 2^30 along an axis and 2^31 - 1 blocks. Run "
          "it in parts"});
  }

  /// Refuses a host pointer that is bound as a device's, and the reverse. Using one would end the
  /// process, or make every later use of the GPU fail.
  void require_reachable(const bound_node& node) {
    const tensor_ref& tensor = this->tensors()[node.index];
    const void*& checked = bindings_[node.index].checked;
    if (element_count(tensor.shape) == 0 || (!on_host(node) && tensor.data == checked)) return;
    const reach found = Machine::reach_of(tensor.data);
    if (on_host(node) ? !found.host : !found.device) {
      fail_at(
          this->code().graph, node.index,
          {on_host(node)
               ? "is bound to the device's memory as if it were the host's. Bind a device_view"
               : "is bound to a device_view of memory that the device cannot reach. Bind a view"});
    }
    if (!on_host(node)) checked = tensor.data;
  }

  table<binding_state> bindings_;  ///< by node
  launcher last_;
  bool is_in_graph_ = false;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
