// The emulator as a `Machine` of loomtile/cuda/simt.hpp, and the CUDA target on it.
#pragma once

#include <bit>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <vector>

#include "emulator/grid.hpp"
#include "loomtile/loomtile.hpp"
// After the umbrella, as in cuda.hpp.
#include "loomtile/cuda/target.hpp"

namespace emulator {

namespace gpu = loomtile::detail::gpu;

struct machine {
  using stream_type = void*;

  static int thread() { return emulator::thread(); }
  static unsigned block() { return emulator::block(); }
  static unsigned blocks() { return emulator::blocks(); }
  static void barrier(site where = {}) { emulator::barrier(where); }
  static word exchange(word own, int distance, site where = {}) {
    return emulator::exchange(own, distance, where);
  }

  template <class T>
  static T load(const T* from, site where = {}, space memory = space::global) {
    T value{};
    emulator::load(&value, from, sizeof(T), memory, where);
    return value;
  }
  template <class T>
  static void store(T* to, T value, site where = {}, space memory = space::global) {
    emulator::store(to, &value, sizeof(T), memory, where);
  }
  template <class T>
  static T load_shared(const T* from, site where = {}) {
    return load(from, where, space::shared);
  }
  template <class T>
  static void store_shared(T* to, T value, site where = {}) {
    store(to, value, where, space::shared);
  }

  template <int Bytes>
  static void copy_async(void* to, const void* from, bool reads, site where = {}) {
    emulator::copy_async(to, from, Bytes, reads ? Bytes : 0, where);
  }
  static void copy_run_async(void* to, const void* from, site where = {}) {
    copy_async<gpu::widest_access>(to, from, true, where);
  }
  static void commit_copies() { emulator::commit_copies(); }
  template <int Pending>
  static void wait_for_copies() {
    emulator::wait_for_copies(Pending);
  }

  static gpu::fragment load_matrices(const gpu::quad* row, site where = {}) {
    return std::bit_cast<gpu::fragment>(emulator::load_matrices(row, where));
  }
  static word to_tf32(float value) { return emulator::to_tf32(value); }
  template <loomtile::detail::arithmetic Kind>
  static gpu::quad multiply(gpu::fragment a, word b0, word b1, gpu::quad sums, site where = {}) {
    const mma_operands own{
        std::bit_cast<registers<4>>(a), {b0, b1}, std::bit_cast<std::array<float, 4>>(sums)};
    using enum loomtile::detail::arithmetic;
    return std::bit_cast<gpu::quad>(
        emulator::multiply(Kind == tf32  ? emulator::multiply<1, from_tf32>
                           : Kind == f16 ? emulator::multiply<2, from_half>
                                         : emulator::multiply<2, from_bf16>,
                           own, where));
  }
  template <class A, class B>
  static gpu::fragment multiply_bytes(gpu::fragment a, word b0, word b1, gpu::fragment sums,
                                      site where = {}) {
    const mma_operands own{
        std::bit_cast<registers<4>>(a), {b0, b1}, std::bit_cast<std::array<float, 4>>(sums)};
    return std::bit_cast<gpu::fragment>(
        emulator::multiply(emulator::multiply_bytes<A, B>, own, where));
  }
  template <class A, class B>
  static word dot(word a, word b, word sum) {
    return emulator::dot<A, B>(a, b, sum);
  }

  /// New memory holds NaN, and is aligned as CUDA's is.
  static void* allocate(loomtile::index_t bytes) {
    refuse_in_capture();
    const auto size = static_cast<std::size_t>(bytes);
    return std::memset(::operator new(size, alignment), 0xFF, size);
  }
  static void release(void* memory, int /*device*/) noexcept {
    ::operator delete(memory, alignment);
  }
  static void* allocate_mapped(loomtile::index_t bytes) { return allocate(bytes); }
  static void release_mapped(void* memory, int device) noexcept { release(memory, device); }

  static void copy(void* to, const void* from, loomtile::index_t bytes, void* /*stream*/) {
    queue([=] { std::memcpy(to, from, static_cast<std::size_t>(bytes)); });
  }
  static void wait(void* /*stream*/) { refuse_in_capture(); }
  static double seconds_of(void* /*stream*/, auto enqueue) {
    const auto start = std::chrono::steady_clock::now();
    enqueue();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  static void wait_for_all() { refuse_in_capture(); }
  static void check_launch() {}
  static int current_device() { return 0; }
  static gpu::reach reach_of(const void* /*pointer*/) { return {.host = true, .device = true}; }

  template <class Kernel>
  static void load_kernel() {}
  template <class Kernel>
  static void launch(loomtile::index_t count, void* /*stream*/,
                     const typename Kernel::arguments& arguments) {
    queue([=] {
      emulator::launch(count, Kernel::threads, Kernel::shared_bytes,
                       [&](float* shared) { Kernel::run(arguments, shared); });
    });
  }

  using graph_type = std::vector<std::function<void()>>;
  static graph_type capture(auto enqueue) {
    graph_type graph;
    const auto stop = [](graph_type* /*graph*/) { captured = nullptr; };
    const std::unique_ptr<graph_type, decltype(stop)> capturing(captured = &graph);
    enqueue(nullptr);
    return graph;
  }
  static void replay(const graph_type& graph, void* /*stream*/) {
    for (const auto& work : graph) work();
  }

 private:
  static void queue(std::function<void()> work) {
    captured == nullptr ? work() : captured->push_back(std::move(work));
  }
  static void refuse_in_capture() {
    if (captured != nullptr) throw loomtile::error("CUDA neither waits nor allocates in a capture");
  }

  static inline graph_type* captured = nullptr;
  static constexpr std::align_val_t alignment{256};
};

inline constexpr loomtile::detail::cuda_target<machine> target{};

}  // namespace emulator
