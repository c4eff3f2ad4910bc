"""Loop transformations, each with its legality test. `schedule/` chooses where to use them."""
