#include "inject/stacks/python_paths.h"

#include <algorithm>
#include <array>

#include "os/python_code.h"

namespace warpwise::inject {
namespace {

constexpr size_t kMaxDescribedLines = size_t{1} << 14;
// Enough to get past a module's two wrappers, to its forward().
constexpr size_t kLinesInsideShortPath = 4;

CodeKind kind_of_code(const std::optional<proto::Frame>& code) {
  if (!code) return CodeKind::kNoCode;
  if (os::is_python_compiler(code->file, code->function)) return CodeKind::kCompiler;
  if (os::is_python_loader(code->file, code->function)) return CodeKind::kLoader;
  if (os::is_users_python(code->file, code->function)) return CodeKind::kUsers;
  if (os::is_python_backward(code->file, code->function)) return CodeKind::kBackward;
  return os::is_python_import(code->file) ? CodeKind::kImport : CodeKind::kPackage;
}

// Mixes in the size of the content, and up to `Words` of its last words.
template <size_t Words, typename Memory>
uint64_t mixed_with_end(uint64_t hash, Memory& memory, PythonContent content) {
  std::array<uint64_t, Words> words{};
  const size_t size = content.items * content.item_bytes;
  const size_t taken = std::min(size, sizeof words);
  if (taken > 0) memory.read(content.address + size - taken, words.data(), taken);
  for (const uint64_t word : words) hash = mixed(hash, word);
  return mixed(hash, size);
}

// Mixes in Fletcher's sums of the first bytes, which take a cycle for each word.
template <typename Memory>
uint64_t mixed_with_start(uint64_t hash, Memory& memory, PythonContent content) {
  std::array<uint64_t, 512> words;
  const size_t count = std::min(content.items / sizeof(uint64_t), words.size());
  if (!memory.read(content.address, words.data(), count * sizeof(uint64_t))) return hash;
  uint64_t sum = 0;
  uint64_t sum_of_sums = 0;
  for (const uint64_t word : std::span(words).first(count)) sum_of_sums += sum += word;
  return mixed(mixed(hash, sum), sum_of_sums);
}

// A code object's address is used again once it is freed, as happens to the cells of a notebook, and so are
// those of its parts. Before 3.12 it has no number of its own.
template <typename Memory>
uint64_t identity_of(const PythonLayout& layout, Memory& memory, uintptr_t code) {
  const uintptr_t file = value_at(memory, code + layout.code_file);
  const uint64_t hash = mixed(0, code);
  if (layout.code_version != 0)
    return mixed(mixed(hash, value_at<uint32_t>(memory, code + layout.code_version)), file);
  return mixed_with_end<3>(mixed(hash, value_at<uint32_t>(memory, code + layout.code_first_line)), memory,
                           content_of_text(layout, memory, file));
}

// Code that is compiled again under one name differs in its lines. Only in 3.12 does its number tell it
// apart: later versions count again in each sub-interpreter.
template <typename Memory>
uint64_t with_lines(uint64_t identity, const PythonLayout& layout, Memory& memory, uintptr_t code) {
  if (layout.minor_version == 12) return identity;
  const PythonContent table = content_of_bytes(memory, value_at(memory, code + layout.code_line_table));
  return mixed_with_end<4>(mixed_with_start(identity, memory, table), memory, table);
}

// The user's innermost line, and the few inside it.
std::span<const PythonPath::Line> short_path(std::span<const PythonPath::Line> lines) {
  const size_t users = std::ranges::find(lines, CodeKind::kUsers, &PythonPath::Line::kind) - lines.begin();
  const size_t end = users < lines.size() ? users + 1 : std::min(lines.size(), kLinesInsideShortPath);
  return lines.first(end).last(std::min(end, kLinesInsideShortPath + 1));
}

}  // namespace

template <typename Memory>
void PythonPaths::identify_in(Memory& memory, std::span<const PythonFrame> frames, PythonPath& path) {
  const Python& python = process_python();
  const PythonLayout& layout = *python.layout;
  path.lines.resize(frames.size());
  auto line = path.lines.begin();
  for (const PythonFrame& frame : frames) {
    if (python.is_finalizing() != 0) return path.lines.clear();
    uint64_t identity = identity_of(layout, memory, frame.code);
    const auto kind = static_cast<CodeKind>(kinds_.get(identity, [&] {
      return static_cast<uint32_t>(kind_of_code(describe_code(python, frame.code, std::nullopt)));
    }));
    if (kind == CodeKind::kNoCode) return path.lines.clear();
    if (kind == CodeKind::kUsers) identity = with_lines(identity, layout, memory, frame.code);
    // A whole Line would be put together on the stack, and reading it back from there stalls the processor.
    line->frame = frame;
    line->key = mixed(identity, frame.offset);
    line++->kind = kind;
  }
}

void PythonPaths::read_own(uintptr_t state, PythonPath& path) {
  const auto read = [&](auto& memory) {
    read_python_frames(process_python(), memory, state, own_frames_);
    identify_in(memory, own_frames_, path);
  };
  // For all threads, since a backward thread may never have a frame by which to confirm it.
  static constinit std::atomic<bool> is_layout_confirmed{false};
  if (is_layout_confirmed.load(std::memory_order_relaxed)) [[likely]] {
    OwnMemory memory;
    return read(memory);
  }
  // A build with other options has other offsets, and then leads to no code object.
  CheckedMemory memory;
  read(memory);
  if (!path.lines.empty() && !memory.has_failed) is_layout_confirmed = true;
}

void PythonPaths::identify(BufferedMemory& memory, std::span<const PythonFrame> frames, PythonPath& path) {
  const PythonLayout& layout = *process_python().layout;
  identify_in(memory, frames, path);
  // A frame that is being filled anew has one function's code and another's instruction.
  constexpr int64_t kMaxCodeBytes = int64_t{1} << 22;
  const auto is_outside = [&](const PythonFrame& frame) {
    return frame.offset < -2 || frame.offset > kMaxCodeBytes ||
           (layout.code_instructions != 0 &&
            frame.offset > 2 * static_cast<int64_t>(content_of_bytes(memory, frame.code).items));
  };
  if (std::ranges::any_of(frames, is_outside) || memory.has_failed) path.lines.clear();
}

const proto::Frame* PythonPaths::describe(const PythonPath::Line& line) {
  if (const auto known = described_.find(line.key); known != described_.end()) return &known->second;
  std::optional<proto::Frame> frame = describe_code(process_python(), line.frame.code, line.frame.offset);
  if (!frame) return nullptr;
  if (described_.size() == kMaxDescribedLines) described_.clear();
  return &described_.emplace(line.key, std::move(*frame)).first->second;
}

uint32_t PythonPaths::site_of(Catalog& catalog, std::span<const PythonPath::Line> lines, SiteUse use,
                              const NativePart& native) {
  const size_t depth = lines.size();
  if (!catalog.takes_whole_paths(use)) [[unlikely]]
    lines = short_path(lines);
  uint64_t key = mixed(0, native.key);
  for (const PythonPath::Line& line : lines) key = mixed(key, line.key);
  return sites_.get(key, [&]() -> uint32_t {
    std::vector<proto::Frame> frames = native.frames ? native.frames() : std::vector<proto::Frame>();
    for (const PythonPath::Line& line : lines) {
      const proto::Frame* frame = describe(line);
      if (frame == nullptr) return 0;
      frames.push_back(*frame);
    }
    if (lines.size() < depth) {
      catalog.note(wire::Note::GENERAL,
                   "the program had too many call paths, so later ones hold only your innermost line and the "
                   "few frames inside it");
    } else if (depth >= kMaxPythonFrames) {
      catalog.note(wire::Note::GENERAL, "a call path is cut to its " + std::to_string(kMaxPythonFrames) +
                                            " innermost frames of Python");
    }
    return catalog.intern_site(frames, use);
  });
}

}  // namespace warpwise::inject
