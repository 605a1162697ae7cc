// Compile-time checks of the arguments of `compile`, `run` and their kin.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "loomtile/exec/threads.hpp"
#include "loomtile/expr/graph.hpp"
#include "loomtile/schedule/schedule.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Something that has params by name, such as a weights file.
template <class T>
concept param_source = requires(const T& source, std::string_view key, const extents& shape) {
  { source.contains(key) } -> std::same_as<bool>;
  source.template read<float>(key, shape);
};

/// An argument's type as a value.
struct argument_info {
  enum class kind : std::uint8_t {
    other,
    binding,
    source,
    schedule,
    directive,
    back_end,
    memory,
    executor
  };
  kind is = kind::other;
  basic_node_info<node_id> node{};
  data_form form = data_form::shaped;
  bool writable = false;
};

template <class Argument>
inline constexpr argument_info argument_of = [] {
  using kind = argument_info::kind;
  if constexpr (is_binding<Argument>) {
    return argument_info{kind::binding, Argument::node::info, Argument::form, Argument::writable};
  } else if constexpr (std::same_as<Argument, memory_source>) {
    return argument_info{kind::memory};
  } else if constexpr (executor<std::remove_pointer_t<Argument>>) {
    return argument_info{kind::executor};
  } else {
    return argument_info{param_source<Argument>   ? kind::source
                         : schedule<Argument>     ? kind::schedule
                         : is_directive<Argument> ? kind::directive
                                                  : kind::other};
  }
}();

inline constexpr argument_info back_end_argument{argument_info::kind::back_end};

/// What a function binds.
struct call_rules {
  std::string_view function;
  op_kind leaves;
  bool results;
  bool needs_data;  ///< or else extents will do
};

inline constexpr call_rules compile_rules{"compile", op_kind::param, false, true};
inline constexpr call_rules run_rules{"run", op_kind::input, true, true};
inline constexpr call_rules call_operator_rules{"calling a pipeline", op_kind::input, false, true};
inline constexpr call_rules reserve_rules{"reserve", op_kind::input, false, false};
inline constexpr call_rules extents_of_rules{"extents_of", op_kind::input, false, false};

template <class Operand>
constexpr message described(const basic_node_info<Operand>& node) {
  return {label_of(node).view(), " ", node.type->element, node.type->shape};
}

/// What is wrong with binding the node at `index` (-1 if it has none) in this call.
constexpr std::string_view binding_fault(const graph_view& graph, const call_rules& rules,
                                         const argument_info& argument, int index,
                                         bool has_device) {
  if (index < 0)
    return "is not part of this expression. Bind the leaves that it uses, and its own results";
  const op_kind kind = graph[index].op->kind;
  if (kind != rules.leaves) {
    if (kind == op_kind::param)
      return "is given once, to compile. To give it here, make it an input";
    if (kind == op_kind::input) return "is given at each run. To give it here, make it a param";
    if (graph.result_place(index) < 0) return "is not a result. List it in outputs(...)";
    if (!rules.results) return "is a result, and only run(...) binds those";
    if (!argument.writable) return "is a result, but is bound to const or temporary data";
  }
  if (rules.needs_data && argument.form == data_form::extents_only) {
    return "is bound to extents with no data. Write view(pointer, {extents})";
  }
  if (argument.form == data_form::on_device && !has_device) {
    return "is bound to a device_view, which only target::cuda can reach. Copy it to the host, and "
           "bind a view";
  }
  const unsigned dyn_axes = graph[index].type->dyn_axes;
  if (kind == op_kind::input && argument.form == data_form::flat &&
      (dyn_axes & (dyn_axes - 1)) != 0) {
    return "has several dyn extents, which a range's size cannot decide. Bind a tensor, or "
           "view(pointer, {extents})";
  }
  return {};
}

template <int Size, int Results>
constexpr message check_arguments(const graph<Size, Results>& nodes, const graph_view& view,
                                  const call_rules& rules, const argument_info* const* arguments,
                                  int count, bool has_device) {
  using kind = argument_info::kind;
  const bool binds_params = rules.leaves == op_kind::param;
  bool bound[Size]{};
  bool has_source = false;
  for (int place = 0; place < count; ++place) {
    const argument_info& argument = *arguments[place];
    if (argument.is == kind::source && binds_params) {
      has_source = true;
      continue;
    }
    if (argument.is == kind::back_end && binds_params) continue;
    if (argument.is == kind::memory) {
      if (binds_params && !has_device) continue;
      return {rules.function, binds_params ? ": memory_from is for the host's memory, and this "
                                             "target uses a device's. Leave it out"
                                           : ": memory_from goes to compile, among the params"};
    }
    if (argument.is == kind::schedule) {
      return {rules.function, ": a schedule goes right after the target, and only one. Merge ",
              "several with +"};
    }
    if (argument.is == kind::directive) {
      return {rules.function, ": a directive needs a place. Write at(instance, directive) or ",
              "everywhere(directive), right after the target"};
    }
    if (argument.is == kind::executor) {
      return {rules.function, ": an executor goes first in each run, and not as a pointer. Write ",
              "net.run(pool, x = data, y = out)"};
    }
    if (argument.is != kind::binding) {
      return {rules.function, ": an argument is not a binding. Write leaf = data",
              !binds_params         ? ", after any executor, such as a thread_pool"
              : view.is_partitioned ? ", load_weights(path), or a back end that the partition names"
                                    : ", or load_weights(path)"};
    }
    const int index = nodes.indices.find(argument.node.id);
    std::string_view fault = binding_fault(view, rules, argument, index, has_device);
    if (fault.empty() && bound[index]) fault = "is bound twice. Keep one binding";
    if (!fault.empty()) return {rules.function, ": ", described(argument.node).view(), " ", fault};
    bound[index] = true;
  }

  for (int index = 0; index < Size && !has_source; ++index) {
    if (bound[index]) continue;
    const graph_node& node = view[index];
    if (node.op->kind == rules.leaves && (rules.needs_data || node.type->dyn_axes != 0)) {
      return {rules.function,
              ": ",
              described(node).view(),
              " is not bound. Add `",
              node.op->name,
              rules.needs_data ? " = data`" : " = extents{...}`",
              binds_params ? ", or load_weights(path)" : ""};
    }
    if (rules.results && view.result_place(index) >= 0) {
      return {rules.function, ": the result ", described(node).view(), " is not bound. Add ",
              "`result = data`, or call net(inputs...) to get a new tensor"};
    }
  }
  return {};
}

/// Why these arguments do not suit the call; empty if they do.
template <class Nodes, bool HasDevice, const call_rules& Rules, class... Arguments>
inline constexpr message argument_error = [] {
  const argument_info* const arguments[] = {
      Nodes::template is_back_end<Arguments> ? &back_end_argument : &argument_of<Arguments>...,
      nullptr};
  return check_arguments(Nodes::storage, Nodes::view, Rules, arguments, sizeof...(Arguments),
                         HasDevice);
}();

}  // namespace loomtile::inline LOOMTILE_ISA::detail
