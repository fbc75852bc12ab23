#include "tuner/recompile/translation.h"

#include <fmt/format.h>

#include "occupancy/reshape.h"
#include "tuner/recompile/function_text.h"

namespace warpwise::tuner::recompile {
namespace {

using formats::Specialisation;
using occupancy::kAxes;
using occupancy::kAxisNames;

// The most threads that the original allows in a block. 0 if it does not say.
uint64_t own_launch_bound(const ptx::Body& kernel) {
  uint64_t threads = 0;
  for (const ptx::Directive& directive : kernel.directives) {
    if (!ptx::is_listed(" .maxntid .reqntid .minnctapersm .maxnctapersm .maxnreg .pragma .noreturn ",
                        directive.name))
      throw Untranslatable(fmt::format("it has the directive {}", directive.name));
    if (!directive.name.ends_with("ntid")) continue;
    threads = 1;
    for (ptx::Lexer lexer(directive.text); !lexer.at_end();)
      threads *= ptx::parse_integer(lexer.take()).value_or(1);
  }
  return threads;
}

// Statements that call `run` with the Position of each old thread that this one stands for.
std::string positions_text(Dim3 block, const Specialisation& made_for, const std::string& run) {
  const formats::Remapping to = made_for.remapping.value_or(formats::Remapping{block});
  const std::optional<Dim3> new_grid =
      made_for.grid ? made_for.new_grid(*made_for.grid, block) : std::nullopt;
  std::string text;
  std::string indices;
  std::string inside = "true";
  std::array<std::array<std::string, 3>, 4> members;  // in the order of Position's
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    const char name = kAxisNames[axis];
    const size_t old_axis = to.swaps_axes && axis < 2 ? 1 - axis : axis;
    const uint32_t size = to.block.*kAxes[axis];
    const uint32_t old_size = block.*kAxes[old_axis];
    text += fmt::format("  __builtin_assume(threadIdx.{} < {});\n", name, size);
    if (new_grid)
      text += fmt::format("  __builtin_assume(blockIdx.{} < {});\n", name, *new_grid.*kAxes[axis]);
    const std::string thread = size == 1 ? "0u" : fmt::format("threadIdx.{}", name);
    const std::string in_grid =
        new_grid && *new_grid.*kAxes[axis] == 1 ? "0u" : fmt::format("blockIdx.{}", name);
    members[0][old_axis] = thread;
    members[1][old_axis] = fmt::format("{}u", old_size);
    members[2][old_axis] = in_grid;
    members[3][old_axis] = fmt::format("gridDim.{}", name);
    if (made_for.remapping) {
      const uint32_t covered = size * (axis == 0 ? to.items : 1);
      indices += fmt::format(
          "    const u32 {} = {} * {} + {}{};\n    __builtin_assume({} <= 0x80000000u + {});\n", name,
          in_grid, covered, thread, axis == 0 ? fmt::format(" + item * {}", size) : "", name, covered);
      members[0][old_axis] = fmt::format("{} % {}", name, old_size);
      members[2][old_axis] = fmt::format("{} / {}", name, old_size);
      members[3][old_axis] += fmt::format(" * {} / {}", covered, old_size);
      if (made_for.grid)
        inside += fmt::format(" && {} < {}u", name, *made_for.grid.*kAxes[old_axis] * old_size);
    }
    if (made_for.grid) members[3][old_axis] = fmt::format("{}u", *made_for.grid.*kAxes[old_axis]);
  }
  std::vector<std::string> position;
  position.reserve(members.size());
  for (const auto& member : members) position.push_back(fmt::format("{{{}}}", fmt::join(member, ", ")));
  const std::string call = fmt::format("run({{{}}}{});\n", fmt::join(position, ", "), run);
  if (!made_for.remapping) return text + "  " + call;
  return fmt::format("{}#pragma unroll\n  for (u32 item = 0; item < {}; ++item) {{\n{}    if ({}) {}  }}\n",
                     text, to.items, indices, inside, call);
}

// The kernel hands each pointer to `threads` as a parameter of its own, since only a parameter can be
// restricted.
struct Parameters {
  std::string of_kernel;
  std::string given;  // by the kernel
  std::string taken;
  std::string passed_on;

  explicit Parameters(const Context& context) {
    const auto add = [](std::string& list, const std::string& item) { list += ", " + item; };
    const auto pointer_type = [&](ArgumentPlace place) {
      const auto& all = context.made_for.pointers;
      const auto found = std::ranges::find(all, place, &formats::PointerArgument::place);
      return found != all.end() && found->is_restrict ? "char* __restrict__" : "char*";
    };
    for (uint32_t number = 0; const ptx::Operand& parameter : context.code.kernel().body.parameters) {
      const Storage storage = storage_of(*parameter.symbol.variable);
      const ArgumentPlace whole{number++};
      const std::string name = fmt::format("argument{}", number);
      const bool is_pointer = context.pointers.contains(whole) &&
                              parameter.symbol.variable->dimensions.empty() && storage.bytes == whole.bytes &&
                              storage.alignment == whole.bytes;
      if (storage.bytes == 0 || storage.bytes % storage.alignment != 0)
        throw Untranslatable("the size of its " + name + " does not fit its alignment");
      const std::string type = fmt::format("Bytes<{}, {}>", storage.bytes, storage.alignment);
      add(of_kernel, is_pointer ? fmt::format("{} {}", pointer_type(whole), name)
                                : fmt::format("const __grid_constant__ {} {}", type, name));
      add(given, name);
      add(taken, is_pointer ? "char* " + name : fmt::format("const {}& {}", type, name));
      add(passed_on, name);
      for (auto place = context.pointers.lower_bound(whole);
           place != context.pointers.end() && place->argument == whole.argument; ++place) {
        add(given, is_pointer ? name : fmt::format("*(char**)({}.at + {})", name, place->offset));
        add(taken, fmt::format("{} {}", pointer_type(*place), pointer_name(*place)));
        add(passed_on, pointer_name(*place));
      }
    }
  }
};

std::string without_comma(const std::string& list) { return list.empty() ? list : list.substr(2); }

}  // namespace

Translation translate(const KernelCode& code, const Accesses& accesses, std::optional<Dim3> block,
                      const Specialisation& made_for) {
  const ptx::Body& kernel = code.kernel().body;
  const std::string_view name = kernel.function->name;
  if (name.find('%') != std::string_view::npos) throw Untranslatable("its name is no identifier of C++");
  if (made_for.any_block_up_to != 0) block.reset();
  Context context{code, made_for, {}, Variables(code.module())};
  for (const formats::PointerArgument& pointer : made_for.pointers) context.pointers.insert(pointer.place);
  for (const auto& [place, use] : accesses.addresses) {
    if (made_for.pointers.empty() && use.is_surely_pointer) context.pointers.insert(place);
  }

  std::string prototypes;
  std::string functions;
  for (size_t number = 1; number < code.functions().size(); ++number) {
    const auto [head, body] = function_text(context, number);
    prototypes += head + ";\n";
    functions +=
        fmt::format("\n// {}\n{} {{\n{}}}\n", code.functions()[number].body.function->name, head, body);
  }
  const Parameters parameters(context);
  functions += fmt::format("\nHELPER void run(const Position here{}) {{\n{}}}\n", parameters.taken,
                           function_text(context, 0).body);
  functions += fmt::format(
      "\nHELPER void threads({}) {{\n{}}}\n", without_comma(parameters.taken),
      block ? positions_text(*block, made_for, parameters.passed_on)
            : fmt::format("  run({{threadIdx, blockDim, blockIdx, gridDim}}{});\n", parameters.passed_on));

  uint64_t threads = own_launch_bound(kernel);
  if (block) threads = made_for.new_block(*block).volume();
  if (made_for.any_block_up_to != 0) threads = made_for.any_block_up_to;
  const std::string bounds =
      threads == 0 ? ""
                   : fmt::format("__launch_bounds__({}{}) ", threads,
                                 made_for.min_blocks == 0 ? "" : fmt::format(", {}", made_for.min_blocks));
  return {fmt::format("\nnamespace of_{0} {{\n{1}{2}{3}\nextern \"C\" __global__ void {4}{0}({5}) {{\n  "
                      "of_{0}::threads({6});\n}}\n}}\n",
                      name, context.variables.declarations(), prototypes, functions, bounds,
                      without_comma(parameters.of_kernel), without_comma(parameters.given)),
          context.variables.imported()};
}

}  // namespace warpwise::tuner::recompile
