// Reading bytes from a file, with errors that name it.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>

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
inline std::string system_cause() { return std::generic_category().message(errno); }

/// Throws if something other than a regular file is there. Opening a pipe could wait for ever, and
/// renaming a file over a device would remove the device.
inline void refuse_special_file(const std::string& name, std::filesystem::file_status status) {
  if (std::filesystem::is_directory(status)) fail({name, ": is a folder, not a file"});
  if (std::filesystem::is_other(status)) {
    fail({name, ": is a pipe, a device or a socket, not a regular file"});
  }
}

/// Bytes with a name: a regular file, which any number of threads may read at once, or memory, or a
/// member of an archive.
class input_file {
 public:
  /// Copies `count` bytes from `offset`, or calls the file's `fail`.
  using reader =
      std::function<void(const input_file& file, index_t offset, index_t count, void* to)>;

  input_file(std::string name, index_t size, reader read)
      : name_(std::move(name)), size_(size), read_(std::move(read)) {}

  explicit input_file(const std::filesystem::path& path) : name_(path.string()) {
    if (name_.empty()) detail::fail({"cannot open a file whose path is empty"});
    std::error_code reported_by_fopen;
    refuse_special_file(name_, std::filesystem::status(path, reported_by_fopen));
    const auto open = std::make_shared<open_file>();
    open->handle.reset(std::fopen(name_.c_str(), "rb"));
    std::FILE* const stream = open->handle.get();
    if (stream == nullptr) fail({"cannot be opened: ", system_cause()});
    // Reads are few and large, and a buffer would hide that the file has been cut short since.
    static_cast<void>(std::setvbuf(stream, nullptr, _IONBF, 0));
    if (std::fseek(stream, 0, SEEK_END) == 0) size_ = std::ftell(stream);
    if (size_ < 0) fail({"cannot be read: ", system_cause()});
    read_ = [open](const input_file& file, index_t offset, index_t count, void* to) {
      open->read(file, offset, static_cast<std::size_t>(count), to);
    };
  }

  const std::string& name() const { return name_; }
  /// The size in bytes when it was opened.
  index_t size() const { return size_; }

  /// Throws an error that begins with the file's name.
  [[noreturn]] void fail(phrases cause) const { detail::fail({name_, ": ", join(cause)}); }

  /// Throws unless the file reaches to byte `end`, where `part` of it should end.
  void require_bytes(const phrase& part, index_t end) const {
    if (end <= size_) return;
    fail({"is truncated: ", part, " should end at byte ", end, ", but the file ends at ", size_});
  }

  /// Copies bytes that lie within `size()`.
  void read(index_t offset, index_t count, void* to) const {
    if (count > 0) read_(*this, offset, count, to);
  }

  /// The bytes of `part` of the file. The caller bounds `count`.
  std::string text(const phrase& part, index_t offset, index_t count) const {
    require_bytes(part, offset + count);
    std::string bytes(static_cast<std::size_t>(count), '\0');
    read(offset, count, bytes.data());
    return bytes;
  }

 private:
  struct open_file {
    void read(const input_file& file, index_t offset, std::size_t count, void* to) {
      const std::lock_guard<std::mutex> lock(position);
      std::clearerr(handle.get());
      if (std::fseek(handle.get(), static_cast<long>(offset), SEEK_SET) == 0 &&
          std::fread(to, 1, count, handle.get()) == count)
        return;
      if (std::feof(handle.get()) != 0) file.fail({"was truncated after it was opened"});
      file.fail({"cannot be read: ", system_cause()});
    }

    file_handle handle;
    std::mutex position;
  };

  std::string name_;
  index_t size_ = -1;
  reader read_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
