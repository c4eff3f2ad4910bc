ARR ?= arr

.PHONY: run
run: main
	./main

main: Main.hs libstats.so
	ghc -v0 -Wall -o $@ Main.hs -L. -lstats -optl-Wl,-rpath,"$(CURDIR)"

libstats.so: ../c/stats.arr
	$(ARR) build $< -o $@
