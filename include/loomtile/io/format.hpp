// Telling from its first bytes what a file is, so that the wrong file is refused by name.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "loomtile/io/input_file.hpp"
#include "loomtile/io/text.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

enum class file_format : std::uint8_t {
  npy,
  safetensors,
  zip,
  gzip,
  pickle,
  lfs_pointer,
  hdf5,
  web_page,
  json,
  onnx,
  unknown,
};

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct signature {
  std::string_view magic;
  file_format format;
};

inline constexpr signature signatures[] = {
    {npy_magic, file_format::npy},        {"PK\x03\x04", file_format::zip},
    {"PK\x05\x06", file_format::zip},     {"\x1f\x8b", file_format::gzip},
    {"\x80\x02", file_format::pickle},    {"\x80\x03", file_format::pickle},
    {"\x80\x04", file_format::pickle},    {"\x80\x05", file_format::pickle},
    {"(dp", file_format::pickle},         {"(lp", file_format::pickle},
    {"cnumpy", file_format::pickle},      {"ccollections\n", file_format::pickle},
    {"\x89HDF", file_format::hdf5},       {"version https://git-lfs", file_format::lfs_pointer},
    {"<!DOCTYPE", file_format::web_page}, {"<!doctype", file_format::web_page},
    {"<html", file_format::web_page},     {"{\"", file_format::json},
    {"{\n", file_format::json},           {"{\r\n", file_format::json},
};

/// The format of a file that begins with `start`, of which 64 bytes are enough.
LOOMTILE_COMPACT inline file_format format_of(std::string_view start) {
  using enum file_format;
  // Safetensors has no magic number. It begins with the header's size, which can look like another
  // format's magic: a size of 640 looks like a pickle. So it is tested first: the upper four bytes
  // of the size are zero, and JSON follows them.
  const bool opens_json = start.size() > 8 && is_one_of(start[8], "{ \t\r\n");
  if (opens_json && has_at(start, 4, {"\0\0\0\0", 4})) return safetensors;

  for (const signature& known : signatures) {
    if (has_at(start, 0, known.magic)) return known.format;
  }
  // An ONNX model begins with its small version number, and then the tag of its producer, domain or
  // graph.
  if (start.size() > 2 && start[0] == '\x08' && start[1] > 0 && start[1] < 32 &&
      is_one_of(start[2], "\x12\x22\x3a"))
    return onnx;
  return has_at(start, 8, "{\"") ? safetensors : unknown;
}

/// What a file of this format is, and what to do with it.
constexpr const char* advice_on(file_format format) {
  switch (format) {
    case file_format::npy:
      return "a .npy file, which holds one tensor with no name: read it with load_npy";
    case file_format::safetensors:
      return "a safetensors file, which holds named tensors: read it with load_weights";
    case file_format::zip:
      return "a zip archive, such as a NumPy .npz, which load_weights reads, or a PyTorch .pt";
    case file_format::gzip:
      return "compressed with gzip: decompress it first";
    case file_format::pickle:
      return "a Python pickle, such as an old PyTorch .pt, and those are not read: save its "
             "tensors as .safetensors or .npy";
    case file_format::lfs_pointer:
      return "a Git LFS pointer, not the data itself: fetch that with `git lfs pull`";
    case file_format::hdf5:
      return "an HDF5 file, such as a Keras .h5, and those are not read: save its tensors as "
             ".safetensors or .npy";
    case file_format::web_page:
      return "a web page: download the file that the page describes";
    case file_format::json:
      return "JSON text, such as a model's configuration or its index of shards, not tensors";
    case file_format::onnx:
      return "an ONNX model: import it with loomtile-import";
    case file_format::unknown:
      break;
  }
  return "of an unknown format";
}

/// Throws, saying what the file is instead, unless it has this format. `name` is the format's.
LOOMTILE_COMPACT inline void require_format(const input_file& file, file_format wanted,
                                            std::string_view name) {
  constexpr index_t shortest_file = 10;
  const std::string start = file.text("the start", 0, min_of(file.size(), 64));
  const file_format found = format_of(start);
  if (found == wanted) return;
  if (found != file_format::unknown) file.fail({"is ", advice_on(found)});
  if (file.size() == 0) file.fail({"is empty"});
  if (file.size() < shortest_file) {
    file.fail({"is truncated, or is not a ", name, " file: all it holds is ", escaped(start)});
  }
  file.fail({"is not a ", name, " file: it begins with ",
             escaped(std::string_view(start).substr(0, 16))});
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
