// Gathers the data for each param from bindings and weights files.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "loomtile/core/tensor.hpp"
#include "loomtile/exec/arguments.hpp"
#include "loomtile/exec/constants.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Of the arguments that have a param, the last one decides. Files are read only for those.
class param_collector {
 public:
  LOOMTILE_COMPACT explicit param_collector(const graph_view& graph)
      : graph_(graph), data_(graph.size), origins_(graph.size) {}

  LOOMTILE_COMPACT void bind(int index, const bound_data& data) {
    data_[index] = data;
    origins_[index] = {nullptr, nullptr, true};
  }

  /// A param that no argument has is asked of the first source, whose error says what it does have.
  template <param_source Source>
  void take_from(const Source& source) {
    for (int index = 0; index < graph_.size; ++index) {
      const op_info& op = *graph_[index].op;
      if (op.kind != op_kind::param || (origins_[index].known && !source.contains(op.name)))
        continue;
      origins_[index] = {&source, &read_into<Source>, true};
    }
  }

  void take_from(memory_source source) { memory_ = source; }

  /// The data lives as long as this object and the arguments do.
  LOOMTILE_COMPACT compile_data collect() {
    for (int index = 0; index < graph_.size; ++index) {
      const origin& from = origins_[index];
      if (from.source != nullptr) from.read(from.source, graph_[index], data_[index], storage_);
    }
    return {data_.data(), memory_};
  }

 private:
  struct origin {
    const void* source = nullptr;
    void (*read)(const void*, const graph_node&, bound_data&, std::shared_ptr<void>&) = nullptr;
    bool known = false;
  };

  template <class Source>
  static void read_into(const void* source, const graph_node& node, bound_data& data,
                        std::shared_ptr<void>& storage) {
    using tensors = std::vector<std::shared_ptr<void>>;
    if (!storage) storage = std::make_shared<tensors>();
    static_cast<tensors*>(storage.get())->push_back(read<Source>(source, node, data));
  }

  template <class T, class Source>
  static std::shared_ptr<void> read_as(const Source& source, const graph_node& node,
                                       bound_data& data) {
    const extents& shape = node.type->shape;
    if constexpr (half_float<T> || std::same_as<T, f32>) {
      if constexpr (requires { check_float_param(for_compile{}, source, node.op->name); })
        check_float_param(for_compile{}, source, node.op->name);
    }
    std::shared_ptr<tensor<T>> values;
    if constexpr (half_float<T>) {
      values = std::make_shared<tensor<T>>(shape);
      T* next = values->data();
      for (const float value : source.template read<float>(node.op->name, shape))
        *next++ = T(value);
    } else {
      values = std::make_shared<tensor<T>>(source.template read<T>(node.op->name, shape));
    }
    data = {data_form::shaped, {values->data(), values->extents(), row_major(values->extents())}};
    return values;
  }

  template <class Source>
  static std::shared_ptr<void> read(const void* erased, const graph_node& node, bound_data& data) {
    const auto& source = *static_cast<const Source*>(erased);
    switch (node.type->element) {
      case dtype::u8:
        return read_as<u8>(source, node, data);
      case dtype::i8:
        return read_as<i8>(source, node, data);
      case dtype::i32:
        return read_as<i32>(source, node, data);
      case dtype::i64:
        return read_as<i64>(source, node, data);
      case dtype::boolean:
        return read_as<bool>(source, node, data);
      case dtype::f16:
        return read_as<f16>(source, node, data);
      case dtype::bf16:
        return read_as<bf16>(source, node, data);
      case dtype::f32:
        break;
    }
    return read_as<f32>(source, node, data);
  }

  graph_view graph_;
  table<bound_data> data_;
  table<origin> origins_;
  std::shared_ptr<void> storage_;  ///< erased, so that only programs with a source have code for it
  memory_source memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
