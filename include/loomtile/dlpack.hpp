// All of loomtile.hpp, and DLPack's tensors in both directions, never copied.
#pragma once

#include "loomtile/core/header_begin.inc"

#include <dlpack/dlpack.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "loomtile/loomtile.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// DLPack's codes, some of which its older headers lack.
inline constexpr std::string_view dlpack_kinds[] = {"int",    "uint",    "float", "handle",
                                                    "bfloat", "complex", "bool"};
inline constexpr int dlpack_cuda_managed = 13;

constexpr DLDataType dlpack_type(dtype type) {
  const std::string_view kind = type == dtype::u8 || type == dtype::u16 ? "uint"
                                : type == dtype::boolean                ? "bool"
                                : type == dtype::bf16                   ? "bfloat"
                                : is_floating(type)                     ? "float"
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
  strides element_strides;
  for (int axis = 0; axis < given.ndim; ++axis) {
    shape.push_back(given.shape[axis]);
    if (given.strides != nullptr) element_strides.push_back(given.strides[axis]);
  }
  require_addressable(label, shape);
  auto* const base = static_cast<std::byte*>(given.data);
  return {reinterpret_cast<T*>(base == nullptr ? nullptr : base + given.byte_offset), shape,
          given.strides != nullptr ? element_strides : row_major(shape)};
}

template <>
struct foreign_array<DLTensor> {
  template <class T>
  static tensor_view<T> adapt(const DLTensor& given, const binding_place& place) {
    return dlpack_view<T, memory_space::host>(given, place.label);
  }
};

/// Owns an exported tensor and the arrays that DLPack's `Managed` struct points at.
template <class Managed, class T>
struct dlpack_export {
  tensor<T> values;
  extents shape;
  strides element_strides;
  Managed managed{};
};

template <class Managed, class T>
Managed* export_as(tensor<T>&& values) {
  auto owner = std::make_unique<dlpack_export<Managed, T>>();
  owner->shape = values.extents();
  owner->element_strides = row_major(owner->shape);
  owner->values = std::move(values);
  Managed& managed = owner->managed;
  managed.dl_tensor = {.data = owner->values.data(),
                       .device = {kDLCPU, 0},
                       .ndim = owner->shape.rank(),
                       .dtype = dlpack_type(dtype_of<T>),
                       .shape = &owner->shape[0],
                       .strides = &owner->element_strides[0],
                       .byte_offset = 0};
  managed.deleter = [](Managed* self) {
    delete static_cast<dlpack_export<Managed, T>*>(self->manager_ctx);
  };
  managed.manager_ctx = owner.release();
  return &managed;
}

}  // namespace detail

/// A view of a `DLTensor`, which must hold `T`s in that memory. One on the host can also be bound
/// as it is.
template <class T, memory_space Space = memory_space::host>
  requires element<std::remove_const_t<T>>
tensor_view<T, Space> from_dlpack(const DLTensor& given) {
  return detail::dlpack_view<T, Space>(given, "from_dlpack: the view");
}

/// Gives a tensor's elements away, in the form that DLPack has deprecated. Whoever gets the result
/// calls its `deleter`, once.
template <element T>
[[nodiscard]] DLManagedTensor* to_dlpack(tensor<T>&& values) {
  return detail::export_as<DLManagedTensor>(std::move(values));
}

#if defined(DLPACK_MAJOR_VERSION)  // from DLPack 1.0
namespace detail {

/// Checks a versioned tensor's version and flags. Under another major version, only the version and
/// the deleter may be read.
inline const DLTensor& tensor_in(const DLManagedTensorVersioned& given, std::string_view label,
                                 bool is_written) {
  if (given.version.major != DLPACK_MAJOR_VERSION) {
    fail({label, ": the tensor has DLPack's major version ", given.version.major,
          ", and this program was built for ", DLPACK_MAJOR_VERSION});
  }
  if (is_written && (given.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
    fail({label, " is writable, but the DLPack tensor is read-only"});
  return given.dl_tensor;
}

template <>
struct foreign_array<DLManagedTensorVersioned> {
  template <class T>
  static tensor_view<T> adapt(const DLManagedTensorVersioned& given, const binding_place& place) {
    return foreign_array<DLTensor>::adapt<T>(tensor_in(given, place.label, place.is_result), place);
  }
};

}  // namespace detail

/// A view of a versioned tensor, which stays the caller's. For one that is read-only, `T` must be
/// const. Its type is deduced, so that a braced list still means a `DLTensor`.
template <class T, memory_space Space = memory_space::host,
          std::same_as<DLManagedTensorVersioned> Versioned>
  requires element<std::remove_const_t<T>>
tensor_view<T, Space> from_dlpack(const Versioned& given) {
  return from_dlpack<T, Space>(
      detail::tensor_in(given, "from_dlpack: the view", !std::is_const_v<T>));
}

/// Gives a tensor's elements away. Whoever gets the result calls its `deleter`, once.
template <element T>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(tensor<T>&& values) {
  auto* const managed = detail::export_as<DLManagedTensorVersioned>(std::move(values));
  managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  // DLPack wants `data` aligned. Elements from a user's memory resource may not be, so the
  // difference goes into `byte_offset`.
  DLTensor& given = managed->dl_tensor;
  given.byte_offset = reinterpret_cast<std::uintptr_t>(given.data) % detail::heap_alignment;
  given.data = static_cast<std::byte*>(given.data) - given.byte_offset;
  return managed;
}
#else
template <element T>
void to_dlpack_versioned(tensor<T>&& /*values*/) {
  static_assert(sizeof(T) == 0,
                "loomtile: to_dlpack_versioned needs the dlpack.h of DLPack 1.0 or later");
}
#endif

}  // namespace loomtile::inline LOOMTILE_ISA

#include "loomtile/core/header_end.inc"
