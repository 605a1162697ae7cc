// What only a real device has: streams, graphs, two kinds of pointer, and memory that runs out.
#include "gpu/device.hpp"

namespace streams_test {

namespace lt = loomtile;
using doctest::Contains;
using test_device::device_array;

constexpr auto x = lt::input<"x", float, lt::dyn, 1, lt::dyn, lt::dyn>;
constexpr auto gain = lt::input<"gain", float>;
constexpr auto w = lt::param<"w", float, 1, 1, 1, 1>;
constexpr auto tripled = x | lt::conv2d(w);
constexpr auto y = tripled * gain;

auto two_launches() {
  return lt::compile(y, lt::target::cuda, lt::at(tripled, lt::materialize), w = {3.0F});
}

TEST_CASE("a run on device views can be captured, and replayed on new contents") {
  auto net = two_launches();
  const lt::extents shape{1, 1, 2, 2};
  net.reserve(x = shape);
  device_array<float> in(4);
  const device_array<float> out(4);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  net.run(lt::on_stream(stream), x = lt::device_view(in.data(), shape), gain = 2.0F,
          y = lt::device_view(out.data(), shape));
  REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
  REQUIRE_CUDA(cudaGraphInstantiate(&replay, graph, 0));
  for (const float first : {1.0F, -7.0F}) {
    std::vector<float> values{first, 2, 3, 4};
    in.assign(values.data());
    REQUIRE_CUDA(cudaGraphLaunch(replay, stream));
    out.copy_to(values.data());
    CHECK(values == std::vector<float>{6 * first, 12, 18, 24});
  }
  REQUIRE_CUDA(cudaGraphExecDestroy(replay));
  REQUIRE_CUDA(cudaGraphDestroy(graph));
  REQUIRE_CUDA(cudaStreamDestroy(stream));
}

TEST_CASE("a cuda_graph replays its runs on what device tensors then hold") {
  auto net = two_launches();
  const lt::extents shape{1, 1, 2, 2};
  net.reserve(x = shape);
  lt::device_tensor<float> in(shape);
  lt::device_tensor<float> out(shape);
  const lt::cuda_graph graph(
      [&](auto on) { net.run(on, x = in.view(), gain = 2.0F, y = out.view()); });
  for (const float first : {1.0F, -7.0F}) {
    in.copy_from(std::vector<float>{first, 2, 3, 4});
    graph.replay();
    CHECK(std::ranges::equal(out.to_host(), std::vector<float>{6 * first, 12, 18, 24}));
  }
}

TEST_CASE("a pointer of the wrong side is refused") {
  auto net = two_launches();
  const device_array<float> device(1);
  float host = 5;
  const lt::extents one{1, 1, 1, 1};
  CHECK_THROWS_WITH_AS(
      net.run(x = lt::view(device.data(), one), gain = 1.0F, y = lt::view(&host, one)),
      Contains("Bind a device_view"), lt::error);
  CHECK(host == 5);
}

__global__ void negate(lt::tensor_view<float, lt::memory_space::device> out,
                       lt::tensor_view<const float, lt::memory_space::device> in) {
  out(threadIdx.x) = -in(threadIdx.x);
}

/// Its definition differs from its kernel, to show which of them ran.
struct negate_op : lt::custom_op {
  static constexpr std::string_view name = "negate";
  static constexpr int arity = 1;
  static constexpr lt::tensor_type shape(lt::message& /*why*/, const lt::tensor_type& in) {
    return in;
  }
  LOOMTILE_HOST_DEVICE static float at(const lt::position& index, const auto& in) {
    return in[index];
  }
  static void run_on_cuda(cudaStream_t stream, lt::tensor_view<float, lt::memory_space::device> out,
                          lt::tensor_view<const float, lt::memory_space::device> in) {
    negate<<<1, static_cast<unsigned>(out.extent(0)), 0, stream>>>(out, in);
  }
};

TEST_CASE("an operator's own kernel runs in place of its definition") {
  constexpr auto row = lt::input<"row", float, 2>;
  CHECK(lt::compile(lt::function_for<negate_op>{}(row), lt::target::cuda)(row = {1, 2})[1] == -2);
}

// compute-sanitizer would take minutes on the first, and report the second as an error.
TEST_SUITE("large") {
  TEST_CASE("tensors of over 2^31 elements, which as bytes take 4.3 GB") {
    constexpr auto bytes = lt::input<"bytes", lt::u8, lt::dyn, 1, lt::dyn, lt::dyn>;
    constexpr auto result = bytes | lt::cast<float>() | lt::conv2d(w) | lt::cast<lt::u8>();
    const lt::extents shape{33'300, 1, 251, 257};
    const std::size_t count = std::size_t{33'300} * 251 * 257;
    lt::device_tensor<lt::u8> in(shape);
    lt::device_tensor<lt::u8> out(shape);
    REQUIRE_CUDA(cudaMemset(in.data(), 0, count - 1));
    REQUIRE_CUDA(cudaMemset(in.data() + count - 1, 5, 1));
    REQUIRE_CUDA(cudaMemset(out.data(), 0, count));
    auto net = lt::compile(result, lt::target::cuda, w = {3.0F});
    net.run(bytes = in.view(), result = out.view());
    lt::u8 last = 0;
    REQUIRE_CUDA(cudaMemcpy(&last, out.data() + count - 1, 1, cudaMemcpyDefault));
    CHECK(last == 15);
  }

  TEST_CASE("running out of memory throws, and the pipeline stays usable") {
    auto net = two_launches();
    CHECK_THROWS_WITH_AS(net.reserve(x = lt::extents{1 << 20, 1, 1 << 10, 1 << 10}),
                         Contains("out of memory"), lt::error);
    const float in = 5;
    CHECK(net(x = lt::view(&in, {1, 1, 1, 1}), gain = 2.0F)[0] == 30);
  }
}

}  // namespace streams_test
