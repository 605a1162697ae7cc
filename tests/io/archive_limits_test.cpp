// Compressed archives whose sizes lie or pass a limit.
#include <doctest/doctest.h>
#include <sys/resource.h>

#include <cstdint>
#include <loomtile/zlib.hpp>
#include <string>

#include "io/fixtures.hpp"

namespace io_test {
namespace {

namespace lt = loomtile;

std::string field(std::uint64_t value, std::size_t width) {
  return bytes_of<std::uint64_t>({value}).substr(0, width);
}

/// An archive of one array `w` that claims `elements` bytes, and has `present` zeros.
std::string archive_claiming(std::uint64_t elements, std::size_t present, std::size_t filler) {
  const std::string header = npy("|u1", "(" + std::to_string(elements) + ",)", "");
  const std::string plain = header + std::string(present, '\0');
  std::string packed(compressBound(plain.size()), '\0');
  uLongf length = packed.size();
  const auto* const bytes = reinterpret_cast<const Bytef*>(plain.data());
  REQUIRE(compress(reinterpret_cast<Bytef*>(packed.data()), &length, bytes, plain.size()) == Z_OK);
  packed = packed.substr(2, length - 6) + std::string(filler, '\0');  // without zlib's own frame

  const std::string shared = field(0, 2) + field(8, 2) + field(0, 4) +
                             field(crc32_z(0, bytes, plain.size()), 4) + field(packed.size(), 4) +
                             field(0xFFFFFFFF, 4) + field(5, 2) + field(12, 2);
  const std::string name = "w.npy" + field(1, 2) + field(8, 2) + field(header.size() + elements, 8);
  const std::string member = "PK\3\4" + field(45, 2) + shared + name + packed;
  const std::string directory = "PK\1\2" + field(0, 4) + shared + std::string(14, '\0') + name;
  return member + directory + "PK\5\6" + field(0, 4) + field(1, 2) + field(1, 2) +
         field(directory.size(), 4) + field(member.size(), 4) + field(0, 2);
}

long peak_kilobytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

TEST_CASE("a compressed member that claims more than it has gets no memory for it") {
  const scratch_folder folder;
  const auto read = [&](const std::string& archive) {
    return lt::load_weights(folder.write(archive), lt::with_zlib).read<lt::u8>("w");
  };
  CHECK(read(archive_claiming(100'000, 100'000, 0)).size() == 100'000);

  const long before = peak_kilobytes();
  const auto path = folder.path() / "sample";
  check_refusal(path, {"ends too soon"},
                [&] { read(archive_claiming(2'000'000'000, 999, 2'000'000)); });
  check_refusal(path, {"claims"}, [&] { read(archive_claiming(2'000'000'000, 999, 0)); });
  check_refusal(path, {"over the limit of 4294967296"},
                [&] { read(archive_claiming(5'000'000'000, 999, 5'000'000)); });
  CHECK(peak_kilobytes() - before < 500'000);
}

}  // namespace
}  // namespace io_test
