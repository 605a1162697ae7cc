// A libFuzzer target for the file reader that LOOMTILE_READER names. A reader may accept a file, or
// throw a loomtile::error that names it in printable text. The sanitizers watch the rest.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <loomtile/zlib.hpp>
#include <span>
#include <string>
#include <string_view>

namespace {

namespace lt = loomtile;

const int scratch_file = memfd_create("sample", 0);
const std::string path = "/proc/self/fd/" + std::to_string(scratch_file);

void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", otherwise);
  std::abort();
}

/// Whether `read` accepts the file.
bool accepts(auto read) {
  try {
    read();
    return true;
  } catch (const lt::error& error) {
    const std::string_view text = error.what();
    require(text.starts_with(path + ": "), error.what());
    require(std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }), error.what());
    return false;
  }
}

/// `read(T{})` gives the tensor as `T`s. What fits an integer must be the same number as a double.
void read_as_each_type(auto read, std::size_t most_elements) {
  lt::tensor<double> reals;
  if (!accepts([&] { reals = read(double{}); })) return;
  require(reals.size() <= most_elements, "there are more elements than the file can hold");
  require(read(float{}).extents() == reals.extents(), "the extents depend on the type");
  accepts([&] { require(std::ranges::equal(read(lt::i32{}), reals), "i32 and double differ"); });
  accepts([&] { require(std::ranges::equal(read(bool{}), reals), "bool and double differ"); });
}

void read_weights(std::size_t most_elements) {
  accepts([&] {
    const lt::weights_file weights = lt::load_weights(path, lt::with_zlib);
    for (const std::string& name : weights.names())
      read_as_each_type([&]<class T>(T) { return weights.read<T>(name); }, most_elements);
    weights.read("conv.weigth", {2, lt::dyn});  // for the search for the nearest name
  });
}

/// Here the sanitizer sees a read past the end.
void read_in_memory(std::span<const std::byte> bytes) {
  try {
    const lt::weights_file weights = lt::weights_in_memory(bytes);
    for (const std::string& name : weights.names()) weights.read(name);
  } catch (const lt::error&) {
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const char* const chosen = std::getenv("LOOMTILE_READER");
  require(chosen != nullptr, "set LOOMTILE_READER to npy, npz or safetensors");
  const std::string_view reader = chosen;
  const bool is_zip = size >= 2 && bytes[0] == 'P' && bytes[1] == 'K';
  if (is_zip != (reader == "npz")) return -1;  // keeps it out of the corpus

  const auto length = static_cast<off_t>(size);
  require(pwrite(scratch_file, bytes, size, 0) == length && ftruncate(scratch_file, length) == 0,
          "the sample cannot be written");
  if (reader == "npy") {
    read_as_each_type([]<class T>(T) { return lt::load_npy<T>(path); }, size);
  } else {
    read_weights(is_zip ? 1032 * size : size);
    read_in_memory(std::as_bytes(std::span(bytes, size)));
  }
  return 0;
}
