/* Lets a program that is linked against a new glibc start on an old one. Link with --wrap=__libc_start_main.
 *
 * Since 2.34, glibc runs a program's constructors itself, and the start code asks for that version of
 * __libc_start_main. The old version is still there, but leaves the constructors to a function that it is given. */

typedef void Constructor(int argc, char **argv, char **environment);
typedef int StartMain(int (*main)(int, char **, char **), int argc, char **argv, Constructor *construct,
                      void (*finish)(void), void (*finish_loader)(void), void *stack_end);

StartMain old_start_main, __wrap___libc_start_main;
__asm__(".symver old_start_main, __libc_start_main@GLIBC_2.2.5");

void _init(void);
__attribute__((visibility("hidden"))) extern Constructor *__init_array_start[], *__init_array_end[];

static void run_constructors(int argc, char **argv, char **environment) {
    _init();
    for (Constructor **next = __init_array_start; next != __init_array_end; next++) (*next)(argc, argv, environment);
}

int __wrap___libc_start_main(int (*main)(int, char **, char **), int argc, char **argv, Constructor *construct,
                             void (*finish)(void), void (*finish_loader)(void), void *stack_end) {
    return old_start_main(main, argc, argv, construct ? construct : run_constructors, finish, finish_loader, stack_end);
}
