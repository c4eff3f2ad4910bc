/* The native half of the simulated GPU: a stand-in for libcuda.so.1, and the grid's threads.
 *
 * Each thread of a block is a fibre, which runs until its next barrier or exchange. Every load and store is
 * watched for what a CPU forgives and a card does not: an address that is not the device's, one that
 * is not aligned, and a race with another thread.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { THREADS = 256, WARP = 32, STACK = 1 << 18, SHARED = 48 << 10, POISON = 0xA5 };
enum { OK, DIVERGED, STRAYED, MISALIGNED, RACED };
enum { LOAD, STORE, ATOMIC };

/* NVIDIA's bindings ask for every function of the driver by name. Python supplies them. */
void *(*find_function)(const char *name);

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *how) {
    *function = strcmp(name, "cuGetProcAddress") ? find_function(name) : (void *)cuGetProcAddress_v2;
    if (how) *how = !*function;
    return 0;
}

_Alignas(16) unsigned char shared[SHARED];
uint64_t incoming; /* the value that is about to be stored */
int site; /* the number of the meeting that the running thread comes to, from 1 */
unsigned registers[4][3]; /* tid, ntid, ctaid, nctaid */

static struct fibre { void *resume[5]; uintptr_t stack; int barrier, is_done, has_stopped; } fibres[THREADS], *running;
static void *scheduler[5], (*kernel)(void **), **parameters;
static int present, is_ordered, fault;

/* What the threads left at their last two meetings. One may go on before another has looked. */
static uint32_t words[2][THREADS], lanes[2][THREADS / WARP];
static int side;

/* A moment is a phase between two barriers, and in its low bits a thread. */
struct history { uint64_t loaded, stored; };
struct region { uintptr_t start, size; struct history *bytes; }; /* a constant has no history */
static struct region *regions, in_shared = {.bytes = (struct history[SHARED]){{0}}};
static uint64_t now = THREADS, launch_start, block_start;

static void next_phase(void) { now = (now / THREADS + 1) * THREADS; }

/* Whether nothing orders an earlier access with this one. Other blocks' count from `since`. */
static int is_unordered(uint64_t then, uint64_t since) {
    return (then >= since && then < block_start) || (then / THREADS == now / THREADS && then != now);
}

static void *refuse(int why) {
    static uint64_t elsewhere;
    fault = fault ? fault : why;
    return &elsewhere;
}

/* Gives the address to use. Threads may store the same value at once. */
void *watch(void *address, uintptr_t size, int kind) {
    uintptr_t at = (uintptr_t)address;
    if (at % size) return refuse(MISALIGNED);
    if (at - running->stack < STACK) return address;
    struct region *r = at - in_shared.start < in_shared.size ? &in_shared : regions;
    while (r->start && at - r->start >= r->size) r++;
    if (at + size > r->start + r->size) return refuse(STRAYED);
    if (!r->bytes) return kind == LOAD ? address : refuse(STRAYED);
    if (kind == ATOMIC) return address;
    struct history *byte = &r->bytes[at - r->start];
    uint64_t since = r == &in_shared ? block_start : launch_start;
    int was_loaded = is_unordered(byte->loaded, since), was_stored = is_unordered(byte->stored, since);
    if (kind == LOAD ? was_stored : was_loaded || (was_stored && memcmp(address, &incoming, size)))
        refuse(RACED);
    if (kind == LOAD && !was_loaded) byte->loaded = now;
    if (kind == STORE && !was_stored) byte->stored = now;
    return address;
}

void watch_run(char *address, uintptr_t size, int count, uintptr_t alignment) {
    if ((uintptr_t)address % alignment) refuse(MISALIGNED);
    for (int k = 0; k < count; k++) watch(address + k * size, size, LOAD);
}

static __attribute__((noinline)) void jump(void **to) { __builtin_longjmp(to, 1); }

static __attribute__((noinline)) void transfer(void **from, void **to) {
    if (!__builtin_setjmp(from)) jump(to);
}

static int meet(void) {
    int thread = running - fibres;
    lanes[side][thread / WARP] |= 1u << thread % WARP;
    running->barrier = site;
    transfer(running->resume, scheduler);
    return thread / WARP;
}

/* Gives the number of threads that came. */
int barrier(void) {
    is_ordered = 1;
    meet();
    return present;
}

/* Gives a bit for each thread of the warp that came. Like the next, it orders no memory. */
uint32_t ballot(void) {
    int warp = meet();
    return lanes[!side][warp];
}

uint32_t exchange(uint32_t word, uint32_t lane) {
    words[side][running - fibres] = word;
    int warp = meet();
    if (lanes[!side][warp] != UINT32_MAX) refuse(DIVERGED);
    return words[!side][warp * WARP + lane % WARP];
}

uint32_t peers(uint32_t word) {
    words[side][running - fibres] = word;
    int warp = meet();
    uint32_t found = 0;
    for (int lane = 0; lane < WARP; lane++) found |= (uint32_t)(words[!side][warp * WARP + lane] == word) << lane;
    if (lanes[!side][warp] != UINT32_MAX) refuse(DIVERGED);
    return found;
}

/* Only a thread that fails, or hears of a failure, may leave while others have a barrier to come. */
void stopping(void) { running->has_stopped = 1; }

static void live(void) {
    for (;;) {
        transfer(running->resume, scheduler);
        kernel(parameters);
        running->is_done = 1;
    }
}

static __attribute__((noinline)) void start_fibre(struct fibre *fibre) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = malloc(STACK), .ss_size = STACK};
    fibre->stack = (uintptr_t)context.uc_stack.ss_sp;
    makecontext(&context, live, 0);
    running = fibre;
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

static void place(unsigned *index, const unsigned *sizes, uint64_t flat) {
    for (int axis = 0; axis < 3; flat /= sizes[axis++]) index[axis] = flat % sizes[axis];
}

static int run_block(int count, int is_reversed) {
    for (int t = 0; t < count; t++) fibres[t].is_done = fibres[t].has_stopped = 0;
    for (int waiting = count; waiting; side = !side) {
        int where = 0, done = 0, differ = 0;
        waiting = is_ordered = 0;
        memset(lanes[side], 0, sizeof lanes[side]);
        for (int k = 0; k < count; k++) {
            int t = is_reversed ? count - 1 - k : k;
            running = &fibres[t];
            if (running->is_done) continue;
            place(registers[0], registers[1], t);
            now = now / THREADS * THREADS + t;
            transfer(scheduler, running->resume);
            if (running->is_done) {
                done += !running->has_stopped;
                continue;
            }
            waiting++;
            differ |= where && where != running->barrier;
            where = running->barrier;
        }
        if (differ || (where && done)) return DIVERGED;
        if (fault) return fault;
        present = waiting;
        if (is_ordered || !waiting) next_phase();
    }
    return OK;
}

/* `sizes` are the blocks and the threads along each axis, and the shared bytes. `memory` ends
 * with a region of zeros. */
int run_grid(void (*code)(void **), void **given, const unsigned *sizes, struct region *memory, int order) {
    static int is_started;
    for (int t = 0; t < THREADS && !is_started; t++) start_fibre(&fibres[t]);
    is_started = 1, kernel = code, parameters = given, regions = memory, fault = OK;
    in_shared.start = (uintptr_t)shared, in_shared.size = sizes[6];
    next_phase();
    launch_start = now;
    memcpy(registers[3], sizes, sizeof registers[3]);
    memcpy(registers[1], sizes + 3, sizeof registers[1]);
    uint64_t blocks = (uint64_t)sizes[0] * sizes[1] * sizes[2];
    for (uint64_t k = 0; k < blocks; k++) {
        place(registers[2], sizes, order & 2 ? blocks - 1 - k : k);
        memset(shared, POISON, sizes[6]);
        block_start = now;
        int status = run_block(sizes[3] * sizes[4] * sizes[5], (order ^ k) & 1);
        if (status) return is_started = 0, status;
    }
    return OK;
}
