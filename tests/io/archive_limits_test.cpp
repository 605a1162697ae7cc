// Compressed archives whose sizes lie or pass a limit.
#include <doctest/doctest.h>
#include <sys/resource.h>

#include <cstdint>
#include <loomtile/zlib.hpp>
#include <string>

#include "io/fixtures.hpp"
#include "io/zip_writer.hpp"

namespace io_test::archive_limits_test {
namespace {

namespace lt = loomtile;

/// An archive of one array `w` that claims `elements` bytes, and has `present` zeros.
std::string archive_claiming(std::uint64_t elements, std::size_t present, std::size_t filler) {
  const std::string header = npy("|u1", "(" + std::to_string(elements) + ",)", "");
  zip_entry member = deflated("w.npy", header + std::string(present, '\0'));
  member.packed.append(filler, '\0');
  member.size = 0xFFFFFFFF;
  member.extra = field(1, 2) + field(8, 2) + field(header.size() + elements, 8);
  return zip_of({member});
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
}  // namespace io_test::archive_limits_test
