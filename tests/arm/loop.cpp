// Executes two million instructions for each word of its command line, and a few to start and end.
// It uses no C library, whose start depends on the environment.
#if defined(__aarch64__)
asm(R"(.global _start
_start: ldr x0, [sp]
        ldr x1, =1000000
        mul x0, x0, x1
1:      subs x0, x0, #1
        bne 1b
        mov x8, #93
        svc #0)");
#elif defined(__arm__)
asm(R"(.global _start
        .arm
_start: ldr r0, [sp]
        ldr r1, =1000000
        mul r0, r1, r0
1:      subs r0, r0, #1
        bne 1b
        mov r7, #1
        svc #0
        .ltorg)");
#endif
