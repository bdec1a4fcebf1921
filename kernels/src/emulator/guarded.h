// Memory that ends at an unmapped page and starts far from any other, so that a stray index is a crash.

#include <sys/mman.h>
#include <unistd.h>

class Guarded {
    static constexpr size_t GUARD = 1 << 24;
    size_t mapped;
    char* mapping;

  public:
    size_t size;
    char* bytes;

    explicit Guarded(size_t size) : size(size) {
        const size_t page = sysconf(_SC_PAGESIZE);
        mapped = (size + page - 1) / page * page;
        mapping = (char*)mmap(nullptr, mapped + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED || mprotect(mapping + GUARD, mapped, PROT_READ | PROT_WRITE)) fail("out of memory");
        bytes = mapping + GUARD + mapped - size;
    }

    // All ones, which every float type reads as NaN, so that a value that nothing wrote shows.
    void poison() { memset(mapping + GUARD, 0xff, mapped); }

    // The addresses stay taken, so that a later use is a crash too.
    void release() { mmap(mapping + GUARD, mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0); }
};
