// A pipeline behind an interface, so that each one costs a test little more than its kernels.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "loomtile/loomtile.hpp"
#include "support/placed_tensor.hpp"

namespace support {

/// Inputs are in the order of `input_nodes`, and results in the order of `outputs(...)`.
class any_pipeline {
 public:
  virtual ~any_pipeline() = default;

  virtual const lt::detail::graph_view& graph() const = 0;
  virtual lt::extents result_extents(int place, const placed_tensor* inputs) const = 0;
  virtual void run(const placed_tensor* inputs, const placed_tensor* results) = 0;

  std::vector<lt::detail::graph_node> input_nodes() const {
    std::vector<lt::detail::graph_node> nodes;
    for (int index = 0; index < graph().size; ++index) {
      if (graph()[index].op->kind == lt::detail::op_kind::input) nodes.push_back(graph()[index]);
    }
    return nodes;
  }

  lt::detail::dtype result_type(int place) const {
    return graph()[graph().results[place]].type->element;
  }

  /// Runs into new, poisoned tensors.
  std::vector<placed_tensor> operator()(const std::vector<placed_tensor>& inputs,
                                        layout order = layout::dense, guard side = guard::after) {
    std::vector<placed_tensor> results;
    results.reserve(static_cast<std::size_t>(graph().result_count));
    for (int place = 0; place < graph().result_count; ++place) {
      results.emplace_back(result_type(place), result_extents(place, inputs.data()), order, side,
                           output_poison);
    }
    run(inputs.data(), results.data());
    return results;
  }
};

/// The index of the input at this place among a graph's inputs, or -1.
constexpr int input_index(const lt::detail::graph_view& graph, int place) {
  for (int index = 0; index < graph.size; ++index) {
    if (graph[index].op->kind == lt::detail::op_kind::input && place-- == 0) return index;
  }
  return -1;
}

constexpr int input_count(const lt::detail::graph_view& graph) {
  int count = 0;
  while (input_index(graph, count) >= 0) ++count;
  return count;
}

template <class Pipeline, class Graph, lt::memory_space Space,
          class = std::make_integer_sequence<int, input_count(Graph::view)>,
          class = std::make_integer_sequence<int, Graph::view.result_count>>
class erased_pipeline;

template <class Pipeline, class Graph, lt::memory_space Space, int... Input, int... Result>
class erased_pipeline<Pipeline, Graph, Space, std::integer_sequence<int, Input...>,
                      std::integer_sequence<int, Result...>>
    final : public any_pipeline {
  template <int Place>
  using input = typename Graph::template node<input_index(Graph::view, Place)>;
  template <int Place>
  using result = typename Graph::template node<Graph::view.results[Place]>;

 public:
  explicit erased_pipeline(const auto& params) : net_(params) {}

  const lt::detail::graph_view& graph() const override { return Graph::view; }

  lt::extents result_extents(int place,
                             [[maybe_unused]] const placed_tensor* inputs) const override {
    const auto extents_of = [&](auto part) {
      return net_.extents_of(part, bound<input<Input>>(inputs[Input])...);
    };
    const lt::extents all[] = {extents_of(lt::detail::expr<result<Result>>{})...};
    return all[place];
  }

  void run([[maybe_unused]] const placed_tensor* inputs, const placed_tensor* results) override {
    net_.run(bound<input<Input>>(inputs[Input])..., bound<result<Result>>(results[Result])...);
  }

 private:
  template <class Node>
  static auto bound(const placed_tensor& data) {
    using T = typename Node::type::value_type;
    if constexpr (Space == lt::memory_space::device) {
      return lt::detail::bind<Node>(data.device_view<T>());
    } else {
      return lt::detail::bind<Node>(data.view<T>());
    }
  }

  Pipeline net_;
};

/// As `lt::compile`, with one source for all the params. Runs bind views of `Space`.
template <lt::memory_space Space = lt::memory_space::host, class Computation, class Target,
          class Schedule>
std::unique_ptr<any_pipeline> compile_any(Computation /*computation*/, Target /*target*/,
                                          Schedule /*schedule*/, const auto& params) {
  using pipeline = lt::pipeline<Computation{}, Target{}, Schedule{}>;
  return std::unique_ptr<any_pipeline>(
      new erased_pipeline<pipeline, lt::detail::graph_of<Computation>, Space>(params));
}

}  // namespace support
