/* Lists the kernels in compiled AMD GPU code. */
#ifndef CODEOBJ_H
#define CODEOBJ_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the compiler recorded about a kernel. The strings last until the visitor returns. */
typedef struct {
    const char *name;
    const char *target;        /* such as "gfx942", without features */
    unsigned vector_registers; /* for each work item, accumulation registers included */
    unsigned scalar_registers; /* for each wave */
    unsigned local_bytes;      /* for each work group, before any that the launch adds */
    unsigned scratch_bytes;    /* for each work item */
    unsigned wave_size;
    unsigned largest_work_group;
    bool is_cu_mode; /* from gfx10 on: a work group stays on one compute unit of a pair */
} codeobj_kernel;

typedef void codeobj_visitor(const codeobj_kernel *kernel, void *context);

/* Visits each kernel in a code object (version 4 or later), an uncompressed offload bundle, or a
 * host binary with such bundles. Returns NULL, or why the bytes could not be read. */
const char *codeobj_visit(const void *bytes, size_t size, codeobj_visitor *visitor, void *context);

#ifdef __cplusplus
}
#endif
#endif
