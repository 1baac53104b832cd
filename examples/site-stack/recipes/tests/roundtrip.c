// Compresses with LZ4 through Blosc, and prints the version of LZ4 that did it.
#include <blosc.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    static int numbers[10000], back[10000];
    static char packed[sizeof numbers + BLOSC_MAX_OVERHEAD];
    for (int i = 0; i < 10000; i++) numbers[i] = i;
    int size = blosc_compress_ctx(5, BLOSC_SHUFFLE, sizeof(int), sizeof numbers, numbers, packed, sizeof packed, "lz4", 0, 1);
    if (size <= 0 || size > 4000 || blosc_decompress_ctx(packed, back, sizeof back, 1) != sizeof back) return 1;
    char *library, *version;
    blosc_get_complib_info("lz4", &library, &version);
    printf("%s %s\n", library, version);
    return memcmp(numbers, back, sizeof back) != 0;
}
