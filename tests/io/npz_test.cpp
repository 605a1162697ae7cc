// Archives that hold more than plain arrays.
#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <loomtile/zlib.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/fixtures.hpp"
#include "io/zip_writer.hpp"

namespace io_test::npz_test {
namespace {

namespace lt = loomtile;
using names = std::vector<std::string>;

std::string pair_of(float first, float second) {
  return npy("<f4", "(2,)", bytes_of<float>({first, second}));
}

struct archive {
  /// Checks that `w` is {1, 2}, wherever it stands among `others`.
  lt::weights_file open_beside(std::vector<zip_entry> others) const {
    others.push_back(stored("w.npy", pair_of(1, 2)));
    CHECK(values_of(open(others).read("w")) == std::vector<float>{1, 2});
    std::swap(others.front(), others.back());
    lt::weights_file weights = open(others);
    CHECK(values_of(weights.read("w")) == std::vector<float>{1, 2});
    return weights;
  }

  lt::weights_file open(const std::vector<zip_entry>& entries) const {
    return lt::load_weights(folder.write(zip_of(entries)));
  }

  scratch_folder folder;
  std::filesystem::path path = folder.path() / "sample";
};

TEST_CASE_FIXTURE(archive, "members that are no arrays are not tensors") {
  const std::string attributes("\0\5\26\7\0\2\0\0Mac OS X        ", 24);
  const lt::weights_file weights = open_beside(
      {stored("config.json", "{\"a\": 1}"), deflated("README", "words"), stored("folder/", ""),
       stored("__MACOSX/", ""), deflated("__MACOSX/._w.npy", attributes),
       stored("._w.npy", attributes), stored("notes/data.pkl", "\x80\x04."), stored("w", "text")});
  CHECK(weights.names() == names{"w"});
  check_refusal(path, {"\"config.json\"", "JSON text"}, [&] { weights.read("config.json"); });
}

TEST_CASE_FIXTURE(archive, "an array that cannot be read matters only when it is asked for") {
  const auto check_cause = [&](const zip_entry& bad, std::string_view cause) {
    CAPTURE(cause);
    const lt::weights_file weights = open_beside({bad});
    CHECK(weights.names() == names{"bad", "w"});
    check_refusal(path, {"\"bad.npy\"", cause}, [&] { weights.read("bad", {2}); });
    check_refusal(path, {"\"bad\", which cannot be read"}, [&] { weights.read("bed"); });
  };
  const auto changed = [](std::uint64_t zip_entry::*part, std::uint64_t value) {
    zip_entry entry = stored("bad.npy", pair_of(3, 4));
    entry.*part = value;
    return entry;
  };
  check_cause(stored("bad.npy", npy_with_header("{'descr': [('x', '<f4')]}")), "structured");
  check_cause(stored("bad.npy", npy("|O", "()", "\x80\x04.")), "pickled");
  check_cause(stored("bad.npy", npy("<U1", "(1,)", "a   ")), "\"<U1\"");
  check_cause(stored("bad.npy", npy("<f4", "(2,)", "1234")), "truncated");
  check_cause(stored("bad.npy", ""), "is empty");
  check_cause(stored("bad.npy", "version https://git-lfs.github.com/spec/v1"), "Git LFS");
  check_cause(deflated("bad.npy", pair_of(3, 4)), "with_zlib");
  check_cause(changed(&zip_entry::method, 12), "bzip2");
  check_cause(changed(&zip_entry::method, 77), "method 77");
  check_cause(changed(&zip_entry::flags, 1), "encrypted");
  check_cause(changed(&zip_entry::size, 5), "claims 5 bytes");
}

TEST_CASE_FIXTURE(archive, "extra fields may be padded") {
  for (std::size_t padding = 1; padding < 9; ++padding) {
    zip_entry padded = stored("v.npy", pair_of(3, 4));
    padded.extra = field(0x5455, 2) + field(1, 2) + "x" + std::string(padding, '\0');
    CHECK(open_beside({padded}).read("v")[1] == 4);
  }
}

TEST_CASE_FIXTURE(archive, "an array needs no suffix, and the last of one name counts") {
  const lt::weights_file weights =
      open({stored("a.npy", pair_of(1, 2)), stored("net/b", pair_of(3, 4)),
            stored("._c.npy", pair_of(5, 6)), stored("a.npy", pair_of(7, 8))});
  CHECK(weights.names() == names{"._c", "a", "net/b"});
  CHECK(weights.read("a")[0] == 7);
  CHECK(weights.read("net/b")[0] == 3);
}

TEST_CASE_FIXTURE(archive, "members that share bytes are not read") {
  std::string bytes = zip_of({stored("a.npy", pair_of(1, 2)), stored("b.npy", pair_of(1, 2))});
  bytes.replace(bytes.rfind("b.npy") - 4, 4, field(0, 4));
  const lt::weights_file weights = lt::load_weights(folder.write(bytes));
  for (const char* name : {"a", "b"})
    check_refusal(path, {"overlaps"}, [&] { weights.read(name); });
}

TEST_CASE_FIXTURE(archive, "an archive with no array to read says what it is") {
  CHECK(open({}).names().empty());
  check_weights_refused(
      zip_of({stored("model/data.pkl", "\x80\x02."), stored("model/data/0", "1")}),
      {"PyTorch .pt", "safetensors.torch"});
  check_weights_refused(zip_of({stored("photo.jpg", "")}), {"not an .npz", "\"photo.jpg\""});
  check_weights_refused(zip_of({stored("folder/", ""), deflated("w.npy", pair_of(1, 2))}),
                        {"is compressed", "with_zlib"});
}

}  // namespace
}  // namespace io_test::npz_test
