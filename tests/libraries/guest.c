/* A host that is hard on a library: its threads have small stacks, are pinned, and end. */

#define _GNU_SOURCE

#include <assert.h>
#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "guest.h"

enum { SIDE = 100, THREADS = 8, LENGTH = 8000000 };

static pthread_barrier_t all_have_memory;
static cpu_set_t everywhere;

/* The library calls this while it holds an array. */
int64_t meet(int64_t index) {
    pthread_barrier_wait(&all_have_memory);
    return index;
}

static long resident_mib(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE) >> 20;
}

static int threads_that_may_run_anywhere(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks));) {
        cpu_set_t own;
        if (task->d_name[0] != '.' && !sched_getaffinity(atoi(task->d_name), sizeof own, &own))
            count += CPU_EQUAL(&own, &everywhere);
    }
    closedir(tasks);
    return count;
}

static void *multiply_while_pinned(void *unused) {
    static float ones[SIDE * SIDE], product[SIDE * SIDE];
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    assert(!sched_setaffinity(0, sizeof here, &here));
    for (int i = 0; i < SIDE * SIDE; i++) ones[i] = 1;
    assert(guest_cube(SIDE, ones, product) == 0 && product[77] == SIDE * SIDE);
    int64_t last;
    assert(guest_at(LENGTH, 5, &last) == 0 && last == 25);
    assert(threads_that_may_run_anywhere() >= 2);
    assert(guest_at(1, 5, &last) == GUEST_RUN_ERROR && strstr(guest_error(), "IndexOutOfRange"));
    return unused;
}

static void *hold_memory(void *unused) {
    int64_t found;
    assert(guest_held(LENGTH, &found) == 0 && found == 9);
    return unused;
}

static void run(int count, void *(*work)(void *)) {
    pthread_t threads[THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
    if (pthread_attr_setstacksize(&small, 32 << 10)) pthread_attr_setstacksize(&small, 128 << 10);
    for (int i = 0; i < count; i++) assert(!pthread_create(&threads[i], &small, work, NULL));
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

int main(void) {
    sched_getaffinity(0, sizeof everywhere, &everywhere);
    pthread_barrier_init(&all_have_memory, NULL, THREADS);
    guest_set_threads(2);
    long before = resident_mib();
    run(1, multiply_while_pinned);
    run(THREADS, hold_memory);
    assert(resident_mib() - before <= 260);
    puts(guest_arr_cpu());
    return 0;
}
