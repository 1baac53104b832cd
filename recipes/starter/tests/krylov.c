/* Solves a small system, and checks that the kernels are those of the target in the first argument. */
#undef NDEBUG
#include <assert.h>
#include <krylov.h>
#include <string.h>

int main(int argc, char **argv) {
    const krylov_matrix a = {2, (int[]){0, 2, 4}, (int[]){0, 1, 0, 1}, (double[]){4, 1, 1, 3}};
    double x[] = {0, 0};
    assert(krylov_cg(&a, (double[]){6, 7}, x, 1e-12, 10) > 0);
    assert((x[0] - 1) * (x[0] - 1) + (x[1] - 2) * (x[1] - 2) < 1e-18);

    assert(argc == 2 && strcmp(krylov_kernels_target(), argv[1]) == 0);
    assert(memcmp(krylov_kernels_bundle(NULL), "__CLANG_OFFLOAD_BUNDLE__", 24) == 0);
}
