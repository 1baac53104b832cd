/* Multiplies two matrices on the CPU. */
#undef NDEBUG
#include <assert.h>
#include <einsum.h>

int main(void) {
    const float elements[] = {1, 2, 3, 4, 5, 6};
    const einsum_tensor wide = {elements, (size_t[]){2, 3}}, tall = {elements, (size_t[]){3, 2}};
    float product[4];
    assert(einsum("ik,kj->ij", wide, tall, product) == 0);
    assert(product[0] == 22 && product[1] == 28 && product[2] == 49 && product[3] == 64);
}
