// One type for a computation's pipelines, whatever their targets, schedules and partitions.
#pragma once

#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "loomtile/exec/explain.hpp"
#include "loomtile/reference/target.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Holds the executor of a run, which is threads or a stream, if one was given.
struct any_launcher {
  any_launcher() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  any_launcher(const launcher& given) : threads(given), has_threads(true) {}
  any_launcher(const stream_executor& given) : stream(given), has_stream(true) {}
  // NOLINTEND(google-explicit-constructor)

  launcher threads{};
  stream_executor stream{};
  bool has_threads = false;
  bool has_stream = false;
};

/// A pipeline of any type. Nodes are numbered as in the computation's own graph, not a partition's.
struct erased_pipeline {
  virtual ~erased_pipeline() = default;
  virtual owned<erased_pipeline> copy() const = 0;
  virtual void run(const any_launcher& where, std::span<const bound_node> bound) = 0;
  virtual void wait() = 0;
  virtual void reset() = 0;
  virtual void reserve_for(const any_launcher& where) = 0;
  virtual void reserve(std::span<const bound_node> inputs) = 0;
  virtual extents present_extents(int index) const = 0;
  virtual extents extents_of(int index, std::span<const bound_node> inputs) const = 0;
  virtual index_t workspace_bytes() const = 0;
  virtual index_t constant_bytes() const = 0;
  virtual std::string explanation() const = 0;
};

template <class Nodes, class Request, class Pipeline>
class held_pipeline final : public erased_pipeline {
  using runner = runner_for<Request>;

 public:
  explicit held_pipeline(Pipeline net) : net_(std::move(net)), renumbered_(Nodes::size) {}

  owned<erased_pipeline> copy() const override {
    if constexpr (std::is_copy_constructible_v<Pipeline>)
      return owned<erased_pipeline>(new held_pipeline(net_));
    fail({"this pipeline cannot be copied, because a back end's program cannot"});
  }
  void run(const any_launcher& where, std::span<const bound_node> bound) override {
    own().run(launcher_from(where), renumbered(bound));
  }
  void wait() override { own().wait(); }
  void reset() override {
    if constexpr (Request::schedule::streams) own().reset();
  }
  void reserve_for(const any_launcher& where) override { own().reserve_for(launcher_from(where)); }
  void reserve(std::span<const bound_node> inputs) override { own().reserve(renumbered(inputs)); }
  extents present_extents(int index) const override {
    return own().present_extents(number_of(index));
  }
  extents extents_of(int index, std::span<const bound_node> inputs) const override {
    return own().extents_of(number_of(index), renumbered(inputs));
  }
  index_t workspace_bytes() const override { return own().workspace_bytes(); }
  index_t constant_bytes() const override { return own().constant_bytes(); }
  std::string explanation() const override { return explain(net_); }

 private:
  runner& own() { return pipeline_access::runner_of(net_); }
  const runner& own() const { return pipeline_access::runner_of(net_); }
  static int number_of(int index) {
    return Request::nodes::storage.indices.find(Nodes::view[index].id);
  }

  std::span<const bound_node> renumbered(std::span<const bound_node> bound) const {
    int count = 0;
    for (const bound_node& node : bound) {
      if (node.data.form == data_form::on_device && !Request::target::has_device)
        fail_at(Nodes::view, node.index,
                {"is bound to a device_view, and this pipeline runs on the CPU. Bind a view"});
      renumbered_[count++] = {number_of(node.index), node.data};
    }
    return {renumbered_.data(), bound.size()};
  }

  static typename runner::launcher launcher_from(const any_launcher& where) {
    if (Request::target::has_device ? where.has_threads : where.has_stream)
      fail({"this executor is for another target. Here a run takes ", runner::executors,
            ", or none"});
    if constexpr (Request::target::has_device) {
      return where.stream;
    } else {
      return where.threads;
    }
  }

  Pipeline net_;
  mutable table<bound_node> renumbered_;
};

/// The runner of an `any_pipeline`.
class any_runner {
 public:
  using launcher = any_launcher;
  static constexpr const char* executors = "any";

  any_runner() = default;
  any_runner(const any_runner& other)
      : held(other.held ? other.held->copy() : owned<erased_pipeline>()) {}
  any_runner(any_runner&&) noexcept = default;
  any_runner& operator=(const any_runner& other) { return *this = any_runner(other); }
  any_runner& operator=(any_runner&&) noexcept = default;
  ~any_runner() = default;

  void run(const launcher& where, std::span<const bound_node> bound) { get().run(where, bound); }
  void wait() { get().wait(); }
  void reset() { get().reset(); }
  void reserve_for(const launcher& where) { get().reserve_for(where); }
  void reserve(std::span<const bound_node> inputs) { get().reserve(inputs); }
  extents present_extents(int index) const { return get().present_extents(index); }
  extents extents_of(int index, std::span<const bound_node> inputs) const {
    return get().extents_of(index, inputs);
  }
  index_t workspace_bytes() const { return held ? held->workspace_bytes() : 0; }
  index_t constant_bytes() const { return held ? held->constant_bytes() : 0; }

  erased_pipeline& get() const {
    if (!held) fail({"this any_pipeline is empty, or was moved from"});
    return *held;
  }

  owned<erased_pipeline> held;
};

/// The target of an `any_pipeline`'s base class. It claims a device so that device views pass the
/// compile-time checks, and it never runs anything.
struct any_target : reference_target {
  static constexpr bool has_device = true;
};
template <>
struct runner_of<any_target> {
  using type = any_runner;
};

}  // namespace detail

/// Holds any pipeline of `Computation` or of a partition of it, so that the choice can be made at
/// run time. It is used like a pipeline. A device view or an executor that its target cannot take
/// throws.
template <auto Computation>
  requires computation<decltype(Computation)> &&
           (!detail::is_partitioned<std::remove_cv_t<decltype(Computation)>>)
class any_pipeline : public pipeline<Computation, detail::any_target{}> {
  using base = pipeline<Computation, detail::any_target{}>;
  using nodes =
      typename detail::request_for<Computation, detail::any_target{}, empty_schedule>::nodes;

 public:
  /// It is empty until a pipeline is assigned.
  any_pipeline() : base(typename base::without_params{}) {}

  /// Takes a pipeline over.
  template <auto Own, auto Target, auto Schedule>
  // NOLINTNEXTLINE(google-explicit-constructor)
  any_pipeline(pipeline<Own, Target, Schedule> net) : any_pipeline() {
    using held_request = detail::request_for<Own, Target, Schedule>;
    static_assert(std::is_same_v<typename held_request::nodes::results, typename nodes::results>,
                  "loomtile: any_pipeline<y> holds pipelines of y and of its partitions, and this "
                  "one computes something else");
    detail::pipeline_access::runner_of(static_cast<base&>(*this)).held =
        detail::owned<detail::erased_pipeline>(
            new detail::held_pipeline<nodes, held_request, decltype(net)>(std::move(net)));
  }

  /// Whether it holds a pipeline.
  explicit operator bool() const {
    return static_cast<bool>(
        detail::pipeline_access::runner_of(static_cast<const base&>(*this)).held);
  }
};

/// The same for the pipeline that it holds.
template <auto Computation>
std::string explain(const any_pipeline<Computation>& net) {
  return detail::pipeline_access::runner_of(
             static_cast<const pipeline<Computation, detail::any_target{}>&>(net))
      .get()
      .explanation();
}

}  // namespace loomtile::inline LOOMTILE_ISA
