#include "harness/side.hpp"

#include <dlfcn.h>

#include <stdexcept>

namespace bench {
namespace {

std::vector<side>& all_sides() {
  static std::vector<side> sides;
  return sides;
}

}  // namespace

const std::vector<side>& entered_sides() { return all_sides(); }

bool enter_side(const side& entrant) {
  all_sides().push_back(entrant);
  return true;
}

void load_sides(const std::string& module_path) {
  if (dlopen(module_path.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) {
    throw std::runtime_error(dlerror());
  }
}

}  // namespace bench
