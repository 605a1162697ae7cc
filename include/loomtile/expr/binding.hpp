// `leaf = data` and `result = data`. Types are checked here, and sizes where the binding is used.
#pragma once

#include <concepts>
#include <iterator>
#include <type_traits>
#include <utility>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/core/foreign.hpp"
#include "loomtile/core/tensor.hpp"
#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/core/view.hpp"
#include "loomtile/expr/node.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

enum class data_form : std::uint8_t {
  flat,         ///< elements with no shape: `tensor.shape` holds their count
  shaped,       ///< extents and strides
  on_device,    ///< the same, in a GPU's memory
  extents_only  ///< for `reserve` and `extents_of`
};

/// What a user bound, not yet checked.
struct bound_data {
  data_form form = data_form::shaped;
  tensor_ref tensor;
};

/// Data for the node `Node`. It refers to the data, so it must not outlive it.
template <class Node, data_form Form, bool Writable>
struct [[nodiscard("a binding does nothing until it is passed to compile or run")]] binding {
  using node = Node;
  static constexpr data_form form = Form;
  static constexpr bool writable = Writable;
  bound_data data() const { return {Form, tensor}; }
  tensor_ref tensor;
};

/// The number for a leaf of rank 0, held by value.
template <class Node>
struct [[nodiscard("a binding does nothing until it is passed to compile or run")]] number_binding {
  using node = Node;
  using value_type = typename Node::type::value_type;
  static constexpr data_form form = data_form::shaped;
  static constexpr bool writable = false;
  bound_data data() const { return {form, {const_cast<value_type*>(&value), {}, {}}}; }
  value_type value;
};

/// Stands in for something whose fault has been reported, so that no further error follows.
struct already_refused {};

template <class T>
concept is_binding = requires(const T& bound) {
  typename T::node;
  { bound.data() } -> std::same_as<bound_data>;
};

template <class T>
inline constexpr bool is_view = false;
template <class T, memory_space Space>
inline constexpr bool is_view<tensor_view<T, Space>> = true;
template <class T>
inline constexpr bool is_tensor = false;
template <class T>
inline constexpr bool is_tensor<tensor<T>> = true;

template <class Data>
concept contiguous_data = requires(Data& data) {
  { std::begin(data) } -> std::contiguous_iterator;
  std::data(data);
  std::size(data);
};

template <class T>
constexpr std::string_view spelled_type() {
  if constexpr (element<T>) {
    return name_of(dtype_of<T>);
  } else {
    return std::same_as<T, double> ? "double" : "another type";
  }
}

template <class Node, class Number>
auto bind_number(Number number) {
  using T = typename Node::type::value_type;
  if constexpr (std::integral<T> && !std::same_as<T, Number>) {
    if (!std::in_range<T>(+number)) {
      fail({label_of(Node::info).view(), " holds ", dtype_of<T>,
            ", and the number bound to it is "
            "outside that type's range"});
    }
  }
  return number_binding<Node>{static_cast<T>(number)};
}

template <class Node, class Data>
auto bind_elements(Data&& data) {
  using plain = std::remove_cvref_t<Data>;
  using pointee = std::remove_pointer_t<decltype([&] {
    if constexpr (is_view<plain>) {
      return data.data();
    } else {
      return std::data(data);
    }
  }())>;
  using T = typename Node::type::value_type;
  // A temporary container cannot be a result, since what is written to it would be lost. A
  // temporary view or span can, because it does not own its elements.
  constexpr bool writable =
      !std::is_const_v<pointee> && (std::is_lvalue_reference_v<Data> || is_view<plain> ||
                                    requires(const plain& span) { std::data(span)[0] = T{}; });

  if constexpr (!std::same_as<std::remove_const_t<pointee>, T>) {
    refusal<message{label_of(Node::info).view(), " holds ", dtype_of<T>, Node::type::value.shape,
                    ", but the data bound to it holds ",
                    spelled_type<std::remove_const_t<pointee>>(), ". Convert the data to ",
                    dtype_of<T>, " first"}>::report();
    return already_refused{};
  } else if constexpr (is_view<plain>) {
    constexpr bool on_device = plain::space == memory_space::device;
    return binding < Node, on_device ? data_form::on_device : data_form::shaped,
           writable > {{const_cast<T*>(data.data()), data.extents(), data.strides()}};
  } else if constexpr (is_tensor<plain>) {
    return binding<Node, data_form::shaped, writable>{
        {const_cast<T*>(data.data()), data.extents(), row_major(data.extents())}};
  } else {
    return binding<Node, data_form::flat, writable>{
        {const_cast<T*>(std::data(data)), {std::size(data)}, {1}}};
  }
}

/// Whether a `Number` can be given for a `T` with no surprise.
template <class Number, class T>
concept converts_plainly =
    std::same_as<Number, T> || (std::floating_point<T> && std::is_arithmetic_v<Number>) ||
    (std::integral<T> && std::integral<Number> && !std::same_as<T, bool>);

template <class Data>
constexpr std::string_view advice_for() {
  if constexpr (requires { typename Data::Scalar; })
    return ". Eigen's dense matrices and tensors need <loomtile/eigen.hpp>";
  if constexpr (requires { &Data::step; }) return ". For a cv::Mat, give the view its strides too";
  if constexpr (requires { &Data::byte_offset; }) return ". A DLTensor needs <loomtile/dlpack.hpp>";
  if constexpr (requires { &Data::to_host; }) return ". For a device_tensor, bind its view()";
  return {};
}

template <class Node, class Data>
auto bind(Data&& data) {
  using plain = std::remove_cvref_t<Data>;
  using T = typename Node::type::value_type;
  constexpr bool scalar = Node::type::value.rank() == 0;

  if constexpr (is_foreign<Data>) {
    static constexpr message label = label_of(Node::info);
    return detail::bind<Node>(foreign_array<plain>::template adapt<T>(
        std::forward<Data>(data),
        {label.view(), Node::type::value.shape, !info_of<typename Node::op>.is_leaf()}));
  } else if constexpr (std::same_as<plain, already_refused>) {
    return already_refused{};
  } else if constexpr (is_view<plain> || contiguous_data<Data>) {
    return bind_elements<Node>(std::forward<Data>(data));
  } else if constexpr (std::same_as<plain, extents>) {
    return binding<Node, data_form::extents_only, false>{{nullptr, data, {}}};
  } else if constexpr (scalar && info_of<typename Node::op>.is_leaf() &&
                       converts_plainly<plain, T>) {
    return bind_number<Node>(data);
  } else if constexpr (scalar && std::same_as<Data, T&>) {
    return binding<Node, data_form::shaped, true>{{&data, {}, {}}};
  } else {
    refusal<message{label_of(Node::info).view(), " is ", dtype_of<T>, Node::type::value.shape,
                    std::is_pointer_v<plain> ? ", and a pointer has no size. " : ". ",
                    "Bind a contiguous range, a tensor, or view(pointer, {extents})",
                    scalar ? ", or one number of its type" : "", advice_for<plain>()}>::report();
    return already_refused{};
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
