// Which calls a pipeline makes to the CUDA runtime, and what it does when each fails. It needs no
// GPU.
#include <doctest/doctest.h>

#include <algorithm>
#include <loomtile/cuda.hpp>
#include <optional>

#include "gpu/mock_runtime.hpp"

#if defined(XSIMD_VERSION_MAJOR) || defined(EIGEN_WORLD_VERSION)
#error "loomtile/cuda.hpp must need neither xsimd nor Eigen"
#endif

namespace runtime_calls {

namespace lt = loomtile;
using doctest::Contains;
using mock::runtime;

constexpr auto x = lt::input<"x", float, lt::dyn, 1, 2, 2>;
constexpr auto w = lt::param<"w", float, 1, 1, 1, 1>;
constexpr auto c = x | lt::conv2d(w);
constexpr auto y = c | lt::relu();

auto two_launches() {
  return lt::compile(y, lt::target::cuda, lt::at(c, lt::materialize), w = {3.0F});
}

auto calls_named(const char* name) { return std::ranges::count(runtime.calls, name); }

TEST_CASE("with no driver or no device, compile throws CUDA's message") {
  runtime = {};
  runtime.finds_real_device = true;
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  REQUIRE_MESSAGE(status != cudaSuccess, "run this with CUDA_VISIBLE_DEVICES=-1, as CTest does");
  CHECK_THROWS_WITH_AS(two_launches(), Contains(cudaGetErrorString(status)), lt::error);
}

/// Fails each call that `use` makes in turn, of which there must be over `least`.
void check_each_failure(int least, auto use) {
  runtime = {};
  use();
  const int calls = -1 - runtime.fails_after;
  REQUIRE(calls > least);
  for (const cudaError_t failure : {cudaErrorMemoryAllocation, cudaErrorLaunchFailure}) {
    for (int call = 0; call < calls; ++call) {
      CAPTURE(call);
      runtime = {};
      runtime.fails_after = call;
      runtime.failure = failure;
      CHECK_THROWS_WITH_AS(use(), Contains(cudaGetErrorString(failure)), lt::error);
      CHECK(runtime.device_memory.empty());
      CHECK(runtime.pinned_blocks == 0);
      CHECK(runtime.handles == 0);
      CHECK(!runtime.is_capturing);
      CHECK(runtime.last_error == cudaSuccess);
    }
  }
}

TEST_CASE("whichever call fails, its message is thrown and nothing leaks") {
  check_each_failure(20, [] {
    auto net = two_launches();
    static_cast<void>(net(x = std::vector<float>(4)));
    auto copy = net;
    static_cast<void>(copy(x = std::vector<float>(12)));
    net = copy;
  });
}

TEST_CASE("a pipeline's end waits for its own device, and leaves the current one as it was") {
  runtime = {};
  {
    auto net = two_launches();
    net.reserve(x = lt::extents{3, 1, 2, 2});
    runtime.device = 1;
    runtime.devices_waited_for.clear();
  }
  CHECK(runtime.devices_waited_for == std::set{0});
  CHECK(runtime.device == 1);
  CHECK(runtime.device_memory.empty());
}

TEST_CASE("runs on device views") {
  runtime = {};
  auto net = two_launches();
  net.reserve(x = lt::extents{3, 1, 2, 2});
  float* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, 48);
  cudaMalloc(&out, 48);
  const cudaStream_t stream = cudaStreamPerThread;
  const auto run = [&](float* from, int batch) {
    net.run(lt::on_stream(stream), x = lt::device_view(from, {batch, 1, 2, 2}),
            y = lt::device_view(out, {batch, 1, 2, 2}));
  };
  runtime.calls.clear();
  runtime.streams.clear();

  SUBCASE("only launch, on the stream that they are given") {
    run(in, 1);
    run(in, 3);
    CHECK(calls_named("allocate") + calls_named("free") + calls_named("wait") +
              calls_named("copy") + calls_named("load") ==
          0);
    CHECK(runtime.streams == std::vector<cudaStream_t>(4, stream));
  }
  SUBCASE("can go on after a launch has failed") {
    run(in, 1);
    runtime.fails_after = 0;
    runtime.failure = cudaErrorLaunchOutOfResources;
    CHECK_THROWS_WITH_AS(run(in, 1), Contains("could not launch"), lt::error);
    run(in, 1);
    CHECK(calls_named("launch") == 5);
  }
  SUBCASE("refuse the host's memory, and another device") {
    float host[4]{};
    CHECK_THROWS_WITH_AS(run(host, 1), Contains("the device cannot reach"), lt::error);
    runtime.host_memory_on_device = in;
    CHECK_THROWS_WITH_AS(run(host, 1), Contains("the device cannot reach"), lt::error);
    runtime.device = 1;
    CHECK_THROWS_WITH_AS(run(in, 1), Contains("compiled on device 0"), lt::error);
    CHECK_THROWS_WITH_AS(decltype(net){net}, Contains("compiled on device 0"), lt::error);
    CHECK(calls_named("launch") + calls_named("allocate") == 0);
  }
  cudaFree(in);
  cudaFree(out);
}

/// A pipeline with its tensors on the device, and a workspace for them.
struct resident {
  resident() { net.reserve(x = in.view()); }
  void run(auto on) { net.run(on, x = in.view(), y = out.view()); }

  decltype(two_launches()) net = two_launches();
  lt::device_tensor<float> in{lt::extents{3, 1, 2, 2}};
  lt::device_tensor<float> out{lt::extents{3, 1, 2, 2}};
};

TEST_CASE("a cuda_graph") {
  runtime = {};
  resident all;

  SUBCASE("records its runs once, and replays them by one call on its stream") {
    const lt::cuda_graph graph([&](auto on) { all.run(on), all.run(on); });
    CHECK(runtime.captured == 4);
    CHECK(runtime.handles == 1);
    runtime.calls.clear();
    runtime.streams.clear();
    runtime.devices_waited_for.clear();
    graph.replay();
    graph.replay();
    CHECK(runtime.calls == std::vector<std::string>(2, "replay"));
    CHECK(runtime.streams == std::vector<cudaStream_t>(2, nullptr));
    all.net.wait();
    CHECK(runtime.devices_waited_for == std::set{0});
  }
  SUBCASE("ends its capture if the caller's function throws") {
    CHECK_THROWS_AS(lt::cuda_graph([](auto /*on*/) { throw 1; }), int);
  }
  SUBCASE("refuses data on the host, and leaves the pipeline usable") {
    const std::vector<float> host(12);
    const auto from_host = [&](auto on) { all.net.run(on, x = host, y = all.out.view()); };
    CHECK_THROWS_WITH_AS(lt::cuda_graph{from_host}, Contains("is on the host"), lt::error);
    const lt::cuda_graph graph([&](auto on) { all.run(on); });
    CHECK(runtime.captured == 2);
  }
  CHECK(!runtime.is_capturing);
  CHECK(runtime.handles == 0);
  CHECK(runtime.last_error == cudaSuccess);
}

TEST_CASE("whichever call of a graph fails, the capture ends and nothing leaks") {
  check_each_failure(15, [] {
    resident all;
    all.in.copy_from(std::vector<float>(12));
    const lt::cuda_graph graph([&](auto on) { all.run(on); });
    graph.replay();
    static_cast<void>(all.out.to_host());
  });
}

TEST_CASE("a device_tensor") {
  runtime = {};
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  std::optional<lt::device_tensor<float>> first(lt::extents{2, 3});

  SUBCASE("waits for the device before a copy, and for the copy after it") {
    runtime.calls.clear();
    first->copy_from(values);
    CHECK(runtime.calls == std::vector<std::string>{"wait", "copy", "wait"});
    const lt::tensor<float> back = lt::device_tensor<float>(first->to_host()).to_host();
    CHECK(back.extents() == lt::extents{2, 3});
    CHECK(std::equal(values.begin(), values.end(), back.data()));
  }
  SUBCASE("refuses a copy while another device is the current one") {
    lt::device_tensor<float> row({6});
    runtime.device = 1;
    CHECK_THROWS_WITH_AS(row.copy_from(values), Contains("it is on device 0"), lt::error);
  }
  SUBCASE("refuses another number of elements") {
    CHECK_THROWS_WITH_AS(first->copy_from(std::vector<float>(5)), Contains("was given 5"),
                         lt::error);
    CHECK(calls_named("copy") == 0);
  }
  SUBCASE("takes its memory along when it moves") {
    const float* memory = first->data();
    const lt::device_tensor<float> second(std::move(*first));
    first.reset();
    CHECK(second.data() == memory);
    CHECK(runtime.device_memory.contains(memory));
  }
  first.reset();
  CHECK(runtime.device_memory.empty());
}

}  // namespace runtime_calls
