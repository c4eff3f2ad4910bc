/* The functions of recursion.arr, written the same way in C. */
#include <stdint.h>

int64_t fib(int64_t n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

static int64_t ack(int64_t m, int64_t n) {
    return m == 0 ? n + 1 : n == 0 ? ack(m - 1, 1) : ack(m - 1, ack(m, n - 1));
}
int64_t ackermann(int64_t n) { return ack(3, n); }

static int64_t takeuchi(int64_t x, int64_t y, int64_t z) {
    if (y >= x) return z;
    return takeuchi(takeuchi(x - 1, y, z), takeuchi(y - 1, z, x), takeuchi(z - 1, x, y));
}
int64_t tak(int64_t n) { return takeuchi(3 * n, 2 * n, n); }

static double choose(int64_t n, int64_t k) {
    return k == 0 || k == n ? 1 : choose(n - 1, k - 1) + choose(n - 1, k);
}
double binomial(int64_t n) { return choose(n, n / 2); }

static int64_t male(int64_t n);
static int64_t she(int64_t n) { return n == 0 ? 1 : n - male(she(n - 1)); }
static int64_t male(int64_t n) { return n == 0 ? 0 : n - she(male(n - 1)); }
int64_t female(int64_t n) { return she(n); }

static int64_t chain(int64_t k) { return k == 1 ? 1 : 1 + chain(k % 2 == 0 ? k / 2 : 3 * k + 1); }
int64_t longestChain(int64_t n) {
    if (n == 0) return 0;
    int64_t own = chain(n), others = longestChain(n - 1);
    return own > others ? own : others;
}

static double f(double x) { return 4 / (1 + x * x); }
static double halves(int64_t d, double a, double b) {
    double m = (a + b) / 2;
    return d == 0 ? (b - a) / 6 * (f(a) + 4 * f(m) + f(b)) : halves(d - 1, a, m) + halves(d - 1, m, b);
}
double simpson(int64_t depth) { return halves(depth, 0, 1); }

static int64_t parts(int64_t n, int64_t k) {
    return n == 0 ? 1 : n < 0 || k == 0 ? 0 : parts(n - k, k) + parts(n, k - 1);
}
int64_t partitions(int64_t n) { return parts(n, n); }
