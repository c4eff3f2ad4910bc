"""What the passes know of the machine, and the sizes that they are tuned to."""

from dataclasses import dataclass
from math import inf

from ..lang.dtypes import DType
from ..tensor_ir.chunking import Chunking, Grain

CPU_CHUNKING = Chunking(
    scans=Grain(most=64, least=8192, fewest=1),
    arrays=Grain(most=16, least=1 << 15, per_element=16),
    repeated_work=8,
)


@dataclass(frozen=True, slots=True)
class Tuning:
    """No result's value depends on these, but for the grouping of floats. The tests shrink them."""

    chunking: Chunking = CPU_CHUNKING
    thread_chunks: int = 256  # of a map or a reduction, at most
    table_elements: int = 1 << 18  # at most, of work that the rows of a nest share
    costly_table_elements: int = 1 << 23  # if each saves a loop
    tables_save_loops: bool = False  # or they are not made
    # Filters
    filter_chunk: int = 8192  # elements, at least
    first_buffer_bytes: int = 32 << 20  # what a filter may set aside before it has kept anything
    buffer_slack_bytes: int = 1 << 20  # unused room that is not worth a copy
    buffer_stretch: int = 1 << 16  # elements between two requests for room
    # Summation trees, in powers of 2. A contraction's many accumulators are expensive to save.
    steps_in_a_block: int = 32
    steps_in_a_contraction: int = 256  # as in BLAS
    # Contractions
    lowest_block: int = 96  # rows
    tallest_block: int = 1536
    deepest_panel: int = 1280
    distributed_rows: int = 384  # in a block, at most
    cached_operand_bytes: int = 1 << 19  # so small, they stay in the cache while whole rows run
    tall_columns: int = 256  # rows, from which columns are reduced in bands
    reduced_band: tuple[int, int] = (512, 4096)  # elements, which several reductions read in turn
    band_bytes: tuple[int, int] = (32 << 10, 256 << 10)  # two bands fit in the second-level cache
    large_stencil_bytes: int = 8 << 20  # a smaller array stays in the shared cache
    pipeline_bytes: int = 256 << 10  # of the arrays that a band of several maps passes on
    pipeline_rows: int = 24  # in a band, at least
    pipeline_bands: int = 8  # at least
    non_temporal_bytes: int = 32 << 20


GPU_TUNING = Tuning(
    chunking=Chunking(
        scans=Grain(most=1 << 13, least=2048, fewest=1),
        arrays=Grain(most=1 << 12, least=32, per_element=4, fewest=64),
        repeated_work=inf,
        has_atomics=True,
    ),
    table_elements=1 << 26,
    costly_table_elements=1 << 26,
    tables_save_loops=True,
)


@dataclass(frozen=True, slots=True)
class Target:
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    has_fma: bool
    tuning: Tuning = Tuning()

    @property
    def has_cheap_masks(self) -> bool:
        return self.vector_bytes == 64

    @property
    def is_older_x86(self) -> bool:
        """Before AVX-512, masks are vectors, and no instruction makes floats of 64-bit lanes."""
        return self.triple.startswith("x86") and not self.has_cheap_masks

    def has_masked_loads(self, dtype: DType) -> bool:
        return self.has_cheap_masks or (self.vector_bytes == 32 and dtype.bytes >= 4)

    @property
    def has_quick_gathers(self) -> bool:
        """AMD's take longer than a load for each lane."""
        return self.has_cheap_masks and not self.cpu.startswith("znver")
