// Reading bytes from a file, with errors that name it.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "loomtile/core/extents.hpp"
#include "loomtile/core/message.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// Elements are converted through a buffer of this size, never through a second whole tensor.
inline constexpr index_t chunk_bytes = index_t{1} << 16;

struct file_closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using file_handle = std::unique_ptr<std::FILE, file_closer>;

/// Why the last call into the C library failed.
LOOMTILE_COMPACT inline std::string system_cause() {
  return std::generic_category().message(errno);
}

/// Throws if something other than a regular file is there. Opening a pipe could wait for ever, and
/// renaming a file over a device would remove the device.
LOOMTILE_COMPACT inline void refuse_special_file(const std::string& name,
                                                 std::filesystem::file_status status) {
  if (std::filesystem::is_directory(status)) fail({name, ": is a folder, not a file"});
  if (std::filesystem::is_other(status)) {
    fail({name, ": is a pipe, a device or a socket, not a regular file"});
  }
}

/// Bytes with a name: a file on disk, a range of memory, or a member of an archive.
class input_file {
 public:
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;
  virtual ~input_file() = default;

  const std::string& name() const { return name_; }
  /// The size in bytes when it was opened.
  index_t size() const { return size_; }

  /// Throws an error that begins with the file's name.
  [[noreturn]] LOOMTILE_SHARED_COMPACT void fail(phrases cause) const {
    detail::fail({name_, ": ", join(cause)});
  }

  /// Throws unless the file reaches to byte `end`, where `part` of it should end.
  LOOMTILE_COMPACT void require_bytes(const phrase& part, index_t end) const {
    if (end <= size_) return;
    fail({"is truncated: ", part, " should end at byte ", end, ", but the file ends at ", size_});
  }

  /// Copies bytes that lie within `size()`.
  void read(index_t offset, index_t count, void* to) const {
    if (count > 0) copy(offset, count, to);
  }

  /// Reads `count` bytes at `offset`, which an error calls `part`. This allocates, so the caller
  /// must have put a limit on `count`.
  LOOMTILE_SHARED_COMPACT std::string text(const phrase& part, index_t offset,
                                           index_t count) const {
    require_bytes(part, offset + count);
    std::string bytes(static_cast<std::size_t>(count), '\0');
    read(offset, count, bytes.data());
    return bytes;
  }

 protected:
  LOOMTILE_COMPACT input_file(std::string_view name, index_t size)
      : name_(join({name})), size_(size) {}

  void set_size(index_t size) { size_ = size; }

 private:
  /// Copies one byte or more from `offset`, or calls `fail`.
  virtual void copy(index_t offset, index_t count, void* to) const = 0;

  std::string name_;
  index_t size_;
};

using owned_file = std::unique_ptr<const input_file>;

/// Like `std::make_unique`, but it does not compile another `unique_ptr` for each `File`.
template <class File, class... Arguments>
owned_file own(const Arguments&... arguments) {
  return owned_file(new File(arguments...));
}

/// A regular file, which any number of threads may read at once.
class disk_file final : public input_file {
 public:
  LOOMTILE_COMPACT explicit disk_file(const std::filesystem::path& path)
      : input_file(path.string(), -1) {
    if (name().empty()) detail::fail({"cannot open a file whose path is empty"});
    std::error_code reported_by_fopen;
    refuse_special_file(name(), std::filesystem::status(path, reported_by_fopen));
    handle_.reset(std::fopen(name().c_str(), "rb"));
    std::FILE* const stream = handle_.get();
    if (stream == nullptr) fail({"cannot be opened: ", system_cause()});
    // Reads are few and large, and a buffer would hide that the file has been cut short since.
    static_cast<void>(std::setvbuf(stream, nullptr, _IONBF, 0));
    if (std::fseek(stream, 0, SEEK_END) == 0) set_size(std::ftell(stream));
    if (size() < 0) fail({"cannot be read: ", system_cause()});
  }

 private:
  LOOMTILE_COMPACT void copy(index_t offset, index_t count, void* to) const override {
    const std::lock_guard<std::mutex> lock(position_);
    std::FILE* const stream = handle_.get();
    const auto bytes = static_cast<std::size_t>(count);
    std::clearerr(stream);
    if (std::fseek(stream, static_cast<long>(offset), SEEK_SET) == 0 &&
        std::fread(to, 1, bytes, stream) == bytes)
      return;
    if (std::feof(stream) != 0) fail({"was truncated after it was opened"});
    fail({"cannot be read: ", system_cause()});
  }

  file_handle handle_;
  mutable std::mutex position_;
};

/// Bytes in memory, which must outlive it.
class memory_file final : public input_file {
 public:
  memory_file(std::string_view name, std::span<const std::byte> bytes)
      : input_file(name, std::ssize(bytes)), bytes_(bytes.data()) {}

 private:
  void copy(index_t offset, index_t count, void* to) const override {
    std::memcpy(to, bytes_ + offset, static_cast<std::size_t>(count));
  }

  const std::byte* bytes_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
