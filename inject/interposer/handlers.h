#pragma once

#include <cuda.h>

#include "inject/arch/x86_64.h"
#include "inject/interposer/wrapper.h"

// What the interposer does around each call. One handler serves all versions of a function: where they differ
// in their last parameters, those are plain words that are passed on unread.
namespace warpwise::inject::handlers {

using Word = void*;
using arch::StackArguments;
template <typename... Arguments>
using Real = Next<CUresult, Arguments...>;
template <typename... Arguments>
using Handler = CUresult(Real<Arguments...>, Arguments...);

Handler<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void**,
        void**>
    launch;
Handler<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void**>
    launch_cooperative;
Handler<const CUlaunchConfig*, CUfunction, void**, void**> launch_ex;
// The deprecated ways, whose blocks and arguments are set by other calls, and those that a later driver
// brings.
Handler<Word, Word, Word, Word, Word, Word, StackArguments> launch_unread;
Handler<CUstream, CUhostFn, void*, Word> launch_host_function;
Handler<CUstream, CUstreamCallback, void*, Word> add_stream_callback;

Handler<CUgraphExec, CUstream> graph_launch;
Handler<CUgraphExec*, CUgraph, Word, Word, Word> graph_instantiate;
Handler<CUgraphExec, CUgraph, Word, Word> graph_update;
Handler<CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS*> graph_set_kernel;
Handler<CUgraphExec, CUgraphNode, CUgraphNodeParams*> graph_set_node;
Handler<CUgraphExec, CUgraphNode, CUgraph> graph_set_child;
Handler<CUgraphExec, CUgraphNode, unsigned> graph_set_enabled;
Handler<CUgraphExec, Word, Word, Word> graph_set_other;
Handler<CUgraphNode, Word> graph_read_node;
Handler<CUgraphExec> graph_destroy;
Handler<CUgraph> graph_destroy_source;
Handler<CUgraphNode> graph_destroy_node;

Handler<Word, Word, Word, Word, Word, Word, StackArguments> begin_capture;
Handler<Word, Word> end_capture;
Handler<Word> stream_destroy;

Handler<> profiler_start;
Handler<> profiler_stop;
Handler<Word> unload;
Handler<Word, Word, Word, Word, Word> context_create;
Handler<CUcontext> context_destroy;
Handler<CUgreenCtx> green_context_destroy;
Handler<CUdevice> primary_context_end;

Handler<CUmodule*, const void*> module_load;
Handler<CUmodule*, const void*, unsigned, CUjit_option*, Word> module_load_with_options;
Handler<CUmodule*, const char*> module_load_file;
Handler<CUlibrary*, const void*, CUjit_option*, Word, unsigned, Word, Word, Word> library_load;
Handler<CUlibrary*, const char*, CUjit_option*, Word, unsigned, Word, Word, Word> library_load_file;

Handler<Word, CUjitInputType, void*, size_t, Word, Word, Word, Word> link_add;
Handler<Word, void**, Word> link_complete;
Handler<Word> link_destroy;
int nvrtc_get_cubin(Next<int, Word, void*> next, Word program, void* cubin);
int jit_link_create(Next<int, Word*, uint32_t, const char**> next, Word* handle, uint32_t count,
                    const char** options);
int jit_link_add(Next<int, Word, int, const void*, size_t, Word> next, Word handle, int kind,
                 const void* data, size_t bytes, Word name);
int jit_link_get_cubin(Next<int, Word, void*> next, Word handle, void* cubin);

Handler<CUdeviceptr*, size_t, Word> allocate;
Handler<CUdeviceptr*, size_t*, size_t, size_t, unsigned> allocate_pitched;
Handler<CUdeviceptr*, size_t, CUstream> allocate_on_stream;
Handler<CUdeviceptr*, size_t, Word, CUstream> allocate_from_pool;
Handler<void**, size_t, Word> allocate_on_host;
Handler<void*, size_t, unsigned> register_host;
Handler<CUdeviceptr, size_t, Word, Word, Word> map_memory;
Handler<CUdeviceptr*, size_t*, Word, Word> get_variable;
Handler<CUdeviceptr, Word> free_memory;
Handler<CUdeviceptr, size_t> unmap_memory;
Handler<CUdeviceptr, size_t, const CUmemAccessDesc*, size_t> set_access;
Handler<Word, const CUmemAccessDesc*, size_t> set_pool_access;
// Any copy or fill.
Handler<Word, Word, Word, Word, Word, Word, Word, Word, Word> uses_memory;
// Any call that opens memory to something outside the context. cuIpcOpenMemHandle takes a structure by value.
Handler<Word, Word, Word, Word, Word, Word, StackArguments> shares_memory;

}  // namespace warpwise::inject::handlers

// These serve many names.
namespace warpwise::inject {
template <>
inline constexpr size_t kSlotsOf<&handlers::uses_memory> = 192;
template <>
inline constexpr size_t kSlotsOf<&handlers::shares_memory> = 48;
template <>
inline constexpr size_t kSlotsOf<&handlers::graph_set_other> = 48;
template <>
inline constexpr size_t kSlotsOf<&handlers::begin_capture> = 24;
template <>
inline constexpr size_t kSlotsOf<&handlers::launch_unread> = 24;
template <>
inline constexpr size_t kSlotsOf<&handlers::free_memory> = 24;
template <>
inline constexpr size_t kSlotsOf<&handlers::context_create> = 24;

// These are instantiated beside their handlers, so that a launch passes through a single function.
extern template class Wrapper<&handlers::launch>;
extern template class Wrapper<&handlers::launch_ex>;
}  // namespace warpwise::inject
