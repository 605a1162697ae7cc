// Seven operators that loomtile does not have, each written as a formula and run with the empty
// schedule. `tools/dev bench --gallery` times them with more care, and beside Halide.
#include "bilateral.hpp"
#include "check.hpp"
#include "cost_volume.hpp"
#include "demosaic.hpp"
#include "heat.hpp"
#include "k_means.hpp"
#include "lookup.hpp"
#include "rotary.hpp"

int main() {
  std::puts("On small sizes that fill no vector evenly:");
  bool agree = gallery::check<gallery::cost_volume<5, 3, 37, 11>>("cost_volume");
  agree &= gallery::check<gallery::bilateral<7, 19>>("bilateral");
  agree &= gallery::check<gallery::demosaic<7, 75>>("demosaic");
  agree &= gallery::check<gallery::lookup<5, 77>>("lookup");
  agree &= gallery::check<gallery::k_means<53, 19, 5>>("k_means");
  agree &= gallery::check<gallery::heat<3, 5, 21>>("heat");
  agree &= gallery::check<gallery::rotary<3, 5, 11>>("rotary");

#if defined(__OPTIMIZE__)  // or these would be slow, and their times would say nothing
  std::puts("\nOn realistic sizes:");
  agree &= gallery::check<gallery::cost_volume<>>("cost_volume");
  agree &= gallery::check<gallery::bilateral<>>("bilateral");
  agree &= gallery::check<gallery::demosaic<>>("demosaic");
  agree &= gallery::check<gallery::lookup<>>("lookup");
  agree &= gallery::check<gallery::k_means<>>("k_means");
  agree &= gallery::check<gallery::heat<>>("heat");
  agree &= gallery::check<gallery::rotary<>>("rotary");
#endif
  return agree ? 0 : 1;
}
