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

template <class Handle>
std::shared_ptr<Handle> made_by(cudnnStatus_t (*create)(Handle**),
                                cudnnStatus_t (*destroy)(Handle*)) {
  Handle* handle = nullptr;
  check(create(&handle));
  return {handle, destroy};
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

auto tensor_of(shape extents, cudnnTensorFormat_t format) {
  auto tensor = made_by(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  check(cudnnSetTensor4dDescriptor(tensor.get(), format, CUDNN_DATA_FLOAT, extents.n, extents.c,
                                   extents.h, extents.w));
  return tensor;
}

cudnnMathType_t math_for(precision products) {
  if (products == precision::f32) return CUDNN_FMA_MATH;
  return products == precision::tf32 ? CUDNN_TENSOR_OP_MATH : CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION;
}

/// Copies share their descriptors and memory.
struct convolution {
  convolution(const layer& step, const layer_parameters& parameters, precision products,
              cudnnTensorFormat_t format)
      : has_relu(step.has_relu),
        input(tensor_of(step.input, format)),
        output(tensor_of(step.output, format)),
        bias_shape(tensor_of({1, step.output.c, 1, 1}, format)),
        weights(format == CUDNN_TENSOR_NCHW ? parameters.weights
                                            : to_channels_last(parameters.weights, step.weights())),
        bias(parameters.bias) {
    const shape kernel = step.weights();
    check(cudnnSetFilter4dDescriptor(filter.get(), CUDNN_DATA_FLOAT, format, kernel.n, kernel.c,
                                     kernel.h, kernel.w));
    check(cudnnSetConvolution2dDescriptor(window.get(), step.padding, step.padding, step.stride,
                                          step.stride, 1, 1, CUDNN_CROSS_CORRELATION,
                                          CUDNN_DATA_FLOAT));
    check(cudnnSetConvolutionGroupCount(window.get(), step.groups));
    check(cudnnSetConvolutionMathType(window.get(), math_for(products)));
    check(cudnnSetActivationDescriptor(activation.get(),
                                       has_relu ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY,
                                       CUDNN_NOT_PROPAGATE_NAN, 0));
  }

  void use(int number, bool in_one_call) {
    algorithm = static_cast<cudnnConvolutionFwdAlgo_t>(number);
    fused = in_one_call;
    std::size_t bytes = 0;
    check(cudnnGetConvolutionForwardWorkspaceSize(library(), input.get(), filter.get(),
                                                  window.get(), output.get(), algorithm, &bytes));
    if (bytes > largest_workspace) throw std::runtime_error("too large a workspace");
    if (bytes >= workspace.bytes()) workspace = device_floats(bytes / sizeof(float) + 1);
  }

  void operator()(const float* from, float* to) const {
    if (fused) {
      return check(cudnnConvolutionBiasActivationForward(
          library(), &one, input.get(), from, filter.get(), weights.data(), window.get(), algorithm,
          workspace.data(), workspace.bytes(), &zero, output.get(), to, bias_shape.get(),
          bias.data(), activation.get(), output.get(), to));
    }
    check(cudnnConvolutionForward(library(), &one, input.get(), from, filter.get(), weights.data(),
                                  window.get(), algorithm, workspace.data(), workspace.bytes(),
                                  &zero, output.get(), to));
    check(cudnnAddTensor(library(), &one, bias_shape.get(), bias.data(), &one, output.get(), to));
    if (has_relu)
      check(cudnnActivationForward(library(), activation.get(), &one, output.get(), to, &zero,
                                   output.get(), to));
  }

  bool has_relu;
  std::shared_ptr<cudnnTensorStruct> input, output, bias_shape;
  device_floats weights, bias, workspace;
  std::shared_ptr<cudnnFilterStruct> filter =
      made_by(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  std::shared_ptr<cudnnConvolutionStruct> window =
      made_by(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  std::shared_ptr<cudnnActivationStruct> activation =
      made_by(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor);
  cudnnConvolutionFwdAlgo_t algorithm{};
  bool fused = false;
};

convolution fastest_form(const layer& step, convolution trial) {
  const device_floats from(std::vector<float>(step.input.size(), 0.5F));
  const device_floats to(std::vector<float>(step.output.size()));
  std::optional<convolution> best;
  double least = std::numeric_limits<double>::infinity();
  for (int number = 0; number < CUDNN_CONVOLUTION_FWD_ALGO_COUNT; ++number) {
    for (const bool fused : {true, false}) {
      // cuDNN defines the identity for one algorithm only.
      if (fused && !step.has_relu && number != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)
        continue;
      try {
        trial.use(number, fused);
        trial(from.data(), to.data());
        if (microseconds_of([&] { trial(from.data(), to.data()); }) > 3 * least + 200) continue;
        const replay calls([&] { trial(from.data(), to.data()); });
        const double time = std::min(calls.microseconds(), calls.microseconds());
        if (time < least) least = time, best = trial;
      } catch (const std::runtime_error&) {  // most algorithms take only some shapes
        cudaGetLastError();
      }
    }
  }
  if (!best) throw std::runtime_error("cuDNN has no algorithm for this convolution");
  return *best;
}

auto pool_of(const layer& step, cudnnTensorFormat_t format) {
  const auto window = made_by(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor);
  const auto mode = step.kind == operation::max_pool ? CUDNN_POOLING_MAX
                                                     : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
  check(cudnnSetPooling2dDescriptor(window.get(), mode, CUDNN_NOT_PROPAGATE_NAN, step.window,
                                    step.window, step.padding, step.padding, step.stride,
                                    step.stride));
  return [window, input = tensor_of(step.input, format), output = tensor_of(step.output, format)](
             const float* from, float* to) {
    check(cudnnPoolingForward(library(), window.get(), &one, input.get(), from, &zero, output.get(),
                              to));
  };
}

contender prepare(const workload& row, const operands& data, precision products, bool planar) {
  const cudnnTensorFormat_t format = planar ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
  std::string method = planar ? "nchw" : "nhwc";
  std::vector<std::function<void(const float*, float*)>> steps;
  std::vector<device_floats> between;
  for (const layer& step : row.layers()) {
    if (!steps.empty()) between.emplace_back(std::vector<float>(step.input.size()));
    if (step.is_conv()) {
      const convolution best =
          fastest_form(step, {step, data.layers[steps.size()], products, format});
      method += ", algorithm " + std::to_string(best.algorithm) + (best.fused ? " fused" : "");
      steps.emplace_back(best);
    } else {
      steps.emplace_back(pool_of(step, format));
    }
  }
  return {method, planar, planar, [steps, between](const float* input, float* output) {
            for (std::size_t i = 0; i < steps.size(); ++i)
              steps[i](i == 0 ? input : between[i - 1].data(),
                       i == between.size() ? output : between[i].data());
          }};
}

const bool entered = (prepare_cudnn = prepare, cudnn_version = cudnnGetVersion, true);

}  // namespace
}  // namespace bench::gpu
