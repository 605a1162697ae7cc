// Extents, names, messages, tensors and views.
#include <doctest/doctest.h>

#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "loomtile/core/compile_error.hpp"
#include "loomtile/core/tensor.hpp"
#include "loomtile/core/view.hpp"

namespace {

namespace lt = loomtile;
using doctest::Contains;
using lt::detail::message;

static_assert(lt::extents{std::size_t{2}, short{3}, 4U} == lt::extents{2, 3, 4});
static_assert(lt::extents{2, 3} != lt::extents{2, 3, 0});
static_assert(!std::is_convertible_v<lt::strides, lt::extents>);
static_assert(lt::detail::element_count({}) == 1);
static_assert(lt::detail::element_count({0, lt::dyn}) == lt::dyn);
static_assert(lt::detail::is_addressable({1 << 24, 1 << 24}));
static_assert(!lt::detail::is_addressable({1 << 24, 1 << 24, 2}));
static_assert(!lt::detail::is_addressable({0, 1LL << 32, 1LL << 32}));
static_assert(!lt::detail::is_addressable({-2, -2}));

static_assert(("layer" + lt::digits<120> + ".bias").view() == "layer120.bias");
static_assert((lt::name("") + lt::digits<0> + lt::digits<-7>).view() == "0-7");

static_assert(message{"a ", lt::extents{lt::dyn, 3}, lt::strides{-1}}.view() == "a [dyn, 3][-1]");
static_assert(message{std::numeric_limits<std::int64_t>::min()}.view() == "-9223372036854775808");
static_assert(message{std::numeric_limits<std::int64_t>::max()}.view() == "9223372036854775807");

TEST_CASE("a message drops what does not fit, and an exception's text does not") {
  const std::string long_text(600, 'a');
  CHECK(message{long_text}.view() == long_text.substr(0, message::capacity));
  CHECK_THROWS_WITH_AS(lt::detail::fail({long_text}), long_text.c_str(), lt::error);
}

TEST_CASE("the pieces of a compile error add up to its text") {
  const std::string text = "conv2d: a few words and " + std::string(600, 'x') + " one long one";
  std::string pieces;
  for (std::size_t i = 0; i < lt::detail::printed_piece_count(text); ++i) {
    CHECK(lt::detail::printed_piece(text, i).size() <= lt::detail::longest_printed_text);
    pieces += lt::detail::printed_piece(text, i);
  }
  CHECK(pieces == text);
}

TEST_CASE("a tensor starts as aligned zeros, last axis fastest") {
  lt::tensor<int> numbers({2, 3});
  CHECK(numbers.size() == 6);
  CHECK(numbers.extent(1) == 3);
  CHECK(reinterpret_cast<std::uintptr_t>(numbers.data()) % 64 == 0);
  numbers(1, 0) = 7;
  for (int i = 0; i < 6; ++i) CHECK(numbers[i] == (i == 3 ? 7 : 0));
}

TEST_CASE("large tensors are aligned too, as are their copies") {
  for (const lt::index_t size : {65'535, 65'536, 70'001, 5'000'003}) {
    lt::tensor<lt::u8> bytes({size});
    bytes[size - 1] = 7;
    const lt::tensor<lt::u8> copy = bytes;
    CHECK(reinterpret_cast<std::uintptr_t>(bytes.data()) % 256 == 0);
    CHECK(reinterpret_cast<std::uintptr_t>(copy.data()) % 256 == 0);
    CHECK(copy[size - 1] == 7);
  }
}

TEST_CASE("a tensor may have no axes, or no elements") {
  lt::tensor<float> number(lt::extents{});
  number() = 2;
  CHECK(number.size() == 1);
  CHECK(number[0] == 2);
  CHECK(lt::tensor<float>({4, 0}).empty());
  CHECK(lt::tensor<float>().extents() == lt::extents{0});
}

TEST_CASE("a tensor's copy has its own elements, and a move leaves an empty one") {
  lt::tensor<float> first({2});
  first[1] = 5;
  lt::tensor<float> second;
  second = first;
  first[1] = 6;
  CHECK(second[1] == 5);

  const float* const elements = first.data();
  const lt::tensor<float> third = std::move(first);
  CHECK(third.data() == elements);
  CHECK(first.extents() == lt::extents{0});  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a tensor refuses bad extents, axes and indices") {
  CHECK_THROWS_WITH_AS(lt::tensor<float>({2, -3}), Contains("[2, -3]"), lt::error);
  CHECK_THROWS_WITH_AS(lt::tensor<float>({1LL << 40, 1LL << 40}), Contains("2^48"), lt::error);
  const lt::tensor<float> matrix({2, 3});
  CHECK_THROWS_WITH_AS(matrix.extent(2), "tensor [2, 3] has no axis 2", lt::error);
  CHECK_THROWS_WITH_AS(matrix(0, 3), "the index [0, 3] is outside the tensor [2, 3]", lt::error);
  CHECK_THROWS_AS(matrix(-1, 0), lt::error);
  CHECK_THROWS_AS(matrix(1), lt::error);
  lt::extents full{1, 1, 1, 1, 1, 1};
  CHECK_THROWS_AS(full.push_back(1), lt::error);
}

TEST_CASE("a view is dense unless it is given strides") {
  float cells[24]{};
  CHECK(lt::view(cells, {2, 3, 4}).strides() == lt::strides{12, 4, 1});
  CHECK(lt::view(cells, {2, 3}, lt::strides{1, 2}).strides() == lt::strides{1, 2});
}

}  // namespace
