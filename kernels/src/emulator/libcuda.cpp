// A stand-in for NVIDIA's driver, cuBLAS and cuRAND, to preload under the real CUDA build where there is no card.
//
// Its one stream is as lazy as a stream may be: nothing runs until the host waits for it. So a staging buffer that is
// reused too early, or memory that is freed too early, gives a wrong result or a crash.
//
// With STAND_IN_CENSUS set, it leaves out all large work, so that a full-size model can be walked through, and
// reports at each result what was asked of it.

#include <cuda.h>
#include <library_types.h>

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "block.h"
#include "guarded.h"
#include "kernels.h"

namespace {

using Work = std::function<void()>;

// The smallest card that Kev-4b is meant to fit, less the driver's own share.
constexpr size_t CARD_BYTES = 7ul << 30;
// The built-in case stays under these.
constexpr size_t LARGE_BYTES = 2 << 20, LARGE_GRID = 1024;
const bool census = getenv("STAND_IN_CENSUS");

std::mutex lock;
thread_local CUcontext current;
std::deque<Work> queue;
std::map<CUdeviceptr, Guarded> allocations;
std::map<const char*, size_t> pinned;
size_t submitted, used, most_used, launches, waits;

// Every call but the first few needs the calling thread to have a context.
template <class Call> CUresult in_context(Call call) {
    std::lock_guard held(lock);
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    call();
    return CUDA_SUCCESS;
}

void submit(Work work) {
    queue.push_back(std::move(work));
    submitted++;
}

void wait_for(size_t count) {
    waits += submitted - queue.size() < count;
    for (; submitted - queue.size() < count; queue.pop_front()) queue.front()();
}

// Whether a census leaves out work on this address.
bool is_large(const void* address) {
    auto after = allocations.upper_bound((CUdeviceptr)address);
    if (after == allocations.begin()) return false;
    const Guarded& memory = std::prev(after)->second;
    return census && memory.size >= LARGE_BYTES && address < memory.bytes + memory.size;
}

bool is_pinned(const char* address) {
    auto after = pinned.upper_bound(address);
    return after != pinned.begin() && address < std::prev(after)->first + std::prev(after)->second;
}

// candle's own kernels, for the few operations that are left to it.
void select_rows(size_t count, size_t, const size_t*, const uint* ids, const char* from, char* to, size_t, size_t,
                 size_t, size_t width, size_t size) {
    for (size_t row = 0; row < count / width; row++) {
        memcpy(to + row * width * size, from + ids[row] * width * size, width * size);
    }
}

void copy_rows(const char* from, char* to, uint rows, uint width, uint from_step, uint to_step, size_t size) {
    for (size_t row = 0; row < rows; row++) {
        memcpy(to + row * to_step * size, from + row * from_step * size, width * size);
    }
}

// A launch copies its parameters at once, and runs later.
using Function = std::function<Work(void** parameters, block::Position blocks, unsigned threads)>;

template <class... Parameters> std::tuple<Parameters...> copy_of(void** parameters) {
    auto next = [&] { return *parameters++; };
    return {*(Parameters*)next()...};
}

template <class... Parameters> Function ours(void (*kernel)(Parameters...)) {
    return [=](void** parameters, block::Position blocks, unsigned threads) -> Work {
        if (threads != THREADS) fail("a block has the wrong number of threads");
        block::check_grid(blocks);
        auto values = copy_of<Parameters...>(parameters);
        bool large = std::apply([](auto... value) { return (is_large((const void*)(size_t)value) || ...); }, values);
        if (large || (census && size_t{blocks.x} * blocks.y > LARGE_GRID)) return [] {};
        return [=] {
            block::body = [=] { std::apply(kernel, values); };
            block::run_grid(blocks);
        };
    };
}

// The last parameter is the size of a value, which candle puts in the kernel's name.
template <class... Parameters> Function candles(void (*kernel)(Parameters...), size_t size) {
    return [=](void** parameters, block::Position, unsigned) -> Work {
        std::vector<void*> with_size(parameters, parameters + sizeof...(Parameters) - 1);
        with_size.push_back((void*)&size);
        return [=, values = copy_of<Parameters...>(with_size.data())] { std::apply(kernel, values); };
    };
}

#define OURS(name) {#name, ours(name)}
std::map<std::string, Function> functions{
    OURS(unpack), OURS(scale_rows), OURS(finish), OURS(convolve), OURS(recur), OURS(gate_norm), OURS(split_heads),
    OURS(softmax), OURS(join_heads),
    {"is_u32_f32", candles(select_rows, 4)}, {"is_u32_f16", candles(select_rows, 2)},
    {"copy2d_f32", candles(copy_rows, 4)}, {"copy2d_f16", candles(copy_rows, 2)},
};

// An operand of cuBLAS, whose matrices are stored column by column.
struct Operand {
    const void* values;
    int transposed, step;
    long long batch_step;

    // The values in the order of summing: for the left operand, a row; for the right one, a column.
    template <class Value, class Sum> std::vector<Sum> lines(int batch, int count, int depth, bool contiguous) const {
        if (step < (contiguous ? depth : count)) fail("cuBLAS would refuse this leading dimension");
        std::vector<Sum> out;
        for (size_t line = 0; line < size_t(count); line++) {
            for (size_t at = 0; at < size_t(depth); at++) {
                size_t place = contiguous ? line * step + at : at * step + line;
                out.push_back(((const Value*)values)[batch * batch_step + place]);
            }
        }
        return out;
    }
};

template <class Value, class Sum, class Out>
int multiply(int m, int n, int k, const void* alpha, Operand a, Operand b, const void* beta, Operand c, int batches) {
    if (*(const Sum*)alpha != 1 || *(const Sum*)beta != 0 || c.step < m) fail("only a plain product stands in");
    return in_context([&] {
        launches++;
        if (is_large(a.values) || is_large(b.values) || is_large(c.values)) return;
        submit([=] {
            for (int batch = 0; batch < batches; batch++) {
                auto rows = a.lines<Value, Sum>(batch, m, k, a.transposed);
                auto columns = b.lines<Value, Sum>(batch, n, k, !b.transposed);
                for (size_t column = 0; column < size_t(n); column++) {
                    for (size_t row = 0; row < size_t(m); row++) {
                        Sum sum = 0;
#pragma omp simd reduction(+ : sum)
                        for (int at = 0; at < k; at++) sum += rows[row * k + at] * columns[column * k + at];
                        ((Out*)c.values)[batch * c.batch_step + column * c.step + row] = sum;
                    }
                }
            }
        });
    });
}

template <class Value> CUresult give(Value* to, Value value) {
    *to = value;
    return CUDA_SUCCESS;
}

// Nothing looks inside a handle.
template <class Handle> CUresult give(Handle* handle) { return give(handle, (Handle)&lock); }

}  // namespace

extern "C" {

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, +"refused by the stand-in"); }
CUresult cuDeviceGet(CUdevice* device, int) { return give(device, 0); }
CUresult cuDeviceGetName(char* name, int length, CUdevice) { return CUresult(snprintf(name, length, "stand-in") < 0); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return give(context); }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice) { return give(pool); }
CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void*) { return CUDA_SUCCESS; }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }
CUresult cuCtxSynchronize() { return in_context([] { wait_for(submitted); }); }

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
    *value = 0;
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) *value = 8;
    if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) *value = 1;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { return in_context([=] { give(stream); }); }
CUresult cuStreamDestroy(CUstream) { return cuCtxSynchronize(); }
CUresult cuStreamSynchronize(CUstream) { return cuCtxSynchronize(); }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return in_context([] {}); }

// An event is how much work had been submitted when it was recorded.
CUresult cuEventCreate(CUevent* event, unsigned) { return in_context([=] { *event = (CUevent) new size_t(0); }); }
CUresult cuEventDestroy(CUevent event) { return in_context([=] { delete (size_t*)event; }); }
CUresult cuEventRecord(CUevent event, CUstream) { return in_context([=] { *(size_t*)event = submitted; }); }
CUresult cuEventSynchronize(CUevent event) { return in_context([=] { wait_for(*(size_t*)event); }); }

CUresult cuMemGetInfo(size_t* free, size_t* total) { return in_context([=] { *free = (*total = CARD_BYTES) - used; }); }

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream) {
    return in_context([=] {
        if ((used += size) > CARD_BYTES) fail("the card is full");
        most_used = std::max(most_used, used);
        Guarded memory(size);
        if (!census) memory.poison();
        allocations.emplace(*address = (CUdeviceptr)memory.bytes, memory);
    });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream) {
    std::lock_guard held(lock);
    Guarded memory = allocations.at(address);
    used -= memory.size;
    allocations.erase(address);
    submit([=]() mutable { memory.release(); });
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** address, size_t size, unsigned) {
    return in_context([=] { pinned[(char*)(*address = malloc(size))] = size; });
}

CUresult cuMemFreeHost(void* address) {
    std::lock_guard held(lock);
    pinned.erase((char*)address);
    free(address);
    return CUDA_SUCCESS;
}

// Pinned memory is read when the copy runs, and any other when it is submitted.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream) {
    return in_context([=] {
        if (!is_pinned((const char*)from)) {
            submit([=, staged = std::string((const char*)from, size)] { memcpy((void*)to, staged.data(), size); });
        } else if (!is_large((void*)to)) {
            submit([=] { memcpy((void*)to, from, size); });
        }
    });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream) {
    return in_context([=] {
        wait_for(submitted);
        memcpy(to, (void*)from, size);
        if (census) fprintf(stderr, "%zu launches, %zu waits, %zu MiB at most\n", launches, waits, most_used >> 20);
        launches = waits = 0;
    });
}

CUresult cuModuleLoadData(CUmodule* module, const void*) { return in_context([=] { give(module); }); }
CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
    if (!functions.count(name)) fail((std::string("nothing stands in for ") + name).c_str());
    return give(function, (CUfunction)&functions.at(name));
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned, unsigned threads, unsigned, unsigned,
                        unsigned, CUstream, void** parameters, void**) {
    return in_context([=] {
        launches++;
        submit((*(Function*)function)(parameters, {x, y}, threads));
    });
}

int curandCreateGenerator(void** generator, int) { return give(generator); }
int curandSetPseudoRandomGeneratorSeed(void*, unsigned long long) { return 0; }
int curandSetStream(void*, CUstream) { return 0; }
int curandDestroyGenerator(void*) { return 0; }

int cublasCreate_v2(void** handle) { return in_context([=] { give(handle); }); }
int cublasSetStream_v2(void*, CUstream) { return 0; }
int cublasDestroy_v2(void*) { return 0; }

int cublasGemmStridedBatchedEx(void*, int a_transposed, int b_transposed, int m, int n, int k, const void* alpha,
                               const void* a, cudaDataType a_type, int a_step, long long a_batch, const void* b,
                               cudaDataType b_type, int b_step, long long b_batch, const void* beta, void* c,
                               cudaDataType c_type, int c_step, long long c_batch, int batches, int sums, int) {
    const int FLOAT_SUMS = 68, INTEGER_SUMS = 72;
    auto is = [=](cudaDataType in, cudaDataType out, int in_sums) {
        return a_type == in && b_type == in && c_type == out && sums == in_sums;
    };
    bool in_quads = (a_step | b_step | (size_t)a | (size_t)b) % 4 == 0;
    auto product = is(CUDA_R_32F, CUDA_R_32F, FLOAT_SUMS)                ? multiply<float, float, float>
                   : is(CUDA_R_16F, CUDA_R_16F, FLOAT_SUMS)              ? multiply<_Float16, float, _Float16>
                   : is(CUDA_R_8I, CUDA_R_32I, INTEGER_SUMS) && in_quads ? multiply<signed char, int, int>
                                                                         : nullptr;
    if (!product) fail("cuBLAS would refuse these types");
    return product(m, n, k, alpha, {a, a_transposed, a_step, a_batch}, {b, b_transposed, b_step, b_batch}, beta,
                   {c, 0, c_step, c_batch}, batches);
}

int cublasGemmEx(void* handle, int a_transposed, int b_transposed, int m, int n, int k, const void* alpha,
                 const void* a, cudaDataType a_type, int a_step, const void* b, cudaDataType b_type, int b_step,
                 const void* beta, void* c, cudaDataType c_type, int c_step, int sums, int algorithm) {
    return cublasGemmStridedBatchedEx(handle, a_transposed, b_transposed, m, n, k, alpha, a, a_type, a_step, 0, b,
                                      b_type, b_step, 0, beta, c, c_type, c_step, 0, 1, sums, algorithm);
}
}
