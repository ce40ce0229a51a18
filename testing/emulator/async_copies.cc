// cp.async. A copy may write at any moment until its wait, so it races at both ends of that span,
// and its bytes count as unwritten in between.
#include <algorithm>

#include "accesses.h"
#include "thread.h"

namespace ow::emulation {

void copy_async(void *to, const void *from, int bytes, int valid) {
  const races::Unobserved pause;
  Thread &thread = running_thread();
  const uintptr_t pc = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  if ((bytes != 4 && bytes != 8 && bytes != 16) || valid < 0 || valid > bytes)
    fault(thread, "copies %d of %d bytes asynchronously; supported: up to 4, 8 or 16", valid,
          bytes);
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % bytes)
    fault(thread, "copies %d bytes asynchronously, at an address not aligned to that", bytes);
  if (valid && record_access(races::READ, from, valid, bytes, pc) == Space::shared)
    fault(thread, "copies asynchronously from shared memory; supported: from global memory");
  if (record_access(races::WRITE, to, bytes, bytes, pc + 1) != Space::shared)
    fault(thread, "copies asynchronously to global memory; supported: to shared memory");
  forget_write(to, bytes);
  thread.copies.push_back({static_cast<char *>(to), static_cast<const char *>(from), bytes, valid,
                           thread.committed_groups, pc + 1});
}

void commit_copies() { running_thread().committed_groups++; }

void wait_for_copies(int pending_groups) {
  const races::Unobserved pause;
  Thread &thread = running_thread();
  const auto rest = std::ranges::find_if(thread.copies, [&](const AsyncCopy &copy) {
    return copy.group >= thread.committed_groups - pending_groups;
  });
  for (auto copy = thread.copies.begin(); copy != rest; ++copy) {
    if (copy->valid) memcpy(copy->to, copy->from, copy->valid);
    std::fill(copy->to + copy->valid, copy->to + copy->bytes, 0);
    record_access(races::WRITE, copy->to, copy->bytes, 0, copy->pc);
  }
  thread.copies.erase(thread.copies.begin(), rest);
}

}  // namespace ow::emulation
