"""What work costs on a CPU, and what its interpreter can take.

The prices are nanoseconds on one core, for operands in the last level of cache.
"""

from ufuncs._core import targets
from ufuncs._engine.interpreter.code import MAX_OPERANDS
from ufuncs._engine.planning.costs import Prices
from ufuncs._engine.planning.limits import Limits
from ufuncs._engine.planning.work import Arithmetic, Handicap

PRICES = Prices(
    byte=0.04,
    starting_a_job=600,
    arithmetic=Arithmetic(lane_bytes=0.008, borrowed_bytes=0.32, looked_up_bytes=0.096),
    numpy_call=550,
    numpy_row=8,
    replay=2000,
    handicap=Handicap(casts=0.1, branches=1.0, divisions=2.0, byte_products=0.015, libm_calls=4.0),
    short_row=64,
    short_copy=16,
    most_rereading=2.5,
)


def limits(least_piece: int) -> Limits:
    """Those of the target that is selected now."""
    return Limits(
        most_operands=MAX_OPERANDS,
        most_pieces=16,
        least_piece=least_piece,
        most_channels=4,
        vector_bytes=targets.vector_bytes(),
        fewest_pixels_to_tile=256,  # since the end of a row is copied a byte at a time
        spare_bytes=1 << 20,
    )
