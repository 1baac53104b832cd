/* Prints what each kernel in some files takes of a GPU. */
#define _POSIX_C_SOURCE 200809L

#include <codeobj.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "occupancy.h"

static const char USAGE[] =
    "Usage: kernel-report FILE...\n"
    "\n"
    "Lists the kernels in AMD GPU code objects, offload bundles and HIP binaries. It runs none of them.\n"
    "\n"
    "  VGPRS, SGPRS  vector registers of a work item, and scalar registers of a wave\n"
    "  LOCAL         bytes of local memory (LDS) of a work group, before any that the launch adds\n"
    "  SCRATCH       bytes of scratch memory of a work item\n"
    "  OCCUPANCY     waves that fit on a SIMD at the kernel's largest work group, of the most that can;\n"
    "                ? for a target that this tool does not know\n";

typedef struct {
    const char *path;
    unsigned kernels;
} Report;

static void print_kernel(const codeobj_kernel *kernel, void *context) {
    Report *report = context;
    if (report->kernels++ == 0)
        printf("%s:\nTARGET   VGPRS SGPRS  LOCAL SCRATCH OCCUPANCY LIMITED BY      KERNEL\n", report->path);
    char waves[24] = "?";
    Occupancy occupancy = {.limit = "?"};
    if (occupancy_of(kernel, &occupancy)) snprintf(waves, sizeof waves, "%u/%u", occupancy.waves, occupancy.most_waves);
    printf("%-8s %5u %5u %6u %7u %9s %-15s %s\n", kernel->target, kernel->vector_registers, kernel->scalar_registers,
           kernel->local_bytes, kernel->scratch_bytes, waves, occupancy.limit, kernel->name);
}

/* Returns NULL, or what went wrong. The file is mapped, since a HIP library can exceed a gigabyte. */
static const char *print_file(const char *path) {
    const int file = open(path, O_RDONLY);
    if (file < 0) return strerror(errno);
    const off_t size = lseek(file, 0, SEEK_END);
    void *bytes = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    close(file);
    if (bytes == MAP_FAILED) return "it is empty, or not a regular file";
    Report report = {path, 0};
    const char *error = codeobj_visit(bytes, (size_t)size, print_kernel, &report);
    munmap(bytes, (size_t)size);
    return error || report.kernels > 0 ? error : "it holds no GPU kernels";
}

int main(int argc, char **argv) {
    if (argc < 2 || argv[1][0] == '-') {
        const bool is_asked = argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
        fputs(USAGE, is_asked ? stdout : stderr);
        return is_asked ? 0 : 2;
    }
    int status = 0;
    for (int at = 1; at < argc; at++) {
        const char *error = print_file(argv[at]);
        if (error) {
            fprintf(stderr, "kernel-report: %s: %s\n", argv[at], error);
            status = 1;
        }
    }
    return status;
}
