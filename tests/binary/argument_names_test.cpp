#include "binary/source_lines.h"
#include "reporter/view/source_change.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using ArgumentNames = Command;

TEST_F(ArgumentNames, ComeFromTheHostsDebugInformationAndWordTheChange) {
  write("k.cu", R"(struct Base { int count; };
    struct Grid : Base { float* values[2]; struct { double x, y; } origin; };
    template <int> __global__ void generic(float* out, const Grid grid) {}
    extern "C" __global__ void plain(float* out, Grid grid) {}
    void launch() { generic<1><<<1, 1>>>(nullptr, {}); })");
  output_of(TOOLKIT_LIBRARY_FOLDER "/../bin/nvcc -g -O2 -shared -cudart none -Xcompiler -fPIC k.cu -o k.so");
  const binary::SourceLines lines(path_of("k.so"));
  const auto change_of = [&](const std::string& kernel) {
    const formats::Specialisation made_for{
        .constants = {{{1, 0, 4}}, {{1, 32}}},
        .pointers = {{.place = {0}, .is_restrict = true}, {.place = {1, 16}, .is_restrict = true}}};
    formats::Rule rule{.variant = {.code = std::make_shared<Code>(Code{made_for})}};
    for (const formats::ArgumentPlace place : {formats::ArgumentPlace{0}, {1, 0, 4}, {1, 16}, {1, 32}}) {
      const std::string name = lines.argument_name(kernel, place.argument, place.offset, place.bytes);
      if (!name.empty()) rule.names[place] = name;
    }
    return reporter::source_change(rule);
  };
  EXPECT_EQ(change_of("_Z7genericILi1EEvPf4Grid"),
            "__restrict__ on out and grid.values[1]; grid.count and grid.origin.y as constants");
  EXPECT_EQ(change_of("plain"),
            "__restrict__ on argument 2 (.values[1]) and argument 1; argument 2 (.count and .origin.y) as "
            "constants");
  EXPECT_EQ(change_of("absent"),
            "__restrict__ on the member at byte 16 of argument 2 and argument 1; 2 members of argument 2 as "
            "constants");
}

}  // namespace
}  // namespace warpwise::tests
