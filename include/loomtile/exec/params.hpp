// Gathers the data for each param from bindings and weights files.
#pragma once

#include <concepts>
#include <string_view>
#include <vector>

#include "loomtile/core/tensor.hpp"
#include "loomtile/exec/arguments.hpp"
#include "loomtile/exec/constants.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// A set of element types, with a bit for each `dtype`.
using dtype_set = unsigned;

constexpr dtype_set bit_of(dtype type) { return 1U << static_cast<unsigned>(type); }

/// The element types that a graph's params have.
constexpr dtype_set param_types(const graph_view& graph) {
  dtype_set types = 0;
  for (int index = 0; index < graph.size; ++index) {
    if (graph[index].op->kind == op_kind::param) types |= bit_of(graph[index].type->element);
  }
  return types;
}

/// Collects the data of each param from the arguments of `compile`. Where several arguments have
/// the same param, the last one wins, and a file is read only for the params that it wins.
class param_collector {
 public:
  LOOMTILE_COMPACT explicit param_collector(const graph_view& graph)
      : graph_(graph), data_(graph.size), origins_(graph.size) {}

  LOOMTILE_SHARED_COMPACT void bind(int index, const bound_data& data) {
    data_[index] = data;
    origins_[index].source = nullptr;
    origins_[index].known = true;
  }

  /// Takes every param that `source` has. A param that no argument has is still asked of the first
  /// source, so that the user gets that source's error, which names what it does have. Reading is
  /// compiled only for `Types`, which must be the graph's `param_types`.
  template <dtype_set Types, param_source Source>
  LOOMTILE_COMPACT void take_from(const Source& source) {
    for (int index = 0; index < graph_.size; ++index) {
      const op_info& op = *graph_[index].op;
      if (op.kind != op_kind::param || (origins_[index].known && !source.contains(op.name)))
        continue;
      origins_[index].source = &source;
      origins_[index].read =
          reader_for<Types, Source, f32, u8, i8, u16, i16, i32, i64, bool, f16, bf16>(
              graph_[index].type->element);
      origins_[index].known = true;
    }
  }

  template <dtype_set Types>
  void take_from(memory_source source) {
    memory_ = source;
  }

  /// The data lives as long as this object and the arguments do.
  LOOMTILE_SHARED_COMPACT compile_data collect() {
    for (int index = 0; index < graph_.size; ++index) {
      origin& from = origins_[index];
      if (from.source != nullptr) from.read(from.source, graph_[index], data_[index], from.owner);
    }
    return {data_.data(), memory_};
  }

 private:
  /// Owns a tensor of any element type.
  struct any_tensor {
    any_tensor() = default;
    any_tensor(const any_tensor&) = delete;
    any_tensor& operator=(const any_tensor&) = delete;
    virtual ~any_tensor() = default;
  };
  template <class T>
  struct tensor_of final : any_tensor {
    tensor<T> values;
  };

  /// Reads a param from a source, and points `data` at it. `owner` gets the tensor.
  using reader = void (*)(const void* source, const graph_node& node, bound_data& data,
                          owned<any_tensor>& owner);

  struct origin {
    const void* source = nullptr;
    reader read = nullptr;
    owned<any_tensor> owner;
    bool known = false;
  };

  /// The reader for `type`, which is one of `Types`. The list of C++ types is tried in turn.
  template <dtype_set Types, class Source, class T, class... Others>
  static reader reader_for([[maybe_unused]] dtype type) {
    if constexpr ((Types & bit_of(dtype_of<T>)) != 0) {
      if (type == dtype_of<T>) return &read_as<T, Source>;
    }
    if constexpr (sizeof...(Others) > 0) {
      return reader_for<Types & ~bit_of(dtype_of<T>), Source, Others...>(type);
    } else {
      static_assert((Types & ~bit_of(dtype_of<T>)) == 0, "take_from must list every dtype");
      return nullptr;
    }
  }

  template <class T, class Source>
  LOOMTILE_COMPACT static void read_as(const void* erased, const graph_node& node, bound_data& data,
                                       owned<any_tensor>& owner) {
    const auto& source = *static_cast<const Source*>(erased);
    const extents& shape = node.type->shape;
    if constexpr (half_float<T> || std::same_as<T, f32>) {
      if constexpr (requires { check_float_param(for_compile{}, source, node.op->name); })
        check_float_param(for_compile{}, source, node.op->name);
    }
    owner = owned<any_tensor>(new tensor_of<T>);
    tensor<T>& values = static_cast<tensor_of<T>&>(*owner).values;
    if constexpr (half_float<T>) {
      values = tensor<T>(shape);
      narrow(source.template read<float>(node.op->name, shape), values.data());
    } else {
      values = tensor<T>(source.template read<T>(node.op->name, shape));
    }
    data = {data_form::shaped, {values.data(), values.extents(), row_major(values.extents())}};
  }

  template <half_float T, class Floats>
  LOOMTILE_NOINLINE static void narrow(Floats&& floats, T* to) {
    for (const float value : floats) *to++ = T(value);
  }

  graph_view graph_;
  table<bound_data> data_;
  table<origin> origins_;
  memory_source memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
