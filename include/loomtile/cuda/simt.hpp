// The layer that kernels are written over. A `Machine` is PTX and the CUDA runtime under nvcc, and
// an emulator in tests, which therefore run the same kernels. It has, for the device:
//
//   thread(), block(), blocks()               indices; grids and blocks have one axis
//   barrier()
//   exchange(word, distance)                  the word of the lane whose number differs by xor
//   load(from), store(to, value)              global memory, of 1 to 32 aligned bytes
//   load_shared(from), store_shared(to, value)
//   copy_async<Bytes>(to, from, reads)        global to shared; unless it `reads`, zeros
//   copy_run_async(to, from)                  16 bytes of a run that is adjacent on both sides
//   commit_copies(), wait_for_copies<Pending>()
//   load_matrices(row)                        ldmatrix.x4: each lane gives one row's address
//   to_tf32(value)                            rounded to the nearest
//   multiply<Kind>(a, b0, b1, sums)           mma.sync: m16n8k8 for tf32, m16n8k16 for 16 bits
//   multiply_bytes<A, B>(a, b0, b1, sums)     and m16n8k32 for 8 bits, with i32 in `sums`
//   dot<A, B>(a, b, sum)                      dp4a
//
// and for the host, each throwing `error` where it fails:
//
//   allocate(bytes), allocate_mapped(bytes)   device memory, and host memory that it can write
//   release(memory, device), release_mapped(memory, device)     these wait for that device
//   copy(to, from, bytes, stream), wait(stream), wait_for_all()
//   seconds_of(stream, enqueue)
//   capture(enqueue), replay(graph, stream), graph_type
//   stream_type, current_device(), reach_of(pointer)
//   load_kernel<Kernel>(), launch<Kernel>(blocks, stream, arguments), check_launch()
//
// A `Kernel` has `threads`, `shared_bytes`, a type `arguments`, and `run(arguments, shared)`. It
// may have `resident_blocks`, which limits its registers.
#pragma once

#include <cstdint>

#include "loomtile/core/fault.hpp"
#include "loomtile/core/tensor_ref.hpp"
#include "loomtile/expr/op.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::gpu {

inline constexpr int warp_size = 32;
inline constexpr int most_threads = 1024;
inline constexpr index_t most_blocks = 0x7FFFFFFF;
/// What the planner takes a GPU to have, which is what an H100 has.
inline constexpr int multiprocessors = 132;
/// What a block may have on both sm_80 and sm_90.
inline constexpr index_t most_shared_bytes = index_t{163} << 10;

/// The most bytes that a thread moves at once.
inline constexpr int widest_access = 16;

LOOMTILE_HOST_DEVICE constexpr int tiles_of(int extent, int tile) {
  return (extent + tile - 1) / tile;
}
constexpr int padded_to(int extent, int tile) { return tiles_of(extent, tile) * tile; }

/// Adjacent elements that a thread moves together.
template <class T, int Lanes>
struct alignas(Lanes * sizeof(T)) pack {
  LOOMTILE_HOST_DEVICE T& operator[](int lane) { return lanes[lane]; }
  LOOMTILE_HOST_DEVICE const T& operator[](int lane) const { return lanes[lane]; }
  T lanes[Lanes];
};

template <class T>
using two = pack<T, 2>;
template <class T>
using four = pack<T, 4>;
/// Four neighbouring channels of one pixel.
using quad = four<float>;
/// A lane's part of a tensor core's operand.
using fragment = four<std::uint32_t>;

/// Whether the host, and whether the device, can read and write at an address.
struct reach {
  bool host;
  bool device;
};

/// Calls operators on the device. These are device functions, so an operator that cannot be called
/// there gives a compile error and not an empty kernel.
struct device_source {
  fault* faults;

  template <class Op, class... Values>
  LOOMTILE_DEVICE auto apply(Values... values) const {
    if constexpr (requires { Op::fault_in(values...); }) {
      if (const fault found = Op::fault_in(values...); found != fault::none) *faults = found;
    }
    if constexpr (has_functor<Op>) {
      return as_result<Op>(typename Op::functor{}(values...));
    } else {
      return Op::apply(values...);
    }
  }

  template <class Op, class... Operands>
  LOOMTILE_DEVICE auto define(const position& at, const Operands&... operands) const {
    if constexpr (requires { Op::fault_in(at, operands...); }) {
      if (const fault found = Op::fault_in(at, operands...); found != fault::none) *faults = found;
    }
    if constexpr (has_functor<Op>) {
      return apply<Op>(Op::cells(at, operands...));
    } else {
      return Op::at(at, operands...);
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::gpu
