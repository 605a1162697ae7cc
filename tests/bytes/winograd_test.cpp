// Winograd on bytes gives exactly the sums that the definition does.
#include <algorithm>
#include <string>
#include <vector>

#include "bytes/fixtures.hpp"

namespace bytes_test::winograd_test {
namespace {

constexpr auto winograd = lt::everywhere(lt::algorithm::winograd);

TEST_CASE("Winograd takes bytes with zero points, an odd channel, a stride, a bias and a pool") {
  constexpr auto x = lt::input<"x", u8, dyn, dyn, dyn, 19> | lt::from_nhwc();
  constexpr auto sums = x |
                        lt::conv2d_integer(lt::param<"w", i8, 21, 19, 3, 3>, lt::param<"zx", u8>,
                                           lt::param<"zw", i8, 21>, lt::padding<1>) |
                        lt::bias_add(lt::param<"b", i32, 21>);
  oracle(sums, {.runs = {{{2, 5, 9, 19}}, {{1, 1, 1, 19}}, {{1, 4, 70, 19}}}}).check(cpu, winograd);

  constexpr auto real = support::dequantized_conv<"c", u8, 16, 3, 2>(images<i8, 3>);
  constexpr auto y = real | lt::quantize<u8>(lit<0.02F>, lit<100>) | lt::max_pool2d(lt::window<2>);
  oracle(y, {.runs = awkward_images({3, 3, 4})}).check(cpu, lt::at(y, lt::algorithm::winograd));
}

TEST_CASE("the longest sums of bytes that Winograd takes do not overflow") {
  constexpr int most = 917;
  constexpr auto x = lt::input<"x", u8, 1, most, 4, 4>;
  constexpr auto w = lt::param<"w", u8, 1, most, 3, 3>;
  lt::tensor<u8> image({1, most, 4, 4});
  lt::tensor<u8> filter({1, most, 3, 3});
  std::ranges::fill(image, u8{255});
  std::ranges::fill(filter, u8{255});
  auto net = lt::compile(x | lt::conv2d(w), cpu, winograd, w = filter);
  CHECK(listed(net(x = image)) == std::vector<i32>(4, most * 9 * 255 * 255));

  constexpr auto longer =
      lt::input<"x", u8, 1, most + 1, 28, 28> | lt::conv2d(lt::param<"w", u8, 64, most + 1, 3, 3>);
  CHECK(lt::explain(longer, cpu).find("patch") == std::string::npos);
}

}  // namespace
}  // namespace bytes_test::winograd_test
