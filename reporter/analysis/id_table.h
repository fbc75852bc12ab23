#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "proto/batch_stream.h"

namespace warpwise::reporter {

// What a process has defined, by id. Writers count ids from 1, so a vector finds them; but a file may hold
// any id, and that must not set the vector's size.
template <typename Item>
class IdTable {
 public:
  IdTable() = default;
  IdTable(const IdTable&) = delete;
  IdTable& operator=(const IdTable&) = delete;

  void define(uint32_t id, Item item) {
    Item& kept = items_.insert_or_assign(id, std::move(item)).first->second;
    if (id > 2 * items_.size()) return;
    if (id >= index_.size()) index_.resize(id + 1);
    index_[id] = &kept;
  }

  // Null for an unknown id, and for some that are known.
  Item* find_quickly(uint32_t id) { return id < index_.size() ? index_[id] : nullptr; }

  // Throws InputError.
  Item& at(uint32_t id) {
    Item* item = find_quickly(id);
    return item != nullptr ? *item : proto::defined(items_, id);
  }

 private:
  std::unordered_map<uint32_t, Item> items_;
  std::vector<Item*> index_;
};

}  // namespace warpwise::reporter
