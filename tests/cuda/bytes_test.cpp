// 8 and 16 bits on the GPU. Integer results must equal the reference's exactly.
#include "cuda/fixtures.hpp"
#include "support/quantized.hpp"

namespace cuda_test::bytes_test {
namespace {

using lt::i8;
using lt::u8;

template <class T, int Channels>
constexpr auto bytes = lt::input<"x", T, dyn, Channels, dyn, dyn>;

template <class X, class W, int Inputs, int Groups = 1>
constexpr auto with_zeros =
    bytes<X, Inputs> | lt::conv2d_integer(lt::param<"w", W, 18, Inputs / Groups, 2, 3>,
                                          lt::param<"zx", X>, lt::param<"zw", W, 18>,
                                          lt::padding<1>, lt::groups<Groups>);

void check_atom(auto y, const char* atom, auto... schedule) {
  CHECK(says(lt::explain(y, gpu, schedule...), atom));
  check(oracle(y, ragged({}, support::exact)), schedule...);
}

TEST_CASE("dp4a, with zero points") {
  check_atom(with_zeros<u8, u8, 3>, "in dp4a");
  check_atom(with_zeros<i8, u8, 34, 2>, "in dp4a", lt::everywhere(lt::vectorize<dim::c>));
}

TEST_CASE("tensor cores, with zero points") {
  check_atom(with_zeros<u8, i8, 80>, "on tensor cores in int8",
             block_tile<1, 4, 8, 16>(with_zeros<u8, i8, 80>));
  check_atom(lt::input<"x", i8, dyn, dyn, dyn, 70> | lt::linear(lt::param<"w", i8, 9, 70>) |
                 lt::bias_add(lt::param<"b", lt::i32, 9>, lt::axis<-1>),
             "int8");
}

TEST_CASE("dequantize, convolution, activation, pool and quantize are one launch") {
  constexpr auto sum = support::dequantized_conv<"c", i8, 8, 3>(bytes<u8, 8>) +
                       (bytes<u8, 8> | lt::dequantize(lt::lit<0.01F>, lt::lit<9>));
  constexpr auto y = sum | lt::relu() |
                     lt::max_pool2d(lt::window<3>, lt::stride<2>, lt::padding<1>) |
                     lt::quantize<u8>(lt::lit<0.02F>, lt::param<"zy", u8>);
  static_assert(lt::plan_of(y, gpu).kernels == 1);
  check_atom(y, "dp4a", block_tile<1, 3, 4, 8>(y));
}

TEST_CASE("a depthwise layer of bytes, and 16-bit floats on both sides of a convolution") {
  check_atom(support::dequantized_conv<"c", i8, 6, 3, 1, 6>(bytes<i8, 6>) |
                 lt::quantize<i8>(lt::lit<0.02F>, lt::lit<0>),
             "depthwise");
  check_atom(with_zeros<u8, i8, 18, 18>, "depthwise");
  check(oracle(
      bytes<lt::f16, 4> | lt::conv2d(lt::param<"w", lt::bf16, 4, 4, 1, 1>) | lt::cast<lt::f16>(),
      ragged({}, short_factors)));
}

}  // namespace
}  // namespace cuda_test::bytes_test
