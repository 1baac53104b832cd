/* How many waves of a kernel fit on a SIMD, by the same rules as LLVM's AMDGPU back end. */
#include "occupancy.h"

#include <string.h>

typedef struct {
    const char *targets[8];
    unsigned most_waves;
    unsigned vector_registers, register_granule; /* of a SIMD, for waves of 64 */
    unsigned local_kib;                          /* of a compute unit */
    bool is_rdna;
} Design;

static const Design DESIGNS[] = {
    {{"gfx900", "gfx906", "gfx908"}, 10, 256, 4, 64, false},
    {{"gfx90a", "gfx942"}, 8, 512, 8, 64, false},
    {{"gfx950"}, 8, 512, 8, 160, false},
    {{"gfx1030", "gfx1102", "gfx1103", "gfx1150", "gfx1152", "gfx1153"}, 16, 512, 8, 64, true},
    {{"gfx1100", "gfx1101", "gfx1151", "gfx1200", "gfx1201"}, 16, 768, 12, 64, true},
};

static const Design *design_of(const char *target) {
    for (size_t at = 0; at < sizeof DESIGNS / sizeof *DESIGNS; at++)
        for (const char *const *name = DESIGNS[at].targets; *name; name++)
            if (strcmp(*name, target) == 0) return &DESIGNS[at];
    return NULL;
}

static unsigned divide_up(unsigned amount, unsigned unit) { return amount / unit + (amount % unit != 0); }

static void lower(Occupancy *occupancy, unsigned waves, const char *limit) {
    if (waves >= occupancy->waves) return;
    occupancy->waves = waves > 0 ? waves : 1;
    occupancy->limit = limit;
}

bool occupancy_of(const codeobj_kernel *kernel, Occupancy *occupancy) {
    const Design *design = design_of(kernel->target);
    if (!design || (kernel->wave_size != 32 && kernel->wave_size != 64) || kernel->largest_work_group == 0) return false;
    *occupancy = (Occupancy){design->most_waves, design->most_waves, "-"};

    /* Whole work groups share a compute unit, or on RDNA a pair of them. A group of several waves takes a barrier. */
    const unsigned units = design->is_rdna && !kernel->is_cu_mode ? 2 : 1, simds = design->is_rdna ? 2 * units : 4;
    const unsigned group_waves = divide_up(kernel->largest_work_group, kernel->wave_size), barriers = 16 * units;
    unsigned groups = design->most_waves * simds / group_waves;
    if (group_waves > 1 && groups > barriers) groups = barriers;
    lower(occupancy, divide_up(groups * group_waves, simds), "work group size");
    if (kernel->local_bytes > 0) {
        groups = design->local_kib * 1024 * units / kernel->local_bytes;
        lower(occupancy, divide_up(groups * group_waves, simds), "local memory");
    }

    /* Waves of 32 find twice as many registers, in granules twice as large. */
    const unsigned granules = divide_up(kernel->vector_registers, design->register_granule * 64 / kernel->wave_size);
    if (granules > 0) lower(occupancy, design->vector_registers / design->register_granule / granules, "VGPRs");
    const unsigned scalars = kernel->scalar_registers;
    if (!design->is_rdna) lower(occupancy, scalars <= 80 ? 10 : scalars <= 88 ? 9 : scalars <= 100 ? 8 : 7, "SGPRs");
    return true;
}
