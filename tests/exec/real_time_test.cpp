// A reserved stream may run in an audio callback. Each probe runs in a child process, which the
// kernel ends at its first system call.
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "exec/allocations.hpp"
#include "loomtile/loomtile.hpp"
#include "support/random.hpp"

namespace exec_test::real_time_test {

thread_local int locks = 0;

/// Counts a call of a function of the system's, and makes it.
template <class Argument>
int counted(const char* name, Argument* argument) {
  ++locks;
  return reinterpret_cast<int (*)(Argument*)>(dlsym(RTLD_NEXT, name))(argument);
}

}  // namespace exec_test::real_time_test

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)
extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return exec_test::real_time_test::counted("pthread_mutex_lock", mutex);
}
/// The lock around the first use of a function's static variable.
extern "C" int __cxa_guard_acquire(long long* guard) {
  return exec_test::real_time_test::counted("__cxa_guard_acquire", guard);
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)

namespace exec_test::real_time_test {
namespace {

namespace lt = loomtile;

bool forbid_system_calls() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)};
  const sock_fprog filter{std::size(rules), rules};
  return signal(SIGSYS, [](int /*number*/) { _exit(3); }) != SIG_ERR &&
         prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

/// The first thing that `action` does which a callback may not.
std::string first_offence_of(auto action) {
  const pid_t child = fork();
  if (child == 0) {
    if (!forbid_system_calls()) _exit(4);
    locks = 0;
    const bool allocates = allocations_in(action).count > 0;
    _exit(allocates ? 1 : locks > 0 ? 2 : 0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  const char* const offences[] = {"none", "allocation", "lock", "system call", "no seccomp here"};
  return offences[WEXITSTATUS(status)];
}

TEST_CASE("the probe sees an allocation, a lock and a system call") {
  std::mutex mutex;
  std::make_unique<int>().reset();  // so that the heap need not grow
  CHECK(first_offence_of([] { std::make_unique<volatile int>().reset(); }) == "allocation");
  CHECK(first_offence_of([&] { const std::scoped_lock held(mutex); }) == "lock");
  CHECK(first_offence_of([] {
          static const int first = locks;
          static_cast<void>(first);
        }) == "lock");
  CHECK(first_offence_of([] { syscall(SYS_getppid); }) == "system call");
}

TEST_CASE("after reserve, a stream makes no allocation, lock or system call") {
  constexpr auto x = lt::input<"x", float, lt::dyn, 1, lt::dyn>;
  constexpr auto swap = lt::transpose(lt::perm<0, 2, 1>);
  constexpr auto y =
      x | lt::conv1d(lt::param<"a", float, 8, 1, 4>, lt::stride<2>, lt::padding<2, 0>) |
      lt::conv1d(lt::param<"b", float, 8, 8, 3>, lt::dilation<40>, lt::padding<80, 0>) |
      lt::softmax(lt::axis<1>) | swap |
      lt::gru(lt::param<"w", float, 12, 8>, lt::param<"r", float, 12, 4>, lt::param<"c", float, 24>,
              lt::axis<1>) |
      swap | lt::max_pool1d(lt::window<2>, lt::stride<1>, lt::padding<1, 0>) |
      lt::conv_transpose1d(lt::param<"d", float, 4, 1, 4>, lt::stride<2>, lt::padding<0, 2>) |
      lt::cumsum();
  auto live = lt::compile(y, lt::target::cpu, lt::streaming(x, lt::axis<2>) + lt::flush_subnormals,
                          support::random_params{});
  const std::vector<float> in(1024, 0.5F);
  std::vector<float> out(1024);
  const auto play = [&](auto& net) {
    for (const lt::index_t channels : {2, 1}) {
      for (lt::index_t block = 0; block < 600; ++block) {
        const lt::extents shape{channels, 1, block / 2 * 22 % 514};
        net.run(x = lt::view(in.data(), shape), y = lt::view(out.data(), shape));
      }
      net.reset();
    }
  };
  CHECK(first_offence_of([&] { play(live); }) != "none");
  live.reserve(x = lt::extents{2, 1, 512});
  CHECK(first_offence_of([&] { play(live); }) == "none");
  auto copy = live;
  CHECK(first_offence_of([&] { play(copy); }) == "none");
}

}  // namespace
}  // namespace exec_test::real_time_test
