"""What a back end can take, within which every plan must stay."""

from typing import NamedTuple


class Limits(NamedTuple):
    most_operands: int  # inputs and outputs of one job, and apart from those its tables
    most_pieces: int  # of one pass
    least_piece: int  # the number of elements that makes a piece worth its overhead
    most_channels: int  # the longest innermost axis that may be unrolled
    vector_bytes: int  # of a register, in which the channels of two pixels can be reordered
    fewest_pixels_to_tile: int  # in a row, for that reordering to pay
    spare_bytes: int  # by which a plan's peak of memory may exceed that of the plain calls
    # Where each array and table of a job takes a binding, as do its errors if it may have any.
    most_bindings: int | None = None
    has_numpy: bool = True  # to make a call that needs no pass
