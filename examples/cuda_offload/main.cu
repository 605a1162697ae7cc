// Runs a classifier's heavy part on a GPU and the rest on the CPU, with a user's operator on each.
#include <loomtile/cuda.hpp>

#include "../classifier.hpp"
#include "../custom_op/operators.hpp"
#include "../support.hpp"

namespace lt = loomtile;

struct leak {
  constexpr auto operator()(lt::is<lt::op::relu> auto /*relu*/, auto x) const {
    return lt::map<mine::leaky>(x, lt::lit<0.1F>);
  }
};
constexpr auto net = lt::rewrite(example::classifier, leak{});
constexpr auto split =
    lt::partition(net, lt::offload<lt::target::cuda>(lt::stop_at<lt::op::argmax>));

int main(int argc, char** argv) {
  example::draw_if_asked(argc, argv, lt::to_dot(split, lt::target::cpu));
  example::show("before", lt::to_string(net));
  example::show("after", lt::explain(split, lt::target::cpu));
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess) {
    std::cout << "Not run, for want of a GPU: " << cudaGetErrorString(status) << '\n';
    return 77;
  }
  const lt::tensor<float> pixels = example::made_up("image", {1, 3, 32, 32});
  auto original = lt::compile(net, lt::target::reference, example::made_up_params{});
  auto both = lt::compile(split, lt::target::cpu, example::made_up_params{});
  example::require_close("The partition", both(example::image = pixels),
                         original(example::image = pixels));
}
