"""The passes from Core to Core, apart from fusion."""
