// For each byte of some memory, the accesses that a later one could race with.
#ifndef OPWRIGHT_RACES_SHADOW_H_
#define OPWRIGHT_RACES_SHADOW_H_

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "testing/races/record.h"

namespace ow::races {

// Of accesses that may overlap in time, as reads do: the first that is not known to precede a later
// one, and the latest. Threads run as far as they can before others do, so an access that follows
// both of these follows the rest too.
struct Concurrent {
  Record first, latest;
};

// A page has a cell for each 2^shift bytes: as many bytes as have only been accessed together. Each
// array is null until it is needed.
struct Page {
  static constexpr size_t bytes = 4096;
  int shift = 4;
  Record *writes = nullptr;
  Concurrent *reads = nullptr, *atomics = nullptr;

  Page() = default;
  Page(const Page &) = delete;
  ~Page();
  void split_cells(int new_shift);
  void add_writes();
  void add(Concurrent *&array);
};

// An `Order` has two functions, for an earlier record and the access that is being made:
//   bool precedes(Record earlier)               whether it happens before this access
//   void conflict(Record earlier, Record now)   it does not, and they are no two reads or atomics
class Shadow {
 public:
  Shadow() = default;
  explicit Shadow(size_t bytes) : groups_((bytes + group_bytes - 1) / group_bytes) {}

  // Calls visit(page, cell) for the cells of a range, which then cover exactly that range.
  template <class Visit>
  [[gnu::always_inline]] void for_each_cell(size_t offset, size_t bytes, Visit visit) {
    while (bytes) {
      const size_t within = offset % Page::bytes, part = std::min(bytes, Page::bytes - within);
      Page &page = page_at(offset);
      const int alignment = __builtin_ctzl(within | part);
      if (alignment < page.shift) [[unlikely]]
        page.split_cells(alignment);
      size_t cell = within >> page.shift;
      for (const size_t end = (within + part) >> page.shift; cell < end; cell++) visit(page, cell);
      offset += part, bytes -= part;
    }
  }

  // Null unless a range is whole cells of one page, as it nearly always is.
  [[gnu::always_inline]] Page *page_with_cells(size_t offset, size_t bytes) const {
    Group *group = groups_[offset / group_bytes].get();
    if (!group || offset % Page::bytes + bytes > Page::bytes) return nullptr;
    Page &page = (*group)[offset % group_bytes / Page::bytes];
    return __builtin_ctzl(offset | bytes) >= page.shift ? &page : nullptr;
  }

  template <Kind KIND, class Order>
  [[gnu::always_inline]] static void access(Page &page, size_t cell, Record now, Order order) {
    const auto check = [&](Record earlier) __attribute__((always_inline)) {
      if (!order.precedes(earlier)) [[unlikely]]
        order.conflict(earlier, now);
    };
    const auto check_all = [&](Concurrent *array) __attribute__((always_inline)) {
      if (!array) return;
      check(array[cell].first), check(array[cell].latest);
      if (KIND == WRITE) array[cell] = {};
    };
    if (page.writes) check(page.writes[cell]);
    if (KIND == WRITE || KIND == ATOMIC_WRITE) check_all(page.reads);
    if (KIND == WRITE || KIND == READ) check_all(page.atomics);
    if (KIND == WRITE) {
      if (!page.writes) [[unlikely]]
        page.add_writes();
      page.writes[cell] = now;
      return;
    }
    Concurrent *&array = KIND == ATOMIC_WRITE ? page.atomics : page.reads;
    if (!array) [[unlikely]]
      page.add(array);
    (order.precedes(array[cell].first) ? array[cell].first : array[cell].latest) = now;
  }

  // For memory that was freed and allocated again.
  void forget(size_t offset, size_t bytes);

 private:
  using Group = std::array<Page, 128>;
  static constexpr size_t group_bytes = std::tuple_size_v<Group> * Page::bytes;

  Page &page_at(size_t offset) {
    std::unique_ptr<Group> &group = groups_[offset / group_bytes];
    if (!group) [[unlikely]]
      add(group);
    return (*group)[offset % group_bytes / Page::bytes];
  }
  static void add(std::unique_ptr<Group> &group);

  std::vector<std::unique_ptr<Group>> groups_;
};

}  // namespace ow::races

#endif
