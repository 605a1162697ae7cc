// Writing a file so that it appears whole or not at all.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <system_error>

#include "loomtile/core/message.hpp"
#include "loomtile/io/input_file.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail::io {

/// The file that a chain of symbolic links leads to, whether or not it exists yet.
LOOMTILE_COMPACT inline std::filesystem::path without_links(const std::filesystem::path& start) {
  constexpr int max_links = 40;
  std::filesystem::path path = start;
  for (int links = 0; links < max_links; ++links) {
    std::error_code not_a_link;
    const std::filesystem::path next = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / next;
  }
  fail({start.string(), ": cannot be written: its symbolic links form a loop"});
}

/// Writes to a temporary file beside the target, the draft. `commit` renames the draft to the
/// target. If that is never called, the destructor removes the draft.
class output_file {
 public:
  LOOMTILE_COMPACT explicit output_file(const std::filesystem::path& path) : name_(path.string()) {
    if (name_.empty()) fail({"cannot write a file whose path is empty"});
    std::error_code absent;
    const std::filesystem::file_status before = std::filesystem::status(path, absent);
    refuse_special_file(name_, before);
    target_ = without_links(path);
    open_draft();
    // Some file systems have no permissions to keep, which is no reason to give up.
    std::error_code ignored;
    if (!absent) std::filesystem::permissions(draft_, before.permissions(), ignored);
  }

  output_file(const output_file&) = delete;
  output_file& operator=(const output_file&) = delete;

  LOOMTILE_COMPACT ~output_file() {
    handle_.reset();
    std::error_code ignored;
    if (!draft_.empty()) std::filesystem::remove(draft_, ignored);
  }

  LOOMTILE_SHARED_COMPACT void write(const void* bytes, std::size_t count) {
    if (count > 0 && std::fwrite(bytes, 1, count, handle_.get()) != count) give_up(system_cause());
  }

  LOOMTILE_SHARED_COMPACT void commit() {
    if (std::fclose(handle_.release()) != 0) give_up(system_cause());
    std::error_code failure;
    std::filesystem::rename(draft_, target_, failure);
    if (failure) give_up(failure.message());
    draft_.clear();
  }

 private:
  // The mode "x" refuses a name that is taken, so two writers never share a draft. The name leaves
  // out the target's, which may already be as long as a name can be.
  LOOMTILE_COMPACT void open_draft() {
    for (index_t attempt = 0; !handle_; ++attempt) {
      draft_ = target_.parent_path() / join({".loomtile-", attempt, ".partial"});
      handle_.reset(std::fopen(draft_.string().c_str(), "wbx"));
      if (!handle_ && errno != EEXIST) give_up(system_cause());
    }
  }

  [[noreturn]] LOOMTILE_COMPACT void give_up(const std::string& cause) const {
    fail({name_, ": cannot be written: ", cause});
  }

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  file_handle handle_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail::io
