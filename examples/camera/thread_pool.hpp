// A pool such as an application has already. It knows nothing of loomtile.
#pragma once

#include <barrier>
#include <functional>
#include <thread>
#include <vector>

namespace camera {

class thread_pool {
 public:
  /// The caller's thread is one of them.
  explicit thread_pool(int threads) : size_(threads), meeting_(threads) {
    for (int own = 1; own < threads; ++own) {
      workers_.emplace_back([this, own] {
        for (meeting_.arrive_and_wait(); task_ != nullptr; meeting_.arrive_and_wait()) work(own);
      });
    }
  }

  ~thread_pool() {
    task_ = nullptr;
    meeting_.arrive_and_wait();
  }

  int size() const { return size_; }

  /// Calls `task(i)` for each `i` below `count`, and returns when all have.
  void operator()(int count, const std::function<void(int)>& task) {
    count_ = count;
    task_ = &task;
    meeting_.arrive_and_wait();
    work(0);
  }

 private:
  void work(int own) {
    for (int index = own; index < count_; index += size_) (*task_)(index);
    meeting_.arrive_and_wait();
  }

  int size_;
  int count_ = 0;
  const std::function<void(int)>* task_ = nullptr;
  std::barrier<> meeting_;
  std::vector<std::jthread> workers_;  // last, so that they end first
};

}  // namespace camera
