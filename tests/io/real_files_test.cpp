// Files written by NumPy and safetensors, against what those libraries read back from them.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "io/fixtures.hpp"
#include "loomtile/zlib.hpp"
#include "support/shared_data.hpp"

namespace io_test::real_files_test {
namespace {

namespace fs = std::filesystem;
namespace lt = loomtile;

fs::path samples() { return support::shared_data().value_or("") / "file-formats"; }

std::vector<support::tsv_row> rows_of(const char* extension) {
  std::vector<support::tsv_row> rows = support::read_tsv(samples() / "expected.tsv");
  std::erase_if(rows, [&](const auto& row) { return !row.at("file").ends_with(extension); });
  REQUIRE_FALSE(rows.empty());
  return rows;
}

template <class T>
lt::tensor<T> read(const support::tsv_row& row) {
  const fs::path path = samples() / row.at("file");
  if (path.extension() == ".npy") return lt::load_npy<T>(path);
  return lt::load_weights(path, lt::with_zlib).read<T>(row.at("tensor"));
}

bool same_number(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

void check_row(const support::tsv_row& row) {
  INFO(row.at("file"), " ", row.at("tensor"));
  const lt::tensor<double> wide = read<double>(row);
  const lt::tensor<float> narrow = read<float>(row);
  std::string shape = "[";
  for (const lt::index_t extent : wide.extents()) {
    if (shape.size() > 1) shape += ',';
    shape += std::to_string(extent);
  }
  REQUIRE(shape + ']' == row.at("shape"));

  const std::vector<std::string> values = support::split(row.at("values"), ',');
  const std::size_t listed = std::min<std::size_t>(wide.size(), 24);
  for (std::size_t i = 0; i < listed; ++i) {
    const double expected = std::strtod(values.at(i).c_str(), nullptr);
    CHECK(same_number(wide[i], expected));
    CHECK(same_number(narrow[i], static_cast<float>(expected)));
  }
  if (row.at("dtype").find_first_of("fF") != std::string::npos) {
    CHECK(same_number(std::accumulate(wide.begin(), wide.end(), 0.0), std::stod(row.at("sum"))));
    return;
  }
  const lt::tensor<lt::i64> exact = read<lt::i64>(row);
  for (std::size_t i = 0; i < listed; ++i) CHECK(exact[i] == std::stoll(values.at(i)));
  std::uint64_t sum = 0;  // unsigned, because a partial sum may wrap
  for (const lt::i64 value : exact) sum += static_cast<std::uint64_t>(value);
  CHECK(static_cast<lt::i64>(sum) == std::stoll(row.at("sum")));
}

TEST_CASE("load_npy reads NumPy's files" * support::needs_shared_data()) {
  for (const support::tsv_row& row : rows_of(".npy")) {
    if (row.at("sum") == "REFUSE") {
      check_refusal(samples() / row.at("file"), {"pickled"}, [&] { read<float>(row); });
    } else {
      check_row(row);
    }
  }
}

TEST_CASE("load_weights reads safetensors' files" * support::needs_shared_data()) {
  for (const support::tsv_row& row : rows_of(".safetensors")) check_row(row);
}

TEST_CASE("load_weights reads NumPy's archives, and says what compressed ones need" *
          support::needs_shared_data()) {
  for (const support::tsv_row& row : rows_of(".npz")) check_row(row);
  CHECK(lt::load_weights(samples() / "npz/savez.npz").names().size() == 2);
  const fs::path compressed = samples() / "npz/savez_compressed.npz";
  check_refusal(compressed, {"is compressed", "with_zlib"}, [&] { lt::load_weights(compressed); });
}

TEST_CASE("an archive that is cut or changed at any byte is refused, or reads the same" *
          support::needs_shared_data()) {
  const scratch_folder folder;
  for (const bool compressed : {false, true}) {
    const fs::path original =
        samples() / (compressed ? "npz/savez_compressed.npz" : "npz/savez.npz");
    const std::string bytes = contents_of(original);
    const lt::tensor<float> expected =
        lt::load_weights(original, lt::with_zlib).read("conv1.weight");
    for (std::size_t at = 4; at < bytes.size(); ++at) {
      check_weights_refused(bytes.substr(0, at), {"truncated"});
      std::string changed = bytes;
      changed[at] = static_cast<char>(changed[at] ^ (at % 2 == 0 ? 0x01 : 0xF0));
      try {
        const lt::tensor<float> found =
            lt::load_weights(folder.write(changed), lt::with_zlib).read("conv1.weight");
        CHECK(std::ranges::equal(found, expected));
      } catch (const lt::error& fault) {
        CHECK(std::string(fault.what()).starts_with(folder.path().string()));
      }
    }
  }
}

TEST_CASE("save_npy reproduces NumPy's files" * support::needs_shared_data()) {
  const scratch_folder folder;
  for (const std::string kind : {"", "_rank0", "_rank1", "_nchw", "_empty", "_special"}) {
    const fs::path original = samples() / "npy" / ("float32" + kind + ".npy");
    lt::save_npy(folder.path() / "copy.npy", lt::load_npy(original));
    CHECK(contents_of(folder.path() / "copy.npy") == contents_of(original));
  }
}

}  // namespace
}  // namespace io_test::real_files_test
