// A GPU as the device of tests/cuda.
#pragma once

#include <doctest/doctest.h>

#include <loomtile/cuda.hpp>
#include <memory>
#include <string>
#include <vector>

#include "support/oracle.hpp"

#define REQUIRE_CUDA(...) REQUIRE(std::string(cudaGetErrorName(__VA_ARGS__)) == "cudaSuccess")

namespace test_device {

inline constexpr auto gpu = loomtile::target::cuda;

template <class T>
class device_array {
 public:
  explicit device_array(std::size_t size) : size_(size) {
    T* memory = nullptr;
    REQUIRE_CUDA(cudaMalloc(&memory, size * sizeof(T)));
    memory_.reset(memory);
  }
  device_array(const T* values, std::size_t size) : device_array(size) { assign(values); }

  T* data() const { return memory_.get(); }
  /// A copy from pageable memory may return before it has landed.
  void assign(const T* values) {
    REQUIRE_CUDA(cudaMemcpy(data(), values, size_ * sizeof(T), cudaMemcpyHostToDevice));
    REQUIRE_CUDA(cudaDeviceSynchronize());
  }
  void copy_to(T* values) const {
    REQUIRE_CUDA(cudaDeviceSynchronize());
    REQUIRE_CUDA(cudaMemcpy(values, data(), size_ * sizeof(T), cudaMemcpyDeviceToHost));
  }

 private:
  struct releaser {
    void operator()(T* memory) const { cudaFree(memory); }
  };
  std::size_t size_;
  std::unique_ptr<T, releaser> memory_;
};

/// Runs a pipeline on copies of each tensor and its surroundings, and brings all of them back.
class mirrored_pipeline final : public support::any_pipeline {
 public:
  explicit mirrored_pipeline(any_pipeline& inner) : inner_(inner) {}

  const loomtile::detail::graph_view& graph() const override { return inner_.graph(); }
  loomtile::extents result_extents(int place, const support::placed_tensor* inputs) const override {
    return inner_.result_extents(place, inputs);
  }

  void run(const support::placed_tensor* inputs, const support::placed_tensor* results) override {
    std::vector<const support::placed_tensor*> tensors;
    for (std::size_t i = 0; i < input_nodes().size(); ++i) tensors.push_back(inputs + i);
    for (int i = 0; i < graph().result_count; ++i) tensors.push_back(results + i);
    std::vector<device_array<std::byte>> mirrors;
    for (const support::placed_tensor* each : tensors)
      each->mirror = mirrors.emplace_back(each->pages().data(), each->pages().size()).data();
    inner_.run(inputs, results);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      mirrors[i].copy_to(tensors[i]->pages().data());
      tensors[i]->mirror = nullptr;
    }
  }

 private:
  any_pipeline& inner_;
};

inline void check(const support::recorded_sweep& recorded, support::any_pipeline& net, int line) {
  mirrored_pipeline mirrored(net);
  recorded.check(mirrored, line);
}

}  // namespace test_device
