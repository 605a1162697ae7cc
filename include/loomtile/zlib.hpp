// All of io.hpp, and compressed .npz files. Link zlib.
#pragma once

#include "loomtile/core/header_begin.inc"

#include <zlib.h>

#include <new>
#include <string_view>
#include <vector>

#include "loomtile/io.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail::io {

/// Inflates a member as it is read, so it is never held whole. A read that goes back starts anew.
class inflating_reader {
 public:
  inflating_reader(const input_file& archive, const zip_member& member, index_t begin)
      : archive_(archive), member_(member), begin_(begin) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  inflating_reader(const inflating_reader&) = delete;
  inflating_reader& operator=(const inflating_reader&) = delete;
  ~inflating_reader() { inflateEnd(&stream_); }

  void read(const input_file& file, index_t offset, index_t count, Bytef* to) {
    if (offset < given_) {
      inflateReset(&stream_);
      stream_.avail_in = 0;
      taken_ = given_ = 0;
      checksum_ = 0;
    }
    for (Bytef skipped[256]; given_ < offset;)
      give(file, min_of(offset - given_, sizeof skipped), skipped);
    while (given_ < offset + count)
      give(file, min_of(offset + count - given_, chunk_bytes), to + (given_ - offset));
    if (given_ == member_.size && checksum_ != member_.checksum)
      file.fail({"is damaged: its checksum is wrong"});
  }

 private:
  void give(const input_file& file, index_t count, Bytef* to) {
    stream_.next_out = to;
    stream_.avail_out = static_cast<uInt>(count);
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) take();
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status != Z_OK && (status != Z_STREAM_END || stream_.avail_out > 0))
        file.fail({"is damaged: ", stream_.msg != nullptr ? stream_.msg : "it ends too soon"});
    }
    checksum_ = crc32(checksum_, to, static_cast<uInt>(count));
    given_ += count;
  }

  void take() {
    packed_.resize(static_cast<std::size_t>(min_of(chunk_bytes, member_.packed_size - taken_)));
    archive_.read(begin_ + taken_, std::ssize(packed_), packed_.data());
    taken_ += std::ssize(packed_);
    stream_.next_in = packed_.data();
    stream_.avail_in = static_cast<uInt>(packed_.size());
  }

  const input_file& archive_;
  const zip_member& member_;
  index_t begin_;
  z_stream stream_{};
  std::vector<Bytef> packed_;
  index_t taken_ = 0;
  index_t given_ = 0;
  uLong checksum_ = 0;
};

/// A deflated member of an archive.
class deflated_member final : public input_file {
 public:
  deflated_member(std::string_view name, const input_file& archive, const zip_member& member,
                  index_t begin)
      : input_file(name, member.size), reader_(archive, member, begin) {}

 private:
  void copy(index_t offset, index_t count, void* to) const override {
    reader_.read(*this, offset, count, static_cast<Bytef*>(to));
  }

  mutable inflating_reader reader_;
};

inline owned_file inflate_with_zlib(std::string_view name, const input_file& archive,
                                    const zip_member& member, index_t begin) {
  return own<deflated_member>(name, archive, member, begin);
}

}  // namespace detail::io

/// Lets `load_weights(path, with_zlib)` read what `numpy.savez_compressed` writes.
inline constexpr detail::io::decompression with_zlib{&detail::io::inflate_with_zlib};

}  // namespace loomtile::inline LOOMTILE_ISA

#include "loomtile/core/header_end.inc"
