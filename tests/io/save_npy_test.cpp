#include <doctest/doctest.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "io/fixtures.hpp"
#include "loomtile/io.hpp"

namespace io_test::save_npy_test {
namespace {

namespace fs = std::filesystem;
namespace lt = loomtile;

/// While this lives, a write past `bytes` fails, as on a full disk.
class file_size_limit {
 public:
  explicit file_size_limit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    REQUIRE(getrlimit(RLIMIT_FSIZE, &before_) == 0);
    const rlimit lowered{bytes, before_.rlim_max};
    REQUIRE(setrlimit(RLIMIT_FSIZE, &lowered) == 0);
  }
  file_size_limit(const file_size_limit&) = delete;
  file_size_limit& operator=(const file_size_limit&) = delete;
  ~file_size_limit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

std::string saved(const auto& values) {
  const scratch_folder folder;
  lt::save_npy(folder.path() / "out.npy", values);
  CHECK(folder.entries() == 1);
  return contents_of(folder.path() / "out.npy");
}

/// A file as NumPy writes it, with its data at byte 128.
std::string numpy_file(const std::string& type, const std::string& shape, const std::string& data) {
  std::string header =
      "{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + ", }";
  header.resize(117, ' ');
  return npy_with_header(header + '\n', data);
}

TEST_CASE("save_npy writes the bytes that NumPy writes") {
  lt::tensor<float> matrix({2, 3});
  std::iota(matrix.begin(), matrix.end(), 1.f);
  CHECK(saved(matrix) == numpy_file("<f4", "(2, 3)", bytes_of<float>({1, 2, 3, 4, 5, 6})));
  const bool flags[] = {true, false};
  CHECK(saved(lt::view(flags, {2})) == numpy_file("|b1", "(2,)", bytes_of<lt::u8>({1, 0})));
  std::int64_t scalar = -7;
  CHECK(saved(lt::view(&scalar, {})) == numpy_file("<i8", "()", bytes_of<lt::i64>({-7})));
  CHECK(saved(lt::tensor<lt::u8>()) == numpy_file("|u1", "(0,)", ""));
  CHECK(saved(lt::view<double>(nullptr, {2, 0}, {9, 9})) == numpy_file("<f8", "(2, 0)", ""));
}

TEST_CASE("save_npy writes a strided view in logical order") {
  const lt::u8 grid[] = "abcdefghijkl";
  CHECK(saved(lt::view(grid + 5, {2, 2}, {4, 1})) == numpy_file("|u1", "(2, 2)", "fgjk"));
  CHECK(saved(lt::view(grid, {3, 2}, {1, 3})) == numpy_file("|u1", "(3, 2)", "adbecf"));
  CHECK(saved(lt::view(grid + 11, {2, 2}, {-4, -1})) == numpy_file("|u1", "(2, 2)", "lkhg"));
  CHECK(saved(lt::view(grid, {2, 3}, {0, 1})) == numpy_file("|u1", "(2, 3)", "abcabc"));

  std::vector<std::int32_t> ramp(40001);
  std::iota(ramp.begin(), ramp.end(), 0);
  CHECK(saved(lt::view(&ramp.back(), {ramp.size()}, {-1})) ==
        numpy_file("<i4", "(40001,)", bytes_of<std::int32_t>({ramp.rbegin(), ramp.rend()})));
}

TEST_CASE("save_npy refuses a bad view before it writes") {
  const scratch_folder folder;
  const fs::path path = folder.write("old");
  float data[4] = {};
  const auto check = [&](const lt::tensor_view<float>& view, std::string_view cause) {
    check_refusal(path, {cause}, [&] { lt::save_npy(path, view); });
  };
  check(lt::view<float>(nullptr, {2}), "null pointer");
  check(lt::view(data, {2, 2}, {1}), "strides [1] need one entry for each of the extents [2, 2]");
  check(lt::view(data, {2, -3}), "must not be negative");
  check(lt::view(data, {1LL << 40, 1LL << 40}), "over 2^48");
  check(lt::view(data, {2}, {std::numeric_limits<lt::index_t>::min()}), "span over 2^48");
  check(lt::view(data, {2, 2}, {1LL << 48, 1}), "span over 2^48");
  CHECK(contents_of(path) == "old");
  CHECK(folder.entries() == 1);
}

TEST_CASE("save_npy leaves the old file whole when a write fails") {
  const scratch_folder folder;
  const fs::path path = folder.write("old");
  // The small one fails only when its buffer is flushed.
  for (const int size : {10, 100000}) {
    check_refusal(path, {"cannot be written", "too large"}, [&] {
      const file_size_limit limit(100);
      lt::save_npy(path, lt::tensor<float>(lt::extents{size}));
    });
    CHECK(contents_of(path) == "old");
    CHECK(folder.entries() == 1);
  }
}

TEST_CASE("save_npy says why a path cannot be written") {
  const scratch_folder folder;
  const auto check = [](const fs::path& path, std::string_view cause) {
    check_refusal(path, {cause}, [&] { lt::save_npy(path, lt::tensor<float>()); });
  };
  check(folder.path(), "is a folder");
  check(folder.path() / "absent" / "out.npy", "No such file");
  check(folder.path() / std::string(300, 'x'), "too long");
  CHECK(folder.entries() == 0);
  fs::create_symlink("loop", folder.path() / "loop");
  check(folder.path() / "loop", "form a loop");
  CHECK_THROWS_WITH_AS(lt::save_npy("", lt::tensor<float>()),
                       "cannot write a file whose path is empty", lt::error);
}

TEST_CASE("save_npy keeps links, permissions and another writer's draft") {
  const scratch_folder folder;
  const fs::path path = folder.write("old");
  const fs::path draft = folder.write("in progress", ".loomtile-0.partial");
  const fs::path link = folder.path() / "link";
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owner_only);
  fs::create_symlink(path.filename(), link);

  lt::save_npy(link, lt::tensor<float>(lt::extents{3}));
  CHECK(lt::load_npy(path).extents() == lt::extents{3});
  CHECK(fs::is_symlink(link));
  CHECK(fs::status(path).permissions() == owner_only);
  CHECK(contents_of(draft) == "in progress");
  CHECK(folder.entries() == 3);
}

}  // namespace
}  // namespace io_test::save_npy_test
