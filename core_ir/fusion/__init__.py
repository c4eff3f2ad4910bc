"""Producer-consumer fusion, and the analyses that choose where to do it."""
