#pragma once

#include <utility>
#include <vector>

namespace warpwise::ingest {

// A set of places in a vector, which is emptied in time that follows its own size.
class PlaceSet {
 public:
  void add(size_t place) {
    if (place >= has_.size()) has_.resize(place + 1);
    if (!has_[place]) places_.push_back(place);
    has_[place] = true;
  }
  std::vector<size_t> take() {
    for (const size_t place : places_) has_[place] = false;
    return std::exchange(places_, {});
  }

 private:
  std::vector<bool> has_;
  std::vector<size_t> places_;
};

}  // namespace warpwise::ingest
