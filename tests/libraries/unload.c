/* Opens, uses and closes a library again and again, while a thread that has used it lives on. */

#define _POSIX_C_SOURCE 200809L

#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGE = 2000000 };

static int (*dot)(int64_t, const double *, const double *, double *);
static pthread_barrier_t barrier;

static int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static long data_pages(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fscanf(file, "%*d %*d %*d %*d %*d %ld", &pages) == 1);
    fclose(file);
    return pages;
}

static void *bystander(void *unused) {
    assert(dot(-1, NULL, NULL, NULL) != 0);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

int main(int count, char **words) {
    double *xs = calloc(LARGE, sizeof *xs), sum;
    long pages = 0;
    assert(count == 2);
    pthread_barrier_init(&barrier, NULL, 2);
    for (int round = 0; round < 5; round++) {
        void *library = dlopen(words[1], RTLD_NOW);
        void (*set_threads)(int);
        int (*median)(int64_t, const double *, double *);
        pthread_t thread;
        *(void **)&dot = dlsym(library, "kit_dot");
        *(void **)&set_threads = dlsym(library, "kit_set_threads");
        *(void **)&median = dlsym(library, "kit_median");
        set_threads(3);
        assert(median(9, xs, &sum) == 0 && median(LARGE / 20, xs, &sum) == 0);
        assert(dot(LARGE, xs, xs, &sum) == 0 && thread_count() >= 3);
        pthread_create(&thread, NULL, bystander, NULL);
        pthread_barrier_wait(&barrier);
        assert(dlclose(library) == 0 && !dlopen(words[1], RTLD_NOW | RTLD_NOLOAD));
        pthread_barrier_wait(&barrier);
        pthread_join(thread, NULL);
        /* No chunk of an arena stays mapped. The smallest has 256 KiB. */
        if (round == 1) pages = data_pages();
        assert(round <= 1 || (data_pages() - pages) * sysconf(_SC_PAGESIZE) < 256 << 10);
    }
    /* The fork must not run a handler that has been unloaded. */
    int status;
    if (!fork()) _exit(0);
    assert(wait(&status) > 0 && status == 0);
    /* A thread that has been joined may take a moment more to leave the list. */
    while (thread_count() > 1) sched_yield();
    puts("unloaded");
    return 0;
}
