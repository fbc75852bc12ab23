#include "proto/batch_stream.h"
#include "proto/frame.h"
#include "tests/support/property.h"
#include "tests/support/sandbox.h"
#include "text/input_error.h"
#include "text/plain_text.h"

namespace warpwise::proto {
namespace {

using namespace tests;

struct Read {
  std::optional<std::string> why_cut;
  int launches = 0;
};

Read read(const std::string& bytes) {
  std::istringstream stream(bytes);
  Read result;
  result.why_cut = read_trace(
      stream, [&](const wire::Batch& batch) { result.launches += batch.launches().configuration_size(); });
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
  int launches = 0;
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

TEST(Batch, WithUnevenColumnsIsRefused) {
  wire::Batch batch;
  RowAppender(batch).append(Launch{.configuration = 1});
  batch.mutable_launches()->add_duration_ns(5);
  EXPECT_THROW(parse_batch(batch.SerializeAsString(), batch), InputError);
  batch.Clear();
  RowAppender(batch).append(Span{.range = 1});
  batch.mutable_spans()->add_thread(5);
  EXPECT_THROW(parse_batch(batch.SerializeAsString(), batch), InputError);
}

TEST(Text, StaysText) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b é\xff"), "a?[2J?? é?");
  EXPECT_EQ(csv_field("=cmd(\"x\", 1)"), "\"'=cmd(\"\"x\"\", 1)\"");
  expect_always([](const std::string& text) { RC_ASSERT(printable(printable(text)) == printable(text)); });
}

}  // namespace
}  // namespace warpwise::proto
