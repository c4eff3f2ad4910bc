"""The passes that choose loop transformations, by heuristics and the target's `Tuning`."""
