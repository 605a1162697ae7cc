#include "resnet18/resnet.hpp"
#include "snapshots/print_plans.hpp"

int main() {
  snapshots::print_plans("ResNet-18",
                         resnet::resnet18(loomtile::input<"x", float, 1, 3, 224, 224>));
}
