// Classifies a PNG or a JPEG with timm/resnet18.a1_in1k, which `tools/dev example` fetches.
#include "../imagenet.hpp"
#include "resnet.hpp"

int main(int argc, char** argv) {
  return example::classify_photo(resnet::resnet18(example::imagenet_input), argc, argv);
}
