ARR ?= arr

.PHONY: run
run: main
	./main

main: main.c libstats.so
	$(CC) -o $@ main.c -L. -lstats -Wl,-rpath,"$(CURDIR)"

libstats.so: stats.arr
	$(ARR) build $< -o $@
