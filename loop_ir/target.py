"""What the loop passes need to know of the machine."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Target:
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    has_fma: bool
