/* A user's program. It checks the libraries' answers, and prints the target of the kernels. */
#undef NDEBUG
#include <assert.h>
#include <einsum.h>
#include <krylov.h>
#include <stdio.h>
#include <string.h>

enum { N = 50 };

/* -x'' = 1 with both ends at 0, whose solution is a parabola. */
static void solve_poisson(void) {
    int row_start[N + 1] = {0}, column[3 * N], count = 0;
    double value[3 * N], b[N], x[N] = {0};
    for (int row = 0; row < N; row++) {
        for (int at = row - 1; at <= row + 1; at++) {
            if (at < 0 || at == N) continue;
            column[count] = at;
            value[count++] = at == row ? 2 : -1;
        }
        row_start[row + 1] = count;
        b[row] = 1;
    }
    const krylov_matrix a = {N, row_start, column, value};
    assert(krylov_cg(&a, b, x, 1e-12, 2) == KRYLOV_NOT_CONVERGED);
    assert(krylov_cg(&a, b, x, 1e-12, 2 * N) > 0);
    for (int i = 0; i < N; i++) {
        const double error = x[i] - (i + 1) * (N - i) / 2.0;
        assert(error * error < 1e-12);
    }

    for (int at = 0; at < count; at++) value[at] = -value[at];
    assert(krylov_cg(&a, b, x, 1e-12, N) == KRYLOV_NOT_POSITIVE_DEFINITE);
}

static void contract(void) {
    const float elements[] = {1, 2, 3, 4, 5, 6}, one = 1;
    const einsum_tensor wide = {elements, (size_t[]){2, 3}}, tall = {elements, (size_t[]){3, 2}};
    const einsum_tensor square = {elements, (size_t[]){2, 2}}, scalar = {&one, NULL};
    float result[6];
    assert(einsum("ik,kj->ij", wide, tall, result) == 0 && !memcmp(result, (float[]){22, 28, 49, 64}, 4 * sizeof one));
    assert(einsum("ij,->ji", wide, scalar, result) == 0 && !memcmp(result, (float[]){1, 4, 2, 5, 3, 6}, sizeof result));
    assert(einsum("ii,->", square, scalar, result) == 0 && result[0] == 5);
    assert(einsum("ik,kj->ij", wide, wide, result) == -1);
    assert(einsum("ik,kj->iz", wide, tall, result) == -1);
    assert(einsum("ik,kj", wide, tall, result) == -1);
}

int main(void) {
    solve_poisson();
    contract();
    size_t size;
    assert(!memcmp(krylov_kernels_bundle(&size), "__CLANG_OFFLOAD_BUNDLE__", 24) && size > 4096);
    puts(krylov_kernels_target());
}
