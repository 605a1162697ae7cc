// Gathers the data for each param from bindings and weights files.
#pragma once

#include <concepts>
#include <string_view>
#include <type_traits>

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
      : graph_(graph), origins_(graph.size) {}

  LOOMTILE_SHARED_COMPACT void bind(int index, const bound_data& data) {
    origins_[index].data = data;
    origins_[index].read = nullptr;
    origins_[index].is_known = true;
  }

  /// Takes every param that `source` has. A param that no argument has is still asked of the first
  /// source, so that the user gets that source's error, which names what it does have. Reading is
  /// compiled only for `Types`, which must be the graph's `param_types`.
  template <dtype_set Types, param_source Source>
  LOOMTILE_COMPACT void take_from(const Source& source) {
    for (int index = 0; index < graph_.size; ++index) {
      const op_info& op = *graph_[index].op;
      if (op.kind != op_kind::param || (origins_[index].is_known && !source.contains(op.name)))
        continue;
      origins_[index].source = &source;
      origins_[index].read =
          reader_for<Types, Source, f32, u8, i8, u16, i16, i32, i64, bool, f16, bf16>(
              graph_[index].type->element);
      origins_[index].is_known = true;
    }
  }

  template <dtype_set Types>
  void take_from(memory_source source) {
    memory_ = source;
  }

  /// The result lives as long as this object and the arguments do.
  compile_data collect() const { return {origins_.data(), memory_}; }

 private:
  /// The reader for `type`, which is one of `Types`. The list of C++ types is tried in turn.
  template <dtype_set Types, class Source, class T, class... Others>
  static param_reader reader_for([[maybe_unused]] dtype type) {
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
  LOOMTILE_COMPACT static void read_as(const void* erased, const program& code, int index,
                                       void* memory) {
    const auto& source = *static_cast<const Source*>(erased);
    const graph_view& graph = code.graph;
    const std::string_view name = graph[index].op->name;
    const extents& shape = graph[index].type->shape;
    T* to = static_cast<T*>(memory);
    if constexpr (half_float<T> || std::same_as<T, f32>) {
      if constexpr (requires { check_float_param(for_compile{}, source, name); })
        check_float_param(for_compile{}, source, name);
    }
    if constexpr (requires { read_param(for_compile{}, source, name, shape, to); }) {
      read_param(for_compile{}, source, name, shape, to);
    } else {
      using stored = std::conditional_t<half_float<T>, float, T>;
      const tensor<stored> values(source.template read<stored>(name, shape));
      checked_extents(graph, index, shape, {data_form::shaped, {nullptr, values.extents(), {}}});
      for (const stored value : values) *to++ = T(value);
    }
    if (code.check_scale != nullptr)
      code.check_scale(code, index, {memory, shape, row_major(shape)});
  }

  graph_view graph_;
  table<param_origin> origins_;
  memory_source memory_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
