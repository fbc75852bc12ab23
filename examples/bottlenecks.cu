// For each bottleneck that the report names, two launches that are meant to have it, and their fixes.
// Usage: bottlenecks BOTTLENECK/CASE before|after. The sizes suit a GPU with 132 SMs.

#include "examples/before_after.cuh"
#include "examples/bottleneck_kernels.cuh"

constexpr int kSms = 132;
constexpr int kBlock = 256;
constexpr int kLarge = 1 << 26;  // floats, several times what L2 holds
constexpr int kCount = 1 << 22;
constexpr int kBlocks = kCount / kBlock;

void scale_then_shift(const float* in, float* out, bool is_fused) {
  const auto pass = [=](const float* from, float factor, float offset) {
    scale_and_shift<<<kLarge / 4 / kBlock, kBlock>>>(reinterpret_cast<const float4*>(from),
                                                     reinterpret_cast<float4*>(out), factor, offset);
  };
  pass(in, 2, is_fused ? 1 : 0);
  if (!is_fused) pass(out, 1, 1);
}

template <typename Pair>
void add_halves(const float* in, float* out) {
  constexpr int kPairs = kLarge / 8;
  const auto* pairs = reinterpret_cast<const Pair*>(in);
  add_pairs<<<kPairs / kBlock, kBlock>>>(pairs, pairs + kPairs, reinterpret_cast<Pair*>(out));
}

template <typename Input, typename Sum>
void multiply(const float* in, float* out, int depth) {
  multiply_tiles<<<kSms * 8, kBlock>>>(reinterpret_cast<const Input*>(in), reinterpret_cast<Sum*>(out),
                                       depth);
}

void add_in_pieces(const float* in, float* out, int pieces) {
  constexpr int kSize = kSms * kBlock * 100;
  for (int start = 0; start < kSize; start += kSize / pieces)
    saxpy<<<kSize / pieces / kBlock, kBlock>>>(in + start, out + start);
}

Cases cases(const float* in, float* out, bool after) {
  const auto either = [=](auto before, auto fixed) { return after ? fixed : before; };
  auto* bins = reinterpret_cast<unsigned*>(out);
  return {
      {"dram/two-passes", [=] { scale_then_shift(in, out, after); }},
      {"dram/wide-type", [=] { either(add_halves<double2>, add_halves<float2>)(in, out); }},
      {"compute/double",
       [=] { either(logistic_map<double>, logistic_map<float>)<<<kBlocks, kBlock>>>(in, out); }},
      {"compute/power", [=] { either(sum_cubes<false>, sum_cubes<true>)<<<kBlocks, kBlock>>>(in, out); }},
      {"tensor/precision", [=] { either(multiply<half, float>, multiply<signed char, int>)(in, out, 1024); }},
      {"tensor/padding", [=] { multiply<half, half>(in, out, either(1024, 640)); }},
      {"memory-access/records", [=] { either(read_field<16>, read_field<1>)<<<kBlocks, kBlock>>>(in, out); }},
      {"memory-access/banks",
       [=] { either(sum_tile_rows<32>, sum_tile_rows<33>)<<<kBlocks, kBlock>>>(in, out, 64); }},
      {"atomics/sum",
       [=] { either(sum_atomically<false>, sum_atomically<true>)<<<kBlocks, kBlock>>>(in, out); }},
      {"atomics/histogram",
       [=] { either(histogram<false>, histogram<true>)<<<kBlocks, kBlock>>>(in, bins); }},
      {"latency/few-warps", [=] { search<<<kSms, either(64, 1024)>>>(in, out, kCount, either(4096, 256)); }},
      {"latency/one-load",
       [=] {
         either(sum_in_strides<1>, sum_in_strides<8>)<<<kSms, kBlock>>>(in, out, kSms * kBlock * 1024);
       }},
      {"too-few-blocks/large", [=] { iterate<<<either(8, 128), either(1024, 64)>>>(out, 8192, 20000); }},
      {"too-few-blocks/sum", [=] { sum_in_strides<8><<<either(4, 1024), kBlock>>>(in, out, kCount); }},
      {"launch/pieces", [=] { add_in_pieces(in, out, either(100, 1)); }},
      {"launch/loop",
       [=] {
         launch_often(after,
                      [=](cudaStream_t stream) { read_field<1><<<kSms, kBlock, 0, stream>>>(in, out); });
       }},
  };
}

int main(int count, char** words) { return time_case(count, words, cases, kLarge, kLarge); }
