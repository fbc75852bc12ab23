#include "tuner/recompile/accesses.h"

namespace warpwise::tuner::recompile {
namespace {

bool has_space(const ptx::Instruction& instruction, std::string_view spaces) {
  return std::ranges::any_of(instruction.modifiers, [&](std::string_view word) {
    return ptx::is_listed(spaces, word.substr(0, word.find(':')));
  });
}

bool is_ordered(const ptx::Instruction& instruction) {
  return has_space(instruction, " .volatile .relaxed .acquire .release .mmio .cv .cg .wt ");
}

bool is_texture_access(const ptx::Instruction& instruction) {
  return ptx::is_listed(" tex tld4 txq suld sust sured suq ", instruction.opcode);
}

// Whatever is not known to be a thread's own business counts.
bool may_synchronise(const ptx::Instruction& instruction) {
  if (ptx::is_listed(" ld ldu st ", instruction.opcode)) return is_ordered(instruction);
  return !instruction.is_arithmetic() &&
         !ptx::is_listed(" bra brx .branchtargets ret exit trap call addc subc madc tex tld4 txq prefetch ",
                         instruction.opcode);
}

// Whether a branch may depend on what the instruction loads. What goes to a call or to the thread's own
// memory is not followed, and counts.
bool may_steer(const ptx::Instruction& load,
               const std::vector<std::vector<const ptx::Instruction*>>& readers) {
  std::set<const ptx::Instruction*> seen;
  for (std::vector pending = {&load}; !pending.empty();) {
    const ptx::Instruction& instruction = *pending.back();
    pending.pop_back();
    if (ptx::is_listed(" setp testp brx call ", instruction.opcode) ||
        (instruction.destination() == nullptr && global_address_in(instruction) == nullptr))
      return true;
    if (instruction.destination() == nullptr) continue;
    ptx::for_each_name(*instruction.destination(), [&](const ptx::Operand& name) {
      if (!name.is_register()) return;
      std::ranges::copy_if(readers[name.symbol.number], std::back_inserter(pending),
                           [&](const ptx::Instruction* reader) { return seen.insert(reader).second; });
    });
  }
  return false;
}

class AccessFinder {
 public:
  explicit AccessFinder(const KernelCode& code) : code_(code) {}

  Accesses find() {
    for (const FunctionCode& function : code_.functions()) {
      const auto readers = function.body.readers();
      for (const ptx::Instruction* instruction : function.body.instructions()) {
        add(function, *instruction);
        if (instruction->opcode == "atom" && global_address_in(*instruction) != nullptr &&
            instruction->operands[0].is_register())
          found_.may_await_blocks |= !readers[instruction->operands[0].symbol.number].empty();
      }
    }
    for (const FunctionCode& function : code_.functions()) add_polls(function);
    for (const ArgumentPlace& handle : handles_) found_.values.erase(handle);
    for (auto& [place, use] : found_.addresses) use.is_surely_pointer = sole_origins_.contains(place);
    return std::move(found_);
  }

 private:
  void add(const FunctionCode& function, const ptx::Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    const bool is_kernel = &function == &code_.kernel();
    found_.synchronises |= may_synchronise(instruction);
    found_.has_fence |= ptx::is_listed(" membar fence ", opcode);
    found_.exits_in_callee |= opcode == "exit" && !is_kernel;
    if (is_kernel) {
      for (const ArgumentPlace& place : code_.places_read_by(instruction)) found_.values.insert(place);
    }
    if (opcode == "cvta" && instruction.has(".global") && instruction.operands.size() == 2)
      note_origins(function.origins.of(instruction.operands[1]));
    if (opcode == "call" && instruction.call_target()->text == "vprintf") found_.reads_unknown = true;

    if (const ptx::Operand* address = global_address_in(instruction)) {
      found_.may_await_blocks |= opcode == "ld" && is_ordered(instruction);
      return add_access(function.origins.of(*address), opcode != "st", opcode != "ld" && opcode != "ldu");
    }
    const auto address =
        std::ranges::find(instruction.operands, ptx::Operand::Kind::kAddress, &ptx::Operand::kind);
    if (address == instruction.operands.end() || address->parts.empty() || opcode == "prefetch") return;
    if (is_texture_access(instruction)) {
      for (const ArgumentPlace& place : code_.places_among(function.origins.of(address->parts[0])))
        handles_.insert(place);
      found_.reads_unknown = true;
    } else if (instruction.has(".global") || !has_space(instruction, " .shared .local .param .const ")) {
      found_.reads_unknown = found_.writes_unknown = true;
    }
  }

  // A loop around a plain load need never see a new value, unless it has a fence.
  void add_polls(const FunctionCode& function) {
    const auto readers = function.body.readers();
    for (const ptx::Instruction* instruction : function.body.instructions()) {
      const ptx::Operand* address = global_address_in(*instruction);
      const bool sees_writes =
          instruction->opcode == "atom" ||
          (instruction->opcode == "ld" && (found_.has_fence || is_ordered(*instruction)));
      if (address == nullptr || !sees_writes || !may_steer(*instruction, readers)) continue;
      const ptx::Origins origins = function.origins.of(*address);
      found_.polls = true;
      found_.polls_unknown |= origins.has_unknown;
      for (const ArgumentPlace& place : code_.places_among(origins))
        found_.addresses[place].may_be_polled = true;
    }
  }

  std::vector<ArgumentPlace> note_origins(const ptx::Origins& origins) {
    std::vector<ArgumentPlace> places = code_.places_among(origins);
    if (places.size() == 1 && origins.known.size() == 1 && !origins.has_unknown)
      sole_origins_.insert(places[0]);
    return places;
  }

  void add_access(const ptx::Origins& origins, bool reads, bool writes) {
    found_.reads_unknown |= reads && origins.has_unknown;
    found_.writes_unknown |= writes && origins.has_unknown;
    const std::vector<ArgumentPlace> places = note_origins(origins);
    if (!origins.has_unknown && places.size() == origins.known.size()) found_.sums.insert(places);
    for (const ArgumentPlace& place : places) {
      found_.addresses[place].is_read |= reads;
      found_.addresses[place].is_written |= writes;
    }
  }

  const KernelCode& code_;
  Accesses found_;
  std::set<ArgumentPlace> handles_;
  std::set<ArgumentPlace> sole_origins_;
};

}  // namespace

const ptx::Operand* global_address_in(const ptx::Instruction& instruction) {
  if (!ptx::is_listed(" ld ldu st atom red ", instruction.opcode) ||
      has_space(instruction, " .shared .local .param .const "))
    return nullptr;
  const auto address =
      std::ranges::find(instruction.operands, ptx::Operand::Kind::kAddress, &ptx::Operand::kind);
  return address == instruction.operands.end() ? nullptr : &*address;
}

Accesses find_accesses(const KernelCode& code) { return AccessFinder(code).find(); }

}  // namespace warpwise::tuner::recompile
