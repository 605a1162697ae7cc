// All of loomtile.hpp, and DLPack's tensors in both directions, never copied.
#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "loomtile/loomtile.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// DLPack's codes, some of which its older headers lack.
inline constexpr std::string_view dlpack_kinds[] = {"int",    "uint",    "float", "handle",
                                                    "bfloat", "complex", "bool"};
inline constexpr int dlpack_cuda_managed = 13;

constexpr DLDataType dlpack_type(dtype type) {
  const std::string_view kind = type == dtype::u8        ? "uint"
                                : type == dtype::boolean ? "bool"
                                : type == dtype::bf16    ? "bfloat"
                                : is_floating(type)      ? "float"
                                                         : "int";
  std::uint8_t code = 0;
  while (dlpack_kinds[code] != kind) ++code;
  return {code, static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

inline void require_dlpack_type(std::string_view label, DLDataType given, dtype wanted) {
  const DLDataType own = dlpack_type(wanted);
  if (given.code == own.code && given.bits == own.bits && given.lanes == 1) return;
  fail({label, " holds ", wanted, ", but the DLTensor holds ",
        given.code < std::size(dlpack_kinds) ? dlpack_kinds[given.code] : "an unknown type of ",
        int{given.bits}, given.lanes == 1 ? "" : ", in vectors"});
}

inline void require_dlpack_device(std::string_view label, int device, memory_space wanted) {
  const bool on_host = wanted == memory_space::host;
  if (device == dlpack_cuda_managed ||
      (on_host ? device == kDLCPU || device == kDLCUDAHost : device == kDLCUDA))
    return;
  fail({label, " is in ", on_host ? "the host's" : "a CUDA device's",
        " memory, but the DLTensor has the device type ", device,
        device == kDLCUDA ? ". Bind from_dlpack<T, memory_space::device>(tensor)" : ""});
}

template <class T, memory_space Space>
tensor_view<T, Space> dlpack_view(const DLTensor& given, std::string_view label) {
  require_dlpack_type(label, given.dtype, dtype_of<std::remove_const_t<T>>);
  require_dlpack_device(label, given.device.device_type, Space);
  if (given.ndim < 0 || given.ndim > max_rank)
    fail({label, ": the DLTensor has ", given.ndim, " axes, and the limit is ", max_rank});
  if (given.ndim > 0 && given.shape == nullptr) fail({label, ": the DLTensor's shape is null"});
  extents shape;
  strides steps;
  for (int axis = 0; axis < given.ndim; ++axis) {
    shape.push_back(given.shape[axis]);
    if (given.strides != nullptr) steps.push_back(given.strides[axis]);
  }
  require_addressable(label, shape);
  auto* const base = static_cast<std::byte*>(given.data);
  return {reinterpret_cast<T*>(base == nullptr ? nullptr : base + given.byte_offset), shape,
          given.strides != nullptr ? steps : row_major(shape)};
}

template <>
struct foreign_array<DLTensor> {
  template <class T>
  static tensor_view<T> adapt(const DLTensor& given, const binding_place& place) {
    return dlpack_view<T, memory_space::host>(given, place.label);
  }
};

/// A tensor, and all that its `DLManagedTensor` points at.
template <class T>
struct dlpack_export {
  tensor<T> values;
  extents shape;
  strides steps;
  DLManagedTensor managed{};
};

}  // namespace detail

/// A view of a `DLTensor`, which must hold `T`s in that memory. One on the host can also be bound
/// as it is.
template <class T, memory_space Space = memory_space::host>
  requires element<std::remove_const_t<T>>
tensor_view<T, Space> from_dlpack(const DLTensor& given) {
  return detail::dlpack_view<T, Space>(given, "from_dlpack: the view");
}

/// Gives a tensor's elements away. Whoever gets the result calls its `deleter`, once.
template <element T>
[[nodiscard]] DLManagedTensor* to_dlpack(tensor<T>&& values) {
  auto owner = std::make_unique<detail::dlpack_export<T>>();
  owner->shape = values.extents();
  owner->steps = detail::row_major(owner->shape);
  owner->values = std::move(values);
  DLManagedTensor& managed = owner->managed;
  managed.dl_tensor = {.data = owner->values.data(),
                       .device = {kDLCPU, 0},
                       .ndim = owner->shape.rank(),
                       .dtype = detail::dlpack_type(detail::dtype_of<T>),
                       .shape = &owner->shape[0],
                       .strides = &owner->steps[0],
                       .byte_offset = 0};
  managed.deleter = [](DLManagedTensor* self) {
    delete static_cast<detail::dlpack_export<T>*>(self->manager_ctx);
  };
  managed.manager_ctx = owner.release();
  return &managed;
}

}  // namespace loomtile::inline LOOMTILE_ISA
