#pragma once

#include <string>
#include <vector>

// Looking symbols up without passing through the library's own dlsym.
namespace warpwise::inject {

using Dlsym = void* (*)(void*, const char*);

// Safe before any constructor has run, which is when sanitizers call dlsym.
Dlsym real_dlsym();

// The definition that follows this library's in the global scope, or null.
void* next_global_symbol(const char* name);

// Null unless `module` is loaded already and defines `name`.
void* symbol_in_loaded(const char* module, const char* name);

// What the module at `caller` would have bound `name` to if this library were not there, or null.
void* symbol_without_hooks(const char* name, const void* caller);

// Like symbol_without_hooks, but also tries the driver and CUPTI, as a tail call can hide the real caller.
void* linked_symbol(const char* name, const void* caller);

bool is_in_this_library(const void* address);
bool is_in_main_program(const void* address);
std::string program_path();

// The paths of the loaded modules. The program comes first, and its path is empty.
std::vector<std::string> loaded_modules();

// A function of a library that is loaded at run time. One that is missing returns the error "unknown",
// which is 999 for the driver and CUPTI alike.
template <typename Function>
class Import;

template <typename Result, typename... Arguments>
class Import<Result(Arguments...)> {
 public:
  Import(void* library, const char* name)
      : function_(library == nullptr ? nullptr : reinterpret_cast<Pointer>(real_dlsym()(library, name))) {}

  Result operator()(Arguments... arguments) const {
    return function_ == nullptr ? static_cast<Result>(999) : function_(arguments...);
  }
  [[nodiscard]] const void* address() const { return reinterpret_cast<const void*>(function_); }

  [[nodiscard]] auto function() const { return function_; }

 private:
  using Pointer = Result (*)(Arguments...);
  Pointer function_;
};

// A member of a class whose `library` comes before it. The type and the symbol cannot disagree.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a name
#define WARPWISE_IMPORT(member, symbol) Import<decltype(symbol)> member = {library, #symbol}

}  // namespace warpwise::inject
