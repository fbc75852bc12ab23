#include "proto/batch.h"
#include "proto/call_kind.h"
#include "proto/call_tree.h"
#include "proto/frame.h"
#include "tests/support/property.h"
#include "tests/support/sandbox.h"
#include "tests/support/wire_batches.h"
#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::proto {
namespace {

using namespace tests;

struct Read {
  std::optional<std::string> why_cut;
  size_t launches = 0;
};

Read read(const std::string& bytes) {
  std::istringstream stream(bytes);
  Read result;
  result.why_cut =
      read_trace(stream, [&](const Batch& batch) { result.launches += batch.tables.of<Launch>().size(); });
  return result;
}

std::string real_trace() { return read_file(SOURCE_FOLDER "/examples/recorded/vector_add.wwtrace"); }

TEST(Frames, ComeBackWholeHoweverTheStreamIsCut) {
  expect_always([](const std::vector<std::string>& batches) {
    std::string stream = stream_header();
    for (const std::string& batch : batches) stream += FrameEncoder().encode(batch);
    FrameDecoder decoder;
    std::vector<std::string> found;
    for (size_t at = 0, size = 0; at < stream.size(); at += size) {
      size = any(1, 200);
      decoder.append(stream.substr(at, size));
      while (const auto frame = decoder.next()) found.emplace_back(frame->batch);
    }
    RC_ASSERT(found == batches);
  });
}

TEST(Trace, EveryPrefixIsReadAndCalledCut) {
  const std::string whole = real_trace();
  size_t launches = 0;
  for (size_t size = kHeaderBytes; size < whole.size(); ++size) {
    const Read part = read(whole.substr(0, size));
    ASSERT_TRUE(part.why_cut) << size;
    ASSERT_GE(part.launches, launches);
    launches = part.launches;
  }
  EXPECT_EQ(launches, 40);
  EXPECT_FALSE(read(whole).why_cut);
}

TEST(Trace, AChangedByteNeverChangesTheResultSilently) {
  expect_always([] {
    std::string bytes = real_trace();
    bytes[any<size_t>(kHeaderBytes, bytes.size() - 1)] ^= static_cast<char>(any(1, 255));
    const Read damaged = read(bytes);
    RC_ASSERT(damaged.why_cut || damaged.launches == 40);
  });
}

TEST(Trace, AHugeLengthAndACompressionBombAreRefused) {
  EXPECT_THAT(read(stream_header() + "\xff\xff\xff\xff").why_cut.value(), HasSubstr("limit of 16 MiB"));
  const std::string bomb = FrameEncoder().encode(std::string(kMaxBatchBytes + 1, 'x'));
  EXPECT_THAT(read(stream_header() + bomb).why_cut.value(), HasSubstr("limit of 16 MiB"));
}

TEST(Trace, ABatchThatWouldSwellInMemoryIsRefusedBeforeItIsParsed) {
  const auto repeated = [](const std::string& field, size_t count) {
    std::string bytes;
    while (count-- > 0) bytes += field;
    return bytes;
  };
  const auto why_cut = [](const std::string& batch) {
    return read(stream_header() + FrameEncoder().encode(batch)).why_cut.value();
  };
  wire::Batch batch;
  batch.add_kernels();
  EXPECT_THAT(why_cut(repeated(batch.SerializeAsString(), kMaxBatchRecords + 1)),
              HasSubstr("limit of 524,288 records"));
  batch.Clear();
  batch.add_call_stacks();
  for (int frame = 0; frame < 1024; ++frame) batch.mutable_call_stacks(0)->add_frames();
  EXPECT_THAT(why_cut(repeated(batch.SerializeAsString(), 1024)), HasSubstr("limit of 524,288 records"));
  batch.Clear();
  batch.mutable_launches()->mutable_configuration()->Resize(kMaxBatchCells, 1);
  EXPECT_EQ(why_cut(batch.SerializeAsString()), "it has no end record");
  batch.mutable_spans()->add_range(1);
  EXPECT_THAT(why_cut(batch.SerializeAsString()), HasSubstr("limit of 4,194,304 cells"));
}

Batch parsed(const std::string& bytes) {
  Batch batch;
  parse_batch(bytes, batch);
  return batch;
}

template <typename Row>
std::vector<uint64_t> cells_of(const Row& row) {
  return std::apply([&](auto... column) { return std::vector{static_cast<uint64_t>(row.*column.member)...}; },
                    Table<Row>::kColumns);
}

template <typename Row>
std::vector<std::vector<uint64_t>> rows_of(const Batch& batch) {
  std::vector<std::vector<uint64_t>> rows;
  batch.tables.of<Row>().for_each([&](const Row& row) { rows.push_back(cells_of(row)); });
  return rows;
}

TEST(Batch, GivesBackTheRowsOfEveryTableAlsoAfterLibprotobufHasRewrittenIt) {
  expect_always([] {
    for_each_table([]<typename Row>() {
      Batch batch;
      batch.earlier.of<Row>() = any(0, 2);
      std::vector<std::vector<uint64_t>> rows;
      for (uint32_t count = any(0, 9); count > 0; --count) {
        Row row;
        const auto fill = [&]<typename Value>(Value& value) {
          value = static_cast<Value>(std::is_enum_v<Value> ? any(0, 5)
                                                           : any(0, 1) * any<uint64_t>(0, UINT64_MAX - 1));
        };
        std::apply([&](auto... column) { (fill(row.*column.member), ...); }, Table<Row>::kColumns);
        if constexpr (requires { row.thread; }) row.thread |= 1;
        batch.append(row);
        rows.push_back(cells_of(row));
      }
      const Batch read = parsed(wire_batch(batch.serialised()).SerializeAsString());
      RC_ASSERT(rows_of<Row>(read) == rows);
      RC_ASSERT(read.counts == batch.counts && read.earlier == batch.earlier &&
                read.records.ByteSizeLong() == 0U);
    });
  });
}

TEST(Batch, IsReadAsProtobufAllowsItToBeWritten) {
  wire::Batch first;
  first.mutable_calls()->add_thread(7);
  first.mutable_calls()->add_kind(99);
  // The table comes again, with columns that are not packed.
  const std::string more{"\xda\x01\x04\x08\x09\x20\x01", 7};
  EXPECT_EQ(rows_of<Call>(parsed(first.SerializeAsString() + more)),
            (std::vector{cells_of(Call{.thread = 7}), cells_of(Call{.thread = 9, .kind = wire::CALL_WAIT})}));
}

TEST(Batch, WithUnevenOrMalformedColumnsIsRefused) {
  wire::Batch batch;
  batch.mutable_launches()->add_configuration(1);
  batch.mutable_launches()->mutable_submissions()->mutable_site()->Resize(2, 5);
  EXPECT_THROW(parsed(batch.SerializeAsString()), InputError);
  EXPECT_NO_THROW(parsed("\x52\x03\x0a\x01\x01"));
  EXPECT_THROW(parsed("\x52\x03\x0a\x01\x81"), InputError);
  EXPECT_THROW(parsed("\x52\x0d\x0a\x0b" + std::string(10, '\x81') + '\x01'), InputError);
}

TEST(Batch, GivesBackEveryCounter) {
  for (const Counter& counter : kCounters) {
    Batch batch{.measurements = {{{}, 3, 2, true}}};
    batch.measurements[0].*counter.value = 0.5;
    const Measurement read = parsed(batch.serialised()).measurements.at(0);
    EXPECT_EQ(std::tuple(read.configuration, read.counter_set, read.has_later_sets), std::tuple(3, 2, true));
    for (const Counter& other : kCounters)
      EXPECT_EQ(read.*other.value == 0.5, &other == &counter) << other.name;
  }
}

TEST(CallTree, HasOneNodeForEachPath) {
  expect_always([] {
    CallTree tree;
    std::map<std::vector<Frame>, const CallNode*> nodes;
    for (int count = 0; count < 20; ++count) {
      std::vector<Frame> frames(any(0, 3));
      for (Frame& frame : frames) frame.address = any(0, 2);
      const CallNode* known = tree.node_of(frames, false);
      const CallNode* node = tree.node_of(frames);
      RC_ASSERT(known == node || (known == nullptr && !nodes.contains(frames)));
      RC_ASSERT(nodes.try_emplace(frames, node).first->second == node);
      RC_ASSERT(std::ranges::equal(node->frames(), frames, {}, [](const Frame* frame) { return *frame; }));
    }
  });
}

TEST(CallKind, IsTheSameForTheRuntimeAndTheDriver) {
  for (const auto& [runtime, driver, kind] :
       {std::tuple("cudaDeviceSynchronize_v3020", "cuCtxSynchronize", wire::CALL_WAIT),
        {"cudaMallocAsync", "cuMemAllocAsync_ptsz", wire::CALL_ALLOCATE},
        {"cudaMallocArray", "cuArray3DCreate_v2", wire::CALL_ALLOCATE},
        {"cudaFreeArray", "cuArrayDestroy", wire::CALL_FREE},
        {"cudaLibraryGetKernel", "cuLibraryGetKernel", wire::CALL_LOAD},
        {"cudaMemcpy", "cuLinkCreate", wire::CALL_OTHER}}) {
    EXPECT_EQ(std::pair(call_kind_of(runtime), call_kind_of(driver)), std::pair(kind, kind)) << runtime;
  }
}

TEST(Text, StaysText) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b é\xff"), "a?[2J?? é?");
  EXPECT_EQ(csv_field("=cmd(\"x\", 1)"), "\"'=cmd(\"\"x\"\", 1)\"");
  expect_always([](const std::string& text) { RC_ASSERT(printable(printable(text)) == printable(text)); });
}

}  // namespace
}  // namespace warpwise::proto
