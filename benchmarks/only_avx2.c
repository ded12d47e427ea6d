/* Loaded through LD_PRELOAD, this hides AVX-512, VNNI and AMX from every library of a process.
   ONNX Runtime has no setting for that. Linux traps each CPUID instruction, and we answer it. */

#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *r = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_KERNEL || *(unsigned short *)r[REG_RIP] != 0xa20f) {
        signal(number, SIG_DFL); /* It is a real fault. */
        return;
    }
    unsigned leaf = r[REG_RAX], part = r[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) b &= ~0xdc230000, c &= ~0x5942, d &= ~0x3c0010c;
    if (leaf == 7 && part == 1) a = d = 0;
    r[REG_RAX] = a, r[REG_RBX] = b, r[REG_RCX] = c, r[REG_RDX] = d, r[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, 0);
    if (allow_cpuid(0)) {
        perror("This processor cannot hide its instructions");
        _exit(1);
    }
}
