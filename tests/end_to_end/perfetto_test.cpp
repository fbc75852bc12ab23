// `warpwise report --format perfetto`, decoded by the field numbers that Perfetto publishes in
// protos/perfetto/trace, and put together by the rules that those files state.

#include <algorithm>
#include <map>
#include <protozero/pbf_reader.hpp>
#include <set>

#include "tests/reporter/trace_builder.h"
#include "tests/support/command.h"

namespace warpwise::tests {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

// Any message, by field number.
struct Fields {
  explicit Fields(const std::string& bytes) {
    for (protozero::pbf_reader reader(bytes); reader.next();) {
      const uint32_t number = reader.tag();
      switch (reader.wire_type()) {
        case protozero::pbf_wire_type::varint: numbers[number] = reader.get_uint64(); break;
        case protozero::pbf_wire_type::fixed64: doubles[number] = reader.get_double(); break;
        default: parts[number].push_back(reader.get_string());
      }
    }
  }

  std::map<uint32_t, uint64_t> numbers;
  std::map<uint32_t, double> doubles;
  std::map<uint32_t, std::vector<std::string>> parts;
};

struct Slice {
  std::string track;  // with its ancestors
  std::string name;
  uint64_t start_ns = 0;
  std::optional<uint64_t> duration_ns;  // empty for an instant
  Json arguments = Json::object();
};

class Decoder {
 public:
  std::vector<Slice> decode(const std::string& trace) {
    for (Fields all(trace); const std::string& packet : all.parts[1]) add_packet(Fields(packet));
    std::ranges::stable_sort(events_, {}, [](const Event& event) { return event.slice.start_ns; });
    std::vector<Slice> slices;
    std::map<uint64_t, std::vector<size_t>> open;
    for (const auto& [type, track, slice] : events_) {
      if (type == 1) open[track].push_back(slices.size());
      if (type != 2) {
        slices.push_back(slice);
        continue;
      }
      Slice& ended = slices[open[track].at(open[track].size() - 1)];
      ended.duration_ns = slice.start_ns - ended.start_ns;
      open[track].pop_back();
    }
    for (const auto& [track, unended] : open) EXPECT_TRUE(unended.empty());
    return slices;
  }

 private:
  struct Event {
    uint64_t type, track;
    Slice slice;
  };

  void add_packet(Fields packet) {
    ASSERT_NE(packet.numbers[10], 0) << "trusted_packet_sequence_id";
    has_state_ = has_state_ || (packet.numbers[13] & 1) != 0;
    ASSERT_TRUE(has_state_) << "Perfetto skips what comes before SEQ_INCREMENTAL_STATE_CLEARED";
    for (const std::string& bytes : packet.parts[12]) {
      for (Fields tables(bytes); const auto& [table, entries] : tables.parts) {
        for (const std::string& entry : entries)
          interned_[table][Fields(entry).numbers.at(1)] = Fields(entry).parts.at(2)[0];
      }
    }
    for (const std::string& bytes : packet.parts[60]) {
      Fields track(bytes);
      tracks_[track.numbers.at(1)] =
          (track.numbers[5] == 0 ? "" : tracks_.at(track.numbers[5]) + " > ") + track.parts.at(2)[0];
    }
    for (const std::string& bytes : packet.parts[11]) add_event(Fields(bytes), packet.numbers.at(8));
  }

  void add_event(Fields event, uint64_t time_ns) {
    Slice slice{tracks_.at(event.numbers.at(11)),
                event.numbers[10] == 0 ? "" : interned_[2].at(event.numbers[10]), time_ns};
    if (event.numbers.contains(30)) slice.arguments["counter"] = event.numbers.at(30);
    for (const std::string& bytes : event.parts[4]) {
      const Fields annotation(bytes);
      Json& value = slice.arguments[interned_[3].at(annotation.numbers.at(1))];
      if (annotation.numbers.contains(3)) value = annotation.numbers.at(3);
      if (annotation.doubles.contains(5)) value = annotation.doubles.at(5);
      if (annotation.numbers.contains(17)) value = interned_[29].at(annotation.numbers.at(17));
    }
    events_.push_back({event.numbers.at(9), event.numbers.at(11), std::move(slice)});
  }

  bool has_state_ = false;
  std::map<uint32_t, std::map<uint64_t, std::string>> interned_;
  std::map<uint64_t, std::string> tracks_;
  std::vector<Event> events_;
};

class Perfetto : public Command {
 protected:
  std::vector<Slice> timeline(const std::string& words) {
    return Decoder().decode(output_of("warpwise report --format perfetto " + words));
  }

  // "name 100+50" for each slice on the tracks whose names end so.
  static std::vector<std::string> on(const std::vector<Slice>& slices, const std::string& track) {
    std::vector<std::string> found;
    for (const Slice& slice : slices) {
      if (!slice.track.ends_with(track)) continue;
      found.push_back(slice.name + ' ' + std::to_string(slice.start_ns));
      if (slice.duration_ns) found.back() += '+' + std::to_string(*slice.duration_ns);
    }
    return found;
  }
};

TEST_F(Perfetto, HasEveryLaunchAndCopyOfRealRecordingsWithItsTime) {
  for (const std::string name : {"resnet50_step", "gate/streams.0", "gate/graph.0", "format-1/full"}) {
    const std::string trace = "$RECORDINGS/" + name + ".wwtrace";
    uint64_t launches = 0, gpu_ns = 0, copies = 0;
    for (const Slice& slice : timeline(trace)) {
      copies += slice.arguments.count("bytes");
      if (!slice.arguments.contains("block")) continue;
      ++launches;
      gpu_ns += slice.duration_ns.value_or(0);
    }
    const Json expected = report(trace);
    for (const Json& transfers : expected["transfers"]) copies -= transfers["count"].get<uint64_t>();
    EXPECT_EQ(Json::array({launches, copies}), Json::array({expected["launches"], 0})) << name;
    // The timeline also has the microseconds for which a kernel had started early.
    EXPECT_LT(gpu_ns - expected["gpu_ns"].get<uint64_t>(), 3000) << name;
  }
}

TEST_F(Perfetto, GivesEachLaunchItsConfigurationAndOccupancy) {
  TraceBuilder trace;
  trace.process(42, 3).add({kSolve, 100, 50, 7}).add({kPack, 200, 50, 7}).ends();
  trace.batch().measurements.push_back({{.achieved_occupancy = 0.25}, kSolve});
  write("t", trace.bytes());
  const std::vector<Slice> slices = timeline("t");
  ASSERT_EQ(slices.size(), 2);
  EXPECT_EQ(slices[0].track, "train (rank 3, pid 42 on node) > GPU 0, NVIDIA H100 80GB HBM3 > Stream 7");
  expect_members(slices[0].arguments,
                 R"({"grid": "4096", "block": "256", "registers": 64, "limiters": "registers",
      "theoretical_occupancy": 0.5, "achieved_occupancy": 0.25, "achieved_source": "measured"})");
  EXPECT_EQ(slices[1].arguments["achieved_source"], "estimated");
}

TEST_F(Perfetto, KeepsTheTimesOfKernelsThatOverlapOrComeOutOfOrder) {
  write("t", TraceBuilder()
                 .process(1)
                 .add({kSolve, 100, 50})
                 .add({kPack, 120, 100})
                 .add({kSolve, 150, 0})
                 .add({kSolve, 150, 90})
                 .process(1)
                 .add({kPack, 10, 95})
                 .copy({.start_ns = 130, .duration_ns = 200, .kind = wire::TRANSFER_MEMSET})
                 .ends()
                 .bytes());
  EXPECT_THAT(on(timeline("t"), "Stream 0"), ElementsAre("pack 10+95", "solve 100+50", "pack 120+100",
                                                         "memset 130+200", "solve 150+0", "solve 150+90"));
}

TEST_F(Perfetto, DrawsRangesOverTheirLaunchesWithNoSpans) {
  write("t", TraceBuilder()
                 .process(1)
                 .add({.configuration = kSolve, .start_ns = 100, .duration_ns = 10, .range = kForward})
                 .add({.configuration = kPack, .start_ns = 120, .duration_ns = 10, .range = kForward})
                 .add({.configuration = kSolve, .start_ns = 140, .duration_ns = 10, .range = kBackward})
                 .add({.configuration = kSolve, .start_ns = 160, .duration_ns = 10})
                 .add({.configuration = kSolve, .start_ns = 180, .duration_ns = 10, .range = kStep})
                 .ends()
                 .bytes());
  EXPECT_THAT(on(timeline("t"), "Stream 0: NVTX"),
              UnorderedElementsAre("step 100+50", "forward 100+30", "backward 140+10", "step 180+10"));
}

TEST_F(Perfetto, PutsSpansOnTheirThreadsAndCountsThoseThatWereLost) {
  TraceBuilder trace;
  trace.process(1)
      .span({100, 20, kInputOutput, 5, 6})
      .span({100, 80, kStep, 5, 4})
      .span({150, 80, kStep, 6, 4})
      .ends();
  trace.batch().counts.of<proto::Span>() = 5;
  write("t", trace.bytes());
  const std::vector<Slice> slices = timeline("t");
  EXPECT_THAT(on(slices, "Thread 5: NVTX"), UnorderedElementsAre("in/out 100+20", "step 100+80"));
  EXPECT_THAT(on(slices, "Thread 6: NVTX"), ElementsAre("step 150+80"));
  EXPECT_THAT(on(slices, "About this recording"), ElementsAre(HasSubstr("lost: 2 NVTX ranges")));
  EXPECT_EQ(report("t")["lost_spans"], 2);
}

TEST_F(Perfetto, HasTheSpansThatTheLibraryRecords) {
  record("", "push=1 push=2 launch=3 pop pop");
  std::vector<std::string> on_host;
  for (const Slice& slice : timeline("t.wwtrace")) {
    if (slice.track.find("> Thread ") != std::string::npos && slice.track.ends_with("NVTX"))
      on_host.push_back(slice.name);
  }
  EXPECT_THAT(on_host, UnorderedElementsAre("range 1", "range 2"));
}

TEST_F(Perfetto, HasTheHostsCallsAndEachLaunchsLine) {
  EXPECT_EQ(output_of("warpwise run -q --no-counters -o t.wwtrace -- lines_app"), "");
  std::map<std::string, std::set<std::string>> sites;
  for (const Slice& slice : timeline("t.wwtrace")) {
    if (slice.arguments.contains("call_site")) sites[slice.name].insert(slice.arguments.at("call_site"));
  }
  EXPECT_EQ(sites["kernel"].size(), 3);
  EXPECT_THAT(sites["wait"], ElementsAre(HasSubstr("lines_app.cpp:")));
}

TEST_F(Perfetto, NeverShowsALaunchOfTheLightModeAsTimedOnTheGpu) {
  uint64_t launches = 0;
  for (const Slice& slice : timeline("$RECORDINGS/format-1/light.wwtrace")) {
    if (!slice.arguments.contains("block")) continue;
    ++launches;
    EXPECT_THAT(slice.track, HasSubstr(slice.duration_ns ? "samples placed at" : "Untimed"));
  }
  EXPECT_EQ(launches, 300);
}

TEST_F(Perfetto, DrawsEveryLaunchOfASampledGraphAndOnlyItsSamplesKernels) {
  const std::string trace = "$RECORDINGS/format-1/sampled-graphs.wwtrace";
  std::map<std::string, int> counts;
  for (const Slice& slice : timeline(trace)) counts[slice.name] += slice.duration_ns ? 1 : 0;
  const Json kernels = report(trace)["kernels"];
  EXPECT_EQ(counts["graph 1"], 1000);
  EXPECT_EQ(counts["mix"], kernels[0]["timed_launches"].get<int>() + kernels[1]["timed_launches"].get<int>());
}

TEST_F(Perfetto, TakesAWindowAndAPatternAndSaysWhatIsMissing) {
  write("t", TraceBuilder().process(1).launches(kSolve, 3).launches(kPack, 3).lose(4).ends().bytes());
  const std::vector<Slice> slices = timeline("t --from 1us --to 5us --kernel pack");
  EXPECT_THAT(on(slices, "Stream 0"), ElementsAre("pack 1003000+1000", "pack 1004000+1000"));
  EXPECT_THAT(on(slices, "About this recording"), ElementsAre(HasSubstr("lost: 4 launches")));
  EXPECT_THAT(shell("warpwise report t --format perfetto").err, HasSubstr("4 launches were lost"));
  expect_refusal("warpwise report t --format perfetto --top 3", "does not apply");
  EXPECT_EQ(output_of("cat t | warpwise report - --format perfetto"),
            output_of("warpwise report t --format perfetto"));
  write("a.log", "method,gputime,cputime,occupancy\nlow,5.5,1,0.25\n");
  expect_refusal("warpwise report a.log --format perfetto", "gpustarttimestamp");
}

TEST_F(Perfetto, HasACounterOfMemoryForEachOwnerAndMarksAFailure) {
  std::map<std::string, uint64_t> most;
  for (const Slice& slice : timeline("$RECORDINGS/memory/torch_leak.wwtrace")) {
    if (!slice.arguments.contains("counter")) continue;
    uint64_t& bytes = most[slice.track.substr(slice.track.rfind("> ") + 2)];
    bytes = std::max(bytes, slice.arguments["counter"].get<uint64_t>());
  }
  EXPECT_EQ(most["GPU 0 memory: tensors"], 178925056);
  EXPECT_EQ(most["GPU 0 memory: other allocations"], 134481920);
  EXPECT_EQ(
      std::ranges::count(timeline("$RECORDINGS/memory/abort.wwtrace"), "failed allocation", &Slice::name), 1);
}

}  // namespace
}  // namespace warpwise::tests
