// Runs one launch: `program KERNEL BLOCKS_X BLOCKS_Y`, with the arguments on stdin and the outputs on stdout.

#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "block.h"
#include "guarded.h"
#include "kernels.h"

struct Argument {
    char letter;
    size_t size;
    char* bytes;
};

static std::vector<Argument> arguments;

template <class Parameter> constexpr char letter_for() {
    if (std::is_pointer_v<Parameter>) return std::is_const_v<std::remove_pointer_t<Parameter>> ? 'i' : 'o';
    return std::is_same_v<std::decay_t<Parameter>, float> ? 'f' : 'u';
}

template <class Parameter, size_t Index, size_t Count> Parameter value_for() {
    if constexpr (std::is_same_v<Parameter, block::Position>) return block::position;
    else if constexpr (Index + BUILT_IN_PARAMETERS >= Count) return block::running.x;
    else if constexpr (std::is_pointer_v<Parameter>) return (Parameter)arguments[Index].bytes;
    else return *(std::decay_t<Parameter>*)arguments[Index].bytes;
}

template <class... Parameters, size_t... Indices>
void bind_each(void (*function)(Parameters...), std::index_sequence<Indices...>) {
    std::string wanted{letter_for<Parameters>()...}, given;
    wanted.resize(wanted.size() - BUILT_IN_PARAMETERS);
    for (const Argument& argument : arguments) given += argument.letter;
    if (given != wanted) fail(("the kernel takes " + wanted + " and was given " + given).c_str());
    block::body = [=] { function(value_for<Parameters, Indices, sizeof...(Parameters)>()...); };
}

template <class... Parameters> void bind_all(void (*function)(Parameters...)) {
    bind_each(function, std::index_sequence_for<Parameters...>());
}

int main(int, char** words) {
    for (Argument next; fread(&next.letter, 1, 1, stdin); arguments.push_back(next)) {
        if (!fread(&next.size, sizeof next.size, 1, stdin)) fail("an argument has no length");
        Guarded memory(next.size);
        memory.poison();
        next.bytes = memory.bytes;
        if (fread(next.bytes, 1, next.size, stdin) != next.size) fail("an argument is cut short");
    }

#define LISTED(name) {#name, [] { bind_all(name); }}
    std::map<std::string, void (*)()>{KERNELS}.at(words[1])();
    block::run_grid({(unsigned)std::stoul(words[2]), (unsigned)std::stoul(words[3])});

    for (const Argument& argument : arguments) {
        if (argument.letter == 'o') fwrite(argument.bytes, 1, argument.size, stdout);
    }
}
