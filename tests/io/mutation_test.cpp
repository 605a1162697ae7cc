// Seeded damage to valid files. A reader may accept the result or throw a loomtile::error, and
// nothing else. The sanitizers watch the rest.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <iterator>
#include <random>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "io/fixtures.hpp"
#include "loomtile/io.hpp"

namespace io_test::mutation_test {
namespace {

namespace fs = std::filesystem;
namespace lt = loomtile;

constexpr int rounds = 10000;

std::string mutated(std::string text, std::mt19937& random) {
  static const std::vector<std::string> tokens = [] {
    std::istringstream words(R"(0 1 - , : [ ] { } ( ) ' " \ \u \ud800 L e True null > f2 b1 i8
                                BF16 BOOL 4294967296 281474976710656 999999999999999999
                                9223372036854775808 1,1,1,1,1,)");
    return std::vector<std::string>(std::istream_iterator<std::string>(words), {});
  }();
  for (auto edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
    const std::size_t at = random() % text.size();
    const std::size_t length = random() % 4;
    const std::size_t choice = random();
    switch (random() % 5) {
      case 0:
        text[at] = static_cast<char>(choice);
        break;
      case 1:
        text[at] = static_cast<char>(text[at] ^ (1 << choice % 8));
        break;
      case 2:
        text.erase(at, length * length);
        break;
      case 3:
        text.insert(at, text.substr(choice % text.size(), 8 * length));
        break;
      default:
        text.replace(at, length, tokens[choice % tokens.size()]);
    }
  }
  return text;
}

/// `wrap(header)` makes a file, and `read(path)` gives the number of elements in it.
void check_mutations(const std::string& header, auto wrap, auto read) {
  const scratch_folder folder;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): a failure must repeat
  int accepted = 0;
  for (int round = 0; round < rounds; ++round) {
    CAPTURE(round);
    // Mostly keep the header's size true, or few mutations would reach the parser.
    const std::string bytes =
        round % 4 == 0 ? mutated(wrap(header), random) : wrap(mutated(header, random));
    const fs::path path = folder.write(bytes);
    try {
      const std::size_t elements = read(path);
      REQUIRE(elements < bytes.size());
      ++accepted;
    } catch (const lt::error& error) {
      const std::string_view message = error.what();
      REQUIRE(message.starts_with(path.string() + ": "));
      REQUIRE(std::all_of(message.begin() + std::ssize(path.string()), message.end(),
                          [](char c) { return c >= ' ' && c <= '~'; }));
    }
  }
  CHECK(accepted > rounds / 100);
  CHECK(accepted < rounds / 2);
}

TEST_CASE("load_npy survives mutated headers") {
  check_mutations(
      "{'descr': '<i2', 'fortran_order': True, 'shape': (2, 3, 4), }    \n",
      [](const std::string& header) { return npy_with_header(header, std::string(48, '\x81')); },
      [](const fs::path& path) {
        return std::max(lt::load_npy(path).size(), lt::load_npy<lt::i32>(path).size());
      });
}

TEST_CASE("load_weights survives mutated headers") {
  check_mutations(
      R"({"__metadata__":{"a":"\u00e9\ud83d\ude00\n","b":[-1.5e3,null,{}]},)"
      R"("w":{"dtype":"F16","shape":[2,3],"data_offsets":[0,12]},)"
      R"("e":{"dtype":"F32","shape":[0,3],"data_offsets":[12,12]},)"
      R"("n":{"dtype":"I64","shape":[],"data_offsets":[12,20]}}  )",
      [](const std::string& header) { return safetensors(header, std::string(20, '\x81')); },
      [](const fs::path& path) {
        const lt::weights_file weights = lt::load_weights(path);
        std::size_t elements = weights.read("w", {2, 3}).size();
        for (const std::string& name : weights.names()) elements += weights.read(name).size();
        return elements;
      });
}

}  // namespace
}  // namespace io_test::mutation_test
