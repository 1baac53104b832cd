/* Carries the compiled kernels as HIP does: in an offload bundle, in the section .hip_fatbin.
 * The bundle is laid out here because clang's bundler would take two more packages to install. */
#include "krylov.h"

#define ENTRY(code, code_end, id) \
    ".quad " code " - bundle_start, " code_end " - " code ", 2f - 1f\n" \
    "1: .ascii \"" id "\"\n" \
    "2:\n"

__asm__(".pushsection .hip_fatbin, \"a\"\n"
        ".balign 4096\n"
        "bundle_start: .ascii \"__CLANG_OFFLOAD_BUNDLE__\"\n"
        ".quad 2\n"
        ENTRY("code_start", "code_start", "host-x86_64-unknown-linux-gnu-")
        ENTRY("code_start", "bundle_end", "hipv4-amdgcn-amd-amdhsa--" GPU_TARGET)
        ".balign 4096\n"
        "code_start: .incbin \"" CODE_OBJECT "\"\n"
        "bundle_end:\n"
        ".popsection");

__attribute__((visibility("hidden"))) extern const char bundle_start[], bundle_end[];

const char *krylov_kernels_target(void) { return GPU_TARGET; }

const void *krylov_kernels_bundle(size_t *size) {
    if (size) *size = (size_t)(bundle_end - bundle_start);
    return bundle_start;
}
