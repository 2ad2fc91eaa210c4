#include "collect/sampling/tracing_policy.hpp"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <csignal>
#include <filesystem>
#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/folders.hpp"
#include "base/text.hpp"
#include "os/procfs.hpp"
#include "symbols/elf_file.hpp"

namespace whystall {
namespace {

// No transfer of up to this size is ever split.
constexpr u64 atomic_bytes = 4096;
constexpr double spared_after_transfer_s = 1;

// A stop makes these return early with a part of their work done, and nothing can undo that.
bool can_be_cut_short(long call) {
  constexpr auto calls =
      std::to_array<long>({SYS_write, SYS_writev, SYS_pwritev2, SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_recvmmsg,
                           SYS_sendfile, SYS_splice, SYS_vmsplice, SYS_tee, SYS_getrandom, SYS_io_uring_enter});
  return holds(calls, call);
}

std::pair<u64, u64> seccomp_in(std::string_view status) {
  return {count_in(status, "Seccomp"), count_in(status, "Seccomp_filters")};
}

// Reads of /dev/zero and /dev/urandom never block, and yet a stop cuts them short.
bool has_endless_device(pid_t thread) {
  const std::string folder = process_file(thread, "fd/");
  const std::vector<std::string> names = list_folder(folder);
  return std::ranges::any_of(std::span{names}.first(std::min<std::size_t>(names.size(), 256)),
                             [&](const std::string& name) {
                               std::error_code ignored;
                               return has_word("/dev/zero /dev/urandom /dev/random /dev/full",
                                               std::filesystem::read_symlink(folder + name, ignored).string());
                             });
}

}  // namespace

bool is_privileged(const std::string& program) {
  struct stat status {};
  return ::stat(program.c_str(), &status) == 0 && ((status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
                                                   ::getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

TracingPolicy::TracingPolicy(bool allows_ptrace)
    : allows_ptrace_{allows_ptrace}, own_seccomp_{seccomp_in(read_or_empty("/proc/self/status"))} {}

TracingPolicy::History& TracingPolicy::history_of(ThreadId id) {
  if (histories_.size() > 8192)
    std::erase_if(histories_, [now = now_s()](const auto& each) { return now - each.second.asked_s > 0.1; });
  return histories_[id];
}

void TracingPolicy::spare(ThreadId id, Untraceable why) {
  std::error_code ignored;
  if (spared_.size() < 100) note(std::filesystem::read_symlink(process_file(id.thread, "exe"), ignored), why);
}

bool TracingPolicy::may_trace(ThreadId id, std::string_view status, bool has_blocked) {
  // An ignored signal is dropped when it is sent, unless its target is traced. The one that comes often is the SIGCHLD
  // of a child's exit, and it would then wake this thread or another from a system call.
  const bool could_wake_a_call = has_blocked || count_in(status, "Threads") > 1;
  if (could_wake_a_call && !catches(status, SIGCHLD) && !children_of(id.process, {id.thread}).empty()) return false;
  const std::string program = process_file(id.thread, "exe");
  struct stat file {};
  if (::stat(program.c_str(), &file) != 0) return true;  // the kernel will refuse, and say why
  if (is_traceable_.size() > 4096) is_traceable_.clear();
  const auto [known, is_new] = is_traceable_.try_emplace({file.st_dev, file.st_ino, file.st_ctime}, true);
  if (!is_new) return known->second;
  const Expected<ElfFile> elf = ElfFile::open(program);
  const bool is_sanitized =
      elf && elf->defines_or_needs({"__asan_init", "__lsan_init", "__tsan_init", "__msan_init", "__hwasan_init"});
  known->second = !is_sanitized && !is_privileged(program);
  if (!known->second) spare(id, is_sanitized ? Untraceable::sanitized : Untraceable::privileged);
  return known->second;
}

bool TracingPolicy::may_hold(ThreadId id) {
  if (!allows_ptrace_) return false;
  const std::string status = read_or_empty(thread_file(id.process, id.thread, "status"));
  History& history = history_of(id);
  history.asked_s = now_s();
  // It may do so again just as the timer fires, and then take the timer's signal with sigwait, unseen by its tracer.
  history.has_blocked_signals |= blocks(status, SIGURG) && blocks(status, SIGWINCH);
  const u64 blocked = count_in(status, "voluntary_ctxt_switches");
  return !history.has_blocked_signals &&
         may_trace(id, status, std::exchange(history.counts.blocked, blocked) < blocked);
}

bool TracingPolicy::may_interrupt(ThreadId id) {
  History& history = history_of(id);
  const double now = now_s();
  const std::string io = read_or_empty(thread_file(id.process, id.thread, "io"));
  // This is read last, so that it is as fresh as can be when the thread is stopped.
  const std::string status = read_or_empty(thread_file(id.process, id.thread, "status"));
  const CallCounts counts{count_in(status, "voluntary_ctxt_switches"), count_in(io, "syscr"), count_in(io, "rchar"),
                          count_in(io, "syscw"), count_in(io, "wchar")};
  const CallCounts before = std::exchange(history.counts, counts);
  const bool is_first = std::exchange(history.asked_s, now) == 0;
  const bool has_blocked = counts.blocked > before.blocked;
  const bool reads_much = counts.read_bytes - before.read_bytes > atomic_bytes * (counts.reads - before.reads);
  const bool writes_much = counts.written_bytes - before.written_bytes > atomic_bytes * (counts.writes - before.writes);
  if (reads_much && now - history.devices_checked_s > 0.25) {
    history.devices_checked_s = now;
    history.has_device = has_endless_device(id.thread);
  }
  if (has_blocked) history.blocked_s = now;
  if (writes_much) history.wrote_much_s = now;
  // A write is counted only when it ends, which may be some looks after it blocked.
  const bool writes_block =
      (writes_much || has_blocked) && now - std::min(history.blocked_s, history.wrote_much_s) < 0.02;
  // The first look covers the thread's whole life, so it is watched a while to see whether it still does that.
  if (writes_block && is_first) {
    history.watched_until_s = now + 0.1;
    history.blocked_s = history.wrote_much_s = 0;
  }
  if ((reads_much && history.has_device) || (writes_block && !is_first))
    history.spared_until_s = std::max(history.spared_until_s, now + spared_after_transfer_s);
  // Its filter may forbid restart_syscall, which the kernel calls after a stop in a sleep.
  const bool has_own_filter = seccomp_in(status) > own_seccomp_;
  if (has_own_filter) spare(id, Untraceable::filtered);
  const bool is_spared = now < history.spared_until_s;
  if (is_spared) spare(id, Untraceable::transferring);
  return allows_ptrace_ && !has_own_filter && !is_spared && !is_first && !has_blocked &&
         now >= history.watched_until_s && field(status, "State").value_or("").starts_with('R') &&
         may_trace(id, status, false);
}

void TracingPolicy::note_stop(ThreadId id, std::optional<long> system_call) {
  History& history = history_of(id);
  ++history.counts.blocked;  // a stop counts as a switch too
  if (!system_call || !can_be_cut_short(*system_call)) return;
  history.spared_for_s = std::max(2 * history.spared_for_s, 0.05);
  history.spared_until_s = now_s() + history.spared_for_s;
}

void TracingPolicy::note_asleep(ThreadId id) {
  const std::optional<BlockedCall> call = parse_syscall(read_or_empty(thread_file(id.process, id.thread, "syscall")));
  if (call && can_be_cut_short(call->number.value_or(-1)))
    history_of(id).spared_until_s = now_s() + spared_after_transfer_s;
}

}  // namespace whystall
