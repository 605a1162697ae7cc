#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "io/fixtures.hpp"
#include "loomtile/io.hpp"

namespace io_test::load_npy_test {
namespace {

namespace lt = loomtile;

template <class T = float>
lt::tensor<T> load(const std::string& bytes) {
  return lt::load_npy<T>(scratch_folder().write(bytes));
}

template <class Stored>
void check_limits_of(const std::string& code) {
  CAPTURE(code);
  using limits = std::numeric_limits<Stored>;
  const std::vector<Stored> values{limits::lowest(), 0, 1, 100, limits::max()};
  for (const std::string& file : {npy('<' + code, "(5,)", bytes_of(values)),
                                  npy('>' + code, "(5,)", bytes_of(values, std::endian::big)),
                                  npy('=' + code, "(5,)", bytes_of(values, std::endian::native))}) {
    CHECK(values_of(load<Stored>(file)) == values);
    CHECK(values_of(load<double>(file)) == std::vector<double>(values.begin(), values.end()));
  }
}

TEST_CASE("load_npy reads every type in either byte order") {
  check_limits_of<std::int8_t>("i1");
  check_limits_of<std::int16_t>("i2");
  check_limits_of<std::int32_t>("i4");
  check_limits_of<std::int64_t>("i8");
  check_limits_of<std::uint8_t>("u1");
  check_limits_of<std::uint16_t>("u2");
  check_limits_of<std::uint32_t>("u4");
  check_limits_of<std::uint64_t>("u8");
  check_limits_of<float>("f4");
  check_limits_of<double>("f8");
}

TEST_CASE("load_npy gives every half its exact value") {
  std::vector<std::uint16_t> halves(65536);
  std::iota(halves.begin(), halves.end(), std::uint16_t{0});
  const lt::tensor<float> loaded = load(npy("<f2", "(65536,)", bytes_of(halves)));
  int wrong = 0;
  for (const int bits : halves) {
    const int exponent = bits / 1024 % 32;
    const int fraction = bits % 1024;
    const double value = loaded[bits];
    const double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    const bool right = exponent < 31   ? std::abs(value) == size
                       : fraction == 0 ? std::isinf(value)
                                       : std::isnan(value);
    if (!right || std::signbit(value) != (bits >= 32768)) ++wrong;
  }
  CHECK(wrong == 0);
}

TEST_CASE("load_npy takes any byte but zero for a true bool") {
  const std::string file = npy("|b1", "(3,)", bytes_of<std::uint8_t>({0, 1, 200}));
  CHECK(values_of(load<bool>(file)) == std::vector{false, true, true});
  CHECK(values_of(load<lt::i8>(file)) == std::vector<lt::i8>{0, 1, 1});
  CHECK(values_of(load(file)) == std::vector{0.f, 1.f, 1.f});
}

TEST_CASE("load_npy rounds to float once") {
  // Through a double, this would become a tie and go down to 2^60.
  const std::int64_t above_tie = (1LL << 60) + (1LL << 36) + 1;
  CHECK(load(npy("<i8", "()", bytes_of<std::int64_t>({above_tie})))[0] == 0x1.000002p60f);
  CHECK(values_of(load(npy("<f8", "(2,)", bytes_of<double>({0.1, -1e300})))) ==
        std::vector{0.1f, -std::numeric_limits<float>::infinity()});
}

TEST_CASE("load_npy converts integers that fit, and refuses others and floats") {
  const auto i64 = [](std::int64_t value) { return npy("<i8", "()", bytes_of<lt::i64>({value})); };
  CHECK(load<lt::u8>(i64(255))[0] == 255);
  CHECK(load<lt::i8>(i64(-128))[0] == -128);
  CHECK(load<bool>(i64(1))[0]);
  CHECK(load<lt::i64>(npy("<i2", "()", bytes_of<std::int16_t>({-2})))[0] == -2);
  check_npy_refused<lt::u8>(i64(256), {"value 256", "range of u8"});
  check_npy_refused<lt::i8>(i64(128), {"value 128", "range of i8"});
  check_npy_refused<lt::i8>(i64(-129), {"value -129", "range of i8"});
  check_npy_refused<std::uint64_t>(i64(-1), {"value -1", "range of u64"});
  check_npy_refused<bool>(i64(2), {"value 2", "range of bool"});
  check_npy_refused<lt::i64>(npy("<u8", "()", std::string(8, '\xff')),
                             {"value 18446744073709551615", "range of i64"});
  check_npy_refused<lt::i32>(npy("<f4", "()", bytes_of<float>({1})), {"holds f32", "to i32"});
}

TEST_CASE("load_npy reorders a Fortran array that is longer than a chunk") {
  std::vector<std::int32_t> stored;
  for (int k = 0; k < 41; ++k) {
    for (int j = 0; j < 37; ++j) {
      for (int i = 0; i < 29; ++i) stored.push_back((i * 37 + j) * 41 + k);
    }
  }
  std::vector<std::int32_t> expected(stored.size());
  std::iota(expected.begin(), expected.end(), 0);
  const auto loaded = load<lt::i32>(npy("<i4", "(29, 37, 1, 41)", bytes_of(stored), true));
  CHECK(loaded.extents() == lt::extents{29, 37, 1, 41});
  CHECK(values_of(loaded) == expected);
}

TEST_CASE("load_npy reads rank 0, rank 6 and empty arrays in either axis order") {
  for (const bool fortran : {false, true}) {
    const lt::tensor<float> scalar = load(npy("<f4", "()", bytes_of<float>({2.5f}), fortran));
    CHECK(scalar.rank() == 0);
    CHECK(values_of(scalar) == std::vector{2.5f});
    CHECK(load(npy("<f4", "(3, 0)", "", fortran)).extents() == lt::extents{3, 0});
    CHECK(load(npy("|u1", "(1, 1, 1, 1, 1, 2)", "ab", fortran))(0, 0, 0, 0, 0, 1) == 98);
  }
}

TEST_CASE("load_npy reads each version, and dictionaries as other writers spell them") {
  const std::string data = bytes_of<float>({1, 2});
  const std::string usual = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }";
  for (const std::string& file : {
           npy_with_header(usual + std::string(70000, ' '), data, 2),
           npy_with_header(usual, data, 3),
           npy_with_header(R"({"shape":(2,),"fortran_order":False,"descr":"<f4"})", data),
           npy_with_header("{ u'descr' : u'<f4',\r\n'fortran_order':True, 'shape':( 2L, )}", data),
       }) {
    CHECK(values_of(load(file)) == std::vector{1.f, 2.f});
  }
}

TEST_CASE("load_npy takes NumPy's other names for a type") {
  // Each with what `numpy.dtype(name).str` gives.
  constexpr std::pair<const char*, const char*> names[] = {
      {"<f", "<f4"},   {">f", ">f4"},    {"f", "<f4"},     {"float32", "<f4"}, {"single", "<f4"},
      {"=d", "<f8"},   {"float", "<f8"}, {"<e", "<f2"},    {"half", "<f2"},    {"?", "|b1"},
      {"bool", "|b1"}, {"b", "|i1"},     {"|B", "|u1"},    {"uint8", "|u1"},   {">h", ">i2"},
      {"<H", "<u2"},   {"<i", "<i4"},    {"intc", "<i4"},  {"I", "<u4"},       {"<l", "<i8"},
      {"int", "<i8"},  {">Q", ">u8"},    {"uint64", "<u8"}};
  const scratch_folder folder;
  for (const auto& [name, usual] : names) {
    const std::string bytes("\xc1\x82\x93\xa4\xb5\xc6\xd7\xc8",
                            static_cast<std::size_t>(usual[2] - '0'));
    const double expected = lt::load_npy<double>(folder.write(npy(usual, "()", bytes)))[0];
    CHECK_MESSAGE(lt::load_npy<double>(folder.write(npy(name, "()", bytes)))[0] == expected,
                  std::string(name));
  }
  for (const char* other : {"g", "F", "c", "float3", "f float32", " ", "complex64"})
    check_npy_refused(npy(other, "()", "1234"), {"element type"});
}

TEST_CASE("load_npy names the element types that it does not read") {
  check_npy_refused(npy("|O", "(1,)", "\x80\x03."), {"pickled Python objects"});
  check_npy_refused(npy("<c8", "(1,)", "12345678"), {"element type \"<c8\""});
  check_npy_refused(npy("<f16", "(0,)", ""), {"element type \"<f16\""});
  check_npy_refused(npy("<", "(1,)", "12"), {"element type \"<\""});
  check_npy_refused(npy_with_header("{'descr': [('x', '<f4')]}"), {"structured array"});
}

TEST_CASE("load_npy refuses a malformed header") {
  check_npy_refused(npy_with_header("{}", "", 4), {"version 4.0"});
  check_npy_refused(npy_with_header(""), {"byte 10", "expected `{`, found its end"});
  check_npy_refused(npy_with_header("{'descr"), {"the end of a string"});
  check_npy_refused(npy_with_header("{'descr': '<f4', 'shape': ()}", "1234"),
                    {"\"fortran_order\" is missing"});
  check_npy_refused(npy_with_header("{'shape': (), 'shape': ()}"), {"\"shape\" appears twice"});
  check_npy_refused(npy_with_header("{'fortran_order': 0}"), {"True or False"});
  check_npy_refused(npy_with_header("{'\x1b[2J\n': 1}"), {R"("\x1b[2J\x0a" is unknown)"});
  check_npy_refused(npy("<f4", "(-1,)", ""), {"a whole number"});
  check_npy_refused(npy("<f4", "(2 3)", ""), {"expected `)`"});
  check_npy_refused(npy("<f4", "(0,)} {", ""), {"expected its end"});
}

TEST_CASE("load_npy refuses sizes that overflow, lie or pass a limit") {
  check_npy_refused(npy("<f4", "(1000000, 1000000)", "1234"),
                    {"truncated", "f32[1000000, 1000000]"});
  check_npy_refused(npy("<f4", "(4294967296, 4294967296)", ""), {"limit of 2^48"});
  check_npy_refused(npy("<f4", "(0, 4294967296, 4294967296)", ""), {"limit of 2^48"});
  check_npy_refused(npy("<f4", "(18446744073709551617,)", "1234"), {"too large"});
  check_npy_refused(npy("|u1", "(1, 1, 1, 1, 1, 1, 1)", "x"), {"at most 6 axes"});
  check_npy_refused(npy("|u1", "(1,)", "xy"), {"the file goes on"});
  check_npy_refused(std::string("\x93NUMPY\2\0\xff\xff\xff\xff", 12),
                    {"header of 4294967295 bytes", "limit of 1048576"});
}

}  // namespace
}  // namespace io_test::load_npy_test
