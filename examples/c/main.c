/* Calls the library of stats.arr. Run it with `make`. */

#include <stdio.h>
#include <stdlib.h>

#include "stats.h"

static void check(int code) {
    if (code != STATS_OK) {
        fprintf(stderr, "%s\n", stats_error());
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    const double xs[] = {1, -2, 3, -4};
    double product;
    check(stats_dot(4, xs, xs, &product));
    printf("dot: %.1f\n", product);

    double *kept;
    int64_t count;
    check(stats_positives(4, xs, &kept, &count));
    printf("positives:");
    for (int64_t i = 0; i < count; i++) printf(" %.1f", kept[i]);
    printf("\n");
    stats_free(kept);

    const float a[2][3] = {{1, 2, 3}, {4, 5, 6}};
    float sums[2];
    check(stats_rowSums(2, 3, &a[0][0], sums));
    printf("rowSums: %.1f %.1f\n", sums[0], sums[1]);

    double largest;
    if (stats_largest(0, NULL, &largest) != STATS_OK) printf("%s\n", stats_error());
    return 0;
}
