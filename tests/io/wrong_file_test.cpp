#include <doctest/doctest.h>
#include <sys/stat.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "io/fixtures.hpp"
#include "loomtile/io.hpp"

namespace io_test::wrong_file_test {
namespace {

namespace fs = std::filesystem;
namespace lt = loomtile;
using namespace std::string_view_literals;

void check_both_refuse(const fs::path& path, std::string_view cause) {
  check_refusal(path, {cause}, [&] { lt::load_npy(path); });
  check_refusal(path, {cause}, [&] { lt::load_weights(path); });
}

TEST_CASE("the readers name a path that is not a file") {
  const scratch_folder folder;
  check_both_refuse(folder.path() / "absent.npy", "No such file");
  check_both_refuse(folder.path(), "is a folder");
  CHECK_THROWS_WITH_AS(lt::load_npy(""), "cannot open a file whose path is empty", lt::error);

  const fs::path pipe = folder.path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  check_both_refuse(pipe, "not a regular file");
  check_refusal(pipe, {"not a regular file"}, [&] { lt::save_npy(pipe, lt::tensor<float>()); });
  CHECK(fs::is_fifo(pipe));
}

TEST_CASE("the readers name a file of another format") {
  constexpr std::pair<std::string_view, std::string_view> files[] = {
      {"", "is empty"},
      {"PK\3\4\0\0\10\10\0\0\0\0archive/data.pkl"sv, "zip archive"},
      {"PK\5\6\0\0\0\0\0\0\0\0"sv, ".npz"},
      {"\x80\2\x8a\nl\xfc\x9c\x46\xf9 j\xa8P\x19.", "pickle"},
      {"\x80\4\x95\n\0\0\0\0\0\0\0}\x94."sv, "pickle"},
      {"(dp0\nVw\np1\nI1\ns.", "pickle"},
      {"\x1f\x8b\10\0\0\0\0\0\0\3abc"sv, "gzip"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "Git LFS"},
      {"\x89HDF\r\n\x1a\n\0\0\0\0"sv, "HDF5"},
      {"\x08\x07\x12\x07pytorch", "loomtile-import"},
      {"<!DOCTYPE html>\n<html>", "web page"},
      {"{\n  \"weight_map\": {}\n}", "JSON"},
      {"1,2,3\r\n\x1b\xff\\4,5,6", R"(begins with "1,2,3\x0d\x0a\x1b\xff\\4,5,6")"},
  };
  const scratch_folder folder;
  for (const auto& [bytes, cause] : files) check_both_refuse(folder.write(bytes), cause);
}

TEST_CASE("each reader points to the other") {
  check_weights_refused(npy("|u1", "()", "a"), {"is a .npy file", "load_npy"});
  check_npy_refused(safetensors("{}"), {"is a safetensors file", "load_weights"});
}

TEST_CASE("a safetensors header whose size looks like a magic number is read") {
  const scratch_folder folder;
  for (const std::size_t size : {0x0280U, 0x0480U, 0x8b1fU, 0x227bU}) {
    std::string header = R"({"w":{"dtype":"U8","shape":[],"data_offsets":[0,1]}})";
    header.resize(size, ' ');
    CHECK(lt::load_weights(folder.write(safetensors(header, "\5"))).read("w")[0] == 5);
  }
}

TEST_CASE("a file cut at any byte is called truncated") {
  const std::string array = npy("<f4", "(2,)", "12345678");
  for (std::size_t size = 1; size < array.size(); ++size) {
    check_npy_refused(array.substr(0, size), {"truncated"});
  }
  const std::string weights = safetensors_of({{"a", "F32", "[]", "1234"}, {"b", "U8", "[]", "5"}});
  for (std::size_t size = 1; size < weights.size(); ++size) {
    check_weights_refused(weights.substr(0, size), {"truncated"});
  }
}

}  // namespace
}  // namespace io_test::wrong_file_test
