"""The values that the specialiser computes with, and the loops and branches made of them."""
