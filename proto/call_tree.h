#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

// All call paths as one tree, in the library and in the reporter. On the wire a path is a flat CallStack.
namespace warpwise::proto {

// The members of wire::Frame.
struct Frame {
  uint64_t address = 0;
  uint32_t line = 0;
  bool is_python = false;
  bool is_operator = false;
  bool is_range = false;
  bool is_of_package = false;
  std::string function;
  std::string file;
  std::string module;

  auto operator<=>(const Frame&) const = default;
};

// The name of the innermost frame, a range, of work that is part of the search for a convolution's algorithm.
inline constexpr std::string_view kCudnnSearch = "cuDNN's search";

// A frame with the path that led to it. The root has neither, and stands for the empty path.
struct CallNode {
  const CallNode* parent = nullptr;
  const Frame* frame = nullptr;

  // Innermost first.
  [[nodiscard]] std::vector<const Frame*> frames() const {
    std::vector<const Frame*> path;
    for (const CallNode* node = this; node->frame != nullptr; node = node->parent)
      path.push_back(node->frame);
    return path;
  }
  [[nodiscard]] std::vector<Frame> copied_frames() const {
    std::vector<Frame> copies;
    for (const Frame* each : frames()) copies.push_back(*each);
    return copies;
  }
  auto operator<=>(const CallNode&) const = default;
};

// Nodes never move, so equal paths have one address.
class CallTree {
 public:
  // The frames come innermost first. With `may_grow` false, the result is null for a new path.
  const CallNode* node_of(std::span<const Frame> frames, bool may_grow = true) {
    const CallNode* node = &*nodes_.emplace().first;
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      const Frame* known = intern(frames_, *frame, may_grow);
      node = known == nullptr ? nullptr : intern(nodes_, CallNode{node, known}, may_grow);
      if (node == nullptr) break;
    }
    return node;
  }

 private:
  template <typename Item>
  static const Item* intern(std::set<Item>& items, const Item& item, bool may_grow) {
    const auto found = may_grow ? items.insert(item).first : items.find(item);
    return found == items.end() ? nullptr : &*found;
  }

  std::set<Frame> frames_;
  std::set<CallNode> nodes_;
};

}  // namespace warpwise::proto
