// From an index in the result to the address of a strided operand. _launch.py fills in the rows:
//   operand = (its first byte, bytes a step, first row of its axes, number of axes)
//   axis = (extent, multiplier, shift, stride), innermost first, two at least
// Sums wrap, which is how a negative stride works.

struct Place {
    uint address;
    uint left_in_row;    // indexes until the innermost axis starts again
    uint left_in_plane;  // the same for the two innermost axes together
};

// Returns index % extent and leaves index / extent, by Granlund and Montgomery's multiplier.
// Indexes are under 2^31, so the sum does not overflow.
uint take_coordinate(inout uint index, uvec4 axis) {
    uint high, low;
    umulExtended(index, axis.y, high, low);
    uint quotient = (high + index) >> axis.z;
    uint coordinate = index - quotient * axis.x;
    index = quotient;
    return coordinate;
}

Place locate(uvec4 operand, uint index, uint turn) {
    uvec4 columns = parameters[operand.z], rows = parameters[operand.z + 1u];
    uint column = take_coordinate(index, columns);
    uint row = take_coordinate(index, rows);
    uint address = operand.x + turn * operand.y + column * columns.w + row * rows.w;
    for (uint i = 2u; i < operand.w; ++i) {
        uvec4 axis = parameters[operand.z + i];
        address += take_coordinate(index, axis) * axis.w;
    }
    return Place(address, columns.x - column, (rows.x - row) * columns.x - column);
}

// To the next index within the plane, by counting instead of dividing.
void advance(inout Place place, uvec4 operand) {
    uvec4 columns = parameters[operand.z], rows = parameters[operand.z + 1u];
    bool last = place.left_in_row == 1u;
    place.address += last ? rows.w - (columns.x - 1u) * columns.w : columns.w;
    place.left_in_row = last ? columns.x : place.left_in_row - 1u;
}
