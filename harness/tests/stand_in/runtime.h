// What a kernel that was compiled for the host, and the stand-in driver that runs it, agree on.
#pragma once

struct Index {
    unsigned x, y, z;
};

struct Place {
    Index thread, block, block_size, grid_size;
};

// One operand of an inline PTX statement. `target` is null for an input.
struct Operand {
    void* target;
    unsigned long long bits;
    unsigned bytes;
};

struct Runtime {
    const Place* (*place)();
    void (*barrier)();
    void (*instruction)(const char* text, Operand* operands, unsigned count);
};

struct HostKernel {
    unsigned parameter_count;
    unsigned parameter_bytes[16];
    void (*run_thread)(const char* packed_arguments);
    // The address of a __shared__ variable, as the calling block sees it.
    char* (*shared_anchor)();
};
