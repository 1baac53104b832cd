/* A user's program: solves a small system, takes the solution's dot product with itself, and names its GPU code. */
#include <einsum.h>
#include <krylov.h>
#include <stdio.h>

int main(void) {
    const int row_start[] = {0, 2, 4}, column[] = {0, 1, 0, 1};
    const double value[] = {4, 1, 1, 3}, b[] = {6, 7};
    const krylov_matrix a = {2, row_start, column, value};
    double x[2] = {0, 0};
    if (krylov_cg(&a, b, x, 1e-12, 10) < 0) return 1;

    const float elements[] = {(float)x[0], (float)x[1]};
    const size_t lengths[] = {2};
    const einsum_tensor vector = {elements, lengths};
    float product;
    if (einsum("i,i->", vector, vector, &product) != 0) return 1;
    printf("%.3f %.3f %.3f %s\n", x[0], x[1], product, krylov_kernels_target());
    return 0;
}
