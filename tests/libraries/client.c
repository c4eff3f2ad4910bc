/* Calls every function of kit.arr, and prints the kind of CPU and one sum's bits if all is well. */

#define _POSIX_C_SOURCE 200809L

#include <complex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kit.h"

#define CHECK(claim)                                                         \
    do {                                                                     \
        if (!(claim)) {                                                      \
            fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #claim, kit_error()); \
            exit(1);                                                         \
        }                                                                    \
    } while (0)
#define SAYS(text) CHECK(strstr(kit_error(), text))

/* Enough work to wake the pool, and no multiple of any vector's width. */
enum { LARGE = 1000003 };

/* Exactly n numbers on the heap, so that valgrind sees any step past them. */
static double *wave(int64_t n) {
    double *xs = malloc(n * sizeof *xs);
    for (int64_t i = 0; i < n; i++) xs[i] = (double)(i * 7 % 11 - 5);
    return xs;
}

static void sums_and_filters(int64_t n) {
    double *xs = wave(n), expected = 0, found, *kept;
    int64_t count, seen = 0;
    for (int64_t i = 0; i < n; i++) expected += xs[i] * xs[i];
    CHECK(kit_dot(n, xs, xs, &found) == KIT_OK && found == expected);
    CHECK(kit_positives(n, xs, &kept, &count) == KIT_OK);
    for (int64_t i = 0; i < n; i++)
        if (xs[i] > 0) CHECK(seen < count && kept[seen++] == xs[i]);
    CHECK(seen == count);
    kit_free(kept);
    free(xs);
}

static void masks(int64_t n) {
    int64_t *starts = malloc(n * sizeof *starts), *steps = malloc(n * sizeof *steps);
    for (int64_t i = 0; i < n; i++) starts[i] = i + 1;
    CHECK(kit_collatz(n, starts, steps) == KIT_OK);
    for (int64_t i = 0; i < n; i++) {
        int64_t expected = 0;
        for (int64_t k = i + 1; k != 1; k = k % 2 ? 3 * k + 1 : k / 2) expected++;
        CHECK(steps[i] == expected);
    }
    free(starts);
    free(steps);
}

static void every_kind_of_value(void) {
    const float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const double xs[] = {4, -1, 9, 0.5, 2};
    float sums[2];
    double low, high, x, gaps[4];
    CHECK(kit_rowSums(2, 3, &a[0][0], sums) == KIT_OK && sums[0] == 6 && sums[1] == 15);
    CHECK(kit_gaps(5, xs, gaps) == KIT_OK && gaps[0] == -5 && gaps[3] == 1.5);
    CHECK(kit_median(5, xs, &x) == KIT_OK && x == 2);
    CHECK(kit_climb(300000, &x) == KIT_OK && x == 150000);
    CHECK(kit_range(5, xs, &low, &high) == KIT_OK && low == -1 && high == 9);
    CHECK(kit_cubeRoot(8, &x) == KIT_OK && x == 2);

    bool inside[5];
    int8_t small[2] = {0, 77};
    CHECK(kit_within(5, 0, 4, true, xs, inside, small) == KIT_OK);
    CHECK(!inside[0] && inside[1] && inside[2] && !inside[3] && small[0] == -3 && small[1] == 77);

    kit_complex64 z = 1 + 2 * I, zs[] = {I, 3}, turned[2], conjugate;
    CHECK(kit_turn(2, &z, zs, turned, &conjugate) == KIT_OK);
    CHECK(turned[0] == -2 + I && turned[1] == 3 + 6 * I && conjugate == 1 - 2 * I);

    const kit_half half = 0x3800, one = 0x3c00, two = 0x4000, hs[] = {one, two};
    kit_half halved[2];
    CHECK(kit_halve(2, half, hs, halved) == KIT_OK && halved[0] == half && halved[1] == one);

    uint8_t *cells;
    int64_t rows, columns;
    CHECK(kit_table(2, 200, &cells, &rows, &columns) == KIT_OK && rows == 2 && columns == 3);
    CHECK(cells[2] == 2 && cells[5] == 202);
    kit_free(cells);
}

static void a_result_may_overwrite_its_argument(void) {
    int32_t xs[100];
    for (int i = 0; i < 100; i++) xs[i] = i;
    CHECK(kit_backwards(100, xs, xs) == KIT_OK);
    for (int i = 0; i < 100; i++) CHECK(xs[i] == 99 - i);
}

static void errors(void) {
    double *xs = wave(LARGE), *picked = wave(LARGE), x = 42, *kept = xs;
    int64_t *is = calloc(LARGE, sizeof *is), count = 9, columns;
    uint8_t *cells;
    CHECK(*kit_error() == 0);

    is[LARGE / 3] = -7, is[LARGE - 1] = 99;
    CHECK(kit_pick(5, LARGE, xs, is, picked) == KIT_RUN_ERROR);
    SAYS("kit.arr:24:");
    SAYS("-7");
    CHECK(kit_range(0, NULL, &x, &x) == KIT_RUN_ERROR && x == 42);
    CHECK(kit_table(INT64_C(1) << 50, 1, &cells, &count, &columns) == KIT_OUT_OF_MEMORY && !cells);
    SAYS("OutOfMemory");

    CHECK(kit_dot(-4, xs, xs, &x) == KIT_INVALID_ARGUMENT);
    SAYS("`n` is -4");
    CHECK(kit_dot(3, xs, NULL, &x) == KIT_INVALID_ARGUMENT);
    SAYS("`ys` is a null pointer");
    CHECK(kit_dot(3, xs, xs, NULL) == KIT_INVALID_ARGUMENT);
    CHECK(kit_dot(INT64_MAX, xs, xs, &x) == KIT_INVALID_ARGUMENT);
    CHECK(kit_gaps(0, xs, picked) == KIT_INVALID_ARGUMENT);
    SAYS("result[n - 1]");
    CHECK(kit_gaps(2, xs, NULL) == KIT_INVALID_ARGUMENT);
    CHECK(kit_turn(0, NULL, NULL, NULL, (kit_complex64 *)&x) == KIT_INVALID_ARGUMENT);
    CHECK(kit_positives(3, xs, NULL, &count) == KIT_INVALID_ARGUMENT && count == 0);
    CHECK(kit_positives(3, xs, &kept, NULL) == KIT_INVALID_ARGUMENT && !kept);

    CHECK(kit_dot(0, NULL, NULL, &x) == KIT_OK && x == 0);
    CHECK(kit_gaps(1, xs, NULL) == KIT_OK);
    free(xs), free(picked), free(is);
}

static void *caller(void *argument) {
    int64_t index = *(int64_t *)argument;
    double x = 0, y;
    char own[32];
    CHECK(*kit_error() == 0);
    CHECK(kit_pick(1, 1, &x, &index, &y) == KIT_RUN_ERROR);
    sums_and_filters(LARGE / 4);
    snprintf(own, sizeof own, "%d", (int)index);
    SAYS(own);
    return NULL;
}

static void many_callers(void) {
    pthread_t threads[3];
    int64_t indices[] = {1111, 2222, 3333};
    for (int k = 0; k < 3; k++) CHECK(!pthread_create(&threads[k], NULL, caller, &indices[k]));
    for (int k = 0; k < 3; k++) CHECK(!pthread_join(threads[k], NULL));
    SAYS("`result_n` is a null pointer");
}

static double rounded_sum(int threads) {
    double *xs = wave(LARGE), sum;
    for (int64_t i = 0; i < LARGE; i++) xs[i] += 1.0 / (double)(i + 1);
    kit_set_threads(threads);
    CHECK(kit_dot(LARGE, xs, xs, &sum) == KIT_OK);
    free(xs);
    return sum;
}

static void a_child_has_a_pool_of_its_own(double sum) {
    int status;
    pid_t child = fork();
    if (!child) exit(rounded_sum(3) != sum);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char **words) {
    double sum = rounded_sum(1);
    CHECK(rounded_sum(3) == sum);
    for (int64_t n = 0; n < 70; n++) sums_and_filters(n), masks(n);
    sums_and_filters(LARGE);
    masks(5003);
    every_kind_of_value();
    a_result_may_overwrite_its_argument();
    errors();
    many_callers();
    if (count > 1 && !strcmp(words[1], "fork")) a_child_has_a_pool_of_its_own(sum);
    printf("%s %a\n", kit_arr_cpu(), sum);
    return 0;
}
