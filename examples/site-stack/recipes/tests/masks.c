// Uses only what works on a machine without NUMA too.
#include <numa.h>

int main(void) {
    struct bitmask *mask = numa_bitmask_alloc(64);
    numa_bitmask_setbit(mask, 3);
    numa_bitmask_setbit(mask, 40);
    return numa_bitmask_weight(mask) != 2;
}
