// Prints plans for two fixed processors. No kernel is compiled.
#pragma once

#include <iostream>
#include <string>

#include "support/processors.hpp"

namespace snapshots {

void print_plans(const std::string& title, auto result) {
  std::cout << "# " << title << ", AVX2\n" << loomtile::explain(result, support::avx2);
  std::cout << "# " << title << ", AVX-512\n" << loomtile::explain(result, support::avx512_vnni);
}

}  // namespace snapshots
