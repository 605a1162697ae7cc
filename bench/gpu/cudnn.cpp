// cuDNN, with the fastest algorithm for each convolution, and its bias and ReLU fused or not.
#include <cudnn.h>

#include <limits>
#include <optional>
#include <stdexcept>

#include "gpu/side.hpp"

namespace bench::gpu {
namespace {

constexpr float one = 1;
constexpr float zero = 0;
constexpr std::size_t largest_workspace = std::size_t{4} << 30;

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

cudnnHandle_t library() {
  static cudnnContext* const own = [] {
    cudnnHandle_t handle = nullptr;
    check(cudnnCreate(&handle));
    check(cudnnSetStream(handle, stream()));
    return handle;
  }();
  return own;
}

cudnnTensorFormat_t order_of(format stored) {
  return stored.is_planar ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
}
cudnnDataType_t type_of(format stored) {
  return stored.has_halves ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT;
}

/// A tensor with cuDNN's description of it.
struct described : device_tensor {
  explicit described(const device_tensor& tensor) : device_tensor(tensor) {
    check(cudnnSetTensor4dDescriptor(descriptor(), order_of(stored), type_of(stored), extents.n,
                                     extents.c, extents.h, extents.w));
  }
  cudnnTensorDescriptor_t descriptor() const { return owner.get(); }

  std::shared_ptr<cudnnTensorStruct> owner =
      made_by(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor, check);
};

/// Copies share their descriptors and memory.
struct convolution {
  convolution(const layer& step, const layer_parameters& parameters, precision products,
              const described& from, const described& to)
      : has_relu(step.has_relu),
        input(from),
        output(to),
        bias(device_tensor({1, step.output.c, 1, 1}, parameters.bias).as(from.stored)),
        weights(device_tensor(step.weights(), parameters.weights).as(from.stored)) {
    const shape kernel = step.weights();
    check(cudnnSetFilter4dDescriptor(filter.get(), type_of(from.stored), order_of(from.stored),
                                     kernel.n, kernel.c, kernel.h, kernel.w));
    check(cudnnSetConvolution2dDescriptor(window.get(), step.padding, step.padding, step.stride,
                                          step.stride, 1, 1, CUDNN_CROSS_CORRELATION,
                                          CUDNN_DATA_FLOAT));
    check(cudnnSetConvolutionGroupCount(window.get(), step.groups));
    check(cudnnSetConvolutionMathType(
        window.get(), products == precision::f32 ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH));
    check(cudnnSetActivationDescriptor(activation.get(),
                                       has_relu ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
                                       CUDNN_NOT_PROPAGATE_NAN, 0));
  }

  void use(int number, bool in_one_call) {
    algorithm = static_cast<cudnnConvolutionFwdAlgo_t>(number);
    fused = in_one_call;
    check(cudnnGetConvolutionForwardWorkspaceSize(library(), input.descriptor(), filter.get(),
                                                  window.get(), output.descriptor(), algorithm,
                                                  &workspace_bytes));
    if (workspace_bytes > largest_workspace) throw std::runtime_error("too large a workspace");
    workspace = allocate(workspace_bytes);
  }

  void operator()() const {
    cudnnTensorDescriptor_t result = output.descriptor();
    void* to = output.data();
    if (fused) {
      return check(cudnnConvolutionBiasActivationForward(
          library(), &one, input.descriptor(), input.data(), filter.get(), weights.data(),
          window.get(), algorithm, workspace.get(), workspace_bytes, &zero, result, to,
          bias.descriptor(), bias.data(), activation.get(), result, to));
    }
    check(cudnnConvolutionForward(library(), &one, input.descriptor(), input.data(), filter.get(),
                                  weights.data(), window.get(), algorithm, workspace.get(),
                                  workspace_bytes, &zero, result, to));
    check(cudnnAddTensor(library(), &one, bias.descriptor(), bias.data(), &one, result, to));
    if (has_relu)
      check(
          cudnnActivationForward(library(), activation.get(), &one, result, to, &zero, result, to));
  }

  bool has_relu;
  described input, output, bias;
  device_tensor weights;
  std::shared_ptr<void> workspace;
  std::size_t workspace_bytes = 0;
  std::shared_ptr<cudnnFilterStruct> filter =
      made_by(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor, check);
  std::shared_ptr<cudnnConvolutionStruct> window =
      made_by(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor, check);
  std::shared_ptr<cudnnActivationStruct> activation =
      made_by(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor, check);
  cudnnConvolutionFwdAlgo_t algorithm{};
  bool fused = false;
};

/// The fastest way to run a convolution, among those that come within `tolerance` of `expected`.
convolution fastest_form(const layer& step, convolution trial, const device_tensor& expected,
                         double tolerance) {
  std::optional<convolution> best;
  double least = std::numeric_limits<double>::infinity();
  for (int number = 0; number < CUDNN_CONVOLUTION_FWD_ALGO_COUNT; ++number) {
    for (const bool fused : {true, false}) {
      // cuDNN defines the identity for one algorithm only.
      if (fused && !step.has_relu && number != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)
        continue;
      try {
        trial.use(number, fused);
        trial.output.poison();
        trial();
        if (!is_within(relative_error(trial.output, expected), tolerance)) continue;
        // Outside a graph, the host's part of a call can take far longer than its kernels.
        if (microseconds_of(trial) > 3 * least + 10'000) continue;
        const replay calls(trial);
        const double time = std::min(calls.microseconds(), calls.microseconds());
        if (time < least) least = time, best = trial;
      } catch (const std::runtime_error&) {  // most algorithms take only some shapes
        cudaGetLastError();
      }
    }
  }
  if (!best) throw std::runtime_error("cuDNN has no accurate algorithm for this convolution");
  return *best;
}

auto pool_of(const layer& step, const described& input, const described& output) {
  const auto window = made_by(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor, check);
  const auto mode = step.kind == operation::max_pool ? CUDNN_POOLING_MAX
                                                     : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
  check(cudnnSetPooling2dDescriptor(window.get(), mode, CUDNN_NOT_PROPAGATE_NAN, step.window,
                                    step.window, step.padding, step.padding, step.stride,
                                    step.stride));
  return [window, input, output] {
    check(cudnnPoolingForward(library(), window.get(), &one, input.descriptor(), input.data(),
                              &zero, output.descriptor(), output.data()));
  };
}

contender prepare(const row_data& data, precision products, bool planar) {
  const format stored{planar, products == precision::f16};
  std::string method = planar ? "nchw" : "nhwc";
  std::vector<std::function<void()>> steps;
  described input(data.values.front().as(stored));
  for (const layer& step : data.row.layers()) {
    const described output(device_tensor(step.output, stored));
    if (step.is_conv()) {
      const convolution best =
          fastest_form(step, {step, data.host.layers[steps.size()], products, input, output},
                       data.values[steps.size() + 1], tolerance_of(products));
      method += ", " + std::to_string(best.algorithm) + (best.fused ? " fused" : "");
      steps.emplace_back(best);
    } else {
      steps.emplace_back(pool_of(step, input, output));
    }
    steps.back()();  // the next layer's algorithms are checked on this one's result
    input = output;
  }
  return {"cuDNN " + std::to_string(cudnnGetVersion()), method, input, [steps] {
            for (const auto& step : steps) step();
          }};
}

const bool entered = (prepare_cudnn = prepare, true);

}  // namespace
}  // namespace bench::gpu
