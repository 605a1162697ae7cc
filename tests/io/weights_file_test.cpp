#include <doctest/doctest.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "io/fixtures.hpp"
#include "loomtile/io.hpp"
#include "loomtile/loomtile.hpp"

namespace io_test::weights_file_test {
namespace {

namespace fs = std::filesystem;
namespace lt = loomtile;
using names = std::vector<std::string>;

std::string with_metadata(const std::string& value) {
  return safetensors(R"({"__metadata__":)" + value + "}");
}

std::string with_entry(const std::string& fields, const std::string& data = "") {
  return safetensors(R"({"w":{)" + fields + "}}", data);
}

TEST_CASE("weights_file reads every type, at any alignment") {
  const scratch_folder folder;
  const lt::weights_file weights = lt::load_weights(folder.write(safetensors_of({
      {"bool", "BOOL", "[3]", bytes_of<std::uint8_t>({1, 0, 1})},
      {"f64", "F64", "[2]", bytes_of<double>({1.5, -2})},
      {"f32", "F32", "[2]", bytes_of<float>({1.5, -2})},
      {"f16", "F16", "[2]", bytes_of<std::uint16_t>({0x3e00, 0xc000})},
      {"bf16", "BF16", "[2]", bytes_of<std::uint16_t>({0x3fc0, 0xc000})},
      {"i8", "I8", "[]", "\xfe"},
      {"i16", "I16", "[]", "\xfe\xff"},
      {"i32", "I32", "[]", "\xfe\xff\xff\xff"},
      {"i64", "I64", "[]", "\xfe\xff\xff\xff\xff\xff\xff\xff"},
      {"empty", "F32", "[0,3]", ""},
      {"u8", "U8", "[]", "\xfe"},
      {"u16", "U16", "[]", "\xfe\xff"},
      {"u32", "U32", "[]", "\xfe\xff\xff\xff"},
      {"u64", "U64", "[]", "\xfe\xff\xff\xff\xff\xff\xff\xff"},
  })));
  CHECK(values_of(weights.read<bool>("bool")) == std::vector{true, false, true});
  for (const char* name : {"f64", "f32", "f16", "bf16"}) {
    CHECK(values_of(weights.read(name, {2})) == std::vector{1.5f, -2.f});
  }
  for (const char* name : {"i8", "i16", "i32", "i64"}) {
    CHECK(weights.read<lt::i32>(name, {})[0] == -2);
  }
  CHECK(weights.read<std::uint64_t>("u8")[0] == 0xfe);
  CHECK(weights.read<std::uint64_t>("u16")[0] == 0xfffe);
  CHECK(weights.read<std::uint64_t>("u32")[0] == 0xfffffffe);
  CHECK(weights.read<std::uint64_t>("u64")[0] == 0xfffffffffffffffe);
  CHECK(weights.read("empty").extents() == lt::extents{0, 3});
}

TEST_CASE("weights_file decodes names, and passes over metadata and unknown keys") {
  const scratch_folder folder;
  const lt::weights_file weights = lt::load_weights(folder.write(safetensors(
      R"( { "\"\\\/\b\f\n\r\t\u0041\u00e9\u20AC\ud83d\ude00é" :
              { "data_offsets" : [ 1 , 2 ] , "note" : [-1.5e+3, true, false, null, {}, []],
                "shape" : [ ] , "dtype" : "U8" },
            "__metadata__": {"format": "pt", "text": "}\"{"},
            "z": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]} }   )",
      "\7\11")));
  const std::string decoded = "\"\\/\b\f\n\r\tAé€😀é";
  CHECK(weights.names() == names{decoded, "z"});
  CHECK(weights.contains("z"));
  CHECK_FALSE(weights.contains("__metadata__"));
  CHECK(weights.read(decoded)[0] == 9);
  CHECK(weights.read("z")[0] == 7);
}

TEST_CASE("weights_file refuses a tensor that it cannot read only when asked for it") {
  const scratch_folder folder;
  const fs::path path = folder.write(safetensors_of({
      {"tiny", "F8_E4M3", "[3]", "abc"},
      {"deep", "U8", "[1,1,1,1,1,1,2]", "ab"},
      {"w", "F32", "[]", bytes_of<float>({4})},
      {"count", "I32", "[]", bytes_of<lt::i32>({300})},
  }));
  const lt::weights_file weights = lt::load_weights(path);
  CHECK(weights.names() == names{"count", "deep", "tiny", "w"});
  CHECK(weights.read("w")[0] == 4);
  check_refusal(path, {"\"tiny\"", "\"F8_E4M3\""}, [&] { weights.read("tiny"); });
  check_refusal(path, {"\"deep\"", "at most 6 axes"}, [&] { weights.read("deep"); });
  check_refusal(path, {"[1, 1, 1, 1, 1, 1, 2]", "[2]"}, [&] { weights.read("deep", {2}); });
  check_refusal(path, {"\"w\" holds f32"}, [&] { weights.read<lt::i8>("w"); });
  check_refusal(path, {"\"count\"", "value 300"}, [&] { weights.read<lt::u8>("count"); });
}

TEST_CASE("weights_file explains a missing or misshapen tensor") {
  const scratch_folder folder;
  const fs::path path = folder.write(safetensors_of({
      {"conv1.bias", "U8", "[2]", "ab"},
      {"conv1.weight", "U8", "[2,3]", "abcdef"},
      {"conv2.weight", "U8", "[3,2]", "abcdef"},
      {"module.fc.weight", "U8", "[1]", "a"},
  }));
  const lt::weights_file weights = lt::load_weights(path);
  CHECK(weights.read("conv1.weight", {lt::dyn, 3}).extents() == lt::extents{2, 3});
  check_refusal(path, {"no tensor \"conv1.bais\"", "nearest name is \"conv1.bias\""},
                [&] { weights.read("conv1.bais"); });
  check_refusal(path, {"nearest name is \"module.fc.weight\""}, [&] { weights.read("fc.weight"); });
  check_refusal(path, {"expected with the extents [3, 2]", "\"conv2.weight\", with the extents"},
                [&] {
                  weights.read("conv3.weight", {3, 2});
                });
  check_refusal(
      path,
      {"\"conv1.weight\" has the extents [2, 3], but [3, 2] are expected", "in another order",
       "nearest other name is \"conv2.weight\", with the extents [3, 2]"},
      [&] {
        weights.read("conv1.weight", {3, 2});
      });
  check_refusal(path, {"nearest name is \"conv1.bias\""}, [&] { weights.read("net.conv1.bias"); });
  check_refusal(path, {"[2], but [2, 1]"}, [&] { weights.read("conv1.bias", {2, 1}); });

  const fs::path bare = folder.write(safetensors("{}"), "bare");
  check_refusal(bare, {"no tensor \"w\", nor any other"},
                [&] { lt::load_weights(bare).read("w"); });
}

TEST_CASE("compile does not take integers for a float param") {
  const scratch_folder folder;
  const fs::path path = folder.write(safetensors_of({{"w", "U8", "[1]", "a"}}));
  constexpr auto x = lt::input<"x", float, 1>;
  constexpr auto y = x + lt::param<"w", float, 1>;
  check_refusal(path, {"\"w\" holds u8", "dequantize"}, [&] {
    static_cast<void>(lt::compile(y, lt::target::reference, lt::load_weights(path)));
  });
}

TEST_CASE("weights_file fetches bytes when asked, from the file that it opened") {
  const scratch_folder folder;
  const std::string bytes = safetensors_of({{"w", "U8", "[]", "a"}});
  const fs::path path = folder.write(bytes);
  const lt::weights_file weights = lt::load_weights(path);

  SUBCASE("changed in place") {
    std::ofstream(path, std::ios::binary) << safetensors_of({{"w", "U8", "[]", "b"}});
    CHECK(weights.read<lt::u8>("w")[0] == 'b');
  }
  SUBCASE("replaced by another file") {
    folder.write("something else");
    CHECK(weights.read<lt::u8>("w")[0] == 'a');
  }
  SUBCASE("cut short") {
    fs::resize_file(path, bytes.size() - 1);
    check_refusal(path, {"truncated after it was opened"}, [&] { weights.read("w"); });
  }
}

TEST_CASE("copies of a weights_file outlive it, and read on several threads") {
  const scratch_folder folder;
  const fs::path path =
      folder.write(safetensors_of({{"a", "U8", "[]", "a"}, {"b", "U8", "[]", "b"}}));
  const std::vector<lt::weights_file> copies(2, lt::load_weights(path));
  const auto count_right = [](const lt::weights_file& weights, const char* name, int* right) {
    for (int i = 0; i < 2000; ++i) *right += weights.read<int>(name)[0] == name[0] ? 1 : 0;
  };
  int right[2] = {};
  std::thread other(count_right, copies[0], "a", &right[0]);
  count_right(copies[1], "b", &right[1]);
  other.join();
  CHECK(right[0] + right[1] == 4000);
}

TEST_CASE("load_weights refuses malformed JSON") {
  check_weights_refused(safetensors("{} x"), {"byte 11", "expected its end"});
  check_weights_refused(safetensors("{\"w"), {"the end of a string"});
  check_weights_refused(with_metadata("{\"a\":1,}"), {"expected a string"});
  check_weights_refused(with_metadata("[1,]"), {"expected a value"});
  check_weights_refused(with_metadata("1."), {"expected a fraction"});
  check_weights_refused(with_metadata("1e"), {"expected an exponent"});
  check_weights_refused(with_metadata("\"\n\""), {"control character"});
  check_weights_refused(with_metadata(R"("\q")"), {"unknown escape"});
  check_weights_refused(with_metadata(R"("\u12g4")"), {"four hexadecimal digits"});
  check_weights_refused(with_metadata(R"("\ud83dx")"), {"lone surrogate"});
  check_weights_refused(with_metadata(R"("\ude00\ude00")"), {"lone surrogate"});
  check_weights_refused(with_entry(R"("dtype":"U8","shape":[0])"), {"\"w\" needs a dtype"});
  check_weights_refused(with_entry(R"("shape":[1.5])"), {"expected `]`"});
  check_weights_refused(with_entry(R"("data_offsets":[-1,0])"), {"a whole number"});
}

TEST_CASE("load_weights refuses a repeated key, however it is spelled") {
  check_weights_refused(safetensors_of({{"w", "U8", "[]", "a"}, {"\\u0077", "U8", "[]", "b"}}),
                        {"\"w\" appears twice"});
  check_weights_refused(with_entry(R"("shape":[],"shape":[])"), {"\"shape\" appears twice"});
  check_weights_refused(with_metadata(R"({"\u001b\"é":"","\u001b\"é":""})"),
                        {R"("\x1b\"\xc3\xa9" appears twice)"});
}

TEST_CASE("load_weights refuses sizes that overflow or lie") {
  check_weights_refused(safetensors_of({{"w", "F32", "[1000000,1000000]", "1234"}}),
                        {"\"w\"", "needs 4000000000000 bytes", "span 4"});
  check_weights_refused(safetensors_of({{"w", "F32", "[4294967296,4294967296]", ""}}), {"2^48"});
  check_weights_refused(with_entry(R"("data_offsets":[0,18446744073709551616])"), {"too large"});
  check_weights_refused(with_entry(R"("dtype":"X","shape":[],"data_offsets":[0,9000000000])"),
                        {"truncated", "\"w\""});
  check_weights_refused(with_entry(R"("dtype":"X","shape":[],"data_offsets":[1,0])", "a"),
                        {"ends before it begins"});
  check_weights_refused(with_entry(R"("dtype":"U8","shape":[],"data_offsets":[1,2])", "ab"),
                        {"no tensor owns"});
  check_weights_refused(safetensors_of({{"w", "U8", "[]", "a"}}) + "b", {"no tensor owns"});
  check_weights_refused(safetensors(R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},
                                        "b":{"dtype":"U8","shape":[2],"data_offsets":[1,3]}})",
                                    "abc"),
                        {"\"b\" overlaps \"a\""});
}

TEST_CASE("load_weights holds to its limits") {
  const scratch_folder folder;
  const auto nested = [](std::size_t arrays) {
    return with_metadata(std::string(arrays, '[') + std::string(arrays, ']'));
  };
  CHECK(lt::load_weights(folder.write(nested(31))).names().empty());
  check_weights_refused(nested(32), {"limit of 32"});
  check_weights_refused(nested(1000000), {"limit of 32"});

  const auto of_rank = [](int rank) {
    std::string shape = "[1";
    while (--rank > 0) shape += ",1";
    return safetensors_of({{"w", "U8", shape + "]", "a"}});
  };
  CHECK(lt::load_weights(folder.write(of_rank(64))).contains("w"));
  check_weights_refused(of_rank(65), {"over 64 axes"});

  check_weights_refused(bytes_of<std::uint64_t>({1 << 24}) + "{}", {"truncated"});
  check_weights_refused(bytes_of<std::uint64_t>({(1 << 24) + 1}) + "{}", {"limit of 16777216"});
  check_weights_refused(std::string(8, '\xff') + "{\"w\"", {"18446744073709551615 bytes"});
  check_weights_refused(safetensors_of({{std::string(5000, 'n'), "U8", "[]", ""}}),
                        {"nnn\"... is u8[]"});
}

}  // namespace
}  // namespace io_test::weights_file_test
