// For each code of the report's advice, a launch that draws it and the same launch with the advice followed.
// Usage: advice CODE before|after. The sizes suit a GPU with 132 SMs.

#include "examples/advice_kernels.cuh"
#include "examples/before_after.cuh"

constexpr int kCount = 1 << 22;
constexpr int kWave = 132 * 8;  // of blocks of 256 threads

int blocks_for(int block) { return (kCount + block - 1) / block; }

Cases cases(const float* in, float* out, bool after) {
  const auto search_in_blocks = [=](int block, int shared_bytes = 0) {
    return [=] { search<<<blocks_for(block), block, shared_bytes>>>(in, out, kCount, 100); };
  };
  const auto block = [=](int before, int advised) { return after ? advised : before; };
  return {
      {"partial-warp", [=] { iterate<<<blocks_for(block(40, 256)), block(40, 256)>>>(out, kCount, 1000); }},
      {"small-block", [=] { saxpy<<<blocks_for(block(32, 256)), block(32, 256)>>>(in, out); }},
      {"odd-warps", search_in_blocks(block(736, 256))},
      {"large-block", search_in_blocks(block(768, 256))},
      {"barrier-block",
       [=] {
         const int threads = block(1024, 256);
         filter_tiles<<<(1 << 20) / threads, threads, threads * sizeof(float)>>>(in, out, 64);
       }},
      {"small-grid", [=] { iterate<<<16384 / block(1024, 64), block(1024, 64)>>>(out, 16384, 20000); }},
      {"tail-wave",
       [=] {
         const int blocks = after ? kWave : kWave + kWave / 10;
         search<<<blocks, 256>>>(in, out, kCount, 2000 * kWave / blocks);
       }},
      {"register-limit",
       [=] { (after ? search_and_refine_bounded : search_and_refine)<<<blocks_for(256), 256>>>(in, out); }},
      {"shared-limit", search_in_blocks(256, after ? 45568 : 48000)},
      {"local-memory", [=] { (after ? smooth<32> : smooth<1>)<<<blocks_for(256), 256>>>(out); }},
      {"imbalance", [=] { uneven_search<<<blocks_for(block(256, 64)), block(256, 64)>>>(in, out); }},
      {"tiny-launches",
       [=] { launch_often(after, [=](cudaStream_t stream) { saxpy<<<132, 256, 0, stream>>>(in, out); }); }},
  };
}

int main(int count, char** words) { return time_case(count, words, cases, 1 << 26, kCount); }
