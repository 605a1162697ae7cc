// Element types other than f32 in vectors.
#include "cpu/fixtures.hpp"

namespace cpu_test::element_types_test {
namespace {

using lt::cast;
using lt::lit;

TEST_CASE("integers of 16 bits are loaded, quantised and stored") {
  constexpr auto depth = lt::input<"depth", lt::u16, dyn, dyn> | cast<float>();
  constexpr auto sound = lt::input<"sound", lt::i16, dyn, dyn> | lt::dequantize(lit<0.5F>, lit<-9>);
  constexpr auto y = lt::outputs(depth | lt::quantize<lt::i16>(lit<0.75F>, lit<-32000>),
                                 sound | lt::quantize<lt::u16>(lit<0.25F>, lit<300>),
                                 depth | cast<lt::bf16>() | cast<float>() | cast<lt::f16>());
  oracle(y, {.runs = awkward_images(), .within = support::exact}).check(cpu);
}

}  // namespace
}  // namespace cpu_test::element_types_test
