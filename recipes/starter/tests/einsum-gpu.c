/* Transposes a matrix on the GPU, with the code object in the first argument.
 * HIP is loaded by name, so that this compiles without its headers. */
#undef NDEBUG
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>

enum { ROWS = 20, COLUMNS = 30, TILE = 16, TO_DEVICE = 1, TO_HOST = 2, NOT_RUN = 77 };

#define HIP(name, ...) int (*name)(__VA_ARGS__) = (int (*)(__VA_ARGS__))dlsym(hip, #name)

int main(int argc, char **argv) {
    void *hip = dlopen("libamdhip64.so.7", RTLD_NOW);
    if (!hip) hip = dlopen("/opt/rocm/lib/libamdhip64.so.7", RTLD_NOW);
    if (!hip) return puts("the HIP runtime of ROCm 7 is not installed"), NOT_RUN;
    HIP(hipGetDeviceCount, int *);
    HIP(hipModuleLoad, void **, const char *);
    HIP(hipModuleGetFunction, void **, void *, const char *);
    HIP(hipMalloc, void **, size_t);
    HIP(hipMemcpy, void *, const void *, size_t, int);
    HIP(hipModuleLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,
        void **, void **);
    int devices = 0;
    if (hipGetDeviceCount(&devices) != 0 || devices == 0) return puts("the HIP runtime finds no GPU"), NOT_RUN;

    static float matrix[ROWS][COLUMNS], transposed[COLUMNS][ROWS];
    int rows = ROWS, columns = COLUMNS;
    for (int at = 0; at < ROWS * COLUMNS; at++) matrix[at / COLUMNS][at % COLUMNS] = at;
    void *module, *kernel, *input, *output, *arguments[] = {&rows, &columns, &input, &output};
    assert(argc == 2 && hipModuleLoad(&module, argv[1]) == 0);
    assert(hipModuleGetFunction(&kernel, module, "einsum_transpose") == 0);
    assert(hipMalloc(&input, sizeof matrix) == 0 && hipMalloc(&output, sizeof matrix) == 0);
    assert(hipMemcpy(input, matrix, sizeof matrix, TO_DEVICE) == 0);
    const unsigned across = (COLUMNS + TILE - 1) / TILE, down = (ROWS + TILE - 1) / TILE;
    assert(hipModuleLaunchKernel(kernel, across, down, 1, TILE, TILE, 1, 0, NULL, arguments, NULL) == 0);
    assert(hipMemcpy(transposed, output, sizeof matrix, TO_HOST) == 0);
    for (int at = 0; at < ROWS * COLUMNS; at++) assert(transposed[at % COLUMNS][at / COLUMNS] == at);
}
