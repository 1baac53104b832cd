/* Writes to the file in the first argument, for a tracer to see. */
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv) {
    const int file = open(argv[argc - 1], O_CREAT | O_WRONLY, 0644);
    return write(file, "traced", 6) != 6 || close(file) != 0;
}
