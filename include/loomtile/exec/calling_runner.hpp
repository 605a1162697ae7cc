// Runs a partition: the host's stages, and between them the functions that back ends prepared.
#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "loomtile/exec/pipeline.hpp"
#include "loomtile/partition/functions.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

template <class T>
concept host_target = compile_target<T> && !T::has_device;

/// The last of `compile`'s arguments that is a `BackEnd`. There must be at least one.
template <class BackEnd>
const BackEnd& last_among(const auto&... arguments) {
  const BackEnd* given = nullptr;
  const auto take = [&](const auto& argument) {
    if constexpr (std::same_as<decltype(argument), const BackEnd&>) given = &argument;
  };
  (take(arguments), ...);
  return *given;
}

/// One region's function, as its back end prepared it.
template <class Request, int Region, bool = call_to<Request, Region>::region.is_call()>
class callee {
  using call = call_to<Request, Region>;
  using function = typename call::function;
  using back_end = typename call::back_end;

  /// The function's nodes are numbered as they were written, and a run's as they were planned.
  template <int Index>
  static constexpr int planned_index =
      Request::nodes::storage.indices.find(Request::written::view[Index].id);

  template <int Index, bool Writable>
  using binding_at =
      binding<typename function::template node_type<Index>, data_form::shaped, Writable>;
  using params = std::make_index_sequence<function::nodes.params.count>;
  using inputs = std::make_index_sequence<function::nodes.inputs.count>;
  using results = std::make_index_sequence<function::nodes.results.count>;

  template <int Index, bool Writable = false>
  static binding_at<Index, Writable> bound(const tensor_ref* tensors) {
    return {tensors[planned_index<Index>]};
  }

  template <std::size_t... Param>
  static auto prepare_with(const back_end& device, [[maybe_unused]] const tensor_ref* tensors,
                           [[maybe_unused]] memory_source memory,
                           std::index_sequence<Param...> /*params*/) {
    if constexpr (host_target<back_end>) {
      return compile(typename function::type{}, device, typename call::schedule{}, memory,
                     bound<function::nodes.params.of[Param]>(tensors)...);
    } else if constexpr (compile_target<back_end>) {
      return compile(typename function::type{}, device, typename call::schedule{},
                     bound<function::nodes.params.of[Param]>(tensors)...);
    } else {
      return device.prepare(typename function::type{},
                            bound<function::nodes.params.of[Param]>(tensors)...);
    }
  }
  using prepared = decltype(prepare_with(std::declval<const back_end&>(), nullptr, {}, params{}));

 public:
  static constexpr int last =
      planned_index<function::nodes.results.of[function::nodes.results.count - 1]>;

  void prepare(const tensor_ref* tensors, memory_source memory, const auto&... arguments) {
    if constexpr ((std::same_as<decltype(arguments), const back_end&> || ...)) {
      prepared_.emplace(
          prepare_with(last_among<back_end>(arguments...), tensors, memory, params{}));
    } else if constexpr (std::default_initializable<back_end>) {
      prepared_.emplace(prepare_with(back_end{}, tensors, memory, params{}));
    } else {
      refusal<message{"compile: the back end `", back_end::name,
                      "` has no default constructor. Pass one after the target"}>::report();
    }
  }

  void run(const tensor_ref* tensors) { run_with(tensors, inputs{}, results{}); }
  void reserve(const tensor_ref* tensors) { reserve_with(tensors, inputs{}); }

  index_t workspace_bytes() const {
    if constexpr (requires { prepared_->workspace_bytes(); })
      return prepared_ ? static_cast<index_t>(prepared_->workspace_bytes()) : 0;
    return 0;
  }
  index_t weight_bytes() const {
    if constexpr (requires { prepared_->weight_bytes(); })
      return prepared_ ? static_cast<index_t>(prepared_->weight_bytes()) : 0;
    return 0;
  }

 private:
  template <std::size_t... Input, std::size_t... Result>
  void run_with(const tensor_ref* tensors, std::index_sequence<Input...> /*inputs*/,
                std::index_sequence<Result...> /*results*/) {
    if (((element_count(tensors[planned_index<function::nodes.results.of[Result]>].shape) == 0) &&
         ...))
      return;
    prepared_->run(bound<function::nodes.inputs.of[Input]>(tensors)...,
                   bound<function::nodes.results.of[Result], true>(tensors)...);
  }

  template <int Index>
  static auto sized(const tensor_ref* tensors) {
    return bind<typename function::template node_type<Index>>(tensors[planned_index<Index>].shape);
  }

  template <std::size_t... Input>
  void reserve_with([[maybe_unused]] const tensor_ref* tensors,
                    std::index_sequence<Input...> /*inputs*/) {
    if constexpr (requires {
                    prepared_->reserve(sized<function::nodes.inputs.of[Input]>(tensors)...);
                  })
      prepared_->reserve(sized<function::nodes.inputs.of[Input]>(tensors)...);
  }

  std::optional<prepared> prepared_;
};

/// The host's own regions need no call.
template <class Request, int Region>
class callee<Request, Region, false> {
 public:
  static constexpr int last = 0;
  void prepare(const auto&... /*arguments*/) {}
  void run(const tensor_ref* /*tensors*/) {}
  void reserve(const tensor_ref* /*tensors*/) {}
  index_t workspace_bytes() const { return 0; }
  index_t weight_bytes() const { return 0; }
};

template <class Request, class = region_numbers<Request>>
class calling_runner;

template <class Request, int... Region>
class calling_runner<Request, std::integer_sequence<int, Region...>> : public host_runner {
  template <int Number>
  using callee_at = callee<Request, Number>;

 public:
  static constexpr bool takes_back_ends = true;

  calling_runner() = default;
  calling_runner(const calling_runner&) = default;
  // NOLINTBEGIN(performance-noexcept-move-constructor): that is up to the back ends' programs
  calling_runner(calling_runner&&) = default;
  calling_runner& operator=(calling_runner&&) = default;
  // NOLINTEND(performance-noexcept-move-constructor)
  /// Copies and then moves, so that a failure cannot leave the weights of two pipelines mixed.
  calling_runner& operator=(const calling_runner& other)
    requires(std::is_copy_constructible_v<callee_at<Region>> && ...)
  {
    return *this = calling_runner(other);
  }
  ~calling_runner() = default;

  void start(const program& code, compile_data given, const auto&... arguments) {
    const auto prepare_all = [&](const tensor_ref* tensors) {
      (std::get<Region>(callees_).prepare(tensors, given.memory, arguments...), ...);
    };
    const auto erased = [](const void* context, const tensor_ref* tensors) {
      (*static_cast<decltype(&prepare_all)>(context))(tensors);
    };
    host_runner::operator=(host_runner(code, given, nullptr, {erased, &prepare_all}));
  }

  void reserve(std::span<const bound_node> inputs) {
    host_runner::reserve(inputs);
    (std::get<Region>(callees_).reserve(tensors()), ...);
  }

  void run(const launcher& threads, std::span<const bound_node> bound) {
    run_with_calls(threads, bound, [](int /*region*/, auto call) { call(); });
  }

  /// `make_call(region, call)` must call `call()`, which runs that region's back end.
  void run_with_calls(const launcher& threads, std::span<const bound_node> bound, auto make_call) {
    begin_run(threads, bound);
    int done = 0;
    int number = 0;
    for (int index = 0; index < code().graph.size; ++index) {
      if (number < code().step_count && code().links[number].output == index) ++number;
      if (!code().graph.is_offloaded(index)) continue;
      if (done < number) run_steps(threads, std::exchange(done, number), number);
      ((index == callee_at<Region>::last && is_needed_on_host(code(), tensors(), index)
            ? make_call(Region, [this] { std::get<Region>(callees_).run(tensors()); })
            : void()),
       ...);
    }
    run_steps(threads, done, number);
  }

  index_t workspace_bytes() const {
    return (host_runner::workspace_bytes() + ... + std::get<Region>(callees_).workspace_bytes());
  }
  index_t constant_bytes() const {
    return (host_runner::constant_bytes() + ... + std::get<Region>(callees_).weight_bytes());
  }

 private:
  std::tuple<callee_at<Region>...> callees_;
};

template <class Request>
  requires(planned::graph<Request>.region_count > 0 && planned::error<Request>.empty() &&
           !Request::target::has_device)
struct runner_choice<Request> {
  using type = calling_runner<Request>;
};

}  // namespace detail

/// The data of a binding that a back end is given: writable for a result, and const otherwise.
template <class Node, bool Writable>
auto view_of(const detail::binding<Node, detail::data_form::shaped, Writable>& bound) {
  using T = typename Node::type::value_type;
  return view(static_cast<std::conditional_t<Writable, T, const T>*>(bound.tensor.data),
              bound.tensor.shape, bound.tensor.strides);
}

}  // namespace loomtile::inline LOOMTILE_ISA
