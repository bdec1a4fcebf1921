// One block of GPU threads, as fibers on one CPU thread.
//
// Each warp runs as far as it can before the next one starts, in an order that alternates between blocks, so that a
// missing barrier gives a wrong result. Lanes that stop at different places are an error.

#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>

using std::exp, std::fabs, std::fma, std::fmax, std::log, std::min;
inline float rsqrt(float value) { return 1.0f / std::sqrt(value); }

// The linker marks out the section that holds every shared array.
#define BLOCK_SHARED static __attribute__((section("block_shared")))
extern char __start_block_shared[], __stop_block_shared[];

[[noreturn]] inline void fail(const char* why) {
    fputs(why, stderr);
    exit(1);
}

template <class To, class From> To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

namespace block {

constexpr unsigned LANES = 32, THREADS = 128, STACK_BYTES = 64 << 10;

struct Position { unsigned x, y; };
enum class Stop { Exchange, Barrier, End };

inline Position position, running;
inline std::function<void()> body;
inline void *scheduler[5], *fibers[THREADS][5];
inline Stop stop;
// Two sets, since a lane offers its next value before the later lanes have read its last.
inline float offers[2][LANES];
inline unsigned turn;

// The compiler requires a jump to be in another function than its mark.
[[gnu::noinline]] inline void jump(void** to) { __builtin_longjmp(to, 1); }

[[gnu::noinline]] inline void swap(void** from, void** to) {
    if (!__builtin_setjmp(from)) jump(to);
}

inline void pause(Stop where) {
    stop = where;
    swap(fibers[running.x], scheduler);
}

inline float exchange(float value, unsigned lane_mask) {
    offers[turn % 2][running.x % LANES] = value;
    pause(Stop::Exchange);
    return offers[(turn - 1) % 2][(running.x % LANES) ^ lane_mask];
}

// A context only starts a fiber. `swap` switches between them without a system call.
inline void start_fiber(unsigned index) {
    static char stacks[THREADS][STACK_BYTES];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[index];
    context.uc_stack.ss_size = STACK_BYTES;
    context.uc_link = nullptr;
    makecontext(&context, [] { for (;; body()) pause(Stop::End); }, 0);
    running.x = index;
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

// Runs `step` for each of `count` members, which must all stop in the same way.
template <class Step> void in_step(unsigned count, const char* complaint, Step step) {
    Stop first = Stop::End;
    for (unsigned i = 0; i < count; i++) {
        step((position.x + position.y) % 2 ? count - 1 - i : i);
        if (i == 0) first = stop;
        if (stop != first) fail(complaint);
    }
}

inline void run_warp(unsigned warp) {
    do {
        in_step(LANES, "only some lanes of a warp reached an exchange or a barrier", [=](unsigned lane) {
            running.x = warp * LANES + lane;
            swap(scheduler, fibers[running.x]);
        });
        turn++;
    } while (stop == Stop::Exchange);
}

inline void check_grid(Position blocks) {
    if (blocks.x == 0 || blocks.y == 0 || blocks.y > 65535) fail("CUDA would refuse this grid");
}

inline void run_grid(Position blocks) {
    check_grid(blocks);
    for (unsigned index = 0; index < THREADS; index++) start_fiber(index);
    for (position.y = 0; position.y < blocks.y; position.y++) {
        for (position.x = 0; position.x < blocks.x; position.x++) {
            memset(__start_block_shared, 0xff, __stop_block_shared - __start_block_shared);
            do in_step(THREADS / LANES, "only some warps of a block reached a barrier", run_warp);
            while (stop == Stop::Barrier);
        }
    }
}

}  // namespace block
