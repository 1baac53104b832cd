#ifndef OCCUPANCY_H
#define OCCUPANCY_H

#include <codeobj.h>

typedef struct {
    unsigned waves, most_waves; /* that a SIMD holds at once: of this kernel, and of any */
    const char *limit;          /* what keeps it from holding more */
} Occupancy;

/* For the kernel's largest work group. False for a target whose sizes are not known here. */
bool occupancy_of(const codeobj_kernel *kernel, Occupancy *occupancy);

#endif
