// Stands in for the calls of cuDNN's that need a GPU, in a rehearsal. Descriptors are cuDNN's own,
// so that it still judges their arguments.
#include <cudnn.h>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter): cuDNN's names
extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t*) { return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnSetStream(cudnnHandle_t, cudaStream_t) { return CUDNN_STATUS_SUCCESS; }

/// As on a GPU, only some algorithms take a layer.
cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t, cudnnTensorDescriptor_t, cudnnFilterDescriptor_t, cudnnConvolutionDescriptor_t,
    cudnnTensorDescriptor_t, cudnnConvolutionFwdAlgo_t algo, size_t* sizeInBytes) {
  *sizeInBytes = 256;
  return algo <= CUDNN_CONVOLUTION_FWD_ALGO_GEMM ? CUDNN_STATUS_SUCCESS
                                                 : CUDNN_STATUS_NOT_SUPPORTED;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t, const void*, cudnnTensorDescriptor_t,
                                      const void*, cudnnFilterDescriptor_t, const void*,
                                      cudnnConvolutionDescriptor_t, cudnnConvolutionFwdAlgo_t,
                                      void*, size_t, const void*, cudnnTensorDescriptor_t, void*) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t, const void*, cudnnTensorDescriptor_t, const void*, cudnnFilterDescriptor_t,
    const void*, cudnnConvolutionDescriptor_t, cudnnConvolutionFwdAlgo_t, void*, size_t,
    const void*, cudnnTensorDescriptor_t, const void*, cudnnTensorDescriptor_t, const void*,
    cudnnActivationDescriptor_t, cudnnTensorDescriptor_t, void*) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnAddTensor(cudnnHandle_t, const void*, cudnnTensorDescriptor_t, const void*,
                             const void*, cudnnTensorDescriptor_t, void*) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnActivationForward(cudnnHandle_t, cudnnActivationDescriptor_t, const void*,
                                     cudnnTensorDescriptor_t, const void*, const void*,
                                     cudnnTensorDescriptor_t, void*) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t, cudnnPoolingDescriptor_t, const void*,
                                  cudnnTensorDescriptor_t, const void*, const void*,
                                  cudnnTensorDescriptor_t, void*) {
  return CUDNN_STATUS_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
