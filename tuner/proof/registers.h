#pragma once

#include <set>

#include "tuner/proof/algebra.h"

namespace warpwise::tuner {

// What a function's registers hold while its instructions are followed in the order of the text.
//
// Between two labels each register has an exact value. After a label it has a summary of all the values that
// it holds at any jump or label, so the order of the basic blocks does not matter. That is sound because
// every branch is shown to go the same way in every shape: a choice among values with one shape part has that
// shape part.
class Registers {
 public:
  Registers(uint32_t count, Algebra& algebra) : algebra_(algebra), summaries_(count) {}

  MaybeValue read(uint32_t number);
  void write(uint32_t number, const MaybeValue& value);
  // The value of something that is one or the other, by a choice that is the same in every shape.
  MaybeValue either(const MaybeValue& one, const MaybeValue& other);

  void begin_pass();
  void at_jump();
  void at_label();
  // For a register that some shapes do not write before the next label.
  void forget_after_label(uint32_t number);
  // Whether a summary that was in use has changed, so that another pass is needed.
  [[nodiscard]] bool has_changed() const { return has_changed_; }

 private:
  struct Summary {
    std::optional<Polynomial> shape_part;  // empty if it is not known
    std::optional<Polynomial> rest;        // empty if it is not always the same
    int bits = 64;

    bool operator==(const Summary&) const = default;
  };

  [[nodiscard]] Summary summary_of(const MaybeValue& value) const;
  static Summary joined(const Summary& one, const Summary& other);
  void add_to_summary(uint32_t number, const Summary& added);

  Algebra& algebra_;
  std::vector<std::optional<Summary>> summaries_;
  std::map<uint32_t, MaybeValue> current_;
  std::set<uint32_t> written_;
  bool has_changed_ = false;
};

}  // namespace warpwise::tuner
