// Takes weights, images and a file for their logits. LOOMTILE_RESNET_50 chooses the deeper network.
#include <iostream>
#include <loomtile/io.hpp>

#include "../../examples/resnet18/resnet.hpp"

namespace resnet {

template <name Layer, int Width, int Stride, int Count, int Number = 0>
constexpr auto bottlenecks(auto x) {
  if constexpr (Number == Count) {
    return x;
  } else {
    constexpr name p = Layer + "." + digits<Number>;
    const auto narrow = conv_bn<p + ".conv1", p + ".bn1", Width, 1>(x) | relu();
    const auto mixed = conv_bn<p + ".conv2", p + ".bn2", Width, 3, Stride>(narrow) | relu();
    const auto wide = conv_bn<p + ".conv3", p + ".bn3", 4 * Width, 1>(mixed);
    return bottlenecks<Layer, Width, 1, Count, Number + 1>(
        relu(wide + shortcut<p, 4 * Width, Stride>(x)));
  }
}

constexpr auto resnet50(auto x) {
  const auto early = bottlenecks<"layer2", 128, 2, 4>(bottlenecks<"layer1", 64, 1, 3>(stem(x)));
  return head(bottlenecks<"layer4", 512, 2, 3>(bottlenecks<"layer3", 256, 2, 6>(early)));
}

}  // namespace resnet

int main(int argc, char** argv) {
  namespace lt = loomtile;
  if (argc != 4) return 2;
  constexpr auto x = lt::input<"x", float, lt::dyn, 3, 224, 224>;
#if defined(LOOMTILE_RESNET_50)
  constexpr auto logits = resnet::resnet50(x);
#else
  constexpr auto logits = resnet::resnet18(x);
#endif
  auto net = lt::compile(logits, lt::target::cpu, lt::load_weights(argv[1]));
  std::cout << net.workspace_bytes() << " bytes of workspace, " << net.weight_bytes()
            << " of weights\n";
  lt::save_npy(argv[3], net(x = lt::load_npy(argv[2])));
}
