/* Carries the compiled kernels in the section where HIP keeps GPU code. */
#include "krylov.h"

__asm__(".pushsection .hip_fatbin, \"a\"\n"
        ".balign 4096\n"
        "bundle_start: .incbin \"" BUNDLE_FILE "\"\n"
        "bundle_end:\n"
        ".popsection");

__attribute__((visibility("hidden"))) extern const char bundle_start[], bundle_end[];

const char *krylov_kernels_target(void) { return GPU_TARGET; }

const void *krylov_kernels_bundle(size_t *size) {
    if (size) *size = (size_t)(bundle_end - bundle_start);
    return bundle_start;
}
